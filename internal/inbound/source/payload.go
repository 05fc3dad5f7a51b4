package source

import (
	"encoding/json"
	"mime"
	"net/http"
	"strings"

	"github.com/switchboard/switchboard/internal/platform/text"
)

// These keep a large body of tiny fields, or of characters that grow when they
// are decoded or escaped, from taking many times its size in memory. It stays as it came.
const (
	maxFormFields = 10_000
	maxDerived    = 26 << 20
)

const (
	encodedForm   = "application/x-www-form-urlencoded"
	multipartForm = "multipart/form-data"
)

// Payload returns what an agent should read. That is the body itself, unless it
// is a form or declares another charset than UTF-8. A form becomes a JSON object,
// with an array for a repeated key, and a form whose only field is a JSON object
// named payload, as forges send it, becomes that object. The caller must not
// change the result.
func (s *Source) Payload(h http.Header, body []byte) (payload []byte, derived bool) {
	// No signature covers Content-Type. For a known sender, which sends only UTF-8,
	// its parameters would just be a way to give signed bytes another meaning.
	var params map[string]string
	if contentType := h.Get("Content-Type"); s.Open && strings.Contains(contentType, ";") && contentType != "application/json; charset=utf-8" {
		_, params, _ = mime.ParseMediaType(contentType) // parameters that cannot be read declare nothing
	}
	var f form
	var isFields bool
	if isForm(h) {
		f, isFields = parseForm(text.Body(body), params["charset"])
	} else if s.Open && hasType(h, multipartForm) {
		f, isFields = parseMultipart(body, params["boundary"])
	}
	if values := f.values["payload"]; isFields && len(f.keys) == 1 && len(values) == 1 && firstByte(values[0].text) == '{' {
		if inner := bytesOf(values[0].text); json.Valid(inner) {
			return inner, true
		}
	}
	switch {
	case isFields && f.size <= maxDerived:
		return f.object(), true
	case s.Open:
		return asUTF8(params["charset"], body)
	}
	return body, false
}

// MayDerive reports whether a request's headers ask for a payload that is not its body.
func MayDerive(h http.Header) bool {
	contentType := strings.ToLower(h.Get("Content-Type"))
	return isForm(h) || hasType(h, multipartForm) || strings.Contains(contentType, "xml") ||
		strings.Contains(contentType, "charset") && !strings.HasSuffix(contentType, "utf-8")
}

func isForm(h http.Header) bool { return hasType(h, encodedForm) }

func hasType(h http.Header, want string) bool {
	mediaType, _, _ := strings.Cut(h.Get("Content-Type"), ";")
	return strings.EqualFold(strings.TrimSpace(mediaType), want)
}
