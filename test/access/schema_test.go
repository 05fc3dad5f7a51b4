package access_test

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/test/testbed"
)

// describedRoutes returns the served OpenAPI document's operations, by method and path.
func describedRoutes(o testbed.Owner) map[string]gjson.Result {
	o.T.Helper()
	routes := map[string]gjson.Result{}
	for path, methods := range o.Do("GET /openapi.json", nil).OK().Get("paths").Map() {
		for method, described := range methods.Map() {
			routes[strings.ToUpper(method)+" "+path] = described
		}
	}
	return routes
}

// conforms checks a schema against JSON Schema 2020-12, and a value against it.
func conforms(t *testing.T, what string, schema gjson.Result, value string) {
	t.Helper()
	parse := func(raw string) any {
		t.Helper()
		v, err := jsonschema.UnmarshalJSON(strings.NewReader(raw))
		if err != nil {
			t.Fatalf("%s: %v in %q", what, err, raw)
		}
		return v
	}
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	if err := compiler.AddResource("urn:schema", parse(schema.Raw)); err != nil {
		t.Fatal(err)
	}
	compiled, err := compiler.Compile("urn:schema")
	if err == nil {
		err = compiled.Validate(parse(value))
	}
	if err != nil {
		t.Errorf("%s: %v\nin %.600s", what, err, value)
	}
	// A result's schema allows more fields, so validation misses one that it lacks.
	for name := range gjson.Parse(value).Map() {
		if !schema.Get("properties." + name).Exists() {
			t.Errorf("%s: %s is not described", what, name)
		}
	}
}

func TestEveryToolKeepsToItsSchemas(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		s := bed.Start()
		x := furnish(s.Owner(), "own")
		tools := map[string]gjson.Result{}
		for _, tool := range post(x.Endpoint, request(1, "tools/list", J{})).OK().Get("result.tools").Array() {
			tools[tool.Get("name").Str] = tool
			if tool.Get("description").Str == "" || strings.Contains(tool.Raw, `"$ref"`) ||
				tool.Get("inputSchema.type").Str != "object" || tool.Get("outputSchema.type").Str != "object" {
				t.Errorf("a client may not understand %s", tool.Raw)
			}
		}
		call := func(verb string, args J) testbed.Answer {
			t.Helper()
			conforms(t, verb+"'s input", tools[verb].Get("inputSchema"), string(testbed.Bytes(args, true)))
			answer := post(x.Endpoint, toolCall(1, verb, args)).Has(J{"result.isError": nil})
			result := answer.Get("result.structuredContent")
			conforms(t, verb, tools[verb].Get("outputSchema"), result.Raw)
			answer.Has(J{"result.content.0.text|@fromstr": result.Value()})
			answer.Result = result
			return answer
		}
		for _, o := range operations(x, x) {
			if tools[o.name].Exists() {
				call(o.name, o.asTool())
			}
		}

		// The shapes that those calls did not give: other payloads, a dead letter, nothing at all.
		url := call("create_webhook", J{"source_type": "generic", "target_queue": "inbox"}).Str("ingest_url")
		for _, body := range []string{"", "text", "\xff", "[1]", "null", strings.Repeat("x", 70_000)} {
			id := J{"id": testbed.Send(t, http.MethodPost, url, body).OK().Str("todos.0.id")}
			for _, verb := range []string{"read_payload", "claim", "release"} {
				call(verb, id)
			}
			call("fail", J{"id": id["id"], "lease_token": call("claim", id).Str("lease_token"), "retry": false, "result": "why", "summary": "no", "artifact": "mcp://cairn/a1"})
			call("get_todo", id)
			call("get_webhook_event", J{"id": call("list_webhook_events", J{"limit": 1}).Str("events.0.id")})
		}
		call("list_todos", J{"limit": 3})
		call("list_todos", J{"queue": "quiet"})
		call("claim_next", J{"queue": "quiet"})
		for _, grants := range []J{{"max_claims_per_hour": 1, "shift": "09:00-17:00"}, {"paused": true}} {
			x.Owner.Do("PATCH /endpoints/"+x.Slug, grants).OK()
			call("claim_next", J{})
			call("presence", J{})
		}
		x.Endpoint = s.Owner().Vend(J{"verbs": everyGroup})
		for _, verb := range []string{"list_webhooks", "list_webhook_events", "list_notify_hooks", "list_sinks", "list_connections"} {
			call(verb, J{})
		}
	})
}

func TestTheOpenAPIDocumentIsSoundAndTrue(t *testing.T) {
	x := furnish(testbed.OnSQLite(t).Start().Owner(), "own")
	doc := testbed.Send(t, http.MethodGet, x.Owner.URL+"/api/v1/openapi.json", nil).Has(J{
		"openapi": "3.1.0", "servers.0.url": x.Owner.URL + "/api/v1", "security": []J{{"apiKey": []J{}}},
		"components.securitySchemes.apiKey": J{"type": "http", "scheme": "bearer"},
	})
	if doc.Str("info.title") == "" || doc.Str("info.version") == "" {
		t.Errorf("info is %s", doc.Str("info"))
	}
	routes, names := describedRoutes(x.Owner), map[string]bool{}
	for route, described := range routes {
		name := described.Get("operationId").Str
		if name == "" || names[name] || described.Get("summary").Str == "" {
			t.Errorf("%s lacks a summary, or an operationId of its own", route)
		}
		names[name] = true
		var inPath []string
		for _, param := range described.Get(`parameters.#(in=="path")#|#(required==true)#`).Array() {
			inPath = append(inPath, "{"+param.Get("name").Str+"}")
		}
		if !slices.Equal(inPath, pathField.FindAllString(route, -1)) {
			t.Errorf("%s has the path parameters %v", route, inPath)
		}
	}

	answers := func(o operation, status, mediaType string, answer testbed.Answer) {
		t.Helper()
		ref := routes[o.route].Get("responses." + status + ".content." + gjson.Escape(mediaType) + ".schema.$ref").Str
		if got := answer.Header.Get("Content-Type"); ref == "" || got != mediaType {
			t.Fatalf("%s answers %s with %s, which is not described", o.name, status, got)
		}
		conforms(t, o.name, doc.Get(strings.ReplaceAll(strings.TrimPrefix(ref, "#/"), "/", ".")), answer.Raw)
	}
	for _, o := range operations(x, x) {
		body := J{}
		for name, value := range o.args {
			if !routes[o.route].Get(`parameters.#(name=="` + name + `")`).Exists() {
				body[name] = value
			}
		}
		if schema := routes[o.route].Get("requestBody.content.application/json.schema"); schema.Exists() || len(body) > 0 {
			conforms(t, o.name+"'s body", schema, string(testbed.Bytes(body, true)))
		}
		answers(o, "default", "application/problem+json", do(testbed.Owner{T: t, URL: x.Owner.URL}, o.route, o.args))
		answer := do(x.Owner, o.route, o.args).OK()
		answers(o, strconv.Itoa(answer.Status), "application/json", answer)
		if answer.Status == http.StatusCreated && answer.Str("id") == "" {
			t.Errorf("%s returns what it created without an id", o.name)
		}
	}
}

func TestEveryRefusalOverHTTPIsAProblem(t *testing.T) {
	owner := testbed.OnSQLite(t).Start(testbed.Settings{"MAX_ENDPOINTS": "1"}).Owner()
	e := owner.Vend()
	for _, c := range []struct {
		status int
		code   string
		answer testbed.Answer
	}{
		{400, "invalid_argument", owner.Do("POST /endpoints", "{")},
		{401, "unauthorized", testbed.Send(t, http.MethodGet, owner.URL+"/api/v1/me", nil)},
		{401, "unauthorized", testbed.Send(t, http.MethodPost, e.MCPURL(), ping)},
		{401, "unauthorized", testbed.Send(t, http.MethodGet, owner.URL+"/metrics", nil, "Authorization", "Bearer "+owner.Key)},
		{403, "forbidden", owner.Do("POST /endpoints/"+e.Slug+"/claim", J{"queue": "other"})},
		{404, "not_found", owner.Do("GET /todos/td_0", nil)},
		{404, "not_found", owner.Do("GET /nothing", nil)},
		{404, "not_found", owner.Do("GET ", nil)},
		{404, "not_found", testbed.Send(t, http.MethodGet, owner.URL+"/nothing", nil)},
		{405, "invalid_argument", owner.Do("PUT /endpoints", nil)},
		{405, "invalid_argument", testbed.Send(t, http.MethodDelete, e.MCPURL(), nil, "Authorization", "Bearer "+e.Token)},
		{409, "conflict", owner.Do("POST /todos/"+e.Push()+"/complete", nil)},
		{409, "ceiling_exceeded", owner.Do("POST /endpoints", J{"name": "second"})},
		{413, "too_large", owner.Do("POST /keys", J{"name": strings.Repeat("x", 1<<20)})},
		{413, "too_large", post(e, toolCall(1, "complete", J{"summary": strings.Repeat("x", 1<<20)}))},
	} {
		// With no type, RFC 9457 wants the status in words as the title.
		a := c.answer.Refused(c.code)
		if a.Status != c.status || a.Get("status").Raw != strconv.Itoa(c.status) || a.Str("title") != http.StatusText(c.status) || a.Message == "" {
			t.Errorf("want a problem with %d, got %d %s", c.status, a.Status, a.Raw)
		}
		if header := map[int]string{401: "WWW-Authenticate", 405: "Allow"}[c.status]; header != "" && a.Header.Get(header) == "" {
			t.Errorf("%s comes without %s", a.Raw, header)
		}
	}
}
