// Package brief picks the part of a payload that an agent needs to start. What it
// keeps stands at the same paths as in the payload. It knows no sender: each
// gives it a Shape.
package brief

import (
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// These stand in a path for each item of a list, and for each member that no other path names.
const (
	eachItem  = "#"
	anyMember = "*"
)

// Shape is the paths that a brief keeps.
type Shape struct {
	Paths []string
	// root is built at the first use, since most commands need no brief.
	root func() *place
}

// Unknown keeps what fits of the top levels.
var Unknown = NewShape(anyMember)

// NewShape takes lists of paths, with white space between them. A path that ends
// at an object or a list keeps what fits of it, unless another path leads further in.
func NewShape(lists ...string) *Shape {
	s := &Shape{Paths: strings.Fields(strings.Join(lists, " "))}
	s.root = sync.OnceValue(s.tree)
	return s
}

func (s *Shape) tree() *place {
	root := &place{}
	for _, path := range s.Paths {
		at := root
		for name := range strings.SplitSeq(path, ".") {
			if at.inner == nil {
				at.inner = map[string]*place{}
			}
			if at.inner[name] == nil {
				at.inner[name] = &place{loose: name == anyMember}
			}
			at = at.inner[name]
		}
		at.ends = true
	}
	return root
}

// place is a step of one or more paths.
type place struct {
	inner map[string]*place
	// ends is set if a path ends here.
	ends bool
	// loose is set if no path names it, so that it may be of no use.
	loose bool
}

// oneLevel takes every member or item of a value at which a path ends.
var oneLevel = &place{inner: map[string]*place{anyMember: {ends: true}, eachItem: {ends: true}}}

// takes reports whether the paths through p can keep anything of a value of this kind.
func (p *place) takes(kind jsontext.Kind) bool {
	switch {
	case p == nil:
		return false
	case p.inner == nil:
		return true
	case kind == '[':
		return p.inner[eachItem] != nil
	case kind == '{':
		return p.inner[eachItem] == nil || len(p.inner) > 1
	}
	return p.ends
}
