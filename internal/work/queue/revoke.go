package queue

import (
	"context"
	"time"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/platform/db"
)

// Revoke ends an endpoint's access, and makes dead letters of its open work.
func (q *Queue) Revoke(ctx context.Context, who endpoint.Caller, ref endpoint.Ref) (endpoint.Endpoint, error) {
	e, err := q.endpoints.Get(ctx, who, ref)
	if err != nil {
		return e, err
	}
	if err := q.endpoints.Retire(ctx, e.ID); err != nil {
		return e, err
	}
	if err := q.buryOpenWork(ctx, e.ID); err != nil {
		return e, err
	}
	return q.endpoints.Get(ctx, who, endpoint.Ref{Endpoint: e.Slug})
}

// SweepRevoked revokes the endpoints whose ttl is over. It also buries what a
// Revoke left open: it may have been cut short, or have raced a delivery.
func (q *Queue) SweepRevoked(ctx context.Context) error {
	expired, err := q.endpoints.Expired(ctx)
	if err != nil {
		return err
	}
	for _, endpointID := range expired {
		if err := q.endpoints.Retire(ctx, endpointID); err != nil {
			return err
		}
	}
	unsettled, err := q.endpoints.Unsettled(ctx)
	if err != nil {
		return err
	}
	for _, e := range unsettled {
		if err := q.settle(ctx, e); err != nil {
			return err
		}
	}
	return nil
}

func (q *Queue) settle(ctx context.Context, e endpoint.Unsettled) error {
	open, err := db.Value[bool](ctx, q.db, anyOpen(``), e.ID)
	switch {
	case err != nil:
		return err
	case open:
		return q.buryOpenWork(ctx, e.ID)
	case e.Quiet:
		return q.endpoints.Settle(ctx, e.ID)
	}
	return nil
}

// anyOpen asks whether the endpoint $1 has open todos that meet a further condition.
func anyOpen(and string) string {
	return `SELECT EXISTS (` + perState(openStates, `SELECT 1 FROM todos WHERE endpoint_id = $1 AND state = :state`+and) + `)`
}

// buryOpenWork takes the states in the order in which time moves a todo through them.
func (q *Queue) buryOpenWork(ctx context.Context, endpointID string) error {
	for _, s := range openStates {
		err := q.inBatches(ctx, `t.endpoint_id = $1 AND t.state = $2`, []any{endpointID, s}, func(tx *db.Tx, r *row, now time.Time) error {
			r.takeLease(tx, Revoked, now)
			return q.bury(ctx, tx, r, EndpointRevoked, now)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// UsesQueue implements endpoint.Dependent.
func (q *Queue) UsesQueue(ctx context.Context, tx *db.Tx, endpointID, queue string) (string, error) {
	open, err := db.Value[bool](ctx, tx, anyOpen(` AND queue = $2`), endpointID, queue)
	if !open {
		return "", err
	}
	return "open todos; finish or cancel them first", err
}

// Revoked implements endpoint.Dependent. Todos outlive their endpoint, and
// there may be too many to bury in this transaction.
func (q *Queue) Revoked(*db.Tx, string) {}
