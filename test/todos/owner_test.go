package todos_test

import (
	"net/http"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/switchboard/switchboard/test/testbed"
)

func TestRetryRunsAnyFinishedTodoWithAFreshBudget(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w := s.worker(J{"max_attempts": 2})
		for _, finish := range []func(lease) testbed.Answer{
			func(l lease) testbed.Answer { return w.Call("complete", l.with()) },
			func(l lease) testbed.Answer { return w.Call("fail", l.with(J{"retry": false})) },
			func(l lease) testbed.Answer { return s.owner.Do("POST /todos/"+l.id+"/cancel", nil) },
		} {
			id := w.Push(J{"payload": "kept"})
			retry := "POST /todos/" + id + "/retry"
			s.owner.Do(retry, nil).Refused("conflict", "pending")
			held := w.claim(id)
			s.owner.Do(retry, nil).Refused("conflict", "claimed")
			finish(held).OK()

			s.owner.Do(retry, nil).Has(J{"id": id, "state": "pending", "attempt": 0, "dead_letter": false, "cause": nil, "finished_at": nil})
			held.token = w.Call("claim_next", nil).Has(J{"todo.id": id, "todo.attempt": 1, "todo.payload": "kept", "prior_attempts.#": 1}).Str("lease_token")
			w.Call("fail", held.with()).Has(J{"dead_letter": false, "next_retry_at": s.in(30 * time.Second)})
		}
	})
}

func TestRetryOntoAnotherEndpoint(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		old, revoked := s.worker(), s.worker()
		single, several := s.worker(J{"queues": []string{"reviews"}, "max_attempts": 2}), s.worker(J{"queues": []string{"a", "b"}})
		s.owner.Do("DELETE /endpoints/"+revoked.Slug, nil).OK()

		moved := old.claim(old.Push(J{"payload": "kept"}))
		old.Call("complete", moved.with()).OK()
		retry := "POST /todos/" + moved.id + "/retry"
		s.owner.Do(retry, J{"endpoint": revoked.Slug}).Refused("conflict", "revoked")
		s.owner.Do(retry, J{"endpoint": several.Slug}).Refused("invalid_argument", "queue", "a, b")
		s.owner.Do(retry, J{"endpoint": several.Slug, "queue": "c"}).Refused("forbidden", "queue")
		s.todo(moved.id).Has(J{"state": "done", "endpoint": old.Slug})

		s.owner.Do(retry, J{"endpoint": several.Slug, "queue": "b"}).Has(J{"state": "pending", "endpoint": several.Slug, "queue": "b"})
		old.Call("get_todo", J{"id": moved.id}).Refused("not_found")
		old.Call("claim_next", nil).Has(J{"empty": true})
		lost := several.claim(moved.id)

		s.owner.Do("DELETE /endpoints/"+several.Slug, nil).OK()
		s.owner.Do(retry, nil).Refused("invalid_argument", "endpoint", "revoked")
		s.owner.Do(retry, J{"endpoint": single.Slug}).Has(J{"queue": "reviews", "max_attempts": 2})
		s.Advance(time.Minute) // what cleans up after a revocation must leave it alone
		single.Call("claim_next", nil).Has(J{
			"todo.id": moved.id, "todo.payload": "kept", "prior_attempts.#.outcome": []string{"completed", "revoked"},
		})
		s.shutOut(single, lost.with())
	})
}

func TestCancelEndsOpenWork(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w := s.worker()
		pending, claimed, retrying, done, dead := w.Push(), w.claim(w.Push()), w.claim(w.Push()), w.claim(w.Push()), w.claim(w.Push())
		w.Call("fail", retrying.with()).OK()
		w.Call("complete", done.with()).OK()
		w.Call("fail", dead.with(J{"retry": false})).OK()

		for _, id := range []string{pending, claimed.id, retrying.id, pending} {
			s.owner.Do("POST /todos/"+id+"/cancel", nil).Has(J{
				"state": "canceled", "dead_letter": false, "lease_expires_at": nil, "next_retry_at": nil,
			})
		}
		s.owner.Do("POST /todos/"+done.id+"/cancel", nil).Refused("conflict")
		s.owner.Do("POST /todos/"+dead.id+"/cancel", nil).Has(J{"state": "canceled", "cause": "dismissed", "dead_letter": false})
		s.shutOut(w, claimed.with(), "canceled")
		s.Advance(time.Hour)
		w.Call("claim_next", nil).Has(J{"empty": true})
		w.Call("list_todos", nil).Has(J{"todos.#.state": []string{"canceled", "done", "canceled", "canceled", "canceled"}})
	})
}

func TestAKeyMakesAPushIdempotent(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w, sibling := s.worker(), s.worker()
		push := "POST /endpoints/" + w.Slug + "/todos"
		answers, created := make([]testbed.Answer, 16), 0
		testbed.Together(len(answers), func(i int) {
			answers[i] = s.owner.On(s.replica(i)).Do(push, J{"title": "Nightly", "key": "night-1"})
		})
		id := answers[0].Str("id")
		for _, answer := range answers {
			if answer.Has(J{"id": id}).Get("created").Bool() {
				created++
			}
		}
		if created != 1 {
			t.Errorf("%d pushes say that they created the todo", created)
		}

		w.Call("complete", w.claim(id).with()).OK()
		s.owner.Do(push, J{"title": "Changed", "key": "night-1"}).Has(J{"id": id, "created": false, "state": "done", "title": "Nightly"})
		sibling.Push(J{"key": "night-1"})
		w.Push(J{"key": "night-2"})
		w.Push()
		w.Push()
		s.owner.Do("GET /todos", nil).Has(J{"todos.#": 5})
	})
}

func TestPush(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w := s.worker(J{"queues": []string{"first", "another"}})
		push := "POST /endpoints/" + w.Slug + "/todos"
		s.owner.Do(push, J{}).Refused("invalid_argument", "title")
		s.owner.Do(push, J{"title": "work", "queue": "inbox"}).Refused("forbidden", "queue", "first, another")
		s.owner.Do("GET /todos", nil).Has(J{"todos": []J{}})

		pushed := s.owner.Do(push, J{"title": "two\nlines"}).Has(J{"title": "two lines", "queue": "first", "state": "pending", "payload_size": 0})
		if pushed.Status != http.StatusCreated {
			t.Errorf("status %d", pushed.Status)
		}
		title := s.todo(w.Push(J{"title": strings.Repeat("🙂", 3000)})).Str("title")
		if n := utf8.RuneCountInString(title); n != 200 || strings.ContainsRune(title, utf8.RuneError) {
			t.Errorf("a long title became %d characters: %s", n, title)
		}

		s.owner.Do("DELETE /endpoints/"+w.Slug, nil).OK()
		s.owner.Do(push, J{"title": "work"}).Refused("conflict", "revoked")
	})
}
