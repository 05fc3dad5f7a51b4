package source

import (
	"slices"
	"strings"
	"unicode"

	"github.com/switchboard/switchboard/internal/platform/text"
)

const (
	maxLogin = 100 // bytes

	// idPrefix marks a user's number. No login holds a colon, so nobody can
	// register a name that passes for one.
	idPrefix = "id:"
)

// naming is how a sender names its actors.
type naming int

const (
	noActors naming = iota
	// byLogin names are the same in any letter case.
	byLogin
	// byLoginOrNumber also takes a user's number, for payloads that give no more.
	byLoginOrNumber
	// byUserID is byLogin for senders whose users have an id and no login.
	byUserID
	// byActorID names are opaque, and compared exactly.
	byActorID
)

// normal returns a name that a user typed in the form to store.
func (n naming) normal(name string) (normal string, ok bool) {
	name = strings.TrimSpace(name)
	if n == byActorID {
		return name, validLogin(name) != "" && !strings.ContainsAny(name, ",*")
	}
	name = text.LowerASCII(strings.TrimPrefix(name, "@"))
	if number := strings.TrimPrefix(name, idPrefix); n == byLoginOrNumber && isNumber(number) {
		return idPrefix + number, validLogin(idPrefix+number) != ""
	}
	return name, validLogin(name) != "" && !strings.ContainsFunc(name, outsideLogin)
}

// form completes "must be".
func (n naming) form() string {
	switch n {
	case byActorID:
		return "one actor id of at most 100 bytes"
	case byUserID:
		return "one user's id of at most 100 bytes, not a name or an address"
	case byLoginOrNumber:
		return "one login of at most 100 bytes, or a user's number such as id:42"
	}
	return "one login of at most 100 bytes, such as octocat or dependabot[bot]"
}

// outsideLogin catches lists, teams, addresses and wildcards, which would
// otherwise be stored and silently match nobody.
func outsideLogin(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.[]", r)
}

func isNumber(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

// listedIn reports whether list holds one of the delivery's actors.
func (f *Facts) listedIn(list []string, name string) bool {
	if name == unknownAuthor || len(list) == 0 {
		return false
	}
	number := f.numbers[name]
	return slices.ContainsFunc(list, func(entry string) bool {
		return entry == name || !f.exactNames && equalFold(entry, name) || number != "" && entry == number
	})
}

// equalFold folds only ASCII, as text.LowerASCII does.
func equalFold(a, b string) bool {
	if len(a) != len(b) {
		return false
	}
	for i := range len(a) {
		if lower := a[i] | 0x20; a[i] != b[i] && (lower != b[i]|0x20 || lower < 'a' || lower > 'z') {
			return false
		}
	}
	return true
}
