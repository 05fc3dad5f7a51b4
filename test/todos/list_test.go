package todos_test

import (
	"fmt"
	"net/url"
	"slices"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
)

// doors returns the agent's and the owner's way to list an endpoint's todos.
func (w worker) doors() []func(J) testbed.Answer {
	return []func(J) testbed.Answer{
		func(args J) testbed.Answer { return w.Call("list_todos", args) },
		func(args J) testbed.Answer {
			query := url.Values{"endpoint": {w.Slug}}
			for name, value := range args {
				query.Set(name, fmt.Sprint(value))
			}
			return w.Owner.Do("GET /todos?"+query.Encode(), nil)
		},
	}
}

func TestListsFilterByQueueAndState(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w := s.worker(J{"queues": []string{"a", "b"}})
		in := func(queue string) string { return w.Push(J{"queue": queue, "payload": "not for lists"}) }
		pending, claimed, done, retrying, dead, canceled := in("a"), in("b"), in("a"), in("b"), in("a"), in("b")
		w.claim(claimed)
		w.Call("complete", w.claim(done).with()).OK()
		w.Call("fail", w.claim(retrying).with()).OK()
		w.Call("fail", w.claim(dead).with(J{"retry": false})).OK()
		s.owner.Do("POST /todos/"+canceled+"/cancel", nil).OK()
		elsewhere := s.worker(J{"queues": []string{"a"}}).Push()

		for _, list := range w.doors() {
			for _, c := range []struct {
				filter J
				want   []string
			}{
				{nil, []string{canceled, dead, retrying, done, claimed, pending}},
				{J{"queue": "a"}, []string{dead, done, pending}},
				{J{"state": "pending"}, []string{pending}},
				{J{"state": "claimed"}, []string{claimed}},
				{J{"state": "done"}, []string{done}},
				{J{"state": "failed"}, []string{dead, retrying}},
				{J{"state": "dead_letter"}, []string{dead}},
				{J{"state": "canceled"}, []string{canceled}},
				{J{"state": "failed", "queue": "b"}, []string{retrying}},
				{J{"state": "done", "queue": "b"}, []string{}},
			} {
				list(c.filter).Has(J{"todos.#.id": c.want, "todos.#.payload": []J{}, "next_cursor": nil})
			}
			list(J{"state": "open"}).Refused("invalid_argument", "state", "pending")
		}
		w.Call("list_todos", J{"queue": "c"}).Refused("forbidden", "queue")
		s.owner.Do("GET /todos?state=pending&queue=a", nil).Has(J{"todos.#.id": []string{elsewhere, pending}})
	})
}

func TestCursorsVisitEachTodoOnceWhileTheQueueMoves(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		for door := range 2 {
			w := s.worker(J{"queues": []string{"a", "b"}})
			list := w.doors()[door]
			var want, got []string
			for i := range 12 {
				want = slices.Insert(want, 0, w.Push(J{"queue": []string{"a", "b", "b"}[i%3]}))
			}
			pages := 0
			for args := (J{"limit": 4}); args["cursor"] != ""; pages++ {
				page := list(args).OK()
				got, args["cursor"] = append(got, texts(page.Get("todos.#.id"))...), page.Str("next_cursor")
				w.Push()
				w.Call("claim_next", nil).OK()
			}
			if !slices.Equal(got, want) || pages != 3 {
				t.Errorf("%d pages\n got %v\nwant %v", pages, got, want)
			}
			list(J{"cursor": "page-2"}).Refused("invalid_argument", "cursor")
			list(J{"limit": 0}).Refused("invalid_argument", "limit")
			list(J{"limit": 501}).Refused("invalid_argument", "limit")
		}
	})
}

func TestAPageHoldsFiftyByDefault(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w := s.worker()
		w.fill(51)
		first := w.Call("list_todos", nil).Has(J{"todos.#": 50})
		w.Call("list_todos", J{"cursor": first.Str("next_cursor")}).Has(J{"todos.#": 1, "next_cursor": nil})
	})
}

func TestOnlyTheOwnerSeesTheHistoryOfARemovedQueue(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w := s.worker(J{"queues": []string{"inbox", "old"}})
		dead, pending := w.claim(w.Push(J{"queue": "old"})), w.Push()
		w.Call("fail", dead.with(J{"retry": false})).OK()
		s.owner.Do("PATCH /endpoints/"+w.Slug, J{"queues": []string{"inbox"}}).OK()

		w.Call("list_todos", nil).Has(J{"todos.#.id": []string{pending}})
		w.Call("get_todo", J{"id": dead.id}).Refused("not_found")
		w.Call("read_payload", J{"id": dead.id}).Refused("not_found")

		owners := w.doors()[1]
		owners(nil).Has(J{"todos.#.id": []string{pending, dead.id}})
		owners(J{"state": "dead_letter"}).Has(J{"todos.#.id": []string{dead.id}})
		owners(J{"queue": "old"}).Has(J{"todos.#.id": []string{dead.id}})
		s.owner.Do("POST /todos/"+dead.id+"/retry", nil).Has(J{"queue": "inbox"})
	})
}
