package todos_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

// buried checks that a todo is a dead letter, and is still one an hour later.
func (s *site) buried(id, cause string) {
	s.T.Helper()
	before := s.todo(id).Has(J{"state": "failed", "dead_letter": true, "cause": cause, "next_retry_at": nil, "lease_expires_at": nil}).Raw
	s.Advance(time.Hour)
	s.unchanged(id, before)
	s.owner.Do("POST /todos/"+id+"/claim", nil).Refused("conflict", "dead letter")
}

func TestFailureBacksOffFromThirtySecondsToFifteenMinutes(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w := s.worker(J{"max_attempts": 9})
		id := w.Push()
		for i, seconds := range []int{30, 60, 120, 240, 480, 900, 900, 900} {
			wait := time.Duration(seconds) * time.Second
			w.Call("fail", w.claim(id).with()).Has(J{
				"state": "failed", "attempt": i + 1, "dead_letter": false, "next_retry_at": s.in(wait), "lease_expires_at": nil,
			})
			s.Advance(wait - time.Second)
			w.Call("claim_next", nil).Has(J{"empty": true})
			w.Call("claim", J{"id": id}).Refused("conflict", "retried")
			s.Advance(time.Second)
			s.todo(id).Has(J{"state": "pending", "next_retry_at": nil})
		}
		w.Call("fail", w.claim(id).with(J{"retry": true})).Has(J{"attempt": 9, "dead_letter": true})
		s.buried(id, "attempts_exhausted")
	})
}

func TestFailingWithoutRetryIsADeadLetterAtOnce(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w := s.worker()
		held := w.claim(w.Push())
		w.Call("fail", held.with(J{"retry": false})).Has(J{"attempt": 1, "max_attempts": 5, "dead_letter": true})
		s.buried(held.id, "failed_for_good")
	})
}

func TestTheLastLeaseToLapseMakesADeadLetter(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w := s.worker(J{"max_attempts": 2})
		id := w.Push()
		var held lease
		for range 2 {
			held = w.claim(id, J{"lease_ttl_seconds": 1})
			s.Pass(3 * time.Second)
		}
		s.buried(id, "lease_expired")
		w.Call("heartbeat", held.with()).Refused("conflict", "dead letter")
	})
}

func TestOpenWorkFollowsAChangeOfMaxAttempts(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w := s.worker(J{"max_attempts": 1})
		finished, open := w.claim(w.Push()), w.claim(w.Push())
		w.Call("fail", finished.with()).Has(J{"dead_letter": true})

		s.owner.Do("PATCH /endpoints/"+w.Slug, J{"max_attempts": 3}).OK()
		s.todo(finished.id).Has(J{"dead_letter": true, "max_attempts": 1})
		w.Call("fail", open.with()).Has(J{"dead_letter": false, "max_attempts": 3})

		s.owner.Do("PATCH /endpoints/"+w.Slug, J{"max_attempts": 1}).OK()
		s.Advance(30 * time.Second)
		s.buried(open.id, "attempts_exhausted")
	})
}

func TestRevokingBuriesAllOpenWork(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w, sibling := s.worker(), s.worker()
		ids, spared := w.fill(230), sibling.Push() // the queue buries 200 at a time
		done, canceled, retrying, claimed := w.claim(ids[0]), ids[1], w.claim(ids[2]), w.claim(ids[3])
		w.Call("complete", done.with()).OK()
		w.Call("fail", retrying.with()).OK()
		s.owner.Do("POST /todos/"+canceled+"/cancel", nil).OK()

		s.owner.Do("DELETE /endpoints/"+w.Slug, nil).OK()
		dead := s.owner.Do("GET /todos?limit=500&state=dead_letter", nil).OK()
		sameSet(t, "dead letters", texts(dead.Get("todos.#.id")), ids[2:])
		s.todo(done.id).Has(J{"state": "done"})
		s.todo(canceled).Has(J{"state": "canceled"})
		s.todo(spared).Has(J{"state": "pending"})
		s.todo(claimed.id).Has(J{"attempts.#.outcome": []string{"revoked"}})
		s.owner.Do("POST /todos/"+claimed.id+"/complete", J{"lease_token": claimed.token}).Refused("conflict")
		for _, id := range []string{retrying.id, claimed.id, ids[229]} {
			s.buried(id, "endpoint_revoked")
		}
	})
}

func TestAnEndpointThatOutlivesItsTTLIsRevoked(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w := s.worker(J{"ttl": "1h"})
		send := w.sender()
		held := w.claim(w.Push(), J{"lease_ttl_seconds": 86400})
		s.Advance(time.Hour - time.Second)
		w.Call("heartbeat", held.with()).OK()
		pending := send("late").OK().Str("todos.0.id")

		s.Advance(time.Second)
		if status := s.rpc(w.Endpoint, J{"id": 1, "method": "tools/list"}).Status; status != http.StatusUnauthorized {
			t.Errorf("its token gets %d", status)
		}
		send("too late").Refused("not_found")
		s.owner.Do("GET /endpoints/"+w.Slug, nil).Has(J{"revoked_at": s.in(0)})
		s.buried(held.id, "endpoint_revoked")
		s.buried(pending, "endpoint_revoked")
	})
}

func TestDeliveriesThatRaceARevocationAreNotLeftOpen(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w := s.worker()
		send := w.sender()
		accepted := make([][]string, 8)
		testbed.Together(len(accepted), func(i int) {
			for n := range 40 {
				if i == 0 && n == 5 {
					s.owner.On(s.back).Do("DELETE /endpoints/"+w.Slug, nil).Refused(none)
				}
				answer := send("work")
				if answer.Code != "" {
					answer.Refused("not_found")
					return
				}
				accepted[i] = append(accepted[i], answer.Str("todos.0.id"))
			}
		})
		s.Pass(2 * time.Second)
		dead := s.owner.Do("GET /todos?limit=500&state=dead_letter", nil).OK()
		sameSet(t, "dead letters", texts(dead.Get("todos.#.id")), slices.Concat(accepted...))
	})
}
