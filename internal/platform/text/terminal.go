package text

import (
	"fmt"
	"strings"
	"unicode"
)

// Steers reports whether a character could do more to a terminal than be shown.
func Steers(r rune) bool {
	return r != '\n' && r != '\t' && unicode.IsControl(r) || r > unicode.MaxASCII && unicode.Is(unicode.Bidi_Control, r)
}

// EscapeControls spells out the control characters that JSON allows bare in a
// string, such as the one-character CSI. The value stays the same.
func EscapeControls(doc []byte) string {
	var out strings.Builder
	for _, r := range string(doc) {
		if r > ' ' && Steers(r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
