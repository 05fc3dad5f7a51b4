package queue

import (
	"context"
	"errors"
	"fmt"

	"github.com/switchboard/switchboard/internal/platform/db"
)

// batchSize keeps each background transaction short, so that deliveries and
// claims pass between them.
const batchSize = 200

// Reap takes back lapsed leases, and ends the waits that are over. Every replica
// may run it: each todo is moved, and announced, by one.
func (q *Queue) Reap(ctx context.Context) error {
	now := db.Now(q.Clock)
	isDue := func(r *row) bool { return !r.dueAt.IsZero() && !r.dueAt.After(now) }
	move := func(c *Change, r *row) error { return c.due(r, now) }
	return errors.Join(q.inBatches(ctx, `due_at <= $1 ORDER BY due_at`, []any{now}, isDue, move), q.reapBlocks(ctx))
}

// inBatches hands each todo that meets a condition to move, which must leave it
// no longer meeting it. still is the same condition, for once the todo is locked.
// Todos that others have locked are left for the next time.
func (q *Queue) inBatches(ctx context.Context, where string, args []any, still func(*row) bool, move func(*Change, *row) error) error {
	for more := true; more; {
		ids, err := db.Values[string](ctx, q.DB, fmt.Sprintf(`SELECT id FROM todos WHERE %s LIMIT %d`, where, batchSize), args...)
		if err != nil || len(ids) == 0 {
			return err
		}
		err = q.Change(ctx, func(c *Change) error {
			rows, err := c.lock(ids, "", skipLocked)
			more = len(ids) == batchSize && len(rows) > 0
			for _, r := range rows {
				if err == nil && still(r) {
					c.Tx.Part()
					err = move(c, r)
				}
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
