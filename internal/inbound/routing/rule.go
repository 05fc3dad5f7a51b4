// Package routing decides where a trusted delivery goes. It does no I/O.
package routing

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/switchboard/switchboard/internal/platform/duration"
	"github.com/switchboard/switchboard/internal/wire"
)

// Action is what a rule does with a delivery.
type Action struct {
	Queue          string        `json:"queue,omitempty" doc:"Make a todo in this queue, on each target that drains it. Give exactly one of queue, drop and quarantine."`
	Drop           bool          `json:"drop,omitempty" doc:"Store the delivery and make no todo."`
	Quarantine     bool          `json:"quarantine,omitempty" doc:"Hold the delivery until its owner releases it."`
	Endpoints      []string      `json:"endpoints,omitempty" maxItems:"17" doc:"Only these of the webhook's targets, in this order."`
	Exclusive      bool          `json:"exclusive,omitempty" doc:"Only the first target that drains the queue."`
	Once           bool          `json:"once,omitempty" doc:"Drop the delivery if its subject has ever had a todo in this queue from this webhook."`
	Latest         bool          `json:"latest,omitempty" doc:"Take the place of the subject's todos that latest or debounce put in this queue and that are not running. A comment, a review or a message neither takes a place nor loses its own."`
	Debounce       string        `json:"debounce,omitempty" example:"30s" doc:"latest, and the todo waits until its subject has had no such delivery for this long, or ten times as long in all. From 1s to 1h."`
	Cancel         bool          `json:"cancel,omitempty" doc:"Cancel this webhook's open todos on the subject, running ones too, but none that is newer. It goes with drop or queue."`
	Priority       wire.Priority `json:"priority,omitempty" doc:"Higher ones are claimed first. The default is normal."`
	Parallel       bool          `json:"parallel,omitempty" doc:"Let the todo run beside others on its subject."`
	WorkOrder      bool          `json:"work_order,omitempty" doc:"Have the todo carry work_order: the rule, the trust and the subject."`
	Notify         string        `json:"notify,omitempty" doc:"Tell the owner's sink of this name, whatever its subscriptions."`
	NotifySeverity string        `json:"notify_severity,omitempty" enum:"low,normal,high" doc:"The default is normal."`
}

// Supersedes reports whether the action's todo takes the place of earlier ones.
func (a Action) Supersedes() bool { return a.Latest || a.Debounce != "" }

// Quiet is the length of the action's debounce, or 0.
func (a Action) Quiet() time.Duration {
	length, _ := duration.Field("debounce", a.Debounce, 0) // it was checked when it was saved
	return length
}

// Rule is an action and when to take it.
type Rule struct {
	ID     string `json:"id,omitempty" maxLength:"64" doc:"Names the rule in traces. If left out, it is made from expr."`
	Name   string `json:"name,omitempty" maxLength:"100" doc:"For people."`
	Expr   string `json:"expr" doc:"A jq predicate over {source, kind, verified, headers, query, payload, actor, subject}, with $params. It holds if any output is neither false nor null."`
	Action Action `json:"action"`
}

// Label is what to call the rule in a sentence.
func (r Rule) Label() string {
	switch {
	case r.ID == "":
		return "the default action"
	case r.Name != "":
		return "the rule “" + r.Name + "”"
	}
	return "the rule " + r.ID
}

// Rules is all of a webhook's routing. As a change, what it leaves out is kept.
type Rules struct {
	Rules   []Rule          `json:"rules,omitzero" maxItems:"32" doc:"The first that holds decides."`
	Default *Action         `json:"default_action,omitempty" doc:"For a delivery that no rule takes. With none, or {}, it goes to the webhook's target_queue."`
	Params  json.RawMessage `json:"params,omitempty" doc:"A JSON object of up to 64 KiB, which rules read as $params."`
}

// Changes reports whether r, as a change, gives anything.
func (r Rules) Changes() bool { return r.Rules != nil || r.Default != nil || r.Params != nil }

// With returns r with whatever change gives in place of its own.
func (r Rules) With(change Rules) Rules {
	if change.Rules != nil {
		r.Rules = change.Rules
	}
	if change.Default != nil {
		r.Default = change.Default
	}
	if change.Params != nil {
		r.Params = change.Params
	}
	return r
}

// Target is an endpoint that a webhook may make todos on.
type Target struct {
	ID     string   `json:"id"`
	Slug   string   `json:"slug"`
	Name   string   `json:"name"`
	Queues []string `json:"queues"`
}

// Recipients returns the targets that get a todo from the action.
func (a Action) Recipients(targets []Target) []Target {
	var chosen []Target
	choose := func(t Target) {
		if slices.Contains(t.Queues, a.Queue) && (!a.Exclusive || chosen == nil) {
			chosen = append(chosen, t)
		}
	}
	if len(a.Endpoints) == 0 {
		for _, t := range targets {
			choose(t)
		}
	}
	for _, slug := range a.Endpoints {
		// A target that was revoked is still named here.
		if i := slices.IndexFunc(targets, func(t Target) bool { return t.Slug == slug }); i >= 0 {
			choose(targets[i])
		}
	}
	return chosen
}
