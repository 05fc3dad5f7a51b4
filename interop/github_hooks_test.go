package interop

import (
	"bytes"
	"encoding/json"
	"net/http"
	"testing"

	"github.com/google/go-github/v93/github"

	"github.com/switchboard/switchboard/test/testbed"
)

func TestHookCallsAndTheStandInFitGoGitHubsTypes(t *testing.T) {
	testbed.EachSite(t, func(t *testing.T, s *testbed.Site) {
		g := testbed.NewGitHubHooks(s.Bed, "token")
		s.Vend(testbed.J{"queues": []string{"inbox"}})
		s.Owner.Do("POST /connections", testbed.J{"name": "hub", "kind": "github", "account_key": g.URL, "secret": "token"}).OK()
		s.Do("POST /webhooks", testbed.J{"source_type": "github", "trusted_actors": testbed.J{"allow_all": true}, "forge": testbed.J{"connection": "hub", "repo": "acme/api"}}).OK()
		g.Happen("guid", testbed.J{})
		get := func(path string) string {
			return testbed.Send(t, http.MethodGet, g.URL+"/api/v3/repos/acme/api/hooks"+path, nil, "Authorization", "Bearer token").OK().Raw
		}
		for body, into := range map[string]any{g.Hook.Raw: &github.Hook{}, get(""): &[]github.Hook{}, get("/7/deliveries"): &[]github.HookDelivery{}} {
			strict := json.NewDecoder(bytes.NewBufferString(body))
			strict.DisallowUnknownFields()
			if err := strict.Decode(into); err != nil {
				t.Errorf("%v in %s", err, body)
			}
		}
	})
}
