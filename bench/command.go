package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

const (
	targetRunning = 2
	// commandEvery lets one command end, and its worker come to rest, before the next delivery.
	commandEvery = 50 * time.Millisecond
	claimOnly    = "only to the claim's answer"
)

// bareStart is the benchmark starting the command itself, which both sides' times include.
var bareStart = contender{name: "bare", title: "Starting the command alone"}

// measureCommand times a delivery from its first byte to the first thing that a command does.
func (b *bench) measureCommand(ctx context.Context) error {
	pipe := filepath.Join(b.dir, "started")
	if err := errors.Join(findWebhook(), exec.CommandContext(ctx, "mkfifo", pipe).Run()); err != nil {
		return err
	}
	started, err := os.OpenFile(pipe, os.O_RDWR, 0) // as a writer too, so that it never ends
	if err != nil {
		return err
	}
	defer started.Close()
	run := []string{"/bin/sh", "-c", `echo >"$0"`, pipe}
	awaitStart := func() error {
		_ = started.SetReadDeadline(time.Now().Add(answerTimeout)) // not every system has them for such a pipe
		_, err := started.Read(make([]byte, 1))
		return err
	}

	heading := fmt.Sprintf("Request sent to command running: one every %s, %s", commandEvery, b.corpora[0])
	r, err := b.interleave(ctx, heading, slices.Concat(
		turnsOf(b.products(), "", func(s contender) ([]reading, error) {
			return b.withOneWebhook(ctx, s, func(srv *server) (got []reading, err error) {
				e := srv.endpoints[0]
				settings := []string{"SWITCHBOARD_MCP_URL=http://" + srv.addr + "/mcp/" + e.Slug, "SWITCHBOARD_TOKEN=" + e.Token}
				worker, err := b.startWorker(ctx, srv.site, settings, append([]string{"--"}, run...))
				if err != nil {
					return nil, err
				}
				got, err = b.timeDeliveries(ctx, srv.deliveries, http.StatusAccepted, awaitStart)
				return got, worker.end(err)
			})
		}),
		turnsOf([]contender{plainWebhook}, "", func(contender) (got []reading, err error) {
			err = b.withWebhook(ctx, run, nil, func(addr string) error {
				got, err = b.timeDeliveries(ctx, newDeliveries(addr, []string{webhookPath}, b.corpora[0]), http.StatusOK, awaitStart)
				return err
			})
			return got, err
		}),
		turnsOf(b.products(), claimOnly, func(s contender) ([]reading, error) {
			return b.withOneWebhook(ctx, s, func(srv *server) ([]reading, error) { return b.timeClaims(ctx, srv) })
		}),
		turnsOf([]contender{bareStart}, "", func(contender) ([]reading, error) {
			return b.timeSteps(ctx, awaitStart, func(int) error { return exec.CommandContext(ctx, run[0], run[1:]...).Run() })
		})))
	for _, s := range b.products() {
		b.compare("Request to a confined command", r.of(s, "", p50), r.of(plainWebhook, "", p50), targetRunning)
	}
	return err
}

// commandSteps is how many are timed, after one that is not.
func (b *bench) commandSteps() int { return max(int(b.load.duration/commandEvery), 1) }

// withOneWebhook fails unless each delivery of the steps ends as done.
func (b *bench) withOneWebhook(ctx context.Context, s contender, measure func(*server) ([]reading, error)) (got []reading, err error) {
	err = b.withServer(ctx, s, plan{corpus: b.corpora[0], endpoints: 1, worked: true}, func(srv *server) (int, error) {
		got, err = measure(srv)
		return b.commandSteps() + 1, err
	})
	return got, err
}

// timeClaims is the server's share: the benchmark waits in the worker's place.
func (b *bench) timeClaims(ctx context.Context, srv *server) ([]reading, error) {
	a, err := dialAgent(ctx, srv.addr, srv.endpoints[0])
	if err != nil {
		return nil, err
	}
	defer a.close()
	var last lease
	complete := func() error { return a.end(last, "complete", "", "done") }
	got, err := b.timeDeliveries(ctx, srv.deliveries, http.StatusAccepted, func() (err error) {
		if last.todoID != "" {
			err = complete()
		}
		if err == nil {
			last, err = a.mustClaim(`{"wait_seconds":10,"relay":true,"require_fence":true}`)
		}
		return err
	})
	if err == nil {
		err = complete()
	}
	return got, err
}

func (b *bench) timeDeliveries(ctx context.Context, d *deliveries, accepted int, arrived func() error) ([]reading, error) {
	w, err := dial(ctx, d.addr)
	if err != nil {
		return nil, err
	}
	defer w.close()
	var request []byte
	var took []time.Duration
	got, err := b.timeSteps(ctx, arrived, func(step int) error {
		start := time.Now()
		request = d.appendPayload(request[:0], 0, step%len(d.tails))
		_, err := w.exchange(request, accepted)
		took = append(took, time.Since(start))
		return err
	})
	if err != nil {
		return nil, err
	}
	return append(got, reading{answerMedian, median(took).Seconds()}), nil
}

// timeSteps times from each call of cause until arrived returns, which is waiting by then.
func (b *bench) timeSteps(ctx context.Context, arrived func() error, cause func(step int) error) ([]reading, error) {
	var times []time.Duration
	for step := range b.commandSteps() + 1 {
		var end time.Time
		done := make(chan error, 1)
		go func() {
			err := arrived()
			end = time.Now()
			done <- err
		}()
		if err := sleep(ctx, commandEvery); err != nil {
			return nil, err
		}
		start := time.Now()
		if err := errors.Join(cause(step), <-done); err != nil {
			return nil, err
		}
		if end.Before(start) {
			return nil, errors.New("a command ran that nothing had caused")
		}
		times = append(times, end.Sub(start))
	}
	return percentiles(times[1:]), nil
}
