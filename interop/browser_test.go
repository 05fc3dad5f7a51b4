package interop

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
)

const (
	// Unlike localhost, such a name makes no secure context, so a page there has
	// no navigator.clipboard, and its requests have no Sec-Fetch-Site.
	boardHost = "switchboard.lan"
	boardPath = "/tools/board"

	wide, narrow = 1280, 390

	escape = "\x1b"
)

//go:embed browser.js
var inPage string

// atExit ends the browsers.
var atExit []func()

func TestMain(m *testing.M) {
	m.Run()
	for _, end := range slices.Backward(atExit) {
		end()
	}
}

// browse runs a test in Chromium on each database, in parallel with other tests.
// It must leave the clipboard alone, of which a browser has one.
func browse(t *testing.T, test func(*testing.T, *tab), settings ...testbed.Settings) {
	t.Helper()
	dbtest.Each(t, func(t *testing.T, data dbtest.Location) { test(t, newSite(t, data).start(settings...)) })
}

// browseWithFirefox is browse, and a third run in Firefox, which restores forms and
// pages in ways of its own. What a browser does is the same on either database.
func browseWithFirefox(t *testing.T, test func(*testing.T, *tab)) {
	t.Helper()
	browse(t, test)
	t.Run("firefox", func(t *testing.T) {
		t.Parallel()
		s := newSite(t, dbtest.SQLite(t))
		s.serve()
		test(t, s.firefoxTab())
	})
}

// site is a server of a test's own, as a browser reaches it.
type site struct {
	*testbed.Bed
	Server *testbed.Server
	Owner  testbed.Owner
	// base is the server's base URL, with a slash at its end.
	base string
	// front is a proxy, since the base URL must hold the port before the server has one.
	front *httptest.Server
	link  slowLink
}

// newSite knows its address, and serves nothing until it is started.
func newSite(t *testing.T, data dbtest.Location) *site {
	front := httptest.NewUnstartedServer(nil)
	return &site{Bed: testbed.New(t, data), base: at(boardHost, front) + boardPath + "/", front: front}
}

// start returns a tab in Chromium that is not signed in.
func (s *site) start(settings ...testbed.Settings) *tab {
	s.T.Helper()
	s.serve(settings...)
	return s.elsewhere()
}

func (s *site) serve(settings ...testbed.Settings) {
	s.T.Helper()
	s.Server = s.Start(testbed.With(testbed.Settings{"BASE_URL": strings.TrimSuffix(s.base, "/")}, settings...))
	behind, err := url.Parse(s.Server.LocalURL)
	if err != nil {
		s.T.Fatal(err)
	}
	proxy := httputil.NewSingleHostReverseProxy(behind)
	proxy.ErrorLog = log.New(io.Discard, "", 0) // it reports each stream that a page hangs up
	s.front.Config.Handler, s.Owner = s.link.before(proxy), s.Server.Owner()
	s.front.Start()
	s.T.Cleanup(s.front.Close)
}

// driver is what the browsers have in common.
type driver interface {
	navigate(link string) error
	// evaluate takes an expression whose value is a promise of a string.
	evaluate(expression string) (string, error)
	clickAt(x, y float64) error
	press(keys string) error
	insert(text string) error
	setZone(name string) error
}

// tab is one person's. An error in its console fails the test, and so does a breach of the page's policy.
type tab struct {
	*site

	driver driver
	// ctx is nil in Firefox.
	ctx              context.Context
	mu               sync.Mutex
	errors, forgiven []string
}

func (s *site) blankTab() *tab {
	b := &tab{site: s}
	s.T.Cleanup(func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		for _, text := range b.errors {
			if !slices.ContainsFunc(b.forgiven, func(words string) bool { return strings.Contains(text, words) }) {
				s.T.Error("in the browser: " + text)
			}
		}
	})
	return b
}

// at is a test server's URL under a host name.
func at(host string, s *httptest.Server) string {
	return fmt.Sprintf("http://%s:%d", host, s.Listener.Addr().(*net.TCPAddr).Port)
}

// direct is one of the server's URLs as the test reaches it, which cannot resolve the board's name.
func (b *tab) direct(link string) string { return b.Owner.URL + "/" + strings.TrimPrefix(link, b.base) }

func (b *tab) report(text string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.errors = append(b.errors, text)
}

// logs waits for an error in the console that holds the words, and forgives it.
func (b *tab) logs(words string) {
	b.T.Helper()
	testbed.Eventually(b.T, "the console says "+words, func() bool {
		b.mu.Lock()
		defer b.mu.Unlock()
		i := slices.IndexFunc(b.errors, func(text string) bool { return strings.Contains(text, words) })
		if i >= 0 {
			b.errors = slices.Delete(b.errors, i, i+1)
		}
		return i >= 0
	})
}

// forgive passes over all of the console's errors that hold the words. Browsers differ in which they log.
func (b *tab) forgive(words string) {
	b.forgiven = append(b.forgiven, words)
}

func (b *tab) must(err error) {
	b.T.Helper()
	if err != nil {
		b.T.Fatal(err)
	}
}

// tryEval runs an expression, in which board is browser.js, and each %s is an argument as JSON.
func tryEval[T any](b *tab, expression string, args ...any) (T, error) {
	encoded := make([]any, len(args))
	for i, arg := range args {
		encoded[i] = testbed.Bytes(arg, true)
	}
	var value T
	text, err := b.driver.evaluate("(async (board) => JSON.stringify(await (" + fmt.Sprintf(expression, encoded...) + ") ?? null))(\n" + inPage + ")")
	if err == nil {
		err = json.Unmarshal([]byte(text), &value)
	}
	return value, err
}

func eval[T any](b *tab, expression string, args ...any) T {
	b.T.Helper()
	value, err := tryEval[T](b, expression, args...)
	b.must(err)
	return value
}

// until waits for a page that has loaded, and of which the expression is true.
// It calls between after each look. A look fails while one page replaces another.
func (b *tab) until(between func(), expression string, args ...any) {
	b.T.Helper()
	deadline := time.Now().Add(testbed.Patience)
	for tick := time.Tick(20 * time.Millisecond); ; <-tick {
		happened, err := tryEval[bool](b, `document.readyState === "complete" && Boolean(`+expression+`)`, args...)
		if happened {
			return
		} else if time.Now().After(deadline) {
			b.T.Fatalf("never true: %s with %q (%v), on %s", expression, args, err, eval[string](b, `location + "\n" + board.scope().innerText`))
		}
		between()
	}
}

func idle() {}

// open goes to a URL, or to a path under the base URL.
func (b *tab) open(link string) {
	b.T.Helper()
	if !strings.HasPrefix(link, "http://") {
		link = b.base + link
	}
	b.must(b.driver.navigate(link))
}

func (b *tab) signIn() {
	b.T.Helper()
	b.signInAs(b.Owner)
}

func (b *tab) signInAs(person testbed.Owner) {
	b.T.Helper()
	b.open(person.SignInLink())
	b.follow("button", "Sign in")
}

// endSession first waits for the page's stream. One that is refused would load the page again at once.
func (b *tab) endSession() {
	b.T.Helper()
	b.until(idle, `stream.readyState === EventSource.OPEN`)
	b.Owner.Do("DELETE /sessions/"+b.Owner.Do("GET /sessions", nil).OK().Str("sessions.0.id"), nil).OK()
}

func (b *tab) isAt(link string) {
	b.T.Helper()
	b.until(idle, `location.href === %s`, link)
}

// sees waits for each of the texts to be shown.
func (b *tab) sees(texts ...string) {
	b.T.Helper()
	b.until(idle, `%s.every((text) => board.scope().innerText.includes(text))`, texts)
}

// seesLive lets the server's time pass until the text is shown, with no new page loaded.
func (b *tab) seesLive(text string) {
	b.T.Helper()
	eval[bool](b, `window.stayed = true`)
	b.until(func() { b.Advance(time.Second) }, `window.stayed && board.scope().innerText.includes(%s)`, text)
}

// click uses the mouse, so it misses a control that is hidden or covered.
func (b *tab) click(role, name string) {
	b.T.Helper()
	b.until(idle, `window.aimed = board.aim(%s, %s)`, role, name)
	point := eval[[]float64](b, `window.aimed`)
	b.must(b.driver.clickAt(point[0], point[1]))
}

// loads waits for the new page that act leads to, which may have the same URL.
func (b *tab) loads(act func()) {
	b.T.Helper()
	eval[bool](b, `window.left = true`)
	act()
	b.until(idle, `!window.left`)
}

func (b *tab) follow(role, name string) {
	b.T.Helper()
	b.loads(func() { b.T.Helper(); b.click(role, name) })
}

func (b *tab) back() {
	b.T.Helper()
	b.loads(func() { eval[bool](b, `!setTimeout(() => history.back())`) })
}

func (b *tab) fill(label, text string) {
	b.T.Helper()
	b.click("field", label)
	eval[bool](b, `!document.activeElement.select()`)
	b.must(b.driver.insert(text))
}

// choose sets a menu, whose list a browser draws outside the page.
func (b *tab) choose(label, value string) {
	b.T.Helper()
	eval[bool](b, `Object.assign(board.find("field", %s), { value: %s }).dispatchEvent(new Event("change", { bubbles: true }))`, label, value)
}

func (b *tab) press(keys string) {
	b.T.Helper()
	b.must(b.driver.press(keys))
}

// tabTo presses Tab until the control has the focus.
func (b *tab) tabTo(role, name string) {
	b.T.Helper()
	for range 60 {
		if b.press("\t"); eval[bool](b, `document.activeElement === board.find(%s, %s)`, role, name) {
			return
		}
	}
	b.T.Fatalf("Tab never reaches the %s %q", role, name)
}
