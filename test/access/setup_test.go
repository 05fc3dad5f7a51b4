// Package access_test checks who may reach what, and how the two doors, MCP and
// the operator API, treat what comes through them.
package access_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
)

type J = testbed.J

// replicas starts two servers on PostgreSQL. On SQLite it returns one twice.
func replicas(bed *testbed.Bed, settings ...testbed.Settings) (front, back *testbed.Server) {
	if front = bed.Start(settings...); bed.At.URL == "" {
		return front, front
	}
	return front, bed.Start(settings...)
}

// post sends JSON-RPC to an endpoint without the official client.
func post(e testbed.Endpoint, body any, headers ...string) testbed.Answer {
	headers = append([]string{"Authorization", "Bearer " + e.Token, "Accept", "application/json, text/event-stream"}, headers...)
	return testbed.Send(e.Owner.T, http.MethodPost, e.MCPURL(), body, headers...)
}

// openStream asks for an endpoint's event stream, and returns once the headers have come.
func openStream(e testbed.Endpoint) (_ testbed.Answer, hangUp func()) {
	t := e.Owner.T
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, e.MCPURL(), nil)
	if err != nil {
		t.Fatal(err)
	}
	request.Header = http.Header{"Accept": {"text/event-stream"}, "Authorization": {"Bearer " + e.Token}}
	response, err := testbed.Client.Do(request) //nolint:bodyclose // hangUp closes it
	if err != nil {
		t.Fatal(err)
	}
	return testbed.Answer{Status: response.StatusCode, Header: response.Header}, func() { _ = response.Body.Close() }
}

func request(id any, method string, params J) J {
	return J{"jsonrpc": "2.0", "id": id, "method": method, "params": params}
}

func toolCall(id any, verb string, args J) J {
	return request(id, "tools/call", J{"name": verb, "arguments": args})
}

var ping = request(1, "ping", J{})

// rawCall calls a verb with arguments that no client would encode.
func rawCall(e testbed.Endpoint, verb, args string) testbed.Answer {
	a := post(e, fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, verb, args))
	switch {
	case a.Get("error").Exists():
		a.Code, a.Message = "JSON-RPC "+a.Str("error.code"), a.Str("error.message")
	case a.Get("result.isError").Bool():
		a.Code, a.Message, _ = strings.Cut(a.Str("result.content.0.text"), ": ")
	case a.Code == "":
		a.Result = a.Get("result.structuredContent")
	}
	return a
}

var pathField = regexp.MustCompile(`\{(\w+)\}`)

// do calls a route such as "GET /todos/{id}", with each argument where it belongs.
func do(o testbed.Owner, route string, args J) testbed.Answer {
	rest := J{}
	maps.Copy(rest, args)
	route = pathField.ReplaceAllStringFunc(route, func(field string) string {
		name := strings.Trim(field, "{}")
		delete(rest, name)
		return url.PathEscape(fmt.Sprint(args[name]))
	})
	if !strings.HasPrefix(route, "GET ") {
		return o.Do(route, rest)
	}
	query := url.Values{}
	for name, value := range rest {
		query.Set(name, fmt.Sprint(value))
	}
	return o.Do(route+"?"+query.Encode(), nil)
}

// listed returns the names of the tools that an agent is shown.
func listed(t *testing.T, agent testbed.Agent) []string {
	t.Helper()
	names := []string{}
	for tool, err := range agent.Session.Tools(t.Context(), nil) {
		if err != nil {
			t.Fatal(err)
		}
		names = append(names, tool.Name)
	}
	slices.Sort(names)
	return names
}
