package doorbell

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/id"
	"github.com/switchboard/switchboard/internal/wire"
	"github.com/switchboard/switchboard/internal/work/queue"
)

const (
	// window is how many of each queue's newest todos are looked at, so a look
	// costs the same however deep the backlog. Older ones come into view as these
	// go. It is above burst: a full window of new work is one ring with a count.
	window = burst + 1
	// fewRepeats is how many todos are rung again one by one.
	fewRepeats = 5
)

// The reasons for a ring, beside those for which an endpoint is back.
const (
	reasonReady    = "ready"
	reasonReminder = "reminder"
	reasonAttach   = "attach"
)

// memory is what an endpoint's rings have in common.
type memory struct {
	// returnReason is why the endpoint is back, until a client has been told.
	returnReason string
	// coveredAt is when a ring last spoke for all that was pending.
	coveredAt time.Time
}

func (m *memory) fields() []any { return []any{&m.returnReason, &m.coveredAt} }

// EndpointReturned stores why an endpoint is back, so that its next ring says so.
func EndpointReturned(tx *db.Tx, r endpoint.Return) {
	if r.Reason != "" {
		tx.Exec(`INSERT INTO doorbells (endpoint_id, owed) VALUES ($1, $2)
			ON CONFLICT (endpoint_id) DO UPDATE SET owed = excluded.owed`, r.EndpointID, r.Reason)
	}
}

// ring records the rings that are due on e, at most room of them, and returns
// what to send. waiting says whether any work is pending.
func (d *Doorbells) ring(ctx context.Context, e endpoint.Endpoint, attached bool, room int) (notices []wire.Doorbell, waiting bool, err error) {
	// Most looks find nothing due, and must not touch the write path.
	m, err := db.One(ctx, d.DB, (*memory).fields, `SELECT owed, covered_at FROM doorbells WHERE endpoint_id = $1`, e.ID)
	if db.Or(err, nil) != nil {
		return nil, false, err
	}
	p, err := d.plan(ctx, d.DB, e, m, attached, room)
	if err != nil || len(p.rings) == 0 && m.returnReason == "" {
		return nil, !p.newest.IsZero(), err
	}
	err = d.DB.Tx(ctx, func(tx *db.Tx) error {
		m, err := db.One(ctx, tx, (*memory).fields, `INSERT INTO doorbells (endpoint_id, owed) VALUES ($1, '')
			ON CONFLICT (endpoint_id) DO UPDATE SET owed = doorbells.owed RETURNING owed, covered_at`, e.ID)
		if err != nil {
			return err
		}
		if p, err = d.plan(ctx, tx, e, m, attached, room); err != nil {
			return err
		}
		for _, r := range p.rings {
			if r.TodoID == "" {
				m.coveredAt = later(r.RungAt, p.newest)
			}
			tx.Exec(`INSERT INTO rings (id, endpoint_id, todo_id, ready_at, reason, state, rung_at) VALUES ($1, $2, $3, $4, $5, $6, $7)`,
				r.ID, e.ID, r.TodoID, r.todo.At, r.Reason, r.State, r.RungAt)
		}
		tx.Exec(`UPDATE doorbells SET owed = '', covered_at = $2 WHERE endpoint_id = $1`, e.ID, m.coveredAt)
		return nil
	})
	for i := 0; err == nil && i < len(p.rings); i++ {
		var n wire.Doorbell
		n, err = d.notice(ctx, e, p.rings[i])
		if n.Content != "" {
			notices = append(notices, n)
			d.metrics.rings.WithLabelValues(p.rings[i].Reason).Inc()
		}
	}
	return notices, !p.newest.IsZero(), err
}

type plan struct {
	rings []Ring
	// newest is when the latest pending todo became ready, or zero if there is none.
	newest time.Time
}

func (d *Doorbells) plan(ctx context.Context, q db.Querier, e endpoint.Endpoint, m memory, attached bool, room int) (p plan, err error) {
	todos, err := queue.Newest(ctx, q, e.ID, e.Queues, window)
	if err != nil || len(todos) == 0 {
		return p, err
	}
	rung, err := lastRung(ctx, q, todos)
	if err != nil {
		return p, err
	}
	now, repeats := db.Now(d.Clock), 0
	newRing := func(todo queue.Ready, reason string) Ring {
		return Ring{ID: id.New(ringPrefix, now), TodoID: todo.TodoID, Reason: reason, State: unanswered, RungAt: now, todo: todo}
	}
	for _, todo := range todos {
		p.newest = later(p.newest, todo.At)
		last := later(rung[todo.TodoID], m.coveredAt)
		switch {
		case attached:
			p.rings, repeats = append(p.rings, newRing(todo, reasonAttach)), repeats+1
		case last.Before(todo.At):
			p.rings = append(p.rings, newRing(todo, reasonReady))
		// Repeats start afresh at a return, or work from last night would have none left.
		case last.Before(queue.LastReminder(later(todo.At, e.OpenSince), now)):
			p.rings, repeats = append(p.rings, newRing(todo, reasonReminder)), repeats+1
		}
	}
	switch {
	case m.returnReason != "" && !attached:
		p.rings = []Ring{newRing(queue.Ready{}, m.returnReason)}
	case repeats > fewRepeats || len(p.rings) > room:
		p.rings = []Ring{newRing(queue.Ready{}, p.rings[0].Reason)}
	}
	return p, nil
}

// lastRung returns when each todo was last rung since it became ready. That is
// never before it did, although the replica that made it may have a faster clock.
func lastRung(ctx context.Context, q db.Querier, todos []queue.Ready) (map[string]time.Time, error) {
	ready := make(map[string]time.Time, len(todos))
	for _, todo := range todos {
		ready[todo.TodoID] = todo.At
	}
	rings, err := db.All(ctx, q, func(r *Ring) []any { return []any{&r.TodoID, &r.todo.At, &r.RungAt} },
		`SELECT todo_id, ready_at, MAX(rung_at) FROM rings WHERE todo_id = ANY($1) GROUP BY todo_id, ready_at`, slices.Collect(maps.Keys(ready)))
	last := map[string]time.Time{}
	for _, r := range rings {
		if r.todo.At.Equal(ready[r.TodoID]) {
			last[r.TodoID] = later(r.RungAt, r.todo.At)
		}
	}
	return last, err
}

func later(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }
