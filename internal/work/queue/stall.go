package queue

import (
	"context"
	"time"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/alert/outbox"
	"github.com/switchboard/switchboard/internal/platform/db"
)

const (
	// StallCheckEvery is how often CheckStalls should run.
	StallCheckEvery = time.Minute
	stalledAfter    = time.Hour
	// forgottenAfter is for an agent that clocked itself out and never came back.
	forgottenAfter = 24 * time.Hour
)

// CheckStalls tells owners of queues in which work waits with nothing claimed,
// unless they arranged that themselves.
func (q *Queue) CheckStalls(ctx context.Context) error {
	ids, err := db.Values[string](ctx, q.db, `SELECT id FROM endpoints WHERE revoked_at IS NULL AND NOT paused AND `+hasPending)
	if err != nil || len(ids) == 0 {
		return err
	}
	busy, err := q.endpoints.Load(ctx, ids)
	if err != nil {
		return err
	}
	for _, e := range busy {
		queues, err := db.Distinct(ctx, q.db, "queue", "todos", `endpoint_id = $1 AND state = $2`, e.ID, pending)
		if err != nil {
			return err
		}
		for _, name := range queues {
			stall, found, err := q.stall(ctx, e, name)
			if err == nil && found {
				_, err = q.tell(ctx, stall)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (q *Queue) stall(ctx context.Context, e endpoint.Endpoint, queue string) (_ outbox.Event, found bool, err error) {
	where, now := outbox.Where{OwnerID: e.OwnerID, EndpointID: e.ID, Slug: e.Slug, Queue: queue}, q.clock.Now()
	if !e.CappedUntil.IsZero() {
		b, err := q.Backlog(ctx, e.ID, []string{queue})
		return outbox.Capped(where, b.Pending, e.MaxClaimsPerHour, b.Oldest, now), b.Pending > 0, err
	}
	since, waiting, err := q.StalledSince(ctx, e.ID, []string{queue}, stalledAfter)
	if err != nil || since.IsZero() {
		return outbox.Event{}, false, err
	}
	hint := "Is its agent running?"
	switch {
	case e.Presence == endpoint.In:
		// Each return earns an hour, but an agent that keeps clocking out and in must not earn them for ever.
		back := now.Sub(e.OpenSince)
		found = back >= stalledAfter || e.OpenedByAgent && now.Sub(since) >= forgottenAfter && back >= Reminders[0]
	case e.OutByAgent():
		found, hint = now.Sub(since) >= forgottenAfter, "Its agent has clocked out. To call it back: switchboard endpoint clock-in "+e.Slug
	case e.OutByShift():
		// The work sat through a whole shift, which may have been shorter than an hour.
		found = !since.After(e.OpenSince) && e.OpenedByShift()
	}
	return outbox.Stalled(where, waiting, since, now, hint), found, nil
}
