package outbox_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/test/testbed"
)

const appToken = "gotify-app-token"

// message is one call, at the servers' time.
type message struct {
	title, text, click, raw string
	priority, status        int
	at                      time.Time
}

// gotify is the far end of a sink.
type gotify struct {
	t   *testing.T
	now func() time.Time

	mu     sync.Mutex
	seen   []message
	answer func(message) int
	// gate is set while answers are kept back, and waiting counts the calls at it.
	gate    chan struct{}
	waiting int
}

func newGotify(bed *testbed.Bed) (g *gotify, url string) {
	g = &gotify{t: bed.T, now: bed.Clock.Now}
	g.status(http.StatusOK)
	server := httptest.NewServer(g)
	bed.T.Cleanup(server.Close)
	return g, server.URL
}

func (g *gotify) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if request.Method != http.MethodPost || request.URL.RequestURI() != "/message" || request.Header.Get("X-Gotify-Key") != appToken {
		g.t.Errorf("Gotify does not take %s %s with that token", request.Method, request.URL)
	}
	raw, _ := io.ReadAll(request.Body)
	body := gjson.ParseBytes(raw)
	m := message{
		title: body.Get("title").Str, text: body.Get("message").Str, click: body.Get("extras.client::notification.click.url").Str,
		raw: body.Raw, priority: int(body.Get("priority").Int()), at: g.now(),
	}
	g.mu.Lock()
	m.status = g.answer(m)
	g.seen = append(g.seen, m)
	gate := g.gate
	if gate != nil {
		g.waiting++
	}
	g.mu.Unlock()
	if gate != nil {
		select {
		case <-gate:
		case <-request.Context().Done():
		case <-g.t.Context().Done():
		}
	}
	w.WriteHeader(m.status)
}

func (g *gotify) handle(answer func(message) int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.answer = answer
}

func (g *gotify) status(status int) { g.handle(func(message) int { return status }) }

// hang takes messages in, and keeps its answers back until release.
func (g *gotify) hang() (release func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.gate = make(chan struct{})
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		close(g.gate)
		g.gate, g.waiting = nil, 0
	}
}

func (g *gotify) hanging() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.waiting > 0
}

func (g *gotify) awaitHang() {
	g.t.Helper()
	testbed.Eventually(g.t, "a call hangs", g.hanging)
}

func (g *gotify) calls() []message {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.seen)
}

// shown is the calls that reached the person.
func (g *gotify) shown() []message {
	return slices.DeleteFunc(g.calls(), func(m message) bool { return m.status != http.StatusOK })
}

// shows ends the test unless exactly n messages were shown, and returns the last.
func (g *gotify) shows(n int) (last message) {
	g.t.Helper()
	shown := g.shown()
	if len(shown) != n {
		g.t.Fatalf("%d messages, want %d:\n%s", len(shown), n, allText(shown))
	}
	if n > 0 {
		last = shown[n-1]
	}
	return last
}

func allText(messages []message) string {
	var all strings.Builder
	for _, m := range messages {
		all.WriteString(m.title + ": " + m.text + "\n")
	}
	return all.String()
}

// says checks that the words are in the message, in that order.
func says(t *testing.T, m message, words ...string) {
	t.Helper()
	rest := m.title + "\n" + m.text
	for _, word := range words {
		var found bool
		if _, rest, found = strings.Cut(rest, word); !found {
			t.Fatalf("%q is missing or out of order in:\n%s\n%s", word, m.title, m.text)
		}
	}
}

func omits(t *testing.T, m message, words ...string) {
	t.Helper()
	for _, word := range words {
		if strings.Contains(m.raw, word) {
			t.Errorf("%q is in %s", word, m.raw)
		}
	}
}
