package access_test

import (
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/switchboard/switchboard/test/testbed"
)

const statelessRevision = "2026-07-28"

var revisions = []string{"2025-03-26", "2025-06-18", "2025-11-25", statelessRevision}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestTheOfficialClientWorksInEveryRevision(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		front, back := replicas(bed)
		e := front.Owner().Vend(J{"verbs": []string{"claim_next", "complete"}})
		// No two requests in a row reach the same replica.
		var turn atomic.Int64
		client := &http.Client{Timeout: testbed.Patience, Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
			r = r.Clone(r.Context())
			r.URL.Host = strings.TrimPrefix([]*testbed.Server{front, back}[turn.Add(1)%2].LocalURL, "http://")
			r.Header.Set("Authorization", "Bearer "+e.Token)
			return testbed.Client.Transport.RoundTrip(r)
		})}
		for _, revision := range revisions {
			session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).Connect(t.Context(),
				&mcp.StreamableClientTransport{Endpoint: e.MCPURL(), HTTPClient: client}, &mcp.ClientSessionOptions{ProtocolVersion: revision})
			if err != nil {
				t.Fatal(revision, err)
			}
			if got := session.InitializeResult(); got.ProtocolVersion != revision || got.Capabilities.Tools == nil || got.Instructions == "" {
				t.Errorf("asked for %s, got %+v", revision, got)
			}
			if got := listed(t, testbed.Agent{Session: session}); !slices.Equal(got, toolsFor("claim_next", "complete")) {
				t.Errorf("%s lists %v", revision, got)
			}
			call := func(verb string, args J) *mcp.CallToolResult {
				result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: verb, Arguments: args})
				if err != nil {
					t.Fatal(revision, err)
				}
				return result
			}
			id := e.Push()
			claimed, _ := call("claim_next", J{"require_fence": true}).StructuredContent.(J)
			call("complete", J{"id": id, "lease_token": claimed["lease_token"]})
			e.Owner.Do("GET /todos/"+id, nil).Has(J{"state": "done"})
			if refusal := call("get_todo", J{"id": id}); !refusal.IsError || !strings.HasPrefix(refusal.Content[0].(*mcp.TextContent).Text, "forbidden: ") {
				t.Errorf("%s is refused with %+v", revision, refusal)
			}
			if err := session.Close(); err != nil {
				t.Error(revision, err)
			}
		}
	})
}

func TestEveryRevisionOnTheWire(t *testing.T) {
	e := testbed.OnSQLite(t).Start().Owner().Vend()
	const empty = "result.structuredContent.empty"
	for _, revision := range revisions[:3] {
		hello := post(e, request(1, "initialize", J{"protocolVersion": revision, "capabilities": J{}, "clientInfo": J{"name": "test", "version": "1"}}))
		if session := hello.Has(J{"result.protocolVersion": revision}).Header.Get("Mcp-Session-Id"); session != "" {
			t.Errorf("%s is given the session %s", revision, session)
		}
		if a := post(e, J{"jsonrpc": "2.0", "method": "notifications/initialized"}); a.Status != http.StatusAccepted || a.Raw != "" {
			t.Errorf("a notification gets %d %s", a.Status, a.Raw)
		}
		post(e, toolCall("a", "claim_next", nil), "MCP-Protocol-Version", revision).Has(J{"id": "a", empty: true})
	}
	// The first revision has no version header, and curl -d sends a form's type.
	post(e, toolCall(2, "claim_next", nil), "Content-Type", "application/x-www-form-urlencoded", "Accept", "*/*").Has(J{"id": 2, empty: true})

	stateless := func(revision, method string, params J, headers ...string) testbed.Answer {
		params["_meta"] = J{"io.modelcontextprotocol/protocolVersion": revision, "io.modelcontextprotocol/clientCapabilities": J{}}
		return post(e, request(3, method, params), append(headers, "MCP-Protocol-Version", revision, "Mcp-Method", method)...)
	}
	supported := stateless(statelessRevision, "server/discover", J{}).OK().Get("result.supportedVersions").Raw
	for _, revision := range revisions {
		if !strings.Contains(supported, revision) {
			t.Errorf("%s is not among %s", revision, supported)
		}
	}
	// Each endpoint has its own list, which its owner may change at any time.
	stateless(statelessRevision, "tools/list", J{}).Has(J{"result.cacheScope": "private", "result.ttlMs": 0})
	stateless(statelessRevision, "tools/call", J{"name": "claim_next"}, "Mcp-Name", "claim_next").Has(J{"result.resultType": "complete", empty: true})
	if a := stateless("2099-01-01", "tools/list", J{}); a.Status != http.StatusBadRequest || !strings.Contains(a.Str("error"), statelessRevision) {
		t.Errorf("an unknown revision gets %d %s", a.Status, a.Raw)
	}
}

func TestOnlyAGETThatAsksForAStreamGetsOne(t *testing.T) {
	e := testbed.OnSQLite(t).Start().Owner().Vend()
	stream, hangUp := openStream(e)
	if hangUp(); stream.Status != http.StatusOK || stream.Header.Get("Content-Type") != "text/event-stream" {
		t.Errorf("got %d %v", stream.Status, stream.Header)
	}
	for _, headers := range [][]string{{"Accept", "*/*"}, {"Accept", "text/event-stream", "MCP-Protocol-Version", statelessRevision}} {
		if a := testbed.Send(t, http.MethodGet, e.MCPURL(), nil, append(headers, "Authorization", "Bearer "+e.Token)...); a.Status != http.StatusMethodNotAllowed {
			t.Errorf("%v gets %d %s", headers, a.Status, a.Raw)
		}
	}
}

func TestBrokenJSONRPCGetsAJSONRPCError(t *testing.T) {
	e := testbed.OnSQLite(t).Start().Owner().Vend()
	for body, code := range map[string]int{
		``:                         -32700,
		`{"jsonrpc":`:              -32700,
		`[{"jsonrpc":`:             -32700,
		`[]`:                       -32600,
		`{"id":1,"method":"ping"}`: -32600,
		`{"jsonrpc":"2.0","id":1,"method":"nothing"}`:                                -32601,
		`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"nothing"}}`: -32602,
	} {
		if a := post(e, body); a.Get("error.code").Int() != int64(code) {
			t.Errorf("%q: want %d, got %d %s", body, code, a.Status, a.Raw)
		}
	}
}

// Servers of 2025-03-26 must take batches. The next revision dropped them.
func TestABatch(t *testing.T) {
	bed := testbed.OnSQLite(t)
	e := bed.Start().Owner().Vend(J{"verbs": []string{"claim"}})
	id, notification := e.Push(), J{"jsonrpc": "2.0", "method": "notifications/initialized"}
	batch := []any{toolCall("a", "claim", J{"id": id}), notification, toolCall("b", "complete", J{"id": id}), request("c", "tools/list", J{}), 7}

	unchanged := frozen(bed)
	for _, refusal := range []testbed.Answer{post(e, batch, "MCP-Protocol-Version", "2025-06-18"), post(e, slices.Repeat(batch, 7))} {
		if refusal.Status != http.StatusBadRequest || refusal.Get("error.code").Int() != -32600 || !strings.Contains(refusal.Str("error.message"), "batch") {
			t.Errorf("got %d %s", refusal.Status, refusal.Raw)
		}
	}
	unchanged()

	answer := post(e, batch).Has(J{
		"#": 4, `#(id=="a").result.structuredContent.state`: "claimed", `#(id=="b").result.isError`: true,
		`#(id=="c").result.tools.#.name`: toolsFor("claim"), "#(error.code<0)#|#": 1,
	})
	if got := answer.Header.Get("Content-Type"); got != "application/json" {
		t.Errorf("the answer is %s", got)
	}
	if a := post(e, []J{notification, notification}); a.Status != http.StatusAccepted || a.Raw != "" {
		t.Errorf("notifications alone get %d %s", a.Status, a.Raw)
	}
}

func TestTheRateLimitIsPerEndpoint(t *testing.T) {
	bed := testbed.OnSQLite(t)
	owner := bed.Start(testbed.Settings{"MCP_RATE_RPS": "2"}).Owner()
	e, sibling := owner.Vend(), owner.Vend()
	agent, id := e.Connect(), e.Push()
	bed.Advance(time.Minute)

	// Somebody who knows only the URL cannot use up its share.
	guesser := e
	guesser.Token = "sbe_0"
	for range 20 {
		post(guesser, ping).Refused("unauthorized")
		agent.Call("list_todos", nil).OK()
	}
	agent.Call("claim", J{"id": id}).Refused("rate_limited", "SWITCHBOARD_MCP_RATE_RPS")
	if a := post(e, ping).Refused("rate_limited"); a.Status != http.StatusTooManyRequests || a.Header.Get("Retry-After") != "1" {
		t.Errorf("got %d %v", a.Status, a.Header)
	}
	post(sibling, ping).OK()
	owner.Do("GET /todos/"+id, nil).Has(J{"state": "pending"})

	bed.Advance(time.Second)
	agent.Call("claim", J{"id": id}).OK()
	list := toolCall(1, "list_todos", nil)
	post(e, []J{list, list, list}).Has(J{"#": 3, `#(result.content.0.text%"rate_limited: *")#|#`: 2})
	post(e, []J{ping}).Has(J{`#(error.message%"rate_limited: *").id`: 1})
}

func TestARateOfZeroIsNoLimit(t *testing.T) {
	e := testbed.OnSQLite(t).Start(testbed.Settings{"MCP_RATE_RPS": "0"}).Owner().Vend()
	for range 50 {
		post(e, ping).OK()
	}
}

// A call with a member that no revision knows takes the longer way, through the library.
func TestAnUnusualCallGetsTheSameResult(t *testing.T) {
	e := testbed.OnSQLite(t).Start().Owner().Vend()
	call := toolCall(1, "get_todo", J{"id": e.Push(J{"payload": J{"text": "<é\u2028\"\\\n", "n": 1.5}})})
	plain := post(e, call).Has(J{"result.structuredContent.payload.n": 1.5})
	call["unusual"] = true
	if other := post(e, call); !reflect.DeepEqual(plain.Value(), other.Value()) {
		t.Errorf("got %s\nand %s", plain.Raw, other.Raw)
	}
}
