package source

import (
	"cmp"
	"slices"
	"strings"

	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/text"
)

const (
	maxLogins = 500

	matchBoth   = "both"
	matchSender = "sender"

	actorsField = "trusted_actors"
)

// TrustedActors says whose deliveries may reach an agent.
type TrustedActors struct {
	Logins   []string `json:"logins,omitempty" doc:"The logins to trust, in any letter case. For Slack, Linear and Sentry these are user ids. GitLab also takes a user's number, as id:42."`
	ActorIDs []string `json:"actor_ids,omitempty" doc:"For Cairn, in place of logins: the actor ids to trust, compared exactly."`
	Match    string   `json:"match,omitempty" enum:"both,sender" doc:"With both, the default, the sender and every author whose text the payload embeds must be listed. With sender, only the sender must."`
	AllowAll bool     `json:"allow_all,omitempty" doc:"Trust everyone, in place of a list. Strangers' text then reaches the agent."`
}

// CheckActors returns a in the form to store, which is nil if the source needs
// no list and has none. It does not change a.
func (s *Source) CheckActors(a *TrustedActors) (*TrustedActors, error) {
	if a == nil {
		a = &TrustedActors{}
	}
	field, names, otherField, others := "logins", a.Logins, "actor_ids", a.ActorIDs
	if s.TakesActorIDs() {
		field, names, otherField, others = otherField, others, field, names
	}
	choices := `give {"` + field + `": ["…"]} to trust only those people, or {"allow_all": true} to trust everyone`
	match := cmp.Or(text.LowerASCII(strings.TrimSpace(a.Match)), matchBoth)
	switch {
	case match != matchBoth && match != matchSender:
		return nil, fault.Invalid(actorsField, "match must be %s or %s", matchBoth, matchSender)
	case s.naming == noActors && len(names)+len(others) > 0:
		return nil, fault.Invalid(actorsField, "a %s delivery names no actor to compare with a list; leave %s out", s.Name, actorsField)
	case s.naming == noActors:
		return nil, nil
	case len(others) > 0:
		return nil, fault.Invalid(actorsField, "%s takes %s, not %s; %s", s.Name, field, otherField, choices)
	case a.AllowAll && len(names) > 0:
		return nil, fault.Invalid(actorsField, "%s and allow_all exclude each other; %s", field, choices)
	case a.AllowAll:
		return &TrustedActors{AllowAll: true}, nil
	case len(names) == 0 && s.NeedsActors:
		return nil, fault.Invalid(actorsField, "required for %s, where strangers can write text that the agent will read; %s", s.Name, choices)
	case names == nil:
		return nil, nil
	case len(names) == 0: // taking this for no list would turn "nobody" into "everybody"
		return nil, fault.Invalid(actorsField, "%s is empty; %s", field, choices)
	case len(names) > maxLogins:
		return nil, fault.Invalid(actorsField, "at most %d %s", maxLogins, field)
	}
	checked := &TrustedActors{Match: match}
	list := s.listOf(checked)
	for i, name := range names {
		name, ok := s.naming.normal(name)
		if !ok {
			return nil, fault.Invalid(actorsField, "%s[%d] must be %s; teams and patterns are not read, and allow_all trusts everyone", field, i, s.naming.form())
		}
		*list = appendNew(*list, name)
	}
	return checked, nil
}

// WithTrusted returns a checked copy of a that also trusts names. If a is nil,
// the copy trusts only them.
func (s *Source) WithTrusted(a *TrustedActors, names []string) (*TrustedActors, error) {
	var wider TrustedActors
	if a != nil {
		wider = *a
	}
	if !wider.AllowAll {
		list := s.listOf(&wider)
		*list = append(slices.Clip(*list), names...)
	}
	return s.CheckActors(&wider)
}

// TakesActorIDs reports whether the source's list is actor_ids, and not logins.
func (s *Source) TakesActorIDs() bool { return s.naming == byActorID }

// SameActor reports whether a name that a user typed is the actor's, as trust
// would compare them.
func (s *Source) SameActor(typed, actor string) bool {
	typed, _ = s.naming.normal(typed)
	f := Facts{exactNames: s.TakesActorIDs()}
	return f.listedIn([]string{typed}, actor)
}

// Trusts reports whether a lets through the text of the actor that a user named.
func (s *Source) Trusts(a *TrustedActors, typed string) bool {
	return a == nil || a.AllowAll || slices.ContainsFunc(*s.listOf(a), func(actor string) bool { return s.SameActor(typed, actor) })
}

// IgnoredStrangers returns the ignored actors whose text gets a delivery quarantined,
// such as a reply to them.
func (s *Source) IgnoredStrangers(a *TrustedActors, f Filter) []string {
	return slices.DeleteFunc(slices.Clone(f.IgnoreActors), func(name string) bool {
		return s.Trusts(a, name) || a.Match == matchSender || s.Trusts(a, name+botSuffix)
	})
}

func (s *Source) listOf(a *TrustedActors) *[]string {
	if s.TakesActorIDs() {
		return &a.ActorIDs
	}
	return &a.Logins
}

// Allows reports whether a delivery with these facts is trusted. A nil a allows
// everything.
func (a *TrustedActors) Allows(f Facts) bool {
	names, unknown := a.Strangers(f)
	return len(names) == 0 && !unknown
}

// AllowsSender is Allows, whoever wrote the delivery's text.
func (a *TrustedActors) AllowsSender(f Facts) bool {
	f.Authors = nil
	return a.Allows(f)
}

// Strangers says who keeps a delivery from being trusted, in the form that a
// list stores. unknown is set if the sender or an author has no name, so that
// no list would do.
func (a *TrustedActors) Strangers(f Facts) (names []string, unknown bool) {
	if a == nil || a.AllowAll {
		return nil, false
	}
	list := a.Logins
	if len(a.ActorIDs) > 0 {
		list, f.exactNames = a.ActorIDs, true
	}
	check := func(name string) {
		switch {
		case name == unknownAuthor:
			unknown = true
		case f.listedIn(list, name):
		case f.exactNames:
			names = appendNew(names, name)
		default:
			names = appendNew(names, text.LowerASCII(name))
		}
	}
	// With no sender to vouch for the text, its authors must, whatever Match says.
	senderless := f.byClock && len(f.Authors) > 0
	if !senderless {
		check(f.Sender)
	}
	if senderless || a.Match != matchSender {
		for _, author := range f.Authors {
			check(author)
		}
	}
	return names, unknown
}
