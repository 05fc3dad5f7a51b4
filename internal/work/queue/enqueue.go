package queue

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/id"
	"github.com/switchboard/switchboard/internal/wire"
	"github.com/switchboard/switchboard/internal/wire/state"
)

// Draft is a todo on its way into the same commit as its event.
type Draft struct {
	// Insert stores the todo, if the statements before it stored the event.
	Insert *db.Stmt
	row    row
}

var insertTodo = db.NewInsert("todos",
	"id, owner_id, endpoint_id, event_id, queue, state, source, kind, title, trust, work_order, topic, payload_size, created_at, ready_at", "",
	`WHERE (SELECT 1 FROM events WHERE id = input.event_id) = 1`)

// Placement is where and how an event becomes a todo, in the event's queue.
type Placement struct {
	EndpointID string
	At         time.Time
	WorkOrder  *wire.WorkOrder
	// Replaceable lets Supersede find the todo by the event's subject.
	Replaceable bool
}

// NewDraft returns a todo for e.
func NewDraft(e *event.Event, p Placement) *Draft {
	r := row{
		id: id.New("td", p.At), endpointID: p.EndpointID, eventID: e.ID, queue: e.Queue, state: state.Pending,
		source: e.Source, kind: e.Kind, title: e.Title, trust: e.Trust, workOrder: p.WorkOrder, payloadSize: e.PayloadSize,
		createdAt: p.At, readyAt: p.At,
	}
	workOrder, topic := "null", ""
	if p.WorkOrder != nil {
		encoded, _ := json.Marshal(p.WorkOrder) // text always encodes
		workOrder = string(encoded)
	}
	if p.Replaceable {
		topic = topicOf(e)
	}
	return &Draft{row: r, Insert: insertTodo.Row(r.id, e.OwnerID, r.endpointID, e.ID, r.queue, string(state.Pending),
		r.source, r.kind, r.title, string(r.trust), workOrder, topic, r.payloadSize, r.createdAt, r.readyAt)}
}

func topicOf(e *event.Event) string { return e.OriginID + " " + e.Subject }

// Supersede cancels the pending todos about e's subject in a queue, on the
// endpoints that e is about to get one on, and returns how many. Those of an
// event with an id after upTo stay: an old delivery must not displace a new one.
// ahead is the endpoints that have such a todo.
func (q *Queue) Supersede(ctx context.Context, tx *db.Tx, e *event.Event, queue string, endpointIDs []string, upTo string) (n int, ahead []string, err error) {
	// Only the topic may pick an index. The others would pass every pending todo.
	rows, err := db.All(ctx, tx, (*row).fields, selectTodos+`WHERE t.topic = $1 AND t.topic <> '' AND t.state = 'pending' ORDER BY t.id FOR UPDATE OF t`, topicOf(e))
	for _, r := range rows {
		switch {
		case r.queue != queue || !slices.Contains(endpointIDs, r.endpointID):
		case r.eventID > upTo:
			ahead = append(ahead, r.endpointID)
		default:
			r.cause = wire.Superseded
			r.finish(tx, state.Canceled, db.Now(q.Clock))
			n++
		}
	}
	return n, ahead, err
}

// ID is the id of the todo.
func (d *Draft) ID() string { return d.row.id }

// Todo is the draft as it stands on its endpoint when it is stored.
func (d *Draft) Todo(on endpoint.Endpoint) wire.Todo {
	t := d.row.todo()
	t.Endpoint, t.MaxAttempts = on.Slug, on.MaxAttempts
	return t
}

// Created sends the hints for a draft. Call it once Insert has committed a row.
func (q *Queue) Created(d *Draft) { q.announce(&d.row, false) }

// OfEvent returns the todos that an event made, oldest first.
func (q *Queue) OfEvent(ctx context.Context, eventID string) ([]wire.Todo, error) {
	rows, err := db.All(ctx, q.DB, (*row).fields, selectTodos+`WHERE t.event_id = $1 ORDER BY t.created_at, t.id`, eventID)
	return todos(rows), err
}

func todos(rows []row) []wire.Todo {
	list := make([]wire.Todo, len(rows))
	for i := range rows {
		list[i] = rows[i].todo()
	}
	return list
}
