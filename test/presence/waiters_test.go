package presence_test

import (
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

func (r rig) looks() int { return r.Total("claim_looks_total") }

func TestOneTodoCausesOneClaimAndIdleTimeNone(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		const crowd, handful = 200, 8
		r.Vend()
		terms := J{"only_if_in": true}
		here, there := r.wait(crowd/2, 0, crowd/2, terms), r.wait(crowd/2, 1, crowd, terms)
		claimed := func(id string) {
			t.Helper()
			select {
			case a := <-here:
				a.Has(J{"todo.id": id})
			case a := <-there:
				a.Has(J{"todo.id": id})
			}
		}
		// Ten polls of each replica would make more than a handful.
		costs := func(what string, most int, f func()) {
			t.Helper()
			before := r.looks()
			f()
			r.Pass(10 * time.Second)
			if n := r.looks() - before; n > most {
				t.Errorf("%s: %d looks, want at most %d", what, n, most)
			}
		}
		costs("idle", 0, func() {})
		costs("one todo", handful, func() { claimed(r.Endpoint.Push()) })
		var id string
		costs("paused", handful, func() {
			r.Change(J{"paused": true})
			id = r.Endpoint.Push()
		})
		costs("out", handful, func() {
			r.Do("POST /clock_out", nil).OK()
			r.Change(J{"paused": false})
		})
		costs("back", handful, func() {
			r.Do("POST /clock_in", nil).OK()
			claimed(id)
		})
		if attempts, ended := r.Count(`SELECT COUNT(*) FROM attempts`), len(here)+len(there); attempts != 2 || ended != 0 {
			t.Errorf("two todos made %d attempts, and ended %d other waits", attempts, ended)
		}
	})
}

// The clock stands still, so no poll can stand in for the wake-up.
func TestARestingClaimDoesNotStarveAnother(t *testing.T) {
	each(t, func(_ *testing.T, r rig) {
		r.Vend()
		r.Agent.Call("clock_out", nil).OK()
		r.wait(2, 1, 2, J{"only_if_in": true})
		for replica := range 2 {
			eager := r.wait(1, 1, 3, nil)
			id := r.Endpoint.On(r.Replica(replica)).Push()
			testbed.Eventually(r.T, "the other claim is woken", func() bool { return len(eager) > 0 })
			(<-eager).Has(J{"todo.id": id})
		}
	})
}

func TestAWakeUpThatFoundNothingIsNotPassedOn(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		r.Vend()
		var waits []chan testbed.Answer
		for i := range 6 {
			waits = append(waits, r.wait(1, 0, i+1, J{"wait_seconds": 5 * (i + 1)}))
		}
		r.Endpoint.Push()
		(<-waits[0]).Has(J{"empty": false})
		testbed.Eventually(t, "the next in line looks for more", func() bool { return r.looks() == 8 })
		r.Advance(5 * time.Second)
		for _, wait := range waits[1:] {
			r.Advance(5 * time.Second)
			(<-wait).Has(J{"empty": true})
		}
		if n := r.looks() - 8; n > 0 {
			t.Errorf("waits that ran out made %d looks", n)
		}
	})
}

func TestAWaitThatRunsOutSaysWhatHoldsItNow(t *testing.T) {
	each(t, func(_ *testing.T, r rig) {
		r.Vend()
		for _, held := range []any{"paused", nil} {
			answers := r.wait(3, 1, 3, nil)
			r.Change(J{"paused": held != nil})
			r.Advance(time.Minute)
			for range 3 {
				(<-answers).Has(J{"empty": true, "held": held})
			}
		}
	})
}
