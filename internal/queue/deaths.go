package queue

import (
	"context"
	"time"

	"github.com/switchboard/switchboard/internal/db"
)

// A todo that is retried or pruned forgets that it died. So each death also
// gets a row that is only ever added, from which a report can count it once.

const (
	// lateDeath is how long after its time a death may still commit: the
	// longest transaction, and room for replicas' clocks to differ.
	lateDeath = 5 * time.Minute
	// shownDeaths is how many a report names for each queue.
	shownDeaths = 5
)

func (r *row) recordDeath(tx *db.Tx) {
	tx.Exec(`INSERT INTO deaths (owner_id, queue, at, todo_id, claims, retried) VALUES ($1, $2, $3, $4, $5, FALSE) ON CONFLICT DO NOTHING`,
		r.ownerID, r.queue, r.finishedAt, r.id, r.claims)
}

func (r *row) recordRetry(tx *db.Tx) {
	tx.Exec(`UPDATE deaths SET retried = TRUE WHERE owner_id = $1 AND queue = $2 AND at = $3 AND todo_id = $4`, r.ownerID, r.queue, r.finishedAt, r.id)
}

// DeathMark says which deaths have been reported: all up to Settled, and so many
// of those after it, by queue. A time alone would miss one that commits late.
type DeathMark struct {
	Settled time.Time      `json:"settled"`
	After   map[string]int `json:"after,omitempty"`
}

// Deaths is the dead letters of one queue that a mark does not cover.
type Deaths struct {
	Queue string
	// Count includes those that have been Retried since.
	Count, Retried int
	Latest         []Death
}

// Death is one dead letter. Its title is empty if the todo has been pruned.
type Death struct {
	TodoID, Title string
	Retried       bool
}

// DeathsSince returns the owner's deaths past a mark, and the mark that covers them too.
func (q *Queue) DeathsSince(ctx context.Context, ownerID string, mark DeathMark) (found []Deaths, next DeathMark, err error) {
	next = DeathMark{Settled: db.Now(q.clock).Add(-lateDeath), After: map[string]int{}}
	if next.Settled.Before(mark.Settled) {
		next.Settled = mark.Settled
	}
	type group struct {
		queue         string
		count, recent int
	}
	groups, err := db.All(ctx, q.db, func(g *group) []any { return []any{&g.queue, &g.count, &g.recent} },
		`SELECT queue, COUNT(*), COUNT(*) FILTER (WHERE at > $3) FROM deaths WHERE owner_id = $1 AND at > $2 GROUP BY queue`,
		ownerID, mark.Settled, next.Settled)
	for i := 0; err == nil && i < len(groups); i++ {
		g := groups[i]
		if g.recent > 0 {
			next.After[g.queue] = g.recent
		}
		if d := (Deaths{Queue: g.queue, Count: g.count - mark.After[g.queue]}); d.Count > 0 {
			err = q.nameDeaths(ctx, ownerID, &d)
			found = append(found, d)
		}
	}
	return found, next, err
}

// nameDeaths takes the latest deaths for the new ones, which only a late commit can make untrue.
func (q *Queue) nameDeaths(ctx context.Context, ownerID string, d *Deaths) (err error) {
	const latest = `FROM deaths WHERE owner_id = $1 AND queue = $2 ORDER BY at DESC, todo_id DESC LIMIT $3`
	d.Retried, err = db.Value[int](ctx, q.db, `SELECT COUNT(*) FROM (SELECT retried `+latest+`) AS latest WHERE retried`, ownerID, d.Queue, d.Count)
	if err != nil {
		return err
	}
	d.Latest, err = db.All(ctx, q.db, func(d *Death) []any { return []any{&d.TodoID, &d.Title, &d.Retried} },
		`SELECT todo_id, COALESCE((SELECT title FROM todos WHERE id = todo_id), ''), retried `+latest, ownerID, d.Queue, min(d.Count, shownDeaths))
	return err
}

// PruneDeaths forgets those up to the cutoff.
func (q *Queue) PruneDeaths(ctx context.Context, cutoff time.Time) error {
	for {
		// A batch ends at an instant, since the key is too wide to list.
		end, err := db.Value[time.Time](ctx, q.db, `SELECT MAX(at) FROM (SELECT at FROM deaths WHERE at <= $1 ORDER BY at LIMIT $2) AS batch`, cutoff, batchSize)
		if err != nil || end.IsZero() {
			return err
		}
		if _, err := q.db.Exec(ctx, `DELETE FROM deaths WHERE at <= $1`, end); err != nil {
			return err
		}
	}
}
