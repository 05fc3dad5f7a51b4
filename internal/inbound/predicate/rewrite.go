package predicate

import (
	"slices"
	"strconv"
	"strings"

	"github.com/itchyny/gojq"
)

const (
	maxNesting = 32

	// What a part of an expression takes while it is compiled, in bytes.
	termBytes = 512
	callBytes = 2048

	// runVariable holds the *run. Expressions cannot name a variable like this.
	runVariable = "$_run"
	// nativePrefix starts the name of each Go function that a rewritten query calls.
	nativePrefix = "_go "
)

// rewriter builds the query that runs from the one that was written. It copies
// only what it knows, so anything new in gojq is refused until it is added here.
//
// Each method takes where its input may come from, and returns the rewritten
// query and where its outputs may come from. What those are used for is noted
// in root.
type rewriter struct {
	set    *Set
	meter  *meter
	source string
	root   *need
	kinds  []string
	reads  []Read
	counts bool
	// forValues is set if outputs count as they are, and not as true or false.
	forValues bool
	natives   map[string]func(v any, args []any) any
}

// place is the context of a part of an expression.
type place struct {
	in      flow
	names   *binding
	nesting int
	macro   bool // inside a macro's own text
	guarded bool // an error here is caught
}

func (p place) from(in flow) place {
	p.in = in
	return p
}

// binding is a variable, or an argument of a macro.
type binding struct {
	name   string
	outer  *binding
	flow   flow
	arg    *query
	caller place
}

func (b *binding) find(name string) *binding {
	for b != nil && b.name != name {
		b = b.outer
	}
	return b
}

// expression rewrites one expression, and leaves what it reads in w.root.
func (w *rewriter) expression(source string) *query {
	w.meter.alloc(callBytes)
	w.source, w.root, w.kinds, w.reads, w.counts = source, &need{}, nil, nil, false
	q, _ := w.query(parse(source), place{in: flow{w.root}, names: &binding{name: "$params", flow: computed}})
	return q
}

// link makes one program that runs the rules in order and has an output when
// one holds. Starting gojq costs more than a simple rule, so it is done once.
func (w *rewriter) link(rules []*query) *gojq.Code {
	next := w.onRun("next", (*run).next)
	all := invoke("empty")
	for _, rule := range slices.Backward(rules) {
		// As a function, a rule has a frame of its own, which the next one reuses.
		body := pipe(invoke("_rule"), ifTruthy)
		if !w.forValues {
			rule = w.condition(rule)
		}
		body.FuncDefs = []*gojq.FuncDef{{Name: "_rule", Body: rule}}
		all = binary(pipe(pipe(next, ifTruthy), body), gojq.OpComma, all)
	}
	options := []gojq.CompilerOption{
		gojq.WithVariables([]string{"$params", runVariable}),
		gojq.WithFunction(barrier, 0, 0, func(v any, _ []any) any { return v }),
	}
	for name, fn := range w.natives {
		options = append(options, gojq.WithFunction(name, 0, 3, fn))
	}
	code, err := gojq.Compile(all, options...)
	if err != nil {
		stop("%v", err)
	}
	return code
}

// function returns a call of fn. The name must stand for that function alone.
func (w *rewriter) function(name string, fn func(v any, args []any) any, args ...*query) *query {
	w.meter.alloc(callBytes)
	name = nativePrefix + name
	w.natives[name] = fn
	return invoke(name, args...)
}

func (w *rewriter) native(name string, fn native, args ...*query) *query {
	return w.function(name, func(v any, args []any) any {
		var operands [2]any
		copy(operands[:], args[1:])
		return fn(args[0].(*run), v, operands[0], operands[1])
	}, append([]*query{invoke(runVariable)}, args...)...)
}

// onRun is a faster native, for a function that needs no input.
func (w *rewriter) onRun(name string, fn func(*run) any) *query {
	return binary(invoke(runVariable), gojq.OpPipe, w.function(name, func(v any, _ []any) any { return fn(v.(*run)) }))
}

// withValues evaluates args, the last in the outermost loop as gojq does, and
// gives body a query for each that costs nothing to repeat.
func withValues(args []*query, body func(values []*query) *query) *query {
	values := slices.Clone(args)
	for i, arg := range args {
		if !isLiteral(arg) {
			values[i] = invoke("$_" + strconv.Itoa(i))
		}
	}
	q := body(values)
	for i, arg := range args {
		if values[i] != arg {
			q = bind(arg, &gojq.Pattern{Name: values[i].Term.Func.Name}, q)
		}
	}
	return q
}

func (w *rewriter) query(q *query, p place) (*query, flow) {
	switch {
	case q.Meta != nil || len(q.Imports) > 0:
		stop("modules are not allowed; write the whole predicate here")
	case len(q.FuncDefs) > 0:
		stop("def is not allowed, because a function can recurse; write its body in place, or keep a value with `as $name`")
	case q.Term != nil:
		return w.term(q.Term, q.Term.SuffixList, p)
	case q.Left == nil:
		stop(`the expression is empty; write a predicate such as .kind == "push", or true to match everything`)
	}
	w.checkOperator(q)
	left, from := w.query(q.Left, p)
	if len(q.Patterns) > 0 {
		return w.binding(left, from, q, p)
	}
	if q.Op == gojq.OpPipe {
		right, out := w.query(q.Right, p.from(from))
		return pipe(left, right), out
	}
	right, other := w.query(q.Right, p)
	switch q.Op {
	case gojq.OpComma, gojq.OpAlt:
		return binary(left, q.Op, right), from.or(other)
	case gojq.OpAnd, gojq.OpOr:
		return binary(w.condition(left), q.Op, w.condition(right)), computed
	}
	if q.Op == gojq.OpEq || q.Op == gojq.OpNe {
		w.noteKinds(from, right)
		w.noteKinds(other, left)
	}
	_, compares := comparisons[q.Op]
	// Against a scalar, only the type of an object or an array matters.
	if !compares || !isLiteral(left) && !isLiteral(right) {
		from.readWhole()
		other.readWhole()
	}
	if compares {
		return w.comparison(q, left, right, p), computed
	}
	return w.operator(q, left, right), computed
}

// noteKinds notes the strings in literals, if they are compared with .kind and nothing else.
func (w *rewriter) noteKinds(with flow, literals *query) {
	if len(with) != 1 || with[0] == nil || with[0] != w.root.fields["kind"] {
		return
	}
	if s, ok := stringLiteral(literals); ok {
		w.kinds = append(w.kinds, s)
	} else if literals.Op == gojq.OpComma {
		w.noteKinds(with, literals.Left)
		w.noteKinds(with, literals.Right)
	}
}

// arithmetic runs before on the operands, and then the operator. variant tells one before from another.
func (w *rewriter) arithmetic(left *query, op gojq.Operator, right *query, variant string, before native) *query {
	w.meter.alloc(callBytes)
	return withValues([]*query{left, right}, func(values []*query) *query {
		// The input is no operand, so a caught error should not pay for it.
		return pipe(pipe(null, w.native(variant+op.String(), before, values...)), binary(values[0], op, values[1]))
	})
}

func (w *rewriter) binding(source *query, from flow, q *query, p place) (*query, flow) {
	if len(q.Patterns) > 1 {
		stop("?// is not allowed; test the type with if")
	}
	w.meter.alloc(termBytes)
	switch name := q.Patterns[0].Name; {
	case name == "":
		stop("a pattern after as is not allowed; bind one name at a time, as in .payload.issue as $issue")
	case !p.macro && (strings.HasPrefix(name, "$_") || name == "$params"):
		stop("the name %s is reserved; choose another", name)
	default:
		p.names = &binding{name: name, outer: p.names, flow: from}
	}
	body, out := w.query(q.Right, p)
	return bind(source, q.Patterns[0], body), out
}

func (w *rewriter) primary(t *gojq.Term, p place) (*query, flow) {
	if !p.macro {
		p.nesting++
		if p.nesting > maxNesting {
			stop("the expression is nested more than %d levels deep; flatten it, or split it into several rules", maxNesting)
		}
	}
	bare := *t
	bare.SuffixList = nil
	if q := (&query{Term: &bare}); isLiteral(q) {
		return q, computed
	}
	switch t.Type {
	case gojq.TermTypeIdentity:
		return identity, p.in
	case gojq.TermTypeQuery:
		return w.query(t.Query, p)
	case gojq.TermTypeIndex:
		return w.index(identity, p.in, t.Index, false, p)
	case gojq.TermTypeFunc:
		return w.call(t.Func, p)
	case gojq.TermTypeString:
		return w.interpolation(t.Str, "@text", p), computed
	case gojq.TermTypeFormat:
		if t.Str == nil {
			return w.call(&gojq.Func{Name: t.Format}, p)
		}
		return w.interpolation(t.Str, t.Format, p), computed
	case gojq.TermTypeUnary:
		operand := w.value(&query{Term: t.Unary.Term}, p)
		sign := &gojq.Term{Type: t.Type, Unary: &gojq.Unary{Op: t.Unary.Op, Term: identity.Term}}
		return pipe(pipe(operand, w.native("sign", pay(costScalar))), &query{Term: sign}), computed
	case gojq.TermTypeArray:
		return w.array(t.Array.Query, p)
	case gojq.TermTypeObject:
		return w.object(t.Object, p), computed
	case gojq.TermTypeIf:
		return w.conditional(t.If, p)
	case gojq.TermTypeTry:
		return w.try(t.Try.Catch, p, func(p place) (*query, flow) { return w.query(t.Try.Body, p) })
	}
	panic(refusedTerm(t))
}

// value rewrites a query whose outputs are read in full.
func (w *rewriter) value(q *query, p place) *query {
	q, from := w.query(q, p)
	from.readWhole()
	return q
}

func (w *rewriter) values(queries []*query, p place) (rewritten []*query) {
	for _, q := range queries {
		rewritten = append(rewritten, w.value(q, p))
	}
	return rewritten
}

func (w *rewriter) interpolation(s *gojq.String, format string, p place) *query {
	if s.Queries == nil {
		return quote(s)
	}
	var sum *query
	for _, part := range s.Queries {
		if !isLiteral(part) {
			if w.forValues {
				part = pipe(part, present)
			}
			part = w.value(pipe(part, invoke(format)), p)
		}
		if sum == nil {
			sum = part
		} else {
			sum = w.arithmetic(sum, gojq.OpAdd, part, "", pay(costPlus))
		}
	}
	return sum
}

func (w *rewriter) array(elements *query, p place) (*query, flow) {
	out := computed
	if elements != nil {
		q, from := w.query(elements, p)
		if !isLiteralList(elements) { // gojq makes a constant of those
			q = pipe(q, w.native("element", func(r *run, v, _, _ any) any {
				r.alloc(appendBytes)
				return v
			}))
		}
		elements, out = q, flow{{built: from.or(computed)}}
	}
	return &query{Term: &gojq.Term{Type: gojq.TermTypeArray, Array: &gojq.Array{Query: elements}}}, out
}

func (w *rewriter) object(object *gojq.Object, p place) *query {
	var members []*gojq.ObjectKeyVal
	for _, member := range object.KeyVals {
		key, value := member.KeyQuery, member.Val
		switch isVariable := strings.HasPrefix(member.Key, "$"); {
		case isVariable && value == nil:
			key, value = quote(&gojq.String{Str: member.Key[1:]}), invoke(member.Key)
		case isVariable:
			key = invoke(member.Key)
		case member.Key != "":
			key = quote(&gojq.String{Str: member.Key})
		case member.KeyString != nil:
			key = quote(member.KeyString)
		}
		_, fixed := stringLiteral(key)
		if value == nil && !fixed {
			stop("a computed key needs a value: write {(key): value}")
		} else if value == nil {
			value = lookup(&gojq.Index{Start: key})
		}
		key = w.value(key, p)
		if !fixed {
			key = pipe(key, w.native("key", pay(costInput)))
		}
		members = append(members, &gojq.ObjectKeyVal{KeyQuery: key, Val: w.value(value, p)})
	}
	// An object is no larger than its text, so it can be paid for afterwards.
	built := &gojq.Term{Type: gojq.TermTypeObject, Object: &gojq.Object{KeyVals: members}}
	return pipe(&query{Term: built}, w.native("object", pay(costCopy)))
}

func (w *rewriter) conditional(branches *gojq.If, p place) (*query, flow) {
	cond, _ := w.query(branches.Cond, p)
	then, out := w.query(branches.Then, p)
	otherwise, other := identity, p.in
	if elif := branches.Elif; len(elif) > 0 {
		otherwise, other = w.conditional(&gojq.If{Cond: elif[0].Cond, Then: elif[0].Then, Elif: elif[1:], Else: branches.Else}, p)
	} else if branches.Else != nil {
		otherwise, other = w.query(branches.Else, p)
	}
	return &query{Term: &gojq.Term{Type: gojq.TermTypeIf, If: &gojq.If{Cond: w.condition(cond), Then: then, Else: otherwise}}}, out.or(other)
}

// try wraps what body builds. handler may be nil. It cannot read the error, whose
// text would depend on how much of the payload was decoded.
func (w *rewriter) try(handler *query, p place, body func(place) (*query, flow)) (*query, flow) {
	p.guarded = true
	q, out := body(p)
	catch := invoke("empty")
	if handler != nil && handler.String() != "empty" {
		if !isLiteral(handler) {
			stop("catch takes only a plain value, as in try … catch false; for any other, write (…)? // value")
		}
		catch, out = handler, out.or(computed)
	}
	catch = pipe(w.native("caught", (*run).caught), catch)
	return &query{Term: &gojq.Term{Type: gojq.TermTypeTry, Try: &gojq.Try{Body: q, Catch: catch}}}, out
}
