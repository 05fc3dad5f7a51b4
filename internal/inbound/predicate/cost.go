package predicate

import (
	"encoding/json"
	"maps"
	"math"
	"math/big"
	"math/bits"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/itchyny/gojq"
)

// A cost pays for one of gojq's operations before it runs. v is the input, and
// a and b are the arguments. Operands of the wrong type cost nothing here: the
// operation fails, and run.caught pays if the expression goes on.
type cost func(m *meter, v, a, b any)

// appendBytes is an element of a growing array, with the scalar behind it.
const appendBytes = 4 * slotBytes

// weight describes a value with its shared parts counted each time.
type weight struct {
	nodes int
	bytes int // of strings, names and numbers
	work  int // to compare it once
}

// weigh pays for one pass over v. It pays as it goes, so a value that is small
// in memory but exponential as a tree ends the walk early.
func (m *meter) weigh(v any) weight {
	before := m.work
	var w weight
	m.walk(v, &w)
	w.work = m.work - before
	return w
}

func (m *meter) walk(v any, w *weight) {
	w.nodes++
	switch v := v.(type) {
	case string:
		w.bytes += len(v)
		m.spend(15 + len(v)/16)
	case json.Number:
		w.bytes += len(v)
		m.spend(numberWork(string(v)))
	case *big.Int:
		digits := v.BitLen() / 3
		w.bytes += digits
		m.spend(500 + digitsWork(digits))
	case []any:
		m.spend(20)
		for _, e := range v {
			m.walk(e, w)
		}
	case map[string]any:
		w.bytes += m.sortKeys(v)
		for _, e := range v {
			m.walk(e, w)
		}
	default:
		m.spend(15)
	}
}

func log2(n int) int { return bits.Len(uint(n)) }

// sortKeys pays for putting an object's names in order, which gojq does
// whenever it reads one whole. It returns their total length.
func (m *meter) sortKeys(object map[string]any) (bytes int) {
	m.spend(200 + len(object)*(100+20*log2(len(object))))
	for name := range object {
		bytes += len(name)
	}
	m.spend(bytes / 16 * (2 + log2(len(object))))
	return bytes
}

// Arithmetic on long integers, and converting them, is at worst quadratic.
func digitsWork(digits int) int { return 20*digits + times(digits, digits)/100 }

// numberWork is for parsing a number, which gojq does at each use.
func numberWork(text string) int {
	work := 150 + digitsWork(len(text))
	if e := strings.IndexAny(text, "eE"); e >= 0 && len(strings.TrimLeft(text[e+1:], "+-")) > 2 || len(text) > 24 {
		work += 25_000 // strconv may fall back on long arithmetic
	}
	return work
}

func costNothing(*meter, any, any, any) {}

func costInput(m *meter, v, _, _ any) { m.weigh(v) }

func costArgument(m *meter, _, a, _ any) { m.weigh(a) }

// costScalar is for one pass over a string or a number.
func costScalar(m *meter, v, _, _ any) {
	switch v := v.(type) {
	case string:
		m.spend(3 * len(v))
	case json.Number, *big.Int:
		m.alloc(m.weigh(v).bytes)
	}
}

func costCase(m *meter, v, _, _ any) {
	s, _ := v.(string)
	m.spend(5 * len(s))
	m.alloc(len(s))
	if !utf8.ValidString(s) {
		m.alloc(8 * len(s)) // each bad byte becomes three, in a growing buffer
	}
}

func costToNumber(m *meter, v, _, _ any) {
	s, _ := v.(string)
	m.spend(3 * len(s))
	m.spend(numberWork(s[:len(s)-len(strings.TrimLeft(s, "0123456789+-.eE"))]))
}

func costDate(m *meter, v, _, _ any) {
	s, _ := v.(string)
	m.spend(2000 + 20*len(s))
	m.alloc(16 * len(s)) // an error quotes all of it
}

func costKeys(m *meter, v, _, _ any) {
	switch v := v.(type) {
	case []any:
		m.alloc(2 * slotBytes * len(v))
	case map[string]any:
		m.sortKeys(v)
		m.alloc(3 * slotBytes * len(v))
	}
}

// costCopy is for a copy of v's top level.
func costCopy(m *meter, v, _, _ any) {
	switch v := v.(type) {
	case string:
		m.alloc(len(v))
	case []any:
		m.alloc(slotBytes * len(v))
	case map[string]any:
		m.sortKeys(v)
		m.alloc(objectBytes + memberBytes*len(v))
	default:
		costScalar(m, v, nil, nil)
	}
}

// elements returns what `.[]` would, in any order.
func (m *meter) elements(v any) []any {
	if object, ok := v.(map[string]any); ok {
		costKeys(m, v, nil, nil)
		return slices.AppendSeq(make([]any, 0, len(object)), maps.Values(object))
	}
	array, _ := v.([]any)
	m.spend(20 * len(array))
	return array
}

func costAdd(m *meter, v, _, _ any) {
	before, longest := m.memory, 0
	all := m.elements(v)
	for _, e := range all {
		work := m.work
		costCopy(m, e, nil, nil)
		switch e.(type) {
		case json.Number, *big.Int:
			longest = max(longest, m.work-work)
		}
	}
	m.spend(times(longest, len(all)))    // one long integer makes every later sum long
	m.alloc(3 * (m.memory - before) / 2) // the result grows by copying
}

func costJoin(m *meter, v, separator, _ any) {
	all := m.elements(v)
	s, _ := separator.(string)
	size := times(len(s), len(all))
	for _, e := range all {
		if s, ok := e.(string); ok {
			size += len(s)
		} else {
			costPrint(m, e, nil, nil)
		}
	}
	m.spend(30 * len(all))
	m.alloc(times(size, 5) / 2)
}

func costFlatten(m *meter, v, depth, _ any) {
	m.weigh(depth)
	m.alloc(3 * slotBytes * m.weigh(v).nodes)
}

// costPrint is for JSON text, in a growing buffer.
func costPrint(m *meter, v, _, _ any) {
	w := m.weigh(v)
	m.spend(100 + 60*w.nodes + 4*w.bytes)
	m.alloc(24*w.nodes + 3*w.bytes)
	m.alloc(3 * 5 * escapes(v))
}

// escapes counts the bytes of v that may each be printed as six.
func escapes(v any) (n int) {
	switch v := v.(type) {
	case string:
		for _, c := range v {
			if c < ' ' || c == '"' || c == '\\' || c == 0x7f || c == utf8.RuneError {
				n++
			}
		}
	case []any:
		for _, e := range v {
			n += escapes(e)
		}
	case map[string]any:
		for name, e := range v {
			n += escapes(name) + escapes(e)
		}
	}
	return n
}

func costToString(m *meter, v, _, _ any) {
	if _, ok := v.(string); !ok {
		costPrint(m, v, nil, nil)
	}
}

// costFormat is for @html and the like, which may make each printed byte six.
func costFormat(m *meter, v, _, _ any) {
	before := m.memory
	costPrint(m, v, nil, nil)
	m.alloc(5 * (m.memory - before))
}

func searchWork(text, part int) int { return text + times(text, part/32) }

// costPairs is for comparing every part of v with every part of a.
func costPairs(m *meter, v, a, _ any) {
	x, y := m.weigh(v), m.weigh(a)
	m.spend(times(x.work, y.nodes) + times(y.work, x.nodes))
}

func costContains(m *meter, v, a, _ any) {
	x, y := m.weigh(v), m.weigh(a)
	m.spend(times(x.work+x.bytes, y.nodes) + times(y.work, x.nodes) + times(x.bytes, y.bytes/32))
}

func costInside(m *meter, v, a, _ any) { costContains(m, a, v, nil) }

// costIndices is for looking for a in an array.
func costIndices(m *meter, v, a, _ any) {
	if array, ok := v.([]any); ok {
		m.alloc(appendBytes * len(array))
		costPairs(m, v, a, nil)
	}
}

func costSplit(m *meter, v, a, _ any) {
	s, _ := v.(string)
	if separator, ok := a.(string); ok {
		m.spend(4 * searchWork(len(s), len(separator)))
		m.alloc(appendBytes * (strings.Count(s, separator) + 1))
	}
}

func costSort(m *meter, v, _, _ any) {
	array, _ := v.([]any)
	rounds := log2(len(array))
	m.spend(times(m.weigh(v).work, 2*rounds) + 2*len(array)*rounds*rounds)
	m.alloc(2 * appendBytes * len(array))
}

// costExtreme is for min and max, which may compare one element with all the others.
func costExtreme(m *meter, v, _, _ any) {
	keys, _ := v.([]any)
	heaviest := 0
	for _, key := range keys {
		heaviest = max(heaviest, m.weigh(key).work)
	}
	m.spend(times(heaviest, len(keys)))
}

// costIndex is for v[a] and v[a:b].
func costIndex(m *meter, v, a, b any) {
	m.weigh(a)
	m.weigh(b)
	if s, ok := v.(string); ok {
		m.spend(6 * len(s))
	} else if _, ok := a.([]any); ok {
		costIndices(m, v, a, nil)
	}
}

func costPlus(m *meter, _, a, b any) {
	costCopy(m, a, nil, nil)
	costCopy(m, b, nil, nil)
}

func costMinus(m *meter, _, a, b any) {
	costPlus(m, nil, a, b)
	if _, ok := a.([]any); ok {
		costPairs(m, a, b, nil)
	}
}

func costMultiply(m *meter, _, a, b any) {
	x, y := m.weigh(a), m.weigh(b)
	if _, ok := b.(string); ok {
		a, b = b, a
	}
	switch a := a.(type) {
	case string:
		if n, _ := gojq.ToFloat64(b); n > 0 {
			m.alloc(times(len(a), int(min(n, math.MaxInt32))))
		}
	case map[string]any: // a deep merge
		m.alloc(objectBytes * (x.nodes + y.nodes))
	default:
		m.alloc(x.bytes + y.bytes)
	}
}

func costDivide(m *meter, _, a, b any) {
	costScalar(m, a, nil, nil)
	costScalar(m, b, nil, nil)
	costSplit(m, a, b, nil)
}

// costCompare is for gojq.Compare, which looks no further than a difference in type.
func costCompare(m *meter, a, b any) {
	if x, ok := a.(string); ok {
		if y, ok := b.(string); ok {
			m.spend(min(len(x), len(y)) / 16)
			return
		}
	}
	same := gojq.TypeOf(a) == gojq.TypeOf(b)
	for _, v := range [...]any{a, b} {
		if _, parsed := v.(json.Number); same || parsed {
			m.weigh(v)
		}
	}
}
