package endpoint

import (
	"context"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

// An endpoint retires in steps, each short enough to delay nobody. Retire
// ends its access. The queue then makes dead letters of its open work in batches, and calls
// Settle. Prune removes the row with the last of its history.

// Retire ends the endpoint's access, and removes its webhooks, hooks and schedules.
func (s *Endpoints) Retire(ctx context.Context, endpointID string) error {
	return s.DB.Tx(ctx, func(tx *db.Tx) error {
		tx.Exec(`UPDATE endpoints SET revoked_at = $2 WHERE id = $1 AND revoked_at IS NULL`, endpointID, s.Clock.Now())
		if err := s.Dependents.TokenEnded(ctx, tx, endpointID); err != nil {
			return err
		}
		for _, revoked := range s.Dependents.Revoked {
			revoked(tx, endpointID)
		}
		return nil
	})
}

// Expired returns the ids of endpoints that have outlived their ttl and are yet to be retired.
func (s *Endpoints) Expired(ctx context.Context) ([]string, error) {
	return db.Values[string](ctx, s.DB,
		`SELECT id FROM endpoints WHERE expires_at <= $1 AND revoked_at IS NULL`, s.Clock.Now())
}

// Unsettled is a retired endpoint that may still have open work.
type Unsettled struct {
	ID string
	// Quiet is set once no delivery from before the revocation can still commit.
	Quiet bool
}

// Unsettled returns the retired endpoints for which Settle has not been called.
func (s *Endpoints) Unsettled(ctx context.Context) ([]Unsettled, error) {
	return db.All(ctx, s.DB, func(u *Unsettled) []any { return []any{&u.ID, &u.Quiet} },
		`SELECT id, revoked_at < $1 FROM endpoints WHERE revoked_at IS NOT NULL AND settled_at IS NULL`,
		s.Clock.Now().Add(-2*db.WriteTimeout))
}

// Settle records that a quiet endpoint has no open work left.
func (s *Endpoints) Settle(ctx context.Context, endpointID string) error {
	_, err := s.DB.Exec(ctx, `UPDATE endpoints SET settled_at = $2 WHERE id = $1`, endpointID, s.Clock.Now())
	return err
}

// Prune removes endpoints that settled before the cutoff and have no history left.
func (s *Endpoints) Prune(ctx context.Context, cutoff time.Time) error {
	// PostgreSQL would turn NOT EXISTS into a join that reads every todo.
	_, err := s.DB.Exec(ctx, `DELETE FROM endpoints WHERE settled_at < $1
		AND (SELECT 1 FROM todos WHERE endpoint_id = endpoints.id ORDER BY state LIMIT 1) IS NULL
		AND (SELECT 1 FROM events WHERE endpoint_id = endpoints.id ORDER BY disposition LIMIT 1) IS NULL`, cutoff)
	return err
}

// CheckNoneLive keeps a team from being deleted while it has work that could be lost unseen.
func CheckNoneLive(ctx context.Context, tx *db.Tx, ownerID string) error {
	slug, err := db.Value[string](ctx, tx, `SELECT slug FROM endpoints WHERE owner_id = $1 AND revoked_at IS NULL LIMIT 1`, ownerID)
	if err != nil {
		return db.Or(err, nil)
	}
	return fault.New(fault.Conflict, "the team still has the endpoint %s; revoke its endpoints first", slug)
}
