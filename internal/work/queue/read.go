package queue

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/page"
	"github.com/switchboard/switchboard/internal/wire"
	"github.com/switchboard/switchboard/internal/wire/state"
)

// shownAttempts covers the largest budget, so only repeated retries exceed it.
const shownAttempts = 100 + freeReleases

// Detail is a todo with its payload and its history.
type Detail struct {
	wire.Work
	Attempts []wire.Attempt  `json:"attempts" doc:"Oldest first."`
	Result   json.RawMessage `json:"result,omitempty" doc:"What the latest attempt reported."`
}

// Get returns one todo.
func (q *Queue) Get(ctx context.Context, who access.Caller, in wire.TodoRef) (detail Detail, err error) {
	r, err := find(ctx, q.DB, who, in.ID)
	if err != nil {
		return detail, err
	}
	detail.Todo = r.todo()
	if detail.Payload, err = event.Inline(ctx, q.DB, r.eventID, r.payloadSize); err != nil {
		return detail, err
	}
	if detail.Attempts, err = attempts(ctx, q.DB, r.id, r.claims, shownAttempts); err != nil || r.claims == 0 {
		return detail, err
	}
	detail.Result, err = db.Value[[]byte](ctx, q.DB, `SELECT result FROM attempts WHERE todo_id = $1 AND seq = $2`, r.id, r.claims)
	return detail, err
}

// ReadPayload returns a part of a todo's payload.
func (q *Queue) ReadPayload(ctx context.Context, who access.Caller, in wire.ReadInput) (wire.Part, error) {
	r, err := find(ctx, q.DB, who, in.ID)
	if err != nil {
		return wire.Part{}, err
	}
	part, err := event.Read(ctx, q.DB, r.eventID, r.payloadSize, in.Span)
	if errors.Is(err, event.ErrDamaged) {
		err = q.stopDamaged(ctx, r.id)
	}
	return part, err
}

// ListInput picks a page of todos.
type ListInput struct {
	endpoint.Ref
	Queue string       `json:"queue,omitempty" doc:"Only this queue. The default is all."`
	State state.Filter `json:"state,omitempty" doc:"failed includes dead letters."`
	page.Search
	page.Request
}

// List is a page of todos.
type List struct {
	Todos []wire.Todo `json:"todos"`
	page.Reach
}

// List returns todos without their payloads, newest first. It merges the top
// of one index range per state and queue, so a million finished todos cost nothing.
func (q *Queue) List(ctx context.Context, who access.Caller, in ListInput) (List, error) {
	in.Queue = strings.ToLower(in.Queue)
	scope, scopeID, err := q.listScope(ctx, who, in)
	if err != nil {
		return List{}, err
	}
	states := in.State.States()
	// The filters are applied again, since a todo may have moved on since the scan.
	load := func(ids []string) ([]wire.Todo, error) {
		rows, err := db.All(ctx, q.DB, (*row).fields, selectTodos+`WHERE t.id = ANY($1)`, ids)
		slices.SortFunc(rows, func(a, b row) int { return strings.Compare(b.id, a.id) })
		return todos(slices.DeleteFunc(rows, func(r row) bool {
			return r.ownerID != scopeID && r.endpointID != scopeID || !who.Drains(r.queue) || !slices.Contains(states, r.state) || in.Queue != "" && r.queue != in.Queue
		})), err
	}
	found, reach, err := page.Find(in.Search, in.Request, func() ([]page.Range, error) { return q.ranges(ctx, who, in, scope, scopeID) }, load)
	return List{found, reach}, err
}

func (q *Queue) ranges(ctx context.Context, who access.Caller, in ListInput, scope, scopeID string) (ranges []page.Range, err error) {
	for _, s := range in.State.States() {
		queues := []string{in.Queue}
		if in.Queue == "" {
			if queues, err = db.Distinct(ctx, q.DB, "queue", "todos t", scope, scopeID, s); err != nil {
				return nil, err
			}
		}
		// The owner also sees the history of queues that are no longer granted.
		for _, name := range slices.DeleteFunc(queues, func(name string) bool { return !who.Drains(name) }) {
			ranges = append(ranges, page.Range{Read: func(before page.Entry, n int) ([]page.Entry, error) {
				return db.All(ctx, q.DB, (*page.Entry).Fields, `SELECT t.id, t.title, t.created_at FROM todos t WHERE `+scope+` AND t.queue = $3
					AND t.created_at <= $4 AND (t.created_at < $4 OR t.id < $5) ORDER BY t.created_at DESC, t.id DESC LIMIT $6`,
					scopeID, s, name, before.At, before.ID, n)
			}})
		}
	}
	return ranges, nil
}

// listScope returns a condition on $1 and the state in $2, with the value of $1.
func (q *Queue) listScope(ctx context.Context, who access.Caller, in ListInput) (string, string, error) {
	if who.IsOwner() && in.Endpoint == "" {
		return `t.owner_id = $1 AND t.state = $2`, who.OwnerID(), nil
	}
	e, err := q.Endpoints.Get(ctx, who, in.Ref)
	if err == nil && !who.IsOwner() && in.Queue != "" {
		_, err = e.Queue("queue", in.Queue)
	}
	return `t.endpoint_id = $1 AND t.state = $2`, e.ID, err
}
