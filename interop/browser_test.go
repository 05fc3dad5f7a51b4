package interop

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"log"
	"net"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
)

const (
	// Unlike localhost, such a name makes no secure context, so a page there has
	// no navigator.clipboard, and its requests have no Sec-Fetch-Site.
	boardHost = "switchboard.lan"
	boardPath = "/tools/board"

	wide, narrow = 1280, 390
)

//go:embed browser.js
var inPage string

// chromium is one for all tests, and the first that needs it starts it.
var chromium struct {
	sync.Once
	ctx context.Context
	err error
}

// atExit ends the browsers.
var atExit []func()

func TestMain(m *testing.M) {
	m.Run()
	for _, end := range slices.Backward(atExit) {
		end()
	}
}

// launch returns a Chromium in which the names under .lan lead to loopback, and no other resolves.
func launch(t *testing.T) context.Context {
	t.Helper()
	path := need(t, "chromium", "chromium-browser", "google-chrome")
	chromium.Do(func() {
		options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]), chromedp.ExecPath(path), chromedp.DisableGPU,
			chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("no-proxy-server", true),
			chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
			chromedp.Flag("host-resolver-rules", "MAP *.lan 127.0.0.1, MAP * ~NOTFOUND"))
		allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
		browser, quit := chromedp.NewContext(allocator)
		atExit = append(atExit, release, quit)
		chromium.ctx, chromium.err = browser, chromedp.Do(browser)
	})
	if chromium.err != nil {
		t.Fatal(chromium.err)
	}
	return chromium.ctx
}

// browse runs a test in Chromium on each database, in parallel with other tests.
// It must leave the clipboard alone, of which a browser has one.
func browse(t *testing.T, test func(*testing.T, *tab), settings ...testbed.Settings) {
	t.Helper()
	dbtest.Each(t, func(t *testing.T, data dbtest.Location) { test(t, newSite(t, data).start(settings...)) })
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
}

// newSite knows its address, and serves nothing until it is started.
func newSite(t *testing.T, data dbtest.Location) *site {
	front := httptest.NewUnstartedServer(nil)
	return &site{Bed: testbed.New(t, data), base: at(boardHost, front) + boardPath + "/", front: front}
}

// start returns a tab in Chromium that is not signed in.
func (s *site) start(settings ...testbed.Settings) *tab {
	s.T.Helper()
	s.Server = s.Start(testbed.With(testbed.Settings{"BASE_URL": strings.TrimSuffix(s.base, "/")}, settings...))
	behind, err := url.Parse(s.Server.LocalURL)
	if err != nil {
		s.T.Fatal(err)
	}
	proxy := httputil.NewSingleHostReverseProxy(behind)
	proxy.ErrorLog = log.New(io.Discard, "", 0) // it reports each stream that a page hangs up
	s.front.Config.Handler, s.Owner = proxy, s.Server.Owner()
	s.front.Start()
	s.T.Cleanup(s.front.Close)
	return s.elsewhere()
}

// tab is one person's. An error in its console fails the test, and so does a breach of the page's policy.
type tab struct {
	*site

	ctx    context.Context
	mu     sync.Mutex
	errors []string
}

// elsewhere is a tab with cookies of its own, as on another person's machine.
func (s *site) elsewhere() *tab {
	s.T.Helper()
	return s.newTab(launch(s.T), chromedp.WithNewBrowserContext())
}

// another is a second tab with the same cookies.
func (b *tab) another() *tab {
	b.T.Helper()
	return b.newTab(b.ctx)
}

func (s *site) newTab(parent context.Context, options ...chromedp.ContextOption) *tab {
	t, b := s.T, &tab{site: s}
	t.Helper()
	ctx, closeTab := chromedp.NewContext(parent, options...)
	b.ctx = ctx
	var watchers sync.WaitGroup
	t.Cleanup(func() {
		closeTab()
		watchers.Wait()
		for _, text := range b.errors {
			t.Error("in the browser: " + text)
		}
	})
	messages, questions := chromedp.Console(ctx), chromedp.Events(ctx, page.JavascriptDialogOpening)
	watchers.Go(func() {
		for m, err := range messages {
			if err != nil {
				return
			} else if m.Type == "error" || m.Type == chromedp.ConsoleException {
				b.report(m.Text + " at " + m.URL)
			}
		}
	})
	watchers.Go(func() {
		for q, err := range questions {
			if err != nil {
				return
			} else if q.Type != "confirm" {
				b.report("a script opened a dialog: " + q.Message)
			}
			_, _ = chromedp.Call(ctx, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: true}) // or the next step fails
		}
	})
	_, err := chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	b.must(err)
	b.resize(wide, "light")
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

func (b *tab) must(err error) {
	b.T.Helper()
	if err != nil {
		b.T.Fatal(err)
	}
}

func (b *tab) do(step chromedp.Action[chromedp.Void]) {
	b.T.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, testbed.Patience)
	defer cancel()
	b.must(chromedp.Do(ctx, step))
}

// tryEval runs an expression, in which board is browser.js, and each %s is an argument as JSON.
func tryEval[T any](b *tab, expression string, args ...any) (T, error) {
	encoded := make([]any, len(args))
	for i, arg := range args {
		encoded[i] = testbed.Bytes(arg, true)
	}
	ctx, cancel := context.WithTimeout(b.ctx, testbed.Patience)
	defer cancel()
	return chromedp.Run(ctx, chromedp.Evaluate[T]("((board) => "+fmt.Sprintf(expression, encoded...)+")(\n"+inPage+")", chromedp.EvalAwaitPromise))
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

func (b *tab) resize(width int64, scheme string) {
	b.T.Helper()
	b.do(chromedp.EmulateViewport(width, 800))
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	b.must(err)
}

// open goes to a URL, or to a path under the base URL.
func (b *tab) open(link string) {
	b.T.Helper()
	if !strings.HasPrefix(link, "http://") {
		link = b.base + link
	}
	b.do(chromedp.Navigate(link))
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
	b.do(chromedp.MouseClickXY(point[0], point[1]))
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

func (b *tab) fill(label, text string) {
	b.T.Helper()
	b.click("field", label)
	eval[bool](b, `!document.activeElement.select()`)
	_, err := chromedp.Call(b.ctx, input.InsertText, input.InsertTextParams{Text: text})
	b.must(err)
}

func (b *tab) press(keys string) {
	b.T.Helper()
	b.do(chromedp.KeyEvent(keys))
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

// paste returns what the clipboard holds. A script could not read it here.
func (b *tab) paste() string {
	b.T.Helper()
	eval[bool](b, `!board.scope().appendChild(document.createElement("textarea")).focus()`)
	_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Commands: []string{"paste"}})
	b.must(err)
	return eval[string](b, `((field) => (field.remove(), field.value))(document.activeElement)`)
}

// audit has axe-core check the page, or its open dialog, narrow and dark, and then wide and light.
func (b *tab) audit(what string) {
	b.T.Helper()
	if !eval[bool](b, `"axe" in window`) {
		axe, err := os.ReadFile(filepath.Join(npmDir(b.T), "node_modules", "axe-core", "axe.min.js"))
		b.must(err)
		_, err = chromedp.Run(b.ctx, chromedp.Evaluate[bool](string(axe)+"\n;true"))
		b.must(err)
	}
	check := func(width int64, scheme string) {
		b.T.Helper()
		b.resize(width, scheme)
		for _, fault := range eval[[]string](b, `board.faults()`) {
			b.T.Errorf("%s, %s at %d px: %s", what, scheme, width, fault)
		}
	}
	check(narrow, "dark")
	check(wide, "light")
}
