package event

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/id"
)

// These keep each deletion short, so that other writes do not wait long.
const pruneBatch, pruneBytes = 200, 4 << 20

const unneeded = `NOT EXISTS (SELECT 1 FROM todos WHERE event_id = events.id)`

// Prune removes events from before the cutoff that no todo needs.
func (h *History) Prune(ctx context.Context, cutoff time.Time) error {
	for after := ""; ; {
		rest := h.db.Yield()
		found, err := db.All(ctx, h.db, (*Sized).Fields, `SELECT `+sizedColumns+` FROM events WHERE id > $1 AND id < $2 AND `+unneeded+` ORDER BY id LIMIT $3`,
			after, id.Floor(Prefix, cutoff), pruneBatch)
		if err != nil || len(found) == 0 {
			return err
		}
		if _, err := h.remove(ctx, found, true, rest); err != nil {
			return err
		}
		after = found[len(found)-1].ID
	}
}

// PruneOwner is Prune for one owner, and returns how many it removed. It reads nobody else's events.
func (h *History) PruneOwner(ctx context.Context, ownerID string, cutoff time.Time, quarantined bool) (removed int, err error) {
	endpointIDs, err := endpoint.IDs(ctx, h.db, ownerID)
	for i := 0; err == nil && i < len(endpointIDs); i++ {
		err = h.eachRange(ctx, `endpoint_id = $1`, []any{endpointIDs[i]}, []string{"disposition", "origin_id", "queue"}, func(where string, args []any) error {
			n, err := h.pruneRange(ctx, where, args, cutoff, quarantined)
			removed += n
			return err
		})
	}
	return removed, err
}

// eachRange narrows a condition by each value of each column in turn, as events_by_endpoint has them.
func (h *History) eachRange(ctx context.Context, where string, args []any, columns []string, do func(where string, args []any) error) error {
	if len(columns) == 0 {
		return do(where, args)
	}
	values, err := db.Distinct(ctx, h.db, columns[0], "events", where, args...)
	for i := 0; err == nil && i < len(values); i++ {
		err = h.eachRange(ctx, fmt.Sprintf("%s AND %s = $%d", where, columns[0], len(args)+1), append(slices.Clip(args), values[i]), columns[1:], do)
	}
	return err
}

// pruneRange takes a condition that has four parameters, of which the second is the disposition.
func (h *History) pruneRange(ctx context.Context, where string, args []any, cutoff time.Time, quarantined bool) (removed int, err error) {
	if !quarantined && args[1] == string(Quarantined) {
		return 0, nil
	}
	for after := time.Unix(0, 0); ; {
		rest := h.db.Yield()
		found, err := db.All(ctx, h.db, func(s *Sized) []any { return append(s.Fields(), &after) },
			`SELECT `+sizedColumns+`, received_at FROM events WHERE `+where+` AND received_at >= $5 AND received_at < $6 AND `+unneeded+` ORDER BY received_at LIMIT $7`,
			append(slices.Clip(args), after, cutoff, pruneBatch)...)
		if err != nil || len(found) == 0 {
			return removed, err
		}
		n, err := h.remove(ctx, found, quarantined, rest)
		if removed += n; err != nil || n == 0 {
			return removed, err
		}
	}
}

// remove deletes those of the events that are still unneeded, and returns how many. It calls rest after its first step.
func (h *History) remove(ctx context.Context, found []Sized, quarantined bool, rest func(context.Context)) (removed int, err error) {
	for len(found) > 0 {
		step := OneStep(found, pruneBytes)
		var gone []string
		err := h.db.Tx(ctx, func(tx *db.Tx) error {
			// Locked events are skipped, since a release or a replay locks an event while it adds a todo for it.
			locked, err := db.Values[string](ctx, tx, `SELECT id FROM events WHERE id = ANY($1) FOR UPDATE SKIP LOCKED`, IDs(step))
			if err != nil {
				return err
			}
			gone, err = db.Values[string](ctx, tx, `DELETE FROM events WHERE id = ANY($1) AND ($2 OR disposition <> 'quarantined') AND `+unneeded+` RETURNING id`, locked, quarantined)
			tx.Exec(`DELETE FROM event_chunks WHERE event_id = ANY($1)`, gone)
			return err
		})
		if err != nil {
			return removed, err
		}
		for _, s := range step {
			if slices.Contains(gone, s.ID) {
				h.stored(s.OwnerID, -s.Bytes)
			}
		}
		rest(ctx)
		found, removed, rest = found[len(step):], removed+len(gone), h.db.Yield()
	}
	return removed, nil
}
