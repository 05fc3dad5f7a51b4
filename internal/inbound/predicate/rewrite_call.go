package predicate

import (
	"strconv"
	"strings"

	"github.com/itchyny/gojq"
)

// call rewrites a function call, a @format or a variable.
func (w *rewriter) call(f *gojq.Func, p place) (*query, flow) {
	if b := p.names.find(f.Name); b != nil && b.arg != nil {
		caller := b.caller
		caller.in, caller.guarded = p.in, p.guarded
		return w.query(b.arg, caller)
	} else if b != nil {
		return invoke(f.Name), b.flow
	}
	if strings.HasPrefix(f.Name, "_") && !p.macro {
		panic(refusedCall(f))
	}
	signature := f.Name + "/" + strconv.Itoa(len(f.Args))
	if body := macros[signature]; body != nil {
		inside := p
		inside.macro, inside.names = true, nil
		for i, arg := range f.Args {
			inside.names = &binding{name: "fg"[i : i+1], outer: inside.names, arg: arg, caller: p}
		}
		return w.query(body, inside)
	}
	switch signature {
	case "empty/0":
		return invoke(f.Name), nil
	case "type/0":
		return invoke(f.Name), computed
	case "first/1", "last/1":
		w.meter.alloc(callBytes)
		outputs, from := w.query(f.Args[0], p)
		return invoke(f.Name, outputs), from
	case "limit/2":
		if count := plain(f.Args[0]); count == nil || count.Type != gojq.TermTypeNumber || len(count.Number) > 9 {
			stop("limit needs a plain number, as in limit(3; .payload.commits[])")
		}
		outputs, from := w.query(f.Args[1], p)
		return invoke(f.Name, f.Args[0], outputs), from
	case "test/1", "test/2":
		return w.test(f.Args, p), computed
	case "fromjson/0":
		return w.native(signature, (*run).fromJSON), computed
	case "_string_index/1":
		return w.native(signature, (*run).stringIndex, w.value(f.Args[0], p)), computed
	case "add/0":
		p.in.readWhole()
		return pipe(w.native(signature, paid(costAdd, (*run).beforeAdd)), invoke(f.Name)), computed
	}
	if fn := replaced[signature]; fn != nil {
		p.in.readWhole()
		return w.native(signature, fn, w.values(f.Args, p)...), computed
	}
	if metered[signature] == nil {
		panic(refusedCall(f))
	}
	return w.metered(f, signature, p), computed
}

func (w *rewriter) metered(f *gojq.Func, signature string, p place) *query {
	args := w.values(f.Args, p)
	if f.Name == "has" {
		if name, ok := stringLiteral(args[0]); ok {
			w.noteRead(name, p.in)
		}
		args[0] = w.memberName(args[0], p.in)
	}
	q := withValues(args, func(values []*query) *query {
		call := invoke(f.Name, values...)
		if strings.HasPrefix(f.Name, "@") {
			call = &query{Term: &gojq.Term{Type: gojq.TermTypeFormat, Format: f.Name}}
		}
		return pipe(w.native(signature, pay(metered[signature]), values...), call)
	})
	switch f.Name {
	case "has":
		if name, ok := stringLiteral(args[0]); ok {
			w.field(name, p)
			return w.loading(name, p, q)
		}
		p.in.each()
	case "length", "keys":
		p.in.each()
	default:
		p.in.readWhole()
	}
	return q
}

// test compiles the pattern now if it is known, so that a bad one is refused.
func (w *rewriter) test(args []*query, p place) *query {
	pattern, known := w.constant(args[0], p)
	flags, flagsQuery := any(nil), null
	if len(args) == 2 {
		var flagsKnown bool
		flags, flagsKnown = w.constant(args[1], p)
		known, flagsQuery = known && flagsKnown, args[1]
	}
	// A param that is missing may be tested for before it is used.
	if known && pattern != nil {
		src, err := regexArguments(pattern, flags)
		if err == nil && w.set.regexes[src] == nil {
			w.set.regexes[src], err = compileRegex(w.meter, src)
		}
		if err != nil {
			stop("%v", err)
		}
	}
	return w.native("test", (*run).test, w.value(flagsQuery, p), w.value(args[0], p))
}
