package ingest_test

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/internal/platform/signature"
	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/program"
)

// firstStatus sends only the headers of a large request. It returns 100 if the server asks for the body.
func firstStatus(t *testing.T, host, path, headers string) int {
	conn := program.Must(new(net.Dialer).DialContext(t.Context(), "tcp", host))
	defer func() { _ = conn.Close() }()
	program.Check(conn.SetDeadline(time.Now().Add(testbed.Patience)))
	program.Must(fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: %s\r\nExpect: 100-continue\r\nContent-Length: 1000000\r\n%s\r\n", path, host, headers))
	response := program.Must(http.ReadResponse(bufio.NewReader(conn), nil)) //nolint:bodyclose // the connection is closed
	return response.StatusCode
}

func TestABodyIsNotReadIfItsHeadersCannotAuthenticate(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		github, standard := s.webhook("github", trusting("alice")).parsedURL(), s.webhook("standard").parsedURL()
		const signed = "Webhook-Id: 1\r\nWebhook-Signature: v1,AAAA\r\nWebhook-Timestamp: %d\r\n"
		for _, c := range []struct {
			path, headers string
			want          int
		}{
			{github.Path, "", 401},
			{github.Path, "X-Hub-Signature-256: sha256=short\r\n", 401},
			{standard.Path, fmt.Sprintf(signed, 1), 401},
			{"/in/wh_unknown", "", 404},
			{"/api/v1/endpoints/" + s.Slug + "/todos", "Authorization: Bearer sbk_wrong\r\n", 401},
			{"/mcp/" + s.Slug, "Authorization: Bearer sbe_wrong\r\n", 401},
			{"/do/push_todo", "", 401},
			// Only the body can tell whether these are right.
			{github.Path, "X-Hub-Signature-256: sha256=" + strings.Repeat("0", 64) + "\r\n", 100},
			{standard.Path, fmt.Sprintf(signed, s.bed.Clock.Now().Unix()), 100},
		} {
			if got := firstStatus(t, github.Host, c.path, c.headers); got != c.want {
				t.Errorf("%s with %q: got %d, want %d", c.path, c.headers, got, c.want)
			}
		}
		if got := s.server.Metric("switchboard_unauthenticated_total"); got != 7 {
			t.Errorf("%v requests are counted", got)
		}
	})
}

func TestALargeSignedBodyIsTakenWhileGitLabMovesToAPlainToken(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		w := s.webhook("gitlab", J{"trusted_actors": J{"allow_all": true}})
		s.Owner.Do("POST /webhooks/"+w.id+"/rotate", J{"signing_secret": "a plain token"}).OK()
		body, h := `{"pad":"`+strings.Repeat("x", 200<<10)+`"}`, http.Header{}
		program.Check(signature.Sign(h, []string{w.secret}, "1", s.bed.Clock.Now(), []byte(body)))
		created(t, w.post(body, "X-Gitlab-Event", "Push Hook", "Webhook-Id", "1",
			"Webhook-Timestamp", h.Get("Webhook-Timestamp"), "Webhook-Signature", h.Get("Webhook-Signature")))
	})
}

func TestALargeBodyIsStoredInShortCommitsAndLeavesNothingBehind(t *testing.T) {
	body := make([]byte, 9<<17)
	program.Must(rand.Read(body))
	eachSite(t, func(t *testing.T, s site) {
		w := s.webhook("generic")
		id := created(t, w.sendAs("once", body))
		repeats(t, w.sendAs("once", body), id)
		if whole, _ := s.pages(id, 256<<10); !bytes.Equal(whole, body) {
			t.Error("the payload changed")
		}
		if s.bed.At.URL != "" { // PostgreSQL says which transaction wrote a row
			if commits := s.bed.Count(`SELECT COUNT(DISTINCT CAST(xmin AS TEXT)) FROM event_chunks`); commits != 4 {
				t.Errorf("the chunks came in %d commits", commits)
			}
		}
		// A crash between two commits leaves such chunks.
		program.Must(s.bed.DB.Exec(t.Context(), `INSERT INTO event_chunks (event_id, seq, content) SELECT event_id || '0', seq, content FROM event_chunks`))
		for _, want := range []int{16, 8} {
			if got := s.bed.Count(`SELECT COUNT(*) FROM event_chunks`); got != want {
				t.Errorf("%d chunks are stored, want %d", got, want)
			}
			s.bed.Advance(32 * 24 * time.Hour)
		}
	})
}
