package scheduling_test

import (
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

const atCap = "waiting:subject_cap"

func (r rig) capped(perHour int, actions ...J) forge {
	r.T.Helper()
	r.Vend(J{"max_subject_claims_per_hour": perHour})
	return r.forge(actions...)
}

func TestTheCapCountsFirstClaimsOfWhatWebhooksMade(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		r.Vend()
		r.Do("GET", nil).Has(J{"max_subject_claims_per_hour": 30})
		f, phone := r.capped(2), r.phone("subject.capped")
		r.finish(r.add(pull(1)), r.add(pull(1)), r.add(pull(1)))
		ids := f.pushes(1, 5)
		running := r.start(ids[0])
		room := r.in(time.Hour)
		r.end(running, "release").OK()
		r.finish(ids[0])
		r.Jump(10 * time.Minute)
		phone.hears("title")

		r.end(r.start(ids[1]), "release").Has(J{"state": pending})
		r.finish(ids[1])
		phone.hears("title", "Possible loop · "+r.Endpoint.Slug)
		r.todo(ids[2]).Has(J{"state": "waiting", "cause": "subject_cap", "not_before": room})
		r.Agent.Call("claim", J{"id": ids[2]}).Refused("conflict", "cap")
		r.finish(f.send(delivery{pull: 2}), r.add(pull(1), J{"queue": "reviews"}))

		r.JumpTo(room)
		r.finish(ids[2])
		r.are(atCap, ids[3])
		r.Jump(11 * time.Minute)
		r.finish(ids[3])
		phone.hears("title")
	})
}

// loop keeps a subject at a cap of one until it is stopped, and returns the todos that are left.
func (f forge) loop(number, left int) []string {
	f.T.Helper()
	ids := f.pushes(number, 3+left)
	for _, id := range ids[:3] {
		f.finish(id)
		f.Jump(time.Hour)
	}
	f.todo(ids[3]).Has(J{"cause": "subject_cap", "not_before": nil})
	return ids[3:]
}

func TestThreeHoursAtTheCapStopASubjectUntilItsOwnerRetries(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		f, phone := r.capped(1), r.phone("subject.capped")
		left := f.loop(1, 4)
		phone.hears("title", "Possible loop · "+r.Endpoint.Slug, "Loop stopped · "+r.Endpoint.Slug)
		r.Restart(day)
		r.Jump(0, day)
		r.Agent.Call("claim", J{"id": left[0]}).Refused("conflict", "its owner to retry")
		r.manage("cancel", left[0]).OK()
		r.Jump(day)
		r.are(atCap, left[1])

		r.manage("retry", left[1]).Has(J{"state": pending})
		r.finish(left[1])
		r.are(atCap, left[2])
		r.Jump(time.Hour)
		r.finish(left[2])
	})
}

func TestAStoppedSubjectWithNothingWaitingIsForgotten(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		f := r.capped(1)
		r.manage("cancel", f.loop(1, 1)[0]).OK()
		r.Jump(time.Hour)
		r.finish(f.send(delivery{pull: 1}))
	})
}

func TestRaisingTheCapStartsWorkAndLoweringItDoesNot(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		f := r.capped(2)
		change := func(perHour int) {
			r.Change(J{"max_subject_claims_per_hour": perHour})
			r.Jump(time.Second)
		}
		ids := f.pushes(1, 5)
		r.finish(ids[:2]...)
		change(1)
		r.are(atCap, ids[2])
		change(3)
		r.finish(ids[2])
		r.are(atCap, ids[3])
		change(0)
		r.finish(ids[3:]...)

		change(1)
		left := f.loop(2, 2)
		change(0)
		r.finish(left...)
	})
}

func TestParallelTodosKeepToTheCap(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		ids := r.capped(2, J{"queue": "inbox", "parallel": true}).pushes(1, 8)
		for hour := range 3 {
			testbed.Together(6, func(i int) { r.call(r.Endpoint, i, "claim_next", J{"lease_ttl_seconds": 86400}).Refused("") })
			r.Owner.Do("GET /todos?state=claimed", nil).Has(J{"todos.#": 2 * (hour + 1)})
			r.Owner.Do("GET /todos?state=pending", nil).Has(J{"todos.#": 0})
			r.Jump(time.Hour)
		}
		stopped := r.Owner.Do("GET /todos?state=waiting", nil).Has(J{"todos.#": len(ids) - 6, "todos.0.not_before": nil})
		r.manage("retry", stopped.Str("todos.0.id")).OK()
		r.are(pending, stopped.Str("todos.0.id"), stopped.Str("todos.1.id"))
	})
}

func TestAShortRetentionDoesNotDefeatTheCap(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		ids := r.capped(2).pushes(1, 3)
		r.finish(ids[0])
		r.Jump(10 * time.Minute)
		r.finish(ids[1])
		r.are(atCap, ids[2])
		r.Jump(2 * time.Hour)
		r.todo(ids[0]).Refused("not_found")
	}, testbed.Settings{"RETENTION": "1m"})
}
