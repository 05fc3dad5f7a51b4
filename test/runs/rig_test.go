// Package runs_test checks what is kept of a run, its log and its usage, and the budget that follows.
package runs_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

type J = testbed.J

const day = 24 * time.Hour

type rig struct{ *testbed.Site }

func each(t *testing.T, test func(*testing.T, rig), settings ...testbed.Settings) {
	t.Helper()
	testbed.EachSite(t, func(t *testing.T, s *testbed.Site) {
		s.Vend()
		test(t, rig{s})
	}, settings...)
}

// run is a claim, with the agent that made it.
type run struct {
	rig
	agent     testbed.Agent
	id, token string
}

// start adds a todo and claims it.
func (r rig) start() run {
	r.T.Helper()
	return r.claim(r.Endpoint.Push(J{"queue": "inbox"}))
}

func (r rig) claim(id string) run {
	r.T.Helper()
	return run{r, r.Agent, id, r.Agent.Call("claim", J{"id": id}).OK().Str("lease_token")}
}

func (u run) call(verb string, more ...J) testbed.Answer {
	return u.agent.Call(verb, testbed.With(J{"id": u.id, "lease_token": u.token}, more...))
}

func cost(dollars float64) J { return J{"usage": J{"cost_usd": dollars}} }

// owner is the owner's call of a route under the todo's own.
func (u run) owner(route string, body ...J) testbed.Answer {
	method, path, _ := strings.Cut(route, " ")
	return u.Owner.Do(method+" /todos/"+u.id+path, testbed.With(J{}, body...))
}

func (u run) write(offset int, data string, more ...J) testbed.Answer {
	return u.call("write_log", testbed.With(J{"offset": offset, "data": []byte(data)}, more...))
}

// log reads all that there is now.
func (u run) log() (text string, done bool) {
	u.T.Helper()
	var all strings.Builder
	for offset := int64(0); ; {
		part := u.owner(fmt.Sprint("GET /log?offset=", offset)).OK()
		all.WriteString(part.Str("data"))
		if next := part.Get("next_offset").Int(); next != offset && !part.Get("done").Bool() {
			offset = next
			continue
		}
		return all.String(), part.Get("done").Bool()
	}
}

func (u run) logIs(want string, wantDone bool) {
	u.T.Helper()
	if got, done := u.log(); got != want || done != wantDone {
		u.T.Errorf("the log is %.200q (%d bytes, done: %v), want %.200q (%d bytes, done: %v)", got, len(got), done, want, len(want), wantDone)
	}
}

// phone is a sink for every event.
func (r rig) phone() *testbed.Receiver {
	r.T.Helper()
	return r.Owner.Phone(J{"subscriptions": []J{{"include_excerpt": true}}})
}

func holds(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q is not in %.3000s", word, text)
		}
	}
}
