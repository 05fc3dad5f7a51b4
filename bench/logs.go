package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	loggingRuns = 8
	// logPart is the most that one call takes.
	logPart = 256 << 10
	// targetBesideLogs is the share of a rate that must be left beside runs that flood as workers do.
	targetBesideLogs = 0.8
)

var logRate = &figure{"logs taken", func(v float64) string { return inMegabytes(v) + "/s" }, true}

// flood is how long each run rests after a full part. A worker sends one a second.
type flood struct {
	name string
	runs int
	rest time.Duration
}

var floods = []flood{{"no logs", 0, 0}, {"a part a second", loggingRuns, time.Second}, {"parts without a pause", loggingRuns, 0}}

// measureLogs has ingest, and then the full cycle, run beside attempts that print without end.
func (b *bench) measureLogs(ctx context.Context) error {
	c := b.corpora[0].withoutSubjects()
	for _, path := range []string{"Ingest", "The full cycle"} {
		var turns []turn
		for _, f := range floods {
			turns = append(turns, turnsOf(b.products(), f.name, func(s contender) ([]reading, error) { return b.besideLogs(ctx, s, c, f, path != "Ingest") })...)
		}
		r, err := b.interleave(ctx, fmt.Sprintf("%s beside %d runs that send parts of 256 KiB: %s", path, loggingRuns, c), turns)
		if err != nil {
			return err
		}
		for _, s := range b.products() {
			b.compare(path+" beside flooding logs", r.of(s, floods[1].name, rate), r.of(s, floods[0].name, rate), targetBesideLogs)
		}
	}
	return nil
}

// besideLogs counts completed todos if they are worked, and otherwise deliveries.
func (b *bench) besideLogs(ctx context.Context, s contender, c *corpus, f flood, worked bool) (got []reading, err error) {
	err = b.withServer(ctx, s, plan{corpus: c, endpoints: b.endpoints, manyClaims: true}, func(srv *server) (int, error) {
		var logged, finished atomic.Int64
		ctx, stop, err := f.start(ctx, srv, &logged)
		defer stop()
		if err != nil {
			return 0, err
		}
		l := b.load
		if worked {
			l.window = make(chan struct{}, b.window)
			var stopWorkers func()
			ctx, stopWorkers = b.startWorkers(ctx, srv, func() {
				finished.Add(1)
				<-l.window
			})
			defer stopWorkers()
		}
		var measuring sync.WaitGroup
		var perSecond, logBytes float64
		measuring.Go(func() { perSecond = l.rateOf(ctx, &finished) })
		measuring.Go(func() { logBytes = l.rateOf(ctx, &logged) })
		o, err := l.run(ctx, srv.deliveries)
		if err != nil {
			return 0, cmp.Or(context.Cause(ctx), err)
		}
		measuring.Wait()
		if !worked {
			perSecond = float64(len(o.latencies)) / l.duration.Seconds()
		}
		got = slices.Concat([]reading{{rate, perSecond}}, percentiles(o.latencies), []reading{{logRate, logBytes}})
		return o.acknowledged + f.runs, nil
	})
	return got, err
}

// start makes a delivery for each run, which claims it and prints. One that fails
// ends the context, with its error as the cause.
func (f flood) start(ctx context.Context, srv *server, logged *atomic.Int64) (_ context.Context, stop func(), err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	var running sync.WaitGroup
	stop = func() {
		cancel(nil)
		running.Wait()
	}
	data := base64.StdEncoding.EncodeToString(bytes.Repeat([]byte("compiling, once more, all that was compiled before, and failing\n"), logPart/64))
	for i := range f.runs {
		at := i % len(srv.endpoints)
		a, err := dialAgent(ctx, srv.addr, srv.endpoints[at])
		if err != nil {
			return ctx, stop, err
		}
		if _, err := a.exchange(srv.deliveries.appendTo(nil, at), http.StatusAccepted); err != nil {
			return ctx, stop, err
		}
		l, err := a.mustClaim(`{"lease_ttl_seconds":86400}`)
		if err != nil {
			return ctx, stop, err
		}
		running.Go(func() {
			err := sleep(ctx, f.rest*time.Duration(i)/time.Duration(f.runs))
			for offset := 0; err == nil; offset += logPart {
				_, err = a.call("write_log", fmt.Sprintf(`{"id":%q,"lease_token":%q,"offset":%d,"data":"%s"}`, l.todoID, l.token, offset, data))
				logged.Add(logPart)
				err = cmp.Or(err, sleep(ctx, f.rest))
			}
			cancel(err)
		})
	}
	return ctx, stop, nil
}
