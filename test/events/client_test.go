package events

import (
	"crypto/rand"
	"encoding/base64"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/test/testbed"
)

const (
	extension = "io.modelcontextprotocol/events"
	revision  = "2026-07-28"

	invalidParams         = -32602
	headerMismatch        = -32020
	notFound              = -32023
	forbidden             = -32024
	resourceExhausted     = -32025
	unsupported           = -32026
	callbackEndpointError = -32027
)

// failures are the only words in which a server may say why a callback failed.
var failures = []string{"connection_refused", "timeout", "tls_error", "http_4xx", "http_5xx", "challenge_failed"}

// client is one principal. It speaks JSON-RPC itself, as no SDK has the extension.
type client struct {
	t          *testing.T
	url, token string
	callback   *callback
	types      map[string]eventType
}

type eventType struct{ input, payload *jsonschema.Schema }

// connect returns a client that has discovered the endpoint's events.
func connect(e testbed.Endpoint, cb *callback) *client {
	cb.t.Helper()
	c := &client{t: cb.t, url: e.MCPURL(), token: e.Token, callback: cb, types: map[string]eventType{}}
	if !c.call("server/discover", nil).result().Get("capabilities.extensions").Map()[extension].IsObject() {
		c.t.Fatal("server/discover does not name the extension")
	}
	for params := (J{}); ; {
		page := c.call("events/list", params).result()
		for _, event := range page.Get("events").Array() {
			if !slices.ContainsFunc(event.Get("delivery").Array(), func(mode gjson.Result) bool { return mode.Str == "webhook" }) {
				c.t.Fatalf("no webhook mode: %s", event.Raw)
			}
			if strings.Contains(event.Get("inputSchema").Raw, "x-mcp-header") {
				c.t.Fatalf("this client must learn to mirror arguments in headers: %s", event.Raw)
			}
			c.types[event.Get("name").Str] = eventType{c.compile(event.Get("inputSchema")), c.compile(event.Get("payloadSchema"))}
		}
		if page.Get("nextCursor").Str == "" {
			return c
		}
		params = J{"cursor": page.Get("nextCursor").Str}
	}
}

func (c *client) compile(schema gjson.Result) *jsonschema.Schema {
	c.t.Helper()
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // a schema must stand alone
	compiler.AssertFormat()
	if err := compiler.AddResource("urn:schema", schema.Value()); err != nil {
		c.t.Fatal(err)
	}
	compiled, err := compiler.Compile("urn:schema")
	if err != nil {
		c.t.Fatalf("%v, in %s", err, schema.Raw)
	}
	return compiled
}

// call sends a request with the routing headers that the transport asks for.
func (c *client) call(method string, params J) reply {
	name, _ := params["name"].(string)
	return c.callAs(name, method, params)
}

// callAs is call with the Mcp-Name header given. An empty one is left out.
func (c *client) callAs(name, method string, params J) reply {
	headers := []string{"Accept", "application/json, text/event-stream", "MCP-Protocol-Version", revision, "Mcp-Method", method}
	if name != "" {
		headers = append(headers, "Mcp-Name", name)
	}
	if c.token != "" {
		headers = append(headers, "Authorization", "Bearer "+c.token)
	}
	a := testbed.Send(c.t, "POST", c.url, J{"jsonrpc": "2.0", "id": 1, "method": method, "params": testbed.With(J{"_meta": J{
		"io.modelcontextprotocol/protocolVersion":    revision,
		"io.modelcontextprotocol/clientInfo":         J{"name": "events-test", "version": "1"},
		"io.modelcontextprotocol/clientCapabilities": J{"extensions": J{extension: J{}}},
	}}, params)}, headers...)
	r := reply{a.Result, a.Status, c.t}
	if strings.HasPrefix(a.Header.Get("Content-Type"), "text/event-stream") {
		for line := range strings.Lines(a.Raw) {
			if data, ok := strings.CutPrefix(line, "data:"); ok && gjson.Get(data, "id").Exists() {
				r.Result = gjson.Parse(data)
			}
		}
	}
	return r
}

// tool calls a tool that must succeed.
func (c *client) tool(name string, arguments J) gjson.Result {
	c.t.Helper()
	result := c.call("tools/call", J{"name": name, "arguments": arguments}).result()
	if result.Get("isError").Bool() {
		c.t.Fatalf("%s: %s", name, result.Raw)
	}
	return result.Get("structuredContent")
}

// reply is a JSON-RPC response.
type reply struct {
	gjson.Result
	status int
	t      *testing.T
}

func (r reply) result() gjson.Result {
	r.t.Helper()
	if r.status != 200 || r.Get("id").Int() != 1 || r.Get("result.resultType").Str != "complete" {
		r.t.Fatalf("want a complete result, got %d %s", r.status, r.Raw)
	}
	return r.Get("result")
}

// refused checks that the error has one of the codes, and returns its data.
func (r reply) refused(what string, codes ...int64) gjson.Result {
	r.t.Helper()
	if !slices.Contains(codes, r.Get("error.code").Int()) || r.Get("error.message").Str == "" {
		r.t.Errorf("%s: want the error %v, got %d %s", what, codes, r.status, r.Raw)
	}
	return r.Get("error.data")
}

// subscription is the client's own record, as the server lists none.
type subscription struct {
	*client
	name, url string
	arguments any
	cursor    any
	// refreshBefore is zero for no expiry.
	refreshBefore time.Time

	// The callback's lock covers these.
	id, secret string
	inbox      []delivery
}

func newSecret(size int) string {
	key := make([]byte, size)
	_, _ = rand.Read(key)
	return "whsec_" + base64.StdEncoding.EncodeToString(key)
}

// prepare makes a subscription's secret and tells the callback, but not yet the server.
func (c *client) prepare(name string) *subscription {
	s := &subscription{client: c, name: name, url: c.callback.url, arguments: J{}, secret: newSecret(32)}
	c.callback.locked(func() { c.callback.subscriptions = append(c.callback.subscriptions, s) })
	return s
}

func (c *client) subscribe(name string, more ...J) *subscription {
	c.t.Helper()
	s := c.prepare(name)
	s.refresh(more...)
	return s
}

// params are those of events/subscribe, with more laid over them.
func (s *subscription) params(more ...J) J {
	return testbed.With(J{
		"name": s.name, "arguments": s.arguments, "cursor": s.cursor,
		"delivery": J{"mode": "webhook", "url": s.url, "secret": s.secret},
	}, more...)
}

func (s *subscription) try(more ...J) reply { return s.call("events/subscribe", s.params(more...)) }

// refresh subscribes, for the first time or again, and checks the grant.
func (s *subscription) refresh(more ...J) gjson.Result {
	s.t.Helper()
	result := s.try(more...).result()
	id := result.Get("id").Str
	s.callback.locked(func() {
		if id == "" || s.id != "" && s.id != id {
			s.t.Errorf("the id was %q, and now: %s", s.id, result.Raw)
		}
		s.id = id
	})
	s.cursor = result.Get("cursor").Value()
	if s.cursor == nil && result.Get("truncated").Bool() {
		s.t.Errorf("truncated with no cursor: %s", result.Raw)
	}
	if why := result.Get("deliveryStatus.lastError"); why.Type != gjson.Null && !slices.Contains(failures, why.Str) {
		s.t.Errorf("lastError is not a category: %s", result.Raw)
	}

	s.refreshBefore = time.Time{}
	grant := result.Get("refreshBefore")
	if ttl, sent := s.params(more...)["ttlMs"]; sent && ttl == nil && grant.Raw == "null" {
		return result
	}
	var err error
	if s.refreshBefore, err = time.Parse(time.RFC3339, grant.Str); err != nil || !s.refreshBefore.After(s.callback.now()) {
		s.t.Fatalf("refreshBefore is not a time to come: %s", result.Raw)
	}
	return result
}

// rotate refreshes with a new secret, and returns the old one.
func (s *subscription) rotate() (old string) {
	s.t.Helper()
	s.callback.locked(func() { old, s.secret = s.secret, newSecret(32) })
	s.refresh()
	return old
}

func (s *subscription) key() J {
	return J{"name": s.name, "arguments": s.arguments, "delivery": J{"url": s.url}}
}

func (s *subscription) unsubscribe() reply { return s.call("events/unsubscribe", s.key()) }

// received is what the callback has passed on, and match accepts.
func (s *subscription) received(match func(delivery) bool) (found []delivery) {
	s.callback.locked(func() { found = slices.Clone(s.inbox) })
	return slices.DeleteFunc(found, func(d delivery) bool { return !match(d) })
}

func (s *subscription) has(match func(delivery) bool) func() bool {
	return func() bool { return len(s.received(match)) > 0 }
}

// woken waits for the event that names a todo.
func (s *subscription) woken(todo string) delivery {
	s.t.Helper()
	testbed.Eventually(s.t, "an event for "+todo, s.has(about(todo)))
	return s.received(about(todo))[0]
}

func about(todo string) func(delivery) bool {
	return func(d delivery) bool { return d.Get("data.todo_id").Str == todo }
}

func control(kind string) func(delivery) bool {
	return func(d delivery) bool { return d.Get("type").Str == kind }
}

func catchUp(d delivery) bool { return d.Get("data.reason").Str == "catch_up" }
