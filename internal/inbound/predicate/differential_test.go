package predicate

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/itchyny/gojq"
	"pgregory.net/rapid"
)

// TestMain fixes rapid's defaults, which flags on the command line override.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "3000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// grammar draws a text. In a form, each § is a smaller text and each ¢ a leaf.
func grammar(t *rapid.T, depth int, leaves, forms []string) string {
	if depth == 0 {
		return rapid.SampledFrom(leaves).Draw(t, "leaf")
	}
	var b strings.Builder
	// Two draws, because rapid favours the start of a list.
	for _, c := range forms[(rapid.IntRange(0, 999).Draw(t, "form")+31*rapid.IntRange(0, 999).Draw(t, "spread"))%len(forms)] {
		switch c {
		case '§':
			b.WriteString(grammar(t, depth-1, leaves, forms))
		case '¢':
			b.WriteString(grammar(t, 0, leaves, forms))
		default:
			b.WriteRune(c)
		}
	}
	return b.String()
}

var (
	jsonLeaves = strings.Fields(`"a" 1 null true false 0 -0 1.0 2e1 1234567890123456789012 "b" "" "a,B\n" "\u00e9\ud83d\ude00\ud83d" "[1]" [] {} "1" "20" "1.0" "false"`)
	jsonForms  = strings.Fields(`{"a":§,"b":§} {"a":§,"b":§,"c":¢} {"b":§,"\u0061":§} {"a":§,"b":¢,"a":§} [§,§] [§] {"c":§} ¢`)

	exprLeaves = strings.Fields(`. .a .b .a.b .b.a .[] .[]? .a? .a[]? .[]?.a? .[0]? .[-1] .[1:] .["c"] $v $v.a? $v[]? 1 0 "a" "b" "1" "true" null true false
		[] {} length keys type not empty tojson tostring tonumber first last add min max sort unique flatten reverse any all values strings
		arrays objects scalars to_entries from_entries ascii_upcase fromjson abs has("a") has(0) test("^a") @base64 {a} {$v} error`)
	exprForms = strings.Split(`(§|§)  (§|§)  (¢|§)  (.a|§)  (.[]?|§)  (§,§)  (§ // §)  (§)?  (§)?  ¢  (§ == §)  (§ < ¢)  (§ != null)  (§ and §)  (§ or §)  `+
		`(§ + §)  (§ - §)  (§ * ¢)  (§ / §)  (§ % §)  (-(§))  [§]  [§][]  [§][0].a  ([§]|length)  {a:§}  {(§):§}  "x\(§)\(¢)"  (§)[§]  (§)[¢:¢]  (§).a?  `+
		`(§ as $v|§)  if § then § else § end  if § then § elif § then § end  (try § catch 1)  `+
		`(try (.a[0], .b.a, .[][]) catch empty)  select(§)  map(§)  any(§)  all(§)  any(§;§)  all(§;§)  IN(§)  IN(§;§)  in(§)  has(§)  `+
		`first(§)  last(§)  limit(2;§)  isempty(§)  contains(§)  inside(§)  index(§)  startswith(§)  ltrimstr(§)  split(§)  `+
		`join(§)  add(§)  with_entries(§)  nth(§)`, "  ")
)

func decodeAll(text string) any {
	if !json.Valid([]byte(text)) {
		return text
	}
	var v any
	d := json.NewDecoder(strings.NewReader(text))
	d.UseNumber()
	_ = d.Decode(&v)
	return v
}

// departures says in jq where the language differs from gojq's. The operators
// here are gojq's own.
const departures = `
def strict($s): ltrimstr($s); def ltrimstr($s): . as $in | try strict($s) catch $in;
def num: if type == "string" then (trim | tonumber)? // . else . end;
def spelt($as): if type != "string" then . elif $as == "number" then num
	elif $as == "boolean" then . as $text | try (ascii_downcase | toboolean) catch $text else . end;
def truth: if spelt("boolean") == false then false else . end;
def same($a; $b): if [$a, $b | type] | . == ["array", "array"] or . == ["object", "object"]
	then ($a | keys) == ($b | keys) and all($a | keys[]; same($a[.]; $b[.]))
	else ($a | spelt($b | type)) == ($b | spelt($a | type)) end;
def sign($a; $b): if $a == null or $b == null then null
	elif [$a, $b | num | type] == ["number", "number"] then ($a | num) as $x | ($b | num) as $y | if $x < $y then -1 elif $x > $y then 1 else 0 end
	elif ($a | type) != ($b | type) then error
	elif ($a | type) == "array" then first((range([$a, $b | length] | min) | select([$a[.], $b[.]] != [null, null]) | sign($a[.]; $b[.]) | select(. != 0)), sign($a | length; $b | length))
	elif $a < $b then -1 elif $a > $b then 1 else 0 end;
def eq(f; g): g as $b | f as $a | same($a; $b);
def ne(f; g): eq(f; g) | not;
def lt(f; g): g as $b | f as $a | sign($a; $b) == -1;
def minus(f; g): g as $b | f as $a | if [$a, $b | type] == ["array", "array"] then $a | map(select(. as $v | any($b[]; same($v; .)) | not)) else $a - $b end;
def holds($a; $b): [$a, $b | type] as $types | if $types == ["string", "string"] then $a | contains($b)
	elif $types == ["array", "array"] then all($b[]; . as $w | any($a[]; holds(.; $w)))
	elif $types == ["object", "object"] then all($b | keys[]; . as $k | ($a | has($k)) and holds($a[$k]; $b[$k])) else same($a; $b) end;
def jqContains($b): contains($b); def contains($b): jqContains($b) as $_ | holds(.; $b);
def inside($a): . as $b | $a | contains($b);
def jqIndex($b): index($b); def index($b): if type != "array" then jqIndex($b)
	else . as $a | ($b | if type == "array" then . else [.] end) as $run | first((range(length) | select($run != [] and same($a[.:. + ($run | length)]; $run))), null) end;
def list: if type == "array" then . else error end;
def min: list | map(values) | min_by(num); def max: list | map(values) | max_by(num); def sort: list | sort_by([num, .]);
def unique: reduce sort[] as $v ([]; if length > 0 and same(.[-1]; $v) then . else . + [$v] end);
def abs: if lt(.; 0) then -. else . end;
def IN(f): any(eq(f; .); .); def IN(f; g): any(eq(f; g); .);
def jqAny(f; g): any(f; g); def any(f; g): jqAny(f; g | truth); def any(f): any(.[]; f); def any: any(.);
def jqAll(f; g): all(f; g); def all(f; g): jqAll(f; g | truth); def all(f): all(.[]; f); def all: all(.);
def select(f): if f | truth then . else empty end; def not: if truth then false else true end;
.`

// depart has the operators and conditions in a syntax tree call departures.
func depart(v reflect.Value) {
	switch v.Kind() {
	case reflect.Slice:
		for i := range v.Len() {
			depart(v.Index(i))
		}
	case reflect.Pointer:
		if v.IsNil() {
			return
		}
		for _, field := range v.Elem().Fields() {
			depart(field)
		}
		truthOf := func(q *query) *query { return binary(q, gojq.OpPipe, invoke("truth")) }
		switch node := v.Interface().(type) {
		case *gojq.If:
			node.Cond = truthOf(node.Cond)
		case *gojq.IfElif:
			node.Cond = truthOf(node.Cond)
		case *query:
			name := map[gojq.Operator]string{gojq.OpEq: "eq", gojq.OpNe: "ne", gojq.OpLt: "lt", gojq.OpSub: "minus"}[node.Op]
			if node.Op == gojq.OpAnd || node.Op == gojq.OpOr {
				node.Left, node.Right = truthOf(node.Left), truthOf(node.Right)
			} else if name != "" && (name != "lt" || node.Left.String() != "null" && node.Right.String() != "null") {
				*node = *invoke(name, node.Left, node.Right)
			}
		}
	}
}

var departed = parse(departures).FuncDefs

// plainOutputs runs expr in gojq, with no rewriter and no budget, up to the first error.
func plainOutputs(t *rapid.T, expr string, payload any) (outputs []any, failed bool) {
	// The extra step keeps the reference clear of the optimizer fault that pipe describes.
	q := parse(strings.ReplaceAll(expr, "|", "|first(.)|"))
	depart(reflect.ValueOf(q))
	q.FuncDefs = departed
	iter := q.Run(map[string]any{"payload": payload})
	for v, more := iter.Next(); more; v, more = iter.Next() {
		if _, failed := v.(error); failed {
			return outputs, true
		}
		if outputs = append(outputs, v); len(outputs) > 200 {
			t.Skip("too many outputs")
		}
	}
	return outputs, false
}

func TestSameVerdictAsGojq(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		payload := grammar(t, 3, jsonLeaves, jsonForms)
		draw := func() string {
			return `.payload as $v | .payload | ` + grammar(t, rapid.IntRange(1, 3).Draw(t, "depth"), exprLeaves, exprForms)
		}
		expr, other := draw(), draw()
		// Run this one first: the budget keeps a bomb away from plain gojq.
		verdict := func(exprs ...string) string {
			s, err := Compile(exprs, nil)
			if err != nil {
				t.Fatalf("%q: %v", exprs, err)
			}
			got, err := s.First(delivery(payload), func(i int) bool { return i > 0 }, nil)
			if err != nil && (strings.Contains(err.Error(), "memory") || strings.Contains(err.Error(), "steps")) {
				t.Skip("over the budget")
			}
			if err != nil && strings.Contains(err.Error(), "do not calculate") {
				t.Skip("a sum of texts, which TestWhatHasNoOrderFaults covers")
			}
			return fmt.Sprint("holds ", got == 0, ", faults ", err != nil)
		}
		verdict("(" + expr + ") | empty")
		outputs, failed := plainOutputs(t, expr, decodeAll(payload))
		holds := false
		for _, v := range outputs {
			holds = holds || v != nil && v != false && !strings.EqualFold(fmt.Sprint(v), "false")
		}
		want := fmt.Sprint("holds ", holds, ", faults ", failed && !holds)
		if alone, together := verdict(expr), verdict(expr, other); alone != want || together != want {
			t.Fatalf("%s on %s: %s; beside %s: %s; want %s", expr, payload, alone, other, together, want)
		}
		// A verdict is one bit, so compare the outputs too. Negation is left
		// out: a decoded 0 is an integer, whose negative prints as 0, not -0.
		if printed, _ := gojq.Marshal(outputs); !failed && len(printed) < 1500 && !strings.Contains(expr, "(-(") {
			literal, _ := json.Marshal(string(printed))
			if same := fmt.Sprintf("[%s] | tojson == %s", expr, literal); verdict(same) != "holds true, faults false" {
				t.Fatalf("%s does not hold on %s", same, payload)
			}
		}
	})
}

func checkDecode(t interface{ Fatalf(string, ...any) }, text string) {
	for _, n := range []*need{everything, {}, nil} {
		v, err := decode(&meter{maxWork: 1 << 30, maxMemory: 1 << 30}, text, n, 1<<30)
		if strings.Count(text, "[")+strings.Count(text, "{") > maxDepth {
			return
		}
		if (err == nil) != json.Valid([]byte(text)) {
			t.Fatalf("%q: got %v", text, err)
		}
		if err == nil && n == everything && utf8.ValidString(text) {
			if printed, _ := gojq.Marshal(v); !reflect.DeepEqual(decodeAll(string(printed)), decodeAll(text)) {
				t.Fatalf("%q: decoded as %s", text, printed)
			}
		}
	}
}

func TestDecodeAgreesWithEncodingJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := grammar(t, 2, jsonLeaves, jsonForms)
		for range rapid.IntRange(0, 80).Draw(t, "levels") {
			text = fmt.Sprintf(rapid.SampledFrom([]string{`[%s]`, `{"a": %s }`}).Draw(t, "level"), text)
		}
		checkDecode(t, text)
		at := rapid.IntRange(0, len(text)-1).Draw(t, "at")
		edit := rapid.SampledFrom(strings.Split("|,|:|\"|\\|]|}|[|{|0|-|.|e| |\n|\x00|\xff", "|")).Draw(t, "edit")
		checkDecode(t, text[:at]+edit+text[at+rapid.IntRange(0, 1).Draw(t, "cut"):])
	})
}

func TestMatcherAgreesWithRegexp(t *testing.T) {
	leaves := strings.Fields(`a b k é . ^ (?m:$) \b \B \w \s [^a] [a-c] \pL \n (?:) \z`)
	forms := strings.Fields(`§§ §§§ (§|§) (§)* (§)+ (§)?? (§){2,3} (?i:§) (?m:§) (?s:§) ¢`)
	pieces := []string{"a", "b", "A", " ", "\n", "é", "É", "\u212a", "\xff", "-"}
	rapid.Check(t, func(t *rapid.T) {
		pattern := grammar(t, rapid.IntRange(1, 3).Draw(t, "depth"), leaves, forms)
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 8).Draw(t, "text"), "")
		m := &meter{maxWork: compileWork, maxMemory: compileMemory}
		re, err := compileRegex(m, regexSource{pattern: pattern})
		if err != nil {
			t.Fatalf("%s: %v", pattern, err)
		}
		if got := new(matcher).match(m, re, text); got != regexp.MustCompile(pattern).MatchString(text) {
			t.Fatalf("%s on %q: got %v", pattern, text, got)
		}
	})
}

func FuzzCompileAndFirst(f *testing.F) {
	for _, expr := range holding {
		f.Add(expr, testPayload)
	}
	for expr := range refusals {
		f.Add(expr, `[1, "a"]`)
	}
	f.Fuzz(func(t *testing.T, expr, payload string) {
		checkDecode(t, payload)
		s, err := Compile([]string{expr}, []byte(testParams))
		if err == nil {
			_, err = s.First(delivery(payload), nil, nil)
		}
		if err != nil {
			checkMessage(t, err, 0, "")
		}
	})
}
