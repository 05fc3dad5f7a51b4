package hooks_test

import (
	"encoding/json"
	"net/http"
	"slices"
	"testing"

	"github.com/switchboard/switchboard/internal/platform/signature"
	"github.com/switchboard/switchboard/test/testbed"
)

const (
	revision = "2026-07-28"
	callback = "https://example.com/mcp?key=hidden"
)

// subscriber is a client of MCP Events, with its callback.
type subscriber struct {
	*testbed.Receiver
	rig           *rig
	token, secret string
}

// eachSubscriber runs test on each kind of database, with a callback that answers its challenges.
func eachSubscriber(t *testing.T, test func(*testing.T, *rig, *subscriber), settings ...testbed.Settings) {
	t.Helper()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		r, receiver := newHTTPSRig(bed, settings...)
		s := &subscriber{receiver, r, r.endpoint.Token, signature.NewSecret()}
		s.answers(http.StatusAccepted)
		test(t, r, s)
	})
}

// answers has the callback echo challenges, and give all else the status.
func (s *subscriber) answers(status int) {
	s.Handle(func(w http.ResponseWriter, request *http.Request) {
		var body map[string]any
		if _ = json.NewDecoder(request.Body).Decode(&body); body["type"] == "verification" {
			_ = json.NewEncoder(w).Encode(J{"challenge": body["challenge"]})
			return
		}
		w.WriteHeader(status)
	})
}

// ask sends a request to the last replica.
func (s *subscriber) ask(method string, params J, headers ...string) testbed.Answer {
	name, _ := params["name"].(string)
	meta := J{"io.modelcontextprotocol/protocolVersion": revision, "io.modelcontextprotocol/clientCapabilities": J{}}
	return testbed.Send(s.rig.T, http.MethodPost, s.rig.endpoint.On(s.rig.servers[len(s.rig.servers)-1]).MCPURL(),
		J{"jsonrpc": "2.0", "id": 1, "method": method, "params": testbed.With(J{"_meta": meta}, params)},
		append([]string{"Authorization", "Bearer " + s.token, "Mcp-Protocol-Version", revision, "Mcp-Method", method, "Mcp-Name", name}, headers...)...)
}

func (s *subscriber) to(url string) J {
	return J{"delivery": J{"mode": "webhook", "url": url, "secret": s.secret}}
}

func (s *subscriber) try(name string, more ...J) testbed.Answer {
	return s.ask("events/subscribe", testbed.With(testbed.With(J{"name": name}, s.to(callback)), more...))
}

func (s *subscriber) subscribe(name string, more ...J) testbed.Answer {
	s.rig.T.Helper()
	return s.try(name, more...).Has(J{"error": nil, "result.resultType": "complete"})
}

// got checks each call so far, by its type or else its name and reason, and returns the last.
func (s *subscriber) got(want ...string) (last testbed.Call) {
	s.rig.T.Helper()
	s.rig.settle()
	var got []string
	for _, last = range s.Calls() {
		if last.Get("type").Exists() {
			got = append(got, last.Str("type"))
		} else {
			got = append(got, last.Str("name")+" "+last.Str("data.reason"))
		}
	}
	if !slices.Equal(got, want) {
		s.rig.T.Fatalf("the callback got %q, want %q", got, want)
	}
	return last
}

func (r *rig) hooks() testbed.Answer { return r.owner("GET /endpoints/"+r.endpoint.Slug+"/hooks", nil) }

func (r *rig) steps(step string) int {
	return r.metric(`notify_hook_subscriptions_total{step=%q}`, step)
}
