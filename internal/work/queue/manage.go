package queue

import (
	"cmp"
	"context"
	"slices"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/endpoint"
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

// Retry starts a todo that is finished or waits for a time, with a fresh budget.
func (q *Queue) Retry(ctx context.Context, who access.Caller, in wire.TodoRef) (wire.Todo, error) {
	return q.Move(ctx, who, MoveInput{TodoRef: in})
}

// Move is Retry on an endpoint or in a queue of the caller's choice.
func (q *Queue) Move(ctx context.Context, who access.Caller, in MoveInput) (wire.Todo, error) {
	seen, err := find(ctx, q.DB, who, in.ID)
	if err != nil {
		return wire.Todo{}, err
	}
	if seen.revoked && in.Endpoint == "" {
		return wire.Todo{}, fault.Invalid("endpoint", "the todo's own endpoint is revoked; name another to run it on")
	}
	target, err := q.Endpoints.Get(ctx, who, endpoint.Ref{Endpoint: cmp.Or(in.Endpoint, seen.slug)})
	if err != nil {
		return wire.Todo{}, err
	}
	var r *row
	err = q.Change(ctx, func(c *Change) error {
		if target, err = q.Endpoints.LockShared(ctx, c.Tx, target.ID); err != nil {
			return err
		}
		if r, err = c.lockOne(who, in.ID); err != nil {
			return err
		}
		return c.retry(r, target, in.Queue)
	})
	if err != nil {
		return wire.Todo{}, err
	}
	return r.todo(), nil
}

// retry runs a todo on the target. A todo that ends up elsewhere loses its work
// order and is not superseded, since no rule sent it there. A refusal leaves the todo as it was.
func (c *Change) retry(r *row, target endpoint.Endpoint, queue string) (err error) {
	if r.state == state.Pending || r.state == state.Claimed || r.cause == wire.ForSubject {
		return fault.New(fault.Conflict, "the todo is %s; cancel it first to start it afresh", r.stateInWords())
	}
	if queue == "" && slices.Contains(target.Queues, r.queue) {
		queue = r.queue
	}
	if queue, err = target.Queue("queue", queue); err != nil {
		return err
	}
	moved := r.endpointID != target.ID || r.queue != queue
	if moved {
		r.workOrder, r.topic = nil, ""
		c.Tx.Exec(`UPDATE todos SET work_order = 'null', topic = '' WHERE id = $1`, r.id)
	}
	if r.state == state.Dead {
		r.recordRetry(c.Tx)
	}
	if moved || !r.state.Open() || r.isEarly() {
		r.queuedAt = c.now
	}
	if r.cause == wire.SubjectCap && !moved {
		err = c.liftCap(r.line)
	}
	r.line = r.lineOn(target.ID)
	r.endpointID, r.queue, r.slug, r.revoked, r.maxAttempts = target.ID, queue, target.Slug, false, target.MaxAttempts
	r.join(c.now)
	r.attempt, r.releases, r.postponedFor = 0, 0, 0
	return err
}

// Cancel ends open work, or dismisses a dead letter. A worker that has the lease learns so at its next call.
func (q *Queue) Cancel(ctx context.Context, who access.Caller, in wire.TodoRef) (wire.Todo, error) {
	var r *row
	err := q.Change(ctx, func(c *Change) (err error) {
		if r, err = c.lockOne(who, in.ID); err != nil {
			return err
		}
		if !c.cancelForOwner(r) && r.state != state.Canceled {
			return fault.New(fault.Conflict, "the todo is %s, so there is nothing to cancel", r.stateInWords())
		}
		return nil
	})
	if err != nil {
		return wire.Todo{}, err
	}
	return r.todo(), nil
}

// cancelForOwner reports whether there was anything to cancel.
func (c *Change) cancelForOwner(r *row) bool {
	switch {
	case r.state == state.Dead:
		r.finish(state.Canceled, wire.Dismissed, c.now)
	case r.state.Open():
		c.cancel(r, "")
	default:
		return false
	}
	return true
}
