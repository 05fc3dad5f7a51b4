package queue

import (
	"context"
	"encoding/json"
	"time"

	"github.com/switchboard/switchboard/internal/db"
	"github.com/switchboard/switchboard/internal/endpoint"
	"github.com/switchboard/switchboard/internal/fault"
	"github.com/switchboard/switchboard/internal/secret"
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
	LeaseToken string `json:"lease_token,omitempty" doc:"From the claim. Always pass it: it is required after require_fence, or once any attempt has lost its lease."`
}

// HeartbeatInput extends a lease.
type HeartbeatInput struct {
	Held
	LeaseTTLSeconds int `json:"lease_ttl_seconds,omitempty" minimum:"1" maximum:"86400" doc:"End the lease this long from now. The default is the claim's, and never shortens it."`
}

// Heartbeat extends the caller's lease.
func (q *Queue) Heartbeat(ctx context.Context, who endpoint.Caller, in HeartbeatInput) (Todo, error) {
	return q.underLease(ctx, who, in.Held, "", func(tx *db.Tx, r *row, l lease, now time.Time) error {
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
	return q.end(ctx, who, in, Completed, func(tx *db.Tx, r *row, now time.Time) error {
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
	return q.end(ctx, who, in.CompleteInput, Failed, func(tx *db.Tx, r *row, now time.Time) error {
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
	return q.end(ctx, who, CompleteInput{Held: in.Held, Report: in.Report}, Released, func(tx *db.Tx, r *row, now time.Time) error {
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
func (q *Queue) end(ctx context.Context, who endpoint.Caller, in CompleteInput, outcome Outcome, then move) (Todo, error) {
	if err := in.check(in.Result); err != nil {
		return Todo{}, err
	}
	return q.underLease(ctx, who, in.Held, outcome, func(tx *db.Tx, r *row, _ lease, now time.Time) error {
		r.endAttempt(tx, outcome, in.Report, in.Result, now)
		return then(tx, r, now)
	})
}

// lease is the part of an attempt that decides who may act on it.
type lease struct {
	outcome Outcome
	fenced  bool
	seconds int
}

// underLease runs fn if the caller holds the todo's open attempt. A lease that
// is past its time but not yet reaped still counts: nobody else has the todo.
// If the caller's attempt already ended with the outcome that it asks for, the
// call is a repeat, and succeeds with no effect.
func (q *Queue) underLease(ctx context.Context, who endpoint.Caller, in Held, asked Outcome, fn func(*db.Tx, *row, lease, time.Time) error) (Todo, error) {
	var r row
	err := q.db.Tx(ctx, func(tx *db.Tx) (err error) {
		if r, err = lock(ctx, tx, who, in.ID); err != nil {
			return err
		}
		l, err := findLease(ctx, tx, &r, in.LeaseToken)
		switch {
		case err != nil:
			return err
		case l.outcome == "":
			return fn(tx, &r, l, db.Now(q.clock))
		case l.outcome != asked:
			return fault.New(fault.Conflict, "this attempt has ended (%s) and the todo is %s; stop working on it", l.outcome, r.standing())
		}
		return nil
	})
	return r.todo(), err
}

func findLease(ctx context.Context, tx *db.Tx, r *row, token string) (lease, error) {
	const selectLease = `SELECT outcome, fenced, lease_seconds FROM attempts WHERE todo_id = $1 AND `
	fields := func(l *lease) []any { return []any{&l.outcome, &l.fenced, &l.seconds} }
	if token != "" {
		l, err := db.One(ctx, tx, fields, selectLease+`token_hash = $2`, r.id, secret.Hash(token))
		return l, db.Or(err, fault.New(fault.Conflict, "lease_token: not from a claim of this todo"))
	}
	if r.state != claimed {
		return lease{}, fault.New(fault.Conflict, "the todo is %s, so nobody holds it", r.standing())
	}
	l, err := db.One(ctx, tx, fields, selectLease+`seq = $2`, r.id, r.claims)
	if err == nil && l.fenced {
		err = fault.New(fault.Conflict, "lease_token: required for this attempt; pass the one from your claim")
	}
	return l, err
}
