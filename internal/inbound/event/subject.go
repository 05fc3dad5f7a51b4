package event

import (
	"context"
	"slices"

	"github.com/switchboard/switchboard/internal/platform/db"
)

// OfSubject returns, in no order, the deliveries with these ids and the owner's latest n
// about the subject that made no todo. Those that made one are in no index by subject,
// which would cost each of them a write, so their ids must come from their todos.
func (h *History) OfSubject(ctx context.Context, ownerID, subject string, ids []string, n int) (events []Event, older bool, err error) {
	others, err := db.Values[string](ctx, h.db, `SELECT id FROM events WHERE owner_id = $1 AND subject = $2
		AND subject <> '' AND disposition <> 'queued' ORDER BY received_at DESC LIMIT $3`, ownerID, subject, n+1)
	if err != nil {
		return nil, false, err
	}
	events, err = db.All(ctx, h.db, (*Event).fields, `SELECT `+columns+` FROM events WHERE id = ANY($1)`, slices.Concat(ids, others[:min(len(others), n)]))
	return events, len(others) > n, err
}
