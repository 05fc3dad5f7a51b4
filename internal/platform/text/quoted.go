package text

import "unicode/utf8"

// CutMark ends a text that was cut short for a model, which could take a bare ellipsis for the writer's.
const CutMark = "…[cut]"

// QuotedSize is the most bytes that valid UTF-8 takes as a JSON string.
func QuotedSize(s string) int {
	size := len(`""`)
	for i := range len(s) {
		size += escapedSize(s[i])
	}
	return size
}

func escapedSize(c byte) int {
	switch {
	case c == '"', c == '\\', c == '\n', c == '\r', c == '\t':
		return len(`\n`)
	case c < ' ':
		return len(`\u0000`)
	}
	return 1
}

// FitQuoted returns the longest start of s that takes at most size bytes as a
// JSON string, and ends with a whole character.
func FitQuoted(s string, size int) string {
	size -= len(`""`)
	for end := range len(s) {
		size -= escapedSize(s[end])
		if size < 0 {
			return wholeRunes(s, end)
		}
	}
	return s
}

func wholeRunes(s string, end int) string {
	for end > 0 && end < len(s) && !utf8.RuneStart(s[end]) {
		end--
	}
	return s[:end]
}

// Shorten returns s within limit bytes, and within quotedLimit as a JSON string.
// It ends in CutMark if it was cut, and both limits must have room for that.
func Shorten(s string, limit, quotedLimit int) string {
	if len(s) <= limit && QuotedSize(s) <= quotedLimit {
		return s
	}
	return FitQuoted(wholeRunes(s, min(len(s), limit-len(CutMark))), quotedLimit-len(CutMark)) + CutMark
}
