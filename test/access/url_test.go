package access_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
)

func TestURLsAndTokensAsPeoplePasteThem(t *testing.T) {
	e := testbed.OnSQLite(t).Start().Owner().Vend()
	base, pong := e.Owner.URL, J{"result": J{}}
	for _, url := range []string{e.MCPURL() + "/", base + "//mcp//" + e.Slug, base + "/mcp/" + strings.ToUpper(e.Slug), e.MCPURL() + "%20", e.MCPURL() + "%0D%0A", e.MCPURL() + "/%20"} {
		if a := testbed.Send(t, http.MethodPost, url, ping, "Authorization", "Bearer "+e.Token); a.Status != http.StatusOK {
			t.Errorf("%s gets %d", url, a.Status)
		}
	}
	for _, route := range []string{"/endpoints/", "//endpoints", "/endpoints/" + e.Slug + "/", "/endpoints/%20" + e.Slug + "%0A", "/openapi.json/"} {
		e.Owner.Do("GET "+route, nil).OK()
	}
	e.Owner.Do("POST /endpoints/"+e.Slug+"/todos/", J{"title": "work"}).Has(J{"state": "pending"})
	ingest := e.Owner.Do("POST /endpoints/"+e.Slug+"/webhooks", J{"source_type": "generic"}).OK().Str("ingest_url")
	testbed.Send(t, http.MethodPost, ingest+"/", "work").Has(J{"todos.#": 1})
	testbed.Send(t, http.MethodGet, base+"/healthz/", nil).OK()

	for _, scheme := range []string{"bearer ", "BEARER   ", " Bearer\t"} {
		post(e, ping, "Authorization", scheme+e.Token+" ").Has(pong)
		testbed.Send(t, http.MethodGet, base+"/api/v1/me", nil, "Authorization", scheme+e.Owner.Key+" ").OK()
	}
}

// The proxy is on the same machine, so the server sees a public Host on a
// loopback connection.
func TestBehindAProxyUnderASubPath(t *testing.T) {
	const public = "https://switchboard.example"
	for name, c := range map[string]struct{ prefix, strips string }{
		"at the root":         {"", ""},
		"kept":                {"/tools/x", ""},
		"stripped":            {"/tools/x", "/tools/x"},
		"like a route, kept":  {"/mcp", ""},
		"like a route, strip": {"/api", "/api"},
		"like MCP, stripped":  {"/mcp", "/mcp"},
		"like ingest, kept":   {"/in", ""},
		"like ingest, strip":  {"/in", "/in"},
		"like a page, kept":   {"/events", ""},
		"like a page, strip":  {"/events", "/events"},
	} {
		t.Run(name, func(t *testing.T) {
			s := testbed.OnSQLite(t).Start(testbed.Settings{"BASE_URL": public + c.prefix + "/"})
			proxy := httptest.NewServer(&httputil.ReverseProxy{Transport: testbed.Client.Transport, Rewrite: func(r *httputil.ProxyRequest) {
				r.Out.URL.Scheme, r.Out.URL.Host, _ = strings.Cut(s.LocalURL, "://")
				r.Out.URL.Path = strings.TrimPrefix(r.In.URL.Path, c.strips)
				r.Out.Host = strings.TrimPrefix(public, "https://")
			}})
			t.Cleanup(proxy.Close)
			owner, base := s.Owner(), public+c.prefix
			owner.URL = proxy.URL + c.prefix

			e := owner.Vend()
			owner.Do("GET /endpoints/"+e.Slug, nil).Has(J{"mcp_url": base + "/mcp/" + e.Slug})
			owner.Do("GET /openapi.json", nil).Has(J{"servers.0.url": base + "/api/v1"})
			owner.Do("GET /nothing", nil).Refused("not_found", base+"/api/v1/openapi.json")
			testbed.Send(t, http.MethodGet, owner.URL+"/healthz", nil).OK()

			agent := e.Connect()
			ingest := agent.Call("create_webhook", J{"source_type": "generic"}).OK().Str("ingest_url")
			path, ok := strings.CutPrefix(ingest, base)
			if !ok {
				t.Fatalf("the ingest URL is %s", ingest)
			}
			id := testbed.Send(t, http.MethodPost, owner.URL+path, "work").OK().Str("todos.0.id")
			agent.Call("claim_next", nil).Has(J{"todo.id": id})

			browser := owner.AsGuest()
			for page, title := range map[string]string{"/": "Overview", "/events": "Events", "/todos/" + id: "work"} {
				browser.Get(page).Displays(http.StatusOK, "<title>"+title)
			}
		})
	}
}

func TestAnIDThatHoldsASlashReachesNoOtherRoute(t *testing.T) {
	t.Parallel()
	e := testbed.New(t, dbtest.SQLite(t)).Start().Owner().Vend()
	e.Owner.Do("DELETE /webhooks/..%2Fendpoints%2F"+e.Slug, nil).Refused("not_found")
	e.Owner.Do("GET /endpoints/"+e.Slug, nil).Has(J{"revoked_at": nil})
}
