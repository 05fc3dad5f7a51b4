package hook

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/replica"
)

const (
	// SweepEvery is how often Sweep should run.
	SweepEvery = replica.SweepEvery
	// gather lets a burst finish, so that one catch-up covers it.
	gather = 5 * time.Second
)

// lose notes that a hint was lost for work that became ready at since. The key
// is a hook's id, or an endpoint's for all its hooks.
func (d *Dispatcher) lose(key string, since time.Time) {
	d.lossesMu.Lock()
	defer d.lossesMu.Unlock()
	if old, ok := d.losses[key]; !ok || since.Before(old) {
		d.losses[key] = since
	}
}

// Sweep stores which hooks are due a catch-up, looks out for replicas that died, and
// sends the catch-ups that are due.
func (d *Dispatcher) Sweep(ctx context.Context) error {
	d.forgetIdleHooks(d.Clock.Now())
	return errors.Join(
		d.storeLosses(ctx),
		d.settleDoubts(ctx),
		d.replica.Sweep(ctx, func(tx *db.Tx) { StartOver(tx, d.Clock.Now()) }),
		d.catchUp(ctx),
	)
}

func (d *Dispatcher) storeLosses(ctx context.Context) error {
	d.lossesMu.Lock()
	losses := d.losses
	d.losses = map[string]time.Time{}
	d.lossesMu.Unlock()
	if len(losses) == 0 {
		return nil
	}
	keys := slices.Collect(maps.Keys(losses))
	err := d.DB.Tx(ctx, func(tx *db.Tx) error {
		rows, err := db.All(ctx, tx, (*row).fields,
			selectHooks+`WHERE h.id = ANY($1) OR h.endpoint_id = ANY($2) ORDER BY h.id FOR UPDATE OF h`,
			keys, keys)
		at := db.Now(d.Clock).Add(gather)
		for _, r := range rows {
			for _, since := range []time.Time{losses[r.id], losses[r.endpointID]} {
				if !since.IsZero() {
					r.planCatchUp(since, at)
				}
			}
			r.save(tx)
		}
		return err
	})
	if err != nil {
		for key, since := range losses {
			d.lose(key, since)
		}
	}
	return err
}

// StartOver makes a catch-up due for every hook, for when hints may have been lost
// and nobody knows which, as after a crash, a restore or a copy. Hooks with
// nothing pending are not called.
func StartOver(tx *db.Tx, now time.Time) {
	tx.Exec(`UPDATE notify_hooks SET owed_since = $1, catch_up_at = CASE WHEN owed_since IS NULL THEN $2 ELSE catch_up_at END
		WHERE id IN (SELECT id FROM notify_hooks WHERE disabled_reason = '' ORDER BY id FOR UPDATE)`, always, now)
}

// EndpointReturned makes a catch-up due for each hook that was muted until now. Being
// stored, it is sent once, by any replica, and outlasts a crash or a hook's rest.
// It stands for the reminders that fell due meanwhile.
func EndpointReturned(tx *db.Tx, r endpoint.Return) {
	tx.Exec(`UPDATE notify_hooks SET owed_since = $2, catch_up_at = $3, reminded_at = $3,
		owed_reason = CASE WHEN ignore_presence THEN '' ELSE $4 END
		WHERE id IN (SELECT id FROM notify_hooks WHERE endpoint_id = $1 AND disabled_reason = ''
			AND CASE WHEN ignore_presence THEN $5 ELSE $4 <> '' END ORDER BY id FOR UPDATE)`, r.EndpointID, always, r.At, r.Reason, r.Reopened)
}

// settleDoubts covers commits whose answer was lost: they may have made todos
// that were never announced.
func (d *Dispatcher) settleDoubts(ctx context.Context) error {
	doubts := d.DB.Doubts()
	if doubts == d.doubts {
		return nil
	}
	return d.DB.Tx(ctx, func(tx *db.Tx) error {
		StartOver(tx, d.Clock.Now())
		tx.AfterCommit(func() { d.doubts = doubts })
		return nil
	})
}

// catchUp takes over the catch-ups that are due, which only one replica can do,
// and sends them. One that fails becomes due again.
func (d *Dispatcher) catchUp(ctx context.Context) error {
	if d.off() {
		return nil
	}
	const due = `WHERE h.owed_since IS NOT NULL AND h.catch_up_at <= $1 AND COALESCE(h.paused_until, 0) <= $1`
	now := db.Now(d.Clock)
	some, err := db.Value[bool](ctx, d.DB, `SELECT EXISTS (SELECT 1 FROM notify_hooks h `+due+`)`, now)
	if err != nil || !some {
		return err
	}
	return d.DB.Tx(ctx, func(tx *db.Tx) error {
		rows, err := db.All(ctx, tx, (*row).fields, selectHooks+due+` FOR UPDATE OF h SKIP LOCKED`, now)
		if err != nil {
			return err
		}
		planned := map[string]*notice{}
		for _, r := range rows {
			to, err := d.catchesUp(ctx, tx, r, now)
			if err != nil {
				return err
			}
			if n := planned[to.id]; n == nil {
				n = backlogNotice(cmp.Or(r.returnReason, reasonCatchUp), r.missedSince, now)
				planned[to.id] = n
				to.clearCatchUp() // or a drop would count on the one that is taken here
				tx.AfterCommit(func() { d.offer(&to, n, now) })
			} else if r.missedSince.Before(n.since) {
				n.since = r.missedSince
			}
			r.clearCatchUp()
			r.save(tx)
		}
		return nil
	})
}

// catchesUp returns the hook that gets r's catch-up. That is r, unless its client subscribed to
// both events at one URL: the two then act as one hook, and wake it once.
func (d *Dispatcher) catchesUp(ctx context.Context, tx *db.Tx, r row, now time.Time) (row, error) {
	scope := r.scope(now)
	if r.event != typeReady || len(scope) == 0 {
		return r, nil
	}
	others, err := ofEndpoint(ctx, tx, r.endpointID)
	for _, other := range others {
		if other.event == typeBacklog && other.grantID == r.grantID && !other.paused(now) && d.urlOf(&other) == d.urlOf(&r) &&
			within(scope, other.scope(now)) {
			return other, nil
		}
	}
	return r, err
}
