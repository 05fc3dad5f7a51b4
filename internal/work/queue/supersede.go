package queue

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/wire"
	"github.com/switchboard/switchboard/internal/wire/state"
)

// This file has what a delivery does to the earlier ones about its subject: latest, debounce and cancel.

// longestDebounce is how many times its length a debounce may last in all.
const longestDebounce = 10

// topic is the same for one webhook's deliveries about one subject.
func (a Arrival) topic() string { return a.Event.OriginID + " " + a.Event.Subject }

// isOlderThan goes by the sender's own times, and by arrival where those are equal or missing.
func (a Arrival) isOlderThan(r *row) bool {
	if !a.HappenedAt.IsZero() && !r.happenedAt.IsZero() && !a.HappenedAt.Equal(r.happenedAt) {
		return a.HappenedAt.Before(r.happenedAt)
	}
	return a.Again && a.Event.ID < r.eventID
}

// sameTopic returns the open todos that latest or debounce put in the queue for
// the arrival's subject, on the endpoints that it is about to get one on.
func (c *Change) sameTopic(a Arrival, queue string, endpointIDs []string) (rows []*row) {
	topic := a.topic()
	for _, r := range c.rows {
		if r.topic == topic && r.queue == queue && r.finishedAt.IsZero() && slices.Contains(endpointIDs, r.endpointID) {
			rows = append(rows, r)
		}
	}
	return rows
}

// Supersede cancels the todos whose place an arrival takes in a queue, and returns
// how many. Those that are running stay, and so does any that is newer.
func (c *Change) Supersede(a Arrival, queue string, endpointIDs []string) (n int) {
	if a.Said {
		return 0
	}
	c.remember(a, queue)
	for _, r := range c.sameTopic(a, queue, endpointIDs) {
		// The owner's own todo is superseded only if it has not started, since a schedule's runs are not versions of one another.
		started := r.state == state.Claimed || r.trust == event.ByOwner && r.claims > 0
		if !r.said && !started && !a.isOlderThan(r) {
			if r.claims == 0 && (r.state == state.Pending || !r.replacedSince.IsZero()) {
				c.replaced[r.line] = cmp.Or(r.replacedSince, r.readyAt)
			}
			c.cancel(r, wire.Superseded)
			n++
		}
	}
	return n
}

// Quiet is a wait for a subject to go quiet.
type Quiet struct{ since, until time.Time }

// Debounce returns the wait for an arrival's todos, and gives it to those that
// are debounced already. Call it before Supersede, which ends some of those.
func (c *Change) Debounce(a Arrival, queue string, endpointIDs []string, length time.Duration) (q Quiet, err error) {
	waiting := slices.DeleteFunc(c.sameTopic(a, queue, endpointIDs), func(r *row) bool { return r.cause != wire.Debounce })
	q = Quiet{c.now, c.now.Add(length)}
	for _, r := range waiting {
		if r.queuedAt.Before(q.since) {
			q.since = r.queuedAt
		}
	}
	if limit := q.since.Add(longestDebounce * length); limit.Before(q.until) {
		q.until = limit
	}
	q.until, err = c.quietAt(a.topic(), q.since, q.until)
	for _, r := range waiting {
		r.dueAt = q.until
	}
	return q, err
}

// Withdraw cancels the open todos that the arrival's webhook made about its subject,
// wherever they are now, running ones too, but none that is newer. It returns how many.
// If only is not nil, it picks the todos by their events, and the subject as a whole goes on.
func (c *Change) Withdraw(a Arrival, only func(eventID string) (bool, error)) (n int, err error) {
	if only == nil {
		c.remember(a, "")
	}
	e := a.Event
	from, to := linesOf(e.Subject, "")
	found, err := db.All(c.ctx, c.Tx, (*row).fields, selectTodos+`WHERE t.line >= $1 AND t.line < $2 AND t.place > 0
		AND t.subject = $3 AND (SELECT origin_id FROM events WHERE id = t.event_id) = $4`, from, to, e.Subject, e.OriginID)
	rows := c.keep(found)
	for _, r := range c.rows {
		if r.originID == e.OriginID && r.subject == e.Subject { // it came in the same batch
			rows = append(rows, r)
		}
	}
	for _, r := range rows {
		ends := r.state.Open() && !a.isOlderThan(r)
		if ends && only != nil && err == nil {
			ends, err = only(r.eventID)
		}
		if ends {
			c.Tx.Part()
			c.cancel(r, wire.Withdrawn)
			n++
		}
	}
	return n, err
}

// newest is the sender's time of the newest delivery about a subject that went
// through latest in one queue, or through cancel.
type newest struct {
	name       string
	happenedAt time.Time
	changed    bool
}

func (n *newest) fields() []any { return []any{&n.name, &n.happenedAt} }

// newestName takes no queue for cancel.
func (a Arrival) newestName(queue string) string { return a.topic() + "\n" + queue }

// Overtaken reports whether a strictly newer delivery has gone through latest for
// the queue, or through cancel. A comment, a replay and a release never are.
func (c *Change) Overtaken(a Arrival, queue string) bool {
	newer := func(n *newest) bool { return n != nil && n.happenedAt.After(a.HappenedAt) }
	return !a.Said && !a.Again && !a.HappenedAt.IsZero() && (newer(c.newest[a.newestName("")]) || newer(c.newest[a.newestName(queue)]))
}

func (c *Change) remember(a Arrival, queue string) {
	name := a.newestName(queue)
	if known := c.newest[name]; !a.HappenedAt.IsZero() && (known == nil || a.HappenedAt.After(known.happenedAt)) {
		c.newest[name] = &newest{name, a.HappenedAt, true}
	}
}

var saveNewest = db.NewInsert("newest", "name, happened_at, seen_at", "",
	`WHERE TRUE ON CONFLICT (name) DO UPDATE SET happened_at = excluded.happened_at, seen_at = excluded.seen_at`)

func (c *Change) writeNewest() {
	for _, n := range c.newest {
		if n.changed {
			c.Tx.Part()
			c.Tx.Add(saveNewest.Row(n.name, n.happenedAt, c.now))
			n.changed = false
		}
	}
}

// PruneNewest forgets the subjects that have had nothing newer since the cutoff.
func (q *Queue) PruneNewest(ctx context.Context, cutoff time.Time) error {
	for after := ""; ; {
		// It goes by name, since an index by time would slow every such delivery.
		names, err := db.Values[string](ctx, q.DB, `SELECT name FROM newest WHERE name > $1 AND seen_at < $2 ORDER BY name LIMIT $3`, after, cutoff, batchSize)
		if err != nil || len(names) == 0 {
			return err
		}
		if _, err := q.DB.Exec(ctx, `DELETE FROM newest WHERE name = ANY($1) AND seen_at < $2`, names, cutoff); err != nil {
			return err
		}
		after = names[len(names)-1]
	}
}
