package digest

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/alert/outbox"
	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/work/doorbell"
	"github.com/switchboard/switchboard/internal/work/hook"
	"github.com/switchboard/switchboard/internal/work/queue"
)

// The sections that make up a queue's line.
const (
	titleOpen      = "Open work"
	titleLeases    = "Stalled leases"
	titleDeaths    = "Dead letters"
	titleEndpoints = "Endpoints"
)

// The keys are stored, in each digest's marks.
var sections = []section{
	{"open_work", titleOpen, measureOpenWork},
	{"stalled_leases", titleLeases, measureLeases},
	{"dead_letters", titleDeaths, measureDeaths},
	{"downtime", "Downtime", measureDowntime},
	{"silent_webhooks", "Silent webhooks", measureSilence},
	{"quarantine", "Quarantine", measureQuarantine},
	{"doorbells", "Unheard doorbells", measureDoorbells},
	{"endpoints", titleEndpoints, measureEndpoints},
	{"costs", "Cost", measureCosts},
	{"hooks", "Disabled hooks", measureHooks},
	{"notifications", "Undelivered notifications", measureNotifications},
}

func measureOpenWork(ctx context.Context, s *Digests, rep *report, _ time.Time) error {
	found, err := s.Queue.OpenWork(ctx, rep.ownerID)
	return each(found, err, func(w queue.Depth) { rep.queue(w.Queue).open = w })
}

func measureLeases(ctx context.Context, s *Digests, rep *report, since time.Time) error {
	found, err := s.Queue.StalledLeases(ctx, rep.ownerID, since, rep.at, rep.at.Add(-rep.threshold))
	return each(found, err, func(l queue.StalledLeases) { rep.queue(l.Queue).leases = l })
}

func measureDeaths(ctx context.Context, s *Digests, rep *report, _ time.Time) error {
	found, next, err := s.Queue.DeathsSince(ctx, rep.ownerID, rep.marks.Deaths)
	if err == nil {
		rep.marks.Deaths = next
	}
	return each(found, err, func(d queue.Deaths) { rep.queue(d.Queue).deaths = d })
}

// measureQuarantine counts all that is quarantined, however old: it still waits for its owner.
func measureQuarantine(ctx context.Context, s *Digests, rep *report, since time.Time) error {
	found, err := s.History.QuarantinedByWebhook(ctx, rep.ownerID, rep.Queues, since)
	return each(found, err, func(h event.Quarantine) {
		facts := fmt.Sprintf("%d on the %s webhook %s of %s (%d new)", h.Count, h.Source, h.WebhookID, h.Slug, h.New)
		rep.others = append(rep.others, entry{name: "Quarantine", facts: facts, attention: true, path: "/events?cause=quarantine"})
	})
}

func measureDoorbells(ctx context.Context, s *Digests, rep *report, since time.Time) error {
	found, err := s.Doorbells.Unheard(ctx, rep.ownerID, since, rep.at)
	return each(found, err, func(u doorbell.Unheard) {
		rep.aboutEndpoint(u.Slug, u.Queues, "Unheard doorbells", fmt.Sprintf("%d on %s", u.Count, u.Slug), true)
	})
}

// measureEndpoints draws attention only to capped subjects. Being out is by somebody's choice, and
// work that waits too long for it shows in its queue.
func measureEndpoints(ctx context.Context, s *Digests, rep *report, _ time.Time) error {
	subjects, err := s.Queue.CappedSubjects(ctx, rep.ownerID, math.MaxInt32)
	if err != nil {
		return err
	}
	capped, stopped := map[string]int{}, map[string]int{}
	for _, c := range subjects {
		capped[c.Place.EndpointID]++
		if c.Until.IsZero() {
			stopped[c.Place.EndpointID]++
		}
	}
	found, err := s.Endpoints.Owned(ctx, rep.ownerID)
	return each(found, err, func(e endpoint.Endpoint) {
		if capped[e.ID] > 0 && slices.ContainsFunc(e.Queues, rep.covers) {
			facts := fmt.Sprintf("%d on %s", capped[e.ID], e.Slug) + inBrackets(some(stopped[e.ID], "stopped until you retry"))
			rep.others = append(rep.others, entry{name: "Capped subjects", facts: facts, attention: true, path: "/todos?state=waiting&endpoint=" + e.Slug})
		}
		for _, name := range e.Queues {
			rep.queue(name).granted = true
		}
		switch {
		case e.Paused:
			rep.aboutEndpoint(e.Slug, e.Queues, "Paused", e.Slug, false)
		case e.Blocked():
			rep.aboutEndpoint(e.Slug, e.Queues, "At its "+e.Reached(), e.Slug, false)
		}
		switch {
		case e.OutByShift():
			rep.aboutEndpoint(e.Slug, e.Queues, "Out", e.Slug+" (off shift)", false)
		case e.OutByAgent():
			rep.aboutEndpoint(e.Slug, e.Queues, "Out", e.Slug+" (clocked out by its agent)", false)
		case e.Presence == endpoint.Out:
			rep.aboutEndpoint(e.Slug, e.Queues, "Out", e.Slug+" (clocked out by its owner)", false)
		}
	})
}

// runsLookedAt bounds the search for runs of unknown cost.
const runsLookedAt = 10_000

// measureCosts gives all that an endpoint has spent, in whichever of its queues.
func measureCosts(ctx context.Context, s *Digests, rep *report, since time.Time) error {
	live, err := s.Endpoints.Owned(ctx, rep.ownerID)
	if err != nil {
		return err
	}
	live = slices.DeleteFunc(live, func(e endpoint.Endpoint) bool { return !slices.ContainsFunc(e.Queues, rep.covers) })
	found, err := s.Queue.Costs(ctx, live, since, runsLookedAt)
	return each(found, err, func(c queue.Cost) {
		rep.others = append(rep.others, entry{name: "Cost of " + c.Endpoint, facts: c.String(), path: "/endpoints/" + c.Endpoint})
	})
}

func measureHooks(ctx context.Context, s *Digests, rep *report, _ time.Time) error {
	found, err := s.Hooks.Disabled(ctx, rep.ownerID)
	return each(found, err, func(h hook.Disabled) {
		rep.aboutEndpoint(h.Slug, h.Queues, text.Capital(h.State)+" hook", fmt.Sprintf("%s of %s, because %s", h.ID, h.Slug, h.Why), !h.ByOwner)
	})
}

func measureNotifications(ctx context.Context, s *Digests, rep *report, since time.Time) error {
	found, err := s.Outbox.Undelivered(ctx, rep.ownerID, since, rep.at)
	return each(found, err, func(u outbox.Undelivered) {
		facts := list(", ", some(u.Failed, "undeliverable"), some(u.Unconfirmed, "not confirmed"), some(u.Retrying, "still being tried"))
		rep.others = append(rep.others, entry{name: "Undelivered notifications", facts: facts + " on the sink " + u.Sink + text.Prefixed(", which is failing: ", u.Failing), attention: true})
	})
}

// each takes in a query's rows only if it ran to its end.
func each[T any](rows []T, err error, take func(T)) error {
	for i := 0; err == nil && i < len(rows); i++ {
		take(rows[i])
	}
	return err
}

// aboutEndpoint adds a line, if the digest covers any of the endpoint's queues.
func (rep *report) aboutEndpoint(slug string, queues []string, name, facts string, attention bool) {
	if slices.ContainsFunc(queues, rep.covers) {
		rep.others = append(rep.others, entry{name: name, facts: facts, attention: attention, path: "/endpoints/" + slug})
	}
}
