package hooks_test

import (
	"net/http"
	"testing"
	"time"
)

func TestABurstEarnsOneCatchUp(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		h := r.hook()
		r.burst(500)
		r.settle()
		sent := 120 * len(r.servers) // each replica keeps its own count
		h.heard(times(sent, "created")...)
		equal(t, "delivered", r.notifications(ready, "delivered"), sent)
		equal(t, "dropped", r.notifications(ready, "dropped"), 500-sent)
		h.caughtUp(500)
		equal(t, "catch-ups delivered", r.notifications(backlog, "delivered"), 1)
	})
}

func TestAHookGets120HintsInAnyMinute(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		h := r.hook()
		r.push()
		r.jump(30 * time.Second)
		r.fill(119)
		r.settle()
		r.jump(29 * time.Second)
		sibling := r.hook()
		r.push()
		h.heard(times(120, "created")...)
		sibling.heard("created")

		r.jump(time.Second) // only the first hint has left the minute
		r.push()
		r.push()
		h.heard(times(121, "created")...)
		equal(t, "dropped", r.notifications(ready, "dropped"), 2)
	})
}

// outage has a burst meet a receiver that is down, and brings the receiver back.
func (r *rig) outage(h hook, todos int) {
	r.T.Helper()
	r.net.route(hostOf(h.URL), "")
	r.exhaust(4*len(r.servers), "connection", func() { r.burst(todos) })
	r.net.route(hostOf(h.URL), hostOf(h.URL))
}

func TestARebootDuringABurstCostsOneFailureAndEarnsOneCatchUp(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		h := r.hook()
		r.outage(h, 60)
		h.shows(J{"enabled": true, "consecutive_failures": 1, "last_error": "connection"})
		r.push()
		h.caughtUp(61)
		h.shows(J{"consecutive_failures": 0, "last_error": nil})
		r.push()
		h.heard("catch_up", "created")
	})
}

func TestNoCatchUpComesForWorkThatWasClaimed(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		h := r.hook(J{"queues": []string{"inbox"}})
		r.outage(h, 10)
		r.drain()
		r.push(J{"queue": "reviews"})
		h.staysQuiet()
		r.push()
		h.heard("created")
	})
}

// A proxy answers 404 while the receiver behind it restarts.
func TestABurstOfFinalAnswersDoesNotPutOffTheCatchUp(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		h := r.hook()
		h.Status(http.StatusNotFound)
		r.burst(9)
		r.settle()
		h.Status(http.StatusAccepted)
		h.caughtUp(9)
	})
}

func TestAShutdownStrandsNothing(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		done, retrying, hanging := r.hook(), r.hook(), r.hook()
		retrying.Status(http.StatusServiceUnavailable)
		hanging.Handle(hang(r.T))
		r.fill(6) // four are under way, and two wait behind them
		r.awaitRetries("http_5xx", 4, 0)
		hanging.Nth(4)
		r.hold(12)

		r.restart()
		retrying.Status(http.StatusAccepted)
		hanging.Status(http.StatusAccepted)
		r.pass(catchUpLimit)
		for _, h := range []hook{retrying, hanging} {
			equal(r.T, "catch-ups", len(h.backlogs()), 1)
			h.Calls()[len(h.Calls())-1].Has(J{"reason": "catch_up", "pending": 6})
			h.shows(J{"consecutive_failures": 0})
		}
		done.heard(times(6, "created")...)
	})
}

func TestAPauseAndItsCatchUpOutlastARestart(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		h := r.hook()
		h.Handle(throttle("60"))
		r.push()
		h.Status(http.StatusAccepted)
		r.restart()
		r.jump(59 * time.Second)
		h.heard("created")
		h.caughtUp(1)
	})
}

func TestAReplicaThatStopsBeatingEarnsOneCatchUp(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		h, idle := r.hook(), r.hook(J{"queues": []string{"reviews"}})
		r.push()
		r.pass(catchUpLimit)
		h.heard("created") // living replicas are not taken for dead

		r.Seed(`INSERT INTO replicas (id, beat) VALUES ('rp_crashed', 7)`)
		h.caughtUp(1)
		idle.heard()
		equal(t, "replicas", r.Count(`SELECT COUNT(*) FROM replicas`), len(r.servers))
	})
}
