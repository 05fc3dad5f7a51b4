package predicate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/itchyny/gojq"
)

// term rewrites t, followed by the given suffixes in place of its own.
func (w *rewriter) term(t *gojq.Term, suffixes []*gojq.Suffix, p place) (*query, flow) {
	w.meter.alloc(termBytes)
	n := len(suffixes)
	if n == 0 {
		return w.primary(t, p)
	}
	if t.Func != nil && t.Func.Name == "not" && suffixes[0].Index != nil {
		stop("not comes after what it negates; write (.verified | not)")
	}
	optional := suffixes[n-1].Optional
	if optional {
		// After a step, ? covers that step alone. Elsewhere it covers the term.
		n--
		if n == 0 || suffixes[n-1].Optional {
			return w.try(nil, p, func(p place) (*query, flow) { return w.term(t, suffixes[:n], p) })
		}
	}
	target, from := w.term(t, suffixes[:n-1], p)
	if index := suffixes[n-1].Index; index != nil {
		return w.index(target, from, index, optional, p)
	}
	return w.step(target, optional, p.from(from), func(p place) (*query, flow) {
		return pipe(w.native("each", (*run).each), iterate), p.in.each()
	})
}

// step pipes target, which is p's input, into what body builds.
func (w *rewriter) step(target *query, optional bool, p place, body func(place) (*query, flow)) (q *query, out flow) {
	if optional {
		q, out = w.try(nil, p, body)
	} else {
		q, out = body(p)
	}
	return pipe(target, q), out
}

// index rewrites target.name, target[key] and target[start:end]. The key is
// worked out from p's input, not from the target.
func (w *rewriter) index(target *query, from flow, index *gojq.Index, optional bool, p place) (*query, flow) {
	if name, ok := fieldName(index); ok {
		return w.step(target, optional, p.from(from), func(p place) (*query, flow) { return w.named(name, p) })
	}
	start := index.Start
	if index.Str != nil {
		start = quote(index.Str)
	}
	known, _ := w.constant(start, p)
	if name, ok := known.(string); ok && !index.IsSlice {
		w.checkField(name, from)
	}
	keys := w.values([]*query{cmp.Or(index.End, null), cmp.Or(start, null)}, p)
	keys[1] = w.memberName(keys[1], from)
	var out flow
	q := withValues(keys, func(values []*query) (q *query) {
		end, start := values[0], values[1]
		q, out = w.step(target, optional, p.from(from), func(p place) (*query, flow) {
			q := pipe(w.native("index", pay(costIndex), start, end), lookup(&gojq.Index{Start: start, End: end, IsSlice: index.IsSlice}))
			elements := from.each()
			switch {
			case index.IsSlice:
				return q, from
			case isLiteral(keys[1]):
				return q, elements
			}
			// The key may turn out to be a name, a slice or an array to look for.
			from.readWhole()
			return q, computed
		})
		return q
	})
	return q, out
}

// named rewrites .name.
func (w *rewriter) named(name string, p place) (*query, flow) {
	q := lookup(&gojq.Index{Start: quote(&gojq.String{Str: name})})
	if p.guarded && !w.isRoot(p.in) {
		q = pipe(w.native("note", pay(costNothing)), q)
	}
	return w.loading(name, p, q), w.field(name, p)
}

// loading decodes the headers, the query or the payload before q, if q may look at them.
func (w *rewriter) loading(name string, p place, q *query) *query {
	if name != "payload" && name != "headers" && name != "query" || !slices.Contains(p.in, w.root) {
		return q
	}
	load := func(r *run) any {
		switch name {
		case "payload":
			r.load(&r.payload)
		case "headers":
			r.load(&r.headers)
		default:
			r.load(&r.query)
		}
		return r.input
	}
	if w.isRoot(p.in) {
		return pipe(w.onRun("input with "+name, load), q)
	}
	return pipe(w.native("load "+name, func(r *run, v, _, _ any) any {
		load(r)
		return v
	}), q)
}

func (w *rewriter) isRoot(f flow) bool { return len(f) == 1 && f[0] == w.root }

func (w *rewriter) field(name string, p place) flow {
	if !p.macro {
		w.checkField(name, p.in)
	}
	return p.in.field(name)
}

// memberName puts the name of a header in lower case, if it is only known at run time.
func (w *rewriter) memberName(name *query, of flow) *query {
	if isLiteral(name) || len(of) != 1 || of[0] == nil || of[0] != w.root.fields["headers"] {
		return name
	}
	return pipe(name, w.native("header name", paid(costCase, func(_ *run, v, _, _ any) any {
		if s, ok := v.(string); ok {
			return strings.ToLower(s)
		}
		return v
	})))
}

// checkField refuses a name that would always give null.
func (w *rewriter) checkField(name string, of flow) {
	lower := strings.ToLower(name)
	if w.isRoot(of) && !slices.Contains(inputFields, name) {
		meant := ".payload" + fieldPath(name)
		if slices.Contains(inputFields, lower) {
			meant = "." + lower
		} else if name == "params" {
			meant = "$params"
		}
		stop("the input has no field %.40q; did you mean %.60s? Its fields are %s", name, meant, strings.Join(inputFields, ", "))
	}
	if headers := w.root.fields["headers"]; headers != nil && slices.Contains(of, headers) && name != lower {
		stop("header names are in lower case; write .headers[%q]", lower)
	}
	w.noteRead(name, of)
}

// noteRead notes a name that is looked for in the headers or the query, and nowhere else.
func (w *rewriter) noteRead(name string, of flow) {
	switch {
	case len(of) != 1 || of[0] == nil:
	case of[0] == w.root && name == "query":
		w.reads = append(w.reads, Read{In: name})
	case of[0] == w.root.fields["headers"]:
		w.reads = append(w.reads, Read{"headers", name})
	case of[0] == w.root.fields["query"]:
		w.reads = append(w.reads, Read{"query", name})
	}
}

// constant returns the value of a string literal, or of a path of names into $params.
func (w *rewriter) constant(q *query, p place) (any, bool) {
	if s, ok := stringLiteral(q); ok {
		return s, true
	}
	if q == nil || q.Term == nil || q.Term.Func == nil || q.Term.Func.Name != "$params" || p.macro {
		return nil, false
	}
	v := w.set.params
	for _, suffix := range q.Term.SuffixList {
		object, ok := v.(map[string]any)
		if !ok || suffix.Index == nil {
			return nil, false
		}
		name, ok := fieldName(suffix.Index)
		if !ok {
			return nil, false
		}
		v = object[name]
	}
	return v, true
}
