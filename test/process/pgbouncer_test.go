//go:build unix

package process_test

import (
	"strings"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
	"github.com/switchboard/switchboard/test/testbed/program"
)

func TestEverythingWorksBehindPgBouncer(t *testing.T) {
	t.Parallel()
	at := dbtest.Postgres(t)
	at.URL = program.StartPgBouncer(t, at.URL).URL
	m := on(t, at)
	front, back := m.start(), m.start()
	e := m.vend(front.ready())
	w, agent, receiver := newWebhook(e), back.ready().serving(e).Connect(), testbed.NewReceiver(t)
	secret := agent.Call("create_notify_hook", J{"url": receiver.URL}).OK().Str("signing_secret")

	// No signal passes the pooler, so only polling can end this wait with work.
	claim := back.waitingClaim(e, "inbox")
	agent.Call("claim_next", nil).Has(J{"empty": true})
	id := front.deliver(w, "first").OK().Str("todos.0.id")
	claimed := <-claim
	if claimed.Get("todo.id").Str != id {
		t.Fatalf("the waiting claim got %q", claimed.Raw)
	}
	if call := receiver.Nth(1); !call.SignedWith(secret) || call.Str("todo_id") != id {
		t.Errorf("the hook got %s", call.Raw)
	}

	// A lease lapses, and whichever replica notices announces it.
	agent.Call("release", J{"id": id, "lease_token": claimed.Get("lease_token").Str}).OK()
	receiver.Nth(2).Has(J{"reason": "requeued", "attempt": 0})
	agent.Call("claim", J{"id": id, "lease_ttl_seconds": 1}).OK()
	receiver.Nth(3).Has(J{"reason": "requeued", "attempt": 1})
	token := agent.Call("claim", J{"id": id}).OK().Str("lease_token")
	agent.Call("complete", J{"id": id, "lease_token": token}).Has(J{"state": "done"})

	e.Push(J{"payload": strings.Repeat("large ", 100_000)})
	e.Owner.Do("DELETE /endpoints/"+e.Slug, nil).OK()
	back.deliver(w, "too late").Refused("not_found")
	e.Owner.Do("GET /todos?state=failed", nil).Has(J{"todos.#": 1, "todos.0.dead_letter": true})
	for _, server := range []*process{front, back} {
		server.get("/healthz").OK()
		server.stop()
		if strings.Contains(server.Log(), "level=ERROR") {
			t.Error("a server logged an error")
		}
	}
}
