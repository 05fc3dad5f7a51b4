package interop

import (
	_ "embed"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
)

//go:embed oauth.mjs
var oauthScript string

func TestTheTypeScriptClientCompletesOAuth(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		prefix, path string
		// passes is what the proxy sends on to the server.
		passes []string
	}{
		"at the root":                   {"", "/mcp/SLUG", []string{"/"}},
		"under a sub-path":              {"/tools/x", "/mcp/SLUG", []string{"/tools/x/", "/.well-known/oauth-authorization-server/tools/x"}},
		"with only the sub-path passed": {"/tools/x", "/mcp/SLUG", []string{"/tools/x/"}},
		"with no slug":                  {"/tools/x", "/mcp", []string{"/tools/x/"}},
	} {
		t.Run(name, func(t *testing.T) {
			node := exec.Command(need(t, "node"), "--input-type=module", "--eval", oauthScript)
			node.Dir = npmDir(t)
			bed, routes := testbed.New(t, dbtest.SQLite(t)), http.NewServeMux()
			proxy := httptest.NewServer(routes)
			t.Cleanup(proxy.Close)
			owner := bed.Start(testbed.Settings{"BASE_URL": proxy.URL + c.prefix}).Owner()
			server, _ := url.Parse(owner.URL)
			for _, pattern := range c.passes {
				routes.Handle(pattern, httputil.NewSingleHostReverseProxy(server))
			}
			owner.URL = proxy.URL + c.prefix
			e, sibling := owner.Vend(), owner.Vend()

			input, err := node.StdinPipe()
			if err != nil {
				t.Fatal(err)
			}
			client := start(t, node, "MCP_URL="+owner.URL+strings.ReplaceAll(c.path, "SLUG", e.Slug))
			said := func() gjson.Result { return gjson.Parse(client.await(`^\{.*`)) }

			person, page := owner.AsGuest(), strings.TrimPrefix(said().Get("consent").Str, owner.URL)
			if html := person.Get(page).OK().Raw; !strings.Contains(html, "TypeScript client") || !strings.Contains(html, e.ID) {
				t.Fatalf("the consent page is %s", html)
			}
			fmt.Fprintln(input, person.Submit(page, url.Values{"_decision": {"allow"}, "_endpoint": {e.ID}}).Sent().Get("code"))

			claims := func() (token string) {
				t.Helper()
				id := e.Push()
				fmt.Fprintln(input, "claim_next")
				answer := said()
				if answer.Get("result.todo.id").Str != id {
					t.Fatalf("the client says %s", answer)
				}
				owner.Do("POST /todos/"+id+"/cancel", nil).OK()
				return answer.Get("token").Str
			}
			ping := func(at testbed.Endpoint, token string) testbed.Answer {
				return testbed.Send(t, http.MethodPost, at.MCPURL(), `{"jsonrpc":"2.0","id":1,"method":"ping"}`, "Authorization", "Bearer "+token)
			}
			first := claims()
			bed.Advance(time.Hour)
			ping(e, first).Refused("unauthorized")
			refreshed := claims()
			ping(e, refreshed).OK()
			ping(sibling, refreshed).Refused("unauthorized")

			owner.Do("DELETE /endpoints/"+e.Slug, nil).OK()
			ping(e, refreshed).Refused("unauthorized")
			fmt.Fprintln(input, "claim_next")
			if answer := said(); !answer.Get("consent").Exists() {
				t.Errorf("after the revocation the client says %s", answer)
			}
		})
	}
}
