package source

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/switchboard/switchboard/internal/fault"
)

const (
	maxLogins = 500
	maxLogin  = 100 // bytes

	matchBoth   = "both"
	matchSender = "sender"

	actorsField   = "trusted_actors"
	actorsChoices = `give {"logins": ["octocat"]} to trust only those people, or {"allow_all": true} to trust everyone`
)

// TrustedActors says whose deliveries may reach an agent.
type TrustedActors struct {
	Logins   []string `json:"logins,omitempty" doc:"The logins to trust, in any letter case."`
	Match    string   `json:"match,omitempty" enum:"both,sender" doc:"With both, the default, the sender and every author whose text the payload embeds must be listed. With sender, only the sender must."`
	AllowAll bool     `json:"allow_all,omitempty" doc:"Trust everyone, in place of logins. Strangers' text then reaches the agent."`
}

// CheckActors returns a in the form to store, which is nil for a source that has
// no actors. It does not change a.
func (s *Source) CheckActors(a *TrustedActors) (*TrustedActors, error) {
	if a == nil {
		a = &TrustedActors{}
	}
	match := cmp.Or(lowerASCII(strings.TrimSpace(a.Match)), matchBoth)
	switch {
	case match != matchBoth && match != matchSender:
		return nil, fault.Invalid(actorsField, "match must be %s or %s", matchBoth, matchSender)
	case !s.NeedsActors && len(a.Logins) > 0:
		return nil, fault.Invalid(actorsField, "a %s delivery names no actor to compare with logins; leave %s out", s.Name, actorsField)
	case !s.NeedsActors:
		return nil, nil
	case a.AllowAll && len(a.Logins) > 0:
		return nil, fault.Invalid(actorsField, "logins and allow_all exclude each other; %s", actorsChoices)
	case a.AllowAll:
		return &TrustedActors{AllowAll: true}, nil
	case len(a.Logins) == 0:
		return nil, fault.Invalid(actorsField, "required for %s, where strangers can write text that the agent will read; %s", s.Name, actorsChoices)
	case len(a.Logins) > maxLogins:
		return nil, fault.Invalid(actorsField, "at most %d logins", maxLogins)
	}
	checked := &TrustedActors{Match: match}
	for i, login := range a.Logins {
		login = lowerASCII(strings.TrimPrefix(strings.TrimSpace(login), "@"))
		if validLogin(login) == "" || strings.ContainsFunc(login, outsideLogin) {
			return nil, fault.Invalid(actorsField, "logins[%d] must be one login of at most %d bytes, such as octocat or dependabot[bot]; "+
				"teams and patterns are not read, and allow_all trusts everyone", i, maxLogin)
		}
		if !slices.Contains(checked.Logins, login) {
			checked.Logins = append(checked.Logins, login)
		}
	}
	return checked, nil
}

// outsideLogin catches lists, teams, addresses and wildcards, which would
// otherwise be stored and silently match nobody.
func outsideLogin(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.[]", r)
}

// Allows reports whether a delivery with these facts is trusted. A nil a, as a
// source without actors has, allows everything.
func (a *TrustedActors) Allows(f Facts) bool {
	if a == nil || a.AllowAll {
		return true
	}
	if !a.lists(f.Sender) {
		return false
	}
	if a.Match == matchSender {
		return true
	}
	for _, author := range f.Authors {
		if !a.lists(author) {
			return false
		}
	}
	return true
}

// lists relies on CheckActors to have put the list in lower case.
func (a *TrustedActors) lists(login string) bool {
	return login != unknownAuthor && slices.Contains(a.Logins, lowerASCII(login))
}

// lowerASCII leaves other letters alone: Unicode's folding would let the Kelvin
// sign pass for a k.
func lowerASCII(s string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, s)
}
