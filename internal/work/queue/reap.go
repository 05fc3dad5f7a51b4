package queue

import (
	"context"
	"fmt"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/wire"
	"github.com/switchboard/switchboard/internal/wire/state"
)

// batchSize keeps each background transaction short, so that deliveries and
// claims pass between them.
const batchSize = 200

// Reap takes back lapsed leases, and requeues todos whose retry is due. Every
// replica may run it: each todo is moved, and announced, by one.
func (q *Queue) Reap(ctx context.Context) error {
	now := db.Now(q.Clock)
	next, err := db.Value[time.Time](ctx, q.DB, `SELECT MIN(due_at) FROM todos WHERE due_at IS NOT NULL`)
	if err != nil || next.IsZero() || next.After(now) {
		return err
	}
	return q.inBatches(ctx, `t.due_at <= $1 ORDER BY t.due_at`, []any{now}, func(tx *db.Tx, r *row, now time.Time) error {
		lapsed := r.state == state.Claimed
		if lapsed {
			r.takeLease(tx, wire.Expired, now)
			tx.AfterCommit(q.metrics.leasesExpired.Inc)
		}
		switch {
		case r.attempt < r.maxAttempts:
			q.requeue(tx, r, now)
			return nil
		case lapsed:
			return q.deadLetter(ctx, tx, r, wire.LeaseExpired, now)
		default: // the budget was lowered during the wait
			return q.deadLetter(ctx, tx, r, wire.AttemptsExhausted, now)
		}
	})
}

// Prune removes todos that finished before the cutoff, with their attempts.
// However short the retention, an hourly cap keeps those that it counts.
func (q *Queue) Prune(ctx context.Context, cutoff time.Time) error {
	for {
		var ids []string
		rest := q.DB.Yield()
		err := q.DB.Tx(ctx, func(tx *db.Tx) (err error) {
			ids, err = db.Values[string](ctx, tx, `SELECT t.id FROM todos t LEFT JOIN endpoints e ON e.id = t.endpoint_id
				WHERE t.finished_at < $1 AND (t.finished_at < $2 OR COALESCE(e.max_claims_per_hour, 0) = 0)
				ORDER BY t.finished_at LIMIT $3 FOR UPDATE OF t SKIP LOCKED`, cutoff, q.Clock.Now().Add(-capWindow), batchSize)
			tx.Exec(`DELETE FROM attempts WHERE todo_id = ANY($1)`, ids)
			tx.Exec(`DELETE FROM todos WHERE id = ANY($1)`, ids)
			return err
		})
		if err != nil || len(ids) < batchSize {
			return err
		}
		rest(ctx)
	}
}

// inBatches locks each todo that meets the condition and hands it to next,
// which must leave it no longer meeting it. It passes over locked todos.
func (q *Queue) inBatches(ctx context.Context, where string, args []any, next move) error {
	query := fmt.Sprintf(`%sWHERE %s LIMIT %d%s`, selectTodos, where, batchSize, skipLocked)
	for more := true; more; {
		err := q.DB.Tx(ctx, func(tx *db.Tx) error {
			rows, err := db.All(ctx, tx, (*row).fields, query, args...)
			if err != nil {
				return err
			}
			now := db.Now(q.Clock)
			for i := range rows {
				tx.Part()
				if err := next(tx, &rows[i], now); err != nil {
					return err
				}
			}
			more = len(rows) == batchSize
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
