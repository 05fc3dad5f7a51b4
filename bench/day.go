package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"
)

const targetDay = 1.1

var (
	runCount   = &figure{"runs", asCount, false}
	overlapped = &figure{"overlapping", asCount, false}
	lostWork   = &figure{"lost", asCount, false}
	modelReads = &figure{"read", func(v float64) string { return fmt.Sprintf("%.2f MB", v/1e6) }, false}
	medianWait = &figure{"median wait", func(v float64) string { return fmt.Sprintf("%.0f s", v) }, false}
	turnedAway = &figure{"turned away", asCount, false}
	// These are the runs that were not needed.
	onOldPush = &figure{"on old pushes", asCount, false}
	onClosed  = &figure{"before a close", asCount, false}
	onBot     = &figure{"for the bot", asCount, false}
	onOthers  = &figure{"other waste", asCount, false}
)

// daySetUp is the cookbook's recipes for pushes, comments, closing and loops, in one. The whole
// replay falls in one of the server's hours, so the cap is twice the cookbook's, and is one for the day.
const daySetUp = `endpoints:
  reviewer:
    max_subject_claims_per_hour: 10
    webhooks:
      api:
        source_type: github
        signing_secret: {env: WEBHOOK_SECRET}
        trusted_actors: {logins: [%s, %s, %q]}
        events: [pull_request.opened, pull_request.synchronize, pull_request.closed, issue_comment.created]
        ignore_actors: [%[2]s]
        rules:
          - {expr: .payload.action == "closed", action: {drop: true, cancel: true}}
          - {expr: .kind == "pull_request", action: {queue: inbox, debounce: %[4]s}}
`

// dayRules have webhook run the command for the same senders and actions.
func dayRules() []any {
	senders := strings.NewReplacer("[", `\[`, "]", `\]`).Replace(strings.Join(append(slices.Clone(people), botLogin), "|"))
	return []any{
		matches("header", "X-GitHub-Event", "pull_request|issue_comment"),
		matches("payload", "action", opened+"|"+pushed+"|"+commented),
		matches("payload", "sender.login", senders),
	}
}

// measureDay counts what a day costs. The contenders are mostly idle, so they all live through a seed's day at once.
func (b *bench) measureDay(ctx context.Context) error {
	standIn := filepath.Join(b.dir, "standin")
	github, err := newForge()
	if err := errors.Join(err, findWebhook(), build(ctx, ".", "./standin", standIn)); err != nil {
		return err
	}
	for _, seed := range b.seeds {
		day := newScript(seed)
		type side struct {
			turn
			play func(ctx context.Context, r *replay, command []string) error
		}
		sides := []side{{turn{contender: plainWebhook}, b.dayOfWebhook}}
		for _, debounce := range b.debounces {
			for _, s := range b.products() {
				sides = append(sides, side{turn{contender: s, variant: "debounce " + debounce.String()}, func(ctx context.Context, r *replay, command []string) error {
					return b.dayOfSwitchboard(ctx, s, debounce, r, command)
				}})
			}
		}
		log.Printf("The day of seed %d", seed)
		replays := make([]*replay, len(sides))
		group, ctx := errgroup.WithContext(ctx)
		for i, s := range sides {
			replays[i] = &replay{script: day, forge: github, playing: make(chan struct{})}
			group.Go(func() error {
				posts := http.NewServeMux()
				posts.Handle("POST /", replays[i])
				model := httptest.NewServer(posts)
				defer model.Close()
				if err := s.play(ctx, replays[i], []string{standIn, model.URL}); err != nil {
					return fmt.Errorf("%s: %w", s.title(), err)
				}
				return nil
			})
			select { // or the next could take a port that this one has chosen, and not yet opened
			case <-replays[i].playing:
			case <-ctx.Done():
			}
		}
		if err := group.Wait(); err != nil {
			return err
		}

		fewest := single(contender{title: "The fewest possible"}, runCount, float64(len(day.needs())))
		all := results{fewest}
		for i, s := range sides {
			for _, got := range replays[i].cost() {
				all = append(all, series{s.turn, got.figure, []float64{got.value}})
			}
			if path := fmt.Sprintf("Day %d, %s", seed, s.variant); s.contender.product {
				b.compare(path, all.of(s.contender, s.variant, runCount), fewest, targetDay)
				b.require(path, all.of(s.contender, s.variant, overlapped), 0)
				b.require(path, all.of(s.contender, s.variant, lostWork), 0)
			}
		}
		fmt.Printf("\nThe day of seed %d: people cause %d deliveries, and a delivery has %.1f KB on average\n\n",
			seed, len(day.deeds), float64(replays[0].bytes)/float64(len(replays[0].sent))/1e3)
		if err := all.print(os.Stdout); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) dayOfWebhook(ctx context.Context, r *replay, command []string) error {
	return b.withWebhook(ctx, command, dayRules(), func(addr string) error { return r.play(ctx, addr, webhookPath, http.StatusOK) })
}

func (b *bench) dayOfSwitchboard(ctx context.Context, s contender, debounce time.Duration, r *replay, agent []string) error {
	return b.withSite(ctx, s, func(at site) error {
		return b.whileServing(ctx, at, func() error {
			settings, _ := at.switchboard()
			key, err := b.addUser(ctx, settings, "bench")
			file := filepath.Join(at.dir, "setup.yaml")
			text := fmt.Appendf(nil, daySetUp, strings.Join(people, ", "), agentLogin, botLogin, debounce/daySpeed)
			if err := errors.Join(err, os.WriteFile(file, text, 0o600)); err != nil {
				return err
			}
			owner := []string{"SWITCHBOARD_URL=http://" + at.addr, "SWITCHBOARD_API_KEY=" + key, "WEBHOOK_SECRET=" + signingSecret}
			if out, err := command(ctx, owner, b.switchboardBinary, "apply", file).CombinedOutput(); err != nil {
				return fmt.Errorf("apply: %w: %s", err, out)
			}
			listed, err := fetch(ctx, setupClient, http.MethodGet, "http://"+at.addr+"/api/v1/endpoints/reviewer/webhooks", key, "")
			if err != nil {
				return err
			}
			path := strings.TrimPrefix(gjson.Get(listed, "webhooks.0.ingest_url").Str, "http://"+at.addr)
			// Like webhook, it may work on every pull request at once.
			worker, err := b.startWorker(ctx, at, owner, slices.Concat([]string{"--endpoint", "reviewer", "--concurrency", strconv.Itoa(pullRequests), "--"}, agent))
			if err != nil {
				return err
			}
			return worker.end(r.play(ctx, at.addr, path, http.StatusAccepted))
		})
	})
}

// cost sets the runs against the needs.
func (r *replay) cost() []reading {
	r.mu.Lock()
	defer r.mu.Unlock()
	count := map[*figure]float64{runCount: float64(len(r.runs)), turnedAway: float64(r.refused)}
	unmet := r.needs()
	var waits []time.Duration
	for _, run := range r.runs {
		count[modelReads] += float64(run.read)
		if run.overlaps {
			count[overlapped]++
		}
		switch by := r.outdatedBy(run.deed); {
		case run.succeeded && slices.Contains(unmet, run.deed):
			unmet = slices.DeleteFunc(unmet, func(d *deed) bool { return d == run.deed })
			waits = append(waits, run.start-run.deed.at)
		case run.deed.actor == botLogin:
			count[onBot]++
		case by == nil:
			count[onOthers]++
		case by.action == closed:
			count[onClosed]++
		default:
			count[onOldPush]++
		}
	}
	count[lostWork] = float64(len(unmet))
	if len(waits) > 0 {
		count[medianWait] = median(waits).Seconds()
	}
	var got []reading
	for _, f := range []*figure{runCount, overlapped, lostWork, modelReads, medianWait, turnedAway, onOldPush, onClosed, onBot, onOthers} {
		got = append(got, reading{f, count[f]})
	}
	return got
}

// parseSeeds takes numbers with commas between.
func parseSeeds(list string) (seeds []uint64, err error) {
	for word := range strings.SplitSeq(list, ",") {
		seed, err := strconv.ParseUint(strings.TrimSpace(word), 10, 64)
		if err != nil {
			return nil, fmt.Errorf("-seeds: %w", err)
		}
		seeds = append(seeds, seed)
	}
	return seeds, nil
}

// parseDebounces takes lengths that come to whole seconds in the replay.
func parseDebounces(list string) (debounces []time.Duration, err error) {
	for word := range strings.SplitSeq(list, ",") {
		d, err := time.ParseDuration(strings.TrimSpace(word))
		if err != nil || d <= 0 || d%(daySpeed*time.Second) != 0 {
			return nil, fmt.Errorf("-debounces: %q is no multiple of %ds", word, daySpeed)
		}
		debounces = append(debounces, d)
	}
	return debounces, nil
}
