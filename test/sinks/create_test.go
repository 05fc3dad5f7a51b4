package sinks_test

import (
	"net/http"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
)

func TestOneCallMakesATestedSinkOrChangesNothing(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		service := testbed.NewReceiver(t)
		add := func(token, topic string) testbed.Answer {
			return r.Do("POST /sinks", J{"name": "phone", "kind": "ntfy", "account_key": service.URL, "secret": token, "options": J{"topic": topic}, "test": true})
		}
		add("tk_first", "").Refused("invalid_argument", "options.topic")
		service.Status(http.StatusUnauthorized)
		add("tk_first", "alerts").Refused("invalid_argument", "the test failed (http_401)")
		r.Do("GET /sinks", nil).Has(J{"sinks.#": 0})
		r.Do("GET /connections", nil).Has(J{"connections.#": 0})

		service.Status(http.StatusOK)
		add("tk_first", "alerts").Has(J{"name": "phone", "connection": "phone", "test.ok": true, "subscriptions.#": 1, "secret": nil})
		add("tk_first", "alerts").Refused("conflict")
		if n := len(service.Calls()); n != 2 {
			t.Errorf("the service was called %d times, so a sink that was refused sent a test", n)
		}
		r.Do("POST /sinks", J{"name": "desk", "connection": "phone", "secret": "tk_other"}).Refused("invalid_argument", "connection")

		// The connection that a deleted sink leaves is replaced only by one that works.
		r.Do("DELETE /sinks/phone", nil).OK()
		before := r.Do("GET /connections", nil).Get("connections").Value()
		service.Status(http.StatusUnauthorized)
		add("tk_wrong", "alerts").Refused("invalid_argument", "the test failed")
		r.Do("GET /connections", nil).Has(J{"connections": before})
		service.Status(http.StatusOK)
		add("tk_second", "alerts").Has(J{"connection": "phone"})
		r.Do("GET /connections", nil).Has(J{"connections.#": 1})
		r.test("phone").Has(J{"ok": true})
		if got := service.Nth(5).Header.Get("Authorization"); got != "Bearer tk_second" {
			t.Errorf("the sink sends with %q", got)
		}
	})
}

func TestFailedTestsOfANewSinkAreLimitedToo(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		service := testbed.NewReceiver(t)
		service.Status(http.StatusUnauthorized)
		body := J{"name": "phone", "kind": "ntfy", "account_key": service.URL, "options": J{"topic": "alerts"}, "test": true}
		for range 6 {
			r.Do("POST /sinks", body).Refused("invalid_argument", "the test failed")
		}
		r.Do("POST /sinks", body).Refused("rate_limited")
		if n := len(service.Calls()); n != 6 {
			t.Errorf("the service was called %d times", n)
		}
	})
}
