package outbox

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/alert/sink"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/page"
)

// The states of a row. It is pending until it ends, even while it is being sent.
const (
	statePending       = "pending"
	stateSent          = "sent"
	statePartial       = "partial"
	stateUndeliverable = "undeliverable"
)

// Notification is a row of the outbox: one or more like events, for one sink.
type Notification struct {
	ID            string        `json:"id"`
	Sink          string        `json:"sink" doc:"The sink's name."`
	Type          Type          `json:"event_type"`
	Severity      sink.Severity `json:"severity"`
	Title         string        `json:"title"`
	Count         int           `json:"count" doc:"How many events it stands for."`
	State         string        `json:"state" enum:"pending,sent,partial,undeliverable" doc:"partial means not confirmed: Apprise may have reached some of its targets."`
	Deferred      bool          `json:"held" doc:"The budget or quiet hours deferred it, or the sink missed it, so it goes in one message with the others."`
	Quiet         bool          `json:"quiet,omitempty" doc:"Quiet hours have held it, and it has not been tried since."`
	Attempts      int           `json:"attempts"`
	LastError     string        `json:"last_error,omitempty" doc:"A class, never the service's text."`
	CreatedAt     time.Time     `json:"created_at"`
	LastEventAt   time.Time     `json:"last_event_at"`
	NextAttemptAt time.Time     `json:"next_attempt_at,omitzero" doc:"Not before this."`
	FinishedAt    time.Time     `json:"finished_at,omitzero"`

	ownerID, sinkID string
	rank            int
	subject         subject
	excerpt         bool
}

const selectNotifications = `SELECT n.id, s.name, n.type, n.severity, n.subject, n.count, n.state, n.held, n.quiet, n.attempts, n.last_error,
	n.created_at, n.last_event_at, n.due_at, n.finished_at, s.owner_id, n.sink_id, n.excerpt
	FROM notifications n JOIN sinks s ON s.id = n.sink_id `

func (r *Notification) fields() []any {
	return []any{&r.ID, &r.Sink, &r.Type, &r.rank, db.JSON(&r.subject), &r.Count, &r.State, &r.Deferred, &r.Quiet, &r.Attempts, &r.LastError,
		&r.CreatedAt, &r.LastEventAt, &r.NextAttemptAt, &r.FinishedAt, &r.ownerID, &r.sinkID, &r.excerpt}
}

func notifications(ctx context.Context, q db.Querier, where string, args ...any) ([]Notification, error) {
	rows, err := db.All(ctx, q, (*Notification).fields, selectNotifications+where, args...)
	for i := range rows {
		rows[i].Severity, rows[i].Title = sink.Severities[rows[i].rank], rows[i].subject.Title
	}
	return rows, err
}

// LogInput picks a page of notifications.
type LogInput struct {
	State string `json:"state,omitempty" enum:"pending,sent,partial,undeliverable"`
	Sink  string `json:"sink,omitempty" doc:"Only this sink's, by name or id."`
	page.Request
}

// Log is a page of notifications.
type Log struct {
	Notifications []Notification `json:"notifications"`
	page.Next
}

// Notifications returns the owner's outbox, newest first.
func (n *Outbox) Notifications(ctx context.Context, who access.Caller, in LogInput) (Log, error) {
	beforeID, beforeTime, err := in.Before()
	if err != nil {
		return Log{}, err
	}
	sinkIDs, err := db.Values[string](ctx, n.DB, `SELECT id FROM sinks WHERE owner_id = $1 AND $2 IN ('', id, name)`, who.OwnerID(), strings.ToLower(in.Sink))
	if err != nil {
		return Log{}, err
	}
	if in.Sink != "" && len(sinkIDs) == 0 {
		return Log{}, fault.Missing("sink")
	}
	rows := []Notification{}
	for _, sinkID := range sinkIDs {
		for _, state := range []string{statePending, stateSent, statePartial, stateUndeliverable} {
			if in.State != "" && in.State != state {
				continue
			}
			found, err := notifications(ctx, n.DB, `WHERE n.sink_id = $1 AND n.state = $2 AND n.created_at <= $3 AND (n.created_at < $3 OR n.id < $4)
				ORDER BY n.created_at DESC, n.id DESC LIMIT $5`, sinkID, state, beforeTime, beforeID, in.Fetch())
			if err != nil {
				return Log{}, err
			}
			rows = append(rows, found...)
		}
	}
	rows, next := page.Merge(in.Request, rows, func(r Notification) string { return r.ID })
	return Log{rows, next}, nil
}

// About returns the latest notifications about a todo or a delivery. One that
// folded into an earlier row is found only by what that row began with.
func (n *Outbox) About(ctx context.Context, todoOrEventID string, limit int) ([]Notification, error) {
	return notifications(ctx, n.DB, `WHERE n.about_id = $1 AND n.about_id <> '' ORDER BY n.created_at DESC LIMIT $2`, todoOrEventID, limit)
}

// AboutRevocation returns those about an endpoint's work dying with it.
func (n *Outbox) AboutRevocation(ctx context.Context, endpointID string) ([]Notification, error) {
	return notifications(ctx, n.DB, `WHERE n.dedup_key = $1`, revokedKey(endpointID))
}

// NotificationRef picks a notification.
type NotificationRef struct {
	ID string `json:"id" doc:"The notification's id."`
}

// Retry sends an undeliverable or unconfirmed notification again, with another day to do it in.
func (n *Outbox) Retry(ctx context.Context, who access.Caller, in NotificationRef) (Notification, error) {
	find := func(q db.Querier) (Notification, error) {
		rows, err := notifications(ctx, q, `WHERE n.id = $1 AND s.owner_id = $2`, in.ID, who.OwnerID())
		if len(rows) == 0 || err != nil {
			return Notification{}, cmp.Or[error](err, fault.Missing("notification"))
		}
		return rows[0], nil
	}
	var r Notification
	err := n.DB.Tx(ctx, func(tx *db.Tx) (err error) {
		if r, err = find(tx); err != nil {
			return err
		}
		if r.State != stateUndeliverable && r.State != statePartial {
			return fault.New(fault.Conflict, "the notification is %s; only an undeliverable or partial one can be retried", r.State)
		}
		if err := n.resume(ctx, tx, &Sink{ID: r.sinkID, ownerID: r.ownerID}, !withMissed); err != nil {
			return err
		}
		tx.Exec(`UPDATE notifications SET state = 'pending', held = FALSE, attempts = 0, unconfirmed = 0, send_id = '',
			failing_since = NULL, due_at = $2, finished_at = NULL WHERE id = $1 AND state = $3`, r.ID, n.Clock.Now(), r.State)
		r, err = find(tx)
		return err
	})
	return r, err
}
