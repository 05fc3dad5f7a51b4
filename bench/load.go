package main

import (
	"bufio"
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// answerTimeout is how long the last request of a run may take. GitHub gives
// up after the same time.
const answerTimeout = 10 * time.Second

// load is a closed loop: each connection sends its next delivery when the last
// is answered. The latencies are therefore those of a saturated server.
//
// The generator shares its cores with the server, so it writes prebuilt bytes to
// keep-alive connections instead of going through http.Client.
type load struct {
	connections      int
	warmUp, duration time.Duration
}

// outcome is what the senders saw in one run.
type outcome struct {
	acknowledged int             // every 202, the warm-up's included
	latencies    []time.Duration // sorted; of the answers that came within the measured time
}

// request is a whole HTTP request, cut where the delivery id goes.
type request struct{ beforeID, afterID []byte }

func newRequests(target *url.URL, c *corpus) []request {
	beforeID := fmt.Appendf(nil, "POST %s HTTP/1.1\r\n"+
		"Host: %s\r\n"+
		"User-Agent: GitHub-Hookshot/4f1d9c2\r\n"+
		"Accept: */*\r\n"+
		"Content-Type: application/json\r\n"+
		"X-GitHub-Delivery: ", target.RequestURI(), target.Host)
	requests := make([]request, len(c.payloads))
	for i, p := range c.payloads {
		requests[i] = request{beforeID, fmt.Appendf(nil, "\r\n"+
			"X-GitHub-Event: "+c.event+"\r\n"+
			"X-GitHub-Hook-ID: 518274093\r\n"+
			"X-GitHub-Hook-Installation-Target-ID: 73019452\r\n"+
			"X-GitHub-Hook-Installation-Target-Type: organization\r\n"+
			"X-Hub-Signature: %s\r\n"+
			"X-Hub-Signature-256: %s\r\n"+
			"Content-Length: %d\r\n\r\n%s", p.legacySignature, p.signature, len(p.body), p.body)}
	}
	return requests
}

// appendTo appends the request with a fresh delivery id.
func (r request) appendTo(dst []byte) []byte {
	dst = appendUUID(append(dst, r.beforeID...))
	return append(dst, r.afterID...)
}

// run sends the payloads to target, and fails on any answer other than 202.
func (l load) run(ctx context.Context, target *url.URL, c *corpus) (outcome, error) {
	requests := newRequests(target, c)
	from := time.Now().Add(l.warmUp)
	until := from.Add(l.duration)

	outcomes := make([]outcome, l.connections)
	group, ctx := errgroup.WithContext(ctx)
	for i := range outcomes {
		group.Go(func() (err error) {
			outcomes[i], err = send(ctx, target.Host, requests, from, until)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return outcome{}, err
	}

	var total outcome
	for _, o := range outcomes {
		total.acknowledged += o.acknowledged
		total.latencies = append(total.latencies, o.latencies...)
	}
	if len(total.latencies) == 0 {
		return outcome{}, errors.New("no delivery was answered within the measured time")
	}
	slices.Sort(total.latencies)
	return total, nil
}

// send drives one connection. It waits for its last answer, so that the number
// acknowledged can be compared exactly with the number stored.
func send(ctx context.Context, addr string, requests []request, from, until time.Time) (outcome, error) {
	dialer := net.Dialer{Timeout: answerTimeout}
	conn, err := dialer.DialContext(ctx, "tcp", addr)
	if err != nil {
		return outcome{}, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if err := conn.SetDeadline(until.Add(answerTimeout)); err != nil {
		return outcome{}, err
	}

	var o outcome
	var wire []byte
	answers := bufio.NewReader(conn)
	for time.Now().Before(until) {
		wire = requests[rand.IntN(len(requests))].appendTo(wire[:0])
		sent := time.Now()
		if _, err := conn.Write(wire); err != nil {
			return outcome{}, err
		}
		if err := readAccepted(answers); err != nil {
			return outcome{}, err
		}
		o.acknowledged++
		if now := time.Now(); now.After(from) && now.Before(until) {
			o.latencies = append(o.latencies, now.Sub(sent))
		}
	}
	return o, nil
}

func readAccepted(answers *bufio.Reader) error {
	resp, err := http.ReadResponse(answers, nil)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusAccepted {
		return unexpectedAnswer(resp)
	}
	_, err = io.Copy(io.Discard, resp.Body)
	return err
}

func unexpectedAnswer(resp *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 1024)) // the status is the news
	return fmt.Errorf("answered %s: %s", resp.Status, body)
}

// appendUUID appends a version 4 UUID. Sequential ids would flatter the index
// that finds repeated deliveries.
func appendUUID(dst []byte) []byte {
	var id [16]byte
	binary.LittleEndian.PutUint64(id[:8], rand.Uint64())
	binary.LittleEndian.PutUint64(id[8:], rand.Uint64())
	id[6] = id[6]&0x0f | 0x40
	id[8] = id[8]&0x3f | 0x80
	dst = hex.AppendEncode(dst, id[:4])
	for _, group := range [][]byte{id[4:6], id[6:8], id[8:10], id[10:]} {
		dst = hex.AppendEncode(append(dst, '-'), group)
	}
	return dst
}

// percentile returns the latency that p percent of the answers beat.
func (o outcome) percentile(p int) time.Duration {
	return o.latencies[len(o.latencies)*p/100]
}
