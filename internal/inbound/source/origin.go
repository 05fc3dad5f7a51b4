package source

import (
	"bytes"
	"cmp"

	"github.com/tidwall/gjson"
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
	o, excerpt := Origin{}, plainExcerpt
	if s, known := Lookup(sourceName); known {
		o.Link = s.Describe(nil, payload).URL
		if s.excerpt != nil {
			excerpt = s.excerpt
		}
	}
	o.Body = excerpt(gjson.Parse(doc))
	return o
}

func excerptAt(paths ...string) func(payload gjson.Result) string {
	return func(payload gjson.Result) string { return firstOf(payload, paths...) }
}

func plainExcerpt(payload gjson.Result) string {
	return cmp.Or(firstOf(payload, "body", "message", "text", "description", "data.body", "data.message"), payload.Raw)
}
