package source

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/text"
)

// eventNames describes a sender's event types, so that a filter that could
// match nothing is refused instead of dropping every delivery.
type eventNames struct {
	example string
	// marks may occur in a name, beside letters, digits, dots, dashes and
	// underscores.
	marks string
	// suffix ends every type as the sender writes it, and may be left out.
	suffix string
	// meant maps a type, or a type and an action, that people bring from other
	// senders to this one's.
	meant map[string]string
	// plain, if it is set, takes off a type what no delivery's has.
	plain func(kind string) string
	// known maps types to their actions, with spaces between, and to "" if they have
	// none. It is for catching slips: senders add names, so one that is like none of
	// these passes.
	known map[string]string
	// allActions is set if known has every action of its types.
	allActions bool
	// handshakes are the types that are always dropped, with spaces between.
	handshakes string
	// actionAt is where a rule finds the action, if the type never holds a dot.
	actionAt string
}

// anyAction stands for actions that are whatever a user chose.
const anyAction = "*"

// anyEventNames is for senders that name their types as they please.
var anyEventNames = eventNames{example: "invoice.paid", marks: " /:@#+"}

func (e eventNames) normal(name string) (normal string, ok bool) {
	name = text.LowerASCII(strings.Join(strings.Fields(name), " "))
	if e.suffix != "" {
		kind, action, _ := strings.Cut(name, ".")
		if bare, found := strings.CutSuffix(kind, e.suffix); found {
			name = strings.ReplaceAll(bare, " ", "_") + text.Prefixed(".", action)
		}
	}
	odd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-", r) && !strings.ContainsRune(e.marks, r)
	}
	return name, name != "" && len(name) <= 2*maxKind && !strings.ContainsFunc(name, odd) &&
		name[0] != '.' && !isBoundary(name[len(name)-1]) && !strings.Contains(name, "..")
}

// checkEvent refuses a normal name that the sender's deliveries cannot have.
func (s *Source) checkEvent(name string) error {
	meant := s.events.respell(name)
	kind, action, _ := strings.Cut(meant, ".")
	switch actions := strings.Fields(s.events.known[kind]); {
	case slices.Contains(strings.Fields(s.events.handshakes), name):
		return fault.Invalid(eventsField, "%s only tests the URL, and never makes a todo; leave it out", name)
	case meant != name:
		return fault.Invalid(eventsField, "%s sends no %s event; write %s", s.Label, name, meant)
	case s.events.allActions && action != "" && len(actions) > 0 && !slices.Contains(actions, action):
		return fault.Invalid(eventsField, "%s sends no %s event; the actions of %s are %s", s.Label, name, kind, strings.Join(actions, ", "))
	}
	return nil
}

// respell returns the known name that a normal one is a slip for, or else that one.
func (e eventNames) respell(name string) string {
	kinds := slices.Sorted(maps.Keys(e.known))
	kind, action, _ := strings.Cut(name, ".")
	if e.plain != nil {
		kind = e.plain(kind)
	}
	kind = cmp.Or(e.meant[kind], nearest(kinds, kind), kind)
	actions, isKnown := e.known[kind]
	switch {
	case strings.Contains(kind, "."): // what was meant has an action of its own
		return e.respell(kind)
	case action == "" || strings.Contains(kind, ","):
		return kind
	case actions == anyAction:
		return kind + "." + action
	}
	if known := nearestAction(strings.Fields(actions), action); known != "" {
		return kind + "." + known
	}
	// What looks like an action may be the rest of a type, as in issues.comment.
	part, rest, _ := strings.Cut(action, ".")
	switch longer := nearest(kinds, kind+"_"+part); {
	case longer != "":
		return e.respell(longer + text.Prefixed(".", rest))
	case isKnown && actions == "":
		return kind
	case rest != "" && e.actionAt != "":
		return e.respell(kind + "." + part)
	}
	return cmp.Or(e.meant[kind+"."+action], kind+"."+action)
}

// sameActions are the words that senders have for one thing.
var sameActions = [][]string{
	{"opened", "open", "created", "create", "added"},
	{"edited", "updated", "update"},
	{"deleted", "removed", "remove"},
	{"labeled", "label_updated"},
	{"unlabeled", "label_cleared"},
	{"submitted", "reviewed"},
	{"failed", "failure"},
	{"success", "succeeded"},
}

// nearestAction is nearest, and also finds this sender's word for another's.
func nearestAction(known []string, action string) string {
	if found := nearest(known, action); found != "" {
		return found
	}
	for _, words := range sameActions {
		if i := slices.IndexFunc(known, func(k string) bool { return slices.Contains(words, k) }); i >= 0 && slices.Contains(words, action) {
			return known[i]
		}
	}
	return ""
}

// nearest returns name if it is known, or else a known one that differs by a
// slip or by its tense. Two slips would be too many: un- and re- make new actions.
func nearest(known []string, name string) string {
	if slices.Contains(known, name) {
		return name
	}
	for _, k := range known {
		if oneSlipApart(k, name) || k == name+"ed" || name == k+"ed" {
			return k
		}
	}
	return ""
}

// oneSlipApart reports whether a letter was added, left out or changed, or two swapped.
func oneSlipApart(a, b string) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return len(a) <= 1 && len(b) <= 1 || len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0]
}

// CheckKind says why a rule that compares .kind with this text could never hold.
func (s *Source) CheckKind(kind string) error {
	if _, action, dotted := strings.Cut(kind, "."); dotted && s.events.actionAt != "" {
		return fmt.Errorf(".kind never holds a dot for %s, so it is never %.60q; compare it with the type alone, and add %s == %.40q",
			s.Label, kind, s.events.actionAt, action)
	}
	return nil
}
