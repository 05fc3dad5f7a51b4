package queue

import (
	"context"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/secret"
)

// Origin is the delivery that a todo was made of.
type Origin struct {
	// WebhookID is empty for a todo that its owner added, whatever its subject says.
	WebhookID, EventID, Subject string
	PayloadSize                 int
}

// Origin returns that of a todo that the caller reaches.
func (q *Queue) Origin(ctx context.Context, who access.Caller, todoID string) (Origin, error) {
	r, err := find(ctx, q.DB, who, todoID)
	o := Origin{EventID: r.eventID, Subject: r.subject, PayloadSize: r.payloadSize}
	if err == nil && r.trust != event.ByOwner {
		o.WebhookID, err = db.Value[string](ctx, q.DB, `SELECT origin_id FROM events WHERE id = $1`, r.eventID)
	}
	return o, err
}

// CheckLease refuses unless the token is that of the todo's open attempt, and its lease has time left.
func (q *Queue) CheckLease(ctx context.Context, who access.Caller, todoID, token string) error {
	r, err := find(ctx, q.DB, who, todoID)
	if err != nil {
		return err
	}
	l, err := db.One(ctx, q.DB, (*lease).fields, selectLeases+`WHERE todo_id = $1 AND token_hash = $2`, r.id, secret.Hash(token))
	switch {
	case err != nil:
		return db.Or(err, errNotItsToken)
	case l.outcome != "":
		return l.ended(&r)
	}
	return q.checkTimeLeft(ctx, &r, l)
}
