package source

import "github.com/switchboard/switchboard/internal/inbound/brief"

// Brief returns the brief of a payload from the named source, as brief.Shape.Of
// does. Work that an owner added has no source, and so no known shape.
func Brief(name string, payload []byte, size int) (_ []byte, cut bool) {
	if s, ok := Lookup(name); ok {
		return s.Brief.Of(payload, size)
	}
	return brief.Unknown.Of(payload, size)
}
