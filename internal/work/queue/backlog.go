package queue

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/wire"
	"github.com/switchboard/switchboard/internal/wire/state"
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
		groups, err := q.count(ctx, selection{endpointIDs: []string{endpointID}, states: []state.State{state.Pending}, queue: name, gated: true})
		if err != nil {
			return b, err
		}
		for _, g := range groups {
			if b.Pending == 0 || g.oldest.Before(b.Oldest) {
				b.Oldest = g.oldest
			}
			if g.newest.After(b.Newest) {
				b.Newest = g.newest
			}
			b.Pending, b.Queues = b.Pending+g.count, append(b.Queues, name)
		}
	}
	return b, nil
}

// WithPendingWork returns every live endpoint that has some, and is not paused.
func (q *Queue) WithPendingWork(ctx context.Context) ([]endpoint.Endpoint, error) {
	ids, err := db.Values[string](ctx, q.DB, `SELECT id FROM endpoints WHERE revoked_at IS NULL AND NOT paused AND `+hasPending)
	if err != nil || len(ids) == 0 {
		return nil, err
	}
	return q.Endpoints.Load(ctx, ids)
}

// PendingQueues returns those in which an endpoint has pending work.
func (q *Queue) PendingQueues(ctx context.Context, endpointID string) ([]string, error) {
	return db.Distinct(ctx, q.DB, "queue", "todos", `endpoint_id = $1 AND state = $2`, endpointID, state.Pending)
}

// StalledSince returns since when work has waited in the queues with nothing
// claimed from them, and how much waits. If that is for less than atLeast, it
// returns the zero time.
func (q *Queue) StalledSince(ctx context.Context, endpointID string, queues []string, atLeast time.Duration) (since time.Time, waiting int, err error) {
	since, err = q.LastClaim(ctx, endpointID, queues)
	if err != nil || q.Clock.Since(since) < atLeast {
		return time.Time{}, 0, err
	}
	oldest, waiting, err := q.WaitingSince(ctx, endpointID, queues, atLeast)
	if oldest.IsZero() || oldest.After(since) {
		since = oldest
	}
	return since, waiting, err
}

// WaitingSince is StalledSince for the oldest todo, whether or not others are claimed.
func (q *Queue) WaitingSince(ctx context.Context, endpointID string, queues []string, atLeast time.Duration) (since time.Time, waiting int, err error) {
	b, err := q.Backlog(ctx, endpointID, queues)
	if err != nil || b.Pending == 0 {
		return time.Time{}, 0, err
	}
	replaced, err := q.ReplacedSince(ctx, endpointID)
	for _, name := range queues {
		if at, found := replaced[name]; found && at.Before(b.Oldest) {
			b.Oldest = at
		}
	}
	if err != nil || q.Clock.Since(b.Oldest) < atLeast {
		return time.Time{}, 0, err
	}
	return b.Oldest, b.Pending, nil
}

// ReplacedSince returns, by queue, since when the endpoints have had work pending that nobody claimed
// and that a newer todo has superseded. Under latest or a schedule, the todos' own ages would hide a dead worker.
func (q *Queue) ReplacedSince(ctx context.Context, endpointIDs ...string) (map[string]time.Time, error) {
	groups, err := db.All(ctx, q.DB, func(g *group) []any { return []any{&g.queue, &g.oldest} }, `SELECT queue, MIN(replaced_since) FROM todos
		WHERE endpoint_id = ANY($1) AND replaced_since IS NOT NULL AND state = 'pending' AND claims = 0 GROUP BY queue`, endpointIDs)
	since := map[string]time.Time{}
	for _, g := range groups {
		since[g.queue] = g.oldest
	}
	return since, err
}

// LastClaim returns when a todo was last claimed from any of the queues, or the zero time.
func (q *Queue) LastClaim(ctx context.Context, endpointID string, queues []string) (last time.Time, err error) {
	for _, name := range queues {
		claimed, err := db.Value[time.Time](ctx, q.DB, `SELECT MAX(claimed_at) FROM attempts WHERE endpoint_id = $1 AND queue = $2`, endpointID, name)
		if err != nil {
			return last, err
		}
		if claimed.After(last) {
			last = claimed
		}
	}
	return last, nil
}

// Newest returns the last n todos of each queue's backlog, oldest first.
func Newest(ctx context.Context, q db.Querier, endpointID string, queues []string, n int) (todos []Ready, err error) {
	for _, name := range queues {
		var found []Ready
		for rank := range wire.Priorities {
			some, err := db.All(ctx, q, func(r *Ready) []any {
				return []any{&r.TodoID, &r.Queue, &r.Source, &r.Kind, &r.Title, &r.Attempt, &r.At}
			},
				`SELECT id, queue, source, kind, title, attempt, ready_at FROM todos
				WHERE endpoint_id = $1 AND state = 'pending' AND queue = $2 AND priority = $3 AND trust = ANY($4)
				ORDER BY created_at DESC LIMIT $5`, endpointID, name, rank, event.Gate, n)
			if err != nil {
				return nil, err
			}
			found = append(found, some...)
		}
		slices.SortFunc(found, func(a, b Ready) int { return strings.Compare(b.TodoID, a.TodoID) })
		todos = append(todos, found[:min(n, len(found))]...)
	}
	slices.SortFunc(todos, func(a, b Ready) int { return a.At.Compare(b.At) })
	return todos, nil
}

// Reminders is how long work has waited when a hint for it is repeated.
var Reminders = []time.Duration{5 * time.Minute, 20 * time.Minute, time.Hour, 6 * time.Hour}

// LastReminder returns when the latest reminder fell due for work that has
// waited since since, or the zero time. After downtime it stands for all before it.
func LastReminder(since, now time.Time) (due time.Time) {
	for _, wait := range Reminders {
		if at := since.Add(wait); !at.After(now) {
			due = at
		}
	}
	return due
}

// Postponement is the todos in one queue that have been postponed for long.
type Postponement struct {
	EndpointID, Queue string
	Count             int
	// Since is when the oldest of them was made.
	Since time.Time
}

// PostponedFor returns the queues whose todos are postponed now, and have been for at least so long in all.
func (q *Queue) PostponedFor(ctx context.Context, atLeast time.Duration) ([]Postponement, error) {
	return db.All(ctx, q.DB, func(p *Postponement) []any { return []any{&p.EndpointID, &p.Queue, &p.Count, &p.Since} },
		`SELECT endpoint_id, queue, COUNT(*), MIN(created_at) FROM todos WHERE cause = 'postponed' AND ready_at - postponed_for <= $1
		GROUP BY endpoint_id, queue`, q.Clock.Now().Add(-atLeast))
}
