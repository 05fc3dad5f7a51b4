package batch

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

const most = 64

// gate serves one batch each time that it is let through.
type gate struct {
	lines   Lines[string, int]
	through chan error
	served  [][]int
	results chan error
}

func newGate() *gate { return &gate{through: make(chan error), results: make(chan error, 4*most)} }

func (g *gate) call(ctx context.Context, n int) {
	go func() {
		defer func() { _ = recover() }()
		g.results <- g.lines.Do(ctx, "a", n, func(ctx context.Context, calls []int) error {
			err := <-g.through
			if errors.Is(err, errPanic) {
				panic(err)
			}
			g.served = append(g.served, calls)
			return errors.Join(err, ctx.Err())
		})
	}()
	synctest.Wait()
}

func (g *gate) pass(err error) {
	g.through <- err
	synctest.Wait()
}

func TestCallsGatherBehindTheBatchThatRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGate()
		var all []int
		for n := range most + 3 {
			g.call(t.Context(), n)
			all = append(all, n)
		}
		for range 3 {
			g.pass(nil)
		}
		if want := [][]int{all[:1], all[1 : most+1], all[most+1:]}; !slices.EqualFunc(g.served, want, slices.Equal) {
			t.Errorf("served %v, want %v", g.served, want)
		}
		if len(g.results) != len(all) || len(g.lines.lines) != 0 {
			t.Errorf("%d of %d calls returned, and %d lines are left", len(g.results), len(all), len(g.lines.lines))
		}
	})
}

func TestAnotherKeyDoesNotWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGate()
		g.call(t.Context(), 1)
		ran := false
		_ = g.lines.Do(t.Context(), "b", 2, func(context.Context, []int) error {
			ran = len(g.served) == 0
			return nil
		})
		g.pass(nil)
		if !ran {
			t.Error("b was not served before a")
		}
	})
}

func TestABatchOutlivesItsFirstCallerAndSharesItsEnd(t *testing.T) {
	broken := errors.New("broken")
	for _, end := range []error{nil, broken, errPanic} {
		synctest.Test(t, func(t *testing.T) {
			g := newGate()
			gone, cancel := context.WithCancel(t.Context())
			g.call(t.Context(), 1)
			g.call(gone, 2)
			g.call(t.Context(), 3)
			cancel()
			g.pass(nil)
			if err := <-g.results; err != nil {
				t.Fatal(err)
			}
			g.pass(end)
			if err := <-g.results; !errors.Is(err, end) {
				t.Errorf("got %v, want %v", err, end)
			}
		})
	}
}

func TestACrowdBeginsBesideOneBatchButNotBesideTwo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGate()
		g.lines.Crowd = 2
		for n := range 6 {
			g.call(t.Context(), n)
		}
		for range 3 {
			g.pass(nil)
		}
		if want := [][]int{{0}, {1, 2}, {3, 4, 5}}; !slices.EqualFunc(g.served, want, slices.Equal) {
			t.Errorf("served %v, want %v", g.served, want)
		}
	})
}

func TestABatchThatIsStuckHoldsUpOnlyAnExclusiveLine(t *testing.T) {
	for _, exclusive := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			g := newGate()
			g.lines.Exclusive = exclusive
			g.call(t.Context(), 1)
			time.AfterFunc(time.Second, func() { g.through <- nil })
			began := time.Now()
			_ = g.lines.Do(t.Context(), "a", 2, func(context.Context, []int) error { return nil })
			if waited := time.Since(began); (waited == time.Second) != exclusive {
				t.Errorf("exclusive is %t, and the call waited %s", exclusive, waited)
			}
			if err := <-g.results; err != nil || len(g.lines.lines) != 0 {
				t.Errorf("got %v, and %d lines are left", err, len(g.lines.lines))
			}
		})
	}
}
