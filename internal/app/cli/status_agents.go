package cli

import (
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/platform/duration"
	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/report/overview"
)

func endpointStatus() *cobra.Command {
	return onEndpoint("status", "Show what an endpoint's agent is doing and has cost", func(r *run, ref endpoint.Ref) error {
		return show(r, "get_endpoint_status", ref, func(s *screen, a overview.AgentNow) {
			drawAgents(s, overview.Overview{AsOf: a.AsOf, Agents: []overview.Agent{a.Agent}})
		})
	})
}

func drawAgents(s *screen, o overview.Overview) {
	if len(o.Agents) == 0 {
		return
	}
	s.heading("Agents")
	table(s, "", o.Agents, "AGENT\tSTATUS\tLAST SEEN\tRUNNING\tPENDING\tWAITING\tRETRYING\tDEAD\tWEEK\tCOST IN 24 HOURS", func(a overview.Agent) []any {
		status, seen, cost := strings.ToLower(a.Status.Label()), "never", a.Cost.String()
		if heard := a.Heard(); heard != "" {
			status += " (" + heard + ")"
		}
		if !a.SeenAt.IsZero() {
			seen = between(a.SeenAt, o.AsOf) + " ago"
		}
		if a.Cost.MaxCostPerDay > 0 {
			cost += " (budget " + a.Cost.MaxCostPerDay.String() + ")"
		}
		return []any{a.Name, status, seen, a.Claimed, a.Pending, a.AllWaiting(), a.Retrying, a.DeadLetters, sparkline(a.Chart()), cost}
	})
	if o.MoreAgents > 0 {
		s.line("And %s more. 'switchboard endpoint status NAME' shows any one.", o.MoreAgents)
	}
	for _, a := range o.Agents {
		if lines := doings(a, o.AsOf); len(lines) > 0 {
			s.heading(a.Name)
			s.fields(lines...)
		}
	}
}

// doings is labels and values for what an agent is running, and what waits and why.
func doings(a overview.Agent, now time.Time) (lines []any) {
	for _, r := range a.Running {
		lines = append(lines, "Running", r.ID+" for "+between(r.ClaimedAt, now)+": "+brief(r.Title))
	}
	if a.Pending.Count > 0 {
		waited := between(a.Oldest, now)
		if a.OldestAtLeast {
			waited = "at least " + waited
		}
		lines = append(lines, "Pending", a.Pending.String()+" in "+cell(a.PendingIn)+" for "+waited+
			text.Prefixed(": ", a.Status.Why())+text.Prefixed(", until ", cell(a.CappedUntil)))
	}
	for _, w := range a.Waiting {
		lines = append(lines, "Waiting", w.Todos.String()+" "+w.Cause.Waits())
	}
	if a.HookIsDown() {
		lines = append(lines, "Hook", "not getting through")
	}
	return lines
}

func between(from, until time.Time) string { return duration.Rough(max(until.Sub(from), time.Second)) }

// sparkline has a dot for a day with nothing, and a question mark for one whose figure may be higher than is known.
func sparkline(c overview.Chart) string {
	bars, line := []rune("▁▂▃▄▅▆▇█"), []rune{}
	for _, d := range c.Days {
		switch {
		case d.Unknown:
			line = append(line, '?')
		case d.Value == 0:
			line = append(line, '·')
		default:
			line = append(line, bars[d.Value*(len(bars)-1)/c.Most])
		}
	}
	if len(line) == 0 {
		return ""
	}
	return string(line) + " " + c.Of
}
