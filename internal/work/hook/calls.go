package hook

import (
	"context"
	"slices"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/id"
)

const (
	callPrefix = "hc"
	// pruneBatch keeps a deletion short enough that writes pass it by.
	pruneBatch = 200
)

// Call is the record of a delivery that came to an end. A hint that was never
// sent has none: the catch-up that stands for it has.
type Call struct {
	// URL is the hook's, without its query, or empty if the hook is deleted.
	URL string
	// TodoID is empty for a call that gave a count.
	TodoID, Reason string
	// Status is 0 if none arrived. Error is a class, and empty for a success.
	Status int
	Error  string
	// SentAt is when its last attempt began.
	SentAt time.Time

	queues []string
}

const selectCalls = `SELECT COALESCE((SELECT url FROM notify_hooks h WHERE h.id = hook_id), ''), todo_id, reason, status, error, sent_at, queues
	FROM hook_calls `

func (c *Call) fields() []any {
	return []any{&c.URL, &c.TodoID, &c.Reason, &c.Status, &c.Error, &c.SentAt, db.JSON(&c.queues)}
}

func (r *row) recordCall(tx *db.Tx, n *notice, res result, sentAt time.Time) {
	var queues []string
	if n.kind == typeBacklog {
		queues = r.scope(sentAt)
	}
	tx.Exec(`INSERT INTO hook_calls (id, endpoint_id, hook_id, todo_id, queues, reason, status, error, sent_at) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`,
		id.New(callPrefix, sentAt), r.endpointID, r.id, n.todo.TodoID, db.JSON(&queues), n.reason, res.status, res.class, sentAt)
}

// About returns the latest calls that named a todo, and the first that gave a
// count of its queue in a period.
func (h *Hooks) About(ctx context.Context, todoID, endpointID, queue string, from, until time.Time, limit int) ([]Call, error) {
	named, err := db.All(ctx, h.DB, (*Call).fields, selectCalls+`WHERE todo_id = $1 ORDER BY sent_at DESC LIMIT $2`, todoID, limit)
	if err != nil {
		return nil, err
	}
	counts, err := db.All(ctx, h.DB, (*Call).fields, selectCalls+`WHERE todo_id = '' AND endpoint_id = $1 AND sent_at >= $2 AND sent_at <= $3
		ORDER BY sent_at LIMIT $4`, endpointID, from, until, limit)
	return append(named, slices.DeleteFunc(counts, func(c Call) bool { return !slices.Contains(c.queues, queue) })...), err
}

// Prune removes the records of calls from before the cutoff.
func (h *Hooks) Prune(ctx context.Context, cutoff time.Time) error {
	return h.DB.DeleteInBatches(ctx, pruneBatch, `DELETE FROM hook_calls WHERE id IN (SELECT id FROM hook_calls WHERE id < $1 ORDER BY id LIMIT $2)`,
		id.Floor(callPrefix, cutoff))
}
