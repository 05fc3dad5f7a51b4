// Package hooks_test holds notify hooks to their contract, through whole servers.
package hooks_test

import (
	"context"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/test/testbed"
)

type J = testbed.J

const (
	ready   = "todo.ready"
	backlog = "todos.backlog"

	// catchUpLimit is how soon a catch-up must follow the end of its cause.
	catchUpLimit = 30 * time.Second
)

var (
	// defaults takes back what a test bed allows for receivers on this machine.
	defaults  = testbed.Settings{"PUSH_ALLOW_HTTP": "", "NOTIFY_HOOK_ALLOW_CIDRS": ""}
	hooksOff  = testbed.Settings{"NOTIFY_HOOK_MAX": "0"}
	manyHooks = testbed.Settings{"NOTIFY_HOOK_MAX": "1000"}
)

// rig is one server on SQLite, or two replicas on PostgreSQL. Work arrives at
// the first, and the agent talks to the last.
type rig struct {
	*testbed.Bed
	net      *network
	servers  []*testbed.Server
	endpoint testbed.Endpoint
	agent    testbed.Agent
}

// each runs test on each kind of database.
func each(t *testing.T, test func(*testing.T, *rig), settings ...testbed.Settings) {
	t.Helper()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) { test(t, newRig(bed, settings...)) })
}

func newRig(bed *testbed.Bed, settings ...testbed.Settings) *rig {
	r := &rig{Bed: bed, net: newNetwork(bed.T)}
	bed.Network.Resolver, bed.Network.Dial = r.net, r.net.dial
	r.start(settings...)
	r.use(r.servers[0].Owner().Vend(J{"queues": []string{"inbox", "reviews"}}))
	return r
}

// newHTTPSRig has a receiver behind https://example.com, with a certificate that the servers trust.
func newHTTPSRig(bed *testbed.Bed, settings ...testbed.Settings) (*rig, *testbed.Receiver) {
	receiver := testbed.NewReceiver(bed.T)
	secure := httptest.NewUnstartedServer(receiver)
	secure.Config.ErrorLog = log.New(io.Discard, "", 0) // the refused handshakes
	secure.StartTLS()
	bed.T.Cleanup(secure.Close)
	bed.Network.RootCAs = x509.NewCertPool()
	bed.Network.RootCAs.AddCert(secure.Certificate())

	r := newRig(bed, settings...)
	r.net.route(public+":443", hostOf(secure.URL))
	r.net.resolve("example.com", public)
	return r, receiver
}

func (r *rig) start(settings ...testbed.Settings) {
	r.servers = r.StartAll(settings...)
}

// use makes e the endpoint that the rig's helpers act on.
func (r *rig) use(e testbed.Endpoint) {
	r.endpoint, r.agent = e.On(r.servers[0]), e.On(r.servers[len(r.servers)-1]).Connect()
}

func (r *rig) restart(settings ...testbed.Settings) {
	for _, s := range r.servers {
		s.Stop()
	}
	r.start(settings...)
	r.use(r.endpoint)
}

// now is the time as the servers state it.
func (r *rig) now() time.Time { return db.Now(r.Clock) }

// owner calls the API as the endpoint's owner.
func (r *rig) owner(route string, body any) testbed.Answer { return r.endpoint.Owner.Do(route, body) }

// burst adds n todos as fast as it can, through each replica in turn.
func (r *rig) burst(n int) {
	var senders sync.WaitGroup
	room := make(chan struct{}, 16)
	for i := range n {
		owner := r.endpoint.Owner.On(r.servers[i%len(r.servers)])
		room <- struct{}{}
		senders.Go(func() {
			if a := owner.Do("POST /endpoints/"+r.endpoint.Slug+"/todos", J{"title": "work"}); a.Code != "" {
				r.T.Errorf("a todo was refused: %s: %s", a.Code, a.Message)
			}
			<-room
		})
	}
	senders.Wait()
}

// fill adds n todos at the first server.
func (r *rig) fill(n int) {
	r.T.Helper()
	for range n {
		r.endpoint.Push()
	}
}

// webhook returns the URL of a new generic webhook, at the first server.
func (r *rig) webhook() string {
	r.T.Helper()
	return r.owner("POST /endpoints/"+r.endpoint.Slug+"/webhooks", J{"source_type": "generic", "target_queue": "inbox"}).OK().Str("ingest_url")
}

// drain claims all that is pending, for longer than any test lasts.
func (r *rig) drain() {
	r.T.Helper()
	for !r.agent.Call("claim_next", J{"lease_ttl_seconds": 86400}).OK().Get("empty").Bool() {
	}
}

// metric sums a series over the replicas.
func (r *rig) metric(format string, labels ...any) int {
	r.T.Helper()
	return r.Sum(fmt.Sprintf(format, labels...))
}

func (r *rig) attempts(result string) int {
	return r.metric(`notify_hook_attempts_total{result=%q}`, result)
}

func (r *rig) notifications(kind, outcome string) int {
	return r.metric(`notify_hook_notifications_total{outcome=%q,type=%q}`, outcome, kind)
}

func (r *rig) disabled(reason string) int {
	return r.metric(`notify_hooks_disabled_total{reason=%q}`, reason)
}

// hold waits until the servers hold exactly n notifications.
func (r *rig) hold(n int) {
	r.T.Helper()
	testbed.Eventually(r.T, fmt.Sprint(n, " notifications are held"), func() bool { return r.Total("notify_hook_notifications_held") == n })
}

// settle waits until nothing is on its way. Only then is it safe to move the
// clock, or to say that a call was not made.
func (r *rig) settle() {
	r.T.Helper()
	r.hold(0)
}

// push adds a todo, and waits for its deliveries to end.
func (r *rig) push(fields ...J) string {
	r.T.Helper()
	id := r.endpoint.Push(fields...)
	r.settle()
	return id
}

// jump moves the clock at once, and waits for the deliveries that this starts.
func (r *rig) jump(d time.Duration) {
	r.T.Helper()
	r.Advance(d)
	r.settle()
}

// pass is jump a second at a time, as the servers' loops run in life.
func (r *rig) pass(d time.Duration) {
	r.T.Helper()
	for range d / time.Second {
		r.jump(time.Second)
	}
}

// awaitRetries waits until the attempts with a result come to total, and n
// deliveries wait for their next. An attempt's timeout is stopped before the
// attempt is counted, so the timers that remain are the waits.
func (r *rig) awaitRetries(result string, total, n int) {
	r.T.Helper()
	testbed.Eventually(r.T, fmt.Sprint(total, " attempts end in ", result), func() bool { return r.attempts(result) >= total })
	ctx, cancel := context.WithTimeout(r.T.Context(), testbed.Patience)
	defer cancel()
	if err := r.Clock.BlockUntilContext(ctx, n); err != nil {
		r.T.Fatalf("%d deliveries never waited to retry", n)
	}
}

// exhaust sees the n deliveries that begin starts through both waits between
// their attempts, which end in result.
func (r *rig) exhaust(n int, result string, begin func()) {
	r.T.Helper()
	before := r.attempts(result)
	begin()
	r.awaitRetries(result, before+n, n)
	r.Advance(time.Second)
	r.awaitRetries(result, before+2*n, n)
	r.jump(5 * time.Second)
}

// hook is a notify hook with its receiver.
type hook struct {
	*testbed.Receiver
	id, secret string
	rig        *rig
}

// receiver returns a new receiver that the servers can reach.
func (r *rig) receiver() *testbed.Receiver {
	receiver := testbed.NewReceiver(r.T)
	r.net.route(hostOf(receiver.URL), hostOf(receiver.URL))
	return receiver
}

// hook has the agent create a hook to a new receiver.
func (r *rig) hook(fields ...J) hook {
	r.T.Helper()
	receiver := r.receiver()
	return r.hookTo(receiver, receiver.URL, fields...)
}

func (r *rig) hookTo(receiver *testbed.Receiver, url string, fields ...J) hook {
	r.T.Helper()
	args := J{"url": url}
	for _, more := range fields {
		maps.Copy(args, more)
	}
	created := r.agent.Call("create_notify_hook", args).OK()
	return hook{receiver, created.Str("hook_id"), created.Str("signing_secret"), r}
}

// shows checks the hook's entry in the agent's list.
func (h hook) shows(want J) {
	h.rig.T.Helper()
	list := h.rig.agent.Call("list_notify_hooks", nil).OK()
	if list.Result = list.Get(`hooks.#(hook_id=="` + h.id + `")`); !list.Exists() {
		h.rig.T.Fatal("the hook is not listed")
	}
	list.Has(want)
}

// heard checks the reason of every call so far, in order, and returns the last call.
func (h hook) heard(reasons ...string) (last testbed.Call) {
	h.rig.T.Helper()
	var got []string
	for _, last = range h.Calls() {
		got = append(got, last.Str("reason"))
	}
	if !slices.Equal(got, reasons) {
		h.rig.T.Fatalf("the hook heard %v, want %v", got, reasons)
	}
	return last
}

// backlogs returns the calls of that type.
func (h hook) backlogs() []testbed.Call {
	return slices.DeleteFunc(h.Calls(), func(c testbed.Call) bool { return c.Str("type") != backlog })
}

// caughtUp checks that one catch-up, for so many todos, comes in time and that
// no other follows it.
func (h hook) caughtUp(pending int) {
	h.rig.T.Helper()
	before := len(h.backlogs())
	h.rig.pass(catchUpLimit)
	got := h.backlogs()[before:]
	if len(got) != 1 {
		h.rig.T.Fatalf("%d catch-ups within %v, want 1", len(got), catchUpLimit)
	}
	got[0].Has(J{"reason": "catch_up", "pending": pending})
	h.staysQuiet()
}

// staysQuiet checks that two hours bring no call. Each jump runs the servers'
// loops once, and a catch-up is planned by one run and sent by a later one.
func (h hook) staysQuiet() {
	h.rig.T.Helper()
	before := len(h.Calls())
	for range 3 {
		h.rig.jump(40 * time.Minute)
	}
	if late := h.Calls()[before:]; len(late) > 0 {
		h.rig.T.Fatalf("%d calls that should not have come, such as %s", len(late), late[0].Raw)
	}
}

func (h hook) rotate() testbed.Answer {
	h.rig.T.Helper()
	return h.rig.agent.Call("rotate_notify_hook", J{"hook_id": h.id}).OK()
}

// turn has the owner "enable" or "disable" the hook.
func (h hook) turn(action string) testbed.Answer {
	h.rig.T.Helper()
	return h.rig.owner("POST /hooks/"+h.id+"/"+action, nil).OK()
}

// hang answers nothing for as long as the caller and the test last.
func hang(t *testing.T) http.HandlerFunc {
	return func(_ http.ResponseWriter, request *http.Request) {
		select {
		case <-request.Context().Done():
		case <-t.Context().Done():
		}
	}
}

func hostOf(url string) string {
	_, host, _ := strings.Cut(url, "://")
	return host
}

func times(n int, reason string) []string { return slices.Repeat([]string{reason}, n) }

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
