package silence

import (
	"context"
	"slices"
	"time"

	"github.com/switchboard/switchboard/internal/alert/outbox"
	"github.com/switchboard/switchboard/internal/inbound/source"
	"github.com/switchboard/switchboard/internal/inbound/webhook"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/replica"
)

const (
	// DowntimeCheckEvery is how often CheckDowntime should run.
	DowntimeCheckEvery = 5 * time.Second
	// notable is the longest downtime that nobody is told of.
	notable = time.Minute
	// recoveryWait is how long an alert waits to say what a forge's recovery came to,
	// and mostGathered how many downtimes may start that wait again.
	recoveryWait = 15 * time.Minute
	mostGathered = 5
)

// Loss is some downtime, and what it cost one owner.
type Loss struct {
	Down replica.Downtimes
	// Webhooks is those whose senders did not try for long enough, and that have not been recovered.
	Webhooks []webhook.Brief
	// Recovering is set if some of those may yet be.
	Recovering bool
}

// LossAfter returns the downtime that reaches past a time.
func (w *Watch) LossAfter(ctx context.Context, ownerID string, after time.Time) (Loss, error) {
	down, err := replica.DowntimeAfter(ctx, w.DB, after, db.Now(w.Clock), notable)
	if err != nil || len(down) == 0 {
		return Loss{}, err
	}
	return w.lossIn(ctx, ownerID, down)
}

func (w *Watch) lossIn(ctx context.Context, ownerID string, down replica.Downtimes) (Loss, error) {
	loss := Loss{Down: down}
	webhooks, err := w.Webhooks.Owned(ctx, ownerID)
	for _, hook := range webhooks {
		sender, known := source.Lookup(hook.Source)
		for _, d := range down {
			if !hook.CreatedAt.Before(d.Until) || known && sender.Retries >= d.Length() {
				continue
			}
			recovered, awaited, err := w.ForgeHooks.Recovered(ctx, hook.ID, d.Since, d.Until)
			if err != nil {
				return loss, err
			} else if !recovered {
				loss.Webhooks, loss.Recovering = append(loss.Webhooks, hook), loss.Recovering || awaited
				break
			}
		}
	}
	return loss, err
}

// CheckDowntime alerts each owner to each downtime once it is over, and to a full disk while it is not.
func (w *Watch) CheckDowntime(ctx context.Context) error {
	now := db.Now(w.Clock)
	if w.toldUntil.IsZero() || w.toldUntil.After(now) {
		// A clock that was set back leaves marks that would hide every downtime before them.
		if _, err := w.DB.Exec(ctx, `UPDATE downtime_told SET until = $1 WHERE until > $1`, now); err != nil {
			return err
		}
		w.toldUntil = time.Unix(0, 0)
	}
	down, err := replica.DowntimeAfter(ctx, w.DB, w.toldUntil, now, notable)
	if err != nil || len(down) == 0 {
		return err
	}
	if last := down[len(down)-1]; last.Ongoing {
		if err := w.tellOfDisk(ctx, last); err != nil || len(down) == 1 {
			return err
		}
		down = down[:len(down)-1]
	}
	last := down[len(down)-1]
	w.lastLength.Set(last.Length().Seconds())
	w.lastEnd.Set(float64(last.Until.Unix()))
	listeners, err := w.Outbox.Listeners(ctx)
	if err != nil {
		return err
	}
	all := true
	for _, l := range listeners {
		told, err := w.tell(ctx, l, down, now)
		if err != nil {
			return err
		}
		all = all && told
	}
	if all {
		w.toldUntil = last.Until
	}
	return nil
}

// tell folds all that an owner has yet to hear of into one alert. It reports false if that must wait.
func (w *Watch) tell(ctx context.Context, l outbox.Listener, down replica.Downtimes, now time.Time) (bool, error) {
	told, err := db.Value[time.Time](ctx, w.DB, `SELECT until FROM downtime_told WHERE owner_id = $1`, l.OwnerID)
	if err = db.Or(err, nil); err != nil {
		return false, err
	}
	// It goes by a downtime's start, since replicas that come back together may see its end differently.
	down = slices.DeleteFunc(slices.Clone(down), func(d replica.Downtime) bool {
		return d.Since.Before(told) || !l.Since.Before(d.Until)
	})
	if len(down) == 0 {
		return true, nil
	}
	until := down[len(down)-1].Until
	loss, err := w.lossIn(ctx, l.OwnerID, down)
	if err != nil || loss.Recovering && now.Sub(until) < recoveryWait && len(down) < mostGathered {
		return false, err
	}
	won := false
	err = w.DB.Tx(ctx, func(tx *db.Tx) error {
		_, err := db.Value[string](ctx, tx, `INSERT INTO downtime_told (owner_id, until) VALUES ($1, $2)
			ON CONFLICT (owner_id) DO UPDATE SET until = excluded.until WHERE downtime_told.until = $3 RETURNING owner_id`, l.OwnerID, until, told)
		if won = err == nil; won {
			w.Outbox.Raise(tx, outbox.Downtime(l.OwnerID, down, loss.Webhooks))
		}
		return db.Or(err, nil)
	})
	return won, err
}

func (w *Watch) tellOfDisk(ctx context.Context, d replica.Downtime) error {
	if !d.DiskFull || d.Since.Equal(w.fullSince) {
		return nil
	}
	listeners, err := w.Outbox.Listeners(ctx)
	for i := 0; err == nil && i < len(listeners); i++ {
		err = w.DB.Tx(ctx, func(tx *db.Tx) error {
			w.Outbox.Raise(tx, outbox.DiskFull(listeners[i].OwnerID, d.Since))
			return nil
		})
	}
	if err == nil {
		w.fullSince = d.Since
	}
	return err
}
