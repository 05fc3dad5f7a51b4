package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

const slowestShown = 25

// The transports.
const (
	byAPI   = "API"
	byMCP   = "MCP"
	byCLI   = "CLI"
	byBoard = "Board"
	byHTTP  = "HTTP"
)

var transports = []string{byAPI, byBoard, byCLI, byHTTP, byMCP}

// targetWide is the most that any one's median may be.
const targetWide = 50 * time.Millisecond

// The databases that are toured. The last is the one before, spread over more endpoints.
const (
	smallStage   = "Small"
	largeStage   = "Large"
	crowdedStage = "1,000 endpoints"
)

var stages = []string{smallStage, largeStage, crowdedStage}

// stop is one thing that is timed. payload is empty unless it is about one of the sweep's.
type stop struct{ transport, name, note, payload string }

func (s stop) String() string {
	return strings.Join(strings.Fields(s.transport+" "+s.name+" "+s.note+" "+s.payload), " ")
}

// timings holds each stop's times on one database.
type timings map[stop][]time.Duration

func (b *bench) measureWide(ctx context.Context) error {
	// All of it is in the overview's charts.
	large := b.history
	large.quarantined, large.queued, large.span = cmp.Or(large.quarantined, 20_000), cmp.Or(large.queued, 200_000), 22*time.Hour
	large.behind, large.later, large.busySubject = b.waiting, b.waiting, busySubject
	small := history{behind: 100, later: 100, busySubject: busySubject, finished: 1000, dead: 100, pending: 100, quarantined: 20, queued: 200, span: large.span}
	for _, s := range b.products() {
		results := map[string]timings{}
		visit := func(h history, stages ...string) error {
			return b.withSite(ctx, s, func(at site) error {
				log.Printf("%s: seeding %d todos", s.title, h.finished+h.pending+h.behind+h.later)
				t, err := b.furnish(ctx, at, h)
				for _, stage := range stages {
					if err == nil && stage == crowdedStage {
						err = t.crowd(ctx)
					}
					if err == nil {
						results[stage], err = t.run(ctx)
					}
				}
				return err
			})
		}
		err := visit(small, smallStage)
		if err == nil {
			err = visit(large, largeStage, crowdedStage)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", s.title, err)
		}
		fmt.Printf("\nWide, %s: medians of %d. Large is %d finished todos (%d dead letters), %d pending, %d waiting and %d events (%d in quarantine), in one day\n",
			s.title, b.rounds, large.finished, large.dead, large.pending, large.behind+large.later, large.quarantined+large.queued, large.quarantined)
		if err := printWide(results); err != nil {
			return err
		}
		if large.finished >= targetFinished {
			b.requireWide(s, results)
		}
	}
	return nil
}

// worst returns a stop's highest median on any database.
func worst(results map[string]timings, s stop) (d time.Duration) {
	for _, times := range results {
		d = max(d, median(times[s]))
	}
	return d
}

// ranked returns the stops that keep takes, slowest first. Every database has the same.
func ranked(results map[string]timings, keep func(stop) bool) (stops []stop) {
	for _, times := range results {
		stops = slices.Collect(maps.Keys(times))
	}
	stops = slices.DeleteFunc(stops, func(s stop) bool { return !keep(s) })
	slices.SortFunc(stops, func(a, b stop) int { return cmp.Compare(worst(results, b), worst(results, a)) })
	return stops
}

func through(transport string) func(stop) bool {
	return func(s stop) bool { return s.transport == transport && s.payload == "" }
}

func (b *bench) requireWide(s contender, results map[string]timings) {
	for _, transport := range transports {
		last := ranked(results, through(transport))[0]
		b.require("Slowest: "+last.String(), single(s, p50, worst(results, last).Seconds()), targetWide.Seconds())
	}
}

func printWide(results map[string]timings) error {
	tw := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	row := func(title string, cell func(stage string) string) {
		for _, stage := range stages {
			if results[stage] != nil {
				title += "\t" + cell(stage)
			}
		}
		fmt.Fprintln(tw, title)
	}
	heading := func(title string) { row("\n"+title, func(stage string) string { return stage }) }
	summary := func(title string, keep func(stop) bool) {
		stops := ranked(results, keep)
		row(fmt.Sprintf("%s (%d)", title, len(stops)), func(stage string) string {
			var medians []float64
			for _, s := range stops {
				medians = append(medians, median(results[stage][s]).Seconds())
			}
			return spread(medians, inMilliseconds)
		})
	}
	list := func(title string, n int, keep func(stop) bool) {
		heading(title)
		stops := ranked(results, keep)
		for _, s := range stops[:min(n, len(stops))] {
			row(s.String(), func(stage string) string { return milliseconds(median(results[stage][s])) })
		}
	}

	heading("Median (fastest–slowest)")
	for _, transport := range transports {
		summary(transport, through(transport))
	}
	for _, size := range payloadSizes {
		summary("With "+size.name, func(s stop) bool { return strings.HasPrefix(s.payload, size.name) })
	}
	list("The slowest calls and pages", slowestShown, func(s stop) bool { return s.payload == "" && s.transport != byCLI })
	list("The slowest commands", slowestShown/2, through(byCLI))
	list("The slowest with a payload", slowestShown/2, func(s stop) bool { return s.payload != "" })
	return tw.Flush()
}
