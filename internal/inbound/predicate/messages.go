package predicate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/itchyny/gojq"

	"github.com/switchboard/switchboard/internal/platform/text"
)

const maxMessage = 200

// asError turns a recovered panic into an error. A bug in gojq, or here, then
// faults one rule instead of ending the server.
func asError(cause any) error {
	if h, ok := cause.(halt); ok {
		return h
	}
	return fmt.Errorf("the expression could not be evaluated; write it another way (%v)", cause)
}

func refusal(cause any) string {
	err := asError(cause)
	if errors.Is(err, outOfWork) || errors.Is(err, outOfMemory) {
		return "the rules are too large to compile; shorten them, simplify their regular expressions, or move long lists into params"
	}
	return text.Line(err.Error(), maxMessage)
}

// containerPreview would mislead: it shows only the members that were decoded.
var containerPreview = regexp.MustCompile(`(object|array) \([\[{].*`)

var numberAsText = regexp.MustCompile(`^(cannot (add|subtract|multiply|divide|modulo|negate)|floor|ceil|round|fabs|sqrt)\b.*string \("[-+.\d]+"\)`)

// faultMessage shares no memory with the payload, because text.Line copies.
func faultMessage(err error) string {
	message := text.Cut(err.Error(), 4*maxMessage)
	message = containerPreview.ReplaceAllString(message, "$1")
	var hint string
	switch {
	case errors.As(err, new(halt)), errors.As(err, new(gojq.ValueError)):
	case strings.HasPrefix(message, "cannot iterate over"):
		hint = "; write []? or (… // []) where the list may be missing"
	case strings.HasSuffix(message, ": null"):
		hint = "; give a field that may be missing a default, as in (.payload.field // " + defaultFor(message) + ")"
	case strings.HasPrefix(message, "expected an"):
		hint = "; check the path, or add ? after the step that may not apply"
	case numberAsText.MatchString(message):
		hint = "; to calculate with text, put it through tonumber"
	}
	return text.Line(message, maxMessage-utf8.RuneCountInString(hint)) + hint
}

// defaults are empty values that a function takes, where "" is none.
var defaults = table(map[string]string{
	"keys has": "{}", "add flatten join max min reverse sort unique": "[]", "ceil floor round fabs sqrt tonumber": "0",
	"contains([": "[]", "contains({": "{}", "inside([": "[]", "inside({": "{}",
})

var failedCall = regexp.MustCompile(`^(\w*)(\([\[{])?`)

// defaultFor goes by the function, and the kind of argument, that a message starts with.
func defaultFor(message string) string {
	call := failedCall.FindStringSubmatch(message)
	return cmp.Or(defaults[call[0]], defaults[call[1]], `""`)
}

func parse(source string) *query {
	if len(source) > maxExprBytes {
		stop("the expression is %d bytes; keep it to 4 KiB, and move long lists into params", len(source))
	}
	// gojq's lexer takes a NUL for the end of the text.
	if strings.ContainsRune(source, 0) {
		stop(`the expression holds a NUL byte; remove it, or write \u0000 in a string`)
	}
	q, err := gojq.Parse(source)
	if syntax, ok := errors.AsType[*gojq.ParseError](err); ok {
		at := min(max(syntax.Offset-len(syntax.Token), 0), len(source))
		line := source[strings.LastIndexByte(source[:at], '\n')+1 : at]
		stop("syntax error at line %d, column %d: %.60s; %s", 1+strings.Count(source[:at], "\n"),
			1+utf8.RuneCountInString(line), err, syntaxHint(source[max(at-2, 0):min(at+4, len(source))], err))
	} else if err != nil {
		stop("syntax error: %v", err)
	}
	return q
}

// syntaxHint guesses the fix from the text around an error.
func syntaxHint(near string, err error) string {
	switch message := err.Error(); {
	case strings.Contains(message, "escape"):
		return `double a backslash in a string, as in "\\d+"`
	case strings.Contains(near, "&"):
		return "write and instead of &&"
	case strings.Contains(near, "||"):
		return "write or instead of ||"
	case strings.Contains(near, "==="), strings.Contains(near, "!=="):
		return "compare with == or !="
	case strings.Contains(near, "=~"):
		return `match with test, as in .payload.ref | test("^refs/tags/")`
	case strings.ContainsAny(near, "'`‘’“”„"), strings.Contains(message, "unterminated"):
		return `put a straight double quote (") at each end of a string`
	case strings.Contains(message, `"!"`), strings.Contains(near, "not"):
		return "negate with (… | not)"
	case strings.Contains(message, `"in"`):
		return `test membership with IN, as in .kind | IN("push", "issues")`
	case strings.Contains(message, "EOF"):
		return "finish the expression, and close each bracket and each if (with end)"
	}
	return "check the operators and brackets there"
}

// checkOperator refuses assignments, and a name with a hyphen that jq would
// read as a subtraction.
func (w *rewriter) checkOperator(q *query) {
	_, compares := comparisons[q.Op]
	switch q.Op {
	case gojq.OpPipe, gojq.OpComma, gojq.OpAlt, gojq.OpAnd, gojq.OpOr:
	case gojq.OpAssign:
		stop("= assigns, which is not allowed; write == to compare")
	case gojq.OpSub:
		if left, right := q.Left.Term, q.Right.Term; left != nil && right != nil && right.Func != nil {
			index := left.Index
			if n := len(left.SuffixList); n > 0 {
				index = left.SuffixList[n-1].Index
			}
			if index != nil && index.Name != "" && right.Func.Name[0] != '$' {
				w.checkHyphen(index.Name + "-" + right.Func.Name)
			}
		}
	default:
		if !compares && arithmetic[q.Op] == nil {
			stop("%s assigns, which is not allowed; a predicate only reads its input", q.Op)
		}
	}
}

var identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func (w *rewriter) checkHyphen(start string) {
	if name := regexp.MustCompile(`\.` + regexp.QuoteMeta(start) + `[\w-]*`).FindString(w.source); name != "" {
		stop("%.60s reads as a subtraction; write %s", name, fieldPath(name[1:]))
	}
}

func fieldPath(name string) string {
	if identifier.MatchString(name) {
		return "." + name
	}
	return fmt.Sprintf("[%q]", name)
}

const (
	loops     = "it can loop or recurse without end; use any, all or map over a named field"
	untracked = "a predicate only reads its input; name the fields, as in .payload.issue.title"
)

// reasons explains the refusal of functions that jq has.
var reasons = table(map[string]string{
	"recurse repeat while until range walk combinations paths leaf_paths tostream fromstream": loops,

	"env $ENV $__loc__ $__prog_args input inputs input_filename input_line_number builtins modulemeta": "a rule sees only the delivery; pass other values in $params",

	"gmtime mktime strftime strptime todate todateiso8601 date dateadd datesub": "a date is only read whole; compare the seconds from fromdate, or slice its text, as .[11:13] for the hour",

	"now localtime strflocaltime":                              "a rule cannot read the clock or the server's time zone; use a time from the payload",
	"sort_by unique_by group_by min_by max_by":                 "a predicate needs no order of objects; use any or all, or map the key first, as in map(.size) | max",
	"indices rindex":                                           "use index, contains or test",
	"debug stderr halt halt_error":                             "a rule cannot reach the server's process; remove it",
	"path getpath setpath delpaths del pick map_values":        untracked,
	"match capture scan splits sub gsub ascii explode implode": "its cost is not metered; use test, split, ltrimstr or rtrimstr",
})

func refusedTerm(t *gojq.Term) halt {
	name := map[gojq.TermType]string{
		gojq.TermTypeRecurse: "..", gojq.TermTypeReduce: "reduce", gojq.TermTypeForeach: "foreach",
		gojq.TermTypeLabel: "label", gojq.TermTypeBreak: "break",
	}[t.Type]
	if name == "" {
		return "this construct is not allowed; write the predicate another way"
	}
	return halt(name + " is not allowed: loops and recursion are refused; use any, all, map or add over a named field")
}

func refusedCall(f *gojq.Func) halt {
	var arities []string
	for _, signature := range slices.Concat(special, slices.Collect(maps.Keys(metered)), slices.Collect(maps.Keys(replaced)), slices.Collect(maps.Keys(macros))) {
		if arity, ok := strings.CutPrefix(signature, f.Name+"/"); ok && f.Name[0] != '_' {
			arities = append(arities, arity)
		}
	}
	slices.Sort(arities)
	name := text.Cut(f.Name, 40)
	var message string
	switch {
	case reasons[name] != "":
		message = "%s is not allowed: " + reasons[name]
	case arities != nil:
		message = "%s takes " + strings.Join(arities, " or ") + " arguments, separated by semicolons; its input comes from the left of a |"
	case name[0] == '$':
		message = "unknown variable %s; read a param as $params." + name[1:] + ", or bind it with `as`"
	case slices.Contains(inputFields, name):
		message = "unknown function %s; did you mean .%[1]s?"
	case len(f.Args) == 0 && name[0] != '@':
		message = `unknown or unsupported function %s; write "%[1]s" for a string, or see docs/expressions.md for the functions`
	default:
		message = "unknown or unsupported function %s; see docs/expressions.md for the functions"
	}
	return halt(fmt.Sprintf(message, name))
}
