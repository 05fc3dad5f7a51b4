package routing

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/inbound/predicate"
	"github.com/switchboard/switchboard/internal/platform/duration"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/id"
	"github.com/switchboard/switchboard/internal/platform/text"
)

const maxName = 100

var ruleID = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)

// Setting is what a webhook's rules are checked against.
type Setting struct {
	// Queue is the webhook's own.
	Queue   string
	Targets []Target
	// CheckSink is asked about each sink that a change names.
	CheckSink func(field, name string) error
	// CheckKind is asked about each string that a new rule compares .kind with.
	CheckKind func(kind string) error
	// CheckRead is asked about each name that a new rule looks for in the headers or the query.
	CheckRead func(in, name string) error
	// Compile calls the table's Compile, when its turn has come.
	Compile func(*Table)
}

// Check returns the saved rules with a change, as a table that is ready. Actions
// that are kept are not checked again, since one may name a target that has since
// been revoked.
func Check(saved, change Rules, s Setting) (*Table, error) {
	r := saved.With(change)
	draft := NewTable(r, s.Queue)
	s.Compile(draft)
	c := draft.compiled.Load()
	if e, ok := errors.AsType[*predicate.Error](c.err); ok && e.Index >= 0 {
		return nil, fault.Invalid(fmt.Sprintf("rules[%d].expr", e.Index), "%s", e.Message)
	} else if ok {
		return nil, fault.Invalid("params", "%s", e.Message)
	}
	for i := range change.Rules {
		if err := checkReads(c.set, i, s.CheckRead); err != nil {
			return nil, fault.Invalid(fmt.Sprintf("rules[%d].expr", i), "%v", err)
		}
		for _, kind := range c.set.Kinds(i) {
			if err := s.CheckKind(kind); err != nil {
				return nil, fault.Invalid(fmt.Sprintf("rules[%d].expr", i), "%v", err)
			}
		}
	}
	r, err := storedForm(r, change, s.Targets, s.CheckSink)
	if err != nil {
		return nil, err
	}
	table := NewTable(r, s.Queue)
	table.compiled.Store(c)
	return table, nil
}

func checkReads(set *predicate.Set, index int, check func(in, name string) error) error {
	for _, read := range set.Reads(index) {
		if err := check(read.In, read.Name); err != nil {
			return err
		}
	}
	return nil
}

// storedForm checks all but the expressions of r, which has the change in it.
func storedForm(r, change Rules, targets []Target, checkSink func(field, name string) error) (Rules, error) {
	checked := Rules{Rules: slices.Clone(r.Rules), Default: r.Default, Params: r.Params}
	if string(r.Params) == "{}" {
		checked.Params = nil
	}
	for i, rule := range change.Rules {
		field := fmt.Sprintf("rules[%d]", i)
		if rule.ID == "" { // the same file gives the same ids each time
			rule.ID = fmt.Sprintf("rl_%.4x", sha256.Sum256([]byte(rule.Expr)))
		}
		if !ruleID.MatchString(rule.ID) {
			return r, fault.Invalid(field+".id", "use letters, digits, dots, dashes and underscores; name takes any text")
		}
		for j, earlier := range checked.Rules[:i] {
			if earlier.ID == rule.ID && earlier.Expr == rule.Expr {
				return r, fault.Invalid(field+".expr", "is the same as that of rules[%d], which always decides first", j)
			} else if earlier.ID == rule.ID {
				return r, fault.Invalid(field+".id", "is also that of rules[%d]", j)
			}
		}
		rule.Name = text.Line(rule.Name, maxName)
		if err := rule.Action.check(field+".action", targets, checkSink); err != nil {
			return r, err
		}
		checked.Rules[i] = rule
	}
	switch {
	case change.Default == nil:
		return checked, nil
	case reflect.ValueOf(*change.Default).IsZero():
		checked.Default = nil
		return checked, nil
	}
	checked.Default = new(*change.Default)
	return checked, checked.Default.check("default_action", targets, checkSink)
}

// check also puts the action's names and its debounce into their stored form.
func (a *Action) check(field string, targets []Target, checkSink func(field, name string) error) error {
	a.Queue, a.Notify = strings.ToLower(a.Queue), strings.ToLower(a.Notify)
	queued := a.Queue != ""
	switch {
	case a.Cancel && !queued && !a.Drop:
		return fault.Invalid(field+".cancel", `goes with drop or queue, as in {"drop": true, "cancel": true}`)
	case queued == (a.Drop || a.Quarantine), a.Drop && a.Quarantine:
		return fault.Invalid(field, `give exactly one of queue, drop and quarantine, as in {"queue": %q} or {"drop": true}`, targets[0].Queues[0])
	case !queued && (len(a.Endpoints) > 0 || a.Exclusive || a.Once || a.Supersedes() || a.Priority != "" || a.Parallel || a.WorkOrder):
		return fault.Invalid(field, "endpoints, exclusive, once, latest, debounce, priority, parallel and work_order go only with queue")
	case a.Debounce != "" && (a.Quiet() < time.Second || a.Quiet() > time.Hour):
		return fault.Invalid(field+".debounce", "must be a length of time from 1s to 1h, such as 30s or 5m")
	case a.Endpoints != nil && len(a.Endpoints) == 0:
		return fault.Invalid(field+".endpoints", "names no target; leave it out for all of them, or use drop for none")
	case a.Once && (a.Supersedes() || a.Cancel):
		return fault.Invalid(field, "once keeps a subject's first todo, and latest, debounce and cancel its last; choose one")
	case a.Notify == "" && a.NotifySeverity != "":
		return fault.Invalid(field+".notify_severity", "name the sink to alert in notify")
	}
	if a.Debounce != "" {
		a.Debounce = duration.Format(a.Quiet())
	}
	if a.Notify != "" {
		if err := checkSink(field+".notify", a.Notify); err != nil {
			return err
		}
	}
	var slugs []string
	for _, name := range a.Endpoints {
		t, err := pick(field+".endpoints", targets, name)
		if err != nil {
			return err
		}
		// With exclusive, the list is an order of preference.
		if !slices.Contains(t.Queues, a.Queue) && !a.Exclusive {
			return fault.Invalid(field+".endpoints", "%s does not drain %.64q, so it would get no todo; it drains: %s", t.Slug, a.Queue, strings.Join(t.Queues, ", "))
		}
		if !slices.Contains(slugs, t.Slug) {
			slugs = append(slugs, t.Slug)
		}
	}
	a.Endpoints = slugs
	if queued && len(a.Recipients(targets)) == 0 {
		return fault.Invalid(field+".queue", "no target drains %.64q; the owner can grant it, or choose from: %s", a.Queue, describe(targets))
	}
	return nil
}

// pick finds a target by its slug or id, or by a name that no other shares.
func pick(field string, targets []Target, name string) (Target, error) {
	named := id.Match(targets, name, func(t Target) (_, _, _ string) { return t.ID, t.Slug, t.Name })
	if len(named) != 1 {
		return Target{}, fault.Invalid(field, "%.64q is not the slug of one of the webhook's targets; the owner can add one, or choose from: %s", name, describe(targets))
	}
	return named[0], nil
}

func describe(targets []Target) string {
	each := make([]string, len(targets))
	for i, t := range targets {
		each[i] = t.Slug + " (" + strings.Join(t.Queues, ", ") + ")"
	}
	return strings.Join(each, "; ")
}
