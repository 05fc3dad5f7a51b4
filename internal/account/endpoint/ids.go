package endpoint

import (
	"context"

	"github.com/switchboard/switchboard/internal/platform/db"
)

// IDs returns all of an owner's endpoints, revoked ones too. A query on their
// history should take these with ANY: given a join, PostgreSQL may plan to read
// everybody's history while that is short, and keep the plan.
func IDs(ctx context.Context, q db.Querier, ownerID string) ([]string, error) {
	return db.Values[string](ctx, q, `SELECT id FROM endpoints WHERE owner_id = $1`, ownerID)
}
