package main

import (
	"cmp"
	"context"
	crand "crypto/rand"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"text/tabwriter"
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

// idleCost is what waiting workers cost the server, and what one todo then caused.
type idleCost struct {
	peakRSS       int64
	cpu           float64
	claims, looks int
}

func (b *bench) measureIdle(ctx context.Context, opts options, machine string) error {
	tw := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(tw, "\tPeak RSS\t\tOf one core\t\tClaims for one todo\tLooks\t")
	for _, s := range opts.subjects {
		err := b.withSite(ctx, s, func(at site) error {
			log.Printf("%s: waiting for %s", s.title, idleTime)
			p, err := b.serve(ctx, at)
			if err != nil {
				return err
			}
			c, err := b.idleOnce(ctx, at, p)
			if err != nil {
				return p.abort(err)
			}
			fmt.Fprintf(tw, "%s\t%s\t%s\t%.1f%%\t%s\t%d\t%d\t%s\n", s.title, megabytes(c.peakRSS), verdict(c.peakRSS > 0, c.peakRSS < targetRSS),
				100*c.cpu, verdict(c.cpu > 0, c.cpu < targetIdleCPU), c.claims, c.looks, verdict(true, c.claims == 1))
			return p.stop()
		})
		if err != nil {
			return fmt.Errorf("%s: %w", s.title, err)
		}
	}
	fmt.Printf("\nIdle: %d workers for %s, half on one endpoint and the rest on one each\n%s\n\n", idleWorkers, idleTime, machine)
	return tw.Flush()
}

type vended struct {
	Slug  string `json:"slug"`
	Token string `json:"token"`
}

func (b *bench) idleOnce(ctx context.Context, at site, p *process) (c idleCost, err error) {
	settings, _ := at.switchboard()
	api := operatorAPI{addr: at.addr}
	if api.key, err = b.addUser(ctx, settings); err != nil {
		return c, err
	}
	endpoints := make([]vended, idleWorkers/2+1)
	for i := range endpoints {
		if err := api.call(ctx, http.MethodPost, "/endpoints", map[string]any{"name": "idle"}, &endpoints[i]); err != nil {
			return c, err
		}
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var claims atomic.Int64
	for i := range idleWorkers {
		go func() { stop(waitForWork(ctx, at.addr, endpoints[max(i-idleWorkers/2+1, 0)], &claims)) }()
	}
	// change is how much a counter rises while do runs and for the given time after.
	change := func(counter string, wait time.Duration, do func() error) (float64, error) {
		before, err := scrape(ctx, at.addr, counter)
		if err = cmp.Or(err, do()); err != nil {
			return 0, err
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return 0, context.Cause(ctx)
		}
		after, err := scrape(ctx, at.addr, counter)
		return after - before, err
	}
	nothing := func() error { return nil }
	const looks = "switchboard_claim_looks_total"
	if _, err := change(looks, 5*time.Second, nothing); err != nil { // they connect
		return c, err
	}
	// No wait runs out for another 40 s, so each look here is for the todo.
	looked, err := change(looks, 3*time.Second, func() error {
		return api.call(ctx, http.MethodPost, "/endpoints/"+endpoints[0].Slug+"/todos", map[string]any{"title": "work"}, &struct{}{})
	})
	if err != nil {
		return c, err
	}
	seconds, err := change("switchboard_process_cpu_seconds_total", idleTime, nothing)
	return idleCost{p.peakRSS(), seconds / idleTime.Seconds(), int(claims.Load()), int(looked)}, err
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
	req, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	req.Header.Set("Authorization", "Bearer "+token)
	resp, err := client.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	if resp.StatusCode >= http.StatusMultipleChoices {
		return "", fmt.Errorf("%s %s: %w", method, req.URL.Path, unexpectedAnswer(resp))
	}
	answer, err := io.ReadAll(resp.Body)
	return string(answer), err
}
