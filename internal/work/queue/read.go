package queue

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/wire"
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
