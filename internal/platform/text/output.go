package text

import (
	"regexp"
	"strings"
	"unicode"
)

// styling is a terminal's control sequences for colour and the cursor. Up to three
// digits at a time is all that those need, and leaves no room to hide anything in.
var styling = regexp.MustCompile(`\x1b\[\??(\d{0,3};){0,10}\d{0,3}[A-HJKhlm]`)

// Output makes a part of a program's output safe for a terminal or a page. Colours
// go, a line that would be overwritten stays, and any other control character is marked.
func Output(s string) string {
	// A part may end between the two characters that end a line.
	s = strings.ReplaceAll(strings.TrimSuffix(styling.ReplaceAllString(s, ""), "\r"), "\r\n", "\n")
	return Reveal(strings.Map(func(r rune) rune {
		switch {
		case r == '\r':
			return '\n'
		case Steers(r):
			return unicode.ReplacementChar
		}
		return r
	}, s))
}
