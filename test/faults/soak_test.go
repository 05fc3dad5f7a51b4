//go:build linux

package faults_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/program"
)

const (
	soakSamples = 120
	mebibyte    = 1 << 20
)

// gauge is something that must not grow. slack is its noise, in its own unit.
type gauge struct {
	name  string
	slack float64
	read  func() float64
}

func gauges(s *site) []gauge {
	database := s.at.Open(s.t)
	value := func(sql string) float64 { return float64(program.Must(db.Value[int](s.t.Context(), database, sql))) }
	all := []gauge{
		// A count of todos would follow the rate, which a busy machine does not keep steady.
		{"oldest finished todo, s", 10, func() float64 {
			now := time.Now().UnixMicro()
			return (float64(now) - value(fmt.Sprintf(`SELECT COALESCE(MIN(finished_at), %d) FROM todos WHERE finished_at IS NOT NULL`, now))) / 1e6
		}},
		{"database, MiB", 1, func() (size float64) {
			if s.cluster != nil {
				return value(`SELECT pg_database_size(current_database())`) / mebibyte
			}
			return float64(program.Must(os.Stat(filepath.Join(s.at.Dir, "switchboard.db"))).Size()) / mebibyte
		}},
	}
	if s.cluster == nil {
		all = append(all, gauge{"write-ahead log, MiB", 1, func() float64 {
			return float64(program.Must(os.Stat(filepath.Join(s.at.Dir, "switchboard.db-wal"))).Size()) / mebibyte
		}})
	}
	for i, r := range s.replicas {
		metric := func(name, series string, unit, slack float64) gauge {
			return gauge{fmt.Sprint("replica ", i+1, ": ", name), slack, func() float64 {
				return testbed.Metric(s.t, *r.url.Load(), "switchboard_"+series) / unit
			}}
		}
		all = append(all,
			metric("resident memory, MiB", "process_resident_memory_bytes", mebibyte, 2),
			metric("heap in use, MiB", "go_memstats_heap_inuse_bytes", mebibyte, 2),
			metric("goroutines", "go_goroutines", 1, 5),
			metric("open files", "process_open_fds", 1, 5))
	}
	return all
}

// flat leaves out the first two fifths, in which caches fill and PostgreSQL
// first vacuums, and compares the medians of the two halves of the rest.
func flat(samples []float64, slack float64) (earlier, later float64, ok bool) {
	median := func(of []float64) float64 { return slices.Sorted(slices.Values(of))[len(of)/2] }
	rest := samples[len(samples)*2/5:]
	earlier, later = median(rest[:len(rest)/2]), median(rest[len(rest)/2:])
	return earlier, later, earlier > 0 && later <= earlier*1.05+slack
}

func TestFlatTellsGrowthFromNoise(t *testing.T) {
	for name, c := range map[string]struct {
		at   func(i int) int
		flat bool
	}{
		"a warm-up":   {func(i int) int { return min(i, 40) }, true},
		"a sawtooth":  {func(i int) int { return 50 + i%12*4 }, true},
		"a slow leak": {func(i int) int { return 50 + i/5 }, false},
		"no reading":  {func(int) int { return 0 }, false},
	} {
		var samples []float64
		for i := range soakSamples {
			samples = append(samples, float64(c.at(i)))
		}
		if earlier, later, got := flat(samples, 2); got != c.flat {
			t.Errorf("%s, from %v to %v: flat is %v", name, earlier, later, got)
		}
	}
}

func TestSoak(t *testing.T) {
	if *soakFor == 0 {
		t.Skip("runs on demand: -soak 10m")
	}
	together(t, func(t *testing.T, l layout) {
		s := startSite(t, l, program.DaemonDir(t), "RETENTION=30s")
		tr := newTraffic(s, plan{retriesEnd: time.Now().Add(*soakFor - 30*time.Second), doomed: 10, tightSink: true})
		tr.start()
		watched := gauges(s)
		samples := make([][]float64, len(watched))
		for tick := time.Tick(*soakFor / soakSamples); len(samples[0]) < soakSamples; {
			<-tick
			for i, g := range watched {
				samples[i] = append(samples[i], g.read())
			}
		}
		tr.settle(3 * time.Minute)

		for i, g := range watched {
			earlier, later, ok := flat(samples[i], g.slack)
			var tenths []float64
			for tenth := range slices.Chunk(samples[i], soakSamples/10) {
				tenths = append(tenths, slices.Max(tenth))
			}
			t.Logf("%-32s %7.1f, then %7.1f; highest in each tenth: %.0f", g.name, earlier, later, tenths)
			if !ok {
				t.Errorf("not flat: %s", g.name)
			}
		}
		// An idle server would be flat too. Most todos are pruned by now, so these are the clients' counts.
		var figures map[string]int
		tr.note(func(h *history) { figures = h.figures() })
		delete(figures, "todos")
		t.Log(table(figures))
		if n := figures["deliveries"]; n < 10*int(soakFor.Seconds()) || figures["leases"] < n || figures["wakes"] == 0 || figures["messages to the roomy sink"] == 0 {
			t.Error("too little work went through")
		}
	}, sqlite, postgres)
}
