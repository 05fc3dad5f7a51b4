package outbox_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestADayOfRetriesStartsWithTheFirstFailure(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.kill("first")
		r.change(J{"budget": J{"per_minute": 1}})
		r.kill("held")
		r.change(J{"enabled": false})
		r.jump(48 * time.Hour)
		r.phone.status(http.StatusServiceUnavailable)
		r.change(J{"enabled": true})
		r.phone.status(http.StatusOK)
		r.jump(5 * time.Second)
		says(t, r.phone.shows(2), "held")
	})
}

func TestAnExcerptIsNotSentOnceItsOwnerOptsOut(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.owner("PUT /sinks/phone/subscriptions", J{"subscriptions": []J{{"include_excerpt": true}}}).OK()
		r.phone.status(http.StatusServiceUnavailable)
		r.fail(r.endpoint.Push(J{"payload": J{"message": "private words"}}))
		r.settle()
		says(t, r.phone.calls()[0], "private words")
		r.owner("PUT /sinks/phone/subscriptions", J{"subscriptions": []J{{}}}).OK()
		r.phone.status(http.StatusOK)
		r.jump(5 * time.Second)
		omits(t, r.phone.shows(1), "private words")
	})
}

func TestRefusedConnectionsUseNoBudget(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		gone := httptest.NewServer(nil)
		gone.Close()
		r.owner("POST /connections", J{"name": "gone", "kind": "gotify", "account_key": gone.URL, "secret": appToken}).OK()
		r.change(J{"connection": "gone", "budget": J{"per_hour": 3}})
		r.kill("waited")
		r.jump(5*time.Second, 10*time.Second, 20*time.Second, 40*time.Second)
		r.rows("").Has(J{"0.attempts": 5, "0.last_error": "connection"})
		r.change(J{"connection": "phone"})
		says(t, r.phone.shows(1), "waited")
	})
}

func TestAWrongTokenDoesNotFloodTheService(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.phone.status(http.StatusUnauthorized)
		r.sayEach(30, "high")
		r.jump(time.Minute)
		if calls := len(r.phone.calls()); calls != 11 {
			t.Errorf("%d calls, want ten and one for the rest", calls)
		}
		r.rows("state=undeliverable").Has(J{"#": 30})
	})
}

func TestALinkIsLeftOutRatherThanCut(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.fail(r.endpoint.Push(), J{"artifact": "https://ci.example/" + strings.Repeat("x", 2000)})
		r.settle()
		says(t, r.phone.shows(1), "Artifact:", "too long")
		omits(t, r.phone.shows(1), "ci.example")
	})
}

func TestADayOfRetriesLeavesOutTimeWhenNothingWasTried(t *testing.T) {
	for name, pause := range map[string]func(*rig){
		"disabled": func(r *rig) {
			r.change(J{"enabled": false})
			r.jump(25 * time.Hour)
			r.change(J{"enabled": true})
		},
		"stopped": func(r *rig) {
			r.stop()
			r.Advance(25 * time.Hour)
			r.start()
			r.jump(time.Second)
		},
	} {
		t.Run(name, func(t *testing.T) {
			each(t, func(t *testing.T, r *rig) {
				r.only("todo.dead_lettered")
				r.phone.status(http.StatusServiceUnavailable)
				r.kill("waited")
				r.settle()
				pause(r)
				r.rows("").Has(J{"0.attempts": 2, "0.state": "pending"})
				r.phone.status(http.StatusOK)
				r.jump(time.Minute)
				says(t, r.phone.shows(1), "waited")
			})
		})
	}
}

// A gateway's timeout may hide a message that arrived, so each costs budget.
func TestAnOutageThatCostsBudgetLeavesSomeForItsBacklog(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.phone.status(http.StatusGatewayTimeout)
		r.sayEach(3, "normal")
		r.jump(slices.Repeat([]time.Duration{10 * time.Second}, 120)...)
		r.phone.status(http.StatusOK)
		r.jump(10*time.Minute, time.Second)
		r.phone.shows(3)
	})
}
