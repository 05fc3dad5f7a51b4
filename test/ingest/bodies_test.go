package ingest_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/slow"
)

const (
	maxBody     = 25 << 20
	inlineLimit = 64 << 10
)

// raw sends a POST whose further headers and body are given as they go on the
// wire, and returns the status. Unlike a client, it reads an answer that comes
// before the server has taken the whole body.
func (w sender) raw(rest string) int {
	w.t.Helper()
	u := w.parsedURL()
	conn, err := net.Dial("tcp", u.Host)
	if err != nil {
		w.t.Fatal(err)
	}
	defer func() { _ = conn.Close() }()
	_ = conn.SetDeadline(time.Now().Add(testbed.Patience))
	go func() {
		_, _ = io.WriteString(conn, "POST "+u.Path+" HTTP/1.1\r\nHost: "+u.Host+"\r\n"+rest)
		_ = conn.(*net.TCPConn).CloseWrite()
	}()
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		w.t.Fatal(err)
	}
	_ = response.Body.Close()
	return response.StatusCode
}

// chunked signs a body and sends it with no length, in chunks of an odd size.
func (w sender) chunked(deliveryID string, body []byte) int {
	w.t.Helper()
	var wire strings.Builder
	headers := append(w.sign(deliveryID, body), "Transfer-Encoding", "chunked")
	for i := 0; i < len(headers); i += 2 {
		wire.WriteString(headers[i] + ": " + headers[i+1] + "\r\n")
	}
	for len(body) > 0 {
		n := min(len(body), 50_001)
		fmt.Fprintf(&wire, "\r\n%x\r\n%s", n, body[:n])
		body = body[n:]
	}
	wire.WriteString("\r\n0\r\n\r\n")
	return w.raw(wire.String())
}

// numbered returns size bytes or a few more, in lines that each say where they
// start, so that a part in the wrong place shows.
func numbered(size int, filler string) []byte {
	body := make([]byte, 0, size+len(filler)+16)
	for len(body) < size {
		body = fmt.Appendf(body, "%d %s\n", len(body), filler)
	}
	return body
}

func noise(size int) []byte {
	body := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(body)
	return body
}

func gzipped(body []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(body) // a buffer does not fail
	_ = w.Close()
	return out.Bytes()
}

// gzippedZeros inflates to so many MiB. Members of a gzip stream add up, which
// saves compressing them all.
func gzippedZeros(mib int) []byte { return bytes.Repeat(gzipped(make([]byte, 1<<20)), mib) }

func TestGzipIsInflatedWhetherItWasSignedBeforeOrAfter(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		for source := range idHeaders {
			w := s.webhook(source)
			for i, plain := range [][]byte{[]byte(pullRequest(trusted, trusted)), {}, noise(140 << 10)} {
				wire := gzipped(plain)
				for j, signed := range [][]byte{plain, wire} {
					id := created(t, w.post(wire, append(w.sign(fmt.Sprint(i, "-", j), signed), "Content-Encoding", "gzip")...))
					if got, _ := s.pages(id, 0); !bytes.Equal(got, plain) {
						t.Errorf("%s: %d bytes came back as %d others", source, len(plain), len(got))
					}
				}
			}
		}
	})
}

func TestGzipHidesNothingFromTheChecks(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		w := s.webhook("github", trusting(trusted))
		whole := gzipped([]byte(pullRequest(trusted, trusted)))
		unauthorized(t, w.post(whole, append(w.sign("d1", []byte("{}")), "Content-Encoding", "gzip")...))
		tooLarge(t, w.send(gzippedZeros(100), "Content-Encoding", "gzip"))
		for _, damaged := range [][]byte{whole[:len(whole)-4], whole[:20], []byte("not gzip")} {
			w.send(damaged, "Content-Encoding", "gzip").Refused("invalid_argument", "gzip")
		}
		w.send(whole, "Content-Encoding", "br").Refused("invalid_argument", "Content-Encoding")
		s.stores(0, 0)
		quarantined(t, w.send(gzipped([]byte(pullRequest(trusted, "stranger"))), "Content-Encoding", "gzip"))
	})
}

func TestAChunkedBodyIsTakenWhole(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		w := s.webhook("standard")
		// Bodies are buffered and stored in steps of 128 KiB.
		for _, size := range []int{0, 1, 128<<10 - 1, 128 << 10, 128<<10 + 1, 256 << 10} {
			body := numbered(size, "chunk")[:size]
			if status := w.chunked(fmt.Sprint(size), body); status != http.StatusAccepted {
				t.Fatalf("%d bytes: status %d", size, status)
			}
			if got, _ := s.pages(s.agent.Call("claim_next", nil).OK().Str("todo.id"), 0); !bytes.Equal(got, body) {
				t.Errorf("%d bytes came back as %d others", size, len(got))
			}
		}
	})
}

func TestABodyThatBreaksOffStoresNothing(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		w := s.webhook("generic") // no signature would give the loss away
		for _, sent := range []int{10, 200 << 10} {
			part := strings.Repeat("x", sent)
			for _, wire := range []string{
				fmt.Sprintf("Content-Length: %d\r\n\r\n%s", sent+1, part),
				fmt.Sprintf("Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n", sent, part),
			} {
				if status := w.raw(wire); status != http.StatusBadRequest {
					t.Errorf("%.40q: status %d", wire, status)
				}
			}
		}
		s.stores(0, 0)
	})
}

func TestTheLimitIsExactly25MiB(t *testing.T) {
	slow.Test(t, "it needs megabytes of data")
	eachSite(t, func(t *testing.T, s site) {
		w := s.webhook("github")
		body := numbered(maxBody+1, strings.Repeat("x", 1000))[:maxBody+1]
		if status := w.raw(fmt.Sprintf("Content-Length: %d\r\n\r\n%s", len(body), body)); status != http.StatusRequestEntityTooLarge {
			t.Errorf("one byte more, with its length: status %d", status)
		}
		if status := w.chunked("d1", body); status != http.StatusRequestEntityTooLarge {
			t.Errorf("one byte more, chunked: status %d", status)
		}
		tooLarge(t, w.send(append(gzippedZeros(25), gzipped([]byte{0})...), "Content-Encoding", "gzip"))
		s.stores(0, 0)

		s.todo(w.send(gzippedZeros(25), "Content-Encoding", "gzip")).Has(J{"payload_size": maxBody})
		todo := s.todo(w.send(body[:maxBody])).Has(J{"payload_size": maxBody, "payload_truncated": true})
		s.agent.Call("read_payload", J{"id": todo.Str("id"), "offset": maxBody - 2000}).
			Has(J{"data": string(body[maxBody-2000 : maxBody]), "next_offset": nil})
	})
}

func TestAPayloadIsCarriedWholeUpTo64KiB(t *testing.T) {
	eachSite(t, func(_ *testing.T, s site) {
		w, body := s.webhook("generic"), strings.Repeat("x", inlineLimit)
		s.todo(w.send(body)).Has(J{"payload": body, "payload_truncated": nil})
		s.todo(w.send(body + "x")).Has(J{"payload_truncated": true, "payload_size": inlineLimit + 1})
	})
}

func TestALargePayloadIsPagedWhole(t *testing.T) {
	slow.Test(t, "it needs megabytes of data")
	eachSite(t, func(t *testing.T, s site) {
		w := s.webhook("generic")
		for _, c := range []struct {
			name  string
			body  []byte
			limit int
			text  bool
		}{
			{"text", numbered(400_000, strings.Repeat("text ", 50)), 0, true},
			{"multi-byte", numbered(1_200_000, strings.Repeat("é漢🎉", 50)), 100_003, true},
			{"binary", noise(5_000_000), 1 << 20, false},
		} {
			id := created(t, w.send(c.body))
			s.agent.Call("claim", J{"id": id}).Has(J{"payload_truncated": true, "payload_size": len(c.body)})
			if got, allText := s.pages(id, c.limit); !bytes.Equal(got, c.body) || allText != c.text {
				t.Errorf("%s: %d bytes came back as %d, equal: %v, all as text: %v", c.name, len(c.body), len(got), bytes.Equal(got, c.body), allText)
			}
		}
	})
}

func TestPagingAlwaysMovesOnAndStopsAtTheEnd(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		const body = "a🎉é\xff漢🎉"
		id := created(t, s.webhook("generic").send(body))
		for limit := 1; limit <= 5; limit++ {
			if got, _ := s.pages(id, limit); string(got) != body {
				t.Errorf("with a limit of %d: %q", limit, got)
			}
		}
		s.agent.Call("read_payload", J{"id": id, "offset": len(body)}).Has(J{"data": nil, "next_offset": nil, "payload_size": len(body)})
		for _, offset := range []int{-1, len(body) + 1, 1 << 62} {
			s.agent.Call("read_payload", J{"id": id, "offset": offset}).Refused("invalid_argument", "offset")
		}
	})
}

// A form is stored with its payload behind it, in steps of 128 KiB.
func TestALargeFormsPayloadIsReadWhole(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		w := s.webhook("generic")
		for _, size := range []int{128<<10 - 1, 128 << 10, 128<<10 + 1, 300 << 10} {
			value := strings.Repeat("0123456789", size)[:size-len("a=")]
			if got, _ := s.pages(created(t, w.send("a="+value, "Content-Type", form)), 0); string(got) != `{"a":"`+value+`"}` {
				t.Errorf("a form of %d bytes came back as %d others", size, len(got))
			}
		}
	})
}

func TestALargePushedPayloadIsStoredAsASmallOneIs(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		for _, size := range []int{10, 2 << 20} {
			value := strings.Repeat("<é> 56789", size/10)
			s.Owner.Do("POST /endpoints/"+s.Slug+"/todos", `{"title": "pushed", "payload": { "a": "`+value+`", "a": 1.0 }}`).Has(J{"created": true})
			id := s.agent.Call("claim_next", J{}).Str("todo.id")
			if got, _ := s.pages(id, 1<<20); string(got) != `{"a":"`+value+`","a":1.0}` {
				t.Errorf("a value of %d bytes came back in %d: %.40s", size, len(got), got)
			}
		}
	})
}
