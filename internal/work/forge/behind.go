package forge

import (
	"context"
	"time"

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

const (
	// keptDeliveries is how far back GitHub lists them.
	keptDeliveries = 3 * 24 * time.Hour
	// clocksDiffer allows for the forge's clock, by which failures are dated.
	clocksDiffer = time.Minute
)

// Recovered reports whether all that a webhook missed in a time has come after all and,
// if not, whether that is worth waiting for. Both are false for one that has no recovery.
func (k *Keeper) Recovered(ctx context.Context, webhookID string, since, until time.Time) (done, awaited bool, err error) {
	var lookedAt time.Time
	var refused, missing bool
	_, err = db.One(ctx, k.DB, func(*struct{}) []any { return []any{&lookedAt, &refused, &missing} },
		`SELECT looked_at, recover_error <> '', EXISTS (SELECT 1 FROM forge_failures
			WHERE webhook_id = $1 AND state IN ('open', 'given_up') AND failed_at >= $2 AND failed_at <= $3)
		FROM forge_hooks WHERE webhook_id = $1 AND recover_at IS NOT NULL`, webhookID, since.Add(-clocksDiffer), until.Add(clocksDiffer))
	switch looked := !lookedAt.Before(until); {
	case err != nil || until.Sub(since) > keptDeliveries:
		return false, false, db.Or(err, nil)
	case looked && !missing:
		return true, false, nil
	case !looked && !refused:
		return false, true, nil
	}
	awaited, err = k.Behind(ctx, k.DB, webhookID)
	return false, awaited, err
}
