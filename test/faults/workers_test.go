//go:build linux

package faults_test

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

// call calls an MCP tool once. A result is its structured content.
func (tr *traffic) call(e testbed.Endpoint, verb string, args J) testbed.Answer {
	return tr.site.send("/mcp/"+e.Slug, J{"jsonrpc": "2.0", "id": tr.serial.Add(1), "method": "tools/call", "params": J{"name": verb, "arguments": args}},
		"Authorization", "Bearer "+e.Token, "Accept", "application/json, text/event-stream").ToolResult()
}

// claim takes the todo that args name, or else the next. It returns nil if it gets none.
func (tr *traffic) claim(e testbed.Endpoint, ttl time.Duration, args J) *lease {
	verb, todo := "claim_next", "todo."
	if args["id"] != nil {
		verb, todo = "claim", ""
	}
	var claimant string
	a, _ := tr.insist("claim", func() testbed.Answer {
		// A claim whose answer is lost makes an attempt too, so each has its own name.
		claimant = fmt.Sprint("claim-", tr.serial.Add(1))
		args["claimant"], args["lease_ttl_seconds"] = claimant, ttl.Seconds()
		return tr.call(e, verb, args)
	})
	if a.Str("lease_token") == "" {
		return nil
	}
	expires := a.Get(todo + "lease_expires_at").Time()
	return &lease{
		todo: a.Str(todo + "id"), claimant: claimant, token: a.Str("lease_token"), first: a.Get(todo+"attempt").Int() == 1,
		granted: expires.Add(-ttl), expires: expires, issue: a.Get(todo + "payload.issue.number").Int(),
	}
}

// under makes a call on a lease, and reports whether it succeeded.
func (tr *traffic) under(e testbed.Endpoint, l *lease, verb string, args J) bool {
	args["id"], args["lease_token"] = l.todo, l.token
	a, answered := tr.insist("lease call", func() testbed.Answer {
		return within(l.try, func() testbed.Answer { return tr.call(e, verb, args) })
	})
	l.overdue = l.overdue || a.Code == "" && time.Now().After(l.expires)
	switch {
	case a.Code == "conflict":
		l.refused = time.Now()
	case a.Code == "" && verb == "heartbeat":
		l.expires = a.Get("lease_expires_at").Time()
	}
	return answered && a.Code == ""
}

func (tr *traffic) end(e testbed.Endpoint, l *lease, verb string, args J) {
	l.givenUp = time.Now()
	if tr.under(e, l, verb, args) {
		l.outcome = map[string]string{"complete": "completed", "fail": "failed", "release": "released"}[verb]
	}
}

// work claims a todo and does one of the things that workers do. It reports
// when it looked, and whether there was one.
func (tr *traffic) work(e testbed.Endpoint, args J) (looked time.Time, found bool) {
	roll, ttl := rand.N(1000), 3*time.Second
	if tr.sending.Err() != nil {
		roll = 999 // with the last delivery in, each requeue would only make the run longer
	}
	if roll < 40 {
		ttl = time.Second
	}
	l := tr.claim(e, ttl, args)
	if l == nil {
		return time.Now(), false
	}
	defer tr.note(func(h *history) { h.leases = append(h.leases, *l) })
	switch {
	case roll < 30: // it is abandoned
	case roll < 40: // the worker comes back late, in a race with the reaper and the next worker
		pause(tr.working, ttl+rand.N(time.Second))
		tr.end(e, l, "complete", J{})
	case roll < 55:
		tr.end(e, l, "release", J{"delay_seconds": 1})
	case roll < 70:
		tr.end(e, l, "release", J{})
	case roll < 100 && l.first && time.Now().Before(tr.retriesEnd):
		tr.end(e, l, "fail", J{})
	case roll >= 100 && roll < 100+tr.doomed:
		tr.end(e, l, "fail", J{"retry": false})
	case roll < 400:
		if pause(tr.working, rand.N(200*time.Millisecond)); !tr.under(e, l, "heartbeat", J{}) {
			break
		}
		fallthrough
	default:
		tr.end(e, l, "complete", J{})
	}
	return l.granted, true
}

func (tr *traffic) keepClaiming(e testbed.Endpoint) {
	for tr.working.Err() == nil {
		tr.work(e, J{"wait_seconds": 1})
	}
}

// followHook works only when woken. It takes just the todo that a call names,
// and drains the queue only for a backlog, so that one hint cannot hide the loss of another.
func (tr *traffic) followHook(e testbed.Endpoint, wakes <-chan wake) {
	for {
		select {
		case <-tr.working.Done():
			return
		case w := <-wakes:
			if w.todo != "" {
				w.answered, _ = tr.work(e, J{"id": w.todo})
			}
			for more := w.todo == ""; more; {
				w.answered, more = tr.work(e, J{})
			}
			tr.note(func(h *history) { h.wakes = append(h.wakes, w) })
		}
	}
}
