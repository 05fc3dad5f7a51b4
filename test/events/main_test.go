//go:debug x509usefallbackroots=1

// Package events holds the server to the webhook mode of MCP's Events extension,
// io.modelcontextprotocol/events. Its client was written from the extension's
// text, with no look at the server's side, and shares no code with it. Keep it so:
// where the two disagree, the text decides.
package events

import (
	"crypto/x509"
	"net/http/httptest"
	"os"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/test/testbed"
)

type J = testbed.J

const (
	ready   = "todo.ready"
	backlog = "todos.backlog"
)

// TestMain makes httptest's certificate the only root, since a callback must be https.
func TestMain(m *testing.M) {
	server := httptest.NewTLSServer(nil)
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	server.Close()
	x509.SetFallbackRoots(roots)
	os.Exit(m.Run())
}

// httpsOnly is the default, which the testbed turns off.
var httpsOnly = testbed.Settings{"PUSH_ALLOW_HTTP": "false"}

// passUntil moves the clock a second at a time until something has happened. It
// goes ever slower, so that on a busy machine it cannot outrun a delivery by the
// five minutes that make its timestamp stale.
func passUntil(bed *testbed.Bed, what string, happened func() bool) {
	bed.T.Helper()
	var next time.Time
	var gap time.Duration
	testbed.Eventually(bed.T, what, func() bool {
		if happened() {
			return true
		}
		if time.Now().After(next) {
			bed.Advance(time.Second)
			gap += 2 * time.Millisecond
			next = time.Now().Add(gap)
		}
		return false
	})
}

// hook is the endpoint's first hook as its owner sees it, which shows when a delivery has ended.
func hook(e testbed.Endpoint) gjson.Result {
	e.Owner.T.Helper()
	return e.Owner.Do("GET /endpoints/"+e.Slug+"/hooks", nil).OK().Get("hooks.0")
}

// hooks counts the endpoint's notify hooks, of which each subscription is one.
func hooks(e testbed.Endpoint) int {
	e.Owner.T.Helper()
	return int(e.Owner.Do("GET /endpoints/"+e.Slug+"/hooks", nil).OK().Get("hooks.#").Int())
}
