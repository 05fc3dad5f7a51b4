package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// step is one thing to do, in the words of each transport that can do it. $NAME stands for a value of the tour's.
type step struct {
	// op is an operation, and args its input without the braces.
	op, args string
	cli      string
	// http is a method and a URL. args is then the body.
	http string
	// event has the body signed as a GitHub event of that type.
	event string
	// page is a path on the board.
	page string
	// note tells it from other steps of the same name.
	note string
	// keep is NAME=PATH pairs, which take values from a JSON answer.
	keep string
	// shows must be in the answer, so that an empty one cannot pass.
	shows string
	// guest has another person take the step.
	guest bool
	// quiet leaves it untimed.
	quiet bool
}

// tour takes steps on one seeded site, and times them.
type tour struct {
	*bench
	site
	key string

	values  map[string]string
	client  *http.Client // signed in to the board
	offered offer
	reviews reviewForge
	// payload names the one in $payload, while the sweep runs.
	payload string
	times   timings
	links   map[string]bool
}

// serving calls use while the server runs, beside a stand-in for ntfy and for hooks.
func (t *tour) serving(ctx context.Context, use func() error) error {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/review/") {
			t.reviews.ServeHTTP(w, r)
			return
		}
		_, _ = io.WriteString(w, `{"id":"1","event":"message","healthy":true}`)
	}))
	defer service.Close()
	jar, _ := cookiejar.New(nil) // never fails
	t.client = &http.Client{Timeout: answerTimeout, Transport: &http.Transport{}, Jar: jar,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	t.values = map[string]string{"server": "http://" + t.addr, "service": service.URL, "dir": t.site.dir, "n": unique(), "weekly": "TZ=UTC Mon 09:00"}
	t.values["busy"], t.values["busyInQuery"] = busySubject, url.QueryEscape(busySubject)
	t.times, t.links = timings{}, map[string]bool{}
	for name, content := range tourFiles {
		if err := os.WriteFile(filepath.Join(t.site.dir, name), []byte(content), 0o600); err != nil {
			return err
		}
	}
	return t.whileServing(ctx, t.site, func() (err error) {
		defer t.client.CloseIdleConnections()
		if t.offered.routes, err = t.routes(ctx); err != nil {
			return err
		}
		return use()
	})
}

func unique() string { return strings.ToLower(rand.Text()[:10]) }

// run times every step through every transport, and fails if the server offers more.
func (t *tour) run(ctx context.Context) (timings, error) {
	err := t.serving(ctx, func() (err error) {
		if err = t.walk(ctx, "", arrival); err != nil {
			return err
		}
		if t.offered.tools, err = t.tools(ctx); err != nil {
			return err
		}
		t.awaitCharts(ctx)
		for range t.rounds {
			if err := t.round(ctx); err != nil {
				return err
			}
		}
		if err := t.walk(ctx, "", departure); err != nil {
			return err
		}
		return t.checkCovered(ctx)
	})
	return t.times, err
}

func (t *tour) round(ctx context.Context) error {
	if err := t.walk(ctx, byBoard, pages); err != nil {
		return err
	}
	for _, transport := range []string{byAPI, byMCP, byCLI} {
		t.values["n"] = unique()
		if err := t.walk(ctx, transport, operations); err != nil {
			return err
		}
	}
	return t.sweepPayloads(ctx)
}

// awaitCharts waits for a busy day to be counted in the background. It gives up
// after a minute, and leaves the error to the page's own step.
func (t *tour) awaitCharts(ctx context.Context) {
	for start := time.Now(); time.Since(start) < time.Minute && ctx.Err() == nil; time.Sleep(250 * time.Millisecond) {
		if t.walk(ctx, "", pages[:1]) == nil {
			return
		}
	}
}

// walk takes each step through the transport, or through the API if that transport lacks
// it. Through no transport, it times nothing.
func (t *tour) walk(ctx context.Context, transport string, steps []step) error {
	for _, s := range steps {
		at, do := t.choose(transport, s)
		if do == nil {
			continue
		}
		start := time.Now()
		answer, err := do(ctx, s)
		took := time.Since(start)
		if err == nil {
			err = t.read(s, answer)
		}
		if at.note, at.payload = s.note, t.payload; err != nil {
			return fmt.Errorf("%s: %w", at, err)
		}
		if transport != "" && !s.quiet && (at.transport != byAPI || transport == byAPI) {
			t.times[at] = append(t.times[at], took)
		}
	}
	return nil
}

func (t *tour) choose(transport string, s step) (stop, func(context.Context, step) (string, error)) {
	switch {
	case s.page != "":
		return stop{transport: byBoard, name: s.page}, t.load
	case s.http != "":
		return stop{transport: byHTTP, name: s.http}, t.request
	case s.cli != "" && (transport == byCLI || transport == "" && s.op == ""):
		return stop{transport: byCLI, name: commandName(s.cli)}, t.execute
	case s.op == "":
		return stop{}, nil
	case transport == byMCP && slices.Contains(t.offered.tools, s.op) && !s.quiet && !strings.Contains(s.note, ownerOnly):
		return stop{transport: byMCP, name: s.op}, t.callTool
	}
	return stop{transport: byAPI, name: s.op}, t.callRoute
}

// read checks an answer, and keeps what later steps need of it.
func (t *tour) read(s step, answer string) error {
	if !strings.Contains(answer, t.fill(s.shows)) {
		return fmt.Errorf("%q is not in %.300s", s.shows, answer)
	}
	for pair := range strings.FieldsSeq(s.keep) {
		name, path, _ := strings.Cut(pair, "=")
		if t.values[name] = gjson.Get(answer, cmp.Or(path, "id")).String(); t.values[name] == "" {
			return fmt.Errorf("no %s in %.300s", pair, answer)
		}
	}
	if s.page != "" {
		t.noteLinks(answer)
	}
	return nil
}

func (t *tour) fill(s string) string {
	return os.Expand(s, func(name string) string { return t.values[name] })
}
