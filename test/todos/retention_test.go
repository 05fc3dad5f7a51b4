package todos_test

import (
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

func TestRetentionPrunesFinishedWorkAndNeverLiveWork(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w := s.worker()
		send := w.sender()
		deliver := func(name string) string { return send(name, "Idempotency-Key", name).OK().Str("todos.0.id") }
		done, dead, canceled := deliver("done"), deliver("dead"), deliver("canceled")
		pending, claimed, retrying, revived, recent := deliver("pending"), deliver("claimed"), deliver("retrying"), deliver("revived"), deliver("recent")
		w.Call("complete", w.claim(done).with()).OK()
		w.Call("complete", w.claim(revived).with()).OK()
		w.Call("fail", w.claim(dead).with(J{"retry": false})).OK()
		s.owner.Do("POST /todos/"+canceled+"/cancel", nil).OK()

		s.Advance(30*day - 10*time.Minute)
		s.owner.Do("GET /todos", nil).Has(J{"todos.#": 8})
		w.claim(claimed, J{"lease_ttl_seconds": 86400})
		w.Call("complete", w.claim(recent).with()).OK()
		s.owner.Do("POST /todos/"+revived+"/retry", nil).OK()
		held := w.claim(retrying, J{"lease_ttl_seconds": 86400})
		s.Clock.Advance(20 * time.Minute)
		w.Call("fail", held.with()).OK()
		s.Advance(time.Second)

		for _, id := range []string{done, dead, canceled} {
			s.todo(id).Refused("not_found")
		}
		for id, want := range map[string][2]string{
			pending: {"pending", "pending"}, claimed: {"claimed", "claimed"}, retrying: {"retrying", "failed"},
			revived: {"revived", "pending"}, recent: {"recent", "done"},
		} {
			s.todo(id).Has(J{"payload": want[0], "state": want[1]})
		}
		w.Call("list_webhook_events", nil).Has(J{"events.#.delivery_id": []string{"recent", "revived", "retrying", "claimed", "pending"}})
		send("pending", "Idempotency-Key", "pending").Has(J{"todos.0.id": pending, "todos.0.created": false})
		send("done", "Idempotency-Key", "done").Has(J{"todos.0.created": true})
	})
}

func TestRetentionLeavesNothingOfARevokedEndpointButWhatMovedOn(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		old, heir := s.worker(), s.worker()
		large := strings.Repeat("large ", 50_000)
		moved := old.sender()(large).OK().Str("todos.0.id")
		old.claim(old.fill(210)[0]) // the queue prunes 200 at a time
		s.owner.Do("DELETE /endpoints/"+old.Slug, nil).OK()
		s.owner.Do("POST /todos/"+moved+"/retry", J{"endpoint": heir.Slug}).OK()
		for range 3 {
			s.Advance(2 * time.Hour)
		}
		s.owner.Do("GET /todos", nil).Has(J{"todos.#.id": []string{moved}})
		heir.Call("read_payload", J{"id": moved, "offset": len(large) - 6}).Has(J{"data": "large "})

		heir.Call("complete", heir.claim(moved).with()).OK()
		s.Advance(2 * time.Hour)
		s.owner.Do("GET /endpoints?revoked=true", nil).Has(J{"endpoints.#.slug": []string{heir.Slug}})
		for _, table := range []string{"todos", "attempts", "events", "event_chunks"} {
			if n := s.Count(`SELECT COUNT(*) FROM ` + table); n != 0 {
				t.Errorf("%d rows are left in %s", n, table)
			}
		}
	}, testbed.Settings{"RETENTION": "1h"})
}
