package source

import (
	"slices"
	"strings"

	"github.com/switchboard/switchboard/internal/platform/fault"
)

const (
	maxEvents  = 100
	maxIgnored = 100

	eventsField = "events"
	ignoreField = "ignore_actors"
)

// Filter says which deliveries a webhook drops before trust and rules.
type Filter struct {
	Events       []string `json:"events,omitzero" maxItems:"100" doc:"The event types to take, such as pull_request.opened, or issues for all its actions, in any letter case. Others are dropped. Empty takes all."`
	IgnoreActors []string `json:"ignore_actors,omitzero" maxItems:"100" doc:"Drop what these actors cause. List the agent's own login, so that its comments do not wake it."`
}

// CheckFilter returns f in the form to store. An entry may be a list with
// commas. It does not change f.
func (s *Source) CheckFilter(f Filter) (Filter, error) {
	var checked Filter
	for i, entry := range f.Events {
		for name := range strings.SplitSeq(entry, ",") {
			name, ok := s.events.normal(name)
			if !ok {
				return Filter{}, fault.Invalid(eventsField, "entry %d must be an event type such as %s; "+
					"patterns are not read, a type alone takes all its actions, and an empty list takes everything", i+1, s.events.example)
			}
			if err := s.checkEvent(name); err != nil {
				return Filter{}, err
			}
			checked.Events = appendNew(checked.Events, name)
			if len(checked.Events) > maxEvents {
				return Filter{}, fault.Invalid(eventsField, "at most %d event types", maxEvents)
			}
		}
	}
	if len(f.IgnoreActors) > 0 && s.naming == noActors {
		return Filter{}, fault.Invalid(ignoreField, "a %s delivery names no actor; leave %s out, and drop by a rule instead", s.Name, ignoreField)
	}
	for i, entry := range f.IgnoreActors {
		for name := range strings.SplitSeq(entry, ",") {
			name, ok := s.naming.normal(name)
			if !ok {
				return Filter{}, fault.Invalid(ignoreField, "entry %d must be %s; patterns are not read", i+1, s.naming.form())
			}
			checked.IgnoreActors = appendNew(checked.IgnoreActors, name)
			if len(checked.IgnoreActors) > maxIgnored {
				return Filter{}, fault.Invalid(ignoreField, "at most %d actors", maxIgnored)
			}
		}
	}
	return checked, nil
}

// Wants reports whether the delivery is of a listed event type.
func (f Filter) Wants(facts Facts) bool {
	listed := func(kind string) bool {
		return slices.ContainsFunc(f.Events, func(name string) bool { return takes(name, kind, facts.Action) })
	}
	return len(f.Events) == 0 || listed(facts.Kind) || slices.ContainsFunc(facts.otherKinds, listed)
}

// AsksFor reports whether the delivery is listed by its action, and not only by its type.
func (f Filter) AsksFor(facts Facts) bool {
	return slices.ContainsFunc(f.Events, func(name string) bool { return len(name) > len(facts.Kind) && takes(name, facts.Kind, facts.Action) })
}

// takes reports whether name is kind, its start up to a boundary, or kind and
// action joined by a dot.
func takes(name, kind, action string) bool {
	n := min(len(name), len(kind))
	switch {
	case n == 0 || !equalFold(name[:n], kind[:n]):
		return false
	case len(name) > n:
		return name[n] == '.' && equalFold(name[n+1:], action)
	}
	return len(kind) == n || isBoundary(kind[n])
}

func isBoundary(c byte) bool { return c == '.' || c == '/' }

// Ignores reports whether a listed actor caused the delivery.
func (f Filter) Ignores(facts Facts) bool {
	return !facts.inPerson && (facts.listedIn(f.IgnoreActors, facts.Sender) || facts.listedIn(f.IgnoreActors, facts.senderAlias))
}

func appendNew(list []string, s string) []string {
	if slices.Contains(list, s) {
		return list
	}
	return append(list, s)
}
