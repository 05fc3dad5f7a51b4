package predicate

import "slices"

// need says how much of a value expressions can observe. The zero need is the
// value's type, and the value itself if it is a scalar.
type need struct {
	whole  bool
	each   *need // every element or member
	fields map[string]*need
	sizes  uint64 // a bit per length of a name in fields, which rules out most keys unhashed

	// built is set for an array that the expression builds: what it holds.
	built flow
}

var everything = &need{whole: true}

func sizeBit(name string) uint64 { return 1 << (len(name) % 64) }

func (n *need) field(name string) *need {
	if n.fields[name] == nil {
		if n.fields == nil {
			n.fields = map[string]*need{}
		}
		n.fields[name] = &need{}
		n.sizes |= sizeBit(name)
	}
	return n.fields[name]
}

func (n *need) all() *need {
	if n.each == nil {
		n.each = &need{}
	}
	return n.each
}

func (n *need) merge(other *need) {
	n.whole = n.whole || other.whole
	if other.each != nil {
		n.all().merge(other.each)
	}
	for name, field := range other.fields {
		n.field(name).merge(field)
	}
}

// element returns what is needed of an array's elements, or nil for nothing.
func (n *need) element() *need {
	if n.whole {
		return everything
	}
	return n.each
}

// member returns what is needed of an object's member, or nil for nothing.
func (n *need) member(name string) *need {
	each := n.element()
	if n.sizes&sizeBit(name) == 0 {
		return each
	}
	switch field := n.fields[name]; {
	case field == nil:
		return each
	case each == nil || !each.whole && each.each == nil && each.fields == nil:
		return field
	default:
		// Merging the two ahead of time could take exponential space.
		return everything
	}
}

// flow lists the places in the input that a value may come from. A nil entry
// stands for a value that needs nothing more from the input.
type flow []*need

var computed = flow{nil}

// maxFlow keeps `(.a,.b) | (.a,.b) | …` from doubling the analysis each time.
const maxFlow = 8

func (f flow) or(other flow) flow {
	f = slices.Clip(f)
	for _, n := range other {
		if !slices.Contains(f, n) {
			f = append(f, n)
		}
	}
	if len(f) > maxFlow {
		f.readWhole()
		return computed
	}
	return f
}

func (f flow) readWhole() {
	for _, n := range f {
		if n != nil && !n.whole {
			n.whole = true
			n.built.readWhole()
		}
	}
}

func (f flow) field(name string) flow {
	return f.follow(func(n *need) flow { return flow{n.field(name)} })
}

func (f flow) each() flow {
	return f.follow(func(n *need) flow {
		if n.built != nil {
			return n.built
		}
		return flow{n.all()}
	})
}

func (f flow) follow(step func(*need) flow) (out flow) {
	for _, n := range f {
		if n == nil {
			out = out.or(computed)
		} else {
			out = out.or(step(n))
		}
	}
	return out
}
