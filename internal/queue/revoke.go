package queue

import (
	"context"
	"time"

	"github.com/switchboard/switchboard/internal/db"
	"github.com/switchboard/switchboard/internal/endpoint"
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
	open, err := db.Value[bool](ctx, q.db, `SELECT EXISTS (SELECT 1 FROM todos t WHERE `+openOnEndpoint+`)`, e.ID)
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

const openOnEndpoint = `t.endpoint_id = $1 AND t.state IN ('pending', 'claimed', 'retrying')`

func (q *Queue) buryOpenWork(ctx context.Context, endpointID string) error {
	return q.inBatches(ctx, openOnEndpoint, []any{endpointID}, func(tx *db.Tx, r *row, now time.Time) error {
		r.takeLease(tx, Revoked, now)
		return q.bury(ctx, tx, r, EndpointRevoked, now)
	})
}

// UsesQueue implements endpoint.Dependent.
func (q *Queue) UsesQueue(ctx context.Context, tx *db.Tx, endpointID, queue string) (string, error) {
	open, err := db.Value[bool](ctx, tx, `SELECT EXISTS (SELECT 1 FROM todos t WHERE `+openOnEndpoint+` AND t.queue = $2)`, endpointID, queue)
	if !open {
		return "", err
	}
	return "open todos; finish or cancel them first", err
}

// Revoked implements endpoint.Dependent. Todos outlive their endpoint, and
// there may be too many to bury in this transaction.
func (q *Queue) Revoked(*db.Tx, string) {}
