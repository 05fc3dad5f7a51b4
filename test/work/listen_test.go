//go:build unix

package work_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/switchboard/switchboard/internal/platform/signature"
	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
	"github.com/switchboard/switchboard/test/testbed/program"
)

func (r *rig) listen(script string, secrets ...string) (w *process, url string) {
	r.set("SWITCHBOARD_HOOK_SECRET=" + strings.Join(secrets, ","))
	w = r.work(script, "--listen", "127.0.0.1:0")
	return w, w.says(`listening for hooks" url=(\S+)\n`)
}

// ring sends a hook that the reference library signed, and returns the status.
func ring(t *testing.T, url, id string, at time.Time, secrets ...string) int {
	body := []byte(`{"type": "todo.ready"}`)
	var signatures []string
	for _, secret := range secrets {
		signatures = append(signatures, program.Must(program.Must(standardwebhooks.NewWebhook(secret)).Sign(id, at, body)))
	}
	return testbed.Send(t, http.MethodPost, url, body, "Webhook-Id", id,
		"Webhook-Timestamp", strconv.FormatInt(at.Unix(), 10), "Webhook-Signature", strings.Join(signatures, " ")).Status
}

func TestAListenerIsWokenByTheServersHook(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t, dbtest.SQLite(t))
	bed.StartAtRealTime() // the worker checks a call's age by its own clock
	r := on(t, bed)
	// The hook needs its URL before the worker can have the secret.
	front, waiting := testbed.NewReceiver(t), r.Push()
	agent := r.Connect()
	hook := agent.Call("create_notify_hook", J{"url": front.URL}).OK()
	p := r.proxy()
	w, address := r.listen(`true`, hook.Str("signing_secret"))
	front.Handle(func(w http.ResponseWriter, request *http.Request) {
		calls := front.Calls()
		again := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(calls[len(calls)-1].Raw))
		again.Header = request.Header
		httputil.NewSingleHostReverseProxy(program.Must(url.Parse(address))).ServeHTTP(w, again)
	})
	r.awaitDone(waiting)
	r.awaitDone(r.Push())
	agent.Call("rotate_notify_hook", J{"hook_id": hook.Str("hook_id")}).OK()
	r.awaitDone(r.Push())
	w.signal(syscall.SIGTERM).exits(0)
	for _, claim := range p.callsOf("claim_next") {
		if claim.Get("arguments.wait_seconds").Exists() {
			t.Error("it held a connection")
		}
	}
}

func TestAListenerVerifies(t *testing.T) {
	r := setUp(t)
	first, second, stranger, now := signature.NewSecret(), signature.NewSecret(), signature.NewSecret(), time.Now()
	p := r.proxy()
	w, url := r.listen(`true`, first, second)
	w.says("connected")
	expect := func(what string, got, want int) {
		t.Helper()
		if got != want {
			t.Errorf("%s: status %d, want %d", what, got, want)
		}
	}
	expect("another secret", ring(t, url, "a", now, stranger), 401)
	expect("no signature", ring(t, url, "a", now), 401)
	expect("too old", ring(t, url, "a", now.Add(-time.Hour), first), 401)
	expect("too far ahead", ring(t, url, "a", now.Add(time.Hour), first), 401)
	expect("GET", testbed.Send(t, http.MethodGet, url, nil).Status, 405)
	expect("too large", testbed.Send(t, http.MethodPost, url, strings.Repeat("a", 70_000)).Status, 413)

	expect("an id that only forgeries have used", ring(t, url, "a", now, first), 202)
	p.await(t, "claim_next", 2)
	expect("a repeat", ring(t, url, "a", now.Add(time.Second), first), 200)
	expect("a rotation", ring(t, url, "b", now, stranger, second), 202)
	p.await(t, "claim_next", 3)
	w.signal(syscall.SIGTERM).exits(0)
	if n := len(p.callsOf("claim_next")); n != 3 {
		t.Errorf("%d claims for the start and two hooks", n)
	}
}

func TestAHookDuringTheLastLookOrAnOutageIsNotLost(t *testing.T) {
	r := setUp(t)
	p, secret := r.proxy(), signature.NewSecret()
	held, release := p.hold("claim_next")
	w, url := r.listen(`true`, secret)
	<-held // the server has said "empty", and the worker has yet to hear it
	id := r.Push()
	ring(t, url, "a", time.Now(), secret)
	release()
	r.awaitDone(id)

	p.on("claim_next", badGateway)
	id = r.Push()
	ring(t, url, "b", time.Now(), secret)
	w.says("can't claim")
	p.on("claim_next", nil)
	r.awaitDone(id)
}

func TestAHookDuringABackOffIsNotLost(t *testing.T) {
	r := setUp(t)
	for range 3 {
		r.Push()
	}
	secret := signature.NewSecret()
	w, url := r.listen(`grep -q good`, secret)
	w.says("backing off")
	id := r.Push(J{"title": "good"})
	ring(t, url, "a", time.Now(), secret)
	r.awaitDone(id)
}
