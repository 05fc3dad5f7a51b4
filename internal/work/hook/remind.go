package hook

import (
	"context"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/work/queue"
)

// RemindEvery is how often Remind should run.
const RemindEvery = 15 * time.Second

// Remind calls the hooks that asked to be reminded of work that waits with nothing claimed.
func (d *Dispatcher) Remind(ctx context.Context) error {
	if d.off() {
		return nil
	}
	rows, err := db.All(ctx, d.DB, (*row).fields, selectHooks+`WHERE h.remind AND h.disabled_reason = ''`)
	for i := 0; err == nil && i < len(rows); i++ {
		err = d.remindOne(ctx, &rows[i], db.Now(d.Clock))
	}
	return err
}

func (d *Dispatcher) remindOne(ctx context.Context, r *row, now time.Time) error {
	stalled, _, err := d.Queue.StalledSince(ctx, r.endpointID, r.scope(now), queue.Reminders[0])
	if err != nil || stalled.IsZero() {
		return err
	}
	// The endpoint's return was a reminder in itself, to a hook that heeds presence.
	if !r.ignorePresence && r.availability.OpenSince.After(stalled) {
		stalled = r.availability.OpenSince
	}
	due := queue.LastReminder(stalled, now)
	if !r.remindedAt.Before(due) {
		return nil
	}
	// Of the replicas that get this far, one changes the row.
	won, err := d.DB.Exec(ctx, `UPDATE notify_hooks SET reminded_at = $2 WHERE id = $1 AND COALESCE(reminded_at, 0) < $3`, r.id, now, due)
	if err == nil && won == 1 {
		d.offer(r, backlogNotice(reasonStalled, always, now), now)
	}
	return err
}
