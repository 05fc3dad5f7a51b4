// Package state is the one table of a todo's states. Filters, counts, the API's
// enums and the board's tabs and badges all follow from it.
package state

import "slices"

// State is where a todo stands, as it is stored.
type State string

// The states. Retrying and Dead are stored apart, although callers see both as
// "failed", so that an index finds either without passing the other.
const (
	Pending  State = "pending"
	Waiting  State = "waiting"
	Claimed  State = "claimed"
	Retrying State = "retrying"
	Dead     State = "dead"
	Done     State = "done"
	Canceled State = "canceled"
)

// Info is what the rest of the program needs to know of a state.
type Info struct {
	State State
	// Open is set if the todo may yet run with no help from its owner.
	Open   bool
	Public Public
	// Filter lists the state. So does Public, together with any state that shares it.
	Filter Filter
	// Label is for one todo on a page, Tab for a list of them, and Tone is the badge's colour.
	Label, Tab, Tone string
}

// Table has the states in the order in which the board shows them.
var Table = []Info{
	{Pending, true, "pending", "pending", "Pending", "Pending", "open"},
	{Waiting, true, "waiting", "waiting", "Waiting", "Waiting", ""},
	{Claimed, true, "claimed", "claimed", "Claimed", "Claimed", "busy"},
	{Retrying, true, "failed", "failed", "Retrying", "Failed", "warn"},
	{Dead, false, "failed", "dead_letter", "Dead letter", "Dead letters", "bad"},
	{Done, false, "done", "done", "Done", "Done", "good"},
	{Canceled, false, "canceled", "canceled", "Canceled", "Canceled", ""},
}

// Info returns the state's row of the table, or the zero Info if it has none.
func (s State) Info() Info {
	for _, info := range Table {
		if info.State == s {
			return info
		}
	}
	return Info{}
}

// Open reports whether the todo may yet run with no help from its owner.
func (s State) Open() bool { return s.Info().Open }

// All is every state, and Open those that are open.
var (
	All  = where(func(Info) bool { return true })
	Open = where(func(i Info) bool { return i.Open })
)

func where(keep func(Info) bool) (states []State) {
	for _, info := range Table {
		if keep(info) {
			states = append(states, info.State)
		}
	}
	return states
}

// Public is a state as a todo shows it to callers.
type Public string

// Values is the enum of the API's schemas.
func (Public) Values() []string { return column(func(i Info) string { return string(i.Public) }) }

// Filter narrows a list of todos. The empty one takes every state.
type Filter string

// Values is the enum of the API's schemas.
func (Filter) Values() []string { return column(func(i Info) string { return string(i.Filter) }) }

// States returns those that the filter takes.
func (f Filter) States() []State {
	return where(func(i Info) bool { return f == "" || f == i.Filter || f == Filter(i.Public) })
}

// TakesOpen reports whether the filter can list an open todo.
func (f Filter) TakesOpen() bool { return slices.ContainsFunc(f.States(), State.Open) }

func column(of func(Info) string) (values []string) {
	for _, info := range Table {
		values = append(values, of(info))
	}
	return slices.Compact(values)
}
