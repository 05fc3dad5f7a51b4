package outbox

import (
	"context"
	"slices"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
)

// retryMissedAfter is how long a sink is left alone once a row has ended undeliverable.
const retryMissedAfter = 15 * time.Minute

// revive makes a sink's rows that ended in a state pending again. They are deferred,
// so that one message counts them all. Their day of retries does not start again:
// if that has run out, one more failure ends them.
func (b *backlog) revive(state string, now time.Time) {
	b.rows(`sink_id = $1 AND state = '`+state+`'`).unlocked().
		update(`state = 'pending', held = TRUE, unconfirmed = 0, send_id = '', due_at = $2, finished_at = NULL`, now)
}

// reviveAll is for a sink that works, or may work now. Only then are unconfirmed
// rows sent again, since each try repeats the sends that worked.
func (b *backlog) reviveAll(now time.Time) {
	b.revive(stateUndeliverable, now)
	b.revive(statePartial, now)
}

// ConnectionRotated tries the sinks on a connection at once, since its new secret may have repaired them.
func (n *Outbox) ConnectionRotated(ctx context.Context, tx *db.Tx, ownerID, connectionID string) error {
	sinks, err := db.All(ctx, tx, (*Sink).fields, selectSinks+`WHERE s.owner_id = $1 AND s.connection_id = $2 ORDER BY s.name`, ownerID, connectionID)
	for i := 0; err == nil && i < len(sinks); i++ {
		err = n.resume(ctx, tx, &sinks[i], withMissed)
	}
	return err
}

// withMissed is for a sink that may have been repaired: it is also sent all that it missed.
const withMissed = true

// resume ends a sink's rest, though not a sender's lease, and makes its rows due
// if they wait for a retry, the budget or quiet hours. Their day of retries starts again.
func (n *Outbox) resume(ctx context.Context, tx *db.Tx, s *Sink, missedToo bool) error {
	now := db.Now(n.Clock)
	tx.Exec(`UPDATE sinks SET failures = 0, busy_until = CASE WHEN send_id <> '' THEN busy_until END WHERE id = $1`, s.ID)
	b, err := n.backlogOf(ctx, tx, s)
	if err != nil {
		return err
	}
	b.rows(pendingOf+`(failing_since IS NOT NULL OR due_at > $2 AND (held OR quiet OR attempts > 0))`, now).unlocked().
		update(`failing_since = NULL, due_at = CASE WHEN due_at > $2 AND (held OR quiet OR attempts > 0) THEN $2 ELSE due_at END`)
	if missedToo && s.Enabled {
		b.reviveAll(now)
	}
	// A row that an event was folding into has been passed over, and quiet hours that are gone
	// could keep it for days. After the commit it is safe to wait for it.
	passedOver := &backlog{Outbox: n, sink: s, crowded: true}
	passedOver.rows(`sink_id = $1 AND due_at > $2 AND quiet`, now).update(`due_at = $2`)
	b.noted = append(b.noted, passedOver.noted...)
	tx.AfterCommit(func() {
		defer n.kick()
		defer n.resuming.Enter(s.ID)()
		if _, err := b.run(context.WithoutCancel(ctx)); err != nil { // the rest are tried at their own times
			n.Log.Error("cannot make a sink's notifications due", "sink", s.ID, "error", err)
		}
	})
	return nil
}

// lastMissOf is SQL for when a row of a sink last ended undeliverable.
func lastMissOf(sinkID string) string {
	return `(SELECT MAX(finished_at) FROM notifications WHERE sink_id = ` + sinkID + ` AND state = 'undeliverable')`
}

// retryMissed gives a sink that nobody has touched its slow retry, if that is due.
func (b *backlog) retryMissed(ctx context.Context, now time.Time) error {
	last, err := db.Value[time.Time](ctx, b.tx, `SELECT `+lastMissOf("$1"), b.sink.ID)
	if err == nil && !last.IsZero() && now.Sub(last) >= retryMissedAfter {
		b.revive(stateUndeliverable, now)
	}
	return err
}

// aboutContent is the failures with which a service, or a filter in front of it,
// may turn down what a message says.
var aboutContent = []string{"http_400", "http_403", "http_406", "http_413", "http_415", "http_422", "http_424", "http_451", "http_500"}

// onlyCounted reports whether a row's words are left out of its message, since
// they may be why it failed, and would take the other rows down with it.
func (r Notification) onlyCounted() bool {
	return r.Deferred && slices.Contains(aboutContent, r.LastError)
}
