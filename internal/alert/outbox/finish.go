package outbox

import (
	"context"
	"time"

	"github.com/switchboard/switchboard/internal/alert/sink"
	"github.com/switchboard/switchboard/internal/platform/backoff"
	"github.com/switchboard/switchboard/internal/platform/db"
)

const (
	firstRetry      = 5 * time.Second
	longestRetry    = 10 * time.Minute
	giveUpAfter     = 24 * time.Hour
	unattendedAfter = 6 * longestRetry
	// maxUnconfirmed is low because each try repeats the sends that worked.
	maxUnconfirmed = 3

	outcomeRetry = "retry"
)

// finish records a call, and gives up the sink's lease. It returns the outcome
// for the metrics. If the lease ran out and another sender has taken the rows,
// they no longer carry this call's id, and are left alone.
func (n *Outbox) finish(ctx context.Context, d *dispatch, result sink.Result) (outcome string, err error) {
	const mine = pendingOf + `send_id = $2`
	now := db.Now(n.Clock)
	attempts := 0
	for _, t := range d.tallies {
		attempts = max(attempts, t.attempts)
	}
	var ended *db.Stmt
	end := func(tx *db.Tx, state, where string, arg any) {
		outcome, ended = state, db.Statement(`UPDATE notifications SET state = $3, last_error = $4, finished_at = $5, due_at = NULL,
			fold_key = NULLIF(fold_key, dedup_key) WHERE `+where, d.sink.ID, arg, state, result.Class, now)
		tx.Add(ended)
	}
	err = n.DB.Tx(ctx, func(tx *db.Tx) error {
		rest, failures := time.Time{}, 0
		if result.Outcome == sink.Later {
			// The whole sink rests, so an outage does not cost a call per row. Only a
			// message's first failure lengthens the rest, as the fault may be in the
			// message; and any that costs budget, which must outlast the outage.
			failures = d.sink.failures
			if attempts == 1 || !result.Free {
				failures++
			}
			rest = now.Add(backoff.After(failures, firstRetry, longestRetry))
		}
		tx.Exec(`UPDATE sinks SET send_id = '', busy_until = $3, failures = $4, last_error = $5,
			last_sent_at = CASE WHEN $5 = '' THEN $6 ELSE last_sent_at END WHERE id = $1 AND send_id = $2`,
			d.sink.ID, d.id, rest, failures, result.Class, now)
		if result.Free {
			tx.Exec(`DELETE FROM sends WHERE id = $1`, d.id)
		}
		again := func(unconfirmed int) {
			tx.Exec(`UPDATE notifications SET due_at = $3, last_error = $4, unconfirmed = unconfirmed + $5 WHERE `+mine,
				d.sink.ID, d.id, now.Add(backoff.After(attempts, firstRetry, longestRetry)), result.Class, unconfirmed)
		}
		switch result.Outcome {
		case sink.Sent:
			end(tx, stateSent, mine, d.id)
			reviveAll(tx, d.sink.ID, now)
		case sink.Refused:
			end(tx, stateUndeliverable, mine, d.id)
		case sink.Unconfirmed:
			again(1)
			end(tx, statePartial, pendingOf+`unconfirmed >= $2`, maxUnconfirmed)
		case sink.Later:
			again(0)
			// The day is one of trying. It starts at a failure, not at the event, and
			// starts again if no server was there to try.
			unattended := !d.sink.busyUntil.IsZero() && now.Sub(d.sink.busyUntil) > unattendedAfter
			tx.Exec(`UPDATE notifications SET failing_since = $2 WHERE `+unlocked(`(failing_since IS NULL OR $3)`), d.sink.ID, now, unattended)
			end(tx, stateUndeliverable, unlocked(`failing_since <= $2`), now.Add(-giveUpAfter))
		}
		return nil
	})
	if err == nil && ended.Changed == 0 && (result.Outcome == sink.Later || result.Outcome == sink.Unconfirmed) {
		outcome = outcomeRetry
	}
	return outcome, err
}
