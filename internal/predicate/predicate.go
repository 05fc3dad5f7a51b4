// Package predicate runs owners' jq predicates over a delivery.
package predicate

import (
	"encoding/json"

	"github.com/itchyny/gojq"
)

// Input is the delivery as expressions see it.
type Input struct {
	Source, Kind, Actor, Subject string
	Verified                     bool
	Headers, Payload             []byte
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
	codes  []*gojq.Code
	params map[string]any
}

// Compile checks and compiles exprs. params is a JSON object or nil. The error is an *Error.
func Compile(exprs []string, params []byte) (*Set, error) {
	s := &Set{params: map[string]any{}}
	if len(params) > 0 && json.Unmarshal(params, &s.params) != nil {
		return nil, &Error{-1, "params must be a JSON object"}
	}
	for i, src := range exprs {
		q, err := gojq.Parse(src)
		if err != nil {
			return nil, &Error{i, err.Error()}
		}
		code, err := gojq.Compile(q, gojq.WithVariables([]string{"$params"}))
		if err != nil {
			return nil, &Error{i, err.Error()}
		}
		s.codes = append(s.codes, code)
	}
	return s, nil
}

// First returns the index of the first expression that holds, or -1. skip and
// heavy may be nil. A fault is an *Error, and stops the search.
func (s *Set) First(in Input, skip func(index int) bool, _ func()) (int, error) {
	root := map[string]any{"source": in.Source, "verified": in.Verified}
	for name, text := range map[string]string{"kind": in.Kind, "actor": in.Actor, "subject": in.Subject} {
		if text != "" {
			root[name] = text
		}
	}
	for name, raw := range map[string][]byte{"headers": in.Headers, "payload": in.Payload} {
		var v any
		if len(raw) > 0 && json.Unmarshal(raw, &v) != nil {
			v = string(raw)
		}
		root[name] = v
	}
	for i, code := range s.codes {
		if skip != nil && skip(i) {
			continue
		}
		outputs := code.Run(root, s.params)
		for v, ok := outputs.Next(); ok; v, ok = outputs.Next() {
			if err, failed := v.(error); failed {
				return -1, &Error{i, err.Error()}
			}
			if v != nil && v != false {
				return i, nil
			}
		}
	}
	return -1, nil
}
