package channel

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/client/remote"
	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
)

type J = testbed.J

// rig is a server, behind an address that stays when the server goes.
type rig struct {
	*testing.T
	bed    *testbed.Bed
	server *testbed.Server
	testbed.Endpoint
	front   *httptest.Server
	handler atomic.Pointer[http.HandlerFunc]
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{T: t, bed: testbed.New(t, dbtest.SQLite(t))}
	r.front = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) { (*r.handler.Load())(w, req) }))
	t.Cleanup(r.front.Close)
	r.server = r.bed.Start()
	r.Endpoint = r.server.Owner().Vend()
	r.answerWith(r.proxy().ServeHTTP)
	return r
}

func (r *rig) answerWith(h http.HandlerFunc) { r.handler.Store(&h) }

func (r *rig) proxy() *httputil.ReverseProxy {
	target, _ := url.Parse(r.server.LocalURL)
	return &httputil.ReverseProxy{Rewrite: func(p *httputil.ProxyRequest) { p.SetURL(target) }, ErrorLog: log.New(io.Discard, "", 0)}
}

func (r *rig) stop() {
	r.answerWith(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	r.server.Stop()
}

func (r *rig) restart() {
	r.server = r.bed.Start()
	r.Endpoint = r.On(r.server)
	r.answerWith(r.proxy().ServeHTTP)
}

func (r *rig) awaitStreams(n float64) {
	r.Helper()
	testbed.Eventually(r, fmt.Sprint(n, " streams"), func() bool { return r.server.Metric("switchboard_doorbell_clients") == n })
}

// run starts a channel, and returns its input, its output and a wait for its end.
func (r *rig) run(clock clockwork.Clock) (io.WriteCloser, io.ReadCloser, func()) {
	in, stdin := io.Pipe()
	stdout, out := io.Pipe()
	endpoint := &remote.Endpoint{URL: r.front.URL + "/mcp/" + r.Slug, Token: r.Token}
	var logged strings.Builder
	ended := make(chan error, 1)
	go func() {
		ended <- Run(Config{Endpoint: endpoint, In: in, Out: out, Log: slog.New(slog.NewTextHandler(&logged, nil)), Clock: clock})
		_ = out.Close()
	}()
	end := sync.OnceFunc(func() {
		_ = stdin.Close()
		if err := receive(r.T, ended); err != nil {
			r.Error(err)
		}
		if strings.Contains(logged.String(), endpoint.Token) {
			r.Error("the token is in the log")
		}
	})
	r.Cleanup(end)
	return stdin, stdout, end
}

// client speaks to a channel line by line. Its clock moves only when the test moves it.
type client struct {
	t     *testing.T
	clock *clockwork.FakeClock
	stdin io.Writer
	lines chan string
	end   func()
}

func (r *rig) client() *client {
	c := &client{t: r.T, clock: clockwork.NewFakeClockAt(testbed.Monday), lines: make(chan string, 1000)}
	var stdout io.Reader
	c.stdin, stdout, c.end = r.run(c.clock)
	go func() {
		defer close(c.lines)
		lines := bufio.NewScanner(stdout)
		for lines.Buffer(nil, 64<<20); lines.Scan(); {
			c.lines <- lines.Text()
		}
	}()
	return c
}

func (c *client) say(line string) { _, _ = io.WriteString(c.stdin, line+"\n") }

func (c *client) initialized() { c.say(`{"jsonrpc":"2.0","method":"notifications/initialized"}`) }

func (c *client) cancel(id string) {
	c.say(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":` + id + `}}`)
}

func (c *client) start(id, tool, arguments string) {
	c.say(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, id, tool, arguments))
}

func (c *client) call(tool, arguments string) gjson.Result {
	c.t.Helper()
	c.start("0", tool, arguments)
	return c.expect("id", "0").Get("result")
}

// expect takes the next line, and checks the raw value at each path, given in turn.
func (c *client) expect(pairs ...string) gjson.Result {
	c.t.Helper()
	line := receive(c.t, c.lines)
	if !gjson.Valid(line) {
		c.t.Fatalf("not a message: %.300q", line)
	}
	for i := 0; i < len(pairs); i += 2 {
		if got := gjson.Get(line, pairs[i]).Raw; got != pairs[i+1] {
			c.t.Fatalf("%s is %.100s, want %s, in %.500s", pairs[i], got, pairs[i+1], line)
		}
	}
	return gjson.Parse(line)
}

func (c *client) expectDoorbell(todoID string) gjson.Result {
	c.t.Helper()
	return c.expect("method", `"notifications/claude/channel"`, "id", "", "params.meta.todo_id", `"`+todoID+`"`)
}

func (c *client) expectNoMore() {
	c.t.Helper()
	c.end()
	if line := receive(c.t, c.lines); line != "" {
		c.t.Errorf("one more line: %.300s", line)
	}
}

func receive[T any](t *testing.T, from <-chan T) (v T) {
	t.Helper()
	select {
	case v = <-from:
	case <-time.After(testbed.Patience):
		t.Fatal("nothing came")
	}
	return v
}

// passTimers moves the clock once n timers are set.
func (c *client) passTimers(n int, d time.Duration) {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), testbed.Patience)
	defer cancel()
	if err := c.clock.BlockUntilContext(ctx, n); err != nil {
		c.t.Fatal(err)
	}
	c.clock.Advance(d)
}

// passUntil moves the clock in steps far smaller than silence.
func (c *client) passUntil(what string, happened func() bool) {
	c.t.Helper()
	testbed.Eventually(c.t, what, func() bool {
		c.clock.Advance(firstPause / 10)
		return happened()
	})
}
