package todos_test

import (
	"context"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/test/testbed"
)

// The clock stands still unless a test moves it, so no poll can stand in for a
// wake-up, and no timeout for an end.

// waiting starts claims, and returns once all have looked for work and found
// none: that is when each sets its timer. No other claim may be waiting.
func (s *site) waiting(claims ...func() testbed.Answer) []chan testbed.Answer {
	s.T.Helper()
	ctx, cancel := context.WithTimeout(s.T.Context(), testbed.Patience)
	defer cancel()
	answers := make([]chan testbed.Answer, len(claims))
	for i, claim := range claims {
		answers[i] = make(chan testbed.Answer, 1)
		go func() { answers[i] <- claim() }()
		if s.Clock.BlockUntilContext(ctx, i+1) != nil {
			s.T.Fatalf("claim %d does not wait: %+v", i, <-answers[i])
		}
	}
	return answers
}

func (w worker) waits(queue string) func() testbed.Answer {
	return func() testbed.Answer { return w.Call("claim_next", J{"wait_seconds": 55, "queue": queue}) }
}

func TestAWaitingClaimIsWokenByNewWork(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		s.Listening()
		w := s.worker()
		send := w.sender()
		for _, add := range []func() string{
			func() string { return w.On(s.back).Push() },
			func() string { return w.On(s.front).Push() },
			func() string { return send("work").OK().Str("todos.0.id") },
		} {
			answer := s.waiting(w.waits(""))[0]
			id := add()
			(<-answer).Has(J{"empty": false, "todo.id": id, "todo.state": "claimed"})
		}
		id := w.Push()
		w.waits("")().Has(J{"todo.id": id})
	})
}

func TestAWaitingClaimIsWokenByEveryReturnToPending(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		s.Listening()
		w := s.worker()
		held := w.claim(w.Push())
		route := "POST /todos/" + held.id
		for _, requeue := range []func(){
			func() { s.owner.Do(route+"/release", J{"lease_token": held.token}).OK() },
			func() {
				w.Call("fail", held.with()).OK()
				s.Advance(30 * time.Second)
			},
			func() {
				w.Call("heartbeat", held.with(J{"lease_ttl_seconds": 1})).OK()
				s.Advance(3 * time.Second)
			},
			func() {
				w.Call("complete", held.with()).OK()
				s.owner.Do(route+"/retry", nil).OK()
			},
		} {
			answer := s.waiting(w.waits(""))[0]
			requeue()
			held.token = (<-answer).Has(J{"todo.id": held.id}).Str("lease_token")
		}
	})
}

func TestAWaitingClaimFindsWorkWhoseSignalWasLost(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w := s.worker()
		id := w.Push()
		s.owner.Do("POST /todos/"+id+"/cancel", nil).OK()
		answer := s.waiting(w.waits(""))[0]
		// As if the replica that requeued it had died after the commit.
		if _, err := s.DB.Exec(t.Context(), `UPDATE todos SET state = 'pending', finished_at = NULL WHERE id = $1`, id); err != nil {
			t.Fatal(err)
		}
		s.Advance(2 * time.Second)
		(<-answer).Has(J{"todo.id": id})
	})
}

func TestEveryWaitingClaimGetsItsShareOfABurst(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		s.Listening()
		w := s.worker(J{"queues": []string{"inbox", "other"}})
		answers := s.waiting(w.waits("other"), w.waits(""), w.waits("inbox"), w.waits(""), w.waits("inbox"), w.waits("inbox"))
		ids := w.fill(5)
		var got []string
		for _, answer := range answers[1:] {
			got = append(got, (<-answer).OK().Str("todo.id"))
		}
		sameSet(t, "claims", got, ids)

		id := w.Push(J{"queue": "other"})
		(<-answers[0]).Has(J{"todo.id": id})
	})
}

func TestAWaitTimesOutEmpty(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		s.Listening()
		w := s.worker()
		for _, seconds := range []int{-1, 56} {
			w.Call("claim_next", J{"wait_seconds": seconds}).Refused("invalid_argument", "wait_seconds")
		}
		answer := s.waiting(w.waits(""))[0]
		s.Advance(54 * time.Second)
		id := w.Push()
		(<-answer).Has(J{"todo.id": id})

		answer = s.waiting(w.waits(""))[0]
		s.worker().Push()
		s.Advance(55 * time.Second)
		(<-answer).Has(J{"empty": true, "todo": nil, "lease_token": nil})
	})
}

func TestAShutdownEndsWaitsEmpty(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w := s.worker()
		answers := s.waiting(w.waits(""), func() testbed.Answer {
			return s.owner.On(s.back).Do("POST /endpoints/"+w.Slug+"/claim", J{"wait_seconds": 55})
		})
		s.back.Stop()
		for _, answer := range answers {
			(<-answer).Has(J{"empty": true})
		}
	})
}

func TestAWaitGetsNothingOnceItsAccessHasEnded(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		s.Listening()
		w := s.worker()
		answer := s.waiting(w.waits(""))[0]
		s.owner.Do("PATCH /endpoints/"+w.Slug, J{"verbs": []string{"list_todos"}}).OK()
		id := w.Push()
		(<-answer).Refused("forbidden", "claim_next")
		s.todo(id).Has(J{"state": "pending", "attempts": []J{}})

		// The wake-up that the old token cannot use goes on to the next in line.
		w = s.worker()
		answers := s.waiting(w.waits(""), func() testbed.Answer {
			return s.owner.On(s.back).Do("POST /endpoints/"+w.Slug+"/claim", J{"wait_seconds": 55})
		})
		s.owner.Do("POST /endpoints/"+w.Slug+"/token", nil).OK()
		id = w.On(s.back).Push()
		(<-answers[0]).Refused("forbidden", "rotated")
		(<-answers[1]).Has(J{"todo.id": id, "todo.attempt": 1})

		w = s.worker()
		key := s.owner.Do("POST /keys", nil).OK()
		leaked := s.owner.On(s.back)
		leaked.Key = key.Str("api_key")
		answer = s.waiting(func() testbed.Answer { return leaked.Do("POST /endpoints/"+w.Slug+"/claim", J{"wait_seconds": 55}) })[0]
		s.owner.Do("DELETE /keys/"+key.Str("id"), nil).OK()
		id = w.Push()
		(<-answer).Refused("unauthorized")
		s.todo(id).Has(J{"state": "pending", "attempts": []J{}})
	})
}

func TestACancellationEndsOnlyItsOwnWait(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		s.Listening()
		mine, sibling, strangers := s.owner.Vend(), s.owner.Vend(), s.front.Owner().Vend()
		call := func(e testbed.Endpoint, requestID any) func() testbed.Answer {
			return func() testbed.Answer {
				answer := s.rpc(e, J{"id": requestID, "method": "tools/call", "params": J{"name": "claim_next", "arguments": J{"wait_seconds": 55}}})
				answer.Result = gjson.Parse(answer.Get("result.structuredContent").Raw)
				return answer
			}
		}
		answers := s.waiting(call(mine, 7), call(mine, "7"), call(sibling, 7), call(strangers, 7))
		s.rpc(mine, J{"method": "notifications/cancelled", "params": J{"requestId": 7}}).OK()
		(<-answers[0]).Has(J{"empty": true})
		for i, e := range []testbed.Endpoint{mine, sibling, strangers} {
			id := e.Push()
			(<-answers[i+1]).Has(J{"todo.id": id})
		}
	})
}

func TestAWaitHoldsUpNobodyWhoSendsTheSameIDs(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		mine, strangers := s.owner.Vend(), s.front.Owner().Vend()
		// A script that expects a session id sends what it made of getting none.
		claim := func(e testbed.Endpoint, seconds int) testbed.Answer {
			params := J{"name": "claim_next", "arguments": J{"wait_seconds": seconds}}
			return s.rpc(e, J{"id": 1, "method": "tools/call", "params": params}, "Mcp-Session-Id", "null")
		}
		answer := s.waiting(func() testbed.Answer { return claim(mine, 55) })[0]
		claim(strangers, 0).Has(J{"result.structuredContent.empty": true})
		s.Advance(55 * time.Second)
		(<-answer).Has(J{"result.structuredContent.empty": true})
	})
}
