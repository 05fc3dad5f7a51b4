package queue

import (
	"context"
	"encoding/json"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/replica"
	"github.com/switchboard/switchboard/internal/wire"
	"github.com/switchboard/switchboard/internal/wire/state"
)

// After an outage, a lease that was open before it lasts its own length again, within these bounds.
const (
	shortestGrace = 10 * time.Second
	longestGrace  = 5 * time.Minute
)

// grace returns until when a claimed todo's holder may report because of an outage. It returns the
// zero time if the lease was taken or renewed after the last, which its end shows.
func (l lease) grace(r *row, upSince time.Time) time.Time {
	length := max(time.Duration(l.seconds)*time.Second, shortestGrace)
	if !l.claimedAt.Before(upSince) || r.dueAt.After(upSince.Add(length)) {
		return time.Time{}
	}
	return upSince.Add(min(length, longestGrace))
}

// grace is that of a claimed todo's open attempt, as things stood at a time.
func (c *Change) grace(r *row, at time.Time) (time.Time, error) {
	upSince, err := c.upSince(at)
	if err != nil {
		return time.Time{}, err
	}
	l, err := findLease(c.ctx, c.Tx, r, "", nil)
	return l.grace(r, upSince), db.Or(err, nil)
}

// lapse takes back a lease that was past its time at seen, unless its holder is still owed time.
// It goes by seen, since an outage may have begun after that and be in no record yet.
func (c *Change) lapse(r *row, seen time.Time) error {
	switch until, err := c.grace(r, seen); {
	case err != nil:
		return err
	case until.After(seen):
		r.dueAt = until
		c.Tx.AfterCommit(c.q.metrics.leasesSpared.Inc)
		return nil
	case !until.IsZero(): // the holder may have given up because of the outage, so it costs no attempt
		r.attempt--
	}
	r.takeLease(c.Tx, wire.Expired, c.now)
	c.Tx.AfterCommit(c.q.metrics.leasesExpired.Inc)
	if r.attempt >= r.maxAttempts {
		return c.deadLetter(r, wire.LeaseExpired)
	}
	r.join(c.now)
	return nil
}

// upSince returns when the last outage before a time ended. A Change asks once.
func (c *Change) upSince(at time.Time) (_ time.Time, err error) {
	if c.up.IsZero() {
		c.up, err = replica.UpSince(c.ctx, c.Tx, at)
	}
	return c.up, err
}

// checkTimeLeft refuses an open attempt that the reaper is about to take.
func (q *Queue) checkTimeLeft(ctx context.Context, r *row, l lease) error {
	now := db.Now(q.Clock)
	if r.dueAt.After(now) {
		return nil
	}
	upSince, err := replica.UpSince(ctx, q.DB, now)
	if err != nil || l.grace(r, upSince).After(now) {
		return err
	}
	return errRunOut
}

// takesLate reports whether a result still counts though its lease has lapsed. It does if
// nobody has claimed the todo since, and nothing but that lapse has ended or moved it.
// Once its owner has retried it only success counts, since a failure could undo the retry.
func (l lease) takesLate(r *row, asked wire.Outcome) bool {
	retried := r.queuedAt.After(l.claimedAt)
	return l.outcome == wire.Expired && (asked == wire.Completed || asked == wire.Failed && !retried) &&
		l.seq == r.claims && l.endpointID == r.endpointID && l.queue == r.queue && (r.state.Open() || r.cause == wire.LeaseExpired)
}

// endLate puts a result in the place of a lapse. The attempt keeps the time of its end,
// since another todo may have had the subject's turn after that.
func (c *Change) endLate(r *row, l lease, outcome wire.Outcome, report wire.Report, result json.RawMessage) {
	c.Tx.Exec(`UPDATE attempts SET outcome = $3, summary = $4, artifact = $5, result = $6 WHERE todo_id = $1 AND seq = $2`,
		r.id, l.seq, string(outcome), report.Summary, report.Artifact, []byte(result))
	c.Tx.AfterCommit(c.q.metrics.lateResults.Inc)
	// The attempt counts, also if an outage gave it back or the owner has started the count afresh.
	r.attempt = min(r.attempt+1, l.number)
	if r.state == state.Dead && outcome == wire.Completed {
		r.recordRetry(c.Tx)
		c.q.Recovered(c.Tx, Death{Todo: r.todo(), Place: r.where(), Claims: r.claims})
	}
}
