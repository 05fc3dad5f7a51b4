package queue

import (
	"context"
	"time"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/platform/backoff"
	"github.com/switchboard/switchboard/internal/platform/db"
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
	return q.underLease(ctx, who, in.LeaseRef, "", func(_ context.Context, tx *db.Tx, r *row, l lease, now time.Time) error {
		if in.LeaseTTLSeconds > 0 {
			r.dueAt = now.Add(time.Duration(in.LeaseTTLSeconds) * time.Second)
		} else if end := now.Add(time.Duration(l.seconds) * time.Second); end.After(r.dueAt) {
			r.dueAt = end
		}
		r.save(tx)
		return nil
	})
}

// Complete marks the todo done.
func (q *Queue) Complete(ctx context.Context, who access.Caller, in wire.CompleteInput) (wire.Todo, error) {
	return q.end(ctx, who, in, wire.Completed, func(_ context.Context, tx *db.Tx, r *row, now time.Time) error {
		r.finish(tx, state.Done, now)
		return nil
	})
}

// Fail schedules a retry, or makes a dead letter.
func (q *Queue) Fail(ctx context.Context, who access.Caller, in wire.FailInput) (wire.Todo, error) {
	return q.end(ctx, who, in.CompleteInput, wire.Failed, func(ctx context.Context, tx *db.Tx, r *row, now time.Time) error {
		if in.Retry != nil && !*in.Retry {
			return q.deadLetter(ctx, tx, r, wire.FailedForGood, now)
		}
		return q.retryLater(ctx, tx, r, now)
	})
}

// Release makes the todo pending again without using up an attempt.
func (q *Queue) Release(ctx context.Context, who access.Caller, in wire.ReleaseInput) (wire.Todo, error) {
	return q.end(ctx, who, wire.CompleteInput{LeaseRef: in.LeaseRef, Report: in.Report}, wire.Released, func(ctx context.Context, tx *db.Tx, r *row, now time.Time) error {
		if r.releases++; r.releases > freeReleases {
			return q.retryLater(ctx, tx, r, now)
		}
		r.attempt--
		q.requeue(tx, r, now)
		return nil
	})
}

func (q *Queue) retryLater(ctx context.Context, tx *db.Tx, r *row, now time.Time) error {
	if r.attempt >= r.maxAttempts {
		return q.deadLetter(ctx, tx, r, wire.AttemptsExhausted, now)
	}
	r.state, r.dueAt = state.Retrying, now.Add(backoff.After(r.attempt, firstRetry, longestRetry))
	r.save(tx)
	return nil
}

// end closes the caller's attempt, and leaves it to then where the todo goes.
func (q *Queue) end(ctx context.Context, who access.Caller, in wire.CompleteInput, outcome wire.Outcome, then func(context.Context, *db.Tx, *row, time.Time) error) (wire.Todo, error) {
	if err := checkReport(in.Report, in.Result); err != nil {
		return wire.Todo{}, err
	}
	return q.underLease(ctx, who, in.LeaseRef, outcome, func(ctx context.Context, tx *db.Tx, r *row, _ lease, now time.Time) error {
		r.endAttempt(tx, outcome, in.Report, in.Result, now)
		return then(ctx, tx, r, now)
	})
}
