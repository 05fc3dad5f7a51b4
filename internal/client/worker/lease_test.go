package worker

import (
	"context"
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
	go func() { _ = l.keep(t.Context()) }()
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
