package outbox

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
)

// Prune removes notifications that ended before the cutoff or whose sink is
// gone, and the records of calls that no budget looks back to.
func (n *Outbox) Prune(ctx context.Context, cutoff time.Time) error {
	// Whatever the retention, a row must outlast the gap that it starts.
	if recent := n.Clock.Now().Add(-quarantineGap); recent.Before(cutoff) {
		cutoff = recent
	}
	sinkIDs, err := db.Distinct(ctx, n.DB, "sink_id", "notifications", "TRUE")
	if err != nil {
		return err
	}
	kept, err := db.Values[string](ctx, n.DB, `SELECT id FROM sinks WHERE id = ANY($1)`, sinkIDs)
	if err != nil {
		return err
	}
	deleted := slices.DeleteFunc(sinkIDs, func(sinkID string) bool { return slices.Contains(kept, sinkID) })
	_, err = n.DB.Exec(ctx, `DELETE FROM sends WHERE at < $1`, n.Clock.Now().Add(-time.Hour))
	return errors.Join(err,
		n.deleteWhere(ctx, `finished_at < $1`, cutoff),
		n.deleteWhere(ctx, `sink_id = ANY($1)`, deleted),
		// These end anew at each slow retry, so a sink that never works would keep them for ever.
		n.deleteWhere(ctx, `sink_id = ANY($1) AND state = 'undeliverable' AND created_at < $2`, kept, cutoff),
	)
}

// deleteWhere checks the condition again as it deletes, since a retry may have come between.
func (n *Outbox) deleteWhere(ctx context.Context, where string, args ...any) error {
	batch := `SELECT id FROM notifications WHERE ` + where + ` LIMIT $` + strconv.Itoa(len(args)+1)
	return n.DB.DeleteInBatches(ctx, batchRows, `DELETE FROM notifications WHERE id IN (`+batch+`) AND `+where, args...)
}
