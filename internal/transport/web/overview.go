package web

import (
	"slices"
	"time"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/report/overview"
)

// A chart's units, which its viewBox in overview.html repeats.
const (
	barPitch    = 6
	chartHeight = 24
)

type overviewView struct {
	overview.Overview
	// SampleQueue is where a newcomer's test todo goes. An endpoint with several queues has no default.
	SampleQueue string
}

func overviewPage(v *visit) page {
	o := read[overview.Overview](v, "get_overview", struct{}{})
	data := overviewView{Overview: o}
	if o.Endpoint != "" {
		e := read[endpoint.Endpoint](v, "get_endpoint", endpoint.Ref{Endpoint: o.Endpoint})
		if len(e.Queues) > 1 {
			data.SampleQueue = e.Queues[0]
		}
	}
	return page{Template: "overview", Title: "Overview", Section: "overview", Live: true, Data: data}
}

type chart struct {
	Total int
	Bars  []bar
}

type bar struct {
	X, Y, Height, Count int
	Hour                time.Time
}

// Chart scales a queue's hours to its own busiest. An empty hour is a baseline, and any other stands above it.
func (o overviewView) Chart(hours []int) (c chart) {
	most := max(slices.Max(hours), 1)
	for i, n := range hours {
		height := 1
		if n > 0 {
			height = max(n*chartHeight/most, 3)
		}
		hour := o.ArrivalsAsOf.Truncate(time.Hour).Add(time.Duration(i+1-len(hours)) * time.Hour)
		c.Total, c.Bars = c.Total+n, append(c.Bars, bar{i * barPitch, chartHeight - height, height, n, hour})
	}
	return c
}
