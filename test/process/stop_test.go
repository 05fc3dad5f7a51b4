//go:build unix

package process_test

import (
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
	"github.com/switchboard/switchboard/test/testbed/program"
)

// hangingHook gives the endpoint a hook whose calls get no answer.
func hangingHook(t *testing.T, e testbed.Endpoint) (receiver *testbed.Receiver, secret string) {
	receiver = testbed.NewReceiver(t)
	receiver.Handle(func(_ http.ResponseWriter, r *http.Request) {
		select {
		case <-r.Context().Done():
		case <-t.Context().Done():
		}
	})
	return receiver, e.Owner.Do("POST /endpoints/"+e.Slug+"/hooks", J{"url": receiver.URL}).OK().Str("signing_secret")
}

// bed is on the machine's database, whose rows the program has dated by the real time.
func (m machine) bed(t *testing.T) *testbed.Bed {
	bed := testbed.New(t, m.at)
	bed.StartAtRealTime()
	return bed
}

// standIn starts a server on the machine's database whose clock the test moves.
func (m machine) standIn(bed *testbed.Bed) *testbed.Server {
	return bed.Start(testbed.Settings{"SECRET_ENCRYPTION_KEY": m.key})
}

// caughtUp lets the receiver answer, and returns the one call that it then
// gets from the servers, which must start within 30 s of their time.
func caughtUp(t *testing.T, bed *testbed.Bed, receiver *testbed.Receiver, servers ...*testbed.Server) testbed.Call {
	t.Helper()
	receiver.Status(http.StatusAccepted)
	// The clock must stand still while the call is open, or it would time out.
	// Only the database shows at once that the call has been started.
	for waited := 0; bed.Count(`SELECT COUNT(*) FROM replicas`) > len(servers) ||
		bed.Count(`SELECT COUNT(*) FROM notify_hooks WHERE owed_since IS NOT NULL`) > 0; waited++ {
		if waited == 30 {
			t.Fatal("no catch-up within 30 s")
		}
		bed.Pass(time.Second)
	}
	testbed.Eventually(t, "a catch-up is delivered", func() bool {
		return slices.ContainsFunc(servers, func(s *testbed.Server) bool {
			return s.Metric(`switchboard_notify_hook_notifications_total{outcome="delivered",type="todos.backlog"}`) > 0
		})
	})
	bed.Pass(time.Minute)
	for _, s := range servers {
		s.Stop() // finishes whatever is on its way
	}
	backlogs := slices.DeleteFunc(receiver.Calls(), func(c testbed.Call) bool { return c.Str("type") != "todos.backlog" })
	if len(backlogs) != 1 {
		t.Fatalf("%d catch-ups", len(backlogs))
	}
	return backlogs[0]
}

func TestSIGTERMEndsCleanlyWithWorkUnderWay(t *testing.T) {
	eachMachine(t, func(t *testing.T, m machine) {
		server := m.serve()
		e := m.vend(server, J{"queues": []string{"inbox", "quiet"}})
		w := newWebhook(e)
		receiver, _ := hangingHook(t, e)
		server.deliver(w, "announced").OK()
		receiver.Nth(1)
		claim := server.waitingClaim(e, "quiet")
		body, headers := w.delivery("uploading")
		proceed := make(chan struct{})
		upload := server.begin(w.path, body, headers, proceed)

		server.Signal(syscall.SIGTERM)
		if answer := <-claim; !answer.Get("empty").Bool() {
			t.Errorf("the waiting claim got %q", answer.Raw)
		}
		close(proceed)
		if receipt := <-upload; !receipt.Get("todos.0.created").Bool() {
			t.Errorf("the delivery that was under way got %q", receipt.Raw)
		}
		server.exitsCleanly()

		// Neither hint was answered, so the hook is still owed one.
		bed := m.bed(t)
		caughtUp(t, bed, receiver, m.standIn(bed)).Has(J{"reason": "catch_up", "pending": 2})
	})
}

func TestSIGINTEndsCleanly(t *testing.T) {
	t.Parallel()
	server := bare(t).serve()
	server.Signal(syscall.SIGINT)
	server.exitsCleanly()
}

func TestAClientAndItsLeaseOutliveARestart(t *testing.T) {
	eachMachine(t, func(_ *testing.T, m machine) {
		// The port changes with each start, so the client goes through a proxy.
		var current atomic.Pointer[url.URL]
		proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(current.Load()) }})
		m.t.Cleanup(proxy.Close)
		server := m.serve()
		current.Store(program.Must(url.Parse(server.url)))
		e := m.vend(server)
		e.Owner.URL = proxy.URL
		id, agent := e.Push(), e.Connect()
		token := agent.Call("claim", J{"id": id, "require_fence": true}).OK().Str("lease_token")

		server.Kill()
		current.Store(program.Must(url.Parse(m.serve().url)))
		agent.Call("claim_next", nil).Has(J{"empty": true})
		agent.Call("complete", J{"id": id, "lease_token": token}).Has(J{"state": "done", "attempt": 1})
	})
}

// crashBeforeTheHint kills a server that has committed a todo, and that has yet
// to announce it because all four of the hook's calls hang. No other todo is pending.
func crashBeforeTheHint(t *testing.T, m machine) (e testbed.Endpoint, receiver *testbed.Receiver, secret string) {
	server := m.serve()
	e = m.vend(server)
	w, agent := newWebhook(e), e.Connect()
	receiver, secret = hangingHook(t, e)
	for i := 1; i <= 4; i++ {
		id := server.deliver(w, strconv.Itoa(i)).OK().Str("todos.0.id")
		receiver.Nth(i)
		agent.Call("claim", J{"id": id, "lease_ttl_seconds": 3600}).OK()
	}
	stranded := server.deliver(w, "stranded").OK().Str("todos.0.id")
	server.Kill()
	for _, call := range receiver.Calls() {
		if call.Str("todo_id") == stranded {
			t.Fatal("the hint was not held back")
		}
	}
	return e, receiver, secret
}

func TestARestartMakesUpForAHintLostInACrash(t *testing.T) {
	eachMachine(t, func(t *testing.T, m machine) {
		e, receiver, secret := crashBeforeTheHint(t, m)
		bed := m.bed(t)
		call := caughtUp(t, bed, receiver, m.standIn(bed))
		call.Has(J{"reason": "catch_up", "endpoint": e.Slug, "pending": 1, "queues": []string{"inbox"}})
		if !call.SignedWith(secret) {
			t.Error("the catch-up is not signed with the hook's secret")
		}
	})
}

func TestOneSurvivingReplicaMakesUpForAHintLostInACrash(t *testing.T) {
	t.Parallel()
	m := on(t, dbtest.Postgres(t))
	bed := m.bed(t)
	survivors := []*testbed.Server{m.standIn(bed), m.standIn(bed)}
	e, receiver, _ := crashBeforeTheHint(t, m)
	caughtUp(t, bed, receiver, survivors...).Has(J{"reason": "catch_up", "endpoint": e.Slug, "pending": 1})
}

// Load balancers and browsers open connections ahead of need. A shutdown that
// waited for one would give up, and every hook would get a needless catch-up.
func TestAnUnusedConnectionDoesNotTurnAShutdownIntoACrash(t *testing.T) {
	t.Parallel()
	m := on(t, dbtest.SQLite(t))
	server := m.serve()
	unused := program.Must(net.Dial("tcp", program.Must(url.Parse(server.url)).Host))
	defer func() { _ = unused.Close() }()
	server.get("/healthz").OK() // connections are accepted in order
	server.stop()
	if left := testbed.New(t, m.at).Count(`SELECT COUNT(*) FROM replicas`); left != 0 {
		t.Error("the server left the mark of a crash")
	}
}
