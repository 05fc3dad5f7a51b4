package runs_test

import (
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

func TestUsageOnlyRisesAndATodosIsTheSum(t *testing.T) {
	each(t, func(_ *testing.T, r rig) {
		u := r.start()
		u.call("heartbeat").Has(J{"usage": nil})
		u.call("heartbeat", J{"usage": J{"input_tokens": 100}}).Has(J{"usage": J{"input_tokens": 100}})
		u.call("heartbeat", cost(0)).Has(J{"usage.cost_usd": 0})
		u.call("heartbeat", J{"usage": J{"cost_usd": "$0.10", "input_tokens": 50, "output_tokens": 7}}).OK()
		first := J{"cost_usd": 0.1, "input_tokens": 100, "output_tokens": 7}
		u.call("release", cost(0.05)).Has(J{"usage": first})
		r.claim(u.id).call("release").OK()
		u = r.claim(u.id)
		u.call("complete", cost(0.15)).Has(J{"usage.cost_usd": 0.25})
		u.call("complete", cost(0.2)).Has(J{"usage.cost_usd": 0.3, "state": "done"})
		u.call("complete", cost(-1)).Refused("invalid_argument", "usage.cost_usd")
		u.owner("GET").Has(J{"attempts.0.usage": first, "attempts.1.usage": nil, "attempts.2.usage": J{"cost_usd": 0.2}})
		r.Owner.Do("GET /todos", nil).Has(J{"todos.0.usage": J{"cost_usd": 0.3, "input_tokens": 100, "output_tokens": 7}})
	})
}

func TestUsageIsTakenFromACallThatIsRefused(t *testing.T) {
	each(t, func(_ *testing.T, r rig) {
		for _, budget := range []int{0, 100} {
			r.Vend(J{"max_cost_per_day": budget})
			canceled, tokenless, moved, lapsed := r.start(), r.start(), r.start(), r.start()
			for _, u := range []run{canceled, tokenless, moved} {
				u.owner("POST /cancel").OK()
			}
			moved.owner("POST /retry", J{"endpoint": r.Owner.Vend().Slug}).OK()
			r.Jump(6 * time.Minute)
			r.claim(lapsed.id).call("heartbeat", cost(0.5)).OK()
			tokenless.token = ""

			canceled.call("heartbeat", cost(1)).Refused("conflict", "canceled")
			tokenless.call("complete", cost(2)).Refused("conflict")
			moved.call("release", cost(4)).Refused("not_found")
			lapsed.call("complete", cost(8)).Refused("conflict", "lease_expired")
			lapsed.call("complete", cost(50), J{"lease_token": ""}).Refused("conflict", "lease_token")
			lapsed.call("complete", cost(50), J{"lease_token": canceled.token}).Refused("conflict", "lease_token")
			for u, want := range map[run]float64{canceled: 1, tokenless: 2, moved: 4, lapsed: 8.5} {
				u.owner("GET").Has(J{"usage.cost_usd": want})
			}
			r.Owner.Do("GET /overview", nil).Has(J{`costs.#(endpoint=="` + r.Endpoint.Slug + `").cost_usd`: 15.5})
		}
	})
}

func TestReportsAtOnceAreAllCounted(t *testing.T) {
	each(t, func(_ *testing.T, r rig) {
		var runs []run
		for _, budget := range []int{0, 0, 1000} {
			r.Vend(J{"max_cost_per_day": budget})
			for range 8 {
				runs = append(runs, r.start())
			}
		}
		testbed.Together(2*len(runs), func(i int) {
			u := runs[i/2]
			r.Owner.On(r.Replica(i)).Do("POST /todos/"+u.id+"/complete", testbed.With(cost(0.1*float64(1+i%2)), J{"lease_token": u.token})).Has(J{"state": "done"})
		})
		r.Owner.Do("GET /overview", nil).Has(J{"costs.#.cost_usd": []float64{1.6, 1.6, 1.6}, "costs.#.unknown_runs": []int{0, 0, 0}})
	})
}

func TestCostIsShownByEndpointAndUnknownIsNeverZero(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		silent := r.Endpoint
		r.start().call("complete").OK()
		r.Jump(time.Second)
		paying := r.Vend(J{"max_cost_per_day": 20})
		u := r.start()
		u.call("complete", J{"usage": J{"cost_usd": 3, "input_tokens": 10, "output_tokens": 2}}).OK()
		r.start().call("fail").OK()
		r.Vend()

		r.Owner.Do("GET /overview", nil).Has(J{"costs": []J{
			{"endpoint": silent.Slug, "unknown_runs": 1}, {"endpoint": paying.Slug, "cost_usd": 3, "unknown_runs": 1, "max_cost_per_day": 20},
		}})
		holds(t, u.owner("GET /timeline").OK().Raw, "Attempt 1 completed ($3.00)")
		r.Owner.Do("POST /digests", J{"name": "daily", "schedule": "07:00"}).OK()
		holds(t, r.Owner.Do("POST /digests/daily/preview", nil).OK().Str("text"),
			"Cost of "+silent.Slug+": unknown for 1 run\n", "Cost of "+paying.Slug+": $3.00, and unknown for 1 run\n")
		for name, want := range map[string]int{"runs_with_cost_total": 1, "run_cost_dollars_total": 3, "run_tokens_total": 12} {
			if got := r.Total(name); got != want {
				t.Errorf("%s is %d, want %d", name, got, want)
			}
		}
		metrics := testbed.Send(t, "GET", r.Replica(1).LocalURL+"/metrics", nil, "Authorization", "Bearer "+testbed.MetricsToken).OK().Raw
		if holds(t, metrics, `dollars_total{endpoint="`+paying.Slug+`"} 3`); strings.Contains(metrics, silent.Slug) {
			t.Error("an unknown cost has a series")
		}

		r.Jump(day)
		r.Owner.Do("GET /overview", nil).Has(J{"costs": []J{{"endpoint": paying.Slug, "unknown_runs": 0, "max_cost_per_day": 20}}})
		r.Jump(28 * day)
		if rows := r.Count(`SELECT COUNT(*) FROM costs`); rows != 0 {
			t.Errorf("%d rows of costs are left", rows)
		}
	})
}
