package queue

import (
	"context"
	"time"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/platform/backoff"
	"github.com/switchboard/switchboard/internal/wire"
	"github.com/switchboard/switchboard/internal/wire/state"
)

const (
	firstRetry   = 30 * time.Second
	longestRetry = 15 * time.Minute
	// freeReleases keeps a worker that always gives a todo back from doing so for ever.
	freeReleases = 5
)

// Heartbeat extends the caller's lease.
func (q *Queue) Heartbeat(ctx context.Context, who access.Caller, in wire.HeartbeatInput) (wire.Todo, error) {
	return q.underLease(ctx, who, in.LeaseRef, in.Usage, "", func(c *Change, r *row, l lease) error {
		if in.LeaseTTLSeconds > 0 {
			r.dueAt = c.now.Add(time.Duration(in.LeaseTTLSeconds) * time.Second)
		} else if end := c.now.Add(time.Duration(l.seconds) * time.Second); end.After(r.dueAt) {
			r.dueAt = end
		}
		return nil
	})
}

// Complete marks the todo done.
func (q *Queue) Complete(ctx context.Context, who access.Caller, in wire.CompleteInput) (wire.Todo, error) {
	return q.end(ctx, who, in, wire.Completed, func(c *Change, r *row) error {
		r.finish(state.Done, "", c.now)
		return nil
	})
}

// Fail schedules a retry, or makes a dead letter.
func (q *Queue) Fail(ctx context.Context, who access.Caller, in wire.FailInput) (wire.Todo, error) {
	return q.end(ctx, who, in.CompleteInput, wire.Failed, func(c *Change, r *row) error {
		if in.Retry != nil && !*in.Retry {
			return c.deadLetter(r, wire.FailedForGood)
		}
		return c.retryLater(r)
	})
}

// Release gives the todo back, for now or for later, without using up an attempt.
func (q *Queue) Release(ctx context.Context, who access.Caller, in wire.ReleaseInput) (wire.Todo, error) {
	return q.end(ctx, who, wire.CompleteInput{LeaseRef: in.LeaseRef, Report: in.Report}, wire.Released, func(c *Change, r *row) error {
		if in.DelaySeconds > 0 {
			r.attempt--
			r.postpone(c.now, time.Duration(in.DelaySeconds)*time.Second)
			return nil
		}
		r.releases++
		if r.releases > freeReleases {
			return c.retryLater(r)
		}
		r.attempt--
		r.join(c.now)
		return nil
	})
}

func (c *Change) retryLater(r *row) error {
	if r.attempt >= r.maxAttempts {
		return c.deadLetter(r, wire.AttemptsExhausted)
	}
	r.moveTo(state.Retrying, "", c.now.Add(backoff.After(r.attempt, firstRetry, longestRetry)), front)
	return nil
}

// end closes the caller's attempt, and leaves it to then where the todo goes.
func (q *Queue) end(ctx context.Context, who access.Caller, in wire.CompleteInput, outcome wire.Outcome, then func(*Change, *row) error) (wire.Todo, error) {
	if err := in.Check(in.Result); err != nil {
		return wire.Todo{}, err
	}
	return q.underLease(ctx, who, in.LeaseRef, in.Usage, outcome, func(c *Change, r *row, l lease) error {
		if l.outcome == wire.Expired {
			c.endLate(r, l, outcome, in.Report, in.Result)
		} else {
			r.endAttempt(c.Tx, outcome, in.Report, in.Result, c.now)
		}
		q.stores(c.Tx, r.ownerID, len(in.Summary)+len(in.Artifact)+len(in.Result))
		return then(c, r)
	})
}
