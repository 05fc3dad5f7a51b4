package db

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestBackgroundWorkRestsOnlyOnABusyServer(t *testing.T) {
	for _, c := range []struct {
		writes     int64
		took, rest time.Duration
	}{
		{writes: 1, took: 0, rest: 0},
		{writes: 5, took: 10 * time.Millisecond, rest: 0},
		{writes: 50, took: 10 * time.Millisecond, rest: 30 * time.Millisecond},
		{writes: 50_000, took: 10 * time.Second, rest: time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			var d DB
			rest := d.Yield()
			d.writes.Add(c.writes)
			time.Sleep(c.took)
			began := time.Now()
			if rest(t.Context()); time.Since(began) != c.rest {
				t.Errorf("%+v: rested %s", c, time.Since(began))
			}
		})
	}
}
