//go:build linux

// Package faults_test runs the built program under traffic while things break
// around it, and holds what clients saw against the promises in docs/reliability.md.
//
// It starts its own PostgreSQL and PgBouncer, and skips what is not installed.
// A catch-up speaks for all pending work, so here a later one can hide a lost hint;
// test/process and test/hooks lose single ones. On a badly overloaded machine,
// /healthz can time out behind PgBouncer's three connections, and the soak can take
// PostgreSQL's reuse of space for growth. Either fails a run with no promise broken.
package faults_test

import (
	"flag"
	"math/rand/v2"
	"os"
	"sync"
	"testing"
	"time"

	// The test cache sees only imports, and must notice a change to the program.
	_ "github.com/switchboard/switchboard/internal/app/cli"
	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/program"
)

type J = testbed.J

var (
	faultsFor = flag.Duration("faults", 12*time.Second, "how long to inject faults; from 1m, each kind comes at least once on each layout")
	soakFor   = flag.Duration("soak", 0, "how long to run the soak, which is skipped without this")
	seed      = flag.Uint64("seed", rand.Uint64(), "decides the order and the lengths of faults")

	binary string
)

// short reports whether the run leaves out what takes long to get over.
func short() bool { return *faultsFor < time.Minute }

func TestMain(m *testing.M) {
	if by, err := time.ParseDuration(os.Getenv(skewVariable)); err == nil {
		serveSkewed(by)
		return
	}
	program.Main(m, &binary)
}

// together runs a subtest for each layout, all at once. They mostly wait, so
// t.Parallel's limit of one for each core would only add up their times.
func together(t *testing.T, test func(*testing.T, layout), layouts ...layout) {
	var running sync.WaitGroup
	for _, l := range layouts {
		running.Go(func() { t.Run(string(l), func(t *testing.T) { test(t, l) }) })
	}
	running.Wait()
}

// between draws a length of time.
func between(dice *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(dice.Int64N(int64(most-least)))
}
