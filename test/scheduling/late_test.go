package scheduling_test

import (
	"testing"
	"time"
)

// lapsed claims a todo and lets its lease lapse.
func (r rig) lapsed(id string) run {
	r.T.Helper()
	l := r.start(id)
	r.Jump(time.Hour)
	return l
}

func TestALateResultCountsIfNobodyHasClaimedSince(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		elsewhere := r.Vend()
		r.Vend()
		done, next := r.add("a"), r.add("a")
		late := r.lapsed(done)
		for _, verb := range []string{"heartbeat", "release"} {
			r.end(late, verb).Refused("conflict", "lease_expired")
		}
		r.end(run{done, ""}, "complete").Refused("conflict")
		for range 2 {
			r.end(late, "complete", J{"summary": "merged", "result": J{"n": 1}}).Has(J{"state": "done", "attempt": 1})
		}
		r.todo(done).Has(J{"attempts.#.outcome": []string{"completed"}, "attempts.0.summary": "merged", "result.n": 1})
		if n := r.Total("todo_late_results_total"); n != 1 {
			t.Errorf("%d late results are counted", n)
		}

		behind := r.add("a")
		r.end(r.lapsed(next), "fail").Has(J{"state": "failed", "attempt": 1, "next_retry_at": r.in(30 * time.Second)})
		r.are(itsTurn, behind)
		r.Jump(30 * time.Second)
		r.finish(next, behind)

		for name, since := range map[string]func(id string){
			"claimed":              func(id string) { r.start(id) },
			"claimed and released": func(id string) { r.end(r.start(id), "release").OK() },
			"claimed and lapsed":   func(id string) { r.lapsed(id) },
			"canceled":             func(id string) { r.manage("cancel", id).OK() },
			"sent to another queue": func(id string) {
				r.manage("cancel", id).OK()
				r.manage("retry", id, J{"queue": "reviews"}).OK()
			},
			"sent to another endpoint": func(id string) {
				r.manage("cancel", id).OK()
				r.manage("retry", id, J{"endpoint": elsewhere.Slug}).OK()
			},
		} {
			late := r.lapsed(r.add(name))
			since(late.id)
			before := r.todo(late.id).Raw
			r.manage("complete", late.id, J{"lease_token": late.token}).Refused("conflict", "lease_expired")
			if after := r.todo(late.id).Raw; after != before {
				t.Errorf("%s: the todo changed\nfrom %s  to %s", name, before, after)
			}
		}
	})
}

func TestALateResultTakesBackADeadLetter(t *testing.T) {
	each(t, func(_ *testing.T, r rig) {
		const died, recovered = "Dead letter · inbox", "Done after all · inbox"
		r.Vend(J{"max_attempts": 1})
		phone := r.phone("todo.dead_lettered")
		first, second, third := r.add("a"), r.add("a"), r.add("a")
		late := r.lapsed(first)
		phone.hears("title", died)

		// The subject's turn has passed on, and stays where it is.
		running := r.start(second)
		r.end(late, "complete").Has(J{"state": "done", "dead_letter": false, "cause": nil})
		phone.hears("title", recovered)
		r.are(itsTurn, third)
		r.end(running, "complete").OK()

		r.end(r.lapsed(third), "fail", J{"summary": "tests are red"}).Has(J{"dead_letter": true, "cause": "attempts_exhausted"})
		r.todo(third).Has(J{"attempts.#.outcome": []string{"failed"}, "attempts.0.summary": "tests are red"})
		phone.hears("title", died)

		// An owner's retry that nobody has begun is spared.
		late = r.lapsed(r.add("b"))
		r.manage("retry", late.id).OK()
		r.end(late, "complete").Has(J{"state": "done", "attempt": 1})

		// A failure does not undo the retry, which would be a second death that nobody is told of.
		late = r.lapsed(r.add("c"))
		r.manage("retry", late.id).OK()
		r.end(late, "fail").Refused("conflict", "lease_expired")
		r.todo(late.id).Has(J{"state": "pending", "attempt": 0})
	})
}
