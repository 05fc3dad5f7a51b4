package outbox

import (
	"context"
	"time"

	"github.com/switchboard/switchboard/internal/alert/sink"
	"github.com/switchboard/switchboard/internal/platform/db"
)

const (
	// FailingCheckEvery is how often CheckFailing should run.
	FailingCheckEvery = 5 * time.Second
	failingAfter      = time.Hour
)

// ofTheSink is a condition on the rows that can make the sink s fail. An alert about a
// failing sink never can, so each such alert takes a failure of some other, and two
// broken sinks cannot set each other off.
const ofTheSink = ` FROM notifications WHERE sink_id = s.id AND type <> '` + string(TypeSinkFailing) + `' AND state = `

// hasRow is not EXISTS, for which PostgreSQL would read the rows of every sink.
func hasRow(state string) string { return `((SELECT 1` + ofTheSink + state + ` LIMIT 1) IS NOT NULL)` }

// hasFailed takes the time an hour ago, and how long a sink must have been tried for. A sink's rest shows when it last failed, so
// one that was not tried for most of the hour, as while the server was down, is left out. So is an old refusal, until its slow retry.
// The oldest row cannot speak for the others, since quiet hours may have stopped its count.
var hasFailed = `s.enabled AND NOT s.failing AND s.last_error <> '' AND (` + hasRow(`'undeliverable' AND finished_at > $1`) + `
	OR s.last_error = '` + classSecretLost + `' AND ` + hasRow(`'pending'`) + `
	OR s.send_id = '' AND ` + hasRow(`'pending' AND failing_since <= $1 AND failing_since <= s.busy_until - $2`) + `)`

// hasRecovered waits for all that the sink missed, or one that takes some messages and refuses others would fail anew at each.
var hasRecovered = `s.failing AND s.last_error = '' AND NOT ` + hasRow(`'undeliverable'`) + ` AND NOT ` + hasRow(`'pending' AND last_error <> ''`)

// CheckFailing alerts an owner's other sinks to one that fails, once until it works again.
func (n *Outbox) CheckFailing(ctx context.Context) error {
	type troubled struct {
		id                         string
		failing, failed, recovered bool
	}
	anHourAgo, leastTried := db.Now(n.Clock).Add(-failingAfter), (failingAfter - longestRetry).Microseconds()
	sinks, err := db.All(ctx, n.DB, func(t *troubled) []any { return []any{&t.id, &t.failing, &t.failed, &t.recovered} },
		`SELECT id, failing AND enabled, `+hasFailed+`, `+hasRecovered+` FROM sinks s WHERE failing OR last_error <> ''`, anHourAgo, leastTried)
	if err != nil {
		return err
	}
	failing := 0
	for _, t := range sinks {
		switch {
		case t.failed:
			err = n.DB.Tx(ctx, func(tx *db.Tx) error { return n.callFailing(ctx, tx, t.id) })
		case t.recovered:
			_, err = n.DB.Exec(ctx, `UPDATE sinks SET failing = FALSE WHERE id = $1 AND last_error = ''`, t.id)
		}
		if err != nil {
			return err
		}
		if t.failed || t.failing && !t.recovered {
			failing++
		}
	}
	n.metrics.failing.Set(float64(failing))
	return nil
}

func (n *Outbox) callFailing(ctx context.Context, tx *db.Tx, sinkID string) error {
	s, err := db.One(ctx, tx, (*Sink).fields, selectSinks+`WHERE s.id = $1 AND NOT s.failing AND s.last_error <> '' FOR UPDATE OF s`, sinkID)
	if err != nil {
		return db.Or(err, nil)
	}
	tx.Exec(`UPDATE sinks SET failing = TRUE WHERE id = $1`, s.ID)
	n.Raise(tx, Event{
		Where: Where{OwnerID: s.ownerID}, kind: TypeSinkFailing, severity: sink.High, key: "failing " + s.ID, about: s.ID,
		subject: subject{
			Heading: "Alerts are not getting through · " + s.Name, Title: "alerts not getting through to " + s.Name, Path: "/settings/notifications",
			Text: "Switchboard cannot send your alerts to " + Quote(s.Name) + " (" + s.Kind + "). It keeps them, and sends them once that works.\n" +
				"Cause: " + whyFailing(s.Kind, s.LastError) + ".\nWhen that is fixed, run: switchboard sink test " + s.Name,
		},
	})
	return nil
}

func whyFailing(kindName, class string) string {
	if class == classSecretLost {
		return "its secret was lost with the server's encryption key; give it again"
	}
	kind, err := sink.Lookup(kindName)
	if err != nil {
		return class
	}
	return kind.Explain(class)
}

// Listener is an owner who has had a sink since a time.
type Listener struct {
	OwnerID string
	Since   time.Time
}

// Listeners returns all who could be alerted to what concerns every owner.
func (n *Outbox) Listeners(ctx context.Context) ([]Listener, error) {
	return db.All(ctx, n.DB, func(l *Listener) []any { return []any{&l.OwnerID, &l.Since} }, `SELECT owner_id, MIN(created_at) FROM sinks GROUP BY owner_id`)
}
