// Package presence_test checks what holds an endpoint's hints and claims back,
// and what makes up for them: presence, the pause and the hourly cap.
package presence_test

import (
	"context"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

type J = testbed.J

const (
	day = 24 * time.Hour
	// office starts an hour after the clock does.
	office = "09:00-17:00"
)

type rig struct{ *testbed.Site }

func each(t *testing.T, test func(*testing.T, rig), settings ...testbed.Settings) {
	t.Helper()
	testbed.EachSite(t, func(t *testing.T, s *testbed.Site) { test(t, rig{s}) }, settings...)
}

// story is one row of a table. Its grants are for an endpoint of its own.
type story struct {
	name   string
	grants J
	run    func()
}

// tell runs each story from 08:00 UTC on a new day.
func (r rig) tell(stories ...story) {
	for _, s := range stories {
		r.T.Log(s.name)
		r.JumpTo(r.at(8, 0).Add(day))
		r.Vend(s.grants)
		s.run()
		r.Do("DELETE", nil).OK()
	}
}

// at is a time of the clock's present day, in UTC.
func (r rig) at(hour, minute int) time.Time {
	return r.Clock.Now().Truncate(day).Add(time.Duration(hour)*time.Hour + time.Duration(minute)*time.Minute)
}

func (r rig) shows(want J) {
	r.T.Helper()
	r.Agent.Call("presence", nil).Has(want)
	r.Do("GET /presence", nil).Has(want)
	r.Do("GET", nil).Has(J{"presence": want["state"]})
}

// claim takes a todo for longer than any story lasts.
func (r rig) claim(more ...J) testbed.Answer {
	args := J{"lease_ttl_seconds": 86400}
	for _, fields := range more {
		maps.Copy(args, fields)
	}
	return r.Agent.Call("claim_next", args)
}

// wait starts n claims at a replica that wait for work. It returns once that
// makes so many waiting in all: each sets a timer, as does each event stream.
func (r rig) wait(n, replica, inAll int, args J) chan testbed.Answer {
	r.T.Helper()
	body, answers := J{"wait_seconds": 55}, make(chan testbed.Answer, n)
	maps.Copy(body, args)
	owner, route := r.Owner.On(r.Replica(replica)), "POST /endpoints/"+r.Endpoint.Slug+"/claim"
	for range n {
		go func() { answers <- owner.Do(route, body) }()
	}
	ctx, cancel := context.WithTimeout(r.T.Context(), testbed.Patience)
	defer cancel()
	if r.Clock.BlockUntilContext(ctx, inAll) != nil {
		r.T.Fatalf("%d claims did not wait", n)
	}
	return answers
}

// receiver is the far end of a hook or a sink.
type receiver struct {
	*testbed.Receiver
	rig   rig
	field string
	taken int
}

func (r rig) hook(fields J) *receiver {
	r.T.Helper()
	h := &receiver{Receiver: testbed.NewReceiver(r.T), rig: r, field: "reason"}
	args := J{"url": h.URL}
	maps.Copy(args, fields)
	r.Agent.Call("create_notify_hook", args).OK()
	return h
}

// phone is a sink for queue.stalled.
func (r rig) phone() *receiver {
	r.T.Helper()
	return &receiver{Receiver: r.Owner.Phone(J{"subscriptions": []J{{"event_types": "queue.stalled"}}}), rig: r, field: "title"}
}

// hears checks the reason or title of each call since the last check, and returns the last.
func (h *receiver) hears(want ...string) (last testbed.Call) {
	h.rig.T.Helper()
	h.rig.Settle()
	var got []string
	for _, last = range h.Calls()[h.taken:] {
		got = append(got, last.Str(h.field))
	}
	if h.taken += len(got); !slices.Equal(got, want) {
		h.rig.T.Fatalf("at %v it heard %q, want %q", h.rig.Clock.Now(), got, want)
	}
	return last
}
