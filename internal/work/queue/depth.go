package queue

import (
	"context"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/wire/state"
)

const (
	// A person waits for Depths, so it stops counting. The queues that have todos in a state share its budget of rows.
	pendingBudget = 10_000
	otherBudget   = 5_000
	leastCounted  = 100
)

// Tally is a count that may have stopped short.
type Tally struct {
	Count int  `json:"count"`
	More  bool `json:"more,omitempty" doc:"Counting stopped here, and there are more."`
}

// UpTo makes a Tally of a count that was allowed to reach limit+1.
func UpTo(count, limit int) Tally { return Tally{min(count, limit), count > limit} }

// Plus adds two.
func (t Tally) Plus(u Tally) Tally { return Tally{t.Count + u.Count, t.More || u.More} }

func (t Tally) String() string {
	number := message.NewPrinter(language.English).Sprint(t.Count)
	if t.More {
		return number + "+"
	}
	return number
}

// Depth is what one queue holds, by name across an owner's endpoints.
type Depth struct {
	Queue         string    `json:"queue"`
	Pending       Tally     `json:"pending"`
	Waiting       Tally     `json:"waiting" doc:"Todos that can not be claimed yet."`
	Claimed       Tally     `json:"claimed"`
	Retrying      Tally     `json:"retrying"`
	DeadLetters   Tally     `json:"dead_letters"`
	Oldest        time.Time `json:"oldest_pending_at,omitzero" doc:"When the longest waiting todo became pending."`
	OldestAtLeast bool      `json:"oldest_at_least,omitempty" doc:"All that were counted have been pending before, so another may have waited longer."`
	// Worked is set if a todo in it has got past pending, other than by being canceled.
	Worked bool `json:"-"`
}

// tally returns where a state is counted, or nil for finished work that needs nobody.
func (d *Depth) tally(s state.State) *Tally {
	return map[state.State]*Tally{state.Pending: &d.Pending, state.Waiting: &d.Waiting, state.Claimed: &d.Claimed, state.Retrying: &d.Retrying, state.Dead: &d.DeadLetters}[s]
}

// Has reports whether the queue holds a todo in a state that it counts.
func (d *Depth) Has(s state.State) bool { return d.tally(s).Count > 0 }

// add takes in a group, of which at most limit+1 were counted.
func (d *Depth) add(g group, limit int) {
	*d.tally(g.state) = UpTo(g.count, limit)
	if g.state == state.Pending {
		// A todo is never ready before it is made, so none that went uncounted is ready before lastMade.
		d.Oldest, d.OldestAtLeast = g.oldest, g.count > limit && g.oldest.After(g.lastMade)
	}
}

// Depths returns the owner's queues that hold any todo, by name.
func (q *Queue) Depths(ctx context.Context, ownerID string) ([]Depth, error) {
	var list depths
	for _, s := range state.All {
		names, err := db.Distinct(ctx, q.DB, "queue", "todos", `owner_id = $1 AND state = $2`, ownerID, s)
		if err != nil {
			return nil, err
		}
		budget := otherBudget
		if s == state.Pending {
			budget = pendingBudget
		}
		for _, name := range names {
			d := list.named(name)
			d.Worked = d.Worked || s != state.Pending && s != state.Waiting && s != state.Canceled
			if d.tally(s) == nil {
				continue
			}
			limit := max(budget/len(names)/leastCounted, 1) * leastCounted
			groups, err := q.count(ctx, selection{ownerID: ownerID, states: []state.State{s}, queue: name, limit: limit + 1})
			if err != nil {
				return nil, err
			}
			for _, g := range groups {
				d.add(g, limit)
			}
		}
	}
	return list, nil
}

// OpenWork is Depths for open todos alone, counted to the end.
func (q *Queue) OpenWork(ctx context.Context, ownerID string) ([]Depth, error) {
	groups, err := q.count(ctx, selection{ownerID: ownerID, states: state.Open})
	var list depths
	for _, g := range groups {
		list.named(g.queue).add(g, g.count)
	}
	return list, err
}

// depths is in the order of their queues.
type depths []Depth

func (list *depths) named(name string) *Depth {
	i, found := slices.BinarySearchFunc(*list, name, func(d Depth, name string) int { return strings.Compare(d.Queue, name) })
	if !found {
		*list = slices.Insert(*list, i, Depth{Queue: name})
	}
	return &(*list)[i]
}

// Arrivals is how many todos were made in the hour that begins At.
type Arrivals struct {
	At    time.Time
	Count int
}

var selectArrivals = `SELECT created_at - created_at % 3600000000, COUNT(*) FROM (` +
	perState(state.All, `SELECT created_at FROM todos WHERE owner_id = $1 AND state = :state AND queue = $2 AND created_at >= $3`) +
	` LIMIT $4) AS made GROUP BY 1`

// Arrivals counts a queue's todos that were made since a time, by the hour. It reads at most limit.
func (q *Queue) Arrivals(ctx context.Context, ownerID, queue string, since time.Time, limit int) ([]Arrivals, error) {
	return db.All(ctx, q.DB, func(a *Arrivals) []any { return []any{&a.At, &a.Count} },
		selectArrivals, ownerID, queue, since, limit)
}

// StalledLeases is the attempts in one queue that came to nothing, or are taking long.
type StalledLeases struct {
	Queue           string
	Lapsed, Overdue int
}

// StalledLeases counts the leases that lapsed in a period, and those that are
// still running and were taken before takenBefore.
func (q *Queue) StalledLeases(ctx context.Context, ownerID string, after, until, takenBefore time.Time) ([]StalledLeases, error) {
	endpointIDs, err := endpoint.IDs(ctx, q.DB, ownerID)
	if err != nil {
		return nil, err
	}
	return db.All(ctx, q.DB, func(s *StalledLeases) []any { return []any{&s.Queue, &s.Lapsed, &s.Overdue} },
		`SELECT queue, COUNT(*) FILTER (WHERE lapsed), COUNT(*) FILTER (WHERE NOT lapsed) FROM (
			SELECT queue, TRUE AS lapsed FROM attempts WHERE endpoint_id = ANY($5) AND outcome = 'lease_expired' AND ended_at > $2 AND ended_at <= $3
			UNION ALL
			SELECT t.queue, FALSE FROM todos t WHERE t.owner_id = $1 AND t.state = 'claimed'
				AND (SELECT claimed_at FROM attempts WHERE todo_id = t.id AND seq = t.claims) < $4
		) AS stalled GROUP BY queue`, ownerID, after, until, takenBefore, endpointIDs)
}
