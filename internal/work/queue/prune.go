package queue

import (
	"context"
	"time"

	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/wire"
	"github.com/switchboard/switchboard/internal/wire/state"
)

// Prune removes todos that finished before the cutoff, with their attempts and logs.
// However short the retention, either hourly cap keeps those that it counts.
func (q *Queue) Prune(ctx context.Context, cutoff time.Time) error {
	_, err := q.prune(ctx, cutoff, `t.finished_at < $2 ORDER BY t.finished_at`)
	return err
}

// PruneOwner is Prune for one owner, and returns how many it removed. It reads nobody else's todos.
func (q *Queue) PruneOwner(ctx context.Context, ownerID string, cutoff time.Time, deadLetters bool) (removed int, err error) {
	for _, s := range state.Table {
		if s.Open || s.State == state.Dead && !deadLetters {
			continue
		}
		queues, err := db.Distinct(ctx, q.DB, "queue", "todos", `owner_id = $1 AND state = $2`, ownerID, string(s.State))
		if err != nil {
			return removed, err
		}
		for _, name := range queues {
			// The time of finishing is compared in a form that picks no index.
			n, err := q.prune(ctx, cutoff, `t.owner_id = $5 AND t.state = $6 AND t.queue = $7 AND t.created_at < $2 AND t.finished_at + 0 < $2 ORDER BY t.created_at`,
				ownerID, string(s.State), name)
			if removed += n; err != nil {
				return removed, err
			}
		}
	}
	return removed, nil
}

// prune takes a condition with its order, in which $2 is the cutoff and args begin at $5.
func (q *Queue) prune(ctx context.Context, cutoff time.Time, which string, args ...any) (removed int, err error) {
	for limit := batchSize; ; {
		var found, step []event.Sized
		rest := q.DB.Yield()
		err := q.DB.Tx(ctx, func(tx *db.Tx) (err error) {
			now := q.Clock.Now()
			found, err = db.All(ctx, tx, (*event.Sized).Fields, `SELECT `+sizedColumns+` FROM todos t LEFT JOIN endpoints e ON e.id = t.endpoint_id
				WHERE (t.finished_at + 0 < $3 OR COALESCE(e.max_claims_per_hour, 0) = 0 AND COALESCE((SELECT line FROM attempts WHERE todo_id = t.id AND seq = 1), '') = '')
				AND `+which+` LIMIT $4 FOR UPDATE OF t SKIP LOCKED`, append([]any{forEver, cutoff, now.Add(-capWindow), limit}, args...)...)
			if err != nil || len(found) == 0 {
				return err
			}
			step = event.OneStep(found, 2*wire.LogEnds) // about one full log, so that the transaction stays short
			ids := event.IDs(step)
			keepUnpriced(tx, ids, now)
			// In this order, each waits for a log's writer before the next looks for what that wrote.
			tx.Exec(`DELETE FROM attempts WHERE todo_id = ANY($1)`, ids)
			tx.Exec(`DELETE FROM logs WHERE todo_id = ANY($1)`, ids)
			tx.Exec(`DELETE FROM log_blocks WHERE todo_id = ANY($1)`, ids)
			tx.Exec(`DELETE FROM todos WHERE id = ANY($1)`, ids)
			return nil
		})
		if err != nil {
			return removed, err
		}
		for _, s := range step {
			q.Stored(s.OwnerID, -s.Bytes)
		}
		if removed += len(step); len(step) == len(found) && len(found) < limit {
			return removed, nil
		}
		limit = min(2*len(step), batchSize) // so that large todos are not measured many times over
		rest(ctx)
	}
}
