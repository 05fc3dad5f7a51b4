package oauth_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/switchboard/switchboard/test/testbed"
)

// The proxy passes on only what is under the prefix, to each replica in turn.
func TestTheOfficialGoClient(t *testing.T) {
	for name, c := range map[string]struct{ prefix, strips, path string }{
		"at the root":      {"", "", "/mcp/SLUG"},
		"prefix kept":      {"/tools/x", "", "/mcp/SLUG"},
		"prefix stripped":  {"/tools/x", "/tools/x", "/mcp/SLUG"},
		"a trailing slash": {"/tools/x", "", "/mcp/SLUG/"},
		"no slug":          {"/tools/x", "", "/mcp"},
	} {
		t.Run(name, func(t *testing.T) {
			testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
				var turn atomic.Int32
				routes := http.NewServeMux()
				routes.Handle(c.prefix+"/", http.StripPrefix(c.strips, &httputil.ReverseProxy{Transport: testbed.Client.Transport, Rewrite: func(r *httputil.ProxyRequest) {
					r.Out.URL.Scheme, r.Out.URL.Host, _ = strings.Cut(bed.Replica(int(turn.Add(1))).LocalURL, "://")
				}}))
				proxy := httptest.NewServer(routes)
				settings := testbed.Settings{"BASE_URL": proxy.URL + c.prefix}
				owner := bed.Start(settings).Owner()
				if bed.At.URL != "" {
					bed.Start(settings)
				}
				t.Cleanup(proxy.Close)
				owner.URL = proxy.URL + c.prefix
				e, person := owner.Vend(), owner.AsGuest()

				handler, err := auth.NewAuthorizationCodeHandler(&auth.AuthorizationCodeHandlerConfig{
					DynamicClientRegistrationConfig: &auth.DynamicClientRegistrationConfig{
						Metadata: &oauthex.ClientRegistrationMetadata{ClientName: "Go client", RedirectURIs: []string{testbed.Callback}},
					},
					AuthorizationCodeFetcher: func(_ context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
						page := strings.TrimPrefix(args.URL, owner.URL)
						shows(t, person.Get(page), http.StatusOK, "Go client", e.Slug)
						sent, err := url.Parse(person.Submit(page, url.Values{"_decision": {"allow"}, "_endpoint": {e.ID}}).Header.Get("Location"))
						return &auth.AuthorizationResult{Code: sent.Query().Get("code"), State: sent.Query().Get("state"), Iss: sent.Query().Get("iss")}, err
					},
				})
				if err != nil {
					t.Fatal(err)
				}
				transport := &mcp.StreamableClientTransport{Endpoint: owner.URL + strings.ReplaceAll(c.path, "SLUG", e.Slug), OAuthHandler: handler}
				session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).Connect(t.Context(), transport, nil)
				if err != nil {
					t.Fatal(err)
				}
				defer session.Close()
				id := e.Push()
				if result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "claim_next"}); err != nil || result.IsError {
					t.Fatal(err, result)
				}
				owner.Do("GET /todos/"+id, nil).Has(J{"state": "claimed"})
			})
		})
	}
}

func TestMetadataIsWhereClientsLook(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		get := func(path string) testbed.Answer { return testbed.Send(t, http.MethodGet, r.back.URL+path, nil) }
		for _, path := range []string{
			"/.well-known/oauth-authorization-server/tools/x", "/tools/x/.well-known/oauth-authorization-server", "/.well-known/oauth-authorization-server",
			"/.well-known/openid-configuration/tools/x", "/tools/x/.well-known/openid-configuration",
		} {
			get(path).Has(J{"issuer": base, "token_endpoint": base + "/oauth/token", "code_challenge_methods_supported": []string{"S256"}})
		}
		get("/tools/x/oauth/jwks").Has(J{"keys.#": 0})
		for _, resource := range []string{r.path(), "/mcp/unknown-00000000", "/mcp"} {
			want := J{"resource": base + resource, "authorization_servers": []string{base}}
			get("/.well-known/oauth-protected-resource/tools/x" + resource).Has(want)
			get("/tools/x/.well-known/oauth-protected-resource" + resource).Has(want)
			challenge := `Bearer resource_metadata="` + base + "/.well-known/oauth-protected-resource" + resource + `"`
			equal(t, get(resource).Refused("unauthorized").Header.Get("WWW-Authenticate"), challenge)
			equal(t, r.ping(resource, "sba_0").Header.Get("WWW-Authenticate"), challenge+`, error="invalid_token"`)
		}
		equal(t, get(`/mcp/a%22,b`).Header.Get("WWW-Authenticate"), "Bearer")
		for _, path := range []string{"/.well-known/other", "/.well-known/oauth-authorization-server/elsewhere", "/.well-known/oauth-protected-resource/api/v1"} {
			get(path).Refused("not_found")
		}
		r.ping("/mcp", r.Endpoint.Token).Refused("unauthorized", "add its slug")
	})
}

func TestAClientInABrowser(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		const site = "https://app.example"
		for _, path := range []string{"/.well-known/oauth-authorization-server", "/oauth/register", "/oauth/token", "/oauth/revoke", "/mcp", r.path()} {
			a := testbed.Send(t, http.MethodOptions, r.back.URL+path, nil, "Origin", site, "Access-Control-Request-Method", "POST").OK()
			equal(t, a.Header.Get("Access-Control-Allow-Origin")+a.Header.Get("Access-Control-Allow-Credentials"), "*")
		}
		equal(t, r.ping(r.path(), "", "Origin", site).Header.Get("Access-Control-Expose-Headers"), "WWW-Authenticate, Retry-After")

		f := r.flow()
		f.Query.Set("redirect_uri", site+"/back")
		f.Query.Set("client_id", register(r.back, "Web", site+"/back").OK().Str("client_id"))
		equal(t, f.Get(f.Path()).Header.Get("Access-Control-Allow-Origin"), "")
		held := f.Finish(r.Endpoint.ID)
		r.ping(r.path(), held.Access, "Origin", site).OK()
		r.ping(r.path(), held.Access, "Origin", "https://other.example").Refused("forbidden")
		r.ping(r.path(), r.Endpoint.Token, "Origin", site).Refused("forbidden")
	})
}
