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
func revive(tx *db.Tx, sinkID, state string, now time.Time) {
	tx.Exec(`UPDATE notifications SET state = 'pending', held = TRUE, unconfirmed = 0, send_id = '', due_at = $2, finished_at = NULL
		WHERE id IN (SELECT id FROM notifications WHERE sink_id = $1 AND state = '`+state+`' FOR UPDATE SKIP LOCKED)`, sinkID, now)
}

// reviveAll is for a sink that works, or may work now. Only then are unconfirmed
// rows sent again, since each try repeats the sends that worked.
func reviveAll(tx *db.Tx, sinkID string, now time.Time) {
	revive(tx, sinkID, stateUndeliverable, now)
	revive(tx, sinkID, statePartial, now)
}

// ConnectionRotated tries the sinks on a connection at once, since its new secret may have repaired them.
func (n *Outbox) ConnectionRotated(ctx context.Context, tx *db.Tx, ownerID, connectionID string) error {
	sinks, err := db.All(ctx, tx, (*Sink).fields, selectSinks+`WHERE s.owner_id = $1 AND s.connection_id = $2 ORDER BY s.name`, ownerID, connectionID)
	for _, s := range sinks {
		n.restart(tx, &s)
	}
	return err
}

// restart is resume for a sink that may have been repaired: it is also sent all that it missed.
func (n *Outbox) restart(tx *db.Tx, s *Sink) {
	n.resume(tx, s.ID)
	if s.Enabled {
		reviveAll(tx, s.ID, db.Now(n.Clock))
	}
}

// resume ends a sink's rest, though not a sender's lease, and makes its rows due
// if they wait for a retry or for the budget. Their day of retries starts again.
func (n *Outbox) resume(tx *db.Tx, sinkID string) {
	tx.Exec(`UPDATE sinks SET failures = 0, busy_until = CASE WHEN send_id <> '' THEN busy_until END WHERE id = $1`, sinkID)
	tx.Exec(`UPDATE notifications SET failing_since = NULL, due_at = CASE WHEN due_at > $2 AND (held OR attempts > 0) THEN $2 ELSE due_at END
		WHERE `+unlocked(`(held OR attempts > 0 OR failing_since IS NOT NULL)`), sinkID, n.Clock.Now())
	tx.AfterCommit(n.kick)
}

// lastMissOf is SQL for when a row of a sink last ended undeliverable.
func lastMissOf(sinkID string) string {
	return `(SELECT MAX(finished_at) FROM notifications WHERE sink_id = ` + sinkID + ` AND state = 'undeliverable')`
}

// retryMissed gives a sink that nobody has touched its slow retry, if that is due.
func retryMissed(ctx context.Context, tx *db.Tx, sinkID string, now time.Time) error {
	last, err := db.Value[time.Time](ctx, tx, `SELECT `+lastMissOf("$1"), sinkID)
	if err == nil && !last.IsZero() && now.Sub(last) >= retryMissedAfter {
		revive(tx, sinkID, stateUndeliverable, now)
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
