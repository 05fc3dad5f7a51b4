package predicate

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"
)

const (
	testParams  = `{"repo":"acme/api","bots":["renovate","dependabot"],"id":1234567890123456789,"re":"^fix","bad":"(","header":"X-Id","teams":{"issues":"triage"}}`
	testPayload = `{"action":"opened","id":1234567890123456789,"n":3,"price":1.50,"none":null,"ref":"refs/heads/main",
		"title":"Fix the \"retry\" loop \ud83d\ude00","inner":"{\"a\":[1]}","at":"2026-01-02T03:04:05Z",
		"labels":[{"name":"docs"},{"name":"bug"}],"repository":{"full_name":"acme/api"}}`
)

func delivery(payload string) Input {
	return Input{Source: "github", Kind: "issues", Actor: "renovate", Verified: true,
		Headers: []byte(`{"x-github-event":"issues"}`), Payload: []byte(payload)}
}

func mustCompile(t testing.TB, exprs ...string) *Set {
	t.Helper()
	s, err := Compile(exprs, []byte(testParams))
	if err != nil {
		t.Fatalf("%.200q: %v", exprs, err)
	}
	return s
}

func checkMessage(t testing.TB, err error, index int, part string) {
	t.Helper()
	e, ok := errors.AsType[*Error](err)
	if !ok || e.Index != index || !strings.Contains(e.Message, part) {
		t.Fatalf("got %#v, want an error at %d with %q", err, index, part)
	}
	if utf8.RuneCountInString(e.Message) > maxMessage || !utf8.ValidString(e.Message) || strings.ContainsAny(e.Message, "\n\x00") {
		t.Fatalf("not one short clean line: %q", e.Message)
	}
	if strings.Contains(e.Message, "could not be evaluated") {
		t.Fatalf("panicked: %s", e.Message)
	}
}

var holding = []string{
	`.source == "github" and .kind == "issues" and .verified and .subject == null`,
	`.headers["x-github-event"] == "issues"`,
	`("X-GitHub-" + "Event") as $name | .headers[$name] == "issues" and (.headers | has($name))`,
	`.headers as $all | "X-GitHub-Event" | in($all)`,
	`.payload.labels[].name == "bug"`,
	`0`, `""`, `true, error`, `length == 8`, `has("payload")`,
	`.payload.repository.full_name == $params.repo`,
	`.actor | IN($params.bots[])`,
	`IN(.payload.labels[].name; "bug", "x")`,
	`.kind | in($params.teams)`,
	`$params.teams[.kind]? == "triage"`,
	`.payload.id == 1234567890123456789 and .payload.id != 1234567890123456788 and .payload.id == $params.id`,
	`(.payload.id | tostring) == "1234567890123456789" and "#\($params.id)" == "#\(1234567890123456789)"`,
	`"\(.payload.id * 100)" == "123456789012345678900"`,
	`.payload.price == 1.5 and .payload.n % 2 == 1 and -.payload.n < 0 and .payload.n / 2 - 1 == 0.5`,
	`.payload.title == "Fix the \"retry\" loop 😀"`,
	`.payload.title | test($params.re; "i") and test(["RETRY", "i"]) and (test("^retry") | not)`,
	`(.payload.none | ltrimstr("a") | rtrimstr("a")) == null and (.payload.repository | trimstr("a")).full_name and (.kind | ltrimstr(1)) == "issues"`,
	`("a\n" | test("a$") and (test("a\\z") | not)) and ("a\n\n" | test("a$") | not) and ("a\nb" | test("a$") | not)`,
	`.payload.action as $a | "reopened" | test($a + "$")`,
	`.payload.title | ascii_downcase | contains("fix") and index("the") == 4 and .[:3] == "fix"`,
	`.payload.ref | ltrimstr("refs/heads/") | rtrimstr("n") | ascii_upcase == "MAI"`,
	`(.payload.ref | split("/")) as $parts | $parts[:2] | join("-") == "refs-heads"`,
	`.payload.labels | map(.name) | index("bug") == 1 and (sort | first) == "bug" and inside(["bug", "docs", "x"])`,
	`.payload.labels | any(.name == "bug") and all(has("name")) and length == 2 and (map(.name) | max) == "docs"`,
	`[.payload.labels[] | select(.name | startswith("b"))] | length == 1`,
	`[[2, 1], [2]] | flatten | unique | add == 3 and min == 1 and . - [1] == [2]`,
	`.payload.repository | to_entries[0].key == keys[0] and with_entries(.) == .`,
	`{kind, a: .payload.n, (.source): 1} == {"kind": "issues", "a": 3, "github": 1}`,
	`(.payload.inner | fromjson).a[0] == ("1" | tonumber)`,
	`(.payload.at | fromdate) == 1767323045`,
	`@base64 "\(.kind)" == "aXNzdWVz"`,
	`[.payload[] | numbers] | length == 3`,
	`if .payload.none then false elif .payload.n > 2 then true else false end`,
	`try (.payload.none | test("x")) catch true`,
	`(.payload.none // "") == ""`,
	`[limit(1; .payload.labels[])] == [first(.payload.labels[])] and last(.payload.labels[].name) == "bug"`,
	`.kind as $k | [(1, $k) | 2 + 0] == [2, 2] and [((10, $k) | 2) + 1] == [3, 3] and all(((10, $k) | 2) == 2; .) and [1 + ((1, $k) | $k | length)] == [7, 7]`,
	`.kind as $k | [5 == (if .verified then 1 else $k end | 5), isempty(1, $k)] == [true, false]`,
}

func TestMeaning(t *testing.T) {
	missing := []string{`false`, `null`, `empty`, `false, null`, `.payload.missing.deeper`, `.payload.none[]?`,
		`.payload.action.x?`, `.payload.labels[].name == "x"`, `$params.missing`}
	for want, exprs := range map[int][]string{0: holding, -1: missing} {
		for _, expr := range exprs {
			if got, err := mustCompile(t, expr).First(delivery(testPayload), nil, nil); got != want || err != nil {
				t.Errorf("%s: got %d, %v; want %d", expr, got, err, want)
			}
		}
	}
}

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func TestPayloads(t *testing.T) {
	for _, c := range []struct{ payload, expr string }{
		{``, `.payload == null`},
		{` `, `.payload == " "`},
		{"\ufeff" + `{"a":1}`, `.payload.a == 1`},
		{`plain text`, `.payload == "plain text"`},
		{`{"a":1,"b":tru}`, `.payload | type == "string"`},
		{`{"a":1} x`, `.payload | type == "string"`},
		{"1\x00", `.payload | type == "string"`},
		{`{"a":1,"\u0061":2}`, `.payload.a == 2`},
		{"{\"a\":\"\xff\\u0000\"}", `.payload.a | length == 2`},
		{nested(100), `.payload | flatten == []`},
		{`{"deep":` + nested(1_000_000) + `,"a":1}`, `.payload.a == 1 and .payload.deep != null`},
		{strings.Repeat("[", 10_000), `.payload | startswith("[")`},
	} {
		if got, err := mustCompile(t, c.expr).First(delivery(c.payload), nil, nil); got != 0 {
			t.Errorf("%s on %.40q: got %d, %v", c.expr, c.payload, got, err)
		}
	}
}

func TestFaults(t *testing.T) {
	payload := `{"s":"text","o":{"a":1},"long":"` + strings.Repeat(`é\n`, 500) + `","deep":` + nested(101) + `}`
	for expr, part := range map[string]string{
		`.payload.none | test("x")`:       `// ""`,
		`.payload.none | startswith("x")`: `// ""`,
		`.payload.none | keys`:            `// {}`,
		`.payload.none | sort`:            `// []`,
		`.payload.none | floor`:           `// 0`,
		`.payload.none | contains(["a"])`: `// []`,
		`.payload.none | contains("a")`:   `// ""`,
		`.payload.none[]`:                 `[]?`,
		`.payload.s.x`:                    `expected an object but got: string ("text")`,
		`.payload.o[0]`:                   `expected an array but got: object;`,
		`false, error(.payload.long)`:     `error: é é`,
		`.payload.s | test(. + "(")`:      `missing closing )`,
		`.payload.deep | tojson`:          `deeper than 100 levels`,
		`(.payload.deep | tojson)? // 1`:  `deeper than 100 levels`,
	} {
		t.Run(expr, func(t *testing.T) {
			// The first rule shares a decoding pass with the one that faults.
			in := delivery(payload)
			got, err := mustCompile(t, `.payload.s == "other"`, expr, `true`).First(in, nil, nil)
			clear(in.Payload)
			if checkMessage(t, err, 1, part); got != -1 {
				t.Errorf("got index %d with a fault", got)
			}
		})
	}
}

var refusals = map[string]string{
	``:                              "is empty",
	`# only a comment`:              "is empty",
	".kind ==\n  == 1":              "line 2, column 3",
	`(.kind == "a"`:                 "close each bracket",
	`.kind = "push"`:                "write ==",
	`.kind |= 1`:                    "assigns",
	`.kind == 'push'`:               "straight double quote",
	`.kind == “push”`:               "straight double quote",
	`.kind == "push`:                "straight double quote",
	`.verified && .verified`:        "write and",
	`.verified || .verified`:        "write or",
	`not .verified`:                 "| not",
	`.kind in ["a"]`:                "with IN",
	`!.verified`:                    "| not",
	`.kind === "a"`:                 "compare with ==",
	`.kind =~ "a"`:                  "match with test",
	`.kind | test("\d")`:            "double a backslash",
	"true\x00 and false":            "NUL",
	`.kind == push`:                 `write "push"`,
	`payload.action`:                "did you mean .payload?",
	`.action == "opened"`:           "did you mean .payload.action?",
	`select(.verified) | .action`:   "did you mean .payload.action?",
	`. as $in | $in["a-b"]`:         `did you mean .payload["a-b"]?`,
	`.Kind`:                         "did you mean .kind?",
	`.params.repo`:                  "did you mean $params?",
	`$repo`:                         "$params.repo",
	`.headers["X-GitHub-Event"]`:    `.headers["x-github-event"]`,
	`.headers | has("X-Id")`:        "lower case",
	`.headers[$params.header]`:      "lower case",
	`.headers.content-type`:         `["content-type"]`,
	`.headers.x-github-event`:       `["x-github-event"]`,
	`startswith(.kind; "a")`:        "takes 1 arguments",
	`nosuch(1)`:                     "unknown or unsupported function nosuch",
	`@nosuch`:                       "@nosuch",
	`test("(")`:                     "missing closing )",
	`test($params.bad)`:             "missing closing )",
	`test("(?=a)")`:                 "look-around",
	`test("a"; "z")`:                "flag 'z'",
	`test("a{1000}{1000}")`:         "bad regular expression",
	`test("(abcdefgh){1000}")`:      "too large",
	`def f: f; f`:                   "def is not allowed",
	`[def f: 1; 1, 2]`:              "def is not allowed",
	`-(def f: 1; 1)`:                "def is not allowed",
	`.[def f: 1; "kind"]`:           "def is not allowed",
	`"\(def f: 1; 1)"`:              "def is not allowed",
	`..`:                            ".. is not allowed",
	`repeat(1)`:                     "loop",
	`{a: [range(1e9)]}`:             "loop",
	`until(false; .)`:               "loop",
	`reduce 1 as $x (0; 1)`:         "reduce is not allowed",
	`label $a | 1`:                  "label is not allowed",
	`env.HOME`:                      "only the delivery",
	`{$ENV}`:                        "only the delivery",
	`$__loc__`:                      "only the delivery",
	`input`:                         "only the delivery",
	`now > 0`:                       "clock",
	`0 | strftime("%H")`:            "seconds from fromdate",
	`halt`:                          "process",
	`gsub("a"; "b")`:                "use test",
	`import "a" as a; 1`:            "modules",
	`_sort_by([])`:                  "unknown",
	`map(_string_index("a"))`:       "unknown",
	`$_run`:                         "unknown variable",
	`1 as $_run | 1 == 1`:           "reserved",
	`. as {a: $x} | 1`:              "one name at a time",
	`try 1 catch length`:            "plain value",
	`max_by(.a)`:                    "map the key first",
	`indices(1)`:                    "use index",
	`. as [$x] ?// $x | 1`:          "?//",
	`limit(.payload.n; 1)`:          "plain number",
	nested(40):                      "nested more than",
	strings.Repeat(" ", 4096) + ".": "4 KiB",
}

func TestRefusals(t *testing.T) {
	for expr, part := range refusals {
		t.Run(fmt.Sprintf("%.40s", expr), func(t *testing.T) {
			_, err := Compile([]string{"true", expr}, []byte(testParams))
			checkMessage(t, err, 1, part)
		})
	}
}

func TestParams(t *testing.T) {
	for params, part := range map[string]string{
		`[1]`: "not array", `null`: "not null", `{"a":`: "not valid JSON", `{"a":` + nested(200) + `}`: "deeper",
		`{"a":"` + strings.Repeat("x", 64<<10) + `"}`: "64 KiB",
	} {
		_, err := Compile(nil, []byte(params))
		checkMessage(t, err, -1, part)
	}
	for params, expr := range map[string]string{``: `$params == {}`, `{"a":"b"}`: `$params.a == "b"`} {
		buffer := []byte(params)
		s, err := Compile([]string{expr}, buffer)
		if err != nil {
			t.Fatal(err)
		}
		clear(buffer)
		if got, err := s.First(Input{}, nil, nil); got != 0 {
			t.Errorf("%s: got %d, %v", expr, got, err)
		}
	}
}

func TestFirstSkipsAndIsConcurrent(t *testing.T) {
	s := mustCompile(t, `error`, `false`, `.payload.action as $a | "opened" | test($a)`, `true`)
	var wg sync.WaitGroup
	for action, want := range map[string]int{"open": 2, "ed": 2, "closed": 3, "x": 3} {
		wg.Go(func() {
			for range 200 {
				if got, err := s.First(delivery(`{"action":"`+action+`"}`), func(i int) bool { return i == 0 }, nil); got != want {
					t.Errorf("%s: got %d, %v; want %d", action, got, err, want)
					return
				}
			}
		})
	}
	wg.Wait()
}
