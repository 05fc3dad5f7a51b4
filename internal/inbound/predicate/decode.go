package predicate

import (
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/switchboard/switchboard/internal/platform/text"
)

// This file and scan.go are a JSON parser of our own, which builds only what the
// rules read. With jsontext in its place, each delivery measured 10% slower.

const maxDepth = 100

// What Go spends on the parts of a value, in bytes.
const (
	slotBytes   = 16  // an interface, or the string header behind one
	objectBytes = 352 // a map of up to eight members
	memberBytes = 96  // each further member, with the map's growth
)

var (
	errNotJSON  = errors.New("is not valid JSON")
	errTooDeep  = errors.New("is nested deeper than 100 levels")
	errTooLarge = errors.New("needs too much memory")
)

// gojq never changes a value in place, so these can be shared.
var emptyObject, emptyArray any = map[string]any{}, []any{}

type decoder struct {
	scanner
	meter *meter
	room  int
	stack []any // elements of the open arrays, so that each is allocated once
	err   error
}

// decode checks all of text, and builds the part that n asks for in at most
// room bytes.
func decode(m *meter, text string, n *need, room int) (any, error) {
	m.spend(2 * len(text))
	d := decoder{scanner: scanner{text: text}, meter: m, room: room}
	v := d.value(n, 0)
	if d.err != nil && !errors.Is(d.err, errNotJSON) {
		// The limits are on JSON, and the rest may show that this is none.
		m.spend(2 * len(text))
		d.pos = 0
		if !d.skip() {
			return nil, errNotJSON
		}
	}
	if !d.atEnd() {
		return nil, errNotJSON
	}
	return v, d.err
}

func (d *decoder) expect(ok bool) bool {
	if !ok && d.err == nil {
		d.err = errNotJSON
	}
	return d.err == nil
}

func (d *decoder) alloc(bytes int) bool {
	d.room -= bytes
	if d.room < 0 && d.err == nil {
		d.err = errTooLarge
	}
	if d.err == nil {
		d.meter.alloc(bytes)
	}
	return d.err == nil
}

func (d *decoder) value(n *need, depth int) any {
	if n == nil {
		d.expect(d.skip())
		return nil
	}
	d.meter.spend(40)
	c := d.peek()
	switch {
	case c != '{' && c != '[':
		return d.leaf(c)
	case depth == maxDepth:
		d.err = errTooDeep
		return nil
	case c == '{':
		return d.object(n, depth+1)
	default:
		return d.array(n.element(), depth+1)
	}
}

func (d *decoder) leaf(c byte) any {
	if c == '"' {
		raw, escaped, ok := d.quoted()
		if !d.expect(ok) || !d.alloc(slotBytes) {
			return nil
		}
		return d.unquote(raw, escaped)
	}
	start := d.pos
	if !d.expect(d.scalar(c)) || c == 'n' {
		return nil
	}
	if c == 't' || c == 'f' {
		return c == 't'
	}
	d.alloc(slotBytes)
	number := d.text[start:d.pos]
	if len(number) < 19 && c != '-' && !strings.ContainsAny(number, ".eE") {
		if i, err := strconv.Atoi(number); err == nil {
			return i
		}
	}
	return json.Number(number) // keeps every digit
}

func (d *decoder) object(n *need, depth int) any {
	d.pos++
	if d.take('}') {
		return emptyObject
	}
	var members map[string]any
	for more := true; more; more = d.take(',') {
		raw, escaped, ok := d.key()
		if !d.expect(ok) {
			return nil
		}
		name := d.unquote(raw, escaped)
		wanted := n.member(name)
		v := d.value(wanted, depth)
		if wanted != nil {
			if members == nil && d.alloc(objectBytes) {
				members = map[string]any{}
			}
			if len(members) == 8 {
				d.alloc(4 * memberBytes)
			}
			if d.err == nil && (len(members) < 8 || d.alloc(memberBytes)) {
				members[name] = v
			}
		}
	}
	d.expect(d.take('}'))
	if members == nil {
		return emptyObject
	}
	return members
}

func (d *decoder) array(each *need, depth int) any {
	if each == nil {
		d.expect(d.skip())
		return emptyArray
	}
	d.pos++
	if d.take(']') {
		return emptyArray
	}
	start := len(d.stack)
	for more := true; more; more = d.take(',') {
		v := d.value(each, depth)
		if size := max(8, 2*len(d.stack)); len(d.stack) == cap(d.stack) && d.alloc(size*slotBytes) {
			d.stack = append(make([]any, 0, size), d.stack...)
		}
		if d.err != nil {
			return nil
		}
		d.stack = append(d.stack, v)
	}
	elements := d.stack[start:]
	d.stack = d.stack[:start]
	if !d.expect(d.take(']')) || !d.alloc((len(elements)+2)*slotBytes) {
		return nil
	}
	return slices.Clone(elements)
}

func (d *decoder) unquote(raw string, escaped bool) string {
	if !escaped || !d.alloc(len(raw)) {
		return raw
	}
	d.meter.spend(30 + 3*len(raw))
	out := make([]byte, 0, len(raw))
	for {
		i := strings.IndexByte(raw, '\\')
		if i < 0 {
			return text.View(append(out, raw...))
		}
		r, size := escape(raw[i:])
		out, raw = append(out, raw[:i]...), raw[i+size:]
		if utf16.IsSurrogate(r) {
			low, size := escape(raw)
			r = utf16.DecodeRune(r, low)
			if r != utf8.RuneError {
				raw = raw[size:]
			}
		}
		out = utf8.AppendRune(out, r)
	}
}
