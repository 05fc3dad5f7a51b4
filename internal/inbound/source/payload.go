package source

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/switchboard/switchboard/internal/platform/text"
)

// These keep a large body of tiny fields, or of characters that JSON must
// escape, from taking many times its size in memory. Such a form stays text.
const (
	maxFormFields = 10_000
	maxFormJSON   = 26 << 20
)

// Payload returns what an agent should read. That is the body itself, unless it
// is a form: a form becomes a JSON object, with an array for a repeated key,
// and a form whose only field is a JSON object named payload, as forges send
// it, becomes that object. The caller must not change the result.
func (s *Source) Payload(h http.Header, body []byte) (payload []byte, derived bool) {
	if !isForm(h) {
		return body, false
	}
	f, ok := parseForm(text.Body(body))
	if !ok {
		return body, false
	}
	if values := f.values["payload"]; len(f.keys) == 1 && len(values) == 1 && firstByte(values[0]) == '{' {
		if inner := bytesOf(values[0]); json.Valid(inner) {
			return inner, true
		}
	}
	size := f.jsonSize()
	if size > maxFormJSON {
		return body, false
	}
	return f.appendJSON(make([]byte, 0, size)), true
}

func isForm(h http.Header) bool {
	mediaType, _, _ := strings.Cut(h.Get("Content-Type"), ";")
	return strings.EqualFold(strings.TrimSpace(mediaType), "application/x-www-form-urlencoded")
}

// form keeps its keys in the order in which they were sent.
type form struct {
	keys   []string
	values map[string][]string
}

// parseForm is stricter about keys than a form parser need be. curl -d labels
// everything as a form, so the label proves little, and JSON, XML and prose
// give themselves away by what stands before the first equals sign.
func parseForm(body string) (form, bool) {
	if firstByte(body) == '[' || !strings.Contains(body, "=") || strings.Count(body, "&") >= maxFormFields {
		return form{}, false
	}
	f := form{values: map[string][]string{}}
	for field := range strings.SplitSeq(body, "&") {
		if field == "" {
			continue
		}
		rawKey, rawValue, _ := strings.Cut(field, "=")
		if rawKey == "" || strings.ContainsAny(rawKey, " \t\r\n\"{}<>?") {
			return form{}, false
		}
		key, keyOK := unescapeField(rawKey)
		value, valueOK := unescapeField(rawValue)
		if !keyOK || !valueOK {
			return form{}, false
		}
		if f.values[key] == nil {
			f.keys = append(f.keys, key)
		}
		f.values[key] = append(f.values[key], value)
	}
	return f, true
}

// unescapeField refuses bare control bytes: they mark binary data, and each
// would grow sixfold as JSON.
func unescapeField(raw string) (string, bool) {
	for i := range len(raw) {
		if c := raw[i]; c < ' ' && c != '\t' && c != '\r' && c != '\n' {
			return "", false
		}
	}
	s, err := url.QueryUnescape(raw)
	return s, err == nil && utf8.ValidString(s)
}

// jsonSize is at least the length of the form as JSON.
func (f form) jsonSize() int {
	size := len("{}")
	for key, values := range f.values {
		for _, s := range append(values, key) {
			size += len(s) + len(`"":[]`)
			for i := range len(s) {
				if c := s[i]; c == '"' || c == '\\' || c == '\n' {
					size++
				} else if c < ' ' {
					size += len(`u0000`)
				}
			}
		}
	}
	return size
}

func (f form) appendJSON(dst []byte) []byte {
	dst = append(dst, '{')
	for i, key := range f.keys {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(appendQuoted(dst, key), ':')
		values := f.values[key]
		if len(values) == 1 {
			dst = appendQuoted(dst, values[0])
			continue
		}
		dst = append(dst, '[')
		for j, value := range values {
			if j > 0 {
				dst = append(dst, ',')
			}
			dst = appendQuoted(dst, value)
		}
		dst = append(dst, ']')
	}
	return append(dst, '}')
}
