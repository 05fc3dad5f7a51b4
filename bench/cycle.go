package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	targetCycle = 2
	// targetCycleAlone is for one endpoint on SQLite.
	targetCycleAlone = 3
	// drainTimeout is for the work that is in flight when the senders stop.
	drainTimeout = 30 * time.Second
)

// measureCycle counts deliveries that went the whole way: to a completed todo,
// or for the peer to a notice that its worker posted.
// Pushes are sent without their subjects, and pull requests with them.
func (b *bench) measureCycle(ctx context.Context) error {
	for i, c := range b.corpora {
		if c.event == "push" {
			c = c.withoutSubjects()
		}
		chosen := b.choose(onSQLite, onPostgres, defaultPeer, tunedPeer)
		if i > 0 { // the first has shown that River's defaults are slower
			chosen = b.choose(onSQLite, onPostgres, tunedPeer)
		}
		heading := fmt.Sprintf("The full cycle: %d senders, %d workers, %d endpoints, at most %d deliveries in flight, %s",
			b.load.connections, max(b.workers, b.endpoints), b.endpoints, b.window, c)
		r, err := b.interleave(ctx, heading, turnsOf(chosen, "", func(s contender) ([]reading, error) { return b.cycleOnce(ctx, s, c) }))
		if err != nil {
			return err
		}
		path := "Full cycle, " + c.label()
		for _, s := range b.products() {
			target := float64(targetCycle)
			if !s.postgres && b.endpoints == 1 {
				target = targetCycleAlone
			}
			b.compare(path, r.of(s, "", rate), r.bestPeer(rate), target)
			b.require(path, r.of(s, "", peakMemory), targetRSS)
			b.require(path, r.of(s, "", diskBytes), float64(c.meanSize()))
		}
	}
	return nil
}

func (b *bench) cycleOnce(ctx context.Context, s contender, c *corpus) (got []reading, err error) {
	l := b.load
	l.window = make(chan struct{}, b.window)
	var finished atomic.Int64
	done := func() {
		finished.Add(1)
		select {
		case <-l.window:
		default: // the peer may post a notice twice
		}
	}
	p := plan{corpus: c, endpoints: b.endpoints, manyClaims: true, worked: true, stopped: weigh(ctx, &got)}
	if !s.product {
		receiver := newReceiver(func(int, *http.Request) { done() })
		defer receiver.Close()
		p.receiver = receiver.URL
	}
	err = b.withServer(ctx, s, p, func(srv *server) (int, error) {
		ctx, stop := b.startWorkers(ctx, srv, done)
		defer stop()
		before := b.usage(ctx, srv)
		measured := make(chan float64, 1)
		go func() { measured <- l.rateOf(ctx, &finished) }()
		o, err := l.run(ctx, srv.deliveries)
		if err == nil {
			err = await(ctx, drainTimeout, func() bool { return int(finished.Load()) >= o.acknowledged })
		}
		if err != nil {
			return 0, fmt.Errorf("with %d deliveries worked: %w", finished.Load(), cmp.Or(context.Cause(ctx), err))
		}
		got = slices.Concat([]reading{{rate, <-measured}}, b.usage(ctx, srv).since(before, o.acknowledged))
		return o.acknowledged, nil
	})
	return got, err
}

// startWorkers spreads workers over the server's endpoints, with at least one
// on each. A worker that fails ends the context, with its error as the cause.
func (b *bench) startWorkers(ctx context.Context, srv *server, done func()) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	var running sync.WaitGroup
	if n := len(srv.endpoints); n > 0 {
		for i := range max(b.workers, n) {
			running.Go(func() { cancel(work(ctx, srv.addr, srv.endpoints[i%n], srv.deliveries.leastPayload, done)) })
		}
	}
	return ctx, func() {
		cancel(nil)
		running.Wait()
	}
}
