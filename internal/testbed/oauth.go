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

// Consenter is a person's browser, as far as an OAuth consent needs one.
type Consenter struct {
	Owner
	// BaseURL is the server's own, which Owner.URL stands in for.
	BaseURL string
	cookie  string
}

// Consenter signs the person in to the board.
func (o Owner) Consenter() Consenter {
	o.T.Helper()
	base, token, _ := strings.Cut(o.SignInLink(), "/signin/")
	c := Consenter{Owner: o, BaseURL: base}
	for _, cookie := range (&http.Response{Header: Send(o.T, http.MethodPost, o.URL+"/signin/"+token, nil).Header}).Cookies() {
		if cookie.Value != "" {
			c.cookie = cookie.Name + "=" + cookie.Value
		}
	}
	return c
}

// PostForm sends a form with no cookie.
func (o Owner) PostForm(path string, form url.Values, headers ...string) Answer {
	return Send(o.T, http.MethodPost, o.URL+path, form.Encode(), append([]string{"Content-Type", "application/x-www-form-urlencoded"}, headers...)...)
}

// Open gets a page of the board.
func (c Consenter) Open(path string) Answer {
	return Send(c.T, http.MethodGet, c.URL+path, nil, "Cookie", c.cookie)
}

// Submit sends a form of the board.
func (c Consenter) Submit(path string, form url.Values, headers ...string) Answer {
	return c.PostForm(path, form, append([]string{"Cookie", c.cookie}, headers...)...)
}

// Flow is one authorization request. A test may change Query before it is sent.
type Flow struct {
	Consenter
	Query    url.Values
	Verifier string
}

// Flow registers a client, which asks for the resource at a path such as "/mcp".
func (c Consenter) Flow(path string) Flow {
	c.T.Helper()
	registered := Send(c.T, http.MethodPost, c.URL+"/oauth/register", J{"client_name": "Test client", "redirect_uris": []string{Callback}}).OK()
	verifier := oauth2.GenerateVerifier()
	return Flow{c, url.Values{
		"response_type": {"code"}, "client_id": {registered.Str("client_id")}, "redirect_uri": {Callback}, "state": {rand.Text()},
		"code_challenge": {oauth2.S256ChallengeFromVerifier(verifier)}, "code_challenge_method": {"S256"}, "resource": {c.BaseURL + path},
	}, verifier}
}

// Path is the consent page's.
func (f Flow) Path() string { return "/oauth/authorize?" + f.Query.Encode() }

// Allow presses that button, with the endpoint's id or "new", and more names and values in turn.
func (f Flow) Allow(endpointID string, fields ...string) Answer {
	form := url.Values{"_decision": {"allow"}, "_endpoint": {endpointID}}
	for i := 0; i < len(fields); i += 2 {
		form.Add(fields[i], fields[i+1])
	}
	return f.Submit(f.Path(), form)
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
	a := f.PostForm("/oauth/token", f.ExchangeForm(f.Allow(endpointID, fields...).Sent().Get("code"))).OK()
	return Tokens{ClientID: f.Query.Get("client_id"), Access: a.Str("access_token"), Refresh: a.Str("refresh_token")}
}

// Authorize has the endpoint's owner sign in, allow a client on it, and sign out.
func (e Endpoint) Authorize() Tokens {
	e.Owner.T.Helper()
	c := e.Owner.Consenter()
	before := e.Owner.Do("GET /endpoints/"+e.Slug+"/clients", nil).OK().Raw
	tokens := c.Flow("/mcp/" + e.Slug).Finish(e.ID)
	c.Submit("/signout", nil)
	// Ids do not sort while the clock stands still.
	for _, id := range e.Owner.Do("GET /endpoints/"+e.Slug+"/clients", nil).OK().Get("clients.#.id").Array() {
		if !strings.Contains(before, id.Str) {
			tokens.GrantID = id.Str
		}
	}
	return tokens
}
