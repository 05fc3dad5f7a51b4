package worker

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/wire"
)

// scripted is a Server whose calls are answered by a function.
type scripted struct {
	Server
	answer func(ctx context.Context, operation string, in any) error
}

func (s scripted) Call(ctx context.Context, operation string, in any) ([]byte, error) {
	return []byte("{}"), s.answer(ctx, operation, in)
}

var errAway = fault.New(fault.Unavailable, "away")

// kept returns a lease that is being renewed until the test ends.
func kept(t *testing.T, length time.Duration, s scripted) *lease {
	w := Worker{Server: s, Lease: length, Console: &Console{Log: slog.New(slog.DiscardHandler)}}
	l := w.lease(wire.Next{Todo: &wire.Work{}})
	go func() { _ = l.keep(t.Context(), time.Now()) }()
	return l
}

func TestAResultOutlastsAnHourOfSilence(t *testing.T) {
	for _, length := range []time.Duration{time.Second, 8 * time.Second, 2 * time.Minute, 24 * time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			back, heard := time.Now().Add(time.Hour), make(chan time.Time, 1000)
			l := kept(t, length, scripted{answer: func(ctx context.Context, _ string, in any) error {
				if time.Now().Before(back) {
					<-ctx.Done()
					return errAway
				}
				if done, ok := in.(wire.CompleteInput); ok && done.Summary != "fine" {
					t.Errorf("the report is %+v", done)
				}
				heard <- time.Now()
				return nil
			}})
			go func() { // as the guard does
				for deadline := <-l.deadlines; t.Context().Err() == nil; {
					select {
					case deadline = <-l.deadlines:
					case <-t.Context().Done():
					case <-time.After(time.Until(deadline) - l.notice()):
						t.Errorf("with a lease of %v the command was ended", length)
						return
					}
				}
			}()
			if err := l.close(t.Context(), ending{verb: "complete", report: report{Report: wire.Report{Summary: "fine"}}}); err != nil {
				t.Fatal(err)
			}
			if late := (<-heard).Sub(back); late > 8*time.Second {
				t.Errorf("with a lease of %v the server heard nothing for %v", length, late)
			}
		})
	}
}

func TestAReportThatAloneFailsHoldsNoSlotForEver(t *testing.T) {
	for _, takesBare := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			l := kept(t, time.Minute, scripted{answer: func(_ context.Context, _ string, in any) error {
				if done, ok := in.(wire.CompleteInput); ok && (done.Result != nil || !takesBare) {
					return errAway
				}
				return nil
			}})
			if err := l.close(t.Context(), ending{verb: "complete", report: report{result: []byte(`"<script>"`)}}); (err == nil) != takesBare {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestASuspendedWorkersCommandIsGoneBeforeAnyLeaseLapses(t *testing.T) {
	for _, length := range []time.Duration{time.Second, 8 * time.Second, 2 * time.Minute, 24 * time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			sent := time.Now()
			l := kept(t, length, scripted{answer: func(context.Context, string, any) error { return nil }})
			if gone := (<-l.deadlines).Sub(sent); gone >= length || gone-l.notice() < 2*l.beat() {
				t.Errorf("a lease of %v: SIGTERM after %v, SIGKILL after %v", length, gone-l.notice(), gone)
			}
		})
	}
}

func TestACommandWaitsForAHeartbeatOnlyIfItsClaimMayBeStale(t *testing.T) {
	const length = 2 * time.Minute
	for _, age := range []time.Duration{0, 55 * time.Second, length / 2, time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			lapsed := fault.New(fault.Conflict, "lapsed")
			w := Worker{Lease: length, Console: &Console{Log: slog.New(slog.DiscardHandler)}}
			w.Server = scripted{answer: func(context.Context, string, any) error { return lapsed }}
			l, answered := w.lease(wire.Next{Todo: &wire.Work{}}), time.Now()
			if err := l.keep(t.Context(), answered.Add(-age)); !fault.Is(err, fault.Conflict) || time.Since(answered) > time.Second {
				t.Errorf("after %v: %v", time.Since(answered), err)
			}
			select {
			case <-l.held:
				if age >= length/2 {
					t.Errorf("a claim that was sent %v ago was trusted", age)
				}
			default:
				if age < length/2 {
					t.Errorf("a claim that was sent %v ago waited", age)
				}
			}
		})
	}
}

func TestTheFirstDeadlineCountsFromWhenTheClaimWasSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := Worker{Lease: 2 * time.Minute, Console: &Console{Log: slog.New(slog.DiscardHandler)}}
		l, asked := w.lease(wire.Next{Todo: &wire.Work{}}), time.Now().Add(-59*time.Second)
		go func() { _ = l.keep(t.Context(), asked) }()
		if gone := <-l.deadlines; gone.Sub(asked) >= w.Lease || time.Until(gone) < l.notice()+l.beat() {
			t.Errorf("the command must be gone %v after the claim was sent", gone.Sub(asked))
		}
	})
}

func TestATodoThatCameAsTheWorkerStoppedStartsNoCommand(t *testing.T) {
	w := &Worker{Lease: time.Minute, Timeout: time.Minute, Console: &Console{Log: slog.New(slog.DiscardHandler)}}
	a := &attempt{Worker: w, claim: wire.Next{Todo: &wire.Work{}}}
	a.lease = w.lease(a.claim)
	close(a.lease.held)
	ctx, stop := context.WithCancelCause(t.Context())
	stop(errStopping)
	for range 50 { // a select picks by chance
		if _, err := a.ready(ctx); !errors.Is(err, errStopping) {
			t.Fatalf("it was made ready: %v", err)
		}
	}
}
