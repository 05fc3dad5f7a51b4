package forge

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/platform/backoff"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

const (
	lookEvery = 5 * time.Minute
	// lookAfterAsking is sooner, to count what came.
	lookAfterAsking = 30 * time.Second
	// outagePause follows a call that GitHub did not answer, or failed at.
	outagePause = time.Minute
	// recoverLease is renewed after each call, and so need only outlast one.
	recoverLease = callTimeout + 5*time.Second
	// maxAsks are spread over more than a day, since the way to this server may be down that long.
	maxAsks = 10

	recovered = "recovered"
	givenUp   = "given_up"
)

// SweepDeliveries asks GitHub for failed deliveries again. Its first run looks at every hook.
func (k *Keeper) SweepDeliveries(ctx context.Context) error {
	if !k.started.Load() {
		if _, err := k.DB.Exec(ctx, `UPDATE forge_hooks SET recover_at = $1 WHERE recover_at > $1`, db.Now(k.Clock)); err != nil {
			return err
		}
		k.started.Store(true)
	}
	return k.eachDue(ctx, `SELECT webhook_id FROM forge_hooks WHERE recover_at <= $1 AND (recover_until IS NULL OR recover_until <= $1)
		ORDER BY recover_at LIMIT 64`, k.recoverHook)
}

func (k *Keeper) recoverHook(ctx context.Context, webhookID string) error {
	now := db.Now(k.Clock)
	h, won, err := k.lease(ctx, `UPDATE forge_hooks SET recover_until = $2 WHERE webhook_id = $1 AND recover_at <= $3 AND (recover_until IS NULL OR recover_until <= $3)`,
		webhookID, now.Add(recoverLease), now)
	if !won {
		return err
	}
	asked, failure := k.recoverAll(ctx, h)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	now = db.Now(k.Clock)
	next, limit := now.Add(lookEvery), now.Add(limitedFor(failure))
	if isOutage(failure) {
		limit = now.Add(outagePause)
	}
	switch {
	case limit.After(now):
		next = limit
	case asked:
		next = now.Add(lookAfterAsking)
	}
	_, err = k.DB.Exec(ctx, `UPDATE forge_hooks SET recover_at = $2, recover_until = $3, recover_error = $4 WHERE webhook_id = $1`, webhookID, next, limit, k.public(failure))
	return err
}

func (k *Keeper) renew(ctx context.Context, h kept) error {
	_, err := k.DB.Exec(ctx, `UPDATE forge_hooks SET recover_until = $2 WHERE webhook_id = $1`, h.webhookID, db.Now(k.Clock).Add(recoverLease))
	return err
}

// failedDelivery is an open row of forge_failures.
type failedDelivery struct {
	guid       string
	deliveryID int64
	asks       int
	askedAt    time.Time
}

func (k *Keeper) recoverAll(ctx context.Context, h kept) (asked bool, err error) {
	if _, err := k.Webhooks.Load(ctx, h.webhookID); fault.Is(err, fault.NotFound) {
		return false, nil // its hook waits to be removed
	}
	c, err := k.open(ctx, k.DB, h.ownerID, h.connectionID)
	if err != nil {
		return false, err
	}
	p := hookList{c, h.repo}
	passed, err := k.look(ctx, p, h)
	if err != nil {
		return false, err
	}
	open, err := db.All(ctx, k.DB, func(f *failedDelivery) []any { return []any{&f.guid, &f.deliveryID, &f.asks, &f.askedAt} },
		`SELECT guid, delivery_id, asks, changed_at FROM forge_failures WHERE webhook_id = $1 AND state = 'open' ORDER BY failed_at, delivery_id`, h.webhookID)
	if err != nil {
		return false, err
	}
	for _, f := range open {
		// It may be stored although GitHub missed the answer.
		_, err := event.First(ctx, k.DB, h.webhookID, f.guid)
		came := err == nil || passed[f.guid]
		switch err = db.Or(err, nil); {
		case err != nil:
		case came && f.asks == 0:
			err = k.conclude(ctx, h, f, "arrived")
		case came:
			err = k.conclude(ctx, h, f, recovered)
		case f.asks > 0 && k.Clock.Since(f.askedAt) < backoff.After(f.asks, 4*time.Minute, 8*time.Hour):
		case f.asks >= maxAsks:
			k.Log.Warn("gave up on a delivery that keeps failing", "webhook", h.webhookID, "delivery", f.guid)
			err = k.conclude(ctx, h, f, givenUp)
		default:
			err = k.ask(ctx, p, h, f)
			asked = asked || err == nil
		}
		if err != nil {
			return asked, err
		}
	}
	return asked, nil
}

// ask counts the ask afterwards. A crash in between repeats it, which the delivery's id makes harmless.
func (k *Keeper) ask(ctx context.Context, p hookList, h kept, f failedDelivery) error {
	_, err := p.Do(ctx, p.call(http.MethodPost, fmt.Sprintf("/%d/deliveries/%d/attempts", h.hookID, f.deliveryID), nil, nil))
	// A refusal of this one delivery, as for its age, must not hold up the others.
	if err != nil && !fault.Is(err, fault.InvalidArgument) && !fault.Is(err, fault.NotFound) {
		return err
	}
	k.redeliveries.WithLabelValues("asked").Inc()
	if _, err := k.DB.Exec(ctx, `UPDATE forge_failures SET asks = asks + 1, changed_at = $3 WHERE webhook_id = $1 AND guid = $2`, h.webhookID, f.guid, db.Now(k.Clock)); err != nil {
		return err
	}
	return k.renew(ctx, h)
}

func (k *Keeper) conclude(ctx context.Context, h kept, f failedDelivery, state string) error {
	_, err := k.DB.Exec(ctx, `UPDATE forge_failures SET state = $3, changed_at = $4 WHERE webhook_id = $1 AND guid = $2`, h.webhookID, f.guid, state, db.Now(k.Clock))
	if err == nil && f.asks > 0 {
		k.redeliveries.WithLabelValues(state).Inc()
	}
	return err
}
