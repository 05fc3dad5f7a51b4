package hook

import (
	"context"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/work/listener"
)

// Listeners returns one for each of an owner's endpoints that has hooks.
func (h *Hooks) Listeners(ctx context.Context, ownerID string) (found []listener.Listener, err error) {
	rows, err := db.All(ctx, h.DB, func(r *row) []any {
		return []any{&r.endpointID, db.JSON(&r.filter), db.JSON(&r.granted), &r.event, &r.refreshBefore, &r.disabledReason, &r.lastAttemptAt, &r.lastError}
	}, `SELECT e.id, h.queues, e.queues, h.event, h.refresh_before, h.disabled_reason, h.last_attempt_at, h.last_error
		FROM notify_hooks h JOIN endpoints e ON e.id = h.endpoint_id WHERE e.owner_id = $1 ORDER BY e.id`, ownerID)
	for i, r := range rows {
		if i == 0 || rows[i-1].endpointID != r.endpointID {
			found = append(found, listener.Listener{EndpointID: r.endpointID, Kind: listener.Hook})
		}
		l, answered := &found[len(found)-1], r.lastError == ""
		l.Listening = l.Listening || answered && h.PerEndpoint > 0 && r.enabled() && !r.lapsed(h.Clock.Now()) && len(r.queues()) > 0
		if answered && r.lastAttemptAt.After(l.SeenAt) {
			l.SeenAt = r.lastAttemptAt
		}
	}
	return found, err
}
