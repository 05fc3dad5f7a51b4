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
	type group struct {
		queue          string
		trust          event.Trust
		count          int
		oldest, newest time.Time
	}
	groups, err := db.All(ctx, q.db, func(g *group) []any { return []any{&g.queue, &g.trust, &g.count, &g.oldest, &g.newest} },
		`SELECT queue, trust, COUNT(*), MIN(ready_at), MAX(ready_at) FROM todos
		WHERE endpoint_id = $1 AND state = 'pending' AND queue = ANY($2) GROUP BY queue, trust ORDER BY queue`, endpointID, queues)
	var b Backlog
	for _, g := range groups {
		if !g.trust.PassesGate() {
			continue
		}
		if b.Pending == 0 || g.oldest.Before(b.Oldest) {
			b.Oldest = g.oldest
		}
		if g.newest.After(b.Newest) {
			b.Newest = g.newest
		}
		b.Pending += g.count
		b.Queues = append(b.Queues, g.queue)
	}
	b.Queues = slices.Compact(b.Queues)
	return b, err
}

// LastClaim returns when a todo was last claimed from any of the queues, or
// the zero time.
func (q *Queue) LastClaim(ctx context.Context, endpointID string, queues []string) (last time.Time, err error) {
	for _, name := range queues {
		at, err := db.Value[time.Time](ctx, q.db, `SELECT MAX(claimed_at) FROM attempts WHERE endpoint_id = $1 AND queue = $2`, endpointID, name)
		if err != nil {
			return last, err
		}
		if at.After(last) {
			last = at
		}
	}
	return last, nil
}
