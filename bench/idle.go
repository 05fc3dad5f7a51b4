package main

import (
	"cmp"
	"context"
	crand "crypto/rand"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

const (
	idleWorkers = 1000
	// idleTime is long enough for every worker's wait to run out and begin again.
	idleTime = time.Minute
	// targetIdleCPU is a share of one core.
	targetIdleCPU = 0.02
	metricsToken  = "bench-metrics-token"
)

// What waiting workers cost the server, and what one todo then caused.
var (
	coreShare  = &figure{"of one core", inPercent, false}
	claimsMade = &figure{"claims for one todo", asCount, false}
	looksMade  = &figure{"looks at the queue", asCount, false}
)

func (b *bench) measureIdle(ctx context.Context) error {
	heading := fmt.Sprintf("Idle: %d workers for %s, half on one endpoint and the rest on one each", idleWorkers, idleTime)
	r, err := b.interleave(ctx, heading, turnsOf(b.products(), "", func(s contender) (got []reading, err error) {
		err = b.withServer(ctx, s, plan{corpus: b.corpora[0]}, func(srv *server) (int, error) {
			got, err = idleOnce(ctx, srv)
			return 1, err
		})
		return got, err
	}))
	for _, s := range b.products() {
		const path = "Waiting workers"
		b.require(path, r.of(s, "", peakMemory), targetRSS)
		b.require(path, r.of(s, "", coreShare), targetIdleCPU)
		b.require(path, r.of(s, "", claimsMade), 1)
	}
	return err
}

func idleOnce(ctx context.Context, srv *server) ([]reading, error) {
	endpoints := make([]vended, idleWorkers/2+1)
	for i := range endpoints {
		if err := srv.api.call(ctx, http.MethodPost, "/endpoints", map[string]any{"name": fmt.Sprint("idle ", i)}, &endpoints[i]); err != nil {
			return nil, err
		}
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var claims atomic.Int64
	for i := range idleWorkers {
		go func() { stop(waitForWork(ctx, srv.addr, endpoints[max(i-idleWorkers/2+1, 0)], &claims)) }()
	}
	// change is how much a counter rises while do runs and for the given time after.
	change := func(counter string, wait time.Duration, do func() error) (float64, error) {
		before, err := scrape(ctx, srv.addr, counter)
		if err = cmp.Or(err, do()); err != nil {
			return 0, err
		}
		if err := sleep(ctx, wait); err != nil {
			return 0, err
		}
		after, err := scrape(ctx, srv.addr, counter)
		return after - before, err
	}
	nothing := func() error { return nil }
	const looks = "switchboard_claim_looks_total"
	if _, err := change(looks, 5*time.Second, nothing); err != nil { // they connect
		return nil, err
	}
	// No wait runs out for another 40 s, so each look here is for the todo.
	looked, err := change(looks, 3*time.Second, func() error {
		return srv.api.call(ctx, http.MethodPost, "/endpoints/"+endpoints[0].Slug+"/todos", map[string]any{"title": "work"}, &struct{}{})
	})
	if err != nil {
		return nil, err
	}
	seconds, err := change("switchboard_process_cpu_seconds_total", idleTime, nothing)
	if err == nil && claims.Load() == 0 {
		err = errors.New("no worker claimed the todo")
	}
	return slices.Concat(ifKnown(peakMemory, float64(srv.peakRSS())), ifKnown(coreShare, seconds/idleTime.Seconds()),
		[]reading{{claimsMade, float64(claims.Load())}, {looksMade, looked}}), err
}

// waitForWork makes the calls that switchboard work makes, on a connection of its own.
func waitForWork(ctx context.Context, addr string, e vended, claims *atomic.Int64) error {
	client := &http.Client{Transport: &http.Transport{}}
	defer client.CloseIdleConnections()
	for {
		call := fmt.Sprintf(`{"jsonrpc":"2.0","id":%q,"method":"tools/call","params":{"name":"claim_next","arguments":`+
			`{"wait_seconds":%d,"only_if_in":true,"relay":true,"require_fence":true}}}`, crand.Text(), 45+rand.IntN(11))
		answer, err := fetch(ctx, client, http.MethodPost, "http://"+addr+"/mcp/"+e.Slug, e.Token, call)
		switch {
		case err != nil:
			return err
		case strings.Contains(answer, `"empty":false`):
			claims.Add(1)
		case !strings.Contains(answer, `"empty":true`):
			return fmt.Errorf("claim_next answered %.300s", answer)
		}
	}
}

// scrape returns a metric with no labels, or 0 if the system has none such.
func scrape(ctx context.Context, addr, name string) (float64, error) {
	page, err := fetch(ctx, setupClient, http.MethodGet, "http://"+addr+"/metrics", metricsToken, "")
	for line := range strings.Lines(page) {
		if value, ok := strings.CutPrefix(line, name+" "); ok {
			return strconv.ParseFloat(strings.TrimSpace(value), 64)
		}
	}
	return 0, err
}

func fetch(ctx context.Context, client *http.Client, method, url, token, body string) (string, error) {
	resp, err := roundTrip(ctx, client, method, url, strings.NewReader(body), "Authorization", "Bearer "+token)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	if resp.StatusCode >= http.StatusMultipleChoices {
		return "", fmt.Errorf("%s %s: %w", method, resp.Request.URL.Path, unexpectedAnswer(resp))
	}
	answer, err := io.ReadAll(resp.Body)
	return string(answer), err
}
