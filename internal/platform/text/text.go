// Package text makes text from senders and agents safe to store and to show.
package text

import (
	"net/url"
	"strings"
	"unicode"
)

const ellipsis = "…"

// Clean returns s as both databases accept it: valid UTF-8 with no NUL.
func Clean(s string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(s, "\uFFFD"), "\x00", "")
}

// Line returns s as one line of at most limit characters, ending in an
// ellipsis if it was cut. Runs of white space become one space. Control and
// direction characters, which could rewrite a terminal or a log, are dropped.
func Line(s string, limit int) string {
	if len(s) <= limit && isPlain(s) {
		return strings.Clone(s) // s may point into a request's buffer; see View
	}
	line := make([]rune, 0, min(len(s), limit, 256))
	gap := false
	for _, r := range s {
		switch {
		case unicode.IsSpace(r):
			gap = len(line) > 0
		case unicode.IsControl(r), r > unicode.MaxASCII && unicode.Is(unicode.Bidi_Control, r), r == '\uFEFF':
		default:
			if gap {
				line, gap = append(line, ' '), false
			}
			line = append(line, r)
			if len(line) > limit {
				return strings.TrimRight(string(line[:limit-1]), " ") + ellipsis
			}
		}
	}
	return string(line)
}

// isPlain reports whether s is visible ASCII with single spaces between, as most text is.
func isPlain(s string) bool {
	for i := range len(s) {
		if s[i] < ' ' || s[i] > '~' || s[i] == ' ' && (i == 0 || i == len(s)-1 || s[i-1] == ' ') {
			return false
		}
	}
	return true
}

// Cut returns at most limit bytes of s, ending at a character boundary and in
// an ellipsis if it was cut.
func Cut(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return wholeRunes(s, limit-len(ellipsis)) + ellipsis
}

// IsLink reports whether s is a web address that can stand in a message as it is.
func IsLink(s string) bool {
	u, err := url.Parse(s)
	return err == nil && isWeb(u) && !strings.Contains(s, " ") && Line(s, len(s)) == s
}

// ParseSite reads a server's address as an operator gives it: an http or https URL
// with no login, query or fragment, so that a path can be added to it and it can be shown.
func ParseSite(s string) (_ *url.URL, ok bool) {
	u, err := url.Parse(s)
	return u, err == nil && isWeb(u) && !strings.ContainsAny(s, "?#")
}

func isWeb(u *url.URL) bool {
	return (u.Scheme == "https" || u.Scheme == "http") && u.Hostname() != "" && u.User == nil
}
