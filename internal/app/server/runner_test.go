package server

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/switchboard/switchboard/internal/app/config"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

// watched is one loop that runs in a test's own time.
type watched struct {
	*testing.T
	server  *Server
	metrics *prometheus.Registry

	mu  sync.Mutex
	log strings.Builder
}

func (w *watched) Write(line []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.log.Write(line)
}

func watch(t *testing.T, l *loop) *watched {
	w := &watched{T: t, server: &Server{loops: []*loop{l}}, metrics: prometheus.NewRegistry()}
	l.name = "reap"
	r := newRunner(slog.New(slog.NewTextHandler(w, nil)), clockwork.NewRealClock(), w.metrics)
	r.add(l)
	go r.run(t.Context(), l)
	return w
}

func (w *watched) after(d time.Duration, healthy bool) {
	w.Helper()
	time.Sleep(d)
	synctest.Wait()
	if problem := w.server.checkLoops(w.Context()); strings.Contains(problem, "(reap)") == healthy {
		w.Fatalf("health says %q", problem)
	}
}

func (w *watched) logged(text string, times int) {
	w.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	if strings.Count(w.log.String(), text) != times {
		w.Errorf("%q should be logged %d times:\n%s", text, times, &w.log)
	}
}

func (w *watched) gauge() string {
	page := httptest.NewRecorder()
	promhttp.HandlerFor(w.metrics, promhttp.HandlerOpts{}).ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/", nil))
	return page.Body.String()
}

func TestARunThatHangsIsCalledOffAndTheLoopGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var runs atomic.Int64
		w := watch(t, &loop{every: time.Hour, runOnce: func(ctx context.Context) error {
			if runs.Add(1) == 1 {
				<-ctx.Done()
			}
			return ctx.Err()
		}})
		atStart := w.gauge()
		w.after(patience-time.Second, true)
		w.after(2*time.Second, false)
		if w.gauge() != atStart {
			t.Error("the gauge moved without a success")
		}
		w.after(retryAfter, true)
		if w.gauge() == atStart {
			t.Error("the gauge did not move with a success")
		}
		w.logged("is stuck", 1)
		w.logged("has recovered", 1)
	})
}

func TestARunThatCannotBeCalledOffKeepsTheServerUnhealthy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		free := make(chan struct{})
		w := watch(t, &loop{every: time.Second, runOnce: func(context.Context) error { <-free; return nil }})
		w.after(time.Hour, false)
		w.logged("is stuck", 1)
		close(free)
		w.after(0, true)
	})
}

func TestALoopIsUnhealthyOnlyWhileItKeepsFailing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mended atomic.Bool
		w := watch(t, &loop{every: time.Hour, runOnce: func(context.Context) error {
			if mended.Load() {
				return nil
			}
			return errors.New("no such table")
		}})
		w.after(patience-time.Second, true)
		w.after(time.Second, false)
		w.after(time.Hour, false)
		mended.Store(true)
		w.after(retryAfter, true)
		w.logged("no such table", 1)
	})
}

func TestWhatOneOwnerBreaksLeavesTheServerHealthy(t *testing.T) {
	for name, l := range map[string]*loop{
		"a schedule that is refused": {runOnce: func(context.Context) error { return fault.Invalid("schedule", "no such zone") }},
		"a forge that hangs":         {aside: true, runOnce: func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				l.every = time.Second
				w := watch(t, l)
				w.after(asidePatience, true)
				w.logged("is failing", 1)
			})
		})
	}
}

func TestJudgingLateDeliveriesMayWaitLongButItsFailuresCountInHealth(t *testing.T) {
	settings := map[string]string{"ADDR": "127.0.0.1:0", "DATA_DIR": t.TempDir()}
	c, err := config.Load(func(s config.Setting) string { return settings[s.Name] })
	if err != nil {
		t.Fatal(err)
	}
	s, err := Start(t.Context(), c, Options{Log: slog.New(slog.DiscardHandler), Stepped: true})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = s.Close() }()
	l := s.loops[slices.IndexFunc(s.loops, func(l *loop) bool { return l.name == "judge deliveries" })]
	synctest.Test(t, func(t *testing.T) {
		var runs atomic.Int64
		l.runOnce = func(context.Context) error {
			if runs.Add(1) == 1 {
				time.Sleep(5 * patience)
				return nil
			}
			return errors.New("no such table")
		}
		w := watch(t, l)
		w.after(4*patience, true)
		w.after(3*patience, false)
	})
}

func TestOneOwnersRefusalHidesNoFailureOfTheServer(t *testing.T) {
	refused := fault.Invalid("schedule", "no such zone")
	if !isRefusal(errors.Join(refused, refused)) || isRefusal(errors.Join(errors.Join(refused, errors.New("no answer")))) {
		t.Error("only a run that met nothing but refusals is healthy")
	}
}

func TestALongRunThatMakesProgressIsLeftAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, err := db.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "switchboard.db"))
		if err != nil {
			t.Fatal(err)
		}
		defer d.Close()
		w := watch(t, &loop{every: time.Hour, runOnce: func(ctx context.Context) (err error) {
			for step := 0; step < 10 && err == nil; step++ {
				time.Sleep(patience - time.Second)
				if step%2 == 0 {
					_, err = d.Exec(ctx, `DELETE FROM replicas`)
				} else {
					_, err = db.Value[int](ctx, d, `SELECT 1`)
				}
			}
			return err
		}})
		w.after(10*patience, true)
		w.logged("background work", 0)
	})
}
