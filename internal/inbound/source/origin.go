package source

import (
	"bytes"
	"cmp"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/platform/text"
)

// Origin is what a delivery is about, for a message to a person.
type Origin struct {
	// Link is where it happened, if the sender says.
	Link string
	// Body is what was written there. It is the sender's text, as sent.
	Body string
}

// OriginOf reads a payload, which may be cut short. sourceName is empty for
// work that came through no webhook.
func OriginOf(sourceName string, payload []byte) Origin {
	doc := string(bytes.TrimPrefix(payload, []byte("\uFEFF")))
	if firstByte(doc) != '{' {
		if looksBinary(doc) {
			return Origin{}
		}
		return Origin{Body: doc}
	}
	root := gjson.Parse(doc)
	if s, known := Lookup(sourceName); known && s.origin != nil {
		o := s.origin(root)
		if !text.IsLink(o.Link) {
			o.Link = ""
		}
		return o
	}
	return plainOrigin(root)
}

func plainOrigin(payload gjson.Result) Origin {
	return Origin{Body: cmp.Or(firstOf(payload, "body", "message", "text", "description", "data.body", "data.message"), payload.Raw)}
}
