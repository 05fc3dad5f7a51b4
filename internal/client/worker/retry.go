package worker

import (
	"context"
	"time"

	"github.com/switchboard/switchboard/internal/client/remote"
	"github.com/switchboard/switchboard/internal/platform/backoff"
)

const firstRetry, longestRetry = 250 * time.Millisecond, 8 * time.Second

// retries spaces out the calls to a server that is in trouble.
type retries struct {
	count int
	since time.Time
}

// next counts a failure, and returns how long to wait.
func (r *retries) next() time.Duration {
	r.count++
	if r.count == 1 {
		r.since = time.Now()
	}
	return backoff.Jitter(backoff.After(r.count, firstRetry, longestRetry))
}

func (r *retries) lasted() time.Duration {
	if r.count == 0 {
		return 0
	}
	return time.Since(r.since)
}

// persist repeats a call, with at most longest between tries, until it is
// answered or ctx ends.
func persist(ctx context.Context, longest time.Duration, call func() error) error {
	for r := (retries{}); ; {
		err := call()
		if !remote.Passing(err) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(min(r.next(), longest)):
		}
	}
}

// linger returns a context that ends lastWords after parent has.
func linger(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.Background())
	forget := context.AfterFunc(parent, func() { time.AfterFunc(lastWords, cancel) })
	return ctx, func() { forget(); cancel() }
}

// outlast is linger, for limit at most.
func outlast(parent context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	lingering, release := linger(parent)
	ctx, cancel := context.WithTimeout(lingering, limit)
	return ctx, func() { cancel(); release() }
}
