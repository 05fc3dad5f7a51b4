package queue

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/switchboard/switchboard/internal/db"
	"github.com/switchboard/switchboard/internal/endpoint"
	"github.com/switchboard/switchboard/internal/event"
	"github.com/switchboard/switchboard/internal/page"
)

// shownAttempts covers the largest budget, so only repeated retries exceed it.
const shownAttempts = 100 + freeReleases

// Ref picks a todo.
type Ref struct {
	ID string `json:"id" doc:"The todo's id."`
}

// Detail is a todo with its payload and its history.
type Detail struct {
	Work
	Attempts []Attempt       `json:"attempts" doc:"Oldest first."`
	Result   json.RawMessage `json:"result,omitempty" doc:"What the latest attempt reported."`
}

// Get returns one todo.
func (q *Queue) Get(ctx context.Context, who endpoint.Caller, in Ref) (detail Detail, err error) {
	r, err := find(ctx, q.db, who, in.ID)
	if err != nil {
		return detail, err
	}
	if detail.Work, err = q.work(ctx, &r); err != nil {
		return detail, err
	}
	if detail.Attempts, err = attempts(ctx, q.db, r.id, r.claims, shownAttempts); err != nil || r.claims == 0 {
		return detail, err
	}
	detail.Result, err = db.Value[[]byte](ctx, q.db, `SELECT result FROM attempts WHERE todo_id = $1 AND seq = $2`, r.id, r.claims)
	return detail, err
}

// ReadInput picks a part of a todo's payload.
type ReadInput struct {
	Ref
	event.Span
}

// ReadPayload returns a part of a todo's payload.
func (q *Queue) ReadPayload(ctx context.Context, who endpoint.Caller, in ReadInput) (event.Part, error) {
	r, err := find(ctx, q.db, who, in.ID)
	if err != nil {
		return event.Part{}, err
	}
	return event.Read(ctx, q.db, r.eventID, r.payloadSize, in.Span)
}

// ListInput picks a page of todos.
type ListInput struct {
	endpoint.Ref
	Queue string `json:"queue,omitempty"`
	State string `json:"state,omitempty" enum:"pending,claimed,done,failed,canceled,dead_letter" doc:"failed includes dead letters."`
	page.Request
}

// List is a page of todos.
type List struct {
	Todos []Todo `json:"todos"`
	page.Next
}

// List returns todos without their payloads, newest first. It merges the top
// of one index range per state and queue, so a million finished todos cost nothing.
func (q *Queue) List(ctx context.Context, who endpoint.Caller, in ListInput) (List, error) {
	beforeID, beforeTime, err := in.Before()
	if err != nil {
		return List{}, err
	}
	scope, scopeID, queues, err := q.listScope(ctx, who, in)
	if err != nil {
		return List{}, err
	}
	sql := selectTodos + `WHERE ` + scope + ` AND t.state = $3 AND (t.created_at, t.id) < ($4, $5)
		ORDER BY t.created_at DESC, t.id DESC LIMIT $6`
	var rows []row
	for _, s := range allStates {
		if in.State != "" && in.State != s.public() && (in.State != "dead_letter" || s != dead) {
			continue
		}
		for _, name := range queues {
			found, err := db.All(ctx, q.db, (*row).fields, sql, scopeID, name, s, beforeTime, beforeID, in.Fetch())
			if err != nil {
				return List{}, err
			}
			rows = append(rows, found...)
		}
	}
	slices.SortFunc(rows, func(a, b row) int { return strings.Compare(b.id, a.id) })
	// A todo that changed state between two of the queries was found by both.
	rows = slices.CompactFunc(rows, func(a, b row) bool { return a.id == b.id })
	rows, next := page.Cut(in.Request, rows, func(r row) string { return r.id })
	return List{todos(rows), next}, nil
}

// listScope returns a condition on $1 and $2, with the value of $1 and each value of $2.
func (q *Queue) listScope(ctx context.Context, who endpoint.Caller, in ListInput) (string, string, []string, error) {
	const byQueue = `t.endpoint_id = $1 AND t.queue = $2`
	name := strings.ToLower(in.Queue)
	if who.Agent == nil && in.Endpoint == "" {
		return `t.owner_id = $1 AND $2 IN ('', t.queue)`, who.OwnerID, []string{name}, nil
	}
	e, err := q.endpoints.Get(ctx, who, in.Ref)
	queues := []string{name}
	// The owner also sees the history of queues that are no longer granted.
	switch {
	case err != nil:
	case name == "" && who.Agent == nil:
		queues, err = q.queuesEver(ctx, e)
	case name == "":
		queues = e.Queues
	case who.Agent != nil:
		_, err = e.Queue("queue", name)
	}
	return byQueue, e.ID, queues, err
}

// queuesEver returns the endpoint's queues, and the removed ones that still hold
// finished todos. It hops along the index, where DISTINCT would read every todo.
func (q *Queue) queuesEver(ctx context.Context, e endpoint.Endpoint) ([]string, error) {
	queues := slices.Clone(e.Queues)
	for _, s := range []state{done, dead, canceled} {
		for name := ""; ; {
			var err error
			name, err = db.Value[string](ctx, q.db, `SELECT queue FROM todos
				WHERE endpoint_id = $1 AND state = $2 AND queue > $3 ORDER BY queue LIMIT 1`, e.ID, s, name)
			if errors.Is(err, db.ErrNoRows) {
				break
			} else if err != nil {
				return nil, err
			}
			if !slices.Contains(queues, name) {
				queues = append(queues, name)
			}
		}
	}
	return queues, nil
}
