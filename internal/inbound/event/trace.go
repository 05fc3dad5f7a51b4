package event

import (
	"slices"
	"time"
)

// Stage is what took a step.
type Stage string

// The stages, in the order in which a delivery meets them. The last three are its owner's doing.
const (
	Reading      Stage = "reading"
	Extract      Stage = "extract"
	Handshake    Stage = "handshake"
	OwnReply     Stage = "reply"
	Echo         Stage = "echo"
	EventFilter  Stage = "events"
	IgnoredActor Stage = "ignore_actors"
	Distrust     Stage = "trusted_actors"
	Busy         Stage = "busy"
	RuleMatch    Stage = "rule"
	RuleFault    Stage = "fault"
	Default      Stage = "default"
	Once         Stage = "once"
	Latest       Stage = "latest"
	Debounce     Stage = "debounce"
	Cancel       Stage = "cancel"
	Release      Stage = "release"
	Replay       Stage = "replay"
	Discard      Stage = "discard"
)

const (
	// A trace keeps its first steps, which say how the event came to be
	// believed, and the latest of however many replays follow.
	firstSteps = 4
	maxSteps   = 20
)

// Step is one decision about an event.
type Step struct {
	Stage     Stage     `json:"stage" enum:"reading,extract,handshake,reply,echo,events,ignore_actors,trusted_actors,busy,rule,fault,default,once,latest,debounce,cancel,release,replay,discard"`
	RuleID    string    `json:"rule_id,omitempty"`
	Note      string    `json:"note"`
	At        time.Time `json:"at,omitzero" doc:"Set for what the owner did."`
	Untrusted []string  `json:"untrusted,omitempty" doc:"The actors that it was quarantined for."`
}

func sameStep(a, b Step) bool {
	return a.Stage == b.Stage && a.RuleID == b.RuleID && a.Note == b.Note && a.At.Equal(b.At)
}

// Record adds steps to the event's trace.
func (e *Event) Record(steps ...Step) {
	e.Trace = append(e.Trace, steps...)
	if len(e.Trace) > maxSteps {
		e.Trace = slices.Delete(e.Trace, firstSteps, firstSteps+len(e.Trace)-maxSteps)
	}
}

// IsHandshake reports whether the event only tested its URL.
func (e *Event) IsHandshake() bool {
	return slices.ContainsFunc(e.Trace, func(s Step) bool { return s.Stage == Handshake })
}

// Released reports whether the event's owner has let it out of quarantine.
func (e *Event) Released() bool {
	return slices.ContainsFunc(e.Trace, func(s Step) bool { return s.Stage == Release })
}
