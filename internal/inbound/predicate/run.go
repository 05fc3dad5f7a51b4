package predicate

import (
	"cmp"
	"errors"
	"sync"

	"github.com/switchboard/switchboard/internal/platform/text"
)

// inputFields are the top-level fields of the jq input.
var inputFields = []string{"source", "kind", "verified", "headers", "query", "payload", "actor", "subject"}

// run is the state of one call of First. Rewritten expressions hand it to the
// Go functions that they call.
type run struct {
	meter
	set                     *Set
	skip                    func(index int) bool
	index                   int  // of the current expression
	restart                 bool // gojq is to be started again,
	resumeAt                int  // from this expression
	input                   map[string]any
	headers, query, payload document
	kept                    int    // memory that outlives a restart
	operands                [3]any // of the latest operation that could fail
	regexes                 map[regexSource]*regex
	matcher                 matcher
}

// document is a field of the input that is decoded on first use.
type document struct {
	name, text string
	shared     bool  // decoded for all the expressions
	private    *need // or else for the one with these needs
}

var runs = sync.Pool{New: func() any { return &run{input: map[string]any{}} }}

func startRun(s *Set, in Input, skip func(int) bool, heavy func(large bool)) *run {
	r := runs.Get().(*run)
	r.meter = deliveryMeter(len(in.Payload), len(in.Headers)+len(in.Query)+s.paramsSize, heavy)
	r.set, r.skip = s, skip
	r.headers = document{name: "headers", text: text.View(in.Headers)}
	r.query = document{name: "query", text: cmp.Or(text.View(in.Query), "{}")}
	r.payload = document{name: "payload", text: text.Body(in.Payload)}
	r.input["source"], r.input["verified"] = in.Source, in.Verified
	r.input["kind"], r.input["actor"], r.input["subject"] = orNull(in.Kind), orNull(in.Actor), orNull(in.Subject)
	return r
}

// finish lets go of everything that points into the caller's buffers.
func (r *run) finish() {
	clear(r.input)
	*r = run{input: r.input, matcher: r.matcher}
	runs.Put(r)
}

func orNull(s string) any {
	if s == "" {
		return nil
	}
	return s
}

// search runs expressions until one holds or faults. output is what it held with, or nil.
func (r *run) search() (output any, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = asError(cause)
		}
	}()
	for {
		r.index, r.memory, r.restart = -1, r.kept, false
		v, _ := r.set.code.RunWithContext((*steps)(&r.meter), nil, r.set.params, r).Next()
		if !r.restart {
			err, _ = v.(error)
			return v, err
		}
	}
}

// next moves on to the next expression. It returns its input, or false to skip it.
func (r *run) next() any {
	r.index++
	if r.index < r.resumeAt || r.restart {
		return false
	}
	// What earlier expressions built may linger on gojq's stacks, so only a
	// fresh start gives their memory back.
	if r.memory-r.kept > heavyMemory {
		r.restart, r.resumeAt = true, r.index
		return false
	}
	if r.skip != nil && r.skip(r.index) {
		return false
	}
	r.operands = [3]any{}
	needs := r.set.needs[r.index]
	for _, d := range [...]*document{&r.headers, &r.query, &r.payload} {
		if d.private != nil {
			r.input[d.name] = nil // it was decoded for another expression
		}
		if needs.element() != nil {
			r.load(d)
		}
	}
	return r.input
}

// load puts d into the input. One pass normally serves every expression. If what
// they need together is too large or too deep, each decodes its own part, so
// that a rule never faults for what another reads.
func (r *run) load(d *document) {
	needs := r.set.needs[r.index]
	if d.shared || d.private == needs {
		return
	}
	before := r.memory
	if d.private == nil {
		if v, err := r.decodeDocument(d, r.set.allNeeds, min(r.room(), r.maxMemory/4)); err == nil {
			r.input[d.name], d.shared = v, true
			r.kept += r.memory - before
			return
		}
		r.memory = before
	}
	v, err := r.decodeDocument(d, needs, r.room())
	if err != nil {
		stop("the part of .%s that the expression reads %v; read single fields rather than whole objects", d.name, err)
	}
	r.input[d.name], d.private = v, needs
}

func (r *run) decodeDocument(d *document, root *need, room int) (any, error) {
	if d.text == "" {
		return nil, nil
	}
	v, err := decode(&r.meter, d.text, root.member(d.name), room)
	if errors.Is(err, errNotJSON) {
		return d.text, nil
	}
	return v, err
}
