package text

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	nonJoiner = '\u200C'
	joiner    = '\u200D'
	// tagBase plus an ASCII character is the tag that stands for it.
	tagBase = 0xE0000
)

var (
	// joining is the scripts whose spelling takes a joiner or a non-joiner.
	joining = []*unicode.RangeTable{
		unicode.Arabic, unicode.Syriac, unicode.Nko, unicode.Mongolian, unicode.Devanagari, unicode.Bengali, unicode.Gurmukhi, unicode.Gujarati,
		unicode.Oriya, unicode.Tamil, unicode.Telugu, unicode.Kannada, unicode.Malayalam, unicode.Sinhala, unicode.Myanmar, unicode.Khmer,
	}
	// unspaced is the scripts that may end a word with a zero-width space.
	unspaced = []*unicode.RangeTable{unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar}
	// flags is the only uses of tags that Unicode recommends. Any other tags
	// after a black flag look like the flag alone.
	flags = []string{flag("gbeng"), flag("gbsct"), flag("gbwls")}
)

func flag(region string) string {
	return "🏴" + strings.Map(func(r rune) rune { return tagBase + r }, region+"\x7f")
}

// invisible reports whether a character may take no room on a screen: Unicode's
// default-ignorable and format characters, and controls other than white space.
func invisible(r rune) bool {
	if r < '\u00AD' {
		return unicode.IsControl(r) && r != '\n' && r != '\t' && r != '\r'
	}
	return unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) &&
		!unicode.Is(unicode.Prepended_Concatenation_Mark, r)
}

func pictorial(r rune) bool {
	return r >= '©' && unicode.In(r, unicode.So, unicode.Sk) || strings.ContainsRune("‼⁉ℹ↔⤴⤵◻◼◽◾〰〽", r) ||
		r >= 0x1F000 && r <= 0x1FAFF // this takes in emoji that are newer than Go's tables
}

// spells reports whether the invisible character r is ordinary spelling between
// its neighbours. Two in a row never are, except U+FE0F and a joiner inside an emoji.
func spells(before, r, after rune) bool {
	switch {
	case r == '\uFE0E' || r == '\uFE0F':
		return pictorial(before) || after == '\u20E3' && strings.ContainsRune("0123456789#*", before)
	case r == joiner && (pictorial(before) || before == '\uFE0F'):
		return pictorial(after)
	case invisible(before) || invisible(after):
		return false
	case r == joiner || r == nonJoiner:
		return unicode.In(before, joining...)
	case r == '\u200B':
		return unicode.In(before, unspaced...)
	}
	return unicode.Is(unicode.Mongolian, r) && unicode.Is(unicode.Mongolian, before)
}

// A decoder returns the first character of s, and how many bytes it takes.
type decoder func(s string) (rune, int)

// decodeEscaped reads a JSON escape as the character that it stands for. The
// escape of a control is left as it is, since it already shows all that there is.
func decodeEscaped(s string) (rune, int) {
	if strings.HasPrefix(s, `\\`) {
		return '\\', 2
	}
	first := escapeAt(s)
	if first < '\u00A0' {
		return utf8.DecodeRuneInString(s)
	}
	if pair := utf16.DecodeRune(first, escapeAt(s[6:])); pair != unicode.ReplacementChar {
		return pair, 12
	}
	return first, 6
}

// escapeAt returns the value of the \uXXXX that s begins with, or 0.
func escapeAt(s string) rune {
	if len(s) < 6 || !strings.HasPrefix(s, `\u`) {
		return 0
	}
	value, _ := strconv.ParseUint(s[2:6], 16, 16)
	return rune(value)
}

// flagAt returns the length in bytes of the flag that s begins with, or 0.
func flagAt(s string, decode decoder) int {
	var read []rune
	size := 0
	for range utf8.RuneCountInString(flags[0]) {
		r, n := decode(s[size:])
		read, size = append(read, r), size+n
	}
	if slices.Contains(flags, string(read)) {
		return size
	}
	return 0
}

// replaceHidden copies s, and calls show in place of each run of invisible
// characters that are not ordinary spelling. It also counts them.
func replaceHidden(s string, decode decoder, show func(*strings.Builder, []rune)) (_ string, count int) {
	var (
		out    strings.Builder
		run    []rune
		before rune
		copied int
	)
	for i := 0; i < len(s); {
		r, size := decode(s[i:])
		if r == '🏴' {
			size = max(size, flagAt(s[i:], decode))
		}
		hidden := invisible(r)
		if hidden && len(run) == 0 {
			after, _ := decode(s[i+size:])
			hidden = !spells(before, r, after)
		}
		if hidden {
			out.WriteString(s[copied:i])
			run, copied, count = append(run, r), i+size, count+1
		}
		before, i = r, i+size
		if len(run) > 0 && (!hidden || i == len(s)) {
			show(&out, run)
			run = run[:0]
		}
	}
	if count == 0 {
		return s, 0
	}
	return out.String() + s[copied:], count
}

func isTextTag(r rune) bool { return r >= tagBase+' ' && r <= tagBase+'~' }

// mark writes Unicode tag characters as the ASCII that they encode, and others as U+XXXX.
func mark(out *strings.Builder, run []rune) {
	for len(run) > 0 {
		tags := isTextTag(run[0])
		end := slices.IndexFunc(run, func(r rune) bool { return isTextTag(r) != tags })
		if end < 0 {
			end = len(run)
		}
		if tags {
			out.WriteString("⟦hidden text: " + strings.Map(func(r rune) rune { return r - tagBase }, string(run[:end])) + "⟧")
		} else {
			out.WriteString("⟦" + strings.Trim(fmt.Sprintf("%U", run[:end]), "[]") + "⟧")
		}
		run = run[end:]
	}
}

// Reveal puts a visible mark in place of the characters that a model reads and a
// person cannot see. Emoji, and scripts that need joiners, stay as they are. The
// result is for a person, and may hold any ASCII that was hidden: escape it afterwards.
func Reveal(s string) string {
	shown, _ := replaceHidden(s, utf8.DecodeRuneInString, mark)
	return shown
}

// RevealPayload is Reveal for text that may also hold them as JSON escapes. It counts them.
func RevealPayload(s string) (shown string, hidden int) { return replaceHidden(s, decodeEscaped, mark) }

// EscapeHidden writes as escapes, in a JSON document, what Reveal would mark. The value stays the same.
func EscapeHidden(doc []byte) string {
	escaped, _ := replaceHidden(string(doc), utf8.DecodeRuneInString, func(out *strings.Builder, run []rune) {
		for _, unit := range utf16.Encode(run) {
			fmt.Fprintf(out, `\u%04x`, unit)
		}
	})
	return escaped
}
