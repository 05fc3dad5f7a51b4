package web

import (
	"fmt"
	"slices"
	"strings"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/report/overview"
)

// A chart's units, which its viewBox in part_agents.html repeats. Above the highest bar is room for a question mark.
const (
	barPitch    = 16
	highestBar  = 22
	chartHeight = 32
)

type overviewView struct {
	overview.Overview
	Rows []agentView
	// SampleQueue is where a newcomer's test todo goes. An endpoint with several queues has no default.
	SampleQueue string
}

func overviewPage(v *visit) page {
	o := read[overview.Overview](v, "get_overview", struct{}{})
	data := overviewView{Overview: o}
	for _, a := range o.Agents {
		data.Rows = append(data.Rows, agentView{Agent: a, AmongOthers: true})
	}
	if o.Endpoint != "" {
		e := read[endpoint.Endpoint](v, "get_endpoint", endpoint.Ref{Endpoint: o.Endpoint})
		if len(e.Queues) > 1 {
			data.SampleQueue = e.Queues[0]
		}
	}
	return page{Template: "overview", Title: "Overview", Section: "overview", Data: data}
}

type agentView struct {
	overview.Agent
	// AmongOthers is set if the row needs its name.
	AmongOthers bool
}

// Tone is that of its status. Nobody need listen while there is nothing to do.
func (a agentView) Tone() string {
	switch s := a.Status; {
	case s == overview.Working:
		return "busy"
	case s == overview.Listening, s == overview.Polling:
		return "good"
	case s == overview.AtBudget, s == overview.Capped, s == overview.Absent && a.Pending.Count > 0:
		return "warn"
	}
	return ""
}

// BudgetUsed is a percentage, for an agent that has a budget. Runs of unknown cost show only once they fill it.
func (a agentView) BudgetUsed() int {
	switch {
	case a.Status == overview.AtBudget:
		return 100
	case a.Cost.CostUSD == nil:
		return 0
	}
	return min(int(100**a.Cost.CostUSD/a.Cost.MaxCostPerDay), 100)
}

type bar struct {
	overview.ChartDay
	X, Y, Height int
}

// Bars scales its days to its own highest. Only a day with nothing has no height.
func (a agentView) Bars() (bars []bar) {
	c := a.Chart()
	for i, d := range c.Days {
		height := 0
		if d.Value > 0 {
			height = max(d.Value*highestBar/c.Most, 3)
		}
		switch back := len(c.Days) - 1 - i; back {
		case 0:
			d.Words = "the last 24 hours: " + d.Words
		case 1:
			d.Words = "a day before: " + d.Words
		default:
			d.Words = fmt.Sprint(back, " days before: ", d.Words)
		}
		bars = append(bars, bar{d, i*barPitch + 1, chartHeight - height, height})
	}
	return bars
}

// ChartWords is the chart for one who can't see it, newest first.
func (a agentView) ChartWords() string {
	var days []string
	for _, b := range slices.Backward(a.Bars()) {
		days = append(days, b.Words)
	}
	return "Its " + a.Chart().Of + " by the day. In " + strings.Join(days, "; ")
}
