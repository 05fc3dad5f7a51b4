package predicate

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/itchyny/gojq"
)

// The allowlist is the two tables below, replaced, and the cases of rewriter.call. Keys
// are name/arity. Only macros may use a name that starts with an underscore.

// metered are the functions that gojq runs once their cost is paid.
var metered = table(map[string]cost{
	"length/0 trim/0 ltrim/0 rtrim/0 floor/0 ceil/0 round/0 fabs/0 sqrt/0": costScalar,
	"has/1 startswith/1 endswith/1":                                        costArgument,
	"@base64/0 @base64d/0 @uri/0 @urid/0 @html/0 @csv/0 @tsv/0 @sh/0":      costFormat,

	"utf8bytelength/0 toboolean/0":    costNothing,
	"ascii_downcase/0 ascii_upcase/0": costCase,
	"fromdate/0 fromdateiso8601/0":    costDate,
	"tostring/0 @text/0":              costToString,
	"tojson/0 @json/0 error/0":        costPrint,
	"flatten/0 flatten/1":             costFlatten,
	"tonumber/0":                      costToNumber,
	"keys/0":                          costKeys,
	"reverse/0":                       costCopy,
	"join/1":                          costJoin,
	"split/1":                         costSplit,
})

// macros are written out in place, with f and g as their arguments, so that
// what they do is metered and analysed like anything else. gojq's own versions
// would be neither. Each uses an argument once, or nesting would double the code.
var macros = parseMacros(map[string]string{
	"select/1":       `if f then . else empty end`,
	"not/0":          `if . then false else true end`,
	"map/1":          `[.[] | f]`,
	"any/0":          `any(.[]; .)`,
	"any/1":          `any(.[]; f)`,
	"any/2":          `first((f | if g then true else empty end), false)`,
	"all/0":          `all(.[]; .)`,
	"all/1":          `all(.[]; f)`,
	"all/2":          `first((f | if g then empty else false end), true)`,
	"isempty/1":      `first((f | false), true)`,
	"IN/1":           `IN(f; .)`,
	"IN/2":           `first(if f == g then true else empty end, false)`,
	"in/1":           `. as $_key | f | has($_key)`,
	"index/1":        `f as $_part | if type == "string" then _string_index($_part) else _array_index($_part) end`,
	"first/0":        `.[0]`,
	"last/0":         `.[-1]`,
	"nth/1":          `.[f]`,
	"add/1":          `[f] | add`,
	"abs/0":          `if . < 0 then -. else . end`,
	"error/1":        `f | error`,
	"values/0":       `select(. != null)`,
	"nulls/0":        `select(. == null)`,
	"booleans/0":     `select(type == "boolean")`,
	"numbers/0":      `select(type == "number")`,
	"strings/0":      `select(type == "string")`,
	"arrays/0":       `select(type == "array")`,
	"objects/0":      `select(type == "object")`,
	"iterables/0":    `select(type == "array" or type == "object")`,
	"scalars/0":      `select(type != "array" and type != "object")`,
	"to_entries/0":   `[keys[] as $_key | {key: $_key, value: .[$_key]}]`,
	"from_entries/0": `map({(.key // .Key // .name // .Name): (if has("value") then .value else .Value end)}) | add // {}`,
	"with_entries/1": `to_entries | map(f) | from_entries`,
})

// special are the cases of rewriter.call.
var special = strings.Fields("add/0 empty/0 type/0 first/1 last/1 limit/2 test/1 test/2 fromjson/0")

var arithmetic = map[gojq.Operator]cost{
	gojq.OpAdd: costPlus, gojq.OpSub: costMinus, gojq.OpMul: costMultiply, gojq.OpDiv: costDivide, gojq.OpMod: costDivide,
}

// comparisons holds each operator's answer for less, equal and greater.
var comparisons = map[gojq.Operator][3]bool{
	gojq.OpEq: {false, true, false}, gojq.OpNe: {true, false, true},
	gojq.OpLt: {true, false, false}, gojq.OpLe: {true, true, false},
	gojq.OpGt: {false, false, true}, gojq.OpGe: {false, true, true},
}

// table gives each of the space-separated names in a key an entry of its own.
func table[T any](groups map[string]T) map[string]T {
	entries := map[string]T{}
	for names, value := range groups {
		for name := range strings.FieldsSeq(names) {
			entries[name] = value
		}
	}
	return entries
}

func parseMacros(sources map[string]string) map[string]*gojq.Query {
	parsed := map[string]*gojq.Query{}
	for name, source := range sources {
		parsed[name] = parse(source)
	}
	return parsed
}

// A native is a Go function that rewritten expressions call, with the input
// and up to two arguments.
type native func(r *run, v, a, b any) any

// pay returns a native that pays c and passes its input on.
func pay(c cost) native {
	return paid(c, func(_ *run, v, _, _ any) any { return v })
}

// each prepares v for `.[]`. gojq would copy an array before its first element.
func (r *run) each(v, _, _ any) any {
	switch v := v.(type) {
	case []any:
		return gojq.NewIter(v...)
	case map[string]any:
		costKeys(&r.meter, v, nil, nil)
	}
	r.operands = [3]any{v}
	return v
}

// caught pays for the text of an error that try or ? has just caught. gojq
// previews the operands in it, which can take a pass over each.
func (r *run) caught(v, _, _ any) any {
	r.spend(1000)
	for _, operand := range r.operands {
		r.spend(2 * r.weigh(operand).bytes)
	}
	r.operands = [3]any{}
	return v
}

func (r *run) fromJSON(v, _, _ any) any {
	text, ok := v.(string)
	if !ok {
		return errors.New("fromjson cannot be applied to: " + gojq.TypeOf(v))
	}
	decoded, err := decode(&r.meter, text, everything, r.room())
	if errors.Is(err, errNotJSON) {
		return fmt.Errorf("the text for fromjson %w", err)
	} else if err != nil {
		stop("the text for fromjson %v", err)
	}
	return decoded
}

// trimming passes on what is no string, as jq 1.6 does. gojq would fail.
func trimming(cut func(s, part string) string) native {
	return func(r *run, v, a, _ any) any {
		s, isText := v.(string)
		part, hasPart := a.(string)
		if !isText || !hasPart {
			return v
		}
		r.spend(30 + len(part)/8)
		return cut(s, part)
	}
}

// stringIndex is index on a string, for which gojq takes 16 bytes a character.
func (r *run) stringIndex(v, a, _ any) any {
	text, _ := v.(string)
	part, ok := a.(string)
	if !ok {
		return errors.New("index on a string needs a string, not " + gojq.TypeOf(a))
	}
	r.spend(3 * searchWork(len(text), len(part)))
	if i := strings.Index(text, part); i >= 0 && part != "" {
		return utf8.RuneCountInString(text[:i])
	}
	return nil
}
