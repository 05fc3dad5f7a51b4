// Package scheduling_test checks which runs the queue starts, and when.
package scheduling_test

import (
	"flag"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/program"
)

type J = testbed.J

const day = 24 * time.Hour

// TestMain makes the property test the same on every run. To search further,
// pass -rapid.seed=0 -rapid.checks=300.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"seed": "1", "checks": "8", "steps": "80", "nofailfile": "true"} {
		program.Must(0, flag.Set("rapid."+name, value))
	}
	os.Exit(m.Run())
}

type rig struct{ *testbed.Site }

// each turns the rate limits off, since the clock that refills them stands still.
func each(t *testing.T, test func(*testing.T, rig), settings ...testbed.Settings) {
	t.Helper()
	unlimited := testbed.Settings{"WEBHOOK_RATE_RPS": "0", "MCP_RATE_RPS": "0"}
	testbed.EachSite(t, func(t *testing.T, s *testbed.Site) { test(t, rig{s}) }, testbed.With(unlimited, settings...))
}

// in is the time after d, as results show it.
func (r rig) in(d time.Duration) time.Time { return r.Clock.Now().Add(d).UTC() }

// tick keeps two calls from happening at one instant. It runs no background work.
func (r rig) tick() { r.Clock.Advance(time.Millisecond) }

// call calls a verb with no session, so it outlasts a restart. Any goroutine may use it.
func (r rig) call(e testbed.Endpoint, replica int, verb string, args J) testbed.Answer {
	return testbed.Send(r.T, http.MethodPost, e.On(r.Replica(replica)).MCPURL(),
		J{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": J{"name": verb, "arguments": args}},
		"Authorization", "Bearer "+e.Token, "Accept", "application/json, text/event-stream").ToolResult()
}

// add has the owner add a todo about a subject.
func (r rig) add(subject string, fields ...J) string {
	r.T.Helper()
	r.tick()
	return r.Endpoint.Push(testbed.With(J{"subject": subject}, fields...))
}

// run is a claim, as the arguments of the calls that follow it.
type run struct{ id, token string }

func (l run) with(fields ...J) J {
	return testbed.With(J{"id": l.id, "lease_token": l.token}, fields...)
}

// start claims a todo for an hour.
func (r rig) start(id string) run {
	r.T.Helper()
	r.tick()
	return run{id, r.Agent.Call("claim", J{"id": id, "lease_ttl_seconds": 3600}).OK().Str("lease_token")}
}

func (r rig) end(l run, verb string, fields ...J) testbed.Answer {
	r.tick()
	return r.Agent.Call(verb, l.with(fields...))
}

// finish claims and completes each todo in turn.
func (r rig) finish(ids ...string) {
	r.T.Helper()
	for _, id := range ids {
		r.end(r.start(id), "complete").OK()
	}
}

func (r rig) todo(id string) testbed.Answer { return r.Owner.Do("GET /todos/"+id, nil) }

// manage is the owner's retry or cancel.
func (r rig) manage(verb, id string, body ...J) testbed.Answer {
	r.tick()
	return r.Owner.Do("POST /todos/"+id+"/"+verb, testbed.With(J{}, body...))
}

// are checks the state of todos, with their cause after a colon if they have one.
func (r rig) are(want string, ids ...string) {
	r.T.Helper()
	for i, id := range ids {
		todo := r.todo(id).OK()
		if got := strings.TrimSuffix(todo.Str("state")+":"+todo.Str("cause"), ":"); got != want {
			r.T.Fatalf("todo %d of %d is %s, want %s", i+1, len(ids), got, want)
		}
	}
}

// forge is a GitHub webhook. A delivery names the action of the rule that it is to meet.
type forge struct {
	rig
	path, secret string
}

// forge gives the endpoint one, whose deliveries meet the first action unless they name another.
func (r rig) forge(actions ...J) forge {
	r.T.Helper()
	made := r.Do("POST /webhooks", J{"source_type": "github", "target_queue": "inbox", "trusted_actors": J{"allow_all": true}}).OK()
	rules := []J{}
	for i, action := range actions {
		rules = append(rules, J{"expr": fmt.Sprint(".payload.rule == ", i), "action": action})
	}
	r.Owner.Do("PUT /webhooks/"+made.Str("webhook_id")+"/rules", J{"rules": rules}).OK()
	return forge{r, program.Must(url.Parse(made.Str("ingest_url"))).Path, made.Str("signing_secret")}
}

// delivery is a push to a pull request, or a comment on it. at is the forge's own time for it, if any.
type delivery struct {
	pull, rule, replica int
	comment             bool
	at                  time.Time
}

func pull(number int) string { return fmt.Sprint("github:acme/api#", number) }

// post may be called from any goroutine.
func (f forge) post(d delivery) testbed.Answer {
	item, user := J{"number": d.pull, "title": "a change"}, J{"login": "dev"}
	kind, payload := "pull_request", J{"action": "synchronize", "pull_request": item}
	if d.comment {
		kind, item = "issue_comment", J{"body": "a remark", "user": user}
		payload = J{"action": "created", "issue": J{"number": d.pull, "title": "a change", "pull_request": J{}}, "comment": item}
	}
	if !d.at.IsZero() {
		item["updated_at"] = d.at
	}
	body := testbed.Bytes(testbed.With(payload, J{"rule": d.rule, "repository": J{"full_name": "acme/api"}, "sender": user}), true)
	return testbed.Send(f.T, http.MethodPost, f.Replica(d.replica).LocalURL+f.path, body, testbed.GitHub(f.secret, kind, body)...)
}

// send returns the id of the delivery's todo, or "" if it is dropped.
func (f forge) send(d delivery) string {
	f.T.Helper()
	f.tick()
	return f.post(d).OK().Str("todos.0.id")
}

// pushes sends n deliveries about one pull request.
func (f forge) pushes(number, n int) (ids []string) {
	f.T.Helper()
	for i := range n {
		ids = append(ids, f.send(delivery{pull: number, replica: i}))
	}
	return ids
}

// receiver is the far end of a hook or a sink.
type receiver struct {
	*testbed.Receiver
	rig   rig
	taken int
}

func (r rig) hook() *receiver {
	r.T.Helper()
	h := &receiver{Receiver: testbed.NewReceiver(r.T), rig: r}
	r.Agent.Call("create_notify_hook", J{"url": h.URL}).OK()
	return h
}

func (r rig) phone(eventType string) *receiver {
	r.T.Helper()
	return &receiver{Receiver: r.Owner.Phone(J{"subscriptions": []J{{"event_types": eventType}}}), rig: r}
}

// hears checks one field of each call since the last check.
func (h *receiver) hears(field string, want ...string) {
	h.rig.T.Helper()
	h.rig.Settle()
	var got []string
	for _, call := range h.Calls()[h.taken:] {
		got = append(got, call.Str(field))
	}
	h.taken += len(got)
	if !slices.Equal(got, want) {
		h.rig.T.Fatalf("it heard %q, want %q", got, want)
	}
}
