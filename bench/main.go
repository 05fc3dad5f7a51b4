// Command bench measures the real Switchboard binary against its targets, and
// beside a peer made of net/http and River.
//
//	cd bench && ../scripts/with-postgres go run . [flags] [suite...]
//
// It fails when a delivery is refused or lost, or a digest miscounts. A missed
// target is printed but is no failure, because a busy machine can cause one. All
// data lives under TMPDIR, which must be on a disk for the figures to mean anything.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
)

// bench holds what all suites share.
type bench struct {
	options
	dir        string // scratch space, removed at the end
	peerBinary string
	cluster    *cluster // nil if no contender needs it
	// corpora has one for each -event. A suite that sends one kind takes the first.
	corpora  []*corpus
	verdicts []verdict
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

func run(opts options) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	dir, err := os.MkdirTemp("", "switchboard-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	b := &bench{options: opts, dir: dir}

	machine, err := describeMachine(dir)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(b.contenders, func(s contender) bool { return s.postgres }) {
		if b.cluster, err = openCluster(ctx, os.Getenv(databaseURLVariable)); err != nil {
			return err
		}
		defer b.cluster.close()
		machine += ", PostgreSQL " + b.cluster.version
	}
	if err := b.buildPrograms(ctx); err != nil {
		return err
	}
	for _, event := range b.events {
		c, err := newCorpus(event)
		if err != nil {
			return err
		}
		b.corpora = append(b.corpora, c)
	}

	// A suite that fails does not cost the others their figures.
	var failures []error
	for _, s := range b.suites {
		err := s.run(b, ctx)
		if ctx.Err() != nil {
			return errors.New("interrupted")
		}
		if err != nil {
			log.Printf("%s FAILED", s.name)
			failures = append(failures, fmt.Errorf("%s: %w", s.name, err))
		}
	}
	fmt.Printf("\nMedians of %d rounds of %s, on %s\n\n", b.rounds, b.load.duration, machine)
	if len(b.verdicts) > 0 {
		failures = append(failures, printVerdicts(os.Stdout, b.verdicts))
	}
	if b.chartFile != "" {
		failures = append(failures, b.writeChart())
	}
	return errors.Join(failures...)
}

func (b *bench) writeChart() error {
	svg, err := chart(b.verdicts)
	if err != nil {
		return err
	}
	return os.WriteFile(b.chartFile, svg, 0o644)
}

// buildPrograms builds only what the chosen contenders run.
func (b *bench) buildPrograms(ctx context.Context) (err error) {
	for _, s := range b.contenders {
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
