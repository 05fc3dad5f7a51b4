package sinks_test

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

func TestTheVerbsAreOffUntilGranted(t *testing.T) {
	r := onSQLite(t)
	calls := []struct {
		verb string
		args J
	}{
		{"create_connection", J{"name": "phone", "kind": "gotify", "account_key": newGotify(t).URL, "secret": "first"}},
		{"rotate_connection", J{"name": "phone", "secret": "second"}},
		{"list_connections", nil},
		{"set_sink", J{"name": "phone", "kind": "gotify", "connection": "phone", "options": J{}, "enabled": true}},
		{"list_sinks", nil},
		{"test_sink", J{"name": "phone"}},
		{"set_sink_subscriptions", J{"sink": "phone", "subscriptions": []J{}}},
		{"notify_owner", J{"title": "look"}},
		{"delete_sink", J{"name": "phone"}},
		{"delete_connection", J{"name": "phone"}},
	}
	e := r.Vend(J{"verbs": nil})
	agent, granted := e.Connect(), ""
	for _, next := range calls {
		for _, c := range calls {
			if c.verb != granted {
				agent.Call(c.verb, c.args).Refused("forbidden", c.verb)
			}
		}
		granted = next.verb
		r.Do("PATCH /endpoints/"+e.Slug, J{"verbs": []string{granted}}).OK()
		agent.Call(granted, next.args).OK()
	}
}

// race makes n calls at once, and checks that only room of them succeed.
func race(t *testing.T, n, room int, refusal string, call func(i int) testbed.Answer) {
	t.Helper()
	var succeeded atomic.Int32
	testbed.Together(n, func(i int) {
		if a := call(i); a.Code == "" {
			succeeded.Add(1)
		} else {
			a.Refused(refusal)
		}
	})
	if int(succeeded.Load()) != room {
		t.Errorf("%d calls succeeded, want %d", succeeded.Load(), room)
	}
}

func TestCeilings(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		r, url := newRig(bed, testbed.Settings{"SINK_MAX_PER_HOUR": "100"}), newGotify(t).URL
		r.add("phone", "gotify", url, "first", nil).Has(J{"budget": J{"per_hour": 30, "per_minute": 10}})
		race(t, 54, 49, "ceiling_exceeded", func(i int) testbed.Answer { return r.connect(fmt.Sprint(i), "gotify", url, "first") })
		race(t, 14, 9, "ceiling_exceeded", func(i int) testbed.Answer {
			return r.agent.Call("set_sink", J{"name": fmt.Sprint(i), "connection": "phone"})
		})
		race(t, 24, 19, "ceiling_exceeded", func(int) testbed.Answer { return r.Do("POST /sinks/phone/subscriptions", nil) })

		r.agent.Call("set_sink", J{"name": "phone", "budget": J{"per_hour": 100}}).Has(J{"budget": J{"per_hour": 100, "per_minute": 10}})
		for _, window := range []string{"per_hour", "per_minute"} {
			r.Do("PATCH /sinks/phone", J{"budget": J{window: 101}}).Refused("ceiling_exceeded", "SWITCHBOARD_SINK_MAX_PER_HOUR")
		}
		r.Owner = r.server.Owner()
		r.add("phone", "gotify", url, "first", nil)
	})
}

func TestSettingANewSinkTwiceAtOnceMakesOne(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		r.connect("phone", "gotify", newGotify(t).URL, "first").OK()
		race(t, 8, 8, "", func(int) testbed.Answer { return r.Do("PUT /sinks/phone", J{"connection": "phone"}) })
		r.Do("GET /sinks", nil).Has(J{"sinks.#": 1, "sinks.0.subscriptions.#": 1})
	})
}

func TestTestsHaveALimitOfTheirOwn(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		gotify := newGotify(t)
		r.add("phone", "gotify", gotify.URL, "first", nil)
		r.Do("PATCH /sinks/phone", J{"budget": J{"per_hour": 1}}).OK()
		race(t, 9, 6, "rate_limited", func(int) testbed.Answer { return r.test("phone") })
		race(t, 9, 6, "rate_limited", func(int) testbed.Answer { return r.probe("phone") })
		if a := r.test("phone").Refused("rate_limited", "6 tests a minute"); a.Header.Get("Retry-After") == "" {
			t.Error("the refusal has no Retry-After")
		}
		r.agent.Call("test_sink", J{"name": "phone"}).Refused("rate_limited")
		gotify.got(12)

		// The tests have not spent the budget, and a spent budget stops no test.
		r.say("look", "high")
		r.latest("phone").Has(J{"state": "sent", "held": false})
		r.bed.Advance(59 * time.Second)
		r.test("phone").Refused("rate_limited")
		r.bed.Advance(time.Second)
		r.test("phone").Has(J{"ok": true})
		r.Do("GET /notifications", nil).Has(J{"notifications.#": 1})
	})
}
