package source

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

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
	// known maps types to their actions, with spaces between. It is only for
	// catching slips: senders add names, so one that is like none of these passes.
	known map[string]string
	// actionAt is where a rule finds the action, if the type never holds a dot.
	actionAt string
}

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

// respell returns the known name that a normal one is a slip for, or else that one.
func (e eventNames) respell(name string) string {
	kinds := slices.Sorted(maps.Keys(e.known))
	kind, action, _ := strings.Cut(name, ".")
	kind = cmp.Or(e.meant[kind], nearest(kinds, kind), kind)
	if action == "" {
		return kind
	}
	if known := nearest(strings.Fields(e.known[kind]), action); known != "" {
		return kind + "." + known
	}
	// What looks like an action may be the rest of a type, as in issues.comment.
	part, rest, _ := strings.Cut(action, ".")
	if longer := nearest(kinds, kind+"_"+part); longer != "" {
		return e.respell(longer + text.Prefixed(".", rest))
	}
	return cmp.Or(e.meant[kind+"."+action], kind+"."+action)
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
