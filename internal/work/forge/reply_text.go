package forge

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/text"
)

const (
	maxReply = 16 << 10
	// maxFramed leaves room for the mark within GitHub's 65,536 characters.
	maxFramed = 65_000

	byline = "**An agent wrote this,** through Switchboard."
	// joiner can't be seen, and ends a name for a forge or a bot.
	joiner = "\u2060"
)

var (
	lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u0085", "\n", "\u2028", "\n", "\u2029", "\n")
	active   = regexp.MustCompile(`(?i)` + strings.Join([]string{
		// A mention, or an entity that could spell one.
		`@+[^@\s]|&(#|commat)`,
		// An image, hidden text, or the quotation's end.
		`!\[|<([!?]|/?(blockquote|img|image|picture|source|video|audio)\b)`,
		// Gitea closes or reopens what such a word refers to, once the pull request is merged.
		`(close[sd]?|fix(e[sd])?|resolve[sd]?|reopen(s|ed)?):?[\s\\]+\S*([#!]|://)`,
		// It reads a word or a name on across a hard line break.
		`(?-i:[\w@:/.-])(\\|[ \t]{2,})\n`,
	}, "|"))
)

// frame sets an agent's words, which a diff may have dictated, under our own line. That comes
// first, so nothing can hide it. The words are a quotation, so no line starts with a bot's command.
func frame(body string) (string, error) {
	if len(body) > maxReply {
		return "", fault.InField(fault.TooLarge, "body", "has %d bytes, and may have %d", len(body), maxReply)
	}
	body = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, lineEnds.Replace(body))
	body = strings.TrimRightFunc(strings.TrimLeft(text.Reveal(body), "\n"), unicode.IsSpace)
	if body == "" {
		return "", fault.Invalid("body", "must not be empty")
	}
	framed := byline + "\n\n> " + strings.ReplaceAll(defuse(body), "\n", "\n> ")
	if len(framed) > maxFramed {
		return "", fault.InField(fault.TooLarge, "body", "is too long once its invisible characters are shown; leave them out")
	}
	return framed, nil
}

// defuse puts a joiner after the sign that starts each active part. Code gets it too, since bots read code as any text.
func defuse(s string) string {
	var out strings.Builder
	for at := active.FindStringIndex(s); at != nil; at = active.FindStringIndex(s) {
		sign := max(at[0]+1, len(s)-len(strings.TrimLeft(s[at[0]:], "@")))
		out.WriteString(s[:sign] + joiner)
		s = s[sign:]
	}
	return out.String() + s
}
