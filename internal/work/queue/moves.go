package queue

import (
	"time"

	"github.com/switchboard/switchboard/internal/wire"
	"github.com/switchboard/switchboard/internal/wire/state"
)

// These are the moves between states. Each also sets the todo's place in its line.

// longestPostponed is how long a todo may be postponed in all.
const longestPostponed = 7 * 24 * time.Hour

// moveTo is the one way that a todo's state changes. place is ignored for a todo with no subject.
func (r *row) moveTo(s state.State, cause wire.Cause, dueAt time.Time, place int) {
	switch {
	case r.line == "":
		place = nowhere
	case r.parallel && place != nowhere && cause != wire.Postponed: // a new todo must find it, to end its wait
		place = beside
	}
	r.state, r.cause, r.dueAt, r.place, r.finishedAt = s, cause, dueAt, place, time.Time{}
}

// join has a todo wait for its turn, which the end of the Change gives it if it can.
// It keeps the place in the order that its queuedAt gives it.
func (r *row) join(now time.Time) {
	r.postponedFor = int(r.postponed(now).Microseconds())
	r.moveTo(state.Waiting, wire.ForSubject, time.Time{}, behind)
}

// start makes a todo pending.
func (r *row) start(now time.Time) {
	if r.state != state.Pending {
		r.readyAt = now
	}
	r.moveTo(state.Pending, "", time.Time{}, front)
}

// postpone has a todo wait at its worker's wish. It keeps its place in the line.
func (r *row) postpone(now time.Time, delay time.Duration) {
	r.readyAt = now
	r.moveTo(state.Waiting, wire.Postponed, now.Add(delay), front)
}

// postponed is how long the todo has been postponed in all.
func (r *row) postponed(now time.Time) time.Duration {
	total := time.Duration(r.postponedFor) * time.Microsecond
	if r.cause == wire.Postponed {
		// Time for which the server was down past the wait's end is not the worker's doing.
		total += min(now.Sub(r.readyAt), r.dueAt.Sub(r.readyAt))
	}
	return total
}

// finish ends a todo.
func (r *row) finish(final state.State, cause wire.Cause, now time.Time) {
	r.moveTo(final, cause, time.Time{}, nowhere)
	r.finishedAt = now
}

// cancel ends open work. A run that it cuts off keeps its subject, since its worker does not know yet.
func (c *Change) cancel(r *row, cause wire.Cause) {
	if r.state == state.Claimed && r.inLine() {
		c.blockForRun(r)
	}
	r.takeLease(c.Tx, wire.Canceled, c.now)
	r.finish(state.Canceled, cause, c.now)
}

// due moves a todo whose lease or wait had ended at seen.
func (c *Change) due(r *row, seen time.Time) error {
	if r.cause == wire.Debounce {
		if until, err := c.quietAt(r.topic, r.queuedAt, r.dueAt); err != nil || until.After(c.now) {
			r.dueAt = until
			return err
		}
	}
	switch {
	case r.state == state.Claimed:
		return c.lapse(r, seen)
	case r.state == state.Retrying && r.attempt >= r.maxAttempts: // the budget was lowered during the wait
		return c.deadLetter(r, wire.AttemptsExhausted)
	case r.cause == wire.Postponed && r.postponed(c.now) >= longestPostponed:
		return c.deadLetter(r, wire.PostponedTooLong)
	case r.isEarly():
		r.queuedAt = r.dueAt
	}
	r.join(c.now)
	return nil
}

// isEarly reports whether the todo has yet to join its line.
func (p progress) isEarly() bool { return p.cause == wire.Debounce || p.cause == wire.Scheduled }
