package source

import (
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/switchboard/switchboard/internal/platform/text"
)

// form is the fields of a form or a query, with its keys in the order in which they were sent.
type form struct {
	keys   []string
	values map[string][]formValue
	// size is at least the length of the fields as JSON.
	size int
}

// formValue is valid UTF-8.
type formValue struct {
	text   string
	isJSON bool
}

func (v formValue) size() int {
	if v.isJSON {
		return len(v.text)
	}
	return text.QuotedSize(v.text)
}

func (f *form) add(key string, value formValue) {
	if f.values == nil {
		f.values = map[string][]formValue{}
	}
	if f.values[key] == nil {
		f.keys = append(f.keys, key)
		f.size += text.QuotedSize(key) + len(":[]")
	}
	f.values[key] = append(f.values[key], value)
	f.size += value.size() + len(",")
}

// parseForm is stricter about keys than a form parser need be. curl -d labels
// everything as a form, so the label proves little, and JSON, XML and prose
// give themselves away by what stands before the first equals sign.
func parseForm(body, charset string) (f form, ok bool) {
	if firstByte(body) == '[' || !strings.Contains(body, "=") || strings.Count(body, "&") >= maxFormFields {
		return form{}, false
	}
	// A form escapes its own white space, so any at the end is from echo or an editor.
	for field := range strings.SplitSeq(strings.TrimRight(body, " \t\r\n"), "&") {
		if field == "" {
			continue
		}
		rawKey, rawValue, _ := strings.Cut(field, "=")
		if rawKey == "" || strings.ContainsAny(rawKey, " \t\r\n\"{}<>?") {
			return form{}, false
		}
		key, keyOK := unescapeField(rawKey, charset)
		value, valueOK := unescapeField(rawValue, charset)
		if !keyOK || !valueOK {
			return form{}, false
		}
		f.add(key, formValue{text: value})
	}
	return f, true
}

// unescapeField refuses bare control bytes: they mark binary data, and each
// would grow sixfold as JSON.
func unescapeField(raw, charset string) (string, bool) {
	for i := range len(raw) {
		if c := raw[i]; c < ' ' && c != '\t' && c != '\r' && c != '\n' {
			return "", false
		}
	}
	s, err := url.QueryUnescape(raw)
	if charsetNamed(charset) != nil {
		decoded, _ := asUTF8(charset, bytesOf(s))
		s = text.View(decoded)
	}
	return s, err == nil && utf8.ValidString(s)
}

// object returns the fields as JSON.
func (f form) object() []byte {
	dst := append(make([]byte, 0, f.size+len("{}")), '{')
	for i, key := range f.keys {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(appendQuoted(dst, key), ':')
		values := f.values[key]
		if len(values) > 1 {
			dst = append(dst, '[')
		}
		for j, value := range values {
			if j > 0 {
				dst = append(dst, ',')
			}
			if value.isJSON {
				dst = append(dst, value.text...)
			} else {
				dst = appendQuoted(dst, value.text)
			}
		}
		if len(values) > 1 {
			dst = append(dst, ']')
		}
	}
	return append(dst, '}')
}
