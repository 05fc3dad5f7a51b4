package limit

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
)

// crowd notes whose calls are let in, in order.
type crowd struct {
	*Turns
	in    chan string
	leave chan struct{}
}

func newCrowd(t *Turns) crowd { return crowd{t, make(chan string, 100), make(chan struct{})} }

// ask returns once each call is in or waits.
func (c crowd) ask(ctx context.Context, ownerID string, calls int, n int64) {
	for range calls {
		go func() {
			if release, err := c.Take(ctx, ownerID, n); err == nil {
				c.in <- ownerID
				select {
				case <-c.leave:
				case <-ctx.Done():
				}
				release()
			}
		}()
		synctest.Wait()
	}
}

// expect lets so many calls leave, the oldest first, and checks who has got in since the last time.
func (c crowd) expect(t *testing.T, leaving int, want ...string) {
	t.Helper()
	for range leaving {
		c.leave <- struct{}{}
		synctest.Wait()
	}
	var got []string
	for synctest.Wait(); len(c.in) > 0; {
		got = append(got, <-c.in)
	}
	if !slices.Equal(got, want) {
		t.Errorf("let in %q, want %q", got, want)
	}
}

func TestACallWaitsForOneTurnOfEachOtherOwner(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(&Turns{Total: 1})
		c.ask(t.Context(), "busy", 30, 1)
		c.ask(t.Context(), "also busy", 30, 1)
		c.ask(t.Context(), "modest", 1, 1)
		c.expect(t, 5, "busy", "also busy", "modest", "busy", "also busy", "busy")
	})
}

func TestAnOwnerAtTheirOwnBoundHoldsUpNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(&Turns{Total: 32, Each: 32})
		c.ask(t.Context(), "busy", 30, 24)
		c.ask(t.Context(), "modest", 1, 2)
		c.expect(t, 0, "busy", "modest")
	})
}

func TestSmallCallsDoNotStarveALargeOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(&Turns{Total: 4, Each: 4})
		c.ask(t.Context(), "small", 2, 1)
		c.ask(t.Context(), "large", 1, 99)
		c.ask(t.Context(), "small", 9, 1)
		c.expect(t, 2, "small", "small", "large")
	})
}

func TestACallThatGivesUpMakesWayAndLeavesNothingBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(&Turns{Total: 4, Each: 4})
		impatient, giveUp := context.WithCancel(t.Context())
		c.ask(t.Context(), "first", 1, 1)
		c.ask(impatient, "large", 1, 4)
		c.ask(t.Context(), "last", 1, 1)
		c.expect(t, 0, "first")
		giveUp()
		c.expect(t, 0, "last")
		c.expect(t, 2)
		if held, waiting := c.Load(); held != 0 || waiting != 0 || len(c.owners)+len(c.ring) != 0 {
			t.Errorf("%d held, %d waiting and %d owners are left over", held, waiting, len(c.owners))
		}
		if release, err := c.Take(impatient, "late", 1); err != nil {
			t.Error("what is free was refused")
		} else {
			release()
		}
	})
}

func TestTryKeepsToBothBounds(t *testing.T) {
	turns := Turns{Total: 5, Each: 3}
	got := []bool{turns.Try("a", 3), turns.Try("a", 1), turns.Try("b", 3), turns.Try("b", 2)}
	turns.Return("a", 3)
	if got = append(got, turns.Try("c", 3)); !slices.Equal(got, []bool{true, false, false, true, true}) {
		t.Errorf("got %v", got)
	}
}
