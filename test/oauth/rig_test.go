// Package oauth_test follows MCP clients through OAuth. On PostgreSQL the person
// consents at one replica, and the client talks to another.
package oauth_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
)

type J = testbed.J

// base is what replicas share. It is never dialled.
const base = "https://switchboard.example/tools/x"

type rig struct {
	*testbed.Site
	person *testbed.Guest
	// back is the last replica.
	back testbed.Owner
}

func each(t *testing.T, test func(*testing.T, *rig)) {
	testbed.EachSite(t, func(t *testing.T, s *testbed.Site) {
		s.Vend(J{"verbs": []string{"work"}})
		test(t, &rig{s, s.Owner.AsGuest(), s.Owner.On(s.Replica(1))})
	}, testbed.Settings{"BASE_URL": base})
}

func (r *rig) path() string { return "/mcp/" + r.Endpoint.Slug }

func (r *rig) flow() testbed.Flow { return r.person.Flow(r.path()) }

func (r *rig) token(form url.Values) testbed.Answer { return r.back.PostForm("/oauth/token", form) }

func refreshForm(held testbed.Tokens) url.Values {
	return url.Values{"grant_type": {"refresh_token"}, "refresh_token": {held.Refresh}, "client_id": {held.ClientID}}
}

func (r *rig) refresh(held testbed.Tokens) testbed.Tokens {
	r.T.Helper()
	a := r.token(refreshForm(held)).OK()
	held.Access, held.Refresh = a.Str("access_token"), a.Str("refresh_token")
	return held
}

func (r *rig) ping(path, token string, headers ...string) testbed.Answer {
	return testbed.Send(r.T, http.MethodPost, r.back.URL+path, J{"jsonrpc": "2.0", "id": 1, "method": "ping"},
		append(headers, "Authorization", "Bearer "+token)...)
}

func (r *rig) works(held testbed.Tokens) {
	r.T.Helper()
	r.ping(r.path(), held.Access).OK()
}

func (r *rig) ended(held testbed.Tokens) {
	r.T.Helper()
	r.ping(r.path(), held.Access).Refused("unauthorized")
	refused(r.T, r.token(refreshForm(held)), "invalid_grant")
}

// holding is the endpoint as one who has the access token sees it.
func (r *rig) holding(held testbed.Tokens) testbed.Endpoint {
	e := r.Endpoint.On(r.Replica(1))
	e.Token = held.Access
	return e
}

func refused(t *testing.T, a testbed.Answer, code string) {
	t.Helper()
	if a.Status != http.StatusBadRequest || a.Str("error") != code || a.Str("error_description") == "" {
		t.Errorf("want %s, got %d %.300s", code, a.Status, a.Raw)
	}
}

// shows checks that a page has the status and the words, and sends the browser nowhere.
func shows(t *testing.T, a testbed.Answer, status int, words ...string) {
	t.Helper()
	if a.Status != status || a.Header.Get("Location") != "" {
		t.Errorf("want a page with %d, got %d %s", status, a.Status, a.Header.Get("Location"))
	}
	for _, word := range words {
		if !strings.Contains(a.Raw, word) {
			t.Errorf("%q is not in %s", word, a.Raw)
		}
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func register(o testbed.Owner, name string, redirects ...string) testbed.Answer {
	return testbed.Send(o.T, http.MethodPost, o.URL+"/oauth/register", J{"client_name": name, "redirect_uris": redirects})
}
