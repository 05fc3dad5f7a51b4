package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"time"

	"github.com/switchboard/switchboard/internal/client/guard"
	"github.com/switchboard/switchboard/internal/client/remote"
	"github.com/switchboard/switchboard/internal/platform/backoff"
	"github.com/switchboard/switchboard/internal/wire"
)

const (
	// A claim waits 45 to 55 seconds: within a proxy's usual minute, and out of step with other workers.
	shortestWait, waitSpread = 45, 11
	// answerTime is what the server may take beyond the wait.
	answerTime = 15 * time.Second
	// lastWords is how long a worker that is stopping waits for the server.
	lastWords = 3 * time.Second
	// drainPatience is how long a drain bears with a server that does not answer.
	drainPatience = 15 * time.Second
)

var errStopping = errors.New("the worker was stopped")

// loop decides when to claim. One goroutine owns it; claims and runs report to it.
type loop struct {
	*Worker
	signals <-chan os.Signal
	hooks   <-chan struct{}
	answers chan answer
	results chan outcome
	// runs ends when the commands must.
	runs  context.Context
	abort context.CancelCauseFunc

	running int
	// callOff is set while a claim is out. There is never more than one.
	callOff context.CancelFunc
	// wanted is set if there may be work. It is cleared before a claim, not
	// after, so that a hook that comes in between is not lost.
	wanted    bool
	notBefore time.Time
	brake     brake
	// onlyUntried is set while the brake keeps the worker from todos that have failed.
	onlyUntried bool
	// failed and succeeded say whether any run has.
	failed, succeeded bool

	// reached is set if the last claim was answered, and outage counts those that were not.
	reached bool
	outage  retries
	// blocked is why the server last said that claims are blocked, if it did.
	blocked string

	stopping  bool
	graceOver <-chan time.Time
	err       error
}

// answer is what came of a claim.
type answer struct {
	wire.Next
	err  error
	sent time.Time
	// waited is set if the server was left to wait, and untried if the claim was only for such todos.
	waited, untried bool
	// standby is the guard that was started while the claim waited, if any.
	standby *guard.Standby
}

func (l *loop) run() error {
	for {
		var rested <-chan time.Time
		if rest := time.Until(l.brake.until); rest > 0 {
			rested = time.After(rest)
		}
		// A drain does not sit out a rest. The claim that is out, or that found nothing, was for other todos.
		if untried := l.brake.sparing() || l.Drain && l.brake.on(); untried != l.onlyUntried {
			l.onlyUntried, l.wanted = untried, true
			l.endClaim()
		}
		var due <-chan time.Time
		switch {
		case l.callOff != nil:
		case l.running == 0 && l.stopping:
			return l.outcome()
		case l.running == 0 && l.Drain && !l.wanted:
			l.logLeftWaiting()
			return l.outcome()
		case l.stopping || !l.wanted || l.running >= l.Concurrency || l.brake.limited() && l.brake.probing:
		case time.Now().Before(l.notBefore):
			due = time.After(time.Until(l.notBefore))
		default:
			l.claim()
		}
		select {
		case <-rested:
		case <-due:
		case <-l.hooks:
			l.wanted = true
		case a := <-l.answers:
			l.answered(a)
		case r := <-l.results:
			l.finished(r)
		case <-l.signals:
			l.signaled()
		case <-l.graceOver:
			l.abort(errStopping)
		}
	}
}

// outcome is the worker's error. A drain knows nothing of the last one, so it
// fails if no run succeeded, and whatever starts it can then wait before the next.
func (l *loop) outcome() error {
	if l.err == nil && l.Drain && l.brake.on() {
		return fmt.Errorf("the command failed %d times in a row, so the drain ends here; see its output above", l.brake.failures)
	}
	if l.err == nil && l.Drain && l.failed && !l.succeeded {
		return errors.New("the command failed, and no run of it succeeded; see its output above")
	}
	return l.err
}

func (l *loop) waits() bool { return !l.Drain && l.Listener == nil }

func (l *loop) claim() {
	in := wire.NextInput{Queues: l.Queues, OnlyIfIn: !l.IgnorePresence, Terms: wire.Terms{
		LeaseTTLSeconds: int(l.Lease / time.Second), Claimant: claimant(), RequireFence: true, Relay: true,
	}}
	// The oldest todo may be what fails, and would keep the brake on while good ones wait.
	// A drain tries none that has failed once the brake is on, so it can't leave this until then.
	in.OnlyUntried = l.onlyUntried
	in.FewestAttempts = !l.onlyUntried && (l.brake.on() || l.Drain && l.brake.failures > 0)
	// The first claim does not wait, so that the log says at once how things stand.
	if l.waits() && l.reached {
		in.WaitSeconds = shortestWait + rand.IntN(waitSpread)
	}
	enough, callOff := context.WithCancel(context.Background())
	l.wanted, l.callOff = l.waits(), callOff
	go func() {
		ctx, cancel := outlast(enough, time.Duration(in.WaitSeconds)*time.Second+answerTime)
		defer cancel()
		a := answer{sent: time.Now(), untried: in.OnlyUntried}
		if in.WaitSeconds > 0 {
			a.standby = guard.StandBy(l.environment(), l.mechanism)
		}
		var raw []byte
		raw, a.err = l.Server.Claim(ctx, enough, in)
		a.waited = in.WaitSeconds > 0 && enough.Err() == nil
		if a.err == nil {
			a.err = json.Unmarshal(raw, &a.Next)
		} else if enough.Err() != nil && remote.Passing(a.err) {
			a.err = nil // the worker called the claim off itself
		}
		if a.err != nil || a.Todo == nil {
			a.standby.Dismiss() // so none is older than a claim, or keeps a disk in use for longer
		}
		l.answers <- a
	}()
}

func (l *loop) answered(a answer) {
	l.callOff()
	l.callOff = nil
	if a.err != nil {
		l.refused(a.err)
		return
	}
	if a.Todo == nil && l.stopping {
		return
	}
	if !l.reached {
		l.Log.Info("connected", "server", l.Server.String())
	}
	l.reached, l.outage = true, retries{}
	if a.Reason != l.blocked {
		l.logBlocked(a.Next)
	}
	if a.Todo != nil {
		l.start(a)
	} else if a.waited {
		l.notBefore = a.sent.Add(backoff.Jitter(2 * time.Second)) // a server that is shutting down does not wait
	}
}

func (l *loop) logBlocked(next wire.Next) {
	l.blocked = next.Reason
	if l.blocked == "" {
		l.Log.Info("claims are no longer blocked")
		return
	}
	facts := []any{"held", next.BlockedBy, "reason", next.Reason}
	if !next.ResumeAt.IsZero() {
		facts = append(facts, "resume_at", next.ResumeAt)
	}
	l.Log.Info("claims are blocked", facts...)
}

func (l *loop) refused(err error) {
	if !remote.Passing(err) || l.Drain && l.running == 0 && l.outage.lasted() > drainPatience {
		l.stop(err)
		return
	}
	if l.outage.count == 0 {
		l.Log.Warn("can't claim; trying again until the server answers", "error", err)
	}
	l.reached, l.wanted, l.notBefore = false, true, time.Now().Add(l.outage.next())
}

func (l *loop) start(a answer) {
	ctx, cancel := context.WithCancelCause(l.runs)
	if l.stopping {
		cancel(errStopping) // it was leased just as the claim was called off, and goes straight back
	}
	l.running++
	l.wanted = true
	probe := l.brake.start(a.untried)
	go func() {
		defer cancel(nil)
		r := l.attempt(ctx, a)
		a.standby.Dismiss()
		r.probe = probe
		l.results <- r
	}()
}

func (l *loop) finished(r outcome) {
	l.running--
	l.wanted = true // the next todo of its subject may have its turn now
	if r.err != nil {
		l.stop(r.err)
	}
	l.failed, l.succeeded = l.failed || r.verdict == broken, l.succeeded || r.verdict == healthy
	wasLimited := l.brake.limited()
	rest := l.brake.finish(r.verdict, r.probe)
	if l.brake.limited() && !wasLimited && l.Concurrency > 1 {
		l.Log.Warn("runs are being postponed, so one todo is tried at a time")
	}
	if rest > 0 && !l.stopping && !l.Drain {
		l.Log.Warn("backing off; until then only todos that have not been tried are claimed", "failures_in_a_row", l.brake.failures, "for", rest)
	}
}

func (l *loop) signaled() {
	if l.graceOver != nil {
		l.abort(errStopping)
		return
	}
	l.graceOver, l.stopped = time.After(l.Grace), true
	l.stop(nil)
	if l.running > 0 {
		l.Log.Info("stopping once the commands finish; signal again to release their todos", "running", l.running, "grace", l.Grace)
	}
}

// stop ends the claiming. The first error is the worker's.
func (l *loop) stop(err error) {
	if err != nil && !l.stopping && l.running > 0 {
		l.Log.Error("stopping once the commands finish", "running", l.running, "error", err)
	}
	l.stopping, l.err = true, cmp.Or(l.err, err)
	l.endClaim()
	if l.Listener != nil {
		l.Listener.close() // a hook that is refused is sent again; one that is accepted is not
	}
}

func (l *loop) endClaim() {
	if l.callOff != nil {
		l.callOff()
	}
}
