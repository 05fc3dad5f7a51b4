package queue

import (
	"context"
	"maps"
	"slices"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/switchboard/switchboard/internal/platform/db"
)

// Unlike a digest's, the queries here run while a person waits, so each stops counting somewhere.

const (
	// The queues that have todos in a state share its budget of rows.
	pendingBudget = 10_000
	otherBudget   = 5_000
	leastCounted  = 100
	// oldestSample is how many of a queue's first todos are asked when they became pending.
	oldestSample = 200

	inQueue = ` FROM todos WHERE owner_id = $1 AND state = $2 AND queue = $3 ORDER BY created_at LIMIT $4`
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
	Claimed       Tally     `json:"claimed"`
	Retrying      Tally     `json:"retrying"`
	DeadLetters   Tally     `json:"dead_letters"`
	Oldest        time.Time `json:"oldest_pending_at,omitzero" doc:"When the longest waiting todo became pending."`
	OldestAtLeast bool      `json:"oldest_at_least,omitempty" doc:"The first 200 have all been pending before, so another may have waited longer."`
	// Worked is set if a todo in it has got past pending, other than by being canceled.
	Worked bool `json:"-"`
}

// Depths returns the owner's queues that hold any todo, by name.
func (q *Queue) Depths(ctx context.Context, ownerID string) ([]Depth, error) {
	depths := map[string]Depth{}
	for _, s := range allStates {
		names, err := db.Distinct(ctx, q.db, "queue", "todos", `owner_id = $1 AND state = $2`, ownerID, s)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			d := depths[name]
			d.Queue, d.Worked = name, d.Worked || s != pending && s != canceled
			if err := q.measure(ctx, ownerID, s, &d, len(names)); err != nil {
				return nil, err
			}
			depths[name] = d
		}
	}
	var list []Depth
	for _, name := range slices.Sorted(maps.Keys(depths)) {
		list = append(list, depths[name])
	}
	return list, nil
}

func (q *Queue) measure(ctx context.Context, ownerID string, s state, d *Depth, queues int) error {
	tally := map[state]*Tally{pending: &d.Pending, claimed: &d.Claimed, retrying: &d.Retrying, dead: &d.DeadLetters}[s]
	if tally == nil {
		return nil
	}
	budget := otherBudget
	if s == pending {
		budget = pendingBudget
	}
	limit := max(budget/queues/leastCounted, 1) * leastCounted
	count, err := db.Value[int](ctx, q.db, `SELECT COUNT(*) FROM (SELECT 1`+inQueue+`) AS counted`, ownerID, s, d.Queue, limit+1)
	if *tally = UpTo(count, limit); err != nil || s != pending {
		return err
	}
	// A todo is never ready before it is made, so none beyond the sample is ready before the sample's last was made.
	_, err = db.One(ctx, q.db, func(*struct{}) []any { return []any{&d.Oldest, &d.OldestAtLeast} },
		`SELECT MIN(ready_at), COUNT(*) = $4 AND MIN(ready_at) > MAX(created_at) FROM (SELECT ready_at, created_at`+inQueue+`) AS sample`,
		ownerID, s, d.Queue, oldestSample)
	return err
}

// Arrivals is how many todos were made in the hour that begins At.
type Arrivals struct {
	At    time.Time
	Count int
}

var selectArrivals = `SELECT created_at - created_at % 3600000000, COUNT(*) FROM (` +
	perState(allStates, `SELECT created_at FROM todos WHERE owner_id = $1 AND state = :state AND queue = $2 AND created_at >= $3`) +
	` LIMIT $4) AS made GROUP BY 1`

// Arrivals counts a queue's todos that were made since a time, by the hour. It reads at most limit.
func (q *Queue) Arrivals(ctx context.Context, ownerID, queue string, since time.Time, limit int) ([]Arrivals, error) {
	return db.All(ctx, q.db, func(a *Arrivals) []any { return []any{&a.At, &a.Count} },
		selectArrivals, ownerID, queue, since, limit)
}
