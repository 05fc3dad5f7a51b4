package hook

import (
	"context"
	"time"

	"github.com/switchboard/switchboard/internal/db"
)

// RemindEvery is how often Remind should run.
const RemindEvery = 15 * time.Second

// reminders is how long work has stalled when each reminder is sent.
var reminders = []time.Duration{5 * time.Minute, 20 * time.Minute, time.Hour, 6 * time.Hour}

// Remind calls the hooks that asked to hear of work that waits with nothing claimed.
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
	stalled, _, err := d.Queue.StalledSince(ctx, r.endpointID, r.scope(now), reminders[0])
	if err != nil || stalled.IsZero() {
		return err
	}
	// After downtime, one reminder stands for all that fell due.
	var due time.Time
	for _, wait := range reminders {
		if at := stalled.Add(wait); !at.After(now) {
			due = at
		}
	}
	if !r.remindedAt.Before(due) {
		return nil
	}
	// Of the replicas that get this far, one changes the row.
	won, err := d.DB.Exec(ctx, `UPDATE notify_hooks SET reminded_at = $2 WHERE id = $1 AND COALESCE(reminded_at, 0) < $3`, r.id, now, due)
	if err == nil && won == 1 {
		d.offer(r, &notice{kind: typeBacklog, reason: reasonStalled, since: always}, now)
	}
	return err
}
