package predicate

import "github.com/itchyny/gojq"

// Builders for gojq's syntax tree. Trees are never changed once built, so
// parts can be shared.

type query = gojq.Query

var (
	identity = &query{Term: &gojq.Term{Type: gojq.TermTypeIdentity}}
	null     = &query{Term: &gojq.Term{Type: gojq.TermTypeNull}}
	ifTruthy = parse("if . then . else empty end")
	iterate  = &query{Term: &gojq.Term{Type: gojq.TermTypeIdentity, SuffixList: []*gojq.Suffix{{Iter: true}}}}
)

func binary(left *query, op gojq.Operator, right *query) *query {
	return &query{Left: left, Op: op, Right: right}
}

// barrier names a function that passes its input on.
const barrier = "_barrier"

// pipe builds left | right. gojq's optimizer drops a value that is pushed and
// then ignored, even where another branch joins between the two, so that
// `((10, $x) | 2) + 1` gives 12. A call in between prevents that.
func pipe(left, right *query) *query {
	switch {
	case left == identity:
		return right
	case right == identity:
		return left
	case ignoresInput(right):
		left = binary(left, gojq.OpPipe, invoke(barrier))
	}
	return binary(left, gojq.OpPipe, right)
}

func ignoresInput(q *query) bool {
	for q.Op == gojq.OpPipe && q.Patterns == nil {
		q = q.Left
	}
	t := plain(q)
	return t != nil && (isLiteral(q) || t.Array != nil || t.Object != nil || t.Func != nil && t.Func.Name[0] == '$')
}

func bind(source *query, pattern *gojq.Pattern, body *query) *query {
	return &query{Left: source, Op: gojq.OpPipe, Patterns: []*gojq.Pattern{pattern}, Right: body}
}

// invoke is a call of a function, or a variable.
func invoke(name string, args ...*query) *query {
	return &query{Term: &gojq.Term{Type: gojq.TermTypeFunc, Func: &gojq.Func{Name: name, Args: args}}}
}

func quote(s *gojq.String) *query {
	return &query{Term: &gojq.Term{Type: gojq.TermTypeString, Str: s}}
}

func lookup(index *gojq.Index) *query {
	return &query{Term: &gojq.Term{Type: gojq.TermTypeIndex, Index: index}}
}

// plain returns q's term, if q is one term with no suffix.
func plain(q *query) *gojq.Term {
	if q == nil || q.Term == nil || len(q.Term.SuffixList) > 0 || len(q.FuncDefs) > 0 {
		return nil
	}
	return q.Term
}

// stringLiteral returns the string that q spells out.
func stringLiteral(q *query) (string, bool) {
	if t := plain(q); t != nil && t.Type == gojq.TermTypeString && t.Str.Queries == nil {
		return t.Str.Str, true
	}
	return "", false
}

// isLiteral reports whether q spells out one scalar.
func isLiteral(q *query) bool {
	t := plain(q)
	if t == nil {
		return false
	}
	switch t.Type {
	case gojq.TermTypeNull, gojq.TermTypeTrue, gojq.TermTypeFalse, gojq.TermTypeNumber:
		return true
	case gojq.TermTypeUnary:
		number := plain(&query{Term: t.Unary.Term})
		return number != nil && number.Type == gojq.TermTypeNumber
	}
	_, ok := stringLiteral(q)
	return ok
}

func isLiteralList(q *query) bool {
	if q.Op == gojq.OpComma && len(q.FuncDefs) == 0 {
		return isLiteral(q.Right) && isLiteralList(q.Left)
	}
	return isLiteral(q)
}

// fieldName returns the name in .name, ."name" and .["name"].
func fieldName(index *gojq.Index) (string, bool) {
	switch {
	case index.Name != "":
		return index.Name, true
	case index.Str != nil:
		return stringLiteral(quote(index.Str))
	case index.IsSlice:
		return "", false
	}
	return stringLiteral(index.Start)
}
