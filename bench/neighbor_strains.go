package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/tidwall/gjson"
)

// strain is one kind of load from a busy owner.
type strain struct {
	name    string
	prepare func(*neighbor, context.Context) error
}

func strainName(s strain) string { return s.name }

var strains = []strain{
	{"bodies", (*neighbor).sendLargeBodies},
	{"gzip", (*neighbor).sendGzip},
	{"rules", (*neighbor).runSlowRules},
	{"alerts", (*neighbor).raiseAlerts},
	{"logs", (*neighbor).floodLogs},
	{"readers", (*neighbor).readSlowly},
	{"strangers", (*neighbor).failToAuthenticate},
}

const (
	largestBody  = 25 << 20
	missedAlerts = 84_000
)

// noise is a JSON object of nearly size bytes, which does not compress.
func noise(size int) []byte {
	random := make([]byte, size/4*3-30)
	_, _ = rand.Read(random) // never fails
	return append(base64.StdEncoding.AppendEncode([]byte(`{"noise":"`), random), `"}`...)
}

var largestNoise = sync.OnceValue(func() []byte { return noise(largestBody) })

func (n *neighbor) sendLargeBodies(ctx context.Context) error {
	return errors.Join(n.sendAgainAndAgain(ctx, 4, 0, nil, largestNoise()), n.sendAgainAndAgain(ctx, 8, 0, nil, noise(1<<20)))
}

var largestGzip = sync.OnceValue(func() []byte {
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, _ = fmt.Fprintf(w, `{"text":"%s"}`, strings.Repeat("once more ", largestBody/10-2)) // a buffer takes it all
	_ = w.Close()
	return zipped.Bytes()
})

func (n *neighbor) sendGzip(ctx context.Context) error {
	return n.sendAgainAndAgain(ctx, 8, 0, nil, largestGzip(), "Content-Encoding", "gzip")
}

// runSlowRules sends 100 deliveries a second through a rule that uses up its whole budget.
func (n *neighbor) runSlowRules(ctx context.Context) error {
	endless := `[1,2,3,4,5,6,7,8,9,10] as $l | ` + strings.Repeat(`any($l[]; `, 8) + `false` + strings.Repeat(`)`, 8)
	return n.sendAgainAndAgain(ctx, 200, 2*time.Second, oneRule(endless, map[string]any{"drop": true}), []byte(`{}`))
}

// raiseAlerts gives a sink that refuses everything a great many missed alerts, has
// them tried again without a pause, and adds 100 a second.
func (n *neighbor) raiseAlerts(ctx context.Context) error {
	var refusing atomic.Bool
	gotify := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if refusing.Load() {
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	context.AfterFunc(ctx, gotify.Close)
	var made struct{ ID string }
	if err := n.api.createSink(ctx, gotify.URL); err != nil {
		return err
	}
	refusing.Store(true)
	if err := n.api.call(ctx, http.MethodPatch, "/sinks/phone", map[string]bool{"enabled": true}, &made); err != nil {
		return err
	}
	err := n.srv.stored.exec(ctx, fmt.Sprintf(`WITH RECURSIVE serial (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM serial WHERE i < %d)
		INSERT INTO notifications (id, sink_id, type, severity, dedup_key, subject, excerpt, state, created_at, last_event_at, finished_at)
		SELECT 'nt_%[2]s' || (100000 + i), '%[2]s', 'rule.notify', 1, '%[2]s' || (100000 + i), '{"title":"missed"}', FALSE, 'undeliverable', %[3]d + i, %[3]d, %[3]d
		FROM serial`, missedAlerts, made.ID, time.Now().UnixMicro()))
	if err != nil {
		return err
	}
	n.repeat(ctx, 2, 0, func() error {
		_, err := fetch(ctx, busyClient, http.MethodPatch, "http://"+n.api.addr+"/api/v1/sinks/phone", n.api.key, `{"enabled":true}`)
		return err
	})
	url, err := n.webhook(ctx, oneRule(`true`, map[string]any{"drop": true, "notify": "phone"}))
	n.repeat(ctx, 10, 100*time.Millisecond, func() error {
		return post(ctx, url, fmt.Appendf(nil, `{"title":%q}`, rand.Text()), http.StatusAccepted)
	})
	return err
}

func (n *neighbor) floodLogs(ctx context.Context) error {
	data := base64.StdEncoding.EncodeToString(noise(logPart))
	for range loggingRuns {
		a, err := dialAgent(ctx, n.srv.addr, n.endpoint)
		if err != nil {
			return err
		}
		if err := n.api.call(ctx, http.MethodPost, "/endpoints/"+n.endpoint.Slug+"/todos", map[string]any{"title": "print"}, &struct{}{}); err != nil {
			return err
		}
		l, err := a.mustClaim(`{"lease_ttl_seconds":86400}`)
		if err != nil {
			return err
		}
		offset := 0
		n.repeat(ctx, 1, 0, func() error {
			_, err := a.call("write_log", fmt.Sprintf(`{"id":%q,"lease_token":%q,"offset":%d,"data":"%s"}`, l.todoID, l.token, offset, data))
			if err == nil {
				offset += logPart
			}
			a.spent = a.spent || err != nil
			return err
		})
	}
	return nil
}

// readSlowly asks for pages of NULs, which JSON makes six times as long, and reads none.
func (n *neighbor) readSlowly(ctx context.Context) error {
	url, err := n.webhook(ctx, nil)
	if err != nil {
		return err
	}
	receipt, err := fetch(ctx, setupClient, http.MethodPost, url, "", string(make([]byte, 256<<10)))
	if err != nil {
		return err
	}
	n.stall(ctx, 200, fmt.Sprintf("GET /api/v1/todos/%s/payload?limit=262144 HTTP/1.1\r\nHost: bench\r\nAuthorization: Bearer %s\r\n\r\n",
		gjson.Get(receipt, "todos.0.id").Str, n.api.key))
	return nil
}

// failToAuthenticate stands for strangers: bad keys, unknown URLs, and connections that send nothing.
func (n *neighbor) failToAuthenticate(ctx context.Context) error {
	base := "http://" + n.srv.addr
	for path, status := range map[string]int{"/api/v1/endpoints": 401, "/mcp/" + n.endpoint.Slug: 401, "/in/wh_unknown": 404} {
		n.repeat(ctx, 32, 0, func() error {
			return post(ctx, base+path, []byte(`{}`), status, "Authorization", "Bearer sbk_"+rand.Text())
		})
	}
	n.stall(ctx, 1000, "")
	return nil
}

// dialNarrow gives a connection a small buffer, as a slow link has, or the kernel would take the whole answer.
func dialNarrow(ctx context.Context, addr string) (net.Conn, error) {
	dialer := net.Dialer{Control: func(_, _ string, c syscall.RawConn) error {
		return c.Control(func(fd uintptr) { _ = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVBUF, 4096) })
	}}
	return dialer.DialContext(ctx, "tcp", addr)
}
