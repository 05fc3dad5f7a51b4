//go:build linux

package faults_test

import (
	"math/rand/v2"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

// A runner is a worker that never dies. Like `switchboard work` it sends heartbeats
// while its command runs, gives up on a call that hangs, and keeps trying to report.
const (
	runLease   = 6 * time.Second
	runBeat    = time.Second
	longestRun = 3 * time.Second
	runTry     = 2 * time.Second
)

func (tr *traffic) keepRunning(e testbed.Endpoint) {
	for tr.working.Err() == nil {
		if l := tr.claim(e, runLease, J{"wait_seconds": 1}); l != nil {
			tr.run(e, l)
			tr.note(func(h *history) { h.leases = append(h.leases, *l) })
		}
	}
}

// run starts its command only after a heartbeat, since the claim's answer may have been slow.
// The command succeeds whatever becomes of the lease.
func (tr *traffic) run(e testbed.Endpoint, l *lease) {
	l.try = runTry
	if !tr.under(e, l, "heartbeat", J{}) {
		return
	}
	tr.running.Store(l.issue, true)
	for ends := time.Now().Add(rand.N(longestRun)); time.Until(ends) > runBeat || tr.lingering.Load(); {
		if !pause(tr.working, runBeat) || !tr.under(e, l, "heartbeat", J{}) {
			break
		}
	}
	tr.running.Delete(l.issue)
	l.succeeded = true
	tr.end(e, l, "complete", J{})
}

// amidRuns begins a fault while runners' commands are going, and other todos wait for their subjects.
func (tr *traffic) amidRuns(begin func()) {
	tr.lingering.Store(true)
	defer tr.lingering.Store(false)
	for range 3 {
		tr.deliverAbout(tr.chores, tr.newIssue())
	}
	testbed.Eventually(tr.site.t, "a command runs", func() (runs bool) {
		for issue := range tr.running.Range {
			tr.deliverAbout(tr.chores, issue.(int64))
			runs = true
		}
		return runs
	})
	begin()
}

// within stops waiting for a request after a time, unless that is zero. The request may still arrive.
func within(limit time.Duration, request func() testbed.Answer) testbed.Answer {
	if limit == 0 {
		return request()
	}
	answer := make(chan testbed.Answer, 1)
	go func() { answer <- request() }()
	select {
	case a := <-answer:
		return a
	case <-time.After(limit):
		return testbed.Answer{Code: "network"}
	}
}
