package queue

import (
	"context"
	"slices"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/wire"
	"github.com/switchboard/switchboard/internal/wire/state"
)

// Revoke ends an endpoint's access, and makes dead letters of its open work.
func (q *Queue) Revoke(ctx context.Context, who access.Caller, ref endpoint.Ref) (endpoint.Endpoint, error) {
	e, err := q.Endpoints.Get(ctx, who, ref)
	if err != nil {
		return e, err
	}
	if err := q.Endpoints.Retire(ctx, e.ID); err != nil {
		return e, err
	}
	if err := q.endOpenWork(ctx, e.ID); err != nil {
		return e, err
	}
	return q.Endpoints.Get(ctx, who, endpoint.Ref{Endpoint: e.Slug})
}

// SweepRevoked revokes the endpoints whose ttl is over. It also ends what a
// Revoke left open: it may have been cut short, or have raced a delivery.
func (q *Queue) SweepRevoked(ctx context.Context) error {
	expired, err := q.Endpoints.Expired(ctx)
	if err != nil {
		return err
	}
	for _, endpointID := range expired {
		if err := q.Endpoints.Retire(ctx, endpointID); err != nil {
			return err
		}
	}
	unsettled, err := q.Endpoints.Unsettled(ctx)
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
	open, err := q.HasOpenWork(ctx, e.ID)
	switch {
	case err != nil:
		return err
	case open:
		return q.endOpenWork(ctx, e.ID)
	case e.Quiet:
		return q.Endpoints.Settle(ctx, e.ID)
	}
	return nil
}

// HasOpenWork reports whether revoking the endpoint would make dead letters.
func (q *Queue) HasOpenWork(ctx context.Context, endpointID string) (bool, error) {
	return db.Value[bool](ctx, q.DB, anyOpen(``), endpointID)
}

// anyOpen asks whether the endpoint $1 has open todos that meet a further condition.
func anyOpen(and string) string {
	return `SELECT EXISTS (` + perState(state.Open, `SELECT 1 FROM todos WHERE endpoint_id = $1 AND state = :state`+and) + `)`
}

// endOpenWork may pass over a todo that changes its state meanwhile. The sweep finds that.
func (q *Queue) endOpenWork(ctx context.Context, endpointID string) error {
	still := func(r *row) bool { return r.endpointID == endpointID && r.state.Open() }
	for _, s := range slices.Backward(state.Open) {
		err := q.inBatches(ctx, `endpoint_id = $1 AND state = $2`, []any{endpointID, s}, still, func(c *Change, r *row) error {
			r.takeLease(c.Tx, wire.Revoked, c.now)
			return c.deadLetter(r, wire.EndpointRevoked)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// UsesQueue says so if the endpoint has open todos in the queue, or returns "".
func UsesQueue(ctx context.Context, tx *db.Tx, endpointID, queue string) (string, error) {
	return OpenIn(ctx, tx, endpointID, queue)
}

// OpenIn is UsesQueue outside a transaction too.
func OpenIn(ctx context.Context, q db.Querier, endpointID, queue string) (string, error) {
	open, err := db.Value[bool](ctx, q, anyOpen(` AND queue = $2`), endpointID, queue)
	if !open {
		return "", err
	}
	return "open todos; finish or cancel them first", err
}
