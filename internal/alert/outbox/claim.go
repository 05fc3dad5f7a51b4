package outbox

import (
	"cmp"
	"context"
	"errors"
	"strconv"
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

// dueOf is a condition on one sink's rows that are due at $2. It leaves out the
// state, so that it goes by the index of due times and passes no deferred row.
const dueOf = `sink_id = $1 AND due_at <= $2`

// soonest is the first batch of those rows, which is all that a transaction may read.
var soonest = `(SELECT id, type, severity, dedup_key, held, attempts, created_at FROM notifications
	WHERE ` + dueOf + ` ORDER BY due_at LIMIT ` + strconv.Itoa(batchRows) + `) AS soonest`

// budgeted is a condition that leaves out digests, except those that were missed, or
// overtaken in quiet hours, and are now counted with the rest.
const budgeted = `(held OR type <> '` + string(TypeDigest) + `')`

// claim takes the sink's lease and its next message, or returns nil. The lease
// lets only one replica at a time spend the sink's budget.
func (n *Outbox) claim(ctx context.Context, sinkID string) (d *dispatch, err error) {
	n.resuming.Enter(sinkID)()
	var b *backlog
	err = n.DB.Tx(ctx, func(tx *db.Tx) error {
		s, err := db.One(ctx, tx, (*Sink).fields, selectSinks+`WHERE s.id = $1 FOR UPDATE OF s`, sinkID)
		if err != nil || !s.Enabled || s.busyUntil.After(db.Now(n.Clock)) {
			return db.Or(err, nil)
		}
		if b, err = n.backlogOf(ctx, tx, &s); err != nil {
			return err
		}
		if d, err = b.take(ctx); err != nil || d == nil || b.crowded {
			return err
		}
		if err := d.load(ctx, tx); err != nil {
			return err
		}
		d.charge(tx, db.Now(n.Clock))
		return nil
	})
	if err == nil && b != nil && b.crowded {
		err = b.takeInBatches(ctx, d)
	}
	if err != nil {
		return nil, db.Or(err, nil)
	}
	return d, nil
}

// take leases the sink and marks the rows of its next message, or returns nil.
func (b *backlog) take(ctx context.Context) (*dispatch, error) {
	tx, s, now := b.tx, b.sink, db.Now(b.Clock)
	target, err := b.open(ctx, tx, s)
	if errors.Is(err, secret.ErrLost) {
		awaitSecret(tx, s.ID, now)
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if err := b.retryMissed(ctx, now); err != nil {
		return nil, err
	}
	if err := spaceQuarantines(ctx, tx, s.ID, now); err != nil {
		return nil, err
	}
	which, arg, err := b.choose(ctx, now)
	if err != nil {
		return nil, db.Or(err, nil)
	}
	d := &dispatch{id: id.New("sd", now), sink: *s, target: target}
	b.sendID = d.id
	tx.Exec(`UPDATE sinks SET send_id = $2, busy_until = $3 WHERE id = $1`, s.ID, d.id, now.Add(sendLease))
	// From here on a new event starts a new row, and does not wait for the call.
	b.rows(pendingOf+which, arg).update(`send_id = $3, attempts = attempts + 1, fold_key = NULLIF(fold_key, dedup_key), due_at = $4`, d.id, now)
	d.sink.Subscriptions, err = subscriptionsOf(ctx, tx, s.ID)
	return d, err
}

// takeInBatches is the rest of a claim on a crowded sink. d is nil if take found no message.
func (b *backlog) takeInBatches(ctx context.Context, d *dispatch) error {
	changed, err := b.run(ctx)
	if d == nil && changed {
		b.kick() // take has not seen what was revived, or what lay behind those that were deferred
	}
	if err != nil || d == nil {
		return err
	}
	if err := d.load(ctx, b.DB); err != nil {
		return err
	}
	return b.DB.Tx(ctx, func(tx *db.Tx) error {
		b.renewLease(tx)
		d.charge(tx, db.Now(b.Clock))
		return nil
	})
}

// charge counts the message against the sink's budget, unless it is a digest that is on time.
func (d *dispatch) charge(tx *db.Tx, now time.Time) {
	if d.first[0].Type != TypeDigest || d.first[0].Deferred {
		sendLog(d.sink.ID).record(tx, d.id, now)
	}
}

// spaceQuarantines puts off the rows about webhooks that had a message lately.
// It also locks the rest, in the order in which a group commit folds into them.
// That order is an expression, or the planner would walk the index of all keys for it.
func spaceQuarantines(ctx context.Context, tx *db.Tx, sinkID string, now time.Time) error {
	type row struct {
		id   string
		last time.Time
	}
	rows, err := db.All(ctx, tx, func(r *row) []any { return []any{&r.id, &r.last} },
		`SELECT id, (SELECT MAX(finished_at) FROM notifications sent
			WHERE sent.sink_id = n.sink_id AND sent.dedup_key = n.dedup_key AND sent.state <> 'undeliverable')
		FROM notifications n WHERE id IN (SELECT id FROM `+soonest+` WHERE type = $3) ORDER BY dedup_key || '' FOR UPDATE OF n`, sinkID, now, TypeQuarantined)
	for _, r := range rows {
		if at := r.last.Add(quarantineGap); at.After(now) {
			tx.Exec(`UPDATE notifications SET due_at = $2, held = FALSE, quiet = FALSE WHERE id = $1`, r.id, at)
		}
	}
	return err
}

// choose defers what quiet hours or the budget have no room for, and returns a condition,
// with its $2, for the rows of the next message. If there are none it returns
// db.ErrNoRows.
func (b *backlog) choose(ctx context.Context, now time.Time) (which string, arg any, err error) {
	tx, s := b.tx, b.sink
	sent, err := sendLog(s.ID).recent(ctx, tx, now)
	if err != nil {
		return "", nil, err
	}
	// The operator may have lowered the ceiling since the budget was set.
	budget := Budget{min(s.Budget.PerHour, b.MaxPerHour), s.Budget.PerMinute}
	leastOpen := 0 // the lowest rank that has room
	leastRank := b.hold(now)
	for _, severity := range sink.Severities[leastRank:] {
		share := budget
		if severity != sink.High {
			share = budget.ordinary()
		}
		if opens := share.opensAt(sent, now); opens.After(now) {
			leastOpen = severity.Rank() + 1
			b.rows(dueOf+` AND severity = $3 AND `+budgeted, now, severity.Rank()).update(`held = TRUE, due_at = $4`, opens)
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
		`SELECT dedup_key, held FROM `+soonest+` WHERE severity >= $4 AND (severity >= $3 OR NOT `+budgeted+`)
		ORDER BY attempts, severity DESC, held DESC, created_at, id LIMIT 1`, s.ID, now, leastOpen, leastRank)
	if err != nil || !next.deferred {
		// A row stops folding at its first try, so an outage leaves several with one key.
		return `dedup_key = $2`, next.key, err
	}
	// All that was deferred goes at once, with whatever has come since, unless quiet hours hold it.
	return `(held OR due_at <= $2) AND ` + budgeted + ` AND severity >= ` + strconv.Itoa(leastRank), now, nil
}

// load reads what the message says. It returns db.ErrNoRows if a sender whose lease had run out has just ended its rows.
func (d *dispatch) load(ctx context.Context, q db.Querier) (err error) {
	// Of equal severity, what an agent chose to say goes after what died.
	d.first, err = notifications(ctx, q, `WHERE n.sink_id = $1 AND n.state = 'pending' AND n.send_id = $2
		ORDER BY n.severity DESC, n.type = $3, n.created_at, n.id LIMIT $4`, d.sink.ID, d.id, TypeOwnerNotify, shownTitles)
	if err != nil || len(d.first) == 0 {
		return cmp.Or(err, db.ErrNoRows)
	}
	// A person reads an exhausted relay as one more dead letter.
	d.tallies, err = db.All(ctx, q, func(t *tally) []any { return []any{&t.kind, &t.rows, &t.keys, &t.events, &t.attempts} },
		`SELECT CASE WHEN type = $3 THEN $4 ELSE type END AS kind, COUNT(*), COUNT(DISTINCT dedup_key), SUM(count), MAX(attempts)
		FROM notifications WHERE `+pendingOf+`send_id = $2
		GROUP BY 1 ORDER BY MAX(severity) DESC, SUM(count) DESC, kind`, d.sink.ID, d.id, TypeRelayExhausted, TypeDeadLettered)
	return err
}
