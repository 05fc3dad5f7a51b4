package digests_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

const (
	cairnToken = "cairn-token"
	// artifactLink cannot be worked out from Cairn's address or the artifact's id.
	artifactLink = "https://read.example/a/abc123"
)

// cairn lives under a sub-path, and keeps what it has accepted.
type cairn struct {
	published chan artifact
	// instead, if set, answers a request that would have been accepted.
	instead atomic.Pointer[http.HandlerFunc]
}

type artifact struct {
	header   http.Header
	markdown string
}

// cairn connects the person's digest to a new Cairn.
func (r *rig) cairn() *cairn {
	c := &cairn{published: make(chan artifact, 100)}
	server := httptest.NewServer(http.StripPrefix("/tools/cairn", c))
	r.T.Cleanup(server.Close)
	r.do("POST /connections", J{"name": "cairn", "kind": "cairn", "account_key": server.URL + "/tools/cairn/", "secret": cairnToken})
	r.change(J{"cairn_connection": "cairn"})
	return c
}

func (c *cairn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	ttl, err := strconv.Atoi(r.Header.Get("X-Cairn-Ttl-Seconds"))
	switch line := r.Method + " " + r.URL.Path; {
	case r.Header.Get("Authorization") != "Bearer "+cairnToken:
		w.WriteHeader(http.StatusUnauthorized)
	case line == "GET /v1/whoami":
	case line != "POST /v1/artifacts":
		w.WriteHeader(http.StatusNotFound)
	case err != nil || ttl < 1 || ttl > 2_592_000:
		w.WriteHeader(http.StatusBadRequest)
	case c.instead.Load() != nil:
		(*c.instead.Load())(w, r)
	default:
		c.published <- artifact{r.Header, string(body)}
		answer(http.StatusCreated, artifactLink)(w, r)
	}
}

func (c *cairn) handle(f http.HandlerFunc) { c.instead.Store(&f) }

func answer(status int, link string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = w.Write(testbed.Bytes(J{"id": "art_1", "url": link}, true))
	}
}

// hangAtNine returns once the digest's call to Cairn is under way. Later calls are answered.
func (r *rig) hangAtNine(c *cairn) (release func()) {
	arrived, released := make(chan struct{}, 1), make(chan struct{})
	c.handle(func(w http.ResponseWriter, request *http.Request) {
		c.instead.Store(nil)
		arrived <- struct{}{}
		select {
		case <-released:
			answer(http.StatusCreated, artifactLink)(w, request)
		case <-request.Context().Done():
		case <-r.T.Context().Done():
		}
	})
	r.Advance(r.untilDue())
	testbed.Eventually(r.T, "a call to Cairn", func() bool { return len(arrived) > 0 })
	return func() { close(released) }
}

func TestWithCairnTheSinksGetTheHeadlineAndItsLink(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		c := r.cairn()
		r.do("POST /connections/cairn/test", nil).Has(J{"ok": true})
		r.skips("quiet")
		id := r.kill("inbox", "Mend the parser")
		r.change(J{"cairn_ttl": "30d"})
		r.preview()
		equal(t, "artifacts from a test, a quiet digest and a preview", len(c.published), 0)

		equal(t, "the message", r.next(),
			"Switchboard digest · Tue 09:00 · 1 needs attention\ninbox: 1 dead letter · 0 pending · 0 claimed\nFull digest: "+artifactLink)
		r.phone.Nth(1).Has(J{"click": artifactLink})
		r.digest().Has(J{"last_run.outcome": "sent", "last_run.cairn_url": artifactLink})
		if len(c.published) != 1 {
			t.Fatalf("%d artifacts, want 1", len(c.published))
		}
		got := <-c.published
		says(t, got.markdown, "# Switchboard digest", "1 dead letter", "Mend the parser", board+"/todos/"+id, "**reviews**: quiet")
		for name, want := range map[string]string{
			"Content-Type": "text/markdown", "X-Cairn-Type": "markdown", "X-Cairn-Ttl-Seconds": "2592000",
			"X-Cairn-Title": "Switchboard digest daily, 2019-03-05 09:00", "X-Cairn-Tags": "switchboard,digest",
		} {
			equal(t, name, got.header.Get(name), want)
		}
	})
}

func TestWhenCairnFailsTheSinksGetTheFullText(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		c := r.cairn()
		fallsBack := func(class string, send func() string) {
			t.Helper()
			r.kill("inbox", "Mend the parser")
			says(t, send(), "inbox: 1 dead letter ", "Mend the parser", "reviews: quiet", "Cairn did not take this digest ("+class+")", "Board: ")
			r.digest().Has(J{"last_run.outcome": "sent", "last_run.cairn_url": nil, "last_run.cairn_error": class})
		}
		for _, link := range []string{"", "/a/abc123", "javascript:alert(1)", artifactLink + "\nBoard: elsewhere", artifactLink + strings.Repeat("x", 4000)} {
			c.handle(answer(http.StatusCreated, link))
			fallsBack("no_link", r.next)
		}
		for _, status := range []int{http.StatusOK, http.StatusInternalServerError} {
			c.handle(answer(status, artifactLink))
			fallsBack(fmt.Sprint("http_", status), r.next)
		}
		fallsBack("timeout", func() string {
			return r.sends(func() { r.hangAtNine(c); r.Clock.Advance(20 * time.Second); r.settle() })
		})

		r.do("POST /connections/cairn/rotate", J{"secret": "a-stale-token"})
		r.do("POST /connections/cairn/test", nil).Has(J{"ok": false, "error": "http_401"})
		fallsBack("http_401", r.next)
		omits(t, r.Logs(), cairnToken, "a-stale-token")
	})
}

func TestADigestThatIsInterruptedIsSentByTheNextServer(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.kill("inbox", "Mend the parser")
		r.hangAtNine(r.cairn())
		says(t, r.sends(func() { r.restart(0); r.jump(time.Hour) }), "1 dead letter ", artifactLink)
	})
}

func TestABuilderThatOutlivesItsLeaseSendsNoSecondDigest(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.kill("inbox", "Mend the parser")
		release := r.hangAtNine(r.cairn())
		r.exec(`UPDATE digests SET busy_until = NULL`)
		r.Advance(time.Second)
		r.phone.Nth(1)
		release()
		r.jump(time.Hour)
		equal(t, "messages", len(r.phone.Calls()), 1)
	})
}
