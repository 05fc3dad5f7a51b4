package alerter

import (
	"context"
	"time"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/alert/outbox"
	"github.com/switchboard/switchboard/internal/work/queue"
)

const (
	// StallCheckEvery is how often CheckStalls should run.
	StallCheckEvery = time.Minute
	stalledAfter    = time.Hour
	// forgottenAfter is for an agent that clocked itself out and never came back.
	forgottenAfter = 24 * time.Hour
)

// CheckStalls alerts owners to queues whose oldest todo has waited for long,
// unless they arranged that themselves.
func (a *Alerter) CheckStalls(ctx context.Context) error {
	busy, err := a.Queue.WithPendingWork(ctx)
	if err != nil {
		return err
	}
	for _, e := range busy {
		queues, err := a.Queue.PendingQueues(ctx, e.ID)
		if err != nil {
			return err
		}
		for _, name := range queues {
			stall, found, err := a.stall(ctx, e, name)
			if err == nil && found {
				_, err = a.raise(ctx, stall)
			}
			if err != nil {
				return err
			}
		}
	}
	return a.checkPostponed(ctx)
}

func (a *Alerter) checkPostponed(ctx context.Context) error {
	queues, err := a.Queue.PostponedFor(ctx, stalledAfter)
	for _, p := range queues {
		found, err := a.Endpoints.Load(ctx, []string{p.EndpointID})
		if err == nil && len(found) == 1 && !found[0].Paused {
			where := outbox.Where{OwnerID: found[0].OwnerID, EndpointID: p.EndpointID, Slug: found[0].Slug, Queue: p.Queue}
			_, err = a.raise(ctx, outbox.Postponed(where, p.Count, p.Since, a.Clock.Now()))
		}
		if err != nil {
			return err
		}
	}
	return err
}

func (a *Alerter) stall(ctx context.Context, e endpoint.Endpoint, name string) (_ outbox.Event, found bool, err error) {
	where, now := outbox.Where{OwnerID: e.OwnerID, EndpointID: e.ID, Slug: e.Slug, Queue: name}, a.Clock.Now()
	if e.OverBudget { // which has an alert of its own
		return outbox.Event{}, false, nil
	}
	if !e.CappedUntil.IsZero() {
		b, err := a.Queue.Backlog(ctx, e.ID, []string{name})
		return outbox.Capped(where, b.Pending, e.MaxClaimsPerHour, b.Oldest, now), b.Pending > 0, err
	}
	since, waiting, err := a.Queue.WaitingSince(ctx, e.ID, []string{name}, stalledAfter)
	if err != nil || since.IsZero() {
		return outbox.Event{}, false, err
	}
	lastClaim, err := a.Queue.LastClaim(ctx, e.ID, []string{name})
	if err != nil {
		return outbox.Event{}, false, err
	}
	event, hint, told := outbox.Stalled, "Is its agent running?", since
	if now.Sub(lastClaim) < stalledAfter {
		event, hint = outbox.LeftWaiting, "Its workers pass it over, or can't keep up."
	} else if lastClaim.After(since) { // a queue that moves and then stops is news, though its oldest todo is not
		told = lastClaim
	}
	switch {
	case e.Presence == endpoint.In:
		// Each return earns an hour, but an agent that keeps clocking out and in must not earn them for ever.
		back := now.Sub(e.OpenSince)
		found = back >= stalledAfter || e.OpenedByAgent && now.Sub(since) >= forgottenAfter && back >= queue.Reminders[0]
	case e.OutByAgent():
		found, hint = now.Sub(since) >= forgottenAfter, "Its agent has clocked out. To call it back: switchboard endpoint clock-in "+e.Slug
	case e.OutByShift():
		// The work sat through a whole shift, which may have been shorter than an hour.
		found = !since.After(e.OpenSince) && e.OpenedByShift()
	}
	return event(where, waiting, told, now, hint), found, nil
}
