package forgehooks

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

type J = testbed.J

var linked = J{"source_type": "github", "target_queue": "inbox", "trusted_actors": J{"allow_all": true}, "forge": J{"connection": "hub", "repo": "acme/api"}}

func each(t *testing.T, test func(*testing.T, *testbed.Site, *testbed.GitHubHooks)) {
	testbed.EachSite(t, func(t *testing.T, s *testbed.Site) {
		g := testbed.NewGitHubHooks(s.Bed, "the-token")
		s.Vend(J{"queues": []string{"inbox"}, "verbs": []string{"work", "webhooks", "rules", "connections"}})
		s.Owner.Do("POST /connections", J{"name": "hub", "kind": "github", "account_key": g.URL, "secret": "the-token"}).OK()
		test(t, s, g)
	}, testbed.Settings{"WEBHOOK_RATE_RPS": "10000"})
}

func pull(n int, action string, minute int) J {
	return J{"action": action, "number": n, "repository": J{"full_name": "acme/api"}, "sender": J{"login": "a"},
		"pull_request": J{"number": n, "title": "T", "user": J{"login": "a"}, "updated_at": testbed.Monday.Add(time.Duration(minute-60) * time.Minute)}}
}

func answer(status int) func(http.ResponseWriter, *http.Request, http.Handler) {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(status) }
}

func TestFailedDeliveriesAreEachTakenOnce(t *testing.T) {
	each(t, func(t *testing.T, s *testbed.Site, g *testbed.GitHubHooks) {
		s.Do("POST /webhooks", linked).OK()
		var want []string
		for n := range 250 {
			want = append(want, fmt.Sprint("guid-", n))
			g.Happen(want[n], pull(n+1, "opened", 0))
		}
		g.Intercept = func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
			switch len(g.Asked) {
			case 100: // taken, but never recorded as asked for, as in a crash
				serve.ServeHTTP(httptest.NewRecorder(), r)
				w.WriteHeader(http.StatusBadGateway)
			case 200:
				w.Header().Set("Retry-After", "600")
				w.WriteHeader(http.StatusForbidden)
			default:
				serve.ServeHTTP(w, r)
			}
		}
		for range 2 {
			s.Restart(time.Minute)
			g.Target = s.Replica(0).LocalURL
			s.StepTogether(5 * time.Second)
			g.Target = ""
		}
		calls := g.Calls
		s.Advance(9 * time.Minute)
		if g.Calls != calls || len(g.Asked) != 200 {
			t.Fatalf("%d calls under the rate limit, after %d asks", g.Calls-calls, len(g.Asked))
		}
		g.Intercept, g.Target = nil, s.Replica(0).LocalURL
		s.Advance(2 * time.Minute)
		s.Advance(time.Minute)
		if todos := s.Count(`SELECT COUNT(*) FROM todos`); todos != 250 || !slices.Equal(g.Asked, want) {
			t.Fatalf("%d todos after asking for %v", todos, g.Asked)
		}
		s.Owner.Do("GET /overview", nil).Has(J{"forges.0.recovered": 249, "forges.0.missing": 0})
	})
}

func TestAnOldPushStartsNoRunAndAHopelessOneIsGivenUp(t *testing.T) {
	each(t, func(t *testing.T, s *testbed.Site, g *testbed.GitHubHooks) {
		debounced(s)
		g.Happen("push", pull(1, "synchronize", 1))
		g.Target = s.Replica(0).LocalURL
		g.Happen("close", pull(1, "closed", 2))
		s.Advance(5 * time.Minute)
		s.Advance(time.Minute)
		s.Agent.Call("claim_next", J{}).Has(J{"empty": true})
		g.Target = ""
		g.Happen("hopeless", pull(2, "opened", 3))
		for range 12 {
			s.Advance(8 * time.Hour)
		}
		s.Owner.Do("GET /overview", nil).Has(J{"forges.0.recovered": 1, "attention.0.title": "Gave up on 1 delivery from acme/api"})
	})
}

func TestTheHookFollowsItsWebhook(t *testing.T) {
	each(t, func(t *testing.T, s *testbed.Site, g *testbed.GitHubHooks) {
		g.Target, g.Intercept = s.Replica(0).LocalURL, answer(http.StatusForbidden)
		s.Do("POST /webhooks", linked).Refused("forbidden", "Webhooks: read and write")
		g.Intercept = func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
			if r.Method == http.MethodPost {
				w.WriteHeader(http.StatusBadGateway)
				w = httptest.NewRecorder()
			}
			serve.ServeHTTP(w, r)
		}
		s.Do("POST /webhooks", linked).Refused("unavailable")
		if g.Hook.Exists() || s.Count(`SELECT COUNT(*) FROM webhooks`) != 0 {
			t.Fatal("a lost answer left something half made")
		}
		g.Intercept = nil
		id := s.Do("POST /webhooks", linked).OK().Str("id")
		s.Agent.Call("rotate_webhook", J{"webhook_id": id}).Refused("forbidden")
		s.Agent.Call("delete_webhook", J{"webhook_id": id}).Refused("forbidden")
		s.Agent.Call("delete_connection", J{"name": "hub"}).Refused("forbidden")
		s.Owner.Do("DELETE /connections/hub", nil).Refused("conflict", id)

		g.Intercept = answer(http.StatusBadGateway)
		old := g.Hook.Get("config.secret").Str
		s.Owner.Do("POST /webhooks/"+id+"/rotate", nil).Has(J{"forge_problem": "GitHub failed with status 502"})
		s.Owner.Do("POST /webhooks/"+id+"/rotate", nil).Refused("conflict", "502")
		s.Advance(48 * time.Hour)
		before := g.Happen("before", pull(1, "opened", 0))
		g.Intercept = nil
		s.Advance(time.Hour)
		if after := g.Happen("after", pull(2, "opened", 0)); before != 202 || after != 202 || g.Hook.Get("config.secret").Str == old {
			t.Fatalf("deliveries got %d and %d, or the secret is the old one", before, after)
		}
		s.Owner.Do("DELETE /endpoints/"+s.Endpoint.Slug, nil).OK()
		s.Jump(5*time.Second, 5*time.Second)
		if g.Hook.Exists() || s.Count(`SELECT COUNT(*) FROM forge_hooks`) != 0 {
			t.Fatal("the hook outlived its endpoint")
		}
	})
}
