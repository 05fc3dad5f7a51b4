// Package sinks_test checks connections and sinks against a real ntfy server,
// and against doubles of Gotify and the Apprise API.
package sinks_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/test/testbed"
)

// subPath is where every server of these tests lives. Nothing answers outside it.
const subPath = "/tools/push"

// double is a push service that keeps what it was asked.
type double struct {
	URL string

	t        *testing.T
	mu       sync.Mutex
	requests []request
}

// request has a line such as "POST /message", without the sub-path.
type request struct {
	line   string
	header http.Header
	body   gjson.Result
}

func newDouble(t *testing.T, status func(request) int) *double {
	d := &double{t: t}
	server := httptest.NewServer(http.StripPrefix(subPath, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		got := request{r.Method + " " + r.URL.RequestURI(), r.Header, gjson.ParseBytes(body)}
		d.mu.Lock()
		d.requests = append(d.requests, got)
		d.mu.Unlock()
		if r.Method == http.MethodPost && r.Header.Get("Content-Type") != "application/json" {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		w.WriteHeader(status(got))
	})))
	t.Cleanup(server.Close)
	d.URL = server.URL + subPath
	return d
}

func (d *double) all() []request {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.requests)
}

// nth waits for the nth request, counting from 1.
func (d *double) nth(n int) request {
	d.t.Helper()
	testbed.Eventually(d.t, "a request to the service", func() bool { return len(d.all()) >= n })
	return d.all()[n-1]
}

func (d *double) got(want int) {
	d.t.Helper()
	if got := len(d.all()); got != want {
		d.t.Errorf("the service got %d requests, want %d", got, want)
	}
}

// is checks the line and the whole body.
func (r request) is(t *testing.T, line string, body J) {
	t.Helper()
	if got, want := testbed.Bytes(r.body.Value(), true), testbed.Bytes(body, true); r.line != line || string(got) != string(want) {
		t.Errorf("got  %s %s\nwant %s %s", r.line, got, line, want)
	}
}

// newGotify knows the tokens "first" and "second", and checks them before the body.
func newGotify(t *testing.T) *double {
	return newDouble(t, func(r request) int {
		switch token := r.header.Get("X-Gotify-Key"); {
		case r.line != "POST /message":
			return http.StatusNotFound
		case token != "first" && token != "second":
			return http.StatusUnauthorized
		case r.body.Get("message").Str == "":
			return http.StatusBadRequest
		}
		return http.StatusOK
	})
}

// newApprise has three configurations. "ops" has one URL without a tag and one
// tagged "night"; "tagged" has only the latter; in "flaky" one URL of two fails.
// Of URLs in a request it can use only Pushover's.
func newApprise(t *testing.T) *double {
	tags := map[string][]string{"ops": {"", "night", "all"}, "tagged": {"night", "all"}, "flaky": {}}
	return newDouble(t, func(r request) int {
		if rest, ok := strings.CutPrefix(r.line, "GET /json/urls/"); ok {
			if key, _, _ := strings.Cut(rest, "?"); tags[key] == nil {
				return http.StatusNoContent
			}
			return http.StatusOK
		}
		key, keyed := strings.CutPrefix(r.line, "POST /notify/")
		switch {
		case !keyed && r.line != "POST /notify":
			return http.StatusNotFound
		case r.body.Get("body").Str == "" || !slices.Contains([]string{"info", "success", "warning", "failure"}, r.body.Get("type").Str):
			return http.StatusBadRequest
		case keyed && tags[key] == nil, !keyed && !strings.Contains(r.body.Get("urls").Str, "pover://"):
			return http.StatusNoContent
		case keyed && !slices.Contains(tags[key], r.body.Get("tag").Str):
			return http.StatusFailedDependency
		}
		return http.StatusOK
	})
}
