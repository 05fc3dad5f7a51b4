package queue

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/wire"
	"github.com/switchboard/switchboard/internal/wire/state"
)

// Change is one transaction on todos. Its caller changes them in memory. At its
// end the Change works out whose turn it now is on each subject that was touched,
// stores it all, and announces what became pending. Every move of a todo goes
// through one, so nothing can end a run and leave the next one waiting.
//
// Locks are taken in the order that docs/architecture.md gives: endpoints, webhooks, subjects, todos.
// A todo with a subject is changed only under its subject's lock.
type Change struct {
	Tx *db.Tx

	q   *Queue
	ctx context.Context
	now time.Time
	// rows is each todo that has been read or added, once.
	rows  []*row
	byID  map[string]*row
	lines map[string]*line
	heads map[string][]head
	// expected is what Expect has noted, for Lock and Read.
	expected expected
	newest   map[string]*newest
	// replaced is what Supersede leaves for Add: each line's replacedSince.
	replaced map[string]time.Time
	// spent is by endpoint, for writeCosts.
	spent map[string]spending
	// behind is what Config.Behind has said, by origin.
	behind map[string]bool
	// up is what upSince has read.
	up time.Time
}

// Change runs fn in a transaction. See db.DB.Tx for what fn may do.
func (q *Queue) Change(ctx context.Context, fn func(*Change) error) error {
	return q.DB.Tx(ctx, func(tx *db.Tx) error {
		c := &Change{Tx: tx, q: q, ctx: ctx, now: db.Now(q.Clock), byID: map[string]*row{}, lines: map[string]*line{}, replaced: map[string]time.Time{}}
		if err := fn(c); err != nil {
			return err
		}
		return c.settle()
	})
}

// refused reports whether a batch's Change failed for something in it, and so stored
// nothing. Its calls are then served alone, so that only the one at fault fails.
func refused(err error) bool { return err != nil && !fault.Is(err, fault.Unavailable) }

// locking ends a query of selectTodos. A batch must skip what is locked, or one
// todo would delay all its calls; those that it passes over then wait alone.
type locking string

const (
	waitForLocks locking = ` FOR UPDATE OF t`
	skipLocked   locking = ` FOR UPDATE OF t SKIP LOCKED`
)

// lockName is the same on every endpoint of an owner's, so a todo that moves keeps it.
func lockName(ownerID, subject string) string { return ownerID + subject }

// lock reads todos for changing, in the order of their ids as given. A Change
// may call it once. With an ownerID, it neither finds nor locks anybody else's.
func (c *Change) lock(ids []string, ownerID string, lock locking) ([]*row, error) {
	c.askLocks(ids, ownerID, lock)
	return c.locked(ids)
}

// askLocks is the first half of lock. What is asked for before the second shares its round trip.
func (c *Change) askLocks(ids []string, ownerID string, lock locking) {
	// The owner is compared in a form that picks no index.
	const which = `WHERE t.id = ANY($1) AND $2 IN ('', t.owner_id || '')`
	c.Tx.LockSelected(`SELECT t.owner_id || t.subject FROM todos t `+which+` AND t.subject <> ''`, ids, ownerID)
	c.expected.rows = slices.Grow(c.expected.rows, len(ids))
	db.Later(c.Tx, &c.expected.rows, (*row).fields, selectTodos+which+string(lock), ids, ownerID)
}

func (c *Change) locked(ids []string) ([]*row, error) {
	err := c.flush()
	c.now = db.Now(c.q.Clock) // the locks may have taken a while
	var rows []*row
	for _, id := range ids {
		if r := c.byID[id]; r != nil {
			rows = append(rows, r)
		}
	}
	return rows, err
}

// lockOne is lock for one todo, which the caller must reach.
func (c *Change) lockOne(who access.Caller, todoID string) (*row, error) {
	rows, err := c.lock([]string{todoID}, who.OwnerID(), waitForLocks)
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 || !rows[0].reachedBy(who) {
		return nil, fault.Missing("todo")
	}
	return rows[0], nil
}

// keep takes in todos that were read, and returns the Change's own copy of each.
func (c *Change) keep(found []row) []*row {
	rows := make([]*row, len(found))
	for i := range found {
		r := &found[i]
		if c.byID[r.id] == nil {
			r.read, r.written = r.progress, r.progress
			c.byID[r.id], c.rows = r, append(c.rows, r)
		}
		rows[i] = c.byID[r.id]
	}
	return rows
}

// settle gives each subject that was touched its next turn, and adds the statements that store every change.
func (c *Change) settle() error {
	if err := c.readLines(c.touchedLines()); err != nil {
		return err
	}
	for _, r := range c.rows {
		if l := c.lines[r.line]; l != nil {
			l.rows = append(l.rows, r)
		} else if r.line == "" && r.cause == wire.ForSubject {
			r.start(c.now)
		}
	}
	for _, l := range c.lines {
		l.arrange(c.now)
	}
	for _, r := range c.rows {
		c.report(r)
	}
	c.write(true)
	c.writeNewest()
	return nil
}

// report has what became of a todo announced and counted, once that is on disk.
func (c *Change) report(r *row) {
	switch {
	case r.state == r.read.state && r.cause == r.read.cause:
	case r.state == state.Pending:
		requeued := r.announced
		r.announced = true
		c.Tx.AfterCommit(func() { c.q.announce(r, requeued) })
	case r.state == state.Waiting:
		c.Tx.AfterCommit(c.q.metrics.waits.WithLabelValues(string(r.cause)).Inc)
	case r.state == state.Canceled:
		c.Tx.AfterCommit(c.q.metrics.canceled.WithLabelValues(cmp.Or(string(r.cause), canceledByOwner)).Inc)
	}
}

// write adds a statement for each todo that differs from its stored row, and for the new ones if asked.
func (c *Change) write(added bool) {
	for _, r := range c.rows {
		switch {
		case r.originID == "" && r.progress != r.written:
			c.Tx.Part()
			c.Tx.Add(r.update())
		case r.originID != "" && added:
			c.Tx.Part()
			c.Tx.Add(r.insert(insertTodo))
			r.originID = ""
		default:
			continue
		}
		r.written = r.progress
	}
}
