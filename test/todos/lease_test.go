package todos_test

import (
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

var leaseVerbs = []string{"heartbeat", "complete", "fail", "release"}

// shutOut checks that the arguments can do nothing to their todo.
func (s *site) shutOut(w worker, args J, words ...string) {
	s.T.Helper()
	id := args["id"].(string)
	before := s.todo(id).OK().Raw
	for _, verb := range leaseVerbs {
		w.Call(verb, args).Refused("conflict", words...)
	}
	s.unchanged(id, before)
}

func (s *site) unchanged(id, before string) {
	s.T.Helper()
	if after := s.todo(id).Raw; after != before {
		s.T.Errorf("the todo changed\nfrom %s  to %s", before, after)
	}
}

func TestALapsedLeaseIsPendingWithinTwoSeconds(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w := s.worker()
		held := w.claim(w.Push(), J{"lease_ttl_seconds": 10})
		s.Pass(9 * time.Second)
		s.todo(held.id).Has(J{"state": "claimed"})
		s.Pass(3 * time.Second)
		s.todo(held.id).Has(J{
			"state": "pending", "attempt": 1, "lease_expires_at": nil, "next_retry_at": nil, "attempts.#.outcome": []string{"lease_expired"},
		})
		if n := s.counted("switchboard_todo_leases_expired_total"); n != 1 {
			t.Errorf("%d leases are counted as expired", n)
		}
	})
}

func TestHeartbeats(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w := s.worker()
		held := w.claim(w.Push(), J{"lease_ttl_seconds": 60})
		for range 3 {
			s.Advance(50 * time.Second)
			w.Call("heartbeat", held.with()).Has(J{"state": "claimed", "attempt": 1, "lease_expires_at": s.in(time.Minute)})
		}

		end := s.in(time.Hour)
		w.Call("heartbeat", held.with(J{"lease_ttl_seconds": 3600})).Has(J{"lease_expires_at": end})
		s.Advance(10 * time.Minute)
		w.Call("heartbeat", held.with()).Has(J{"lease_expires_at": end})

		w.Call("heartbeat", held.with(J{"lease_ttl_seconds": 5})).Has(J{"lease_expires_at": s.in(5 * time.Second)})
		s.Pass(7 * time.Second)
		s.todo(held.id).Has(J{"state": "pending"})
	})
}

func TestAWorkerThatLostItsLeaseCannotTouchTheNextAttempt(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w := s.worker()
		for _, lose := range []func(id string){
			func(id string) {
				s.Advance(302 * time.Second)
				w.Call("release", w.claim(id).with()).OK() // until another claim, its result would count
			},
			func(id string) {
				s.owner.Do("POST /todos/"+id+"/cancel", nil).OK()
				s.owner.Do("POST /todos/"+id+"/retry", nil).OK()
			},
		} {
			lost := w.claim(w.Push())
			lose(lost.id)
			s.shutOut(w, lost.with())
			s.shutOut(w, J{"id": lost.id})

			// The lost worker may call at any time, so the fence outlasts the next attempt.
			for _, verb := range []string{"release", "complete"} {
				next := w.claim(lost.id)
				s.Advance(time.Second) // so that a heartbeat would show
				s.shutOut(w, lost.with())
				s.shutOut(w, J{"id": lost.id}, "lease_token")
				w.Call(verb, next.with()).OK()
			}
			s.shutOut(w, lost.with())
		}
	})
}

func TestAMissingTokenIsAcceptedOnlyWhereItIsUnambiguous(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w := s.worker()
		id := w.Push()
		s.shutOut(w, J{"id": id}, "pending")

		fenced := w.claim(id, J{"require_fence": true})
		s.shutOut(w, J{"id": id}, "lease_token")
		w.Call("release", fenced.with()).OK()

		for verb, state := range map[string]string{"release": "pending", "fail": "failed", "complete": "done"} {
			id := w.Push()
			w.claim(id)
			w.Call("heartbeat", J{"id": id}).Has(J{"state": "claimed"})
			w.Call(verb, J{"id": id}).Has(J{"state": state})
		}
	})
}

func TestARepeatWithNoTokenCannotEndTheNextWorkersAttempt(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w := s.worker()
		for _, verb := range []string{"release", "fail", "complete"} {
			id := w.Push()
			w.claim(id)
			w.Call(verb, J{"id": id}).OK()
			if verb != "release" {
				s.owner.Do("POST /todos/"+id+"/retry", nil).OK()
			}
			next := w.claim(id)
			s.shutOut(w, J{"id": id}, "lease_token")
			w.Call("complete", next.with()).Has(J{"state": "done"})
		}
	})
}

func TestAWrongTokenIsAConflict(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w := s.worker()
		held, other := w.claim(w.Push()), w.claim(w.Push())
		s.Advance(time.Second)
		for _, token := range []string{"guess", other.token, held.token[:len(held.token)-1], w.Token} {
			s.shutOut(w, lease{held.id, token}.with(), "lease_token")
		}
	})
}

func TestRepeatingACallThatSucceededSucceeds(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w := s.worker()
		for _, verb := range []string{"complete", "fail", "release"} {
			held := w.claim(w.Push())
			first := w.Call(verb, held.with(J{"summary": "first"})).OK()
			before := s.todo(held.id).Raw
			s.Advance(time.Second)
			if again := w.Call(verb, held.with(J{"summary": "second"})).OK(); again.Raw != first.Raw {
				t.Errorf("%s answered %s and then %s", verb, first.Raw, again.Raw)
			}
			for _, other := range leaseVerbs {
				if other != verb {
					w.Call(other, held.with()).Refused("conflict")
				}
			}
			s.unchanged(held.id, before)

			// Even when it comes so late that another worker has the todo.
			if verb != "release" {
				s.owner.Do("POST /todos/"+held.id+"/retry", nil).OK()
			}
			w.claim(held.id)
			before = s.todo(held.id).Raw
			w.Call(verb, held.with()).OK()
			s.unchanged(held.id, before)
		}
	})
}

func TestFiveReleasesAreFree(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w := s.worker(J{"max_attempts": 2})
		id := w.Push()
		for range 5 {
			held := w.claim(id)
			w.Call("release", held.with()).Has(J{"state": "pending", "attempt": 0})
			w.Call("release", held.with()).OK() // a repeat is not one of the five
		}
		sixth := w.claim(id)
		for range 2 {
			w.Call("release", sixth.with()).Has(J{"state": "failed", "attempt": 1, "dead_letter": false, "next_retry_at": s.in(30 * time.Second)})
		}
		s.Advance(30 * time.Second)
		w.Call("release", w.claim(id).with()).Has(J{"state": "failed", "attempt": 2, "dead_letter": true})

		s.owner.Do("POST /todos/"+id+"/retry", nil).OK()
		w.Call("release", w.claim(id).with()).Has(J{"state": "pending", "attempt": 0})
	})
}

func TestARestartUnderAConnectedClientKeepsItsLease(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		// The server comes back on another port, which a test cannot reserve, so
		// the client talks to it through a proxy.
		server := bed.Start()
		var target atomic.Value
		target.Store(server.LocalURL)
		proxy := httptest.NewServer(&httputil.ReverseProxy{Transport: testbed.Client.Transport, Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host, _ = strings.Cut(target.Load().(string), "://")
		}})
		t.Cleanup(proxy.Close)
		e := server.Owner().Vend()
		proxied := e
		proxied.Owner.URL = proxy.URL
		w := worker{e, proxied.Connect()}
		held, waiting := w.claim(w.Push(), J{"require_fence": true}), w.Push()

		server.Stop()
		bed.Advance(time.Minute)
		target.Store(bed.Start().LocalURL)
		bed.Advance(time.Second)

		w.Call("heartbeat", held.with()).Has(J{"state": "claimed", "attempt": 1})
		w.Call("claim_next", nil).Has(J{"todo.id": waiting})
		w.Call("complete", held.with()).Has(J{"state": "done", "attempt": 1})
	})
}
