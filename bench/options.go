package main

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"time"
)

type options struct {
	suites                     []suite
	contenders                 []contender
	events                     []string
	parts                      []part
	spreads                    []subjectSpread
	strains                    []strain
	seeds                      []uint64
	debounces                  []time.Duration
	rounds                     int
	load                       load
	endpoints, workers, window int
	switchboardBinary          string
	chartFile                  string
	waiting                    int
	peerPool                   int
	history                    history
}

func parseFlags() (o options, err error) {
	contenderName := func(s contender) string { return s.name }
	chosenContenders := flag.String("contenders", names(contenders, contenderName), "what to measure, separated by commas")
	chosenEvents := flag.String("event", strings.Join(events, ","), "the payloads: ingest and cycle send each kind, and the other suites the first")
	partName, spreadName := func(p part) string { return p.name }, func(s subjectSpread) string { return s.name }
	chosenParts := flag.String("parts", names(parts, partName), "subjects: the parts to run")
	chosenSpreads := flag.String("spreads", names(spreads, spreadName), "subjects: how many subjects ingest and debounce are spread over")
	chosenStrains := flag.String("strains", names(strains, strainName), "neighbor: what the busy owner does, all at once")
	seeds := flag.String("seeds", "1,2,3", "day: the days to replay")
	debounces := flag.String("debounces", "30s,2m,5m", "day: the lengths of debounce to try, in the day's own time")
	flag.IntVar(&o.rounds, "rounds", 3, "runs of each contender")
	flag.DurationVar(&o.load.duration, "duration", 3*time.Second, "measured time of each run under load; subjects takes a quarter of it, and of -warm-up")
	flag.DurationVar(&o.load.warmUp, "warm-up", time.Second, "unmeasured load before each run")
	flag.IntVar(&o.load.connections, "connections", targetConnections, "concurrent senders")
	flag.IntVar(&o.endpoints, "endpoints", 1, "ingest and cycle: endpoints to spread the load over")
	flag.IntVar(&o.workers, "workers", 64, "MCP clients that claim and complete")
	flag.IntVar(&o.window, "window", 1024, "cycle: the most deliveries that are sent and not yet worked")
	flag.StringVar(&o.switchboardBinary, "binary", "", "the switchboard program (default: build ../cmd/switchboard)")
	flag.StringVar(&o.chartFile, "chart", "", "write the ratios to the peer to this `file`, as SVG")
	flag.IntVar(&o.peerPool, "peer-pool", 32, "the peer's connections to PostgreSQL")
	flag.IntVar(&o.history.finished, "finished", targetFinished, "seeded: finished todos")
	flag.IntVar(&o.history.dead, "dead", targetFinished/10, "seeded: how many of those are dead letters")
	flag.IntVar(&o.history.pending, "pending", 100_000, "seeded: pending todos")
	flag.IntVar(&o.waiting, "waiting", targetWaiting, "subjects and wide: seeded todos that wait behind one subject, and as many for later")
	flag.IntVar(&o.history.quarantined, "quarantined", 0, "seeded: events in quarantine")
	flag.IntVar(&o.history.queued, "queued", 0, "seeded: events that made todos")
	flag.Usage = printUsage
	flag.Parse()

	switch {
	case min(o.load.connections, o.rounds, o.peerPool, o.endpoints, o.waiting, o.workers, o.window) < 1 || o.load.duration <= 0:
		return o, errors.New("-connections, -duration, -endpoints, -peer-pool, -rounds, -waiting, -window and -workers must be positive")
	case o.load.warmUp < 0:
		return o, errors.New("-warm-up must not be negative")
	case min(o.history.dead, o.history.pending, o.history.quarantined, o.history.queued) < 0 || o.history.dead > o.history.finished:
		return o, errors.New("-dead, -pending, -quarantined and -queued must not be negative, and -dead must not exceed -finished")
	}
	if o.contenders, err = lookUp("contender", strings.Split(*chosenContenders, ","), contenders, contenderName); err != nil {
		return o, err
	}
	if o.events, err = lookUp("event", strings.Split(*chosenEvents, ","), events, func(e string) string { return e }); err != nil {
		return o, err
	}
	if o.parts, err = lookUp("part", strings.Split(*chosenParts, ","), parts, partName); err != nil {
		return o, err
	}
	if o.spreads, err = lookUp("spread", strings.Split(*chosenSpreads, ","), spreads, spreadName); err != nil {
		return o, err
	}
	if o.strains, err = lookUp("strain", strings.Split(*chosenStrains, ","), strains, strainName); err != nil {
		return o, err
	}
	if o.seeds, err = parseSeeds(*seeds); err != nil {
		return o, err
	}
	if o.debounces, err = parseDebounces(*debounces); err != nil {
		return o, err
	}
	if flag.NArg() == 0 {
		o.suites = slices.DeleteFunc(slices.Clone(suites), func(s suite) bool { return s.byName })
		return o, nil
	}
	o.suites, err = lookUp("suite", flag.Args(), suites, func(s suite) string { return s.name })
	return o, err
}

// lookUp returns those of known that are named, each once.
func lookUp[T any](kind string, named []string, known []T, name func(T) string) (picked []T, err error) {
	for n, wanted := range named {
		i := slices.IndexFunc(known, func(k T) bool { return name(k) == strings.TrimSpace(wanted) })
		if i < 0 {
			return nil, fmt.Errorf("unknown %s %q: choose from %s", kind, wanted, names(known, name))
		}
		if !slices.Contains(named[:n], wanted) {
			picked = append(picked, known[i])
		}
	}
	return picked, nil
}

func names[T any](known []T, name func(T) string) string {
	all := make([]string, len(known))
	for i, k := range known {
		all[i] = name(k)
	}
	return strings.Join(all, ",")
}

func printUsage() {
	w := flag.CommandLine.Output()
	fmt.Fprintln(w, "Usage: ../scripts/with-postgres go run . [flags] [suite...]\n\nSuites:")
	for _, s := range suites {
		if s.byName {
			s.about += " (only if named)"
		}
		fmt.Fprintf(w, "  %-11s %s\n", s.name, s.about)
	}
	fmt.Fprintln(w, "\nFlags:")
	flag.PrintDefaults()
}
