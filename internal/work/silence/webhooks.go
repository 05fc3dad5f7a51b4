package silence

import (
	"context"
	"time"

	"github.com/switchboard/switchboard/internal/alert/outbox"
	"github.com/switchboard/switchboard/internal/inbound/webhook"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/replica"
)

// WebhookCheckEvery is how often CheckWebhooks should run.
const WebhookCheckEvery = time.Second

// CheckWebhooks alerts owners to webhooks that have gone without a delivery for longer than they expect.
func (w *Watch) CheckWebhooks(ctx context.Context) error {
	if err := w.Webhooks.StoreHeard(ctx); err != nil {
		return err
	}
	now := db.Now(w.Clock)
	overdue, err := w.Webhooks.Overdue(ctx, now)
	for i := 0; err == nil && i < len(overdue); i++ {
		err = w.check(ctx, overdue[i], now)
	}
	if err != nil {
		return err
	}
	silent, err := w.Webhooks.CountSilent(ctx)
	if err == nil {
		w.silent.Set(float64(silent))
	}
	return err
}

func (w *Watch) check(ctx context.Context, hook webhook.Overdue, now time.Time) error {
	// Another replica may have yet to store its note of a delivery, or have crashed with it.
	newest, err := w.History.LastDelivery(ctx, hook.EndpointID, hook.ID, hook.Since, now.Add(time.Second))
	if err != nil {
		return err
	}
	// To a webhook that expects much, less than a minute's downtime matters.
	down, err := replica.DowntimeAfter(ctx, w.DB, hook.Since, now, min(notable, hook.Every()/20))
	if err != nil {
		return err
	}
	refusals, err := w.Webhooks.Refusals(ctx, hook.OwnerID, hook.EndpointID, hook.ID)
	if err != nil {
		return err
	}
	var refusal string
	if len(refusals) > 0 && refusals[0].LastAt.After(hook.Since) {
		refusal = refusals[0].Cause
	}
	return w.DB.Tx(ctx, func(tx *db.Tx) error {
		if newest.After(hook.Since) {
			hook.HeardAt(tx, newest)
			return nil
		}
		if left := timeLeft(hook.Every(), hook.Since, now, down); left > 0 {
			hook.LookAgain(tx, now.Add(left))
			return nil
		}
		won, err := hook.CallSilent(ctx, tx)
		if won {
			w.Outbox.Raise(tx, outbox.Silent(hook, now, refusal))
		}
		return err
	})
}

// timeLeft starts the count again after each downtime, since even a short one may have lost the one
// delivery that was due. So that a server which is often down still tells, twice as long in all is enough too.
func timeLeft(every time.Duration, since, now time.Time, down replica.Downtimes) time.Duration {
	var served time.Duration
	for _, d := range down {
		served, since = served+max(d.Since.Sub(since), 0), d.Until
	}
	unbroken := now.Sub(since)
	return min(every-unbroken, 2*every-served-unbroken)
}
