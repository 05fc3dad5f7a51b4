package outbox

import (
	"context"
	"errors"
	"time"

	"github.com/switchboard/switchboard/internal/alert/sink"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/id"
	"github.com/switchboard/switchboard/internal/platform/secret"
)

const (
	// sendLease outlasts sendTimeout. It is how long a crash delays a sink.
	sendLease = 30 * time.Second
	// shownTitles is how many rows a coalesced message names.
	shownTitles = 5
)

// dispatch is one message on its way: the rows of a sink that carry its id.
type dispatch struct {
	id     string
	sink   Sink
	target target
	// first is the first of its rows, most severe first, and tallies counts them all.
	first   []Notification
	tallies []tally
}

type tally struct {
	kind                         Type
	rows, keys, events, attempts int
}

// pendingOf is the start of a condition on one sink's pending rows.
const pendingOf = `sink_id = $1 AND state = 'pending' AND `

// unlocked is a condition on those of a sink's pending rows that nobody has locked.
// Waiting for a row that a delivery is folding into could deadlock with ingest.
func unlocked(where string) string {
	return `id IN (SELECT id FROM notifications WHERE ` + pendingOf + where + ` FOR UPDATE SKIP LOCKED)`
}

// dueOf is a condition on one sink's rows that are due at $2. It leaves out the
// state, so that it goes by the index of due times and passes no deferred row.
const dueOf = `sink_id = $1 AND due_at <= $2`

// budgeted is a condition that leaves out digests, except those that were missed
// and are now counted with the rest.
const budgeted = `(held OR type <> '` + string(TypeDigest) + `')`

// claim takes the sink's lease and its next message, or returns nil. The lease
// lets only one replica at a time spend the sink's budget.
func (n *Outbox) claim(ctx context.Context, sinkID string) (claimed *dispatch, err error) {
	err = n.DB.Tx(ctx, func(tx *db.Tx) error {
		s, err := db.One(ctx, tx, (*Sink).fields, selectSinks+`WHERE s.id = $1 FOR UPDATE OF s`, sinkID)
		now := db.Now(n.Clock)
		if err != nil || !s.Enabled || s.busyUntil.After(now) {
			return db.Or(err, nil)
		}
		target, err := n.open(ctx, tx, &s)
		if errors.Is(err, secret.ErrLost) {
			awaitSecret(tx, sinkID, now)
			return nil
		} else if err != nil {
			return err
		}
		if err := retryMissed(ctx, tx, sinkID, now); err != nil {
			return err
		}
		if err := spaceQuarantines(ctx, tx, sinkID, now); err != nil {
			return err
		}
		which, arg, err := n.choose(ctx, tx, &s, now)
		if err != nil {
			return db.Or(err, nil)
		}
		d := &dispatch{id: id.New("sd", now), sink: s, target: target}
		tx.Exec(`UPDATE sinks SET send_id = $2, busy_until = $3 WHERE id = $1`, sinkID, d.id, now.Add(sendLease))
		// From here on a new event starts a new row, and does not wait for the call.
		tx.Exec(`UPDATE notifications SET send_id = $3, attempts = attempts + 1, fold_key = NULLIF(fold_key, dedup_key), due_at = $4
			WHERE `+pendingOf+which, sinkID, arg, d.id, now)
		if err := n.load(ctx, tx, d); err != nil {
			return err
		}
		if len(d.first) == 0 {
			return db.ErrNoRows // a sender whose lease had run out has just ended them
		}
		if d.first[0].Type != TypeDigest || d.first[0].Deferred {
			sendLog(sinkID).record(tx, d.id, now)
		}
		claimed = d
		return nil
	})
	return claimed, db.Or(err, nil)
}

// spaceQuarantines puts off the rows about webhooks that had a message lately.
// It also locks the rest, in the order in which a group commit folds into them.
func spaceQuarantines(ctx context.Context, tx *db.Tx, sinkID string, now time.Time) error {
	type row struct {
		id   string
		last time.Time
	}
	rows, err := db.All(ctx, tx, func(r *row) []any { return []any{&r.id, &r.last} },
		`SELECT id, (SELECT MAX(finished_at) FROM notifications sent
			WHERE sent.sink_id = n.sink_id AND sent.dedup_key = n.dedup_key AND sent.state <> 'undeliverable')
		FROM notifications n WHERE `+dueOf+` AND type = $3 ORDER BY dedup_key FOR UPDATE`, sinkID, now, TypeQuarantined)
	for _, r := range rows {
		if at := r.last.Add(quarantineGap); at.After(now) {
			tx.Exec(`UPDATE notifications SET due_at = $2, held = FALSE WHERE id = $1`, r.id, at)
		}
	}
	return err
}

// choose defers what the budget has no room for, and returns a condition,
// with its $2, for the rows of the next message. If there are none it returns
// db.ErrNoRows.
func (n *Outbox) choose(ctx context.Context, tx *db.Tx, s *Sink, now time.Time) (which string, arg any, err error) {
	sent, err := sendLog(s.ID).recent(ctx, tx, now)
	if err != nil {
		return "", nil, err
	}
	// The operator may have lowered the ceiling since the budget was set.
	budget := Budget{min(s.Budget.PerHour, n.MaxPerHour), s.Budget.PerMinute}
	leastOpen := 0 // the lowest rank that has room
	for _, severity := range sink.Severities {
		share := budget
		if severity != sink.High {
			share = budget.ordinary()
		}
		if opens := share.opensAt(sent, now); opens.After(now) {
			leastOpen = severity.Rank() + 1
			tx.Exec(`UPDATE notifications SET held = TRUE, due_at = $4 WHERE `+dueOf+` AND severity = $3 AND `+budgeted,
				s.ID, now, severity.Rank(), opens)
		}
	}
	// A row may have been raised since those were deferred, so ask for the rank again.
	// A row that has failed goes last, so that one which a service always
	// fails on cannot block the others.
	type candidate struct {
		key      string
		deferred bool
	}
	next, err := db.One(ctx, tx, func(c *candidate) []any { return []any{&c.key, &c.deferred} },
		`SELECT dedup_key, held FROM notifications WHERE `+dueOf+` AND (severity >= $3 OR NOT `+budgeted+`)
		ORDER BY attempts, severity DESC, held DESC, created_at, id LIMIT 1`, s.ID, now, leastOpen)
	if err != nil || !next.deferred {
		// A row stops folding at its first try, so an outage leaves several with one key.
		return `dedup_key = $2`, next.key, err
	}
	// All that was deferred goes at once, with whatever has come since.
	return `(held OR due_at <= $2) AND ` + budgeted, now, nil
}

func (n *Outbox) load(ctx context.Context, tx *db.Tx, d *dispatch) (err error) {
	if d.sink.Subscriptions, err = subscriptionsOf(ctx, tx, d.sink.ID); err != nil {
		return err
	}
	// Of equal severity, what an agent chose to say goes after what died.
	d.first, err = notifications(ctx, tx, `WHERE n.sink_id = $1 AND n.state = 'pending' AND n.send_id = $2
		ORDER BY n.severity DESC, n.type = $3, n.created_at, n.id LIMIT $4`, d.sink.ID, d.id, TypeOwnerNotify, shownTitles)
	if err != nil {
		return err
	}
	// A person reads an exhausted relay as one more dead letter.
	d.tallies, err = db.All(ctx, tx, func(t *tally) []any { return []any{&t.kind, &t.rows, &t.keys, &t.events, &t.attempts} },
		`SELECT CASE WHEN type = $3 THEN $4 ELSE type END AS kind, COUNT(*), COUNT(DISTINCT dedup_key), SUM(count), MAX(attempts)
		FROM notifications WHERE `+pendingOf+`send_id = $2
		GROUP BY 1 ORDER BY MAX(severity) DESC, SUM(count) DESC, kind`, d.sink.ID, d.id, TypeRelayExhausted, TypeDeadLettered)
	return err
}
