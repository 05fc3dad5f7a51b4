package queue

import (
	"context"
	"encoding/json"
	"time"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/platform/db"
)

const (
	firstRetry   = 30 * time.Second
	longestRetry = 15 * time.Minute
	// freeReleases keeps a worker that always gives a todo back from doing so for ever.
	freeReleases = 5
)

// Held picks a todo that the caller has claimed.
type Held struct {
	Ref
	LeaseToken string `json:"lease_token,omitempty" doc:"From the claim. Always pass it: it is required after require_fence, and for every claim after a todo's first."`
}

// HeartbeatInput extends a lease.
type HeartbeatInput struct {
	Held
	LeaseTTLSeconds int `json:"lease_ttl_seconds,omitempty" minimum:"1" maximum:"86400" doc:"End the lease this long from now. The default is the claim's, and never shortens it."`
}

// Heartbeat extends the caller's lease.
func (q *Queue) Heartbeat(ctx context.Context, who endpoint.Caller, in HeartbeatInput) (Todo, error) {
	return q.underLease(ctx, who, in.Held, "", func(_ context.Context, tx *db.Tx, r *row, l lease, now time.Time) error {
		if in.LeaseTTLSeconds > 0 {
			r.dueAt = now.Add(time.Duration(in.LeaseTTLSeconds) * time.Second)
		} else if end := now.Add(time.Duration(l.seconds) * time.Second); end.After(r.dueAt) {
			r.dueAt = end
		}
		r.save(tx)
		return nil
	})
}

// CompleteInput ends an attempt well.
type CompleteInput struct {
	Held
	Report
	Result json.RawMessage `json:"result,omitempty" doc:"Any JSON, kept with the attempt. At most 64 KiB."`
}

// Complete marks the todo done.
func (q *Queue) Complete(ctx context.Context, who endpoint.Caller, in CompleteInput) (Todo, error) {
	return q.end(ctx, who, in, Completed, func(_ context.Context, tx *db.Tx, r *row, now time.Time) error {
		r.finish(tx, done, now)
		return nil
	})
}

// FailInput ends an attempt badly.
type FailInput struct {
	CompleteInput
	Retry *bool `json:"retry,omitempty" doc:"Set to false if another attempt cannot help: the todo becomes a dead letter at once."`
}

// Fail schedules a retry, or makes a dead letter.
func (q *Queue) Fail(ctx context.Context, who endpoint.Caller, in FailInput) (Todo, error) {
	return q.end(ctx, who, in.CompleteInput, Failed, func(ctx context.Context, tx *db.Tx, r *row, now time.Time) error {
		if in.Retry != nil && !*in.Retry {
			return q.bury(ctx, tx, r, FailedForGood, now)
		}
		return q.retryLater(ctx, tx, r, now)
	})
}

// ReleaseInput gives a todo back.
type ReleaseInput struct {
	Held
	Report
}

// Release makes the todo pending again without using up an attempt.
func (q *Queue) Release(ctx context.Context, who endpoint.Caller, in ReleaseInput) (Todo, error) {
	return q.end(ctx, who, CompleteInput{Held: in.Held, Report: in.Report}, Released, func(ctx context.Context, tx *db.Tx, r *row, now time.Time) error {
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
		return q.bury(ctx, tx, r, AttemptsExhausted, now)
	}
	r.state, r.dueAt = retrying, now.Add(min(firstRetry<<min(r.attempt-1, 10), longestRetry))
	r.save(tx)
	return nil
}

// end closes the caller's attempt, and leaves it to then where the todo goes.
func (q *Queue) end(ctx context.Context, who endpoint.Caller, in CompleteInput, outcome Outcome, then func(context.Context, *db.Tx, *row, time.Time) error) (Todo, error) {
	if err := in.check(in.Result); err != nil {
		return Todo{}, err
	}
	return q.underLease(ctx, who, in.Held, outcome, func(ctx context.Context, tx *db.Tx, r *row, _ lease, now time.Time) error {
		r.endAttempt(tx, outcome, in.Report, in.Result, now)
		return then(ctx, tx, r, now)
	})
}
