//go:build linux

package faults_test

import (
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
	"github.com/switchboard/switchboard/test/testbed/program"
)

// fault returns once its cause is gone.
type fault struct {
	name   string
	inject func()
}

// quickFaults is one round of those that are over within a lease. d may be nil.
func quickFaults(tr *traffic, d *disk, dice *rand.Rand) []fault {
	s := tr.site
	outage := func() { time.Sleep(between(dice, 0, time.Second)) }
	killDuring := func(meanwhile func()) {
		r := s.replicas[dice.IntN(len(s.replicas))]
		s.stop(r, syscall.SIGKILL)
		meanwhile()
		s.start(r)
	}
	kill := fault{"SIGKILL", func() { killDuring(outage) }}
	round := []fault{kill, kill, {"rolling restart", func() {
		for _, r := range s.replicas {
			s.stop(r, syscall.SIGTERM)
			s.start(r)
		}
	}}}
	if !short() {
		round = append(round, kill, fault{"a sink refuses", func() { tr.toRefuse.Store(5) }})
	}
	if s.cluster != nil {
		restart := func(how syscall.Signal) func() {
			return func() {
				s.cluster.stop(how)
				outage()
				s.cluster.revive()
			}
		}
		round = append(round, fault{"PostgreSQL restart, fast", restart(fast)}, fault{"PostgreSQL restart, immediate", restart(immediate)})
	}
	if s.pooler != nil {
		round = append(round, fault{"PgBouncer killed", s.pooler.Crash})
	}
	if d == nil {
		return round
	}
	// Writes go on for as long as they fit in space that files already have, and SQLite wins room by emptying its log.
	fill := func() {
		d.fill()
		before := tr.refusals.Load()
		testbed.Eventually(s.t, "a full disk refuses a delivery", func() bool {
			d.topUp()
			return tr.refusals.Load() > before
		})
		outage()
	}
	free := func() {
		if d.free(); s.cluster != nil {
			s.cluster.revive()
		}
	}
	round = append(round, fault{"full disk", func() { fill(); free() }})
	if s.cluster == nil {
		round = append(round, fault{"SIGKILL on a full disk", func() { fill(); killDuring(free) }})
	}
	return round
}

func TestPromisesHoldUnderFaults(t *testing.T) {
	t.Parallel()
	t.Logf("to repeat the schedule: -seed %d", *seed)
	together(t, func(t *testing.T, l layout) {
		dir := program.DaemonDir(t)
		d, err := mountDisk(t, dir)
		if err != nil {
			t.Run("full disk", func(t *testing.T) { dbtest.Lacks(t, "the right to mount a tmpfs: "+err.Error()) })
		}
		s := startSite(t, l, dir)
		began := time.Now()
		ends := began.Add(*faultsFor)
		// A crash can cost a sink 30 s, so a retry that is due by then adds nothing to the run.
		tr := newTraffic(s, plan{stormEnds: ends, retriesEnd: ends.Add(-5 * time.Second), doomed: 40, tightSink: !short()})
		tr.toRefuse.Store(1) // now, since a crash can keep the sink from being called for all of a short run
		tr.start()

		dice, injected := rand.New(rand.NewPCG(*seed, 0)), map[string]int{}
		inject := func(round []fault) {
			for _, i := range dice.Perm(len(round)) {
				if injected[round[i].name] > 0 && !short() && time.Now().After(ends) {
					continue
				}
				time.Sleep(between(dice, 100*time.Millisecond, time.Second))
				tr.burst(1 + dice.IntN(burstSize/2))
				t.Logf("%s %s", time.Now().Format(time.StampMilli), round[i].name)
				round[i].inject()
				injected[round[i].name]++
				s.awaitHealth()
			}
		}
		quick, slow := quickFaults(tr, d, dice), slowFaults(tr, l, dice)
		if short() {
			// The slow ones get only their bursts, and so fit in the wait for retries and sinks.
			inject(quick)
			tr.stopSending()
			inject(slow)
			time.Sleep(time.Until(ends))
		}
		for round := slices.Concat(quick, slow); time.Now().Before(ends); {
			inject(round)
		}
		calm := time.Now()
		tr.mendSinks()
		tr.settle(3*time.Minute + *faultsFor)
		settled := time.Since(calm)

		h := tr.history()
		figures := h.figures()
		figures["promises broken"] = len(check(h))
		t.Logf("%v of faults, and %v to settle:%s\n%s", calm.Sub(began).Round(time.Second), settled.Round(time.Second), table(injected), table(figures))
		requireKept(t, h)
		wanted := []string{"todos done", "todos dead", "todos made while their subject ran", "attempts lease_expired", "wakes", "failed: delivery network"}
		if d != nil {
			wanted = append(wanted, "failed: delivery unavailable")
		}
		if injected["down for longer than a lease"]+injected["frozen database"] > 0 {
			wanted = append(wanted, "runs that succeeded past their lease")
		}
		for _, name := range wanted {
			if figures[name] == 0 {
				t.Errorf("the run shows too little: it has no %q", name)
			}
		}
		for _, r := range s.replicas {
			s.stop(r, syscall.SIGTERM)
		}
	}, sqlite, postgres, pgbouncer)
}
