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

var errLapsing = errors.New("the lease could not be renewed in time")

// lease is the worker's claim on one todo, which heartbeats renew.
type lease struct {
	wire.LeaseRef
	server Server
	log    *slog.Logger
	length time.Duration
	// ends is counted from when the last good heartbeat was sent, so the server's is never earlier.
	ends time.Time
	// deadlines holds the latest time by which the command must be gone.
	deadlines chan time.Time
	// usage is the run's so far, or nil.
	usage atomic.Pointer[wire.Usage]
	// trouble is why the last heartbeat failed, if it did.
	trouble       error
	loggedLapsing bool
}

// beat is the time between heartbeats, which is also how soon a cancellation is noticed.
func (l *lease) beat() time.Duration { return min(l.length/4, 5*time.Second) }

// notice is the time between SIGTERM and SIGKILL.
func (l *lease) notice() time.Duration { return min(l.length/5, 10*time.Second) }

// deadline leaves time for the kill to take effect.
func (l *lease) deadline() time.Time { return l.ends.Add(-min(l.length/10, 3*time.Second)) }

// endAt is when the command is asked to end, unless the lease is renewed.
func (l *lease) endAt() time.Time { return l.deadline().Add(-l.notice()) }

// keep renews the lease until ctx ends or it is lost, and returns why. It
// begins with a heartbeat, before which the command does not start: there is
// no telling when, in a claim that waited, the lease began.
func (l *lease) keep(ctx context.Context) error {
	for {
		if err := l.renew(ctx); err != nil {
			return err
		}
		select {
		case <-l.deadlines: // not read yet, and out of date
		default:
		}
		l.deadlines <- l.deadline()
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(l.beat()):
		}
	}
}

func (l *lease) renew(ctx context.Context) error {
	inTime, cancel := context.WithDeadline(ctx, l.endAt())
	defer cancel()
	warned := false
	err := persist(inTime, l.beat()/2, func() error {
		// A connection that has gone silent must not use up all the time there is.
		try, cancel := context.WithTimeout(inTime, max(l.beat(), 2*time.Second))
		defer cancel()
		sent := time.Now()
		_, err := l.server.Call(try, "heartbeat", wire.HeartbeatInput{LeaseRef: l.LeaseRef, Usage: l.usage.Load()})
		l.trouble = err
		if err == nil {
			l.ends = sent.Add(l.length)
		} else if remote.Passing(err) && inTime.Err() == nil && !warned {
			l.log.Warn("can't renew the lease; the command goes on while it lasts", "error", err)
			warned = true
		}
		return err
	})
	if remote.Passing(err) {
		return errLapsing
	}
	return err
}

// logLapsing says once why the command is ended. The worker and the guard see
// that it is due at the same moment, and either may act first.
func (l *lease) logLapsing() {
	if l.loggedLapsing {
		return
	}
	l.loggedLapsing = true
	facts := []any{"reason", errLapsing, "ended_at", l.endAt(), "lease_ends", l.ends}
	if l.trouble != nil {
		facts = append(facts, "error", l.trouble)
	}
	l.log.Warn("ending the command", facts...)
}
