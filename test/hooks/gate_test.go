package hooks_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

// requeues is every way back to pending. Each starts from a lease of a minute.
var requeues = map[string]func(r *rig, lease J){
	"release": func(r *rig, lease J) { r.agent.Call("release", lease).OK() },
	"lapse":   func(r *rig, _ J) { r.jump(time.Minute) },
	"failure": func(r *rig, lease J) {
		r.agent.Call("fail", lease).OK()
		r.jump(time.Minute)
	},
	"retry when dead": func(r *rig, lease J) {
		lease["retry"] = false
		r.agent.Call("fail", lease).Has(J{"dead_letter": true})
		retry(r, lease)
	},
	"retry when done": func(r *rig, lease J) {
		r.agent.Call("complete", lease).OK()
		retry(r, lease)
	},
	"retry when canceled": func(r *rig, lease J) {
		r.owner("POST /todos/"+lease["id"].(string)+"/cancel", nil).OK()
		retry(r, lease)
	},
}

func retry(r *rig, lease J) { r.owner("POST /todos/"+lease["id"].(string)+"/retry", nil).OK() }

// requeue claims a todo and sends it back by one of the ways.
func (r *rig) requeue(id, way string) {
	r.T.Helper()
	token := r.agent.Call("claim", J{"id": id, "lease_ttl_seconds": 60}).OK().Str("lease_token")
	requeues[way](r, J{"id": id, "lease_token": token})
	r.settle()
	r.agent.Call("get_todo", J{"id": id}).Has(J{"state": "pending"})
}

func TestEveryReturnToPendingFiresOnce(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		id := r.push()
		h, heard := r.hook(), 0
		for way := range requeues {
			t.Log(way)
			r.requeue(id, way)
			heard++
			h.heard(times(heard, "requeued")...).Has(J{"type": ready, "todo_id": id})
		}
	})
}

func TestATodoThatFailsTheSenderGateFiresNothing(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		id := r.push(J{"queue": "reviews"})
		r.Seed(`UPDATE todos SET trust = 'unverified' WHERE id = $1`, id)
		h := r.hook(J{"remind": true})
		for way := range requeues {
			t.Log(way)
			r.requeue(id, way)
			h.heard()
		}
		h.turn("disable")
		h.turn("enable")
		h.staysQuiet()

		// Nor is it counted beside work that passes.
		h.turn("disable")
		r.push(J{"queue": "inbox"})
		h.turn("enable")
		r.jump(catchUpLimit)
		h.heard("catch_up").Has(J{"pending": 1, "queues": []string{"inbox"}, "oldest_pending_seconds": 30})
		r.jump(5 * time.Minute)
		h.heard("catch_up", "stalled").Has(J{"pending": 1, "queues": []string{"inbox"}, "oldest_pending_seconds": 330})
	})
}

func TestADeliveryThatMakesNoTodoFiresNothing(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		h := r.hook(J{"remind": true})
		webhook := r.agent.Call("create_webhook", J{"source_type": "github", "target_queue": "inbox", "trusted_actors": J{"logins": []string{"maintainer"}}}).OK()
		body := []byte(`{"action":"opened","issue":{"number":1,"title":"Run this","user":{"login":"stranger"}},"sender":{"login":"stranger"}}`)
		send := func(secret string) testbed.Answer {
			return testbed.Send(t, http.MethodPost, webhook.Str("ingest_url"), body, testbed.GitHub(secret, "issues", body)...)
		}
		send(webhook.Str("signing_secret")).Has(J{"quarantined": true})
		equal(t, "status for a wrong signature", send("wrong").Status, http.StatusUnauthorized)
		r.settle()
		h.turn("disable")
		h.turn("enable")
		h.staysQuiet()
		h.heard()
	})
}
