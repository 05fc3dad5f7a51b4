package overview

import (
	"cmp"
	"context"
	"net/url"
	"slices"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/work/queue"
)

const maxCappedSubjects = 20

// waits is the subjects that are at their cap, and the work that its worker keeps putting off.
func (s *Overviews) waits(ctx context.Context, ownerID string, live []endpoint.Endpoint) ([]Item, error) {
	endpoints := map[string]endpoint.Endpoint{}
	for _, e := range live {
		endpoints[e.ID] = e
	}
	subjects, err := s.Queue.CappedSubjects(ctx, ownerID, maxCappedSubjects)
	if err != nil {
		return nil, err
	}
	var stopped, capped, postponed []Item
	for _, c := range subjects {
		e, ok := endpoints[c.Place.EndpointID]
		if !ok {
			continue
		}
		found := Item{Subject: c.Subject, Until: c.Until, Path: "todos?endpoint=" + e.Slug + "&subject=" + url.QueryEscape(c.Subject)}
		if c.Until.IsZero() {
			found.Kind, found.Title, found.Detail = "subject_stopped", "A loop was stopped on "+e.Name, "its work waits until you start it"
			stopped = append(stopped, found)
		} else {
			found.Kind, found.Title, found.Detail = "subject_capped", "A possible loop on "+e.Name, "at its cap of "+text.Plural(c.PerHour, "run")+" an hour"
			capped = append(capped, found)
		}
	}
	queues, err := s.Queue.PostponedFor(ctx, longWait)
	for _, p := range queues {
		if e, ok := endpoints[p.EndpointID]; ok {
			postponed = append(postponed, item("postponed", "Work has been postponed for over an hour in "+p.Queue,
				text.Plural(p.Count, "todo")+" on "+e.Name, "todos?state=waiting&endpoint="+e.Slug+"&queue="+p.Queue))
		}
	}
	return slices.Concat(stopped, capped, postponed), err
}

// longPending is the queues in which work has been pending for long, counting the todos that have since been superseded.
func (s *Overviews) longPending(ctx context.Context, live []endpoint.Endpoint, depths []queue.Depth) (items []Item, err error) {
	ids := make([]string, len(live))
	for i, e := range live {
		ids[i] = e.ID
	}
	replaced, err := s.Queue.ReplacedSince(ctx, ids...)
	for _, d := range depths {
		waited := max(s.Clock.Since(d.Oldest), s.Clock.Since(cmp.Or(replaced[d.Queue], d.Oldest)))
		if d.Pending.Count > 0 && waited >= longWait {
			hours := some(queue.Tally{Count: int(waited.Hours())}, "hour")
			items = append(items, item("waiting", "Work has waited over "+hours+" in "+d.Queue, d.Pending.String()+" pending", "todos?state=pending&queue="+d.Queue))
		}
	}
	return items, err
}
