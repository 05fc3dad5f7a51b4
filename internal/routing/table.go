package routing

import (
	"errors"
	"slices"
	"sync"

	"github.com/switchboard/switchboard/internal/predicate"
)

// Table is a webhook's rules, ready to run. It is safe for concurrent use.
type Table struct {
	// rules ends with the default action, as a rule with no id.
	rules []Rule
	queue string
	// compiled waits for the first trusted delivery, so that nobody else can
	// make the server compile.
	compiled func() (*predicate.Set, error)
}

// NewTable takes rules that Check returned, and the webhook's own queue.
func NewTable(r Rules, queue string) *Table {
	last := Rule{Action: Action{Queue: queue}}
	if r.Default != nil {
		last.Action = *r.Default
	}
	return &Table{append(slices.Clip(r.Rules), last), queue, sync.OnceValues(r.compile)}
}

func (r Rules) compile() (*predicate.Set, error) {
	exprs := make([]string, len(r.Rules))
	for i, rule := range r.Rules {
		exprs[i] = rule.Expr
	}
	return predicate.Compile(exprs, r.Params)
}

// Match returns the rule that decides a delivery. With an error, that rule
// faulted. A delivery that its owner released is past every action that would
// hold it again. heavy is called before the work becomes expensive.
func (t *Table) Match(in predicate.Input, released bool, heavy func()) (Rule, error) {
	holdsAgain := func(i int) bool { return released && t.rules[i].Action.Quarantine }
	last := len(t.rules) - 1
	if last > 0 {
		i := -1
		set, err := t.compiled()
		if err == nil {
			i, err = set.First(in, holdsAgain, heavy)
		}
		if e, ok := errors.AsType[*predicate.Error](err); ok {
			return t.rules[max(e.Index, 0)], errors.New(e.Message)
		}
		if i >= 0 {
			return t.rules[i], nil
		}
	}
	if holdsAgain(last) {
		return Rule{Action: Action{Queue: t.queue}}, nil
	}
	return t.rules[last], nil
}

// Find returns the first rule, or else the default action, that passes the test.
func (t *Table) Find(test func(Action) bool) (Rule, bool) {
	for _, r := range t.rules {
		if test(r.Action) {
			return r, true
		}
	}
	return Rule{}, false
}

// Tracks reports whether any action asks what a subject has had in the queue.
// Every todo there is then kept track of, whichever rule makes it.
func (t *Table) Tracks(queue string) bool {
	_, found := t.Find(func(a Action) bool { return a.Queue == queue && (a.Once || a.Latest) })
	return found
}
