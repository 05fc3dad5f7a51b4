package queue

import (
	"context"
	"fmt"
	"time"

	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/platform/db"
)

// These stand for a row's small columns, and its entries in indexes.
const (
	todoBytes    = 1024
	attemptBytes = 256
)

// TodoSize is what a new todo for e counts for in its owner's storage.
func TodoSize(e *event.Event) int { return todoBytes + len(e.Query) }

// sizedColumns is an event.Sized for the todo t. It leaves out the attempts and
// logs that were written after $1, and must come to what Config.Stored is told.
var sizedColumns = fmt.Sprintf(`t.id, t.owner_id, %d + COALESCE(length(t.query), 0)
	+ (SELECT CAST(COALESCE(SUM(%d + COALESCE(length(result), 0) + octet_length(summary) + octet_length(artifact)), 0) AS BIGINT)
		FROM attempts WHERE todo_id = t.id AND claimed_at <= $1)
	+ (SELECT CAST(COALESCE(SUM(kept), 0) AS BIGINT) FROM logs WHERE todo_id = t.id AND written_at <= $1)`, todoBytes, attemptBytes)

var forEver = time.Date(9999, time.January, 1, 0, 0, 0, 0, time.UTC)

// Sizes returns the first n todos whose ids follow after, up to and including last, as they were at a time.
func (q *Queue) Sizes(ctx context.Context, after, last string, asOf time.Time, n int) ([]event.Sized, error) {
	return db.All(ctx, q.DB, (*event.Sized).Fields, `SELECT `+sizedColumns+` FROM todos t WHERE t.id > $2 AND t.id <= $3 ORDER BY t.id LIMIT $4`, asOf, after, last, n)
}

// LastID returns the highest id of any todo, or "".
func (q *Queue) LastID(ctx context.Context) (string, error) {
	last, err := db.Value[string](ctx, q.DB, `SELECT id FROM todos WHERE id > '' ORDER BY id DESC LIMIT 1`)
	return last, db.Or(err, nil)
}

// stores counts bytes for an owner, if tx commits.
func (q *Queue) stores(tx *db.Tx, ownerID string, bytes int) {
	if bytes != 0 {
		tx.AfterCommit(func() { q.Stored(ownerID, bytes) })
	}
}
