// Package alerter turns what happens to work into alerts for its owner: dead
// letters, stalled queues and agents' own messages. The queue knows nothing of alerts.
package alerter

import (
	"context"
	"fmt"

	"github.com/jonboulle/clockwork"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/alert/outbox"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/wire"
	"github.com/switchboard/switchboard/internal/work/queue"
)

// Alerter raises the alerts of one instance.
type Alerter struct {
	DB        *db.DB
	Clock     clockwork.Clock
	Endpoints *endpoint.Endpoints
	Queue     *queue.Queue
	Outbox    *outbox.Outbox
}

// causes go on from a todo's title, and take its attempt and its budget of attempts.
var causes = map[wire.Cause]string{
	wire.AttemptsExhausted: "failed %d of %d attempts",
	wire.FailedForGood:     "failed for good at attempt %d of %d",
	wire.LeaseExpired:      "lost its worker: the lease expired at attempt %d of %d",
	wire.PostponedTooLong:  "was postponed for seven days in all, having used %d of %d attempts",
	wire.PayloadDamaged:    "has a payload that was damaged on disk, and was stopped at attempt %d of %d",
}

// Died raises the alert for a dead letter, in the transaction that makes it one.
func (a *Alerter) Died(tx *db.Tx, d queue.Death) {
	t, where := d.Todo, outbox.Where(d.Place)
	if t.Cause == wire.EndpointRevoked {
		a.Outbox.Raise(tx, outbox.Revoked(where))
		return
	}
	a.Outbox.Raise(tx, outbox.DeadLetter(where, outbox.Death{
		TodoID: t.ID, Title: t.Title, Claims: d.Claims, Relay: d.Relay, Summary: d.Summary, Artifact: d.Artifact,
		Cause: fmt.Sprintf(causes[t.Cause], t.Attempt, max(t.MaxAttempts, t.Attempt)),
	}))
}

// Recovered takes back the alert for a dead letter that a late result has made done, so that nobody retries it.
func (a *Alerter) Recovered(tx *db.Tx, d queue.Death) {
	a.Outbox.Raise(tx, outbox.Recovered(outbox.Where(d.Place), d.Todo.ID, d.Todo.Title, d.Claims))
}

// Capped raises the alert for a subject that has reached its cap, in the transaction of that claim.
func (a *Alerter) Capped(tx *db.Tx, c queue.Capped) {
	a.Outbox.Raise(tx, outbox.SubjectCapped(outbox.Where(c.Place), c.Subject, c.PerHour, c.Until))
}

// BudgetReached raises the alert for an endpoint that has spent its budget, in the transaction that finds so.
func (a *Alerter) BudgetReached(tx *db.Tx, e endpoint.Endpoint) {
	a.Outbox.Raise(tx, outbox.BudgetReached(outbox.Where{OwnerID: e.OwnerID, EndpointID: e.ID, Slug: e.Slug}, e.MaxCostPerDay, e.SpentUntil))
}

// raise puts an event in the outbox by itself, and returns how many sinks will get it.
func (a *Alerter) raise(ctx context.Context, e outbox.Event) (int, error) {
	var raised *db.Stmt
	err := a.DB.Tx(ctx, func(tx *db.Tx) error {
		raised = a.Outbox.Raise(tx, e)
		return nil
	})
	if err != nil {
		return 0, err
	}
	return int(raised.Changed), nil
}
