package testbed

import (
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

// Endpoint is a vended endpoint, as its owner knows it.
type Endpoint struct {
	Owner           Owner
	ID, Slug, Token string
}

// Vend makes an endpoint that has every verb, unless fields say otherwise.
// With no name given it is agent, or else agent 2 and so on.
func (o Owner) Vend(fields ...J) Endpoint {
	o.T.Helper()
	body := With(J{"name": "agent", "verbs": []string{"work", "webhooks", "hooks"}}, fields...)
	a := o.Do("POST /endpoints", body)
	for n := 2; a.Code == "conflict" && a.Str("field") == "name" && With(J{}, fields...)["name"] == nil; n++ {
		a = o.Do("POST /endpoints", With(body, J{"name": fmt.Sprint("agent ", n)}))
	}
	a.OK()
	return Endpoint{o, a.Str("id"), a.Str("slug"), a.Str("token")}
}

// On is the same endpoint at another server.
func (e Endpoint) On(s *Server) Endpoint {
	e.Owner = e.Owner.On(s)
	return e
}

// Push adds a todo and returns its id.
func (e Endpoint) Push(fields ...J) string {
	e.Owner.T.Helper()
	return e.Owner.Do("POST /endpoints/"+e.Slug+"/todos", With(J{"title": "work"}, fields...)).OK().Str("id")
}

// MCPURL is the endpoint's URL at its owner's server.
func (e Endpoint) MCPURL() string { return e.Owner.URL + "/mcp/" + e.Slug }

// With returns a copy of base with more laid over it.
func With[M ~map[string]V, V any](base M, more ...M) M {
	merged := M{}
	maps.Copy(merged, base)
	for _, fields := range more {
		maps.Copy(merged, fields)
	}
	return merged
}

// Agent is the official MCP client, connected to an endpoint.
type Agent struct {
	Session *mcp.ClientSession
	t       testing.TB
}

type bearer string

func (token bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(token))
	return Client.Transport.RoundTrip(r)
}

// Connect opens a session that lasts until the test ends.
func (e Endpoint) Connect() Agent {
	t := e.Owner.T
	t.Helper()
	transport := &mcp.StreamableClientTransport{Endpoint: e.MCPURL(), HTTPClient: &http.Client{Transport: bearer(e.Token), Timeout: Patience}}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "testbed", Version: "1"}, nil).Connect(t.Context(), transport, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close() })
	return Agent{session, t}
}

// Call calls a verb. It is safe to call from any goroutine: a call that gets
// no result has the code "network". The answer is read from the text content,
// where the client has not turned large numbers into floats.
func (a Agent) Call(verb string, args J) Answer {
	result, err := a.Session.CallTool(a.t.Context(), &mcp.CallToolParams{Name: verb, Arguments: args})
	if err != nil {
		return Answer{Code: "network", Message: err.Error(), t: a.t}
	}
	text := result.Content[0].(*mcp.TextContent).Text
	if result.IsError {
		code, message, _ := strings.Cut(text, ": ")
		return Answer{Code: code, Message: message, t: a.t}
	}
	if result.StructuredContent == nil {
		a.t.Errorf("%s gave no structured content", verb)
	}
	return Answer{Result: gjson.Parse(text), t: a.t}
}

// ToolResult reads the answer to a tools/call that was sent without a client, as Call would.
func (a Answer) ToolResult() Answer {
	if a.Get("result.isError").Bool() {
		a.Code, a.Message, _ = strings.Cut(a.Str("result.content.0.text"), ": ")
	}
	a.Result = a.Get("result.structuredContent")
	return a
}
