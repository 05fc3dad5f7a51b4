package brief

import (
	"bytes"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// MaxText is how many bytes of what people wrote a brief keeps, in all.
	MaxText = 8 << 10
	// MaxSize is the most bytes that a brief takes as JSON.
	MaxSize = 12 << 10
	// minSize leaves room for a word and its mark.
	minSize = 1 << 10
)

// Of returns the brief of a payload, as JSON of at most size bytes, and whether
// anything was cut to fit. It shares no memory with the payload. Text that is
// not JSON gives its start as a string, and other bytes give nil.
func (s *Shape) Of(payload []byte, size int) (brief []byte, cut bool) {
	root := s.read(bytes.TrimPrefix(payload, []byte("\uFEFF")))
	if root == nil {
		return nil, false
	}
	size = min(max(size, minSize), MaxSize)
	f := fitting{size: size}
	f.fit(root)
	if !root.kept {
		return nil, false
	}
	return root.appendTo(make([]byte, 0, f.used)), f.cut
}

func (s *Shape) read(payload []byte) *value {
	r := newReader(payload)
	root := r.read(s.root())
	if r.err == nil {
		if _, err := r.ReadToken(); !errors.Is(err, io.EOF) {
			r.err = errors.New("more follows")
		}
	}
	open := s.root().inner[anyMember] != nil
	switch {
	case r.known && !open: // even if it broke off, since its start as text could hold what the paths leave out
		return root
	case r.err != nil:
		return plainText(payload)
	case open && root.kind == '{':
		return root
	}
	return &value{kind: root.kind, raw: bytes.TrimSpace(payload), loose: true}
}

// plainText returns more of the start than fits, or nil if it is not text. A few
// stray bytes pass, as text in a legacy encoding has them.
func plainText(payload []byte) *value {
	start := payload[:min(len(payload), MaxText+1)]
	if len(start) == 0 || bytes.IndexByte(start, 0) >= 0 || 4*len(bytes.ToValidUTF8(start, nil)) < 3*len(start) {
		return nil
	}
	return &value{kind: '"', raw: appendQuoted(nil, start)}
}

func (v *value) appendTo(dst []byte) []byte {
	if v.encoded != nil {
		return append(dst, v.encoded...)
	}
	dst = append(dst, byte(v.kind))
	empty := len(dst)
	for _, inner := range v.inner {
		if !inner.kept {
			continue
		}
		if len(dst) > empty {
			dst = append(dst, ',')
		}
		if v.kind == '{' {
			dst = append(appendQuoted(dst, []byte(inner.name)), ':')
		}
		dst = inner.appendTo(dst)
	}
	if v.kind == '{' {
		return append(dst, '}')
	}
	return append(dst, ']')
}

func appendQuoted(dst, text []byte) []byte {
	dst, _ = jsontext.AppendQuote(dst, text) // its error says only that a character was replaced
	return dst
}
