package todos_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

func TestAClaimHasItsSubjectsLastThreeFinishedTodos(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w, other := s.worker(J{"queues": []string{"inbox", "private"}}), s.worker(J{"name": "other"})
		push := func(title, queue string) string {
			s.Clock.Advance(time.Second)
			return w.Push(J{"title": title, "subject": "pr", "queue": queue})
		}
		first := push("first", "inbox")
		claim := w.Call("claim", J{"id": first}).Has(J{"history": nil})
		w.Call("complete", J{"id": first, "lease_token": claim.Str("lease_token")}).OK()
		done := push("done", "inbox")
		w.Call("release", w.claim(done).with(J{"summary": "an earlier attempt"})).OK()
		w.Call("complete", w.claim(done).with(J{"summary": "reviewed", "artifact": "https://example.com/1"})).OK()
		dead := push("dead", "private")
		w.Call("fail", w.claim(dead).with(J{"summary": "no access", "retry": false})).OK()
		canceled := push("canceled", "inbox")
		s.owner.Do("POST /todos/"+canceled+"/cancel", nil).OK()
		w.Call("complete", w.claim(w.Push(J{"subject": "pr2"})).with()).OK()

		id := push("now", "inbox")
		push("later", "inbox")
		claim = w.Call("claim_next", nil).Has(J{"todo.id": id, "history": []J{
			{"id": done, "title": "done", "state": "done", "summary": "reviewed", "artifact": "https://example.com/1"},
			{"id": dead, "title": "dead", "state": "failed", "summary": "no access"},
			{"id": canceled, "title": "canceled", "state": "canceled"},
		}})
		other.Call("claim", J{"id": other.Push(J{"subject": "pr"})}).Has(J{"history": nil})
		w.Call("claim", J{"id": w.Push()}).Has(J{"history": nil})

		w.Call("release", J{"id": id, "lease_token": claim.Str("lease_token")}).OK()
		s.owner.Do("PATCH /endpoints/"+w.Slug, J{"queues": []string{"inbox"}}).OK()
		claim = w.Call("claim", J{"id": id}).Has(J{"history.#.id": []string{first, done, canceled}})
		w.Call("release", J{"id": id, "lease_token": claim.Str("lease_token")}).OK()
		s.owner.Do("POST /todos/"+id+"/claim", nil).Has(J{"history.#.id": []string{done, dead, canceled}})
	})
}

func TestAPrivateSubjectsHistoryIsItsWebhooksAlone(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w := s.worker()
		hook := func() string {
			return s.owner.Do("POST /endpoints/"+w.Slug+"/webhooks", J{"source_type": "generic", "target_queue": "inbox"}).OK().Str("ingest_url")
		}
		fire := func(url string) string {
			return testbed.Send(t, http.MethodPost, url, J{"status": "firing", "groupKey": "disk", "alerts": []J{}}).OK().Str("todos.0.id")
		}
		own := hook()
		first := fire(own)
		w.Call("complete", w.claim(first).with()).OK()
		w.Call("claim", J{"id": fire(hook())}).Has(J{"subject": s.todo(first).Str("subject"), "history": nil})
		w.Call("claim", J{"id": fire(own)}).Has(J{"history.#.id": []string{first}})
	})
}

func TestTodosThatWereSupersededBeforeTheyRanAreNoHistory(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w := s.worker()
		hook := s.owner.Do("POST /endpoints/"+w.Slug+"/webhooks", J{"source_type": "generic", "target_queue": "inbox"}).OK()
		s.owner.Do("PUT /webhooks/"+hook.Str("id")+"/rules", J{"default_action": J{"queue": "inbox", "latest": true}}).OK()
		fire := func() string {
			return testbed.Send(t, http.MethodPost, hook.Str("ingest_url"), J{"status": "firing", "groupKey": "disk", "alerts": []J{}}).OK().Str("todos.0.id")
		}
		first := fire()
		w.Call("complete", w.claim(first).with()).OK()
		superseded := fire()
		w.Call("claim", J{"id": fire()}).Has(J{"history.#.id": []string{first}})
		s.todo(superseded).Has(J{"cause": "superseded"})
	})
}
