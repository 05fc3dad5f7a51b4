// Package predicate runs owners' jq predicates over a delivery.
//
// gojq is the evaluator. Compile rewrites each expression so that only allowed
// operations remain and each pays from a budget before it works, and notes
// which parts of the payload it can read, so that only those are decoded. No
// clock is involved: the same input gets the same answer on a busy machine.
package predicate

import (
	"bytes"
	"fmt"

	"github.com/itchyny/gojq"

	"github.com/switchboard/switchboard/internal/platform/text"
)

const (
	maxExprBytes   = 4 << 10
	maxParamsBytes = 64 << 10
)

// Input is the delivery as expressions see it. Headers is a JSON object with
// lower-case names, and Query is one or nil. Payload is the raw body.
type Input struct {
	Source, Kind, Actor, Subject string
	Verified                     bool
	Headers, Query, Payload      []byte
}

// Error is about the expression at Index, or about the params if Index is -1.
// Message says what to do.
type Error struct {
	Index   int
	Message string
}

func (e *Error) Error() string { return e.Message }

// Set is a compiled list of expressions. It is safe for concurrent use.
type Set struct {
	code       *gojq.Code
	params     any
	paramsSize int
	size       int
	needs      []*need                // what each expression reads
	allNeeds   *need                  // and all of them together
	kinds      [][]string             // what each compares .kind with
	reads      [][]Read               // and names in .headers and .query
	counts     []bool                 // whether each compares numbers
	regexes    map[regexSource]*regex // those known at Compile
}

// Compile checks and compiles exprs. params is a JSON object or nil. The error
// is an *Error.
func Compile(exprs []string, params []byte) (*Set, error) { return compile(exprs, params, false) }

func compile(exprs []string, params []byte, forValues bool) (_ *Set, err error) {
	index := -1
	defer func() {
		if cause := recover(); cause != nil {
			err = &Error{index, refusal(cause)}
		}
	}()
	m := &meter{maxWork: compileWork, maxMemory: compileMemory}
	s := &Set{params: parseParams(m, params), paramsSize: len(params), allNeeds: &need{}, regexes: map[regexSource]*regex{}}
	forParams := m.memory
	w := &rewriter{set: s, meter: m, forValues: forValues, natives: map[string]func(any, []any) any{}}
	var rules []*query
	for index = range exprs {
		rules = append(rules, w.expression(exprs[index]))
		s.needs = append(s.needs, w.root)
		s.kinds = append(s.kinds, w.kinds)
		s.reads = append(s.reads, w.reads)
		s.counts = append(s.counts, w.counts)
		s.allNeeds.merge(w.root)
	}
	s.code = w.link(rules)
	// Params stay whole. Of what compiling takes, up to a quarter does.
	s.size = len(params) + forParams + (m.memory-forParams)/4
	return s, nil
}

// Kinds returns the strings that the expression at index spells out to compare .kind with.
func (s *Set) Kinds(index int) []string { return s.kinds[index] }

// Read is a name that an expression spells out to look for in the "headers" or the "query".
// With no Name, it is that field of the input as a whole.
type Read struct{ In, Name string }

// Reads returns those of the expression at index.
func (s *Set) Reads(index int) []Read { return s.reads[index] }

// Size is about how many bytes the set keeps alive.
func (s *Set) Size() int { return s.size }

func parseParams(m *meter, params []byte) any {
	if len(params) > maxParamsBytes {
		stop("params are %d bytes; keep them to 64 KiB", len(params))
	}
	if len(params) == 0 {
		return emptyObject
	}
	// Decoded strings share the text's bytes, and the caller keeps params.
	v, err := decode(m, text.View(bytes.Clone(params)), everything, m.room())
	if err != nil {
		stop("params must be a JSON object, but the text %v", err)
	}
	if _, ok := v.(map[string]any); !ok {
		stop(`params must be a JSON object, such as {"repo": "acme/api"}, not %s`, gojq.TypeOf(v))
	}
	return v
}

// First returns the index of the first expression that holds, or -1. An
// expression holds if any of its outputs is neither false nor null. A fault is
// an *Error, and stops the search.
//
// Expressions for which skip is true are passed over. heavy is called at most
// twice: before the work becomes expensive, and before it takes much memory. Both may be nil.
func (s *Set) First(in Input, skip func(index int) bool, heavy func(large bool)) (int, error) {
	r := startRun(s, in, skip, heavy)
	defer r.finish()
	switch output, err := r.search(); {
	case err != nil:
		return -1, &Error{r.index, faultMessage(err)}
	case output != nil:
		return r.index, nil
	}
	return -1, nil
}

// halt is the panic that ends a compilation or an evaluation. It is not an
// error value because jq's try and ? could catch one of those.
type halt string

func (h halt) Error() string { return string(h) }

const abandoned halt = "the evaluation was abandoned"

// Abandon ends an evaluation with a fault. Only the function that First or Values calls when it turns heavy may call it.
func Abandon() { panic(abandoned) }

func stop(format string, args ...any) {
	panic(halt(fmt.Sprintf(format, args...)))
}
