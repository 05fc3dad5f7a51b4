package interop

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/switchboard/switchboard/test/testbed"
)

// chromium is one for all tests, and the first that needs it starts it.
var chromium struct {
	sync.Once
	ctx context.Context
	err error
}

// launch returns a Chromium in which localhost and the names under .lan lead to loopback, and no other resolves.
func launch(t *testing.T) context.Context {
	t.Helper()
	path := need(t, "chromium", "chromium-browser", "google-chrome")
	chromium.Do(func() {
		options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]), chromedp.ExecPath(path), chromedp.DisableGPU,
			chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("no-proxy-server", true),
			chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
			chromedp.Flag("host-resolver-rules", "MAP *.lan 127.0.0.1, MAP localhost 127.0.0.1, MAP * ~NOTFOUND"))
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
	t, b := s.T, s.blankTab()
	t.Helper()
	ctx, closeTab := chromedp.NewContext(parent, options...)
	b.ctx, b.driver = ctx, devTools{ctx}
	var watchers sync.WaitGroup
	t.Cleanup(func() {
		closeTab()
		watchers.Wait()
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

// devTools drives a tab of Chromium.
type devTools struct{ ctx context.Context }

func (d devTools) do(step chromedp.Action[chromedp.Void]) error {
	ctx, cancel := context.WithTimeout(d.ctx, testbed.Patience)
	defer cancel()
	return chromedp.Do(ctx, step)
}

func (d devTools) navigate(link string) error { return d.do(chromedp.Navigate(link)) }
func (d devTools) clickAt(x, y float64) error { return d.do(chromedp.MouseClickXY(x, y)) }

// press sends a key's text with its going down, as a keyboard does. Sent
// apart, the text would arrive even if the page had canceled the key.
func (d devTools) press(keys string) error {
	for _, key := range keys {
		events := kb.Encode(key)
		down, up := *events[0], *events[len(events)-1]
		down.Text = events[1].Text
		for _, event := range []input.DispatchKeyEventParams{down, up} {
			if _, err := chromedp.Call(d.ctx, input.DispatchKeyEvent, event); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d devTools) insert(text string) error {
	_, err := chromedp.Call(d.ctx, input.InsertText, input.InsertTextParams{Text: text})
	return err
}

func (d devTools) setZone(name string) error {
	_, err := chromedp.Call(d.ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: name})
	return err
}

func (d devTools) evaluate(expression string) (string, error) {
	ctx, cancel := context.WithTimeout(d.ctx, testbed.Patience)
	defer cancel()
	return chromedp.Run(ctx, chromedp.Evaluate[string](expression, chromedp.EvalAwaitPromise))
}

// What follows works only in Chromium.

func (b *tab) do(step chromedp.Action[chromedp.Void]) {
	b.T.Helper()
	b.must(devTools{b.ctx}.do(step))
}

func (b *tab) resize(width int64, scheme string) {
	b.T.Helper()
	b.do(chromedp.EmulateViewport(width, 800))
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	b.must(err)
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
