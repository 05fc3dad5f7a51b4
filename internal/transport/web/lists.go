package web

import (
	"slices"
	"strings"

	"github.com/switchboard/switchboard/internal/platform/fault"
)

// maxTrail is how many pages Newer can go back through. Past those it leads to the newest.
const maxTrail = 40

// trail is the cursors of the pages that led to this one, and then its own. A list's
// cursor leads only to older rows, so the URL has to remember the way back.
func (v *visit) trail() []string {
	return strings.FieldsFunc(v.Query("cursor"), func(r rune) bool { return r == '.' })
}

func (v *visit) cursor() string {
	if trail := v.trail(); len(trail) > 0 {
		return trail[len(trail)-1]
	}
	return ""
}

// Older is the address of the page that a list's next_cursor leads to.
func (v *visit) Older(next string) string {
	trail := append(v.trail(), next)
	return v.Here("cursor", strings.Join(trail[max(len(trail)-maxTrail, 0):], "."))
}

// Newer is the address of the page before this one.
func (v *visit) Newer() string {
	trail := v.trail()
	return v.Here("cursor", strings.Join(trail[:max(len(trail)-1, 0)], "."))
}

// BackTo is a link to a list: as it was filtered if the visitor came from there, and else as given.
func (v *visit) BackTo(list string) string {
	path, _, _ := strings.Cut(list, "?")
	if came := v.Came(); strings.HasPrefix(came, v.Base()+path+"?") {
		return came
	}
	return list
}

// readIfThere is read for what a page can do without, such as the thing that an old
// link's filter names. Anything can be deleted or pruned while others still name it.
func readIfThere[Out any](v *visit, operation string, in any) (out Out, gone bool) {
	if v.failed != nil {
		return out, false
	}
	if out = read[Out](v, operation, in); fault.Is(v.failed, fault.NotFound) {
		v.failed, gone = nil, true
	}
	return out, gone
}

// distinct sorts a list, and keeps each value once.
func distinct(values []string) []string { return slices.Compact(slices.Sorted(slices.Values(values))) }
