package todos_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
)

// eachOutage runs test with an hour in which the servers are down, and then with one in which they stand still.
func eachOutage(t *testing.T, test func(s *testbed.Site, outage func())) {
	testbed.EachSite(t, func(_ *testing.T, s *testbed.Site) {
		test(s, func() { s.Restart(time.Hour); s.Advance(0) })
		test(s, func() { s.Freeze(time.Hour) })
	})
}

func hold(s *testbed.Site, seconds int, fields ...J) lease {
	s.T.Helper()
	return worker{s.Endpoint, s.Agent}.claim(s.Endpoint.Push(fields...), J{"lease_ttl_seconds": seconds})
}

func shown(s *testbed.Site, l lease) testbed.Answer { return s.Owner.Do("GET /todos/"+l.id, nil) }

func TestAfterAnOutageHoldersHaveTimeToReport(t *testing.T) {
	eachOutage(t, func(s *testbed.Site, outage func()) {
		s.Vend(J{"max_attempts": 1})
		finished, running := hold(s, 60), hold(s, 60)
		outage()
		if s.Total("todo_leases_spared_total") == 0 {
			s.T.Error("no lease is counted as spared")
		}
		s.Advance(59 * time.Second)
		s.Agent.Call("claim_next", nil).Has(J{"empty": true})
		s.Agent.Call("complete", finished.with()).Has(J{"state": "done", "attempt": 1})
		s.Agent.Call("heartbeat", running.with()).Has(J{"state": "claimed"})

		// A holder that has been heard from since, and then dies, is no victim of the outage.
		s.Advance(60 * time.Second)
		shown(s, running).Has(J{"dead_letter": true, "cause": "lease_expired", "attempt": 1})
	})
}

func TestAnOutageCostsNoAttempt(t *testing.T) {
	eachOutage(t, func(s *testbed.Site, outage func()) {
		s.Vend(J{"max_attempts": 1})
		short, usual, long, outlasting := hold(s, 1), hold(s, 60), hold(s, 1800), hold(s, 7200)
		outage()
		back, fresh := s.Clock.Now(), hold(s, 1)
		s.Advance(time.Second)
		shown(s, fresh).Has(J{"dead_letter": true})
		for _, c := range []struct {
			lease
			lasts time.Duration
		}{{short, 10 * time.Second}, {usual, time.Minute}, {long, 5 * time.Minute}, {outlasting, time.Hour}} {
			s.Advance(c.lasts - s.Clock.Since(back) - time.Second)
			shown(s, c.lease).Has(J{"state": "claimed", "lease_expires_at": back.Add(c.lasts).UTC()})
			s.Advance(time.Second)
			shown(s, c.lease).Has(J{"state": "pending", "attempt": 0, "attempts.#.outcome": []string{"lease_expired"}})
		}
		s.Agent.Call("complete", short.with()).Has(J{"state": "done", "attempt": 1})
	})
}

func TestACanceledRunKeepsItsSubjectUntilItsWorkerCanHaveHeard(t *testing.T) {
	eachOutage(t, func(s *testbed.Site, outage func()) {
		s.Vend()
		canceled, next := hold(s, 20, J{"subject": "a"}), lease{id: s.Endpoint.Push(J{"subject": "a"})}
		s.Owner.Do("POST /todos/"+canceled.id+"/cancel", nil).OK()
		outage()
		s.Advance(59 * time.Second)
		shown(s, next).Has(J{"state": "waiting"})
		s.Advance(time.Second)
		shown(s, next).Has(J{"state": "pending"})
	})
}

func TestARunThatIsCanceledAfterAnOutageKeepsItsSubjectThroughItsGrace(t *testing.T) {
	eachOutage(t, func(s *testbed.Site, outage func()) {
		s.Vend()
		// Its lease ends a second after the outage, so the reaper has had no cause to extend it.
		canceled, next := hold(s, 3601, J{"subject": "a"}), lease{id: s.Endpoint.Push(J{"subject": "a"})}
		outage()
		s.Owner.Do("POST /todos/"+canceled.id+"/cancel", nil).OK()
		s.Advance(5*time.Minute - time.Second)
		shown(s, next).Has(J{"state": "waiting"})
		s.Advance(time.Second)
		shown(s, next).Has(J{"state": "pending"})
	})
}

func TestOneReplicasOutageIsNone(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t, dbtest.Postgres(t))
	e, other := bed.Start().Owner().Vend(J{"max_attempts": 1}), bed.Start()
	held := worker{e, e.Connect()}.claim(e.Push(), J{"lease_ttl_seconds": 60})
	other.Stop()
	bed.Advance(59 * time.Second)
	bed.Start()
	bed.Advance(time.Second)
	e.Owner.Do("GET /todos/"+held.id, nil).Has(J{"dead_letter": true})
}

func TestLeasesGoByOneClock(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t, dbtest.Postgres(t))
	skews := []time.Duration{0, 3 * time.Minute, -3 * time.Minute}
	var servers []*testbed.Server
	for _, bed.Skew = range skews {
		servers = append(servers, bed.Start())
	}
	e := servers[0].Owner().Vend()
	for i, server := range servers {
		held := worker{e, e.On(server).Connect()}.claim(e.Push(), J{"lease_ttl_seconds": 60})
		bed.Advance(59 * time.Second)
		e.Owner.Do("GET /todos/"+held.id, nil).Has(J{"state": "claimed", "lease_expires_at": bed.Clock.Now().Add(time.Second).UTC()})
		bed.Advance(time.Second)
		e.Owner.Do("GET /todos/"+held.id, nil).Has(J{"state": "pending", "attempt": 1})
		if got := server.Metric("switchboard_clock_skew_seconds"); got != skews[i].Seconds() {
			t.Errorf("a skew of %v shows as %v s", skews[i], got)
		}
	}
	warnings := slices.DeleteFunc(strings.Split(bed.Logs(), "\n"), func(line string) bool { return !strings.Contains(line, "clock differs") })
	if len(warnings) != 2 || !strings.Contains(warnings[0], "ahead_by=3m0s") {
		t.Errorf("want one warning from each of two replicas, got %q", warnings)
	}
}
