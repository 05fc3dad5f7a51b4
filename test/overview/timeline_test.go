package overview_test

import (
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

func TestATimelineRunsFromTheDeliveryToTheAlert(t *testing.T) {
	each(t, func(t *testing.T, s site) {
		s.Vend()
		receiver := testbed.NewReceiver(t)
		s.Do("POST /hooks", J{"url": receiver.URL + "/token?key=secret"}).OK()
		s.Owner.Do("POST /connections", J{"name": "home", "kind": "gotify", "account_key": testbed.NewReceiver(t).URL, "secret": "token"}).OK()
		s.Owner.Do("POST /sinks", J{"name": "phone", "connection": "home", "subscriptions": []J{{"event_types": []string{"todo.dead_lettered"}}}}).OK()
		event := s.deliver(s.github(), "hello", "eve", "eve")
		s.Jump(time.Second)
		todo := s.Owner.Do("POST /events/"+event+"/release", nil).OK().Str("todos.0.id")
		s.Jump(time.Second)
		s.kill(todo)
		s.Jump(time.Second)
		s.Owner.Do("POST /todos/"+todo+"/retry", nil).OK()
		s.Jump(time.Second)
		s.Owner.Do("POST /todos/"+todo+"/claim", nil).OK()
		s.Owner.Do("POST /events/"+event+"/replay", nil).OK()
		s.Jump(time.Second)
		s.Owner.Do("POST /todos/"+todo+"/cancel", nil).OK()

		called := "The hook at " + strings.TrimPrefix(receiver.URL, "http://") + " was called"
		timeline := s.get("/todos/" + todo + "/timeline")
		s.lists(timeline, "timeline.#.text",
			"Received by the github webhook: issues from eve", "Its signature was verified", "Quarantined: eve is not a trusted actor",
			"Released by its owner", "Queued in inbox by the default action", called+", and answered 202",
			"Attempt 1 by me failed", "An alert to phone (todo.dead_lettered) could not be delivered: http 202",
			called+" (requeued), and answered 202", "Attempt 1 was canceled, after a retry by its owner", "Canceled by its owner")
		timeline.Has(J{"timeline.6.attempt.summary": "no", "timeline.6.attempt.result.code": 7})
		s.get("/events/" + event + "/outcome").Has(J{"todos.#": 2, "todos.0.id": todo})

		s.Change(J{"paused": true})
		s.Jump(31 * 24 * time.Hour)
		if n := s.Count(`SELECT COUNT(*) FROM hook_calls`); n != 0 {
			t.Errorf("%d calls outlasted the retention", n)
		}
	})
}

func TestHintsThatGaveACountAreOnTheTimelineOfWhatTheyCounted(t *testing.T) {
	each(t, func(t *testing.T, s site) {
		e := s.Vend()
		s.Do("POST /hooks", J{"url": testbed.NewReceiver(t).URL, "queues": []string{"inbox"}}).OK()
		s.Listen(0)
		s.Do("POST /clock_out", nil).OK()
		heard, other := e.Push(), e.Push(J{"queue": "reviews"})
		s.Jump(time.Minute)
		s.Do("POST /clock_in", nil).OK()
		s.Jump(time.Second, 10*time.Second)
		s.get("/todos/" + heard + "/timeline").Has(J{`timeline.#(kind=="hook")#|#`: 1, `timeline.#(kind=="doorbell")#|#`: 1})
		s.lists(s.get("/todos/"+other+"/timeline"), "timeline.#.kind", "added", "doorbell")
	})
}

func TestATimelineSaysThatARetryNeedsAnotherEndpoint(t *testing.T) {
	each(t, func(_ *testing.T, s site) {
		todo := s.Vend().Push()
		s.Do("DELETE", nil).OK()
		s.get("/todos/" + todo + "/timeline").Has(J{"endpoint_revoked": true, "timeline.1.text": "Became a dead letter: its endpoint was revoked"})
	})
}

func TestAnOutcomeNamesExactlyWhomAReleaseTrusts(t *testing.T) {
	each(t, func(_ *testing.T, s site) {
		s.Vend()
		webhook := s.github()
		event := s.deliver(webhook, "hello", "Eve", "ann")
		s.lists(s.get("/events/"+event+"/outcome"), "would_trust", "eve")
		s.Owner.Do("PUT /webhooks/"+webhook.Str("id")+"/trusted_actors", J{"trusted_actors": J{"logins": []string{"bob"}}}).OK()
		s.lists(s.get("/events/"+event+"/outcome"), "would_trust", "eve", "ann")
		s.lists(s.Owner.Do("POST /events/"+event+"/release", J{"trust": true}).OK(), "trusted", "eve", "ann")
		s.Owner.Do("DELETE /webhooks/"+webhook.Str("id"), nil).OK()
		s.get("/events/" + event + "/outcome").Has(J{"todos.#": 1, "webhook_deleted": true})
	})
}

func TestAMemberIsNotShownHooksOrSinks(t *testing.T) {
	each(t, func(t *testing.T, s site) {
		team := s.Owner.Do("POST /teams", J{"name": "crew"}).OK().Str("slug")
		member, receiver := s.Replica(0).Owner(), testbed.NewReceiver(t)
		member.Do("POST /invitations/accept", J{"invitation": s.Owner.Do("POST /teams/"+team+"/invitations", nil).OK().Str("url")}).OK()
		slug := s.Owner.Do("POST /endpoints", J{"name": "agent", "team": team}).OK().Str("slug")
		s.Owner.Do("POST /endpoints/"+slug+"/hooks", J{"url": receiver.URL, "team": team}).OK()
		todo := s.Owner.Do("POST /endpoints/"+slug+"/todos", J{"title": "work", "team": team}).OK().Str("id")
		s.Jump(time.Second)
		s.Owner.Do("POST /todos/"+todo+"/claim", J{"team": team}).OK()
		s.lists(s.get("/overview?team="+team), "attention.#.kind", "no_sink")
		member.Do("GET /overview?team="+team, nil).Has(J{"attention.#": 0, "queues.0.claimed.count": 1})
		member.Do("GET /todos/"+todo+"/timeline?team="+team, nil).Has(J{"timeline.1.text": "A hook was called, and answered 202"})
	})
}
