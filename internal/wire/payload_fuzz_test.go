package wire

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

// FuzzRender checks that any payload reaches a client in exactly one form,
// from which nothing is missing.
func FuzzRender(f *testing.F) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	for _, seed := range []string{
		`{"id":1234567890123456789,"html":"<&>"}`, " [1, 2.50]\n", "null", `"quoted"`, "\uFEFF{}", "\uFEFF", `{"a":"\u0000\ud83d"}`,
		"plain text", "a\x00b", "\u2028", `{"cut":`, "{}{}", "caf\xe9", "{\"a\":\"\xff\"}", `["\\","` + strings.Repeat("[", 200) + `"]`,
		nested(MaxDepth), nested(MaxDepth + 1), nested(10_000), `["\"",` + nested(MaxDepth) + `]`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if len(data) == 0 {
			return // an empty payload is never rendered
		}
		var wire bytes.Buffer
		encoder := json.NewEncoder(&wire)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(Render(data)); err != nil || !utf8.Valid(wire.Bytes()) {
			t.Fatalf("it cannot be sent: %v, %q", err, &wire)
		}
		var got struct {
			Payload json.RawMessage `json:"payload"`
			Base64  []byte          `json:"payload_base64"`
		}
		if err := json.Unmarshal(wire.Bytes(), &got); err != nil || (got.Payload == nil) == (got.Base64 == nil) {
			t.Fatalf("want one form, got %q, %v", &wire, err)
		}

		var asSent bytes.Buffer
		isJSON := json.Compact(&asSent, bytes.TrimPrefix(data, []byte("\uFEFF"))) == nil
		switch {
		case !utf8.Valid(data):
			if !bytes.Equal(got.Base64, data) {
				t.Fatalf("binary became %q", &wire)
			}
		case isJSON && fitsAClient(asSent.Bytes()):
			if !bytes.Equal(got.Payload, asSent.Bytes()) {
				t.Fatalf("JSON became %q", &wire)
			}
		case isJSON && depthOf(asSent.Bytes()) <= MaxDepth && bytes.Equal(got.Payload, asSent.Bytes()):
			// A number beyond a float keeps its digits as JSON or as text.
		default:
			var text string
			if err := json.Unmarshal(got.Payload, &text); err != nil || text != string(data) {
				t.Fatalf("text became %q", &wire)
			}
		}
	})
}

func fitsAClient(doc []byte) bool {
	return depthOf(doc) <= MaxDepth && json.Unmarshal(doc, new(any)) == nil
}

// depthOf measures valid JSON with the standard library's tokens.
func depthOf(doc []byte) (deepest int) {
	decoder := json.NewDecoder(bytes.NewReader(doc))
	decoder.UseNumber()
	for depth := 0; ; deepest = max(deepest, depth) {
		switch token, err := decoder.Token(); {
		case err != nil:
			return deepest
		case token == json.Delim('['), token == json.Delim('{'):
			depth++
		case token == json.Delim(']'), token == json.Delim('}'):
			depth--
		}
	}
}
