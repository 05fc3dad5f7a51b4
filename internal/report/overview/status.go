package overview

import (
	"slices"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/work/listener"
)

// Status is what an agent is doing, in a word.
type Status string

// The statuses. An agent has the first that holds.
const (
	Paused    Status = "paused"
	AtBudget  Status = "budget"
	Capped    Status = "capped"
	Working   Status = "working"
	Out       Status = "out"
	Listening Status = "listening"
	Polling   Status = "polling"
	Absent    Status = "absent"
)

// statusWords has each one's label, and why pending work waits under it.
var statusWords = map[Status]struct{ label, why string }{
	Paused:    {"Paused", "it is paused"},
	AtBudget:  {"At budget", "its budget is spent"},
	Capped:    {"At hourly cap", "its hourly cap is reached"},
	Working:   {"Working", "its agent is busy"},
	Out:       {"Out", "it is out"},
	Listening: {"Listening", ""},
	Polling:   {"Polling", "its worker has yet to ask"},
	Absent:    {"Not listening", "nobody is listening"},
}

// Label is the status for a person.
func (s Status) Label() string { return statusWords[s].label }

// Why says why pending work has not been claimed, if the status explains that.
func (s Status) Why() string { return statusWords[s].why }

func (a *Agent) status(now time.Time) Status {
	has := func(is func(listener.Listener) bool) bool { return slices.ContainsFunc(a.Listeners, is) }
	switch e := a.endpoint; {
	case e.Paused:
		return Paused
	case e.OverBudget:
		return AtBudget
	case e.Blocked():
		return Capped
	case a.Claimed.Count > 0:
		return Working
	case e.Presence == endpoint.Out:
		return Out
	case has(func(l listener.Listener) bool { return l.Listening }):
		return Listening
	case has(func(l listener.Listener) bool { return l.Polls && now.Sub(l.SeenAt) < lately }):
		return Polling
	}
	return Absent
}

func (a *Agent) atLimit() bool { return a.Status == AtBudget || a.Status == Capped }

// unattended reports whether pending work would wait for its owner, or for a limit.
func (a *Agent) unattended() bool { return a.Status == Absent || a.Status == Paused || a.atLimit() }

// NeedsAttention reports whether it has dead letters, is at a limit, or has work that nobody will take.
func (a Agent) NeedsAttention() bool {
	return a.DeadLetters.Count > 0 || a.atLimit() || a.unattended() && a.Pending.Count > 0
}

var listenerWords = map[listener.Kind]string{listener.Worker: "worker", listener.Doorbell: "MCP client", listener.Hook: "hook"}

// Heard names the kinds that are listening, or is empty.
func (a Agent) Heard() string {
	var kinds []string
	for _, l := range a.Listeners {
		if l.Listening {
			kinds = append(kinds, listenerWords[l.Kind])
		}
	}
	return strings.Join(kinds, ", ")
}

// HookIsDown reports whether it has hooks, and none of them is getting through.
func (a Agent) HookIsDown() bool {
	return slices.ContainsFunc(a.Listeners, func(l listener.Listener) bool { return l.Kind == listener.Hook && !l.Listening })
}

// Chart is an agent's week as a figure for each day, oldest first.
type Chart struct {
	// Of is "cost" or, if no run of the week reported one, "runs".
	Of string
	// Most is the highest of the values, and at least 1.
	Most int
	Days []ChartDay
}

// ChartDay is one of those.
type ChartDay struct {
	// Value is in runs, or in millionths of a dollar.
	Value int
	// Unknown is set if the true value may be higher.
	Unknown bool
	Words   string
}

// Chart is empty while the week is being counted.
func (a Agent) Chart() Chart {
	c := Chart{Of: "runs", Most: 1}
	for _, d := range a.Week {
		if d.CostUSD != nil {
			c.Of = "cost"
		}
	}
	for _, d := range a.Week {
		day := ChartDay{d.Runs.Count, d.Runs.More, d.Runs.String() + " " + text.Noun(d.Runs.Count, "run")}
		if c.Of == "cost" {
			day = ChartDay{0, d.UnknownRuns > 0 || d.UnknownAtLeast, d.String()}
			if d.CostUSD != nil {
				day.Value = int(*d.CostUSD)
			}
		}
		c.Most, c.Days = max(c.Most, day.Value), append(c.Days, day)
	}
	return c
}
