package interop

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/websocket"
	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/test/testbed"
)

// firefoxProfile keeps Firefox on loopback: every name resolves there, and all but
// the board goes to a proxy that passes nothing on. It takes that proxy's port.
func firefoxProfile(proxyPort int) (userJS []byte) {
	for name, value := range (testbed.J{
		"network.dns.forceResolve": "127.0.0.1", "network.trr.mode": 5, "network.dns.native_https_query": false,
		"network.proxy.type": 1, "network.proxy.no_proxies_on": boardHost,
		"network.proxy.http": "127.0.0.1", "network.proxy.http_port": proxyPort,
		"network.proxy.ssl": "127.0.0.1", "network.proxy.ssl_port": proxyPort,
		"network.proxy.failover_direct": false, "network.proxy.allow_bypass": false,
		"network.captive-portal-service.enabled": false, "network.connectivity-service.enabled": false,
		"app.update.disabledForTesting": true, "app.normandy.enabled": false, "extensions.update.enabled": false,
		"datareporting.policy.dataSubmissionEnabled": false, "datareporting.healthreport.uploadEnabled": false,
		"toolkit.telemetry.enabled": false, "dom.push.connection.enabled": false, "media.gmp-manager.updateEnabled": false,
		"dom.security.https_first": false,
		// Spare processes and animations only cost time.
		"dom.ipc.processPrelaunch.enabled": false, "ui.prefersReducedMotion": 1,
	}) {
		userJS = fmt.Appendf(userJS, "user_pref(%q, %s);\n", name, testbed.Bytes(value, true))
	}
	return userJS
}

// firefox is one for all tests. They take turns, since only one of its tabs is seen at a time.
var firefox struct {
	sync.Once
	turn    sync.Mutex
	session *bidi
	err     error
}

func startFirefox(path string) (*bidi, error) {
	home, err := os.MkdirTemp("", "switchboard-firefox-")
	if err != nil {
		return nil, err
	}
	nowhere := httptest.NewServer(http.NotFoundHandler())
	atExit = append(atExit, func() { _ = os.RemoveAll(home) }, nowhere.Close)
	if err := os.WriteFile(filepath.Join(home, "user.js"), firefoxProfile(nowhere.Listener.Addr().(*net.TCPAddr).Port), 0o600); err != nil {
		return nil, err
	}
	cmd := exec.Command(path, "--headless", "--no-remote", "--profile", home, "--remote-debugging-port", "0", "about:blank")
	cmd.Env = []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "MOZ_CRASHREPORTER_DISABLE=1", fmt.Sprint("MOZ_HEADLESS_WIDTH=", wide)}
	output, err := cmd.StderrPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	kill := func() { _ = cmd.Process.Kill() } // fails only if it has ended
	atExit = append(atExit, func() { kill(); _ = cmd.Wait() })
	hung := time.AfterFunc(testbed.Patience, kill)
	var said []string
	for lines := bufio.NewScanner(output); lines.Scan(); said = append(said, lines.Text()) {
		if address, ok := strings.CutPrefix(lines.Text(), "WebDriver BiDi listening on "); ok {
			hung.Stop()
			go func() { _, _ = io.Copy(io.Discard, output) }()
			return openBiDi(address + "/session")
		}
	}
	return nil, fmt.Errorf("the browser ended, or never listened: %q", said)
}

// bidi is a session of WebDriver BiDi, for one caller at a time.
type bidi struct {
	conn   *websocket.Conn
	lastID int64
	// report gets each error in a console, during the next call.
	report func(string)
}

func openBiDi(address string) (*bidi, error) {
	conn, _, err := websocket.DefaultDialer.Dial(address, nil) //nolint:bodyclose // the library says that it need not be
	if err != nil {
		return nil, err
	}
	s := &bidi{conn: conn, report: func(string) {}}
	if _, err := s.call("session.new", testbed.J{"capabilities": testbed.J{"alwaysMatch": testbed.J{"unhandledPromptBehavior": testbed.J{"default": "accept"}}}}); err != nil {
		return nil, err
	}
	_, err = s.call("session.subscribe", testbed.J{"events": []string{"log.entryAdded"}})
	return s, err
}

func (s *bidi) call(method string, params testbed.J) (gjson.Result, error) {
	s.lastID++
	err := cmp.Or(s.conn.SetReadDeadline(time.Now().Add(testbed.Patience)), s.conn.WriteJSON(testbed.J{"id": s.lastID, "method": method, "params": params}))
	for err == nil {
		var data []byte
		_, data, err = s.conn.ReadMessage()
		switch m := gjson.ParseBytes(data); {
		case m.Get("params.level").Str == "error":
			s.report(m.Get("params.text").Str)
		case m.Get("id").Int() != s.lastID:
		case m.Get("type").Str == "error":
			err = errors.New(m.Get("error").Str + ": " + m.Get("message").Str)
		default:
			return m.Get("result"), nil
		}
	}
	return gjson.Result{}, fmt.Errorf("%s: %w", method, err)
}

// firefoxTab has cookies of its own. A test can have one.
func (s *site) firefoxTab() *tab {
	s.T.Helper()
	path := need(s.T, "firefox-esr", "firefox")
	firefox.Do(func() { firefox.session, firefox.err = startFirefox(path) })
	firefox.turn.Lock()
	s.T.Cleanup(firefox.turn.Unlock)
	b, session := s.blankTab(), firefox.session
	b.must(firefox.err)
	user, err := session.call("browser.createUserContext", testbed.J{})
	b.must(err)
	own := user.Get("userContext").Str
	s.T.Cleanup(func() {
		_, err := session.call("browser.removeUserContext", testbed.J{"userContext": own})
		b.must(err)
	})
	created, err := session.call("browsingContext.create", testbed.J{"type": "tab", "userContext": own})
	b.must(err)
	b.driver, session.report = foxTab{session, created.Get("context").Str}, b.report
	// It calls it an error if a page's stream is refused, or is cut off by the next page.
	b.forgive("establish a connection to the server")
	b.forgive("was interrupted while the page was loading")
	return b
}

// foxTab drives a tab of Firefox.
type foxTab struct {
	*bidi
	context string
}

func (f foxTab) navigate(link string) error {
	_, err := f.call("browsingContext.navigate", testbed.J{"context": f.context, "url": link, "wait": "complete"})
	return err
}

func (f foxTab) evaluate(expression string) (string, error) {
	out, err := f.call("script.evaluate", testbed.J{"expression": expression, "target": testbed.J{"context": f.context}, "awaitPromise": true})
	if thrown := out.Get("exceptionDetails.text"); thrown.Exists() {
		err = errors.New(thrown.Str)
	}
	return out.Get("result.value").Str, err
}

func (f foxTab) perform(device string, actions ...testbed.J) error {
	_, err := f.call("input.performActions", testbed.J{"context": f.context, "actions": []testbed.J{{"type": device, "id": device, "actions": actions}}})
	return err
}

func (f foxTab) clickAt(x, y float64) error {
	return f.perform("pointer", testbed.J{"type": "pointerMove", "x": int(x), "y": int(y)},
		testbed.J{"type": "pointerDown", "button": 0}, testbed.J{"type": "pointerUp", "button": 0})
}

var webDriverKeys = strings.NewReplacer("\t", "\uE004", "\r", "\uE006", escape, "\uE00C")

func (f foxTab) press(keys string) error {
	var actions []testbed.J
	for _, key := range webDriverKeys.Replace(keys) {
		actions = append(actions, testbed.J{"type": "keyDown", "value": string(key)}, testbed.J{"type": "keyUp", "value": string(key)})
	}
	return f.perform("key", actions...)
}

// insert edits as a paste does, which is much faster than a key for each letter. It waits out
// the next frame, in which Firefox scrolls to the caret, and so away from a click that was aimed.
func (f foxTab) insert(text string) error {
	_, err := f.evaluate(fmt.Sprintf(`document.execCommand("insertText", false, %s),
		new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)))`, testbed.Bytes(text, true)))
	return err
}

func (f foxTab) setZone(name string) error {
	_, err := f.call("emulation.setTimezoneOverride", testbed.J{"timezone": name, "contexts": []string{f.context}})
	return err
}
