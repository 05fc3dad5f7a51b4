package forge

import (
	"context"

	"github.com/switchboard/switchboard/internal/platform/db"
)

// awaitedAsks is how many asks for a delivery are waited for, which takes about a quarter of an
// hour. One that can never come must not delay its webhook's work until it is given up.
const awaitedAsks = 3

// Behind reports whether a webhook's recovery has yet to catch up: a look is due or
// under way, it has paused for a rate limit or an outage, or a delivery is awaited.
// A recovery that GitHub refuses, as for a dead token, is not waited for.
func (k *Keeper) Behind(ctx context.Context, q db.Querier, webhookID string) (bool, error) {
	// This is read first, since every look has been made due by the time that it is set.
	started := k.started.Load()
	behind, err := db.Value[bool](ctx, q, `SELECT recover_at <= $2 OR recover_until IS NOT NULL AND recover_until > $2
		OR recover_error = '' AND EXISTS (SELECT 1 FROM forge_failures WHERE webhook_id = $1 AND state = 'open' AND asks < $3)
		FROM forge_hooks WHERE webhook_id = $1 AND recover_at IS NOT NULL`, webhookID, db.Now(k.Clock), awaitedAsks)
	return err == nil && (behind || !started), db.Or(err, nil)
}
