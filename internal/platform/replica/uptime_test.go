package replica

import (
	"context"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
)

func TestAnOutageIsATimeInWhichNoReplicaMarks(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, at dbtest.Location) {
		d, clock := at.Migrated(t).Open(t), clockwork.NewFakeClock()
		a, b := &Uptime{DB: d, Clock: clock}, &Uptime{DB: d, Clock: clock}
		after := func(gap time.Duration, marking ...*Uptime) time.Time {
			t.Helper()
			clock.Advance(gap)
			for _, u := range marking {
				if err := u.Mark(t.Context()); err != nil {
					t.Fatal(err)
				}
			}
			return db.Now(clock)
		}
		upSince := func(what string, want time.Time) {
			t.Helper()
			if got, err := UpSince(t.Context(), d, db.Now(clock)); err != nil || !got.Equal(want) {
				t.Errorf("%s: up since %v (%v), want %v", what, got, err, want)
			}
		}
		began := after(0, a)
		for _, u := range []*Uptime{a, b, b, b, a, a} {
			after(longestGap, u)
			upSince("while they take turns", began)
		}
		upSince("before the end of an outage is marked", after(longestGap+time.Millisecond))
		back := after(time.Second, b)
		after(time.Second, a)
		upSince("after an outage", back)

		last := db.Now(clock)
		back = after(2*keepUptime, a)
		if got, err := db.Value[time.Time](t.Context(), d, `SELECT MAX(until) FROM uptime WHERE until < $1`, back); !got.Equal(last) {
			t.Errorf("a long outage is on record from %v (%v), want %v", got, err, last)
		}
		after(time.Minute, a)
		if n, err := db.Value[int](t.Context(), d, `SELECT COUNT(*) FROM uptime`); n != 2 {
			t.Errorf("%d rows are kept (%v), want only the two since the long outage", n, err)
		}

		// An outage that ended in the future would keep every dead worker's lease until then.
		back = after(-24*time.Hour, a)
		after(time.Second, a)
		upSince("after the clock was set back", back)
		restarted := &Uptime{DB: d, Clock: clock}
		back = after(-24*time.Hour, restarted)
		after(time.Second, restarted)
		upSince("after it was set back between two starts", back)
	})
}

func TestAClockMovesOnlyAsFarAsAReadingProves(t *testing.T) {
	machine := clockwork.NewFakeClock()
	c := NewClock(machine)
	for _, step := range []struct{ skew, there, back, want time.Duration }{
		{skew: 0, there: time.Minute, back: time.Minute, want: 0},
		{skew: 3 * time.Minute, there: time.Second, want: 3*time.Minute - time.Second},
		{skew: 3 * time.Minute, want: 3 * time.Minute},
		{skew: 3 * time.Minute, back: time.Hour, want: 3 * time.Minute},
		{skew: -time.Hour, back: time.Second, want: time.Second - time.Hour},
	} {
		err := c.Follow(t.Context(), func(context.Context) (time.Time, error) {
			machine.Advance(step.there)
			defer machine.Advance(step.back)
			return machine.Now().Add(-step.skew), nil
		})
		if got := c.Skew(); err != nil || (got-step.want).Abs() > time.Microsecond {
			t.Errorf("%+v: the skew is taken for %v (%v)", step, got, err)
		}
	}
}
