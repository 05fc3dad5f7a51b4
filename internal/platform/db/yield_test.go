package db

import (
	"path/filepath"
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

func TestABatchRestsOnceForItsWorkOnABusyServerInCompany(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, err := OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "switchboard.db"))
		if err != nil {
			t.Fatal(err)
		}
		defer d.Close()
		const work = 10 * time.Millisecond
		for _, writes := range []int64{0, 50} {
			d.Company().Calls("modest")
			var starts []time.Time
			for range 2 {
				err := d.Bulk(t.Context(), "busy", func(*Tx) error {
					starts = append(starts, time.Now())
					d.writes.Add(writes)
					time.Sleep(work)
					return nil
				})
				if err != nil {
					t.Fatal(err)
				}
			}
			if rest := starts[1].Sub(starts[0]) - work; rest != restFactor*work {
				t.Errorf("beside %d writes it rested %v", writes, rest)
			}
		}
	})
}
