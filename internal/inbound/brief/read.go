package brief

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// These bound the memory that a payload of millions of tiny values takes.
// No more than that would fit in a brief.
const (
	maxItems   = 100
	maxMembers = 300
)

// value is a part of a payload that a path leads to.
type value struct {
	name string
	kind jsontext.Kind
	// raw points into the payload. It is set where a path ends, and inner elsewhere.
	raw   []byte
	inner []*value
	loose bool
	// more is set if some of its members or items were passed over for their number.
	more bool

	// kept is set once it has room, and encoded is then a scalar's JSON.
	kept    bool
	encoded []byte
}

// reader walks once over JSON, and copies none of it.
type reader struct {
	*jsontext.Decoder
	data, name []byte
	// known is set once a path has named one of the members.
	known bool
	err   error
}

func newReader(data []byte) *reader {
	// The decoder reads a Buffer in place.
	return &reader{data: data, Decoder: jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))}
}

// whole returns the next value as it was sent, or nil after an error.
func (r *reader) whole() []byte {
	raw, err := r.ReadValue()
	if err != nil {
		r.err = err
		return nil
	}
	end := int(r.InputOffset())
	return r.data[end-len(raw) : end]
}

// read returns the next value, which p takes. After an error it has what came before.
func (r *reader) read(p *place) *value {
	v := &value{kind: r.PeekKind(), loose: p.loose}
	if p.inner == nil || v.kind != '{' && v.kind != '[' {
		v.raw = r.whole()
		return v
	}
	_, r.err = r.ReadToken()
	if v.kind == '{' {
		r.members(v, p)
	} else {
		r.items(v, p.inner[eachItem])
	}
	if r.err == nil {
		_, r.err = r.ReadToken()
	}
	return v
}

// items stops keeping them at the first that it can't, so that each has its own index.
func (r *reader) items(list *value, p *place) {
	for r.err == nil && r.PeekKind() != ']' {
		if list.more || len(list.inner) == maxItems || !p.takes(r.PeekKind()) {
			list.more = true
			r.whole()
		} else if item := r.read(p); r.err == nil {
			list.inner = append(list.inner, item)
		}
	}
}

// members lets the last of a name win, as rules do. It leaves out those that say nothing.
func (r *reader) members(object *value, p *place) {
	index := map[string]int{}
	for r.err == nil && r.PeekKind() != '}' {
		r.name = appendText(r.name[:0], r.whole(), maxWord)
		at, kind := p.inner[string(r.name)], r.PeekKind()
		r.known = r.known || at != nil
		if !at.takes(kind) {
			at = p.inner[anyMember]
		}
		i, again := index[string(r.name)]
		if again {
			object.inner[i] = nil
		}
		tooMany := at != nil && (len(r.name) > maxWord || !again && len(index) >= maxMembers && at == p.inner[anyMember])
		if r.err != nil || at == nil || kind == 'n' || tooMany {
			object.more = object.more || tooMany
			r.whole()
			continue
		}
		name := string(r.name)
		if !again {
			i, index[name], object.inner = len(index), len(index), append(object.inner, nil)
		}
		if member := r.read(at); member.raw != nil || len(member.inner) > 0 {
			member.name, object.inner[i] = name, member
		}
	}
	object.inner = slices.DeleteFunc(object.inner, func(v *value) bool { return v == nil })
}

// appendText appends the text of a JSON string: all of it, or else more than limit bytes.
func appendText(dst, quoted []byte, limit int) []byte {
	const longestEscape = len(`\u0000`)
	// The error says only that the string breaks off, or that a character was replaced.
	dst, _ = jsontext.AppendUnquote(dst, quoted[:min(len(quoted), longestEscape*(limit+4))])
	return dst
}
