// Command bench measures Switchboard's durable ingest beside a peer that inserts
// River jobs, and beside the limit: a handler that only verifies.
//
//	cd bench && ../scripts/with-postgres go run .
//
// With -digest it times a digest over a long history instead, and with -board the
// board's pages over a very busy day.
//
// It fails when a delivery is refused or lost, or a digest miscounts. A missed
// target is printed but is no failure, because a busy machine can cause one. All
// data lives under TMPDIR, which must be on a disk for the figures to mean anything.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

type options struct {
	subjects []subject
	load     load
	event    string
	rounds   int
	binary   string
	peerPool int
	idle     bool
	digest   bool
	board    bool
	history  history
}

func main() {
	log.SetFlags(0)
	opts, err := parseFlags()
	if err != nil {
		log.Printf("bench: %v", err)
		os.Exit(2)
	}
	if err := run(opts); err != nil {
		log.Fatalf("bench: %v", err)
	}
}

func parseFlags() (options, error) {
	var known []string
	for _, s := range subjects {
		known = append(known, s.name)
	}
	var o options
	names := flag.String("subjects", strings.Join(known, ","), "what to measure, separated by commas")
	flag.IntVar(&o.load.connections, "connections", targetConnections, "concurrent senders")
	flag.DurationVar(&o.load.duration, "duration", 5*time.Second, "measured time of each run")
	flag.DurationVar(&o.load.warmUp, "warm-up", time.Second, "unmeasured load before each run")
	flag.StringVar(&o.event, "event", events[0], "the payloads: "+strings.Join(events, " or "))
	flag.IntVar(&o.rounds, "rounds", 3, "runs of each subject")
	flag.StringVar(&o.binary, "binary", "", "the switchboard program (default: build ../cmd/switchboard)")
	flag.BoolVar(&o.idle, "idle", false, "measure what 1,000 waiting workers cost, and not ingest")
	flag.IntVar(&o.peerPool, "peer-pool", 32, "the peer's connections to PostgreSQL")
	flag.BoolVar(&o.digest, "digest", false, "time a digest over a long history, and not ingest")
	flag.BoolVar(&o.board, "board", false, "time the board's pages over a very busy day, and not ingest")
	flag.IntVar(&o.history.finished, "finished", targetFinished, "with -digest or -board: finished todos")
	flag.IntVar(&o.history.dead, "dead", targetFinished/10, "with -digest or -board: how many of those are dead letters in its period")
	flag.IntVar(&o.history.pending, "pending", 100_000, "with -digest or -board: pending todos")
	flag.IntVar(&o.history.held, "held", 0, "with -digest or -board: events in quarantine")
	flag.IntVar(&o.history.queued, "queued", 0, "with -digest or -board: events that made todos")
	flag.Parse()
	if o.board {
		o.history.held, o.history.queued = cmp.Or(o.history.held, boardHeld), cmp.Or(o.history.queued, boardQueued)
	}

	switch {
	case flag.NArg() > 0:
		return o, fmt.Errorf("unexpected argument %q: see -help", flag.Arg(0))
	case o.load.connections < 1 || o.load.duration <= 0 || o.rounds < 1 || o.peerPool < 1:
		return o, errors.New("-connections, -duration, -rounds and -peer-pool must be positive")
	case !slices.Contains(events, o.event):
		return o, fmt.Errorf("unknown event %q: choose from %s", o.event, strings.Join(events, ", "))
	case o.load.warmUp < 0:
		return o, errors.New("-warm-up must not be negative")
	case min(o.history.dead, o.history.pending, o.history.held, o.history.queued) < 0 || o.history.dead > o.history.finished:
		return o, errors.New("-dead, -pending, -held and -queued must not be negative, and -dead must not exceed -finished")
	}
	for name := range strings.SplitSeq(*names, ",") {
		i := slices.Index(known, strings.TrimSpace(name))
		if i < 0 {
			return o, fmt.Errorf("unknown subject %q: choose from %s", name, strings.Join(known, ", "))
		}
		if !slices.Contains(o.subjects, subjects[i]) {
			o.subjects = append(o.subjects, subjects[i])
		}
	}
	if o.digest || o.board || o.idle {
		if o.subjects = slices.DeleteFunc(o.subjects, func(s subject) bool { return !s.product || s.rules }); len(o.subjects) == 0 {
			return o, errors.New("that measures only the subjects sqlite and postgres")
		}
	}
	return o, nil
}

func run(opts options) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	dir, err := os.MkdirTemp("", "switchboard-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	b := &bench{dir: dir, switchboardBinary: opts.binary, peerPool: opts.peerPool}

	machine, err := describeMachine(dir)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(opts.subjects, func(s subject) bool { return s.postgres }) {
		if b.cluster, err = openCluster(ctx, os.Getenv(databaseURLVariable)); err != nil {
			return err
		}
		defer b.cluster.close()
		machine += ", PostgreSQL " + b.cluster.version
	}
	if err := b.buildPrograms(ctx, opts.subjects); err != nil {
		return err
	}
	if opts.board {
		return b.measureBoards(ctx, opts, machine)
	}
	if opts.digest {
		return b.measureDigests(ctx, opts, machine)
	}
	if opts.idle {
		return b.measureIdle(ctx, opts, machine)
	}
	if b.corpus, err = newCorpus(opts.event); err != nil {
		return err
	}

	results, err := b.measureIngest(ctx, opts.subjects, opts.load, opts.rounds)
	if ctx.Err() != nil {
		return errors.New("interrupted")
	}
	if err != nil {
		return err
	}
	fmt.Printf("\nDurable ingest: %d connections, %.1f KB %s payloads, %d × %s\n%s\n\n",
		opts.load.connections, float64(b.corpus.meanSize())/1e3, opts.event, opts.rounds, opts.load.duration, machine)
	printIngest(os.Stdout, results, opts.load.connections)
	return nil
}

// buildPrograms builds only what the chosen subjects run.
func (b *bench) buildPrograms(ctx context.Context, chosen []subject) (err error) {
	for _, s := range chosen {
		switch {
		case s.product && b.switchboardBinary == "":
			b.switchboardBinary = filepath.Join(b.dir, "switchboard")
			err = build(ctx, "..", "./cmd/switchboard", b.switchboardBinary)
		case !s.product && b.peerBinary == "":
			b.peerBinary = filepath.Join(b.dir, "peer")
			err = build(ctx, ".", "./peer", b.peerBinary)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
