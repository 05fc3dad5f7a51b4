package access_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/switchboard/switchboard/internal/op"
	"github.com/switchboard/switchboard/test/testbed"
)

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func with(args J, name string, value any) J {
	changed := J{}
	maps.Copy(changed, args)
	changed[name] = value
	return changed
}

func TestEveryFieldRefusesTheWrongTypeByName(t *testing.T) {
	bed := testbed.OnSQLite(t)
	x := furnish(bed.Start().Owner(), "own")
	table := operations(x, x)
	wrong := map[string][]string{
		"string": {`true`, `{}`, `["a"]`}, "integer": {`"many"`, `1.5`, `-1e30`, `[1]`}, "number": {`"much"`, `"NaN"`, `-1`, `[1]`}, "boolean": {`"maybe"`, `2`},
		"array": {`true`, `{}`, `[{}]`, `[null]`, nested(200)}, "object": {`"text"`, `[]`, `{"nothing":1}`},
	}
	unchanged := frozen(bed)
	for _, described := range op.Catalog(op.Parts{}) {
		o := table[slices.IndexFunc(table, func(o operation) bool { return o.name == described.Name })]
		try := func(name, value string) {
			t.Helper()
			var answers []testbed.Answer
			// In a URL every value is text.
			if !strings.Contains(o.route, "{"+name+"}") && (described.Method != http.MethodGet || name == "colour") {
				answers = append(answers, do(x.Owner, o.route, with(o.args, name, json.RawMessage(value))))
			}
			if described.IsTool() && name != "endpoint" {
				answers = append(answers, rawCall(x.Endpoint, o.name, string(testbed.Bytes(with(o.asTool(), name, json.RawMessage(value)), true))))
			}
			for _, a := range answers {
				if a.Code != "invalid_argument" || !strings.HasPrefix(a.Message, name) {
					t.Errorf("%s with %s %.20s: %s: %s", o.name, name, value, a.Code, a.Message)
				}
			}
		}
		try("colour", `"red"`)
		for name, field := range op.Schema(described.In).Properties {
			for _, value := range wrong[field.Type] {
				if value == `[{}]` && field.Items.Type == "object" {
					value = `["a"]`
				}
				try(name, value)
			}
		}
	}
	unchanged()
}

func TestBadInputIsNamedAndStoresNothing(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		x := furnish(bed.Start().Owner(), "own")
		here, held := " /endpoints/"+x.Slug, fmt.Sprint("POST /todos/", x.claimed["complete"]["id"], "/complete")
		unchanged := frozen(bed)
		for _, c := range []struct {
			route string
			body  any
			named string
		}{
			{"POST /endpoints", nil, "name"},
			{"POST /endpoints", J{"name": nil}, "name"},
			{"POST /endpoints", J{"name": " \x00\n"}, "name"},
			{"POST /endpoints", J{"name": "\x01\u202e"}, "name"},
			{"POST /endpoints", J{"name": strings.Repeat("x", 101)}, "name"},
			{"POST /endpoints", J{"Name": "a"}, "Name"},
			{"POST /endpoints", J{"name": "a", "queues": []string{}}, "queues"},
			{"POST /endpoints", J{"name": "a", "queues": []string{""}}, "queues"},
			{"POST /endpoints", J{"name": "a", "queues": "one,two"}, "queues"},
			{"POST /endpoints", J{"name": "a", "queues": []string{"__other__"}}, "queues"},
			{"POST /endpoints", J{"name": "a", "queues": []string{strings.Repeat("q", 5000)}}, "queues"},
			{"POST /endpoints", J{"name": "a", "verbs": []string{"claim", "vend_endpoint"}}, "vend_endpoint"},
			{"POST /endpoints", J{"name": "a", "max_attempts": 0}, "max_attempts"},
			{"POST /endpoints", `{"name":"a","max_attempts":1e999}`, "max_attempts"},
			{"POST /endpoints", J{"name": "a", "ttl": 0}, "ttl"},
			{"POST /endpoints", J{"name": "a", "ttl": "-1h"}, "ttl"},
			{"POST /endpoints", J{"name": "a", "ttl": "soon"}, "ttl"},
			{"POST /endpoints", J{"name": "a", "ttl": strings.Repeat("9", 400)}, "ttl"},
			{"POST /endpoints", J{"name": "a", strings.Repeat("k", 5000): 1}, "kkkk"},
			{"POST /endpoints", `name=a`, "JSON object"},
			{"POST /endpoints", `["a"]`, "JSON object"},
			{"POST /endpoints", `{"name":"a"} {}`, "JSON object"},
			{"POST /endpoints", `{"name":` + nested(20_000) + `}`, "depth"},
			{"POST /endpoints", `{"name":"a","n\u0061me":"b"}`, "name: is given twice"},
			{"POST /endpoints", `{"name":"a","queues":["x"],"queues":["y"]}`, "queues: is given twice"},
			{"POST /endpoints?name=b", J{"name": "a"}, "name"},
			{"PATCH" + here, J{"max_attempts": 2, "queues": []string{"inbox", "no spaces"}}, "queues"},
			{"PATCH" + here, J{"paused": true, "shift": "Mon-Fri 09:00"}, "shift"},
			{"PATCH" + here, J{"shift": strings.Repeat("z", 1000)}, "shift"},
			{"PATCH" + here, J{"max_claims_per_hour": -1}, "max_claims_per_hour"},
			{"POST" + here + "/clock_in", J{"for": "9h"}, "for"},
			{"POST" + here + "/clock_out", J{"for": "-1h"}, "for"},
			{"POST /digests", J{"name": "a"}, "schedule"},
			{"POST /digests", J{"name": "a", "schedule": "Mon-Fri 25:00"}, "schedule"},
			{"POST /digests", J{"name": "a", "schedule": "TZ=Nowhere/Special 09:00"}, "schedule"},
			{"PATCH /digests/own", J{"schedule": "09:00", "cairn_ttl": "31d"}, "cairn_ttl"},
			{"PATCH /digests/own", J{"cairn_connection": x.connection}, "cairn_connection"},
			{"POST" + here + "/todos", J{"title": "\x00"}, "title"},
			{"POST" + here + "/todos", J{"title": "a", "key": strings.Repeat("k", 201)}, "key"},
			{"POST" + here + "/webhooks", J{"source_type": "github", "target_queue": "inbox", "trusted_actors": J{"Allow_All": true}}, "trusted_actors.Allow_All"},
			{"POST" + here + "/claim", J{"claimant": strings.Repeat("c", 201)}, "claimant"},
			{held, J{"result": strings.Repeat("r", 70_000)}, "result"},
			{held, `{"result":` + nested(5000) + `}`, "result"},
			{held, J{"id": x.claimed["fail"]["id"]}, "id"},
			{"GET /todos/%20/payload", nil, "id"},
			{"GET /todos?state=done&state=failed", nil, "state"},
			{"GET /todos?state=done;limit=1", nil, "query"},
			{"GET /todos?queue=100%", nil, "query"},
			{"GET /todos?limit=ten", nil, "limit"},
			{"GET /todos?cursor=%ff%00", nil, "cursor"},
			{"GET /endpoints?revoked=maybe", nil, "revoked"},
		} {
			if a := x.Owner.Do(c.route, c.body); a.Code != "invalid_argument" || !strings.Contains(a.Message, c.named) || len(a.Message) > 300 {
				t.Errorf("%s %.80s: want a word on %s, got %d %.400s", c.route, testbed.Bytes(c.body, false), c.named, a.Status, a.Raw)
			}
		}
		for _, args := range []string{`[]`, `"text"`, `7`} {
			rawCall(x.Endpoint, "claim_next", args).Refused("invalid_argument", "JSON object")
		}
		rawCall(x.Endpoint, "claim_next", `{"queue":"a","queue":"inbox"}`).Refused("invalid_argument", "queue: is given twice")
		rawCall(x.Endpoint, "claim", `{}`).Refused("invalid_argument", "id")
		unchanged()
	})
}

// Whether a call takes such text or refuses it, PostgreSQL must never see it raw.
func TestNoTextInAnyFieldFailsTheServer(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		x := furnish(bed.Start().Owner(), "own")
		inputs := map[string]*op.Op{}
		for _, described := range op.Catalog(op.Parts{}) {
			inputs[described.Method+" "+described.Path] = described
		}
		for _, o := range operations(x, x) {
			for name := range op.Schema(inputs[o.route].In).Properties {
				for _, text := range []string{"a\x00\xff'\"%\\b", strings.Repeat("語", 3000)} {
					var value any = text
					if !strings.HasPrefix(o.route, "GET ") && !strings.Contains(o.route, "{"+name+"}") {
						// The encoder would repair the bytes.
						value = json.RawMessage(bytes.ReplaceAll(testbed.Bytes(text, true), []byte(`\ufffd`), []byte("\xff\\ud800")))
					}
					if a := do(x.Owner, o.route, with(o.args, name, value)); a.Status >= 500 || a.Status == 0 || !utf8.ValidString(a.Raw) {
						t.Errorf("%s with %s %.12q: %d %s", o.name, name, text, a.Status, a.Message)
					}
				}
			}
		}
		if strings.Contains(bed.Logs(), "level=ERROR") {
			t.Error("the server logged an error")
		}
	})
}

func TestUntidyInputGivesTheSameResultAsClean(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		owner := bed.Start().Owner()
		owner.Do("POST /endpoints", "\uFEFF"+`{"name":" a\u0000b ","queues":[" Inbox\n","INBOX"],"verbs":"Claim","max_attempts":" 3 ","ttl":null}`).
			Has(J{"name": "ab", "queues": []string{"inbox"}, "verbs": []string{"claim"}, "max_attempts": 3, "expires_at": nil})

		e := owner.Vend()
		push := "POST /endpoints/" + strings.ToUpper(e.Slug) + "/todos"
		id := owner.Do(push, "{\"title\":\"a\\u0000b\xff\",\"queue\":\"INBOX \",\"key\":\" 7\\n\"}").Has(J{"title": "ab\uFFFD", "queue": "inbox"}).Str("id")
		owner.Do(push+"?title=again", J{"title": "again", "key": 7}).Has(J{"id": id, "created": false})
		rawCall(e, "list_todos", `{"state":" Pending","queue":"Inbox","limit":5.0,"cursor":""}`).Has(J{"todos.#.id": []string{id}})
		rawCall(e, "list_todos", `null`).Has(J{"todos.#": 1})

		token := rawCall(e, "claim", `{"id":" `+id+`\n","require_fence":"true","lease_ttl_seconds":"60","claimant":"a\u0000\nb","relay":null}`).OK().Str("lease_token")
		rawCall(e, "heartbeat", `{"id":"`+id+`","lease_token":""}`).Refused("conflict", "lease_token")
		rawCall(e, "complete", `{"id":"`+id+`","lease_token":"\t`+token+` \r\n","summary":"a\u0000b`+"\xff"+`\nc","artifact":" https://ci.example/7\n",
			"result":{"nul":"\u0000","id":1234567890123456789}}`).Has(J{"state": "done"})
		result := owner.Do("GET /todos/%20"+id+"%0A", nil).Has(J{
			"attempts.0.claimant": "a b", "attempts.0.summary": "ab\uFFFD\nc", "attempts.0.artifact": "https://ci.example/7",
		}).Get("result").Raw
		if result != `{"nul":"\u0000","id":1234567890123456789}` {
			t.Errorf("the result became %s", result)
		}

		// Too deep for a client's parser, so it comes as text.
		deep := owner.Do(push, `{"title":"deep","payload":`+nested(5000)+`}`).OK().Str("id")
		e.Connect().Call("claim", J{"id": deep, "inline_bytes": 65536}).Has(J{"payload": nested(5000)})
	})
}
