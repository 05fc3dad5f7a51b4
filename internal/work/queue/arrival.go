package queue

import (
	"context"
	"time"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/id"
	"github.com/switchboard/switchboard/internal/wire"
	"github.com/switchboard/switchboard/internal/wire/state"
)

// Arrival is a stored event, with what the queue needs to know to schedule its todos.
type Arrival struct {
	Event *event.Event
	URL   string
	// HappenedAt is the sender's own time for the event, if it gives one.
	HappenedAt time.Time
	// Private keeps the event's subject to its webhook.
	Private bool
	// Said marks a comment, a review or a message. It is no newer version of
	// anything, so it neither supersedes nor is superseded.
	Said bool
	// Again is set for a replay or a release, which arrived when its event did and not now.
	Again bool
}

func (a Arrival) line(endpointID string) string {
	if a.Private {
		return lineOf(a.Event.Subject, endpointID, a.Event.OriginID)
	}
	return lineOf(a.Event.Subject, endpointID, "")
}

// Placement is where and how an event becomes a todo, in the event's queue.
type Placement struct {
	EndpointID string
	At         time.Time
	WorkOrder  *wire.WorkOrder
	Priority   wire.Priority
	Parallel   bool
	NotBefore  time.Time
	// Replaceable lets Supersede find the todo.
	Replaceable bool
	// Quiet is the wait that Debounce gave it, if any.
	Quiet Quiet
}

// Draft is a todo on its way into the same commit as its event.
type Draft struct{ row row }

// NewDraft returns a todo for an arrival. Pass it to Change.Add or, if it has no
// subject, commit its Insert with the event and then call Created.
func NewDraft(a Arrival, p Placement) *Draft {
	e := a.Event
	d := &Draft{row{
		usage: noUsage,
		id:    id.New("td", p.At), ownerID: e.OwnerID, eventID: e.ID, originID: e.OriginID, source: e.Source, kind: e.Kind, title: e.Title,
		subject: e.Subject, url: a.URL, query: e.Query, trust: e.Trust, workOrder: p.WorkOrder, payloadSize: e.PayloadSize,
		priority: p.Priority.Rank(), parallel: p.Parallel, said: a.Said, createdAt: p.At, happenedAt: a.HappenedAt,
		sentBy:   e.DeliveryID + "\n" + e.Actor,
		progress: progress{endpointID: p.EndpointID, queue: e.Queue, line: a.line(p.EndpointID), readyAt: p.At, queuedAt: p.At},
	}}
	r := &d.row
	if p.Replaceable && e.Subject != "" {
		r.topic = a.topic()
	}
	switch {
	case p.NotBefore.After(p.At):
		r.moveTo(state.Waiting, wire.Scheduled, p.NotBefore, beside)
	case p.Quiet.until.After(p.At):
		r.queuedAt = p.Quiet.since
		r.moveTo(state.Waiting, wire.Debounce, p.Quiet.until, beside)
	case r.line == "":
		r.start(p.At)
	default:
		r.join(p.At)
	}
	return d
}

// ID is the id of the todo.
func (d *Draft) ID() string { return d.row.id }

// Todo is the draft as it stands on its endpoint once it is stored.
func (d *Draft) Todo(on endpoint.Endpoint) wire.Todo {
	t := d.row.todo()
	t.Endpoint, t.MaxAttempts = on.Slug, on.MaxAttempts
	return t
}

// Insert stores a pending todo that has no subject, if the statements before it stored its event.
func (d *Draft) Insert() *db.Stmt {
	d.row.announced = true
	return d.row.insert(insertWithEvent)
}

// Created sends the hints for a draft. Call it once Insert has committed a row.
func (q *Queue) Created(d *Draft) { q.announce(&d.row, false) }

// expected is what a Change is to lock and read next.
type expected struct {
	locks, lines, topics, newest []string
	// rows is filled in by the next read, if asked is set.
	rows  []row
	asked bool
}

// Expect notes that an arrival may join its subject's line on some endpoints. With
// versions, it may also supersede or cancel others. Call Lock once all are expected.
func (c *Change) Expect(a Arrival, endpointIDs []string, queue string, versions bool) {
	if a.Event.Subject == "" {
		return
	}
	x := &c.expected
	x.locks = append(x.locks, lockName(a.Event.OwnerID, a.Event.Subject))
	for _, endpointID := range endpointIDs {
		x.lines = append(x.lines, a.line(endpointID))
	}
	if versions {
		x.topics, x.newest = append(x.topics, a.topic()), append(x.newest, a.newestName(""), a.newestName(queue))
	}
}

// Lock locks the expected subjects. Statements that are added before Read share its round trip.
func (c *Change) Lock() {
	if len(c.expected.locks) > 0 {
		c.Tx.LockNames(c.expected.locks)
	}
}

// Read runs all that has been added, and reads what the expected arrivals are decided by.
func (c *Change) Read() error {
	x := &c.expected
	var known []newest
	if len(x.topics) > 0 {
		db.Later(c.Tx, &x.rows, (*row).fields, selectTodos+`WHERE t.topic = ANY($1) AND t.topic <> '' AND t.finished_at IS NULL AND (NOT t.said OR t.cause = 'debounce')`, x.topics)
		db.Later(c.Tx, &known, (*newest).fields, `SELECT name, happened_at FROM newest WHERE name = ANY($1)`, x.newest)
	}
	err := c.readHeads(x.lines)
	c.now, c.newest = db.Now(c.q.Clock), map[string]*newest{}
	for i := range known {
		c.newest[known[i].name] = &known[i]
	}
	return err
}

// Add stores a draft with the Change. Its arrival must have been expected, and its event stored.
func (c *Change) Add(d *Draft) {
	d.row.replacedSince = c.replaced[d.row.line]
	delete(c.replaced, d.row.line)
	c.byID[d.row.id], c.rows = &d.row, append(c.rows, &d.row)
}

// OfEvent returns the todos that an event made, oldest first.
func (q *Queue) OfEvent(ctx context.Context, eventID string) ([]wire.Todo, error) {
	rows, err := db.All(ctx, q.DB, (*row).fields, selectTodos+`WHERE t.event_id = $1 ORDER BY t.created_at, t.id`, eventID)
	return todos(rows), err
}
