package testbed

import (
	"crypto/rand"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/oauth2"
)

// Callback is where a Flow takes its answers. Nothing listens there: a test reads the redirect.
const Callback = "http://localhost:49152/callback"

// PostForm sends a form with no cookie.
func (o Owner) PostForm(path string, form url.Values, headers ...string) Answer {
	return Send(o.T, http.MethodPost, o.URL+path, form.Encode(), append([]string{"Content-Type", "application/x-www-form-urlencoded"}, headers...)...)
}

// Flow is one authorization request. A test may change Query before it is sent.
type Flow struct {
	*Guest
	Query    url.Values
	Verifier string
}

// Flow registers a client, which asks for the resource at a path such as "/mcp".
func (g *Guest) Flow(path string) Flow {
	g.T.Helper()
	registered := Send(g.T, http.MethodPost, g.Server+"/oauth/register", J{"client_name": "Test client", "redirect_uris": []string{Callback}}).OK()
	verifier := oauth2.GenerateVerifier()
	return Flow{g, url.Values{
		"response_type": {"code"}, "client_id": {registered.Str("client_id")}, "redirect_uri": {Callback}, "state": {rand.Text()},
		"code_challenge": {oauth2.S256ChallengeFromVerifier(verifier)}, "code_challenge_method": {"S256"}, "resource": {g.BaseURL + path},
	}, verifier}
}

// Path is the consent page's.
func (f Flow) Path() string { return "/oauth/authorize?" + f.Query.Encode() }

// Allow presses that button, with the endpoint's id or "new", and more names and values in turn.
func (f Flow) Allow(endpointID string, fields ...string) Answer {
	return f.Post(f.Path(), append([]string{"_decision", "allow", "_endpoint", endpointID}, fields...)...)
}

// Sent is the query of the URL that the answer redirects to.
func (a Answer) Sent() url.Values {
	a.t.Helper()
	location, err := url.Parse(a.Header.Get("Location"))
	if err != nil || a.Status != http.StatusSeeOther {
		a.t.Fatalf("no redirect: %d %.3000s", a.Status, a.Raw)
	}
	return location.Query()
}

// ExchangeForm is the request that trades a code for tokens.
func (f Flow) ExchangeForm(code string) url.Values {
	return url.Values{
		"grant_type": {"authorization_code"}, "code": {code}, "code_verifier": {f.Verifier},
		"client_id": {f.Query.Get("client_id")}, "redirect_uri": {f.Query.Get("redirect_uri")}, "resource": {f.Query.Get("resource")},
	}
}

// Tokens is what a client holds after a Flow.
type Tokens struct {
	ClientID, Access, Refresh string
	// GrantID is set by Endpoint.Authorize.
	GrantID string
}

// Finish allows the request, and trades its code.
func (f Flow) Finish(endpointID string, fields ...string) Tokens {
	f.T.Helper()
	a := f.Person.PostForm("/oauth/token", f.ExchangeForm(f.Allow(endpointID, fields...).Sent().Get("code"))).OK()
	return Tokens{ClientID: f.Query.Get("client_id"), Access: a.Str("access_token"), Refresh: a.Str("refresh_token")}
}

// Authorize has the endpoint's owner sign in, allow a client on it, and sign out.
func (e Endpoint) Authorize() Tokens {
	e.Owner.T.Helper()
	g := e.Owner.AsGuest()
	before := e.Owner.Do("GET /endpoints/"+e.Slug+"/clients", nil).OK().Raw
	tokens := g.Flow("/mcp/" + e.Slug).Finish(e.ID)
	g.Post("/signout")
	// Ids do not sort while the clock stands still.
	for _, id := range e.Owner.Do("GET /endpoints/"+e.Slug+"/clients", nil).OK().Get("clients.#.id").Array() {
		if !strings.Contains(before, id.Str) {
			tokens.GrantID = id.Str
		}
	}
	return tokens
}
