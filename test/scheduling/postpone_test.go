package scheduling_test

import (
	"testing"
	"time"
)

const putOff = "waiting:postponed"

func TestNotNowCostsNoAttemptAndNoFreeRelease(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		r.Vend(J{"max_attempts": 1})
		id := r.add("")
		for range 7 {
			r.end(r.start(id), "release", J{"delay_seconds": 60}).Has(J{"state": "waiting", "cause": "postponed", "attempt": 0, "not_before": r.in(time.Minute)})
			r.Agent.Call("claim", J{"id": id}).Refused("conflict", "its worker asked for", "until")
			r.Jump(time.Minute)
		}
		for range 5 {
			r.end(r.start(id), "release").Has(J{"state": pending})
		}
		running := r.start(id)
		for _, delay := range []int{-1, 86401} {
			r.end(running, "release", J{"delay_seconds": delay}).Refused("invalid_argument", "delay_seconds")
		}
		r.end(running, "release").Has(J{"dead_letter": true})
	})
}

func TestANewTodoOrItsOwnerEndsAPostponement(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		r.Vend()
		for subject, fields := range map[string]J{"in line": nil, "parallel": {"parallel": true}} {
			id := r.add(subject, fields)
			r.end(r.start(id), "release", J{"delay_seconds": 3600}).OK()
			r.add("another")
			r.are(putOff, id)
			r.add(subject, J{"queue": "reviews"})
			r.end(r.start(id), "release", J{"delay_seconds": 3600}).OK()
			r.manage("retry", id).Has(J{"state": pending})
		}
	})
}

func TestSevenDaysOfNotNowMakeADeadLetter(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		r.Vend()
		id, next := r.add("a"), r.add("a")
		postpone := func(days int, downtime time.Duration) {
			for range days {
				r.end(r.start(id), "release", J{"delay_seconds": 86400}).OK()
				r.Jump(day + downtime)
			}
		}
		postpone(6, day) // only the time that was asked for counts
		r.are(itsTurn, next)
		postpone(1, 0)
		r.are("failed:postponed_too_long", id)
		r.finish(next)

		r.manage("retry", id).OK()
		postpone(1, 0)
		r.are(pending, id)
	})
}

func TestADebounceLastsTenTimesItsLengthAtMost(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		r.Vend()
		f, limit := r.forge(J{"queue": "inbox", "debounce": "30s"}), r.in(5*time.Minute+time.Millisecond)
		last := f.send(delivery{pull: 1})
		for range 12 {
			r.Jump(24 * time.Second)
			last = f.send(delivery{pull: 1})
		}
		r.todo(last).Has(J{"cause": "debounce", "not_before": limit})
		r.JumpTo(limit)
		r.are(pending, last)
	})
}
