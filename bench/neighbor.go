package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	targetBesideNeighbor = 100 * time.Millisecond
	// The modest owner has so many senders, which between them deliver once every modestGap.
	modestSenders = 20
	modestGap     = 10 * time.Millisecond
)

var (
	deliveryP50 = &figure{"delivery, median", inMilliseconds, false}
	deliveryP99 = &figure{"delivery, p99", inMilliseconds, false}
	claimP50    = &figure{"claim, median", inMilliseconds, false}
	claimP99    = &figure{"claim, p99", inMilliseconds, false}
	diskStall   = &figure{"longest sync", inMilliseconds, false}
)

// measureNeighbor times one owner's ordinary work while another does the worst that the limits allow.
func (b *bench) measureNeighbor(ctx context.Context) error {
	heading := fmt.Sprintf("100 deliveries and claims a second, beside an owner with %s", names(b.strains, strainName))
	r, err := b.interleave(ctx, heading, turnsOf(b.products(), "", func(s contender) (got []reading, err error) {
		err = b.withSite(ctx, s, func(at site) (err error) {
			got, err = b.besideNeighbors(ctx, at, 1, b.strains, b.load.duration)
			return err
		})
		return got, err
	}))
	for _, s := range b.products() {
		b.require("Beside the worst neighbor", r.of(s, "", deliveryP99), targetBesideNeighbor.Seconds())
		b.require("Beside the worst neighbor", r.of(s, "", claimP99), targetBesideNeighbor.Seconds())
	}
	return err
}

// besideNeighbors starts a server with a modest owner and so many busy ones. It
// fails if a call gets a refusal, but for a busy owner's connection too many, or if
// the modest owner's work is not all done.
func (b *bench) besideNeighbors(ctx context.Context, at site, owners int, chosen []strain, duration time.Duration) (got []reading, err error) {
	srv, err := b.startSwitchboard(ctx, at, plan{corpus: b.corpora[0].withoutSubjects(), endpoints: 1})
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancelCause(ctx)
	var running sync.WaitGroup
	var loads []func()
	for i := 0; i < owners && err == nil; i++ {
		n := &neighbor{bench: b, srv: srv, loads: &loads, running: &running, fail: stop}
		err = n.prepare(ctx, fmt.Sprint("busy", i), chosen)
	}
	done := 0
	var longestSync func() time.Duration
	if err == nil {
		longestSync, err = watchDisk(at.dir)
	}
	if err == nil {
		for _, start := range loads {
			start()
		}
		got, done, err = workModestly(ctx, srv, b.load.warmUp, duration)
		got = append(got, reading{diskStall, longestSync().Seconds()})
	}
	err = cmp.Or(context.Cause(ctx), err)
	got = append(got, ifKnown(peakMemory, float64(srv.peakRSS()))...)
	stop(nil)
	running.Wait()
	if err != nil {
		return nil, srv.abort(err)
	}
	// A clean stop would wait for the bodies that the busy owners have left behind.
	_ = srv.abort(nil)
	return got, srv.stored.expect(context.WithoutCancel(ctx), done, srv.done)
}

// workModestly delivers, claims and completes by the clock. A delivery is timed
// from when it was due, so that a stall counts for every one that it delays.
func workModestly(ctx context.Context, srv *server, warmUp, duration time.Duration) (got []reading, done int, err error) {
	group, ctx := errgroup.WithContext(ctx)
	measured := time.Now().Add(warmUp)
	var mu sync.Mutex
	var deliveries, claims []time.Duration
	for i := range modestSenders {
		group.Go(func() error {
			a, err := dialAgent(ctx, srv.addr, srv.endpoints[0])
			if err != nil {
				return err
			}
			defer a.close()
			for due := measured.Add(time.Duration(i)*modestGap - warmUp); due.Before(measured.Add(duration)); due = due.Add(modestSenders * modestGap) {
				if err := sleep(ctx, time.Until(due)); err != nil {
					return err
				}
				a.spent = true // as a forge does, it connects anew for each delivery
				if _, err := a.exchange(srv.deliveries.appendTo(nil, 0), http.StatusAccepted); err != nil {
					return err
				}
				delivered := time.Now()
				l, err := a.mustClaim(`{"inline_bytes":65536,"wait_seconds":5}`)
				claimed := time.Now()
				if err == nil {
					err = a.end(l, "complete", "", "done")
				}
				if err != nil {
					return err
				}
				mu.Lock()
				done++
				if !due.Before(measured) {
					deliveries, claims = append(deliveries, delivered.Sub(due)), append(claims, claimed.Sub(delivered))
				}
				mu.Unlock()
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, 0, fmt.Errorf("the modest owner: %w", err)
	}
	d, c := percentiles(deliveries), percentiles(claims)
	return []reading{{deliveryP99, d[1].value}, {claimP99, c[1].value}, {deliveryP50, d[0].value}, {claimP50, c[0].value}}, done, nil
}
