package predicate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/itchyny/gojq"
)

// comparison rewrites q, whose operands have become left and right.
func (w *rewriter) comparison(q, left, right *query, p place) *query {
	answers, name := comparisons[q.Op], q.Op.String()
	_, leftIsText := stringLiteral(left)
	s, rightIsText := stringLiteral(right)
	if q.Op == gojq.OpEq || q.Op == gojq.OpNe {
		w.counts = w.counts || isNumberLiteral(left) || isNumberLiteral(right)
		if rightIsText && len(s) <= 256 && onlyText(s) {
			// The commonest test of all costs no more than a step.
			return pipe(left, w.function("text "+name, func(v any, args []any) any { return (v == args[0]) == answers[1] }, right))
		}
		return w.native(name, equality(answers[1]), left, right)
	}
	w.counts = w.counts || !leftIsText && !rightIsText
	for _, operand := range []*query{q.Left, q.Right} {
		if t := plain(operand); t != nil && t.Type == gojq.TermTypeNull {
			// Whoever spells out null means jq's order, in which it comes first.
			return w.native("null "+name, func(_ *run, _, a, b any) any {
				return answers[gojq.Compare(a != nil, b != nil)+1]
			}, left, right)
		}
		if v, known := w.constant(operand, p); known && v == nil {
			// A misspelt limit would otherwise switch its rule off in silence.
			unset := fmt.Errorf("%.60s is not set; add it to the params, or give it a default with //", operand)
			return w.function("unset "+operand.String(), func(any, []any) any { return unset })
		}
	}
	return w.native(name, ordering(answers), left, right)
}

func isNumberLiteral(q *query) bool {
	return isLiteral(q) && (q.Term.Type == gojq.TermTypeNumber || q.Term.Type == gojq.TermTypeUnary)
}

// condition makes the text "false" count as false among q's outputs.
func (w *rewriter) condition(q *query) *query {
	if givesNoText(q) {
		return q
	}
	return pipe(q, w.function("truth", truth))
}

// tests are the calls that give a boolean, as they are named once rewritten.
var tests = strings.Split("==,!=,<,<=,>,>=,text ==,text !=,test,contains/1,inside/1,startswith,endswith,has,empty", ",")

// givesNoText spares the common conditions a step. It may say false of any query.
func givesNoText(q *query) bool {
	t := plain(q)
	switch {
	case q.Op == gojq.OpAnd, q.Op == gojq.OpOr:
		return true
	case q.Op == gojq.OpPipe:
		return givesNoText(q.Right)
	case q.Op == gojq.OpComma:
		return givesNoText(q.Right) && givesNoText(q.Left)
	case t == nil:
		return false
	case t.If != nil:
		return givesNoText(t.If.Then) && givesNoText(t.If.Else)
	case t.Func != nil && t.Func.Name == "first":
		return givesNoText(t.Func.Args[0])
	case t.Func != nil:
		return slices.Contains(tests, strings.TrimPrefix(t.Func.Name, nativePrefix))
	}
	return t.Type == gojq.TermTypeTrue || t.Type == gojq.TermTypeFalse
}

// joinsText reports whether q is a quoted text, or a sum that has one in it. Its
// writer then means text, though a part such as "1." may spell a number.
func joinsText(q *query) bool {
	if t := plain(q); t != nil {
		return t.Type == gojq.TermTypeString || t.Query != nil && joinsText(t.Query)
	}
	return q.Op == gojq.OpAdd && (joinsText(q.Right) || joinsText(q.Left))
}

// operator rewrites q, a + - * / or %, whose operands have become left and right.
func (w *rewriter) operator(q, left, right *query) *query {
	op := q.Op
	switch {
	case op == gojq.OpSub:
		w.meter.alloc(callBytes)
		return withValues([]*query{left, right}, func(values []*query) *query {
			return pipe(pipe(null, w.native("without", paid(costMinus, (*run).without), values...)), binary(identity, op, values[1]))
		})
	case (op == gojq.OpAdd || op == gojq.OpMul) && !joinsText(q.Right) && !joinsText(q.Left):
		return w.arithmetic(left, op, right, "checked ", paid(arithmetic[op], func(r *run, _, a, b any) any { return r.checkSum(a, b) }))
	}
	return w.arithmetic(left, op, right, "", pay(arithmetic[op]))
}

// beforeAdd checks the input of add, and passes it on.
func (r *run) beforeAdd(v, _, _ any) any {
	if err := r.checkSum(r.elements(v)...); err != nil {
		return err
	}
	return v
}
