package queue

import (
	"context"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/wire"
)

// Prune removes todos that finished before the cutoff, with their attempts and logs.
// However short the retention, either hourly cap keeps those that it counts.
func (q *Queue) Prune(ctx context.Context, cutoff time.Time) error {
	for {
		var more bool
		rest := q.DB.Yield()
		err := q.DB.Tx(ctx, func(tx *db.Tx) error {
			now := q.Clock.Now()
			found, err := db.All(ctx, tx, func(o *old) []any { return []any{&o.id, &o.logBytes} },
				`SELECT t.id, (SELECT CAST(COALESCE(SUM(size), 0) AS BIGINT) FROM logs WHERE todo_id = t.id)
				FROM todos t LEFT JOIN endpoints e ON e.id = t.endpoint_id
				WHERE t.finished_at < $1 AND (t.finished_at < $2 OR COALESCE(e.max_claims_per_hour, 0) = 0
					AND COALESCE((SELECT line FROM attempts WHERE todo_id = t.id AND seq = 1), '') = '')
				ORDER BY t.finished_at LIMIT $3 FOR UPDATE OF t SKIP LOCKED`, cutoff, now.Add(-capWindow), batchSize)
			if err != nil || len(found) == 0 {
				return err
			}
			ids := oneStep(found)
			more = len(ids) < len(found) || len(found) == batchSize
			keepUnpriced(tx, ids, now)
			// In this order, each waits for a log's writer before the next looks for what that wrote.
			tx.Exec(`DELETE FROM attempts WHERE todo_id = ANY($1)`, ids)
			tx.Exec(`DELETE FROM logs WHERE todo_id = ANY($1)`, ids)
			tx.Exec(`DELETE FROM log_blocks WHERE todo_id = ANY($1)`, ids)
			tx.Exec(`DELETE FROM todos WHERE id = ANY($1)`, ids)
			return nil
		})
		if err != nil || !more {
			return err
		}
		rest(ctx)
	}
}

// old is a todo that is due to be pruned.
type old struct {
	id       string
	logBytes int
}

// oneStep ends a batch once it has about one full log, so that its transaction stays short.
func oneStep(found []old) (ids []string) {
	for bytes := 0; len(ids) < len(found) && bytes < 2*wire.LogEnds; {
		next := found[len(ids)]
		ids, bytes = append(ids, next.id), bytes+next.logBytes
	}
	return ids
}
