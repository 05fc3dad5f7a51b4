package worker

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/switchboard/switchboard/internal/client/remote"
	"github.com/switchboard/switchboard/internal/wire"
)

var errSuspended = errors.New("the worker was suspended for too long to keep its lease")

// lease is the worker's claim on one todo, which heartbeats renew. Only the server
// says when it is over: one that does not answer gives the todo to nobody else.
type lease struct {
	wire.LeaseRef
	server Server
	log    *slog.Logger
	length time.Duration
	// held is closed once the lease is known to hold. The command does not start before.
	held chan struct{}
	// deadlines holds the time by which the command must be gone if the worker does nothing more.
	deadlines chan time.Time
	// usage is the run's so far, or nil.
	usage atomic.Pointer[wire.Usage]
	// cutOff is set while heartbeats get no answer.
	cutOff atomic.Bool
}

func (w *Worker) lease(claim wire.Next) *lease {
	return &lease{
		LeaseRef: wire.LeaseRef{TodoRef: wire.TodoRef{ID: claim.Todo.ID}, LeaseToken: claim.LeaseToken},
		server:   w.Server, log: w.Log.With("todo", claim.Todo.ID), length: w.Lease, held: make(chan struct{}), deadlines: make(chan time.Time, 1),
	}
}

// beat is the time between heartbeats, which is also how soon a cancellation is noticed.
func (l *lease) beat() time.Duration { return min(l.length/4, 5*time.Second) }

// notice is the time between SIGTERM and SIGKILL.
func (l *lease) notice() time.Duration { return min(l.length/5, 10*time.Second) }

// keep renews the lease until ctx ends or the server refuses, and returns why.
//
// There is no telling when, in a claim that waited, the lease began, but it was after asked. If
// that leaves half of it, the command need not wait for a heartbeat, and the first follows soon.
func (l *lease) keep(ctx context.Context, asked time.Time) error {
	rest := l.beat() / 10
	// Only the wall clock counts the time in which the machine slept, and only the other is never set back.
	if max(time.Since(asked), time.Since(asked.Round(0))) < l.length/2 {
		l.awake(asked)
	} else if err := l.renew(ctx); err != nil {
		return err
	} else {
		rest = l.beat()
	}
	close(l.held)
	for ; ; rest = l.beat() {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(rest):
		}
		if err := l.renew(ctx); err != nil {
			return err
		}
	}
}

// awake gives the guard the deadline of a lease that began at since.
func (l *lease) awake(since time.Time) {
	select {
	case <-l.deadlines: // not read yet, and out of date
	default:
	}
	l.deadlines <- since.Add(l.length - min(l.length/10, 3*time.Second)) // which leaves time for a kill to take effect
}

// renew repeats a heartbeat until it is answered, and shows the guard meanwhile that the worker is awake.
func (l *lease) renew(ctx context.Context) error {
	answer := make(chan error, 1)
	go func() { answer <- persist(ctx, l.beat()/2, func() error { return l.heartbeat(ctx) }) }()
	for {
		l.awake(time.Now())
		select {
		case err := <-answer:
			return err
		case <-time.After(l.beat()):
		}
	}
}

func (l *lease) heartbeat(ctx context.Context) error {
	// A connection that has gone silent must not keep the worker from a server that is back.
	try, cancel := context.WithTimeout(ctx, max(l.beat(), 2*time.Second))
	defer cancel()
	_, err := l.server.Call(try, "heartbeat", wire.HeartbeatInput{LeaseRef: l.LeaseRef, Usage: l.usage.Load()})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	was := l.cutOff.Swap(remote.Passing(err))
	if remote.Passing(err) && !was {
		l.log.Warn("can't renew the lease; the run goes on, and so do the heartbeats", "error", err)
	} else if err == nil && was {
		l.log.Info("the lease is renewed")
	}
	return err
}
