package queue

import (
	"context"
	"slices"
	"time"

	"github.com/switchboard/switchboard/internal/db"
	"github.com/switchboard/switchboard/internal/event"
)

// Backlog is the pending work that hints may speak of: what passes the sender gate.
type Backlog struct {
	Pending int
	// Queues is those that hold some of it.
	Queues []string
	// Oldest and Newest are when its todos became pending.
	Oldest, Newest time.Time
}

// Backlog sums up some of an endpoint's queues.
func (q *Queue) Backlog(ctx context.Context, endpointID string, queues []string) (Backlog, error) {
	q.counting.Lock()
	defer q.counting.Unlock()
	var b Backlog
	for _, name := range slices.Sorted(slices.Values(queues)) {
		one, err := db.One(ctx, q.db, func(b *Backlog) []any { return []any{&b.Pending, &b.Oldest, &b.Newest} },
			`SELECT COUNT(*), MIN(ready_at), MAX(ready_at) FROM todos
			WHERE endpoint_id = $1 AND state = 'pending' AND queue = $2 AND trust = ANY($3)`, endpointID, name, event.Gate)
		if err != nil {
			return b, err
		}
		if one.Pending == 0 {
			continue
		}
		if b.Pending == 0 || one.Oldest.Before(b.Oldest) {
			b.Oldest = one.Oldest
		}
		if one.Newest.After(b.Newest) {
			b.Newest = one.Newest
		}
		b.Pending += one.Pending
		b.Queues = append(b.Queues, name)
	}
	return b, nil
}

// StalledSince returns since when work has waited in the queues with nothing
// claimed from them, and how much waits. If that is for less than atLeast, it
// returns the zero time.
func (q *Queue) StalledSince(ctx context.Context, endpointID string, queues []string, atLeast time.Duration) (since time.Time, waiting int, err error) {
	for _, name := range queues {
		claimed, err := db.Value[time.Time](ctx, q.db, `SELECT MAX(claimed_at) FROM attempts WHERE endpoint_id = $1 AND queue = $2`, endpointID, name)
		if err != nil || q.clock.Since(claimed) < atLeast {
			return time.Time{}, 0, err
		}
		if claimed.After(since) {
			since = claimed
		}
	}
	b, err := q.Backlog(ctx, endpointID, queues)
	if err != nil || b.Pending == 0 || q.clock.Since(b.Oldest) < atLeast {
		return time.Time{}, 0, err
	}
	if b.Oldest.After(since) {
		since = b.Oldest
	}
	return since, b.Pending, nil
}
