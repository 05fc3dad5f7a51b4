package queue

import (
	"context"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/wire"
	"github.com/switchboard/switchboard/internal/wire/state"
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

// Death is a todo as it becomes a dead letter.
type Death struct {
	Todo  wire.Todo
	Place Place
	// Claims differs for each death of one todo.
	Claims int
	// Relay is set if any attempt was a relay attempt. Summary and Artifact are the
	// latest that any attempt gave. A revocation ends too many todos to look these up.
	Relay             bool
	Summary, Artifact string
}

// deadLetter is the one way that a todo becomes a dead letter.
func (c *Change) deadLetter(r *row, cause wire.Cause) (err error) {
	if r.state == state.Dead { // a late failure gives the true cause of a death that has been told
		r.cause = cause
		return nil
	}
	q, tx := c.q, c.Tx
	r.finish(state.Dead, cause, c.now)
	tx.Exec(`INSERT INTO deaths (owner_id, queue, at, todo_id, claims, retried) VALUES ($1, $2, $3, $4, $5, FALSE) ON CONFLICT DO NOTHING`,
		r.ownerID, r.queue, c.now, r.id, r.claims)
	tx.AfterCommit(q.metrics.deadLetters.WithLabelValues(string(cause)).Inc)
	var d Death
	if cause != wire.EndpointRevoked {
		latest := func(column string) string {
			return `COALESCE((SELECT ` + column + ` FROM attempts WHERE todo_id = $1 AND ` + column + ` <> '' ORDER BY seq DESC LIMIT 1), '')`
		}
		d, err = db.One(c.ctx, tx, func(d *Death) []any { return []any{&d.Relay, &d.Summary, &d.Artifact} },
			`SELECT EXISTS (SELECT 1 FROM attempts WHERE todo_id = $1 AND relay), `+latest("summary")+`, `+latest("artifact"), r.id)
	}
	d.Todo, d.Place, d.Claims = r.todo(), r.where(), r.claims
	q.Died(tx, d)
	return err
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
	Latest         []Listed
}

// Listed is one dead letter in a report. Its title is empty if the todo has been pruned.
type Listed struct {
	TodoID, Title string
	Retried       bool
}

// DeathsSince returns the owner's deaths past a mark, and the mark that covers them too.
func (q *Queue) DeathsSince(ctx context.Context, ownerID string, mark DeathMark) (found []Deaths, next DeathMark, err error) {
	next = DeathMark{Settled: db.Now(q.Clock).Add(-lateDeath), After: map[string]int{}}
	if next.Settled.Before(mark.Settled) {
		next.Settled = mark.Settled
	}
	// One queue at a time, so that the key leads straight to each one's period.
	for name := ""; ; {
		name, err = db.Value[string](ctx, q.DB, `SELECT COALESCE(MIN(queue), '') FROM deaths WHERE owner_id = $1 AND queue > $2`, ownerID, name)
		if err != nil || name == "" {
			return found, next, err
		}
		d, recent, err := q.deathsIn(ctx, ownerID, name, mark, next.Settled)
		if err != nil {
			return nil, next, err
		}
		if recent > 0 {
			next.After[name] = recent
		}
		if d.Count > 0 {
			found = append(found, d)
		}
	}
}

// deathsIn also counts the queue's deaths after settled. It takes the latest
// deaths for the new ones, which only a late commit can make untrue.
func (q *Queue) deathsIn(ctx context.Context, ownerID, name string, mark DeathMark, settled time.Time) (d Deaths, recent int, err error) {
	const past = `FROM deaths WHERE owner_id = $1 AND queue = $2 AND at > $3`
	var last time.Time
	d, err = db.One(ctx, q.DB, func(d *Deaths) []any { return []any{&d.Count, &d.Retried, &recent, &last} },
		`SELECT COUNT(*), COUNT(*) FILTER (WHERE retried) - (SELECT COUNT(*) FROM (SELECT retried `+past+` ORDER BY at, todo_id LIMIT $4) AS told WHERE retried),
			COUNT(*) FILTER (WHERE at > $5), MAX(at) `+past, ownerID, name, mark.Settled, mark.After[name], settled)
	d.Queue, d.Count = name, d.Count-mark.After[name]
	if err != nil || d.Count <= 0 {
		return d, recent, err
	}
	// One that has died since the count belongs to the next report.
	d.Latest, err = db.All(ctx, q.DB, func(d *Listed) []any { return []any{&d.TodoID, &d.Title, &d.Retried} },
		`SELECT todo_id, COALESCE((SELECT title FROM todos WHERE id = todo_id), ''), retried `+past+` AND at <= $4
		ORDER BY at DESC, todo_id DESC LIMIT $5`, ownerID, name, mark.Settled, last, min(d.Count, shownDeaths))
	return d, recent, err
}

// PruneDeaths forgets those up to the cutoff.
func (q *Queue) PruneDeaths(ctx context.Context, cutoff time.Time) error {
	// A batch ends at an instant, since the key is too wide to list.
	return q.DB.DeleteInBatches(ctx, batchSize,
		`DELETE FROM deaths WHERE at <= (SELECT MAX(at) FROM (SELECT at FROM deaths WHERE at <= $1 ORDER BY at LIMIT $2) AS batch)`, cutoff)
}
