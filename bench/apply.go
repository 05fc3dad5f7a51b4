package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"
)

const (
	appliedEndpoints = 100
	targetApply      = time.Second
	applyRuns        = 5
)

var (
	firstApply = &figure{"first apply", inMilliseconds, false}
	sameApply  = &figure{"with no changes", inMilliseconds, false}
	exportTime = &figure{"export", inMilliseconds, false}
)

// appliedEndpoint is written as a person would, and not as the server stores it,
// so that most of it has to go through its operations to be found unchanged.
const appliedEndpoint = `  agent-%[1]d:
    queues: [inbox, reviews]
    verbs: [hooks, work]
    max_cost_per_day: 20
    webhooks:
      api:
        source_type: github
        signing_secret: {env: WEBHOOK_SECRET}
        trusted_actors: {logins: [Octocat]}
        events: [pull_request]
        rules:
          - {expr: .payload.action == "closed", action: {drop: true, cancel: true}}
          - {expr: .payload.number > %[1]d, action: {queue: reviews}}
        default_action: {queue: inbox, debounce: 30s}
    hooks:
      runner: {url: "%[2]s/%[1]d"}
    schedules:
      nightly: {schedule: "0 3 1 1 *", title: Update dependencies}
`

// measureApply times the command from exec to exit.
func (b *bench) measureApply(ctx context.Context) error {
	title := fmt.Sprintf("A file of %d endpoints, each with a webhook, rules, a hook and a schedule", appliedEndpoints)
	r, err := b.interleave(ctx, title, turnsOf(b.products(), "", func(s contender) (got []reading, err error) {
		err = b.withSite(ctx, s, func(at site) error {
			srv, err := b.startSwitchboard(ctx, at, plan{corpus: b.corpora[0], endpoints: 1})
			if err != nil {
				return err
			}
			got, err = b.applyOnce(ctx, srv)
			return srv.end(err)
		})
		return got, err
	}))
	for _, s := range b.products() {
		b.require("A file of 100 endpoints", r.of(s, "", sameApply), targetApply.Seconds())
	}
	return err
}

func (b *bench) applyOnce(ctx context.Context, srv *server) ([]reading, error) {
	receiver := newReceiver(func(int, *http.Request) {})
	defer receiver.Close()
	text, file := []byte("endpoints:\n"), filepath.Join(srv.dir, "setup.yaml")
	for i := range appliedEndpoints {
		text = fmt.Appendf(text, appliedEndpoint, i, receiver.URL)
	}
	failed := os.WriteFile(file, text, 0o600)
	settings := []string{"SWITCHBOARD_URL=http://" + srv.addr, "SWITCHBOARD_API_KEY=" + srv.api.key, "WEBHOOK_SECRET=" + signingSecret}
	timed := func(runs int, shows string, args ...string) float64 {
		took, err := b.timeCommand(ctx, settings, runs, shows, args...)
		failed = errors.Join(failed, err)
		return took.Seconds()
	}
	got := []reading{
		{firstApply, timed(1, fmt.Sprintf("Created %d,", 4*appliedEndpoints), "apply", file)},
		{sameApply, timed(applyRuns, "No changes.", "apply", file)},
		{exportTime, timed(applyRuns, "agent-99:", "export")},
	}
	return got, failed
}
