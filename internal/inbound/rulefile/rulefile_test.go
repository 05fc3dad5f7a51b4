package rulefile

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/switchboard/switchboard/internal/inbound/routing"
)

func asJSON(t *testing.T, r routing.Rules) string {
	t.Helper()
	doc, err := json.Marshal(r)
	if err != nil {
		t.Fatal(err)
	}
	return string(doc)
}

func TestRead(t *testing.T) {
	const dropAll = `{"rules":[{"expr":"true","action":{"drop":true}}]}`
	for text, want := range map[string]string{
		"rules:\n- expr: true\n  action: {drop: true}":                                  dropAll,
		"---\r\n- expr: true # all\r\n  action:\r\n    drop: Yes\r\n---\r\n":            dropAll,
		"[{expr: true, action: {drop: true, once: no}}]":                                dropAll,
		"\t[{\"expr\": \"true\",\n\t\"action\": {\"drop\": true}}]":                     dropAll,
		`{"webhook_id": "wh_1", "rules": [], "target_queue": "inbox", "targets": [{}]}`: `{"rules":[]}`,
		"[]":                             `{"rules":[]}`,
		"default_action: {}\nparams: {}": `{"default_action":{},"params":{}}`,
		"default_action: {queue: 1.10, endpoints: 0123, notify: no}":                                     `{"default_action":{"queue":"1.10","endpoints":["0123"],"notify":"no"}}`,
		"- {expr: a, action: &out {drop: on}}\n- {expr: b, action: *out}":                                `{"rules":[{"expr":"a","action":{"drop":true}},{"expr":"b","action":{"drop":true}}]}`,
		"- expr: |-\n    . == \"a: #1\" # why\n  action: {}":                                             `{"rules":[{"expr":". == \"a: #1\" # why","action":{}}]}`,
		"params: {id: 123456789012345678901234567890, rate: 0.25, whole: 2.0}":                           `{"params":{"id":123456789012345678901234567890,"rate":0.25,"whole":2.0}}`,
		"params: {a: &a {x: 1, z: {k: 1}}, b: &b {z: {}, <<: *a}, c: {<<: [*b, {x: 3, w: 4}]}, '<<': 5}": `{"params":{"a":{"x":1,"z":{"k":1}},"b":{"z":{},"x":1},"c":{"z":{},"x":1,"w":4},"\u003c\u003c":5}}`,
		"params: {day: 2024-01-02, at: 12:30, v: '1.10', 007: null, on: True}":                           `{"params":{"day":"2024-01-02","at":"12:30","v":"1.10","007":null,"on":true}}`,
		`{"params": {"v": 1.10, "far": 1e999, "s": "a\/b \ud83c\udfa8"}}`:                                `{"params":{"v":1.10,"far":1e999,"s":"a/b 🎨"}}`,
	} {
		if f, err := Read(text); err != nil || asJSON(t, f.Rules) != want {
			t.Errorf("%q: got %s, %v", text, asJSON(t, f.Rules), err)
		}
	}
}

func TestWhatHasTwoReadingsIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"":                            `"rules: []"`,
		"# none\n---\n":               `"rules: []"`,
		"{}":                          `"rules: []"`,
		"just words":                  "line 1: expected keys",
		"rules:\n# - expr: true":      `line 1: rules has no value; write "rules: []"`,
		"rules: []\nparams:":          `line 2: params has no value; write "params: {}"`,
		`{"default_action": null}`:    "line 1: default_action has no value",
		"Rules: []":                   `line 1: unknown key "Rules"`,
		"rules: []\ntargets: [a]":     `line 2: unknown key "targets"`,
		"rules: []\n---\nrules: []":   "line 2: a second document",
		"rules:\n  expr: a":           "line 2: rules must be a list",
		"- expr: a\n- action: {}":     "line 1: this rule has no action",
		"- expr: a\n  expr: b":        `line 2: "expr" is also on line 1`,
		"- action:\n  drop: true":     "line 1: action has no value",
		"- action: {drop: maybe}":     "line 1: drop must be true or false",
		"- action: {endpoints: []}":   "would mean all",
		"default_action: {queue: ''}": "line 1: queue is empty",

		"- expr: . == \"fix #12\"":           `line 1: YAML ends this expr at " #"`,
		"- expr: .a or\n    . == \"a # b\"":  `line 1: YAML ends this expr at " #"`,
		"- expr: >\n    .a # why\n    or .b": "line 1: YAML joins the lines",
		"- expr: ! .payload.draft":           "| not",
		"- expr: !.payload.draft":            "| not",
		"- expr: [.a]":                       "line 1: expr must be text",
		"\n- expr: . == \"fix: a\"":          "line 2: mapping values",
		"```yaml\nrules: []\n```":            "line 1: remove the ```",
		"// mine\n{\n\"rules\": []}":         "line 1: JSON has no comments",
		"rules:\n\t- expr: a":                "line 2: indent with spaces",
		"- id:\u00A0a\n  expr: b":            "line 1: it has a no-break space",
		"params: {label: “bug”}":             "line 1: curly quotes",
		"- name: Fix #12":                    `line 1: YAML ends this text at " #"`,

		"params:\n  v: 1.10":           `line 2: 1.10 may be text or a number; write "1.10"`,
		"params:\n  zip: [0123]":       "line 2: 0123 may be text",
		"params:\n  zip: 0189":         "line 2: 0189 may be text",
		"params:\n  sha: 12e4567":      "line 2: 12e4567 may be text",
		"params:\n  phone: +4930":      "line 2: +4930 may be text",
		"params:\n  country: NO":       `line 2: NO may be text or a truth value; write "NO" or false`,
		"params:\n  channel: #ops":     "line 2: a key has no value",
		"params:\n  a:\n  - see #1":    `line 3: YAML ends this text`,
		"params:\n  default_action: 1": "line 2: default_action is indented under params",
		"params:\n  a: {{ b }}":        "line 2: a key must be text",
		"params:\n  <<: name":          "line 2: << takes an alias",
		"params: &a {<<: *a}":          "too large or too deeply nested",
		"params: &a {b: *a}":           "too large or too deeply nested",
		"params: [1]":                  "line 1: params must hold keys",

		"{\"params\": {\"a\": 1,\n\"a\": 2}}": `line 2: "a" is also on line 1`,
		"{\"params\":\n{\"a\": None}}":        "line 2: is not JSON",
		"{\"rules\": []}\n{\"rules\": []}":    "line 2: is not JSON",
	} {
		if f, err := Read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %s and %v, want %s", text, asJSON(t, f.Rules), err, want)
		}
	}
}

func TestASmallFileCannotFillTheMemory(t *testing.T) {
	long := strings.Repeat("x", 50_000)
	for name, text := range map[string]string{
		"a long text with many aliases": "params: {a: &a " + long + ", b: [" + strings.Repeat("*a,", 1000) + "]}",
		"a long key with many values":   `{"params": {"` + long + `": [` + strings.Repeat("1,", 1000) + "1]}}",
	} {
		if _, err := Read(text); err == nil || !strings.Contains(err.Error(), "too large") {
			t.Errorf("%s gave %v", name, err)
		}
	}
}

func TestLine(t *testing.T) {
	f, _ := Read("rules:\n- expr: a\n  action:\n    queue: q\n")
	for field, want := range map[string]int{"rules[0].action.queue": 4, "rules[0].action.notify": 3, "rules[0].id": 2, "params": 0} {
		if got := f.Line(field); got != want {
			t.Errorf("%s is on line %d, want %d", field, got, want)
		}
	}
}

func TestEveryFieldOfAnActionIsRead(t *testing.T) {
	var a routing.Action
	for _, field := range reflect.ValueOf(&a).Elem().Fields() {
		switch field.Kind() {
		case reflect.Bool:
			field.SetBool(true)
		case reflect.String:
			field.SetString("a")
		default:
			field.Set(reflect.ValueOf([]string{"a"}))
		}
	}
	roundTrip(t, routing.Rules{Rules: []routing.Rule{}, Default: &a, Params: []byte(`{"n":[1.10,1e3,-0,12345678901234567890123,null,true,{},[]]}`)})
}

func roundTrip(t *testing.T, r routing.Rules) {
	t.Helper()
	file, err := Write(r)
	if err != nil {
		t.Fatal(err)
	}
	if f, err := Read(string(file)); err != nil || asJSON(t, f.Rules) != asJSON(t, r) {
		t.Errorf("%s\nwas written as\n%s\nand read as\n%s, %v", asJSON(t, r), file, asJSON(t, f.Rules), err)
	}
}

func FuzzWhatIsWrittenIsReadBack(f *testing.F) {
	for _, seed := range []string{"a", "no", "null", "1.10", "0123", "<<", "rules", "! a", "a #b", ".a # c\n  or \"x: y\"", "a \nb", "é🎨\u202e\x1b\u2028\t.", "2024-01-02"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		_, _ = Read(s)                  // must not panic
		trimmed := strings.TrimSpace(s) // as the server stores all but params
		if trimmed == "" || !utf8.ValidString(s) {
			return
		}
		roundTrip(t, routing.Rules{
			Rules:   []routing.Rule{{ID: trimmed, Name: trimmed, Expr: trimmed}},
			Default: &routing.Action{Queue: trimmed}, Params: []byte("{" + quoted(s) + ":[" + quoted(s) + "]}"),
		})
	})
}
