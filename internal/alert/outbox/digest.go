package outbox

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/alert/sink"
	"github.com/switchboard/switchboard/internal/platform/db"
)

// Digest is a scheduled report for sinks. It is outside their budgets and
// subscriptions, and never shares a message.
type Digest struct {
	OwnerID string
	// Sinks is their names, or empty for all of the owner's.
	Sinks []string
	// Key differs for each report.
	Key             string
	Title, Headline string
	// Lines follow the headline, the most urgent first, as far as each sink has
	// room. Footer always ends the message.
	Lines        []string
	Footer, Link string
	Severity     sink.Severity
}

// RaiseDigest writes d to the outbox as part of tx, and returns how many sinks will get it.
func (n *Outbox) RaiseDigest(ctx context.Context, tx *db.Tx, d Digest) (int, error) {
	sinks, err := db.All(ctx, tx, (*Sink).fields, selectSinks+`WHERE s.owner_id = $1 AND s.enabled ORDER BY s.id`, d.OwnerID)
	if err != nil {
		return 0, err
	}
	sinks = slices.DeleteFunc(sinks, func(s Sink) bool { return len(d.Sinks) > 0 && !slices.Contains(d.Sinks, s.Name) })
	for _, s := range sinks {
		kind, err := sink.Lookup(s.Kind)
		if err != nil {
			return 0, err
		}
		n.Raise(tx, Event{
			Where: Where{OwnerID: d.OwnerID}, kind: TypeDigest, severity: d.Severity, key: d.Key, sink: s.Name,
			subject: subject{Heading: d.Title, Title: d.Headline, Text: d.Text(kind.MaxBody), Link: d.Link},
		})
	}
	return len(sinks), nil
}

// Text is the message in at most limit bytes. It leaves out whole lines, and says how many.
func (d Digest) Text(limit int) string {
	const roomToSay = 40
	var b strings.Builder
	b.WriteString(d.Headline + "\n")
	for i, line := range d.Lines {
		if b.Len()+len(line)+roomToSay+len(d.Footer) > limit {
			fmt.Fprintf(&b, "…and %d more lines.\n", len(d.Lines)-i)
			break
		}
		b.WriteString(line + "\n")
	}
	return b.String() + d.Footer
}

// Undelivered counts what one sink was not sent.
type Undelivered struct {
	Sink string
	// Failed and Unconfirmed have ended. Retrying have failed so far.
	Failed, Unconfirmed, Retrying int
}

// Undelivered returns the owner's sinks with notifications that are failing, or
// that ended badly in a period.
func (n *Outbox) Undelivered(ctx context.Context, ownerID string, after, until time.Time) ([]Undelivered, error) {
	// A count for each state keeps PostgreSQL from reading all that was sent.
	const ended = `SELECT COUNT(*) FROM notifications WHERE sink_id = s.id AND finished_at > $2 AND finished_at <= $3 AND state = `
	all, err := db.All(ctx, n.DB, func(u *Undelivered) []any { return []any{&u.Sink, &u.Failed, &u.Unconfirmed, &u.Retrying} },
		`SELECT name, (`+ended+`'undeliverable'), (`+ended+`'partial'),
			(SELECT COUNT(*) FROM notifications WHERE sink_id = s.id AND state = 'pending' AND (last_error <> '' OR s.last_error <> ''))
		FROM sinks s WHERE owner_id = $1 ORDER BY name`, ownerID, after, until)
	return slices.DeleteFunc(all, func(u Undelivered) bool { return u.Failed+u.Unconfirmed+u.Retrying == 0 }), err
}
