package queue

import (
	"context"

	"github.com/switchboard/switchboard/internal/db"
	"github.com/switchboard/switchboard/internal/endpoint"
	"github.com/switchboard/switchboard/internal/event"
	"github.com/switchboard/switchboard/internal/id"
)

// Draft is a todo on its way into the same commit as its event.
type Draft struct {
	// Insert stores the todo, if the statements before it stored the event.
	Insert *db.Stmt
	row    row
}

// NewDraft returns a todo for e in one of its endpoint's queues.
func NewDraft(e *event.Event, ownerID, queue string) *Draft {
	r := row{
		id: id.New("td", e.ReceivedAt), endpointID: e.EndpointID, queue: queue, state: pending,
		source: e.Source, kind: e.Kind, title: e.Title, trust: e.Trust, payloadSize: e.PayloadSize,
		createdAt: e.ReceivedAt, readyAt: e.ReceivedAt,
	}
	return &Draft{row: r, Insert: db.Statement(`INSERT INTO todos
		(id, owner_id, queue, state, endpoint_id, event_id, source, kind, title, trust, payload_size, created_at, ready_at)
		SELECT $1, $2, $3, 'pending', endpoint_id, id, source, kind, title, trust, payload_size, received_at, received_at
		FROM events WHERE id = $4`, r.id, ownerID, queue, e.ID)}
}

// ID is the id of the todo.
func (d *Draft) ID() string { return d.row.id }

// Todo is the draft as it stands on its endpoint when it is stored.
func (d *Draft) Todo(on endpoint.Endpoint) Todo {
	t := d.row.todo()
	t.Endpoint, t.MaxAttempts = on.Slug, on.MaxAttempts
	return t
}

// Created sends the hints for a draft. Call it once Insert has committed a row.
func (q *Queue) Created(d *Draft) { q.announce(&d.row, false) }

// OfEvent returns the todos that an event made, oldest first.
func (q *Queue) OfEvent(ctx context.Context, eventID string) ([]Todo, error) {
	rows, err := db.All(ctx, q.db, (*row).fields, selectTodos+`WHERE t.event_id = $1 ORDER BY t.created_at, t.id`, eventID)
	return todos(rows), err
}

func todos(rows []row) []Todo {
	list := make([]Todo, len(rows))
	for i := range rows {
		list[i] = rows[i].todo()
	}
	return list
}
