package event

import (
	"context"
	"errors"

	"github.com/switchboard/switchboard/internal/platform/db"
)

const forgetUnjudged = `DELETE FROM unjudged WHERE event_id = $1`

// isUnjudged reports whether the event waits in quarantine only for its rules to run.
func (e *Event) isUnjudged() bool { return len(e.Trace) > 0 && e.Trace[len(e.Trace)-1].Stage == Busy }

// OwnersWithUnjudged returns whose deliveries wait for their rules.
func (h *History) OwnersWithUnjudged(ctx context.Context) ([]string, error) {
	return db.Distinct(ctx, h.db, "owner_id", "unjudged", "TRUE")
}

// NextUnjudged returns the oldest of an owner's with its headers, or db.ErrNoRows.
func (h *History) NextUnjudged(ctx context.Context, ownerID string) (e Event, headers []byte, err error) {
	for {
		eventID, err := db.Value[string](ctx, h.db, `SELECT event_id FROM unjudged WHERE owner_id = $1 ORDER BY event_id LIMIT 1`, ownerID)
		if err != nil {
			return e, nil, err
		}
		e, headers, err = h.one(ctx, eventID)
		if err == nil && e.isUnjudged() || err != nil && !errors.Is(err, db.ErrNoRows) {
			return e, headers, err
		}
		// It has been pruned, or has just been dealt with.
		if _, err := h.db.Exec(ctx, forgetUnjudged, eventID); err != nil {
			return e, nil, err
		}
	}
}
