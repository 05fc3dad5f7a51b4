package routing

import (
	"errors"
	"slices"
	"sync/atomic"

	"github.com/switchboard/switchboard/internal/inbound/predicate"
)

// Table is a webhook's rules. It is safe for concurrent use.
type Table struct {
	source Rules
	// rules ends with the default action, as a rule with no id.
	rules []Rule
	queue string
	// compiled waits for the first trusted delivery, so that nobody else can
	// make the server compile.
	compiled atomic.Pointer[compiled]
}

type compiled struct {
	set *predicate.Set
	err error
}

// NewTable takes the Rules of a Table that Check returned, and the webhook's own queue.
func NewTable(r Rules, queue string) *Table {
	last := Rule{Action: Action{Queue: queue}}
	if r.Default != nil {
		last.Action = *r.Default
	}
	return &Table{source: r, rules: append(slices.Clip(r.Rules), last), queue: queue}
}

// Rules returns what the table was made from.
func (t *Table) Rules() Rules { return t.source }

// Ready reports whether Match can run with no compiling.
func (t *Table) Ready() bool { return len(t.source.Rules) == 0 || t.compiled.Load() != nil }

// Compile makes the table ready. It can take 50 ms and 5 MiB, so callers take
// turns. If it fails, every Match faults.
func (t *Table) Compile() {
	if t.compiled.Load() != nil {
		return
	}
	exprs := make([]string, len(t.source.Rules))
	for i, rule := range t.source.Rules {
		exprs[i] = rule.Expr
	}
	set, err := predicate.Compile(exprs, t.source.Params)
	t.compiled.Store(&compiled{set, err})
}

// Size is about how many bytes the table keeps alive. Compile raises it.
func (t *Table) Size() int {
	const perRule = 1 << 10 // with its action
	size := len(t.source.Params)
	for _, rule := range t.rules {
		size += perRule + len(rule.Expr)
	}
	if c := t.compiled.Load(); c != nil && c.set != nil {
		size += c.set.Size()
	}
	return size
}

// Match returns the rule that decides a delivery. With an error, that rule
// faulted. A delivery that its owner released is past every action that would
// hold it again. heavy is called before the work becomes expensive. The table
// must be ready.
func (t *Table) Match(in predicate.Input, released bool, heavy func(large bool)) (Rule, error) {
	holdsAgain := func(i int) bool { return released && t.rules[i].Action.Quarantine }
	last := len(t.rules) - 1
	if last > 0 {
		c := t.compiled.Load()
		i, err := -1, c.err
		if err == nil {
			i, err = c.set.First(in, holdsAgain, heavy)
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

// HasOnce reports whether any action has once for the queue. Every subject's first
// todo there is then remembered, whichever rule makes it.
func (t *Table) HasOnce(queue string) bool {
	_, found := t.Find(func(a Action) bool { return a.Queue == queue && a.Once })
	return found
}
