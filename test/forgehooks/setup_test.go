package forgehooks

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

func TestAnOrganizationsHookIsMadeRecoveredAndRemoved(t *testing.T) {
	each(t, func(t *testing.T, s *testbed.Site, g *testbed.GitHubHooks) {
		whole := testbed.With(linked, J{"forge": J{"connection": "hub", "repo": "acme"}})
		s.Do("POST /webhooks", whole).Refused("not_found", "admin:org_hook")
		g.Intercept = func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
			rest, ok := strings.CutPrefix(r.URL.Path, "/api/v3/orgs/acme/hooks")
			if !ok {
				t.Errorf("%s is not the organization's", r.URL.Path)
			}
			r.URL.Path = "/api/v3/repos/acme/api/hooks" + rest
			serve.ServeHTTP(w, r)
		}
		id := s.Do("POST /webhooks", whole).OK().Str("id")
		g.Happen("missed", pull(1, "opened", 0))
		g.Target = s.Replica(0).LocalURL
		s.Advance(5 * time.Minute)
		pending(s, 1)
		s.Owner.Do("DELETE /webhooks/"+id, nil).OK()
		if g.Hook.Exists() {
			t.Fatal("the hook outlived its webhook")
		}
	})
}

func TestTheHookFollowsAChangeOfEvents(t *testing.T) {
	each(t, func(t *testing.T, s *testbed.Site, g *testbed.GitHubHooks) {
		route := "PATCH /webhooks/" + s.Do("POST /webhooks", linked).OK().Str("id")
		secret, usual := g.Hook.Get("config.secret").Str, g.Hook.Get("events").Raw
		sends := func(want string) {
			t.Helper()
			if got := g.Hook.Get("events").Raw; got != want || g.Hook.Get("config.secret").Str != secret {
				t.Fatalf("the hook sends %s and not %s, or has lost its secret", got, want)
			}
		}
		s.Owner.Do(route, J{"events": []string{"push", "pull_request.opened", "pull_request.closed"}}).OK()
		sends(`["pull_request","push"]`)
		g.Intercept = answer(http.StatusBadGateway)
		s.Owner.Do(route, J{"events": []string{}}).Has(J{"forge_problem": "GitHub failed with status 502"})
		g.Intercept = nil
		s.Advance(time.Minute)
		sends(usual)
	})
}

// To the sweep, a create that stalls past its lease is one whose process has died.
func TestACreateThatNeverEndsIsUndoneOnBothSides(t *testing.T) {
	each(t, func(t *testing.T, s *testbed.Site, g *testbed.GitHubHooks) {
		made, resume, ended := make(chan struct{}), make(chan struct{}), make(chan testbed.Answer)
		g.Intercept = func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
			if r.Method != http.MethodPost {
				serve.ServeHTTP(w, r)
				return
			}
			serve.ServeHTTP(httptest.NewRecorder(), r)
			g.Unlock()
			close(made)
			<-resume
			g.Lock()
			w.WriteHeader(http.StatusBadGateway)
		}
		go func() { ended <- s.Do("POST /webhooks", linked) }()
		<-made
		const rows = `SELECT (SELECT COUNT(*) FROM webhooks) + (SELECT COUNT(*) FROM forge_hooks)`
		s.Advance(30 * time.Second)
		if !g.Hook.Exists() || s.Count(rows) != 2 {
			t.Error("it was undone within its lease")
		}
		s.Advance(30 * time.Second)
		if g.Hook.Exists() || s.Count(rows) != 0 {
			t.Error("something is left half made")
		}
		close(resume)
		(<-ended).Refused("unavailable")
	})
}

func TestAnAgentCannotReachAForgeThroughOtherVerbs(t *testing.T) {
	each(t, func(_ *testing.T, s *testbed.Site, g *testbed.GitHubHooks) {
		s.Vend(J{"queues": []string{"inbox"}, "verbs": []string{"webhooks", "rules", "connections", "notifications"}})
		id := s.Do("POST /webhooks", linked).OK().Str("id")
		s.Agent.Call("create_webhook", linked).Refused("invalid_argument", "forge: unknown field")
		s.Agent.Call("set_trusted_actors", J{"webhook_id": id, "trusted_actors": J{"logins": []string{"a"}}}).Refused("forbidden", "owner")
		s.Agent.Call("set_webhook_rules", J{"webhook_id": id, "rules": []J{}}).Refused("forbidden", "owner")
		s.Agent.Call("create_connection", J{"name": "other", "kind": "GitHub", "account_key": g.URL, "secret": "x"}).Refused("forbidden", "owner")
		s.Agent.Call("rotate_connection", J{"name": "hub", "secret": "x"}).Refused("forbidden", "owner")
		s.Agent.Call("set_sink", J{"name": "out", "connection": "hub"}).Refused("invalid_argument", "github")
	})
}

func TestTheBoardMakesAHookAndShowsHowItIsDoing(t *testing.T) {
	each(t, func(_ *testing.T, s *testbed.Site, g *testbed.GitHubHooks) {
		b := s.Owner.AsGuest()
		b.Get("/endpoints/"+s.Endpoint.Slug).Displays(http.StatusOK, `name="forge.repo"`, `name="forge.connection"`)
		b.Post("/do/create_webhook", "endpoint", s.Endpoint.Slug, "source_type", "github", "trusted_actors.allow_all", "true",
			"forge.repo", "acme/api", "forge.connection", "hub").Displays(http.StatusOK, "Its hook at acme/api is set up")
		id := s.Do("GET /webhooks", nil).OK().Str("webhooks.0.id")
		g.Happen("missed", pull(1, "opened", 0))
		g.Target = s.Replica(0).LocalURL
		s.Advance(5 * time.Minute)
		s.Advance(time.Minute)
		b.Get("/").Displays(http.StatusOK, "Hooks at forges", "1 recovered in 7 days")
		g.Intercept = answer(http.StatusBadGateway)
		s.Owner.Do("POST /webhooks/"+id+"/rotate", nil).OK()
		b.Get("/webhooks/"+id).Displays(http.StatusOK, "through the connection hub", "GitHub failed with status 502")
		s.Owner.Do("DELETE /webhooks/"+id, nil).OK()
		b.Get("/").Displays(http.StatusOK, "Being removed", "may still be at acme/api")
	})
}
