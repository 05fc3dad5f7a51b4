package queue

import (
	"cmp"
	"context"
	"slices"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/wire"
	"github.com/switchboard/switchboard/internal/wire/state"
)

// MoveInput picks a todo to run again, and where.
type MoveInput struct {
	wire.TodoRef
	Endpoint string `json:"endpoint,omitempty" doc:"Move it to this endpoint. Needed if its own is revoked."`
	Queue    string `json:"queue,omitempty" doc:"Move it to this queue. Needed if the endpoint has several, and not the todo's."`
}

// Retry makes a todo that is finished, or waiting to be retried, pending with a fresh budget.
func (q *Queue) Retry(ctx context.Context, who access.Caller, in wire.TodoRef) (wire.Todo, error) {
	return q.Move(ctx, who, MoveInput{TodoRef: in})
}

// Move is Retry on an endpoint or in a queue of the caller's choice. A todo that
// ends up elsewhere loses its work order, since no rule sent it there.
func (q *Queue) Move(ctx context.Context, who access.Caller, in MoveInput) (wire.Todo, error) {
	r, err := find(ctx, q.DB, who, in.ID)
	if err != nil {
		return wire.Todo{}, err
	}
	if r.revoked && in.Endpoint == "" {
		return wire.Todo{}, fault.Invalid("endpoint", "the todo's own endpoint is revoked; name another to run it on")
	}
	target, err := q.Endpoints.Get(ctx, who, endpoint.Ref{Endpoint: cmp.Or(in.Endpoint, r.slug)})
	if err != nil {
		return wire.Todo{}, err
	}
	err = q.DB.Tx(ctx, func(tx *db.Tx) error {
		if target, err = q.Endpoints.LockShared(ctx, tx, target.ID); err != nil {
			return err
		}
		if r, err = lock(ctx, tx, who, in.ID); err != nil {
			return err
		}
		if r.state == state.Pending || r.state == state.Claimed {
			return fault.New(fault.Conflict, "the todo is %s; cancel it first to start it afresh", r.state)
		}
		if r.state == state.Dead {
			r.recordRetry(tx)
		}
		from := r.queue
		if in.Queue != "" || !slices.Contains(target.Queues, r.queue) {
			if r.queue, err = target.Queue("queue", in.Queue); err != nil {
				return err
			}
		}
		if r.endpointID != target.ID || r.queue != from {
			r.workOrder = nil
			tx.Exec(`UPDATE todos SET work_order = 'null' WHERE id = $1`, r.id)
		}
		r.endpointID, r.slug, r.maxAttempts = target.ID, target.Slug, target.MaxAttempts
		r.attempt, r.releases = 0, 0
		q.requeue(tx, &r, db.Now(q.Clock))
		return nil
	})
	return r.todo(), err
}

// Cancel ends open work. A worker that has its lease learns so at its next call.
func (q *Queue) Cancel(ctx context.Context, who access.Caller, in wire.TodoRef) (wire.Todo, error) {
	var r row
	err := q.DB.Tx(ctx, func(tx *db.Tx) (err error) {
		if r, err = lock(ctx, tx, who, in.ID); err != nil || r.state == state.Canceled {
			return err
		}
		if !r.state.Open() {
			return fault.New(fault.Conflict, "the todo is %s, so there is nothing to cancel", r.stateInWords())
		}
		now := db.Now(q.Clock)
		r.takeLease(tx, wire.Canceled, now)
		r.finish(tx, state.Canceled, now)
		return nil
	})
	return r.todo(), err
}
