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

var insertTodo = db.NewInsert("todos",
	"id, owner_id, endpoint_id, event_id, queue, state, source, kind, title, trust, payload_size, created_at, ready_at", "",
	`WHERE (SELECT 1 FROM events WHERE id = input.event_id) = 1`)

// NewDraft returns a todo for e.
func NewDraft(e *event.Event, ownerID string) *Draft {
	r := row{
		id: id.New("td", e.ReceivedAt), endpointID: e.EndpointID, queue: e.Queue, state: pending,
		source: e.Source, kind: e.Kind, title: e.Title, trust: e.Trust, payloadSize: e.PayloadSize,
		createdAt: e.ReceivedAt, readyAt: e.ReceivedAt,
	}
	return &Draft{row: r, Insert: insertTodo.Row(
		r.id, ownerID, r.endpointID, e.ID, r.queue, string(pending), r.source, r.kind, r.title, string(r.trust), r.payloadSize, r.createdAt, r.readyAt)}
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
