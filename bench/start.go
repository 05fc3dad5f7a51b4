package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	targetStart   = 200 * time.Millisecond
	targetCommand = 50 * time.Millisecond
	targetIdleRSS = 40e6
	// settleTime lets the background loops run before the memory is read.
	settleTime = 2 * time.Second
	// listedTodos fill the page that the command prints.
	listedTodos = 100
	commandRuns = 11
)

var (
	firstStart  = &figure{"first start", inMilliseconds, false}
	restart     = &figure{"restart", inMilliseconds, false}
	idleMemory  = &figure{"idle memory", inMegabytes, false}
	commandTime = &figure{"todo list", inMilliseconds, false}
)

// measureStart times the server from exec until it answers /healthz, and a CLI
// command from exec to exit. Idle memory is that of the first start, which has
// also made the schema and served the setup.
func (b *bench) measureStart(ctx context.Context) error {
	r, err := b.interleave(ctx, "Start to ready, idle memory and a CLI command", turnsOf(b.products(), "", func(s contender) (got []reading, err error) {
		err = b.withSite(ctx, s, func(at site) error {
			got, err = b.startOnce(ctx, at)
			return err
		})
		return got, err
	}))
	for _, s := range b.products() {
		b.require("Start to ready", r.of(s, "", firstStart), targetStart.Seconds())
		b.require("Start to ready", r.of(s, "", restart), targetStart.Seconds())
		b.require("At rest", r.of(s, "", idleMemory), targetIdleRSS)
		b.require("A CLI command", r.of(s, "", commandTime), targetCommand.Seconds())
	}
	return err
}

func (b *bench) startOnce(ctx context.Context, at site) ([]reading, error) {
	srv, err := b.startSwitchboard(ctx, at, plan{corpus: b.corpora[0], endpoints: 1})
	if err != nil {
		return nil, err
	}
	if err := sleep(ctx, settleTime); err != nil {
		return nil, srv.abort(err)
	}
	idle := srv.rss()
	took, err := b.timeListing(ctx, srv)
	if err := srv.end(err); err != nil {
		return nil, err
	}
	again, err := b.serve(ctx, at)
	if err != nil {
		return nil, err
	}
	got := []reading{{firstStart, srv.startup.Seconds()}, {restart, again.startup.Seconds()}, {commandTime, took.Seconds()}}
	return append(got, ifKnown(idleMemory, float64(idle))...), again.stop()
}

func (b *bench) timeListing(ctx context.Context, srv *server) (time.Duration, error) {
	if err := srv.deliveries.burst(ctx, 0, listedTodos); err != nil {
		return 0, err
	}
	settings := []string{"SWITCHBOARD_URL=http://" + srv.addr, "SWITCHBOARD_API_KEY=" + srv.api.key, "SWITCHBOARD_DATA_DIR=" + srv.dir}
	return b.timeCommand(ctx, settings, commandRuns, "td_", "todo", "list")
}

// timeCommand returns the median time of a command, each of whose runs must print shows.
func (b *bench) timeCommand(ctx context.Context, settings []string, runs int, shows string, args ...string) (time.Duration, error) {
	times := make([]time.Duration, runs)
	for i := range times {
		start := time.Now()
		out, err := command(ctx, settings, b.switchboardBinary, args...).CombinedOutput()
		if times[i] = time.Since(start); err != nil || !bytes.Contains(out, []byte(shows)) {
			return 0, errors.Join(err, fmt.Errorf("%s printed %.300q", args[0], out))
		}
	}
	return median(times), nil
}
