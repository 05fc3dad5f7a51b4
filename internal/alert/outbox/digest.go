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
	ID, OwnerID string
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
		// Of the reports that quiet hours hold, only the newest goes whole, or the morning would bring a flood.
		tx.Exec(`UPDATE notifications SET held = TRUE WHERE id IN (SELECT id FROM notifications
			WHERE about_id = $1 AND about_id <> '' AND (sink_id = $2 AND quiet AND NOT held AND due_at > $3) IS TRUE FOR UPDATE SKIP LOCKED)`,
			d.ID, s.ID, db.Now(n.Clock))
		n.Raise(tx, Event{
			Where: Where{OwnerID: d.OwnerID}, kind: TypeDigest, severity: d.Severity, key: d.Key, sink: s.Name, about: d.ID,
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
	// Failing, if the sink has been called so and still is, says why.
	Failing string
}

// Undelivered returns the owner's sinks with notifications that are failing, or
// that ended badly in a period.
func (n *Outbox) Undelivered(ctx context.Context, ownerID string, after, until time.Time) ([]Undelivered, error) {
	// A count for each state keeps PostgreSQL from reading all that was sent.
	const ended = `SELECT COUNT(*) FROM notifications WHERE sink_id = $1 AND finished_at > $2 AND finished_at <= $3 AND state = `
	sinks, err := sinksOf(ctx, n.DB, ownerID)
	var all []Undelivered
	for _, s := range sinks {
		// A row that has not been tried waits for the sink only if quiet hours would let it go.
		leastRank, _ := s.quietAt(n.Clock.Now())
		u, err := db.One(ctx, n.DB, func(u *Undelivered) []any { return []any{&u.Failed, &u.Unconfirmed, &u.Retrying} },
			`SELECT (`+ended+`'undeliverable'), (`+ended+`'partial'),
				(SELECT COUNT(*) FROM notifications WHERE `+pendingOf+`(last_error <> '' OR $4 AND severity >= $5))`,
			s.ID, after, until, s.LastError != "", leastRank)
		if err != nil {
			return nil, err
		}
		if s.failing && s.LastError != "" {
			u.Failing = whyFailing(s.Kind, s.LastError)
		}
		if u.Sink = s.Name; u.Failed+u.Unconfirmed+u.Retrying > 0 {
			all = append(all, u)
		}
	}
	return all, err
}
