package runs_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

// heldUntil checks that the budget holds claims until then or, for the zero time, that nothing does.
func (r rig) heldUntil(until time.Time) {
	r.T.Helper()
	next := r.Agent.Call("claim_next", J{"queue": "reviews"})
	if until.IsZero() {
		next.Has(J{"empty": true, "held": nil})
		r.Do("GET", nil).Has(J{"capped_until": nil, "over_budget": nil})
		return
	}
	next.Has(J{"empty": true, "held": "budget", "resume_at": until})
	r.Do("GET", nil).Has(J{"capped_until": until, "over_budget": true})
}

func (r rig) free() {
	r.T.Helper()
	r.heldUntil(time.Time{})
}

func (r rig) alerted(times int) {
	r.T.Helper()
	r.Settle()
	r.Owner.Do("GET /notifications", nil).Has(J{`notifications.#(event_type=="budget.reached")#|#`: times})
	if got := r.Total("budgets_reached_total"); got != times {
		r.T.Errorf("the metric counts %d, want %d", got, times)
	}
}

func TestABudgetHoldsClaimsAndHintsForASlidingDay(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		phone, began := r.phone(), r.Clock.Now()
		r.start().call("complete", cost(2)).OK()
		r.Change(J{"max_cost_per_day": 5})
		r.Jump(time.Hour)
		u := r.start()
		u.call("heartbeat", cost(2.99)).OK()
		r.free()
		u.call("heartbeat", cost(3)).OK()
		r.heldUntil(began.Add(day))
		r.alerted(1)
		holds(t, phone.Calls()[0].Raw, "Budget reached", "$5.00 a day", "Tue 08:00 UTC")
		u.call("complete", cost(3.5)).OK()

		hook := testbed.NewReceiver(t)
		r.Agent.Call("create_notify_hook", J{"url": hook.URL, "ignore_presence": true}).OK()
		waiting := r.Endpoint.Push(J{"queue": "inbox"})
		r.Agent.Call("claim", J{"id": waiting}).Refused("rate_limited", "budget of $5.00 a day")
		r.Agent.Call("presence", nil).Has(J{"over_budget": true})
		r.Owner.Do("GET /overview", nil).Has(J{`attention.#(kind=="budget").until`: began.Add(day)})
		r.Owner.Do("POST /digests", J{"name": "daily", "schedule": "Sat 07:00"}).OK()
		holds(t, r.Owner.Do("POST /digests/daily/preview", nil).OK().Str("text"), "At its daily budget: "+r.Endpoint.Slug)

		r.JumpTo(began.Add(day - time.Second))
		r.heldUntil(began.Add(day))
		if len(hook.Calls()) != 0 || len(phone.Calls()) != 1 {
			t.Fatalf("while it was held, the hook got %d calls and the phone %d", len(hook.Calls()), len(phone.Calls()))
		}
		r.Jump(time.Second, time.Second)
		r.free()
		if calls := hook.Calls(); len(calls) != 1 || calls[0].Str("reason") != "catch_up" {
			t.Errorf("the hook got %v", calls)
		}
		r.claim(waiting).call("complete", cost(1.5)).OK()
		r.heldUntil(began.Add(time.Hour + day))
		r.alerted(2)
	})
}

func TestChangingABudgetTakesEffectAtOnce(t *testing.T) {
	each(t, func(_ *testing.T, r rig) {
		r.phone()
		r.start().call("complete", cost(20.25)).OK()
		tomorrow := r.Clock.Now().Add(day)
		r.Change(J{"max_cost_per_day": "$20"}).Has(J{"max_cost_per_day": 20})
		r.heldUntil(tomorrow)
		r.Change(J{"max_cost_per_day": 20.25})
		r.Change(J{"max_claims_per_hour": 1})
		r.heldUntil(tomorrow)
		r.alerted(1)
		r.Change(J{"max_cost_per_day": "20.5"}).Has(J{"max_cost_per_day": 20.5})
		r.Agent.Call("claim_next", nil).Has(J{"held": "capped"})
		r.Change(J{"max_claims_per_hour": 0})
		r.free()
		r.Change(J{"max_cost_per_day": 1e-9})
		r.heldUntil(tomorrow)
		r.Change(J{"max_cost_per_day": nil}).Has(J{"max_cost_per_day": nil})
		r.free()
		for _, bad := range []any{-1, "20,5", "€20", 1e7} {
			r.Do("PATCH", J{"max_cost_per_day": bad}).Refused("invalid_argument", "max_cost_per_day")
		}
	})
}

func TestARunOfUnknownCostCountsAsTheDearestOrADollar(t *testing.T) {
	each(t, func(_ *testing.T, r rig) {
		tomorrow := r.Clock.Now().Add(day)
		r.start().call("complete", cost(0)).OK()
		r.start().call("complete").OK()
		r.Change(J{"max_cost_per_day": 2})
		r.free()
		r.start().call("fail").OK()
		r.heldUntil(tomorrow)

		r.Vend(J{"max_cost_per_day": 9})
		r.start().call("complete", cost(1)).OK()
		r.start().call("complete").OK()
		dear := r.start()
		dear.call("heartbeat", cost(3.5)).OK()
		r.free()
		dear.call("complete", cost(4)).OK()
		r.heldUntil(tomorrow)
	})
}

func TestARunningAttemptTakesItsRoomWithNoAlert(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		r.phone()
		r.Change(J{"max_cost_per_day": 1})
		tomorrow := r.Clock.Now().Add(day)
		u := r.start()
		r.heldUntil(tomorrow)
		holds(t, r.Agent.Call("claim_next", nil).Str("reason"), "running attempts")
		u.call("release").OK()
		r.free()

		u = r.claim(u.id)
		r.Jump(time.Minute)
		r.alerted(0)
		u.owner("POST /cancel").OK()
		r.Jump(time.Second, time.Second)
		r.alerted(1)
		u.call("release", cost(0.25)).Refused("conflict")
		r.free()

		r.Vend(J{"max_cost_per_day": 1})
		u, tomorrow = r.start(), r.Clock.Now().Add(day)
		r.Jump(time.Minute)
		u.call("release").OK()
		r.heldUntil(tomorrow)
		r.alerted(2)
	})
}

func TestACrowdCannotOverrunABudget(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		r.Change(J{"max_cost_per_day": 10})
		r.start().call("complete", cost(2)).OK()
		r.Fill(20, J{"queue": "inbox"})
		var claimed atomic.Int32
		testbed.Together(20, func(i int) {
			if !r.Owner.On(r.Replica(i)).Do("POST /endpoints/"+r.Endpoint.Slug+"/claim", nil).Has(J{}).Get("empty").Bool() {
				claimed.Add(1)
			}
		})
		if claimed.Load() != 4 {
			t.Errorf("%d were claimed, want 4", claimed.Load())
		}
	})
}

func TestPruningResetsNoBudget(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		tomorrow := r.Clock.Now().Add(day)
		r.start().call("complete", cost(2)).OK()
		r.start().call("complete").OK()
		r.Jump(time.Hour)
		if todos := r.Count(`SELECT COUNT(*) FROM todos`); todos != 0 {
			t.Fatalf("%d todos were not pruned", todos)
		}
		r.Change(J{"max_cost_per_day": 4})
		r.heldUntil(tomorrow)
		r.Owner.Do("GET /overview", nil).Has(J{"costs.0.cost_usd": 2, "costs.0.unknown_runs": 1})
		r.Change(J{"max_cost_per_day": 4.01})
		r.free()
	}, testbed.Settings{"RETENTION": "1m"})
}
