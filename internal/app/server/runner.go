package server

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

const (
	// patience is how long a run may go without an answer from the database before
	// it is called off, and how long a loop may fail before the server is unhealthy.
	// A run that gets answers has no limit, since a backlog takes as long as it is.
	patience = 30 * time.Second
	// asidePatience takes the place of the first for a loop that is aside, or waits.
	asidePatience = 10 * time.Minute
	// retryAfter is the longest wait after a failure.
	retryAfter = 10 * time.Second
)

var errStuck = errors.New("it made no progress, and was called off")

// loop is background work.
type loop struct {
	name    string
	every   time.Duration
	runOnce func(context.Context) error
	// aside marks work that waits for owners' servers, or reads all that there is.
	// It may be slow, and no failure of it makes the server unhealthy.
	aside bool
	// waits marks work that waits its turn behind owners. It may be as slow, but its failures count.
	waits bool

	due time.Time // only Step uses it
	// stuck is set from when a run is called off until it returns.
	stuck atomic.Bool
	// keptFailing is the latest failure, if they have gone on for too long.
	keptFailing atomic.Pointer[time.Time]
}

// unwell forgets failures that a long run has followed, since that is working off their backlog.
func (l *loop) unwell() bool {
	failed := l.keptFailing.Load()
	return !l.aside && (l.stuck.Load() || failed != nil && time.Since(*failed) < 2*patience)
}

// runner runs loops. Its clock only spaces their runs: limits go by this machine's own time.
type runner struct {
	log       *slog.Logger
	clock     clockwork.Clock
	succeeded *prometheus.GaugeVec
}

func newRunner(log *slog.Logger, clock clockwork.Clock, metrics prometheus.Registerer) runner {
	return runner{log, clock, promauto.With(metrics).NewGaugeVec(prometheus.GaugeOpts{
		Name: "switchboard_loop_last_success_timestamp_seconds", Help: "When a background loop last ran to its end, or else when the server started.",
	}, []string{"loop"})}
}

func (r runner) add(l *loop) { r.succeeded.WithLabelValues(l.name).SetToCurrentTime() }

// run logs when a loop starts and stops failing, not each time that it fails.
// A lost database is logged also if it first showed as another failure.
func (r runner) run(ctx context.Context, l *loop) {
	var last error
	var failingSince time.Time
	for {
		err := r.once(ctx, l)
		switch {
		case ctx.Err() != nil:
			return
		case err != nil && last == nil, errors.Is(err, db.ErrLost) && !errors.Is(last, db.ErrLost):
			r.log.Error("background work is failing", "loop", l.name, "error", err)
		case err == nil && last != nil:
			r.log.Info("background work has recovered", "loop", l.name)
		}
		last = err
		switch now := time.Now(); {
		case err == nil || isRefusal(err):
			failingSince = time.Time{}
			l.keptFailing.Store(nil)
		case failingSince.IsZero() && !errors.Is(err, errStuck):
			failingSince = now
		case now.Sub(failingSince) >= patience:
			l.keptFailing.Store(&now)
		}
		l.stuck.Store(false)

		wait := l.every
		if err == nil {
			r.succeeded.WithLabelValues(l.name).SetToCurrentTime()
		} else {
			wait = min(wait, retryAfter)
		}
		select {
		case <-r.clock.After(wait):
		case <-ctx.Done():
			return
		}
	}
}

// once calls a run off when it stops making progress. One that does not heed that stays stuck.
func (r runner) once(ctx context.Context, l *loop) error {
	limit := patience
	if l.aside || l.waits {
		limit = asidePatience
	}
	ctx, callOff := context.WithCancelCause(ctx)
	defer callOff(nil)
	watchdog := time.AfterFunc(limit, func() {
		if ctx.Err() == nil {
			l.stuck.Store(true)
			r.log.Error("background work is stuck", "loop", l.name, "for", limit)
			callOff(errStuck)
		}
	})
	defer watchdog.Stop()
	err := l.runOnce(db.WithProgress(ctx, func() { watchdog.Reset(limit) }))
	if err != nil && errors.Is(context.Cause(ctx), errStuck) {
		return errStuck
	}
	return err
}

// isRefusal reports a failure that lies with what one owner stored, such as a schedule, and not with the server.
// Of several failures it must be true of each, so that one owner's hides no other.
func isRefusal(err error) bool {
	if several, ok := err.(interface{ Unwrap() []error }); ok {
		return !slices.ContainsFunc(several.Unwrap(), func(one error) bool { return !isRefusal(one) })
	}
	e, ok := errors.AsType[*fault.Error](err)
	return ok && e.Code != fault.Unavailable && e.Code != fault.Internal
}
