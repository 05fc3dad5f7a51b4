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
	release := func(tx *db.Tx) {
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
	}
	var ended *db.Stmt
	end := func(rows *change, state string) {
		outcome, ended = state, rows.update(`state = $3, last_error = $4, finished_at = $5, due_at = NULL, quiet = FALSE, fold_key = NULLIF(fold_key, dedup_key)`,
			state, result.Class, now)
	}
	var b *backlog
	again := func(unconfirmed int) {
		b.rows(mine, d.id).update(`due_at = $3, quiet = FALSE, last_error = $4, unconfirmed = unconfirmed + $5`,
			now.Add(backoff.After(attempts, firstRetry, longestRetry)), result.Class, unconfirmed)
	}
	err = n.DB.Tx(ctx, func(tx *db.Tx) (err error) {
		if b, err = n.backlogOf(ctx, tx, &d.sink); err != nil {
			return err
		}
		if !b.crowded {
			release(tx)
		}
		switch result.Outcome {
		case sink.Sent:
			end(b.rows(mine, d.id), stateSent)
			b.reviveAll(now)
		case sink.Refused:
			end(b.rows(mine, d.id), stateUndeliverable)
		case sink.Unconfirmed:
			again(1)
			end(b.rows(pendingOf+`unconfirmed >= $2`, maxUnconfirmed), statePartial)
		case sink.Later:
			again(0)
			// The day is one of trying. It starts at a failure, not at the event, and
			// starts again if no server was there to try. What quiet hours hold is not being tried.
			unattended := !d.sink.busyUntil.IsZero() && now.Sub(d.sink.busyUntil) > unattendedAfter
			b.rows(pendingOf+`NOT quiet AND (failing_since IS NULL OR $2)`, unattended).unlocked().update(`failing_since = $3`, now)
			end(b.rows(pendingOf+`NOT quiet AND failing_since <= $2`, now.Add(-giveUpAfter)).unlocked(), stateUndeliverable)
		}
		return nil
	})
	// The lease goes last, or another replica would send the rows that are yet to be ended.
	if err == nil && b.crowded {
		b.sendID = d.id
		if _, err = b.run(ctx); err == nil {
			err = n.DB.Tx(ctx, func(tx *db.Tx) error {
				release(tx)
				return nil
			})
		}
	}
	if err == nil && ended.Changed == 0 && (result.Outcome == sink.Later || result.Outcome == sink.Unconfirmed) {
		outcome = outcomeRetry
	}
	return outcome, err
}
