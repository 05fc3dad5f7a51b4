package wire

import (
	"cmp"
	"slices"
)

// Priority says which todos are claimed first. The empty one is normal.
type Priority string

// Priorities is all of them, in the order in which they are claimed.
var Priorities = []Priority{"high", "normal", "low"}

// Values is the enum of the API's schemas.
func (Priority) Values() (values []string) {
	for _, p := range Priorities {
		values = append(values, string(p))
	}
	return values
}

// Rank is the priority's place in Priorities, which is how it is stored.
func (p Priority) Rank() int { return slices.Index(Priorities, cmp.Or(p, "normal")) }
