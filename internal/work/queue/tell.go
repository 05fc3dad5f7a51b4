package queue

import (
	"context"
	"fmt"
	"time"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/alert/outbox"
	"github.com/switchboard/switchboard/internal/alert/sink"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/text"
)

func (r *row) where() outbox.Where {
	return outbox.Where{OwnerID: r.ownerID, EndpointID: r.endpointID, Slug: r.slug, Queue: r.queue, EventID: r.eventID}
}

// bury is the one way to a dead letter. The owner's notice is in the same transaction.
func (q *Queue) bury(ctx context.Context, tx *db.Tx, r *row, cause Cause, now time.Time) error {
	r.cause = cause
	r.finish(tx, dead, now)
	r.recordDeath(tx)
	tx.AfterCommit(q.metrics.deadLetters.WithLabelValues(string(cause)).Inc)
	if cause == EndpointRevoked {
		q.notifier.Raise(tx, outbox.Revoked(r.where()))
		return nil
	}
	latest := func(column string) string {
		return `COALESCE((SELECT ` + column + ` FROM attempts WHERE todo_id = $1 AND ` + column + ` <> '' ORDER BY seq DESC LIMIT 1), '')`
	}
	d, err := db.One(ctx, tx, func(d *outbox.Death) []any { return []any{&d.Relay, &d.Summary, &d.Artifact} },
		`SELECT EXISTS (SELECT 1 FROM attempts WHERE todo_id = $1 AND relay), `+latest("summary")+`, `+latest("artifact"), r.id)
	if err != nil {
		return err
	}
	d.TodoID, d.Title, d.Claims = r.id, r.title, r.claims
	d.Cause = fmt.Sprintf(map[Cause]string{
		AttemptsExhausted: "failed %d of %d attempts",
		FailedForGood:     "failed for good at attempt %d of %d",
		LeaseLapsed:       "lost its worker: the lease expired at attempt %d of %d",
		PayloadDamaged:    "has a payload that was damaged on disk, and was stopped at attempt %d of %d",
	}[cause], r.attempt, max(r.maxAttempts, r.attempt))
	q.notifier.Raise(tx, outbox.DeadLetter(r.where(), d))
	return nil
}

// tell puts an event in the outbox by itself, and returns how many sinks will hear of it.
func (q *Queue) tell(ctx context.Context, e outbox.Event) (int, error) {
	var raised *db.Stmt
	err := q.db.Tx(ctx, func(tx *db.Tx) error {
		raised = q.notifier.Raise(tx, e)
		return nil
	})
	if err != nil {
		return 0, err
	}
	return int(raised.Changed), nil
}

// NotifyInput is an agent's message to its owner.
type NotifyInput struct {
	endpoint.Ref
	Title    string        `json:"title" doc:"The whole message. It is cut to one line of 120 characters."`
	Severity sink.Severity `json:"severity,omitempty" enum:"low,normal,high" doc:"The default is normal. high may wake a person."`
	TodoID   string        `json:"todo_id,omitempty" doc:"The todo that it is about, to link to."`
}

// Notified is the result of NotifyOwner.
type Notified struct {
	Sinks int `json:"sinks" doc:"How many sinks will pass it on. With 0, nobody is told."`
}

// NotifyOwner puts a message in the outbox. No reply comes back.
func (q *Queue) NotifyOwner(ctx context.Context, who endpoint.Caller, in NotifyInput) (Notified, error) {
	e, err := q.endpoints.Live(ctx, who, in.Ref)
	if err != nil {
		return Notified{}, err
	}
	where := outbox.Where{OwnerID: e.OwnerID, EndpointID: e.ID, Slug: e.Slug}
	if in.TodoID != "" {
		r, err := find(ctx, q.db, endpoint.Caller{OwnerID: e.OwnerID, Agent: &e}, in.TodoID)
		if err != nil {
			return Notified{}, err
		}
		where = r.where()
	}
	if text.Line(in.Title, 2) == "" {
		return Notified{}, fault.Invalid("title", "must not be empty")
	}
	sinks, err := q.tell(ctx, outbox.FromAgent(where, in.Title, in.Severity, in.TodoID))
	return Notified{sinks}, err
}
