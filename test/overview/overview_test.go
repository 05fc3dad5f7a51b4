package overview_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/slow"
)

func TestANewcomerIsWalkedToTheirFirstTodo(t *testing.T) {
	each(t, func(_ *testing.T, s site) {
		s.get("/overview").Has(J{"next_step": "vend", "attention.#": 0, "queues.#": 0})
		e := s.Vend()
		s.get("/overview").Has(J{"next_step": "send", "endpoint": e.Slug, "attention.#": 0, "queues.#": 2})
		todo := e.Push()
		s.Owner.Vend()
		s.get("/overview").Has(J{"next_step": "work", "endpoint": e.Slug})
		s.Owner.Do("POST /todos/"+todo+"/claim", nil).OK()
		s.lists(s.get("/overview"), "[next_step,attention.0.kind]", "no_sink")
	})
}

func TestWhatNeedsAttentionComesAndGoes(t *testing.T) {
	each(t, func(t *testing.T, s site) {
		e := s.Vend()
		gone := testbed.NewReceiver(t)
		gone.Status(http.StatusGone)
		hook := s.Do("POST /hooks", J{"url": gone.URL}).OK().Str("id")
		dead, waiting := e.Push(), e.Push(J{"queue": "reviews"})
		s.Settle()
		// The receiver's 202 is not how Gotify answers.
		phone := testbed.NewReceiver(t)
		s.Owner.Do("POST /connections", J{"name": "home", "kind": "gotify", "account_key": phone.URL, "secret": "token"}).OK()
		s.Owner.Do("POST /sinks", J{"name": "phone", "connection": "home", "subscriptions": []J{{"event_types": []string{"todo.dead_lettered"}}}}).OK()
		s.kill(dead)
		webhook := s.github()
		held := s.deliver(webhook, "hello", "eve", "eve")
		testbed.Send(t, http.MethodPost, webhook.Str("ingest_url"), "unsigned")
		s.Change(J{"paused": true})
		s.Jump(2 * time.Hour)

		o := s.get("/overview")
		s.lists(o, "attention.#.kind", "dead_letters", "quarantine", "waiting", "hook_disabled", "undelivered", "refused", "paused")
		o.Has(J{"attention.0.title": "1 dead letter", "attention.2.title": "Work has waited over 2 hours in reviews", "attention.2.path": "todos?state=pending&queue=reviews",
			"queues.0.dead_letters.count": 1, "queues.1.pending.count": 1, "queues.1.arrivals.#": 24, "queues.1.arrivals.21": 1, "queues.1.arrivals.23": 0})
		s.Replica(0).Owner().Do("GET /overview", nil).Has(J{"attention.#": 0, "queues.#": 0})

		s.Owner.Do("DELETE /hooks/"+hook, nil).OK()
		s.Owner.Do("POST /events/"+held+"/discard", nil).OK()
		s.Owner.Do("POST /todos/"+dead+"/retry", nil).OK()
		for _, todo := range []string{dead, waiting} {
			s.Owner.Do("POST /todos/"+todo+"/cancel", nil).OK()
		}
		s.Change(J{"paused": false})
		s.Jump(24 * time.Hour)
		s.lists(s.get("/overview"), "attention.#.kind", "undelivered") // the sink still refuses
		phone.Status(http.StatusOK)
		s.Jump(time.Hour)
		s.get("/overview").Has(J{"attention.#": 0, "queues.1.arrivals.0": 0})
	})
}

func TestABusyDayIsNeverShownAsLessThanItIs(t *testing.T) {
	slow.Test(t, "it needs a great many rows")
	each(t, func(_ *testing.T, s site) {
		e := s.Vend()
		first := e.Push()
		s.flood(first, 10_000)
		o := s.get("/overview").Has(J{"queues.0.pending.count": 10_000, "queues.0.pending.more": true})
		s.lists(o, "[queues.0.arrivals,arrivals_as_of,queues.0.oldest_at_least]")
		s.Jump(time.Second)
		s.get("/overview").Has(J{"queues.0.arrivals.23": 10_001})

		// The closed hour is kept, and moves along.
		for hour, path := range []string{"queues.0.arrivals.22", "queues.0.arrivals.21"} {
			s.Jump(time.Hour)
			e.Push()
			s.lists(s.get("/overview"), "[arrivals_as_of]")
			s.Jump(time.Second)
			s.get("/overview").Has(J{path: 10_001, "queues.0.arrivals.23": 1, "queues.0.arrivals.22": []int{10_001, 1}[hour]})
		}
	})
}

func TestTheOldestAgeIsOfTheWaitAndNotOfTheTodo(t *testing.T) {
	each(t, func(_ *testing.T, s site) {
		e := s.Vend()
		old := e.Push()
		s.kill(old)
		s.Advance(time.Hour)
		waiting := s.get("/todos/" + e.Push()).Str("created_at")
		s.Advance(time.Hour)
		s.Owner.Do("POST /todos/"+old+"/retry", nil).OK()
		s.get("/overview").Has(J{"queues.0.oldest_pending_at": waiting})
	})
}
