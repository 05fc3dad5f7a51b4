package forgehooks

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

// debounced links a webhook that debounces pushes and cancels on closing.
func debounced(s *testbed.Site) {
	id := s.Do("POST /webhooks", linked).OK().Str("id")
	s.Owner.Do("PUT /webhooks/"+id+"/rules", J{"default_action": J{"queue": "inbox", "debounce": "30s"},
		"rules": []J{{"expr": `.payload.action == "closed"`, "action": J{"drop": true, "cancel": true}}}}).OK()
}

// idle moves the clock in steps, and wants nothing to claim after any of them.
func idle(s *testbed.Site, steps int, step time.Duration) {
	s.T.Helper()
	for range steps {
		s.Advance(step)
		s.Agent.Call("claim_next", J{}).Has(J{"empty": true})
	}
}

func pending(s *testbed.Site, want int) {
	s.T.Helper()
	if n := s.Count(`SELECT COUNT(*) FROM todos WHERE state = 'pending'`); n != want {
		s.T.Fatalf("%d todos are pending, not %d", n, want)
	}
}

func TestAPausedRecoveryStartsNoStaleRun(t *testing.T) {
	each(t, func(t *testing.T, s *testbed.Site, g *testbed.GitHubHooks) {
		debounced(s)
		g.Happen("still open", pull(2, "opened", 0))
		g.Happen("push", pull(1, "synchronize", 1))
		g.Happen("later push", pull(1, "synchronize", 2))
		g.Happen("close", pull(1, "closed", 3))
		// Each pause is longer than ten debounces, after which a delivery would not wait at all.
		allowed := 2
		g.Target, g.Intercept = s.Replica(0).LocalURL, func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
			if strings.HasSuffix(r.URL.Path, "/attempts") && len(g.Asked) == allowed {
				allowed++
				w.Header().Set("Retry-After", "600")
				w.WriteHeader(http.StatusForbidden)
				return
			}
			serve.ServeHTTP(w, r)
		}
		idle(s, 21, time.Minute)
		if len(g.Asked) != 4 {
			t.Fatalf("asked for %v", g.Asked)
		}
		s.Advance(time.Minute)
		s.Advance(5 * time.Second)
		pending(s, 1)
		s.Agent.Call("claim_next", J{}).Has(J{"todo.title": "PR #2 opened in acme/api: T"})
	})
}

func TestAPushFromBeforeDowntimeWaitsForTheFirstLook(t *testing.T) {
	each(t, func(_ *testing.T, s *testbed.Site, g *testbed.GitHubHooks) {
		debounced(s)
		g.Target = s.Replica(0).LocalURL
		g.Happen("push", pull(1, "synchronize", 1))
		g.Target = ""
		g.Happen("close", pull(1, "closed", 2))
		s.Restart(time.Minute) // no look is due yet
		g.Target, g.Intercept = s.Replica(0).LocalURL, answer(http.StatusBadGateway)
		idle(s, 3, time.Second)
		s.Restart(3 * time.Hour)
		idle(s, 4, 30*time.Second)
		g.Target, g.Intercept = s.Replica(0).LocalURL, nil
		idle(s, 4, time.Minute)
		s.Owner.Do("GET /todos", nil).Has(J{"todos.#": 1, "todos.0.cause": "withdrawn"})
	})
}

func TestTheWaitForARecoveryEnds(t *testing.T) {
	for name, c := range map[string]struct {
		intercept func(http.ResponseWriter, *http.Request, http.Handler)
		waits     time.Duration
	}{
		"outage":     {answer(http.StatusBadGateway), 2 * time.Hour},
		"dead token": {answer(http.StatusUnauthorized), 0},
		"hopeless":   {nil, 15 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			each(t, func(_ *testing.T, s *testbed.Site, g *testbed.GitHubHooks) {
				debounced(s)
				g.Happen("hopeless", pull(2, "opened", 0))
				g.Intercept = c.intercept
				s.Advance(5 * time.Minute)
				g.Target = s.Replica(0).LocalURL
				g.Happen("push", pull(1, "synchronize", 1))
				g.Target = ""
				idle(s, 10, c.waits/11)
				for range 3 {
					s.Advance(c.waits/5 + 10*time.Second)
					s.Advance(5 * time.Second)
				}
				pending(s, 1)
			})
		})
	}
}
