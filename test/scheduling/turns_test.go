package scheduling_test

import (
	"testing"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/program"
)

const (
	pending = "pending"
	itsTurn = "waiting:subject"
)

func TestASubjectRunsOneAtATimeAndHoldsUpNoOther(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		elsewhere := r.Vend()
		r.Vend()
		first, second, review := r.add("a"), r.add("a"), r.add("a", J{"queue": "reviews"})
		r.are(pending, first, review)
		r.are(itsTurn, second)

		running := r.start(first)
		r.are(itsTurn, second, review)
		r.Agent.Call("claim", J{"id": review}).Refused("conflict", "its turn")
		r.manage("retry", second).Refused("conflict", "its turn")
		r.Agent.Call("claim_next", nil).Has(J{"empty": true})
		r.are(pending, r.add("b"), r.add(""), r.add(""), r.add("a", J{"parallel": true}), elsewhere.Push(J{"subject": "a"}))

		r.end(running, "complete").OK()
		r.are(pending, second, review)
	})
}

func TestATodoThatWaitsKeepsItsPlaceInItsQueueOnly(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		r.Vend()
		for verb, fields := range map[string]J{"fail": nil, "release": {"delay_seconds": 30}} {
			first, second, review := r.add(verb), r.add(verb), r.add(verb, J{"queue": "reviews"})
			r.end(r.start(first), verb, fields).OK()
			r.are(itsTurn, second)
			r.finish(review)
			r.Jump(30 * time.Second)
			r.are(itsTurn, second)
			r.finish(first, second)
		}
	})
}

func TestPriorityComesBeforeAge(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		r.Vend(J{"queues": []string{"inbox", "reviews", "other"}})
		low, normal, later := r.add("a", J{"priority": "low"}), r.add("a"), r.add("b", J{"queue": "reviews"})
		high := r.add("a", J{"priority": "high"})
		r.add("c", J{"queue": "other", "priority": "high"})
		for _, id := range []string{high, normal, later, low} {
			got := r.Agent.Call("claim_next", J{"queues": queues}).Has(J{"todo.id": id})
			r.end(run{id, got.Str("lease_token")}, "complete").OK()
		}
	})
}

func TestScheduledAndRetriedTodosJoinAtTheBack(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		r.Vend()
		later, again := r.add("a", J{"not_before": r.in(time.Minute)}), r.add("a")
		r.finish(again)
		first, second := r.add("a"), r.add("a")
		r.Jump(time.Minute)
		r.manage("retry", again).Has(J{"state": "waiting", "cause": "subject"})
		r.finish(first, second, later, again)
	})
}

func TestWhateverEndsARunStartsTheNext(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		elsewhere := r.Vend()
		r.Vend(J{"max_attempts": 1})
		for name, end := range map[string]func(id string){
			"completion":    func(id string) { r.finish(id) },
			"death":         func(id string) { r.end(r.start(id), "fail").OK() },
			"a cancel":      func(id string) { r.manage("cancel", id).OK() },
			"a lapse":       func(id string) { r.start(id); r.Jump(time.Hour) },
			"a late result": func(id string) { l := r.start(id); r.Restart(time.Hour); r.Jump(time.Hour); r.end(l, "complete").OK() },
			"a move": func(id string) {
				r.end(r.start(id), "release", J{"delay_seconds": 600}).OK()
				r.manage("retry", id, J{"endpoint": elsewhere.Slug}).Has(J{"state": pending})
			},
			"damage": func(id string) {
				const event = ` WHERE id = (SELECT event_id FROM todos WHERE id = $1)`
				stored := program.Must(db.Value[[]byte](t.Context(), r.DB, `SELECT content FROM events`+event, id))
				stored[len(stored)-1]++
				program.Must(r.DB.Exec(t.Context(), `UPDATE events SET content = $2`+event, id, stored))
				r.Agent.Call("claim", J{"id": id}).Refused("conflict", "damaged")
			},
		} {
			t.Log(name)
			first, second, third := r.add(name, J{"payload": J{"n": 1}}), r.add(name), r.add(name)
			end(first)
			r.are(itsTurn, third)
			r.finish(second, third)
		}
	})
}

func TestACanceledRunKeepsItsSubjectUntilItIsOver(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		elsewhere := r.Vend()
		r.Vend()
		cutOff := func(subject string) (run, string) {
			running, next := r.start(r.add(subject)), r.add(subject)
			r.manage("cancel", running.id).OK()
			r.Jump(2 * time.Minute)
			r.are(itsTurn, next)
			return running, next
		}
		for _, verb := range []string{"complete", "fail", "release"} {
			running, next := cutOff(verb)
			r.end(run{running.id, "sbl_another"}, verb).Refused("conflict")
			r.are(itsTurn, next)
			r.end(running, verb).Refused("conflict", "canceled")
			r.are(pending, next)
			r.are("canceled", running.id)
		}

		_, next := cutOff("silent")
		r.Jump(57 * time.Minute)
		r.are(itsTurn, next)
		r.Jump(time.Minute)
		r.are(pending, next)

		running, next := cutOff("told")
		for range 2 { // the second refusal earns no more time
			r.are(itsTurn, next)
			r.end(running, "heartbeat").Refused("conflict", "canceled")
			r.Jump(30 * time.Second)
		}
		r.are(pending, next)

		running, next = cutOff("moved")
		r.manage("retry", running.id, J{"endpoint": elsewhere.Slug}).OK()
		r.end(running, "complete").Refused("not_found")
		r.are(pending, next, running.id)
	})
}

func TestACancelFindsATodoThatWasMoved(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		elsewhere := r.Vend()
		r.Vend()
		f := r.forge(J{"queue": "inbox"}, J{"drop": true, "cancel": true})
		id, own := f.send(delivery{pull: 1}), r.add(pull(1))
		r.finish(id)
		r.manage("retry", id, J{"endpoint": elsewhere.Slug}).OK()
		f.send(delivery{pull: 1, rule: 1})
		r.are("canceled:withdrawn", id)
		r.are(pending, own)
	})
}

func TestAWaitingTodoCausesNoHintAndIsAnnouncedOnce(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		r.Vend()
		hook, bell := r.hook(), r.Listen(1)
		announced := func(reason string) {
			t.Helper()
			bell.Hears("ready")
			hook.hears("reason", reason)
		}
		first := r.add("a")
		announced("created")
		running := r.start(first)
		second, later := r.add("a"), r.add("b", J{"not_before": r.in(time.Minute)})
		debounced := r.forge(J{"queue": "inbox", "debounce": "2m"}).send(delivery{pull: 1})
		r.Jump(59 * time.Second)
		hook.hears("reason")
		bell.Hears()
		r.Agent.Call("list_todos", J{"state": pending}).Has(J{"todos.#": 0})

		r.StepTogether(time.Second)
		announced("created")
		r.finish(later)
		r.StepTogether(time.Minute)
		announced("created")
		r.finish(debounced)
		r.end(running, "complete").OK()
		announced("created")

		r.end(r.start(second), "release", J{"delay_seconds": 10}).OK()
		hook.hears("reason")
		r.StepTogether(10 * time.Second)
		announced("requeued")
	})
}

func TestTheNextTodoReachesAWaitingClaimOnAnotherReplica(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		r.Vend()
		running, next := r.start(r.add("a")), r.add("a", J{"queue": "reviews"})
		looks, answer := r.Total("claim_looks_total"), make(chan testbed.Answer)
		go func() { answer <- r.call(r.Endpoint, 0, "claim_next", J{"queue": "reviews", "wait_seconds": 55}) }()
		testbed.Eventually(t, "the claim looks", func() bool { return r.Total("claim_looks_total") > looks })
		r.end(running, "complete").OK()
		(<-answer).Has(J{"todo.id": next})
	})
}
