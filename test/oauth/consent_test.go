package oauth_test

import (
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
)

func TestABadRequestGoesBackOnlyAtThePressOfAButton(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		for _, c := range []struct {
			code, name string
			values     []string
		}{
			{"unsupported_response_type", "response_type", []string{"token"}},
			{"invalid_request", "code_challenge_method", []string{"plain"}},
			{"invalid_request", "code_challenge_method", nil},
			{"invalid_request", "code_challenge", nil},
			{"invalid_request", "code_challenge", []string{"short"}},
			{"invalid_request", "resource", []string{base + r.path(), base + "/mcp"}},
			{"invalid_target", "resource", []string{"https://other.example/tools/x" + r.path()}},
			{"invalid_target", "resource", []string{base + "/api/v1"}},
			{"invalid_target", "resource", []string{base + r.path() + "#x"}},
			{"invalid_target", "resource", []string{base + "/mcp/\x00"}},
		} {
			f := r.flow()
			f.Query[c.name] = c.values
			shows(t, f.Get(f.Path()), http.StatusBadRequest, "cannot be allowed")
			sent := f.Allow(r.Endpoint.ID).Sent()
			equal(t, [4]string{sent.Get("error"), sent.Get("state"), sent.Get("iss"), sent.Get("code")}, [4]string{c.code, f.Query.Get("state"), base, ""})
		}
		f := r.flow()
		equal(t, f.Submit(f.Path(), url.Values{"_decision": {"deny"}, "_endpoint": {r.Endpoint.ID}}).Sent().Get("error"), "access_denied")
		equal(t, r.Count(`SELECT COUNT(*) FROM oauth_grants`), 0)

		f.Query.Set("resource", "https://Switchboard.Example:443/tools/x/mcp/"+strings.ToUpper(r.Endpoint.Slug)+"/")
		f.Query.Set("scope", "whatever offline_access")
		r.works(f.Finish(r.Endpoint.ID))
	})
}

func TestConsentCannotBeForgedOrFramed(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		f, allow := r.flow(), url.Values{"_decision": {"allow"}, "_endpoint": {r.Endpoint.ID}}
		shows(t, f.Submit(f.Path(), allow, "Sec-Fetch-Site", "cross-site"), http.StatusForbidden)
		shows(t, f.Submit(f.Path(), allow, "Origin", "https://other.example"), http.StatusForbidden)
		shows(t, f.Person.PostForm(f.Path(), allow), http.StatusUnauthorized)
		shows(t, f.Person.PostForm(f.Path(), allow, "Authorization", "Bearer "+f.Person.Key), http.StatusUnauthorized)
		f.Query.Set("client_id", register(r.back, `<script>alert(1)</script>`, testbed.Callback).Str("client_id"))
		page := f.Get(f.Path() + "&" + allow.Encode())
		shows(t, page, http.StatusOK, "&lt;script&gt;alert(1)")
		equal(t, strings.Contains(page.Header.Get("Content-Security-Policy"), "frame-ancestors 'none'"), true)
		equal(t, r.Count(`SELECT COUNT(*) FROM oauth_grants`), 0)
	})
}

func TestALongRequestSurvivesTheSignIn(t *testing.T) {
	t.Parallel()
	e := testbed.New(t, dbtest.SQLite(t)).Start().Owner().Vend()
	f := e.Owner.AsGuest().Flow("/mcp/" + e.Slug)
	for _, state := range []string{"short", strings.Repeat("long/", 600)} {
		f.Query.Set("state", state)
		jar, _ := cookiejar.New(nil)
		browser := &http.Client{Jar: jar, Transport: testbed.Client.Transport}
		first, err := browser.Get(f.Server + f.Path())
		if err != nil {
			t.Fatal(err)
		}
		first.Body.Close()
		for _, c := range jar.Cookies(first.Request.URL) {
			if len(c.String()) > 4096 {
				t.Errorf("a browser would drop %s", c.Name)
			}
		}
		last, err := browser.PostForm(e.Owner.Do("POST /sign_in_links", nil).Str("url"), nil)
		if err != nil {
			t.Fatal(err)
		}
		last.Body.Close()
		equal(t, last.Request.URL.RequestURI(), f.Path())
		equal(t, len(jar.Cookies(last.Request.URL)), 1)
	}
}

func TestAnotherOwnersSlugIsLikeAnUnknownOne(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		stranger := r.Replica(0).Owner().AsGuest()
		f := stranger.Flow(r.path())
		theirs, answer := f.Get(f.Path()), f.Allow(r.Endpoint.ID).Sent()
		f.Query.Set("resource", base+"/mcp/agent-00000000")
		shows(t, theirs, http.StatusBadRequest)
		equal(t, strings.ReplaceAll(theirs.Raw, r.Endpoint.Slug, "agent-00000000"), f.Get(f.Path()).Raw)
		equal(t, answer.Encode(), f.Allow(r.Endpoint.ID).Sent().Encode())

		f = stranger.Flow("/mcp")
		equal(t, strings.Contains(f.Get(f.Path()).OK().Raw, r.Endpoint.Slug), false)
		shows(t, f.Allow(r.Endpoint.ID), http.StatusNotFound)
		equal(t, f.Allow(r.Endpoint.ID).Raw, f.Allow("ep_0").Raw)
	})
}

func TestATokenWorksOnItsEndpointAlone(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		sibling := r.Owner.Vend()
		shows(t, r.flow().Allow(sibling.ID), http.StatusNotFound)
		shows(t, r.flow().Allow("new", "name", "x"), http.StatusNotFound)
		held := r.flow().Finish(r.Endpoint.ID)
		for _, path := range []string{"/mcp/" + sibling.Slug, "/mcp/agent-00000000", "/mcp"} {
			r.ping(path, held.Access).Refused("unauthorized")
		}
		r.ping(r.path(), held.Refresh).Refused("unauthorized")
		testbed.Owner{T: t, URL: r.back.URL, Key: held.Access}.Do("GET /me", nil).Refused("unauthorized")

		agent := r.holding(held).Connect()
		agent.Call("get_todo", J{"id": r.Endpoint.Push()}).OK()
		agent.Call("get_todo", J{"id": sibling.Push()}).Refused("not_found")
		agent.Call("list_webhooks", nil).Refused("forbidden")
		r.Change(J{"verbs": []string{"webhooks"}})
		agent.Call("list_webhooks", nil).OK()
		agent.Call("list_todos", nil).Refused("forbidden")
	})
}

func TestWithoutASlugThePersonPicksOrVends(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		sibling := r.Owner.Vend()
		for _, resource := range [][]string{{base + "/mcp"}, nil} {
			f := r.flow()
			f.Query["resource"] = resource
			shows(t, f.Get(f.Path()), http.StatusOK, r.Endpoint.Slug, sibling.Slug, `value="work" checked`, `value="webhooks">`)
			held := f.Finish(r.Endpoint.ID)
			r.ping("/mcp", held.Access).OK()
			r.works(held)
			r.ping("/mcp/"+sibling.Slug, held.Access).Refused("unauthorized")
		}

		f := r.person.Flow("/mcp")
		shows(t, f.Allow("new", "name", "kept", "queues", "no good", "verbs", "hooks"), http.StatusBadRequest, "queues: ", `value="kept"`, `value="hooks" checked`)
		held := f.Finish("new", "name", "vended", "queues", "a, b", "verbs", "", "verbs", "list_todos")
		vended := r.Owner.Do("GET /endpoints/vended", nil).Has(J{"queues": []string{"a", "b"}, "verbs": []string{"list_todos"}})
		r.ping("/mcp/"+vended.Str("slug"), held.Access).OK()
	})
}

func TestATeamsEndpointTakesAnAdmin(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		team := r.Owner.Do("POST /teams", J{"name": "crew"}).OK().Str("slug")
		r.Vend(J{"team": team})
		person := r.Replica(0).Owner().AsGuest()
		member := "/teams/" + team + "/members/" + person.Person.Do("GET /me", nil).Str("id")
		join := func(role string) {
			link := r.Owner.Do("POST /teams/"+team+"/invitations", J{"role": role}).OK().Str("url")
			person.Person.Do("POST /invitations/accept", J{"invitation": link}).OK()
		}
		join("member")
		f := person.Flow(r.path())
		equal(t, f.Allow(r.Endpoint.ID).Sent().Get("error"), "invalid_target")
		shows(t, person.Flow("/mcp").Allow("new", "name", "x", "team", team), http.StatusForbidden)

		r.Owner.Do("PATCH "+member, J{"role": "admin"}).OK()
		person.Flow("/mcp").Finish("new", "name", "shared", "team", team)
		r.Owner.Do("GET /endpoints/shared/clients?team="+team, nil).Has(J{"clients.0.granted_by": person.Person.Do("GET /me", nil).Str("name")})
		held, owners := f.Finish(r.Endpoint.ID), r.flow().Finish(r.Endpoint.ID)
		r.works(held)
		r.Owner.Do("PATCH "+member, J{"role": "member"}).OK()
		r.ended(held)

		r.Owner.Do("PATCH "+member, J{"role": "admin"}).OK()
		held = f.Finish(r.Endpoint.ID)
		r.Owner.Do("DELETE "+member, nil).OK()
		r.ended(held)
		join("admin")
		r.ended(held)
		r.works(owners)
	})
}

func TestAnEndpointKeepsFiftyGrants(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		f := r.flow()
		held := f.Finish(r.Endpoint.ID)
		for range 55 {
			f.Allow(r.Endpoint.ID).Sent()
		}
		equal(t, r.Count(`SELECT COUNT(*) FROM oauth_grants`), 50)
		r.Advance(11 * time.Minute)
		equal(t, r.Count(`SELECT COUNT(*) FROM oauth_grants`), 1)
		r.works(held)
	})
}
