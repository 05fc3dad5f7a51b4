package todos_test

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestAClaimHasThePromisedShape(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w := s.worker()
		w.Call("claim_next", nil).Has(J{"empty": true, "todo": nil, "lease_token": nil})

		id := w.Push(J{"title": "Review", "payload": J{"n": 1}})
		if !strings.HasPrefix(id, "td_") {
			t.Errorf("the id is %q", id)
		}
		w.Call("get_todo", J{"id": id}).Has(J{
			"id": id, "queue": "inbox", "title": "Review", "state": "pending", "attempt": 0, "max_attempts": 5, "dead_letter": false,
			"created_at": s.in(0), "payload_size": len(`{"n":1}`), "payload.n": 1, "lease_expires_at": nil, "next_retry_at": nil,
		})
		flat := w.Call("claim", J{"id": id}).Has(J{
			"id": id, "state": "claimed", "attempt": 1, "payload.n": 1, "prior_attempts": []J{}, "lease_expires_at": s.in(300 * time.Second),
		})
		w.Call("claim", J{"id": id}).Refused("conflict", "claimed")

		id = w.Push(J{"payload": J{"n": 2}})
		next := w.Call("claim_next", nil).Has(J{
			"empty": false, "todo.id": id, "todo.state": "claimed", "todo.payload.n": 2, "prior_attempts": []J{},
			"todo.lease_expires_at": s.in(300 * time.Second),
		})
		if a, b := flat.Str("lease_token"), next.Str("lease_token"); a == "" || b == "" || a == b {
			t.Errorf("the lease tokens are %q and %q", a, b)
		}
		w.Call("get_todo", J{"id": id}).Has(J{"lease_token": nil})
	})
}

func TestClaimNextTakesTheOldestAcrossQueues(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w := s.worker(J{"queues": []string{"a", "b", "c"}})
		var ids []string
		for _, queue := range []string{"c", "a", "c", "b", "a", "b", "c"} {
			ids = append(ids, w.Push(J{"queue": queue}))
		}
		w.Call("claim_next", J{"queue": "other"}).Refused("forbidden", "queue", "a, b, c")

		// A todo that comes back keeps its place.
		first := w.Call("claim_next", J{"queue": "b"}).Has(J{"todo.id": ids[3]})
		w.Call("release", J{"id": ids[3], "lease_token": first.Str("lease_token")}).OK()
		for _, id := range ids {
			w.Call("claim_next", nil).Has(J{"todo.id": id})
		}
		w.Call("claim_next", nil).Has(J{"empty": true})
	})
}

func TestALeaseLastsFromOneSecondToADay(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w := s.worker()
		held, id := w.claim(w.Push()), w.Push()
		for _, seconds := range []int{-1, 0, 86401} {
			w.Call("claim", J{"id": id, "lease_ttl_seconds": seconds}).Refused("invalid_argument", "lease_ttl_seconds")
			w.Call("claim_next", J{"lease_ttl_seconds": seconds}).Refused("invalid_argument", "lease_ttl_seconds")
			w.Call("heartbeat", held.with(J{"lease_ttl_seconds": seconds})).Refused("invalid_argument", "lease_ttl_seconds")
		}
		w.Call("claim", J{"id": id, "lease_ttl_seconds": 1}).Has(J{"attempt": 1, "lease_expires_at": s.in(time.Second)})
		w.Push()
		w.Call("claim_next", J{"lease_ttl_seconds": 86400}).Has(J{"todo.lease_expires_at": s.in(day)})
	})
}

func TestAnAttemptRecordsWhoWhenAndWhat(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w := s.worker()
		held, began := w.claim(w.Push(), J{"claimant": "night shift"}), s.in(0)
		s.Advance(7 * time.Second)
		w.Call("fail", held.with(J{"summary": "tests are red", "artifact": "https://ci.example/7", "result": J{"red": 3}})).OK()
		failed := J{
			"attempt": 1, "run": 1, "claimant": "night shift", "claimed_at": began, "ended_at": s.in(0), "outcome": "failed",
			"summary": "tests are red", "artifact": "https://ci.example/7",
		}
		s.todo(held.id).Has(J{"attempts": []J{failed}, "result.red": 3})

		s.Advance(30 * time.Second)
		held.token = w.Call("claim_next", nil).Has(J{"prior_attempts": []J{failed}}).Str("lease_token")
		w.Call("complete", held.with(J{"summary": "fixed", "artifact": "mcp://cairn/a1", "result": []int{1}})).Has(J{"state": "done"})
		s.todo(held.id).Has(J{
			"attempts.#.outcome": []string{"failed", "completed"}, "attempts.1.artifact": "mcp://cairn/a1", "result": []int{1}, "lease_expires_at": nil,
		})
	})
}

func TestPriorAttemptsAreTheLastFive(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w := s.worker(J{"max_attempts": 10})
		id := w.Push()
		for n := 1; n <= 7; n++ {
			w.Call("fail", w.claim(id).with(J{"summary": fmt.Sprint("try ", n)})).OK()
			s.Advance(15 * time.Minute)
		}
		w.Call("claim", J{"id": id}).Has(J{"attempt": 8, "prior_attempts.#.summary": []string{"try 3", "try 4", "try 5", "try 6", "try 7"}})
	})
}

func TestRelayAttempts(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w := s.worker()
		for _, c := range []struct {
			terms J
			relay bool
		}{
			{J{}, false},
			{J{"relay": true}, true},
			{J{"claimant": "harness/drain"}, true},
			{J{"claimant": "harness/drain", "relay": false}, true},
			{J{"claimant": "harness"}, false},
			{J{"claimant": "my-harness/drain"}, false},
		} {
			byID, next := w.claim(w.Push(), c.terms).id, w.Push()
			w.Call("claim_next", c.terms).Has(J{"todo.id": next})
			for _, id := range []string{byID, next} {
				if got := s.todo(id).Has(J{"attempts.#": 1}).Get("attempts.0.relay").Bool(); got != c.relay {
					t.Errorf("claimed with %v, relay is %v", c.terms, got)
				}
			}
		}
	})
}

func TestAReportIsBounded(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w := s.worker()
		for _, verb := range []string{"complete", "fail", "release"} {
			held := w.claim(w.Push())
			w.Call(verb, held.with(J{"summary": strings.Repeat("é", 1024) + "."})).Refused("invalid_argument", "summary")
			for _, artifact := range []string{
				"http://ci.example/7", "ci.example/7", "https://", "https://user:word@ci.example/", "javascript:alert(1)",
				"mcp://cairn/", "mcp://other/a1", "https://ci.example/a\nb", "https://ci.example/" + strings.Repeat("a", 4096),
			} {
				w.Call(verb, held.with(J{"artifact": artifact})).Refused("invalid_argument", "artifact")
			}
			s.todo(held.id).Has(J{"state": "claimed", "attempts.0.outcome": nil})

			longest := strings.Repeat("é", 1024)
			w.Call(verb, held.with(J{"summary": longest})).OK()
			s.todo(held.id).Has(J{"attempts.0.summary": longest})
		}
	})
}
