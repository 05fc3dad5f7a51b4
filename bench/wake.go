package main

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	targetWakeMedian = 0.5
	targetWakeP99    = 0.25
	targetIsolation  = 1.5

	// Each of wakeHooks hooks is due one notice a second, which is within a hook's rate limit.
	wakeHooks = 50
	// wakeStretch lengthens -duration, since a p99 needs hundreds of samples.
	wakeStretch = 3

	hangingHooks = 100
	// callsPerHook is as many as Switchboard makes to one hook at a time.
	callsPerHook = 4
	whileHanging = "while 100 hooks hang"
)

var (
	answerMedian = &figure{"median of the 202", inMilliseconds, false}
	samples      = &figure{"samples", asCount, true}
	hungCalls    = &figure{"calls left hanging", asCount, true}
)

// measureWake times a delivery from its first byte to its notice at a receiver.
func (b *bench) measureWake(ctx context.Context) error {
	laps := int(math.Ceil(wakeStretch * b.load.duration.Seconds()))
	heading := fmt.Sprintf("Request sent to hook received: %d a second over %[1]d hooks for %d s, %s", wakeHooks, laps, b.corpora[0])
	r, err := b.interleave(ctx, heading, slices.Concat(
		turnsOf(b.choose(onSQLite, onPostgres, defaultPeer, tunedPeer), "", func(s contender) ([]reading, error) { return b.wakeOnce(ctx, s, laps, 0) }),
		turnsOf(b.products(), whileHanging, func(s contender) ([]reading, error) { return b.wakeOnce(ctx, s, laps, hangingHooks) })))
	for _, s := range b.products() {
		const path = "Request to hook"
		b.compare(path, r.of(s, "", p50), r.bestPeer(p50), targetWakeMedian)
		b.compare(path, r.of(s, "", p99), r.bestPeer(p99), targetWakeP99)
		b.compare(path+", "+whileHanging, r.of(s, whileHanging, p99), r.of(s, "", p99), targetIsolation)
	}
	return err
}

func (b *bench) wakeOnce(ctx context.Context, s contender, laps, hanging int) (got []reading, err error) {
	received := make([]chan time.Time, wakeHooks)
	for i := range received {
		received[i] = make(chan time.Time, 2*(laps+1))
	}
	var hung atomic.Int64
	hang, release := context.WithCancel(ctx)
	receiver := newReceiver(func(hook int, r *http.Request) {
		if hook < wakeHooks {
			received[hook] <- time.Now()
			return
		}
		hung.Add(1)
		select {
		case <-r.Context().Done():
		case <-hang.Done():
		}
	})
	defer receiver.Close()
	defer release()

	p := plan{corpus: b.corpora[0], endpoints: wakeHooks + hanging, receiver: receiver.URL}
	err = b.withServer(ctx, s, p, func(srv *server) (int, error) {
		defer release() // or the server would sit out its grace when it stops
		// The first lap opens the connections and is not measured. During it the
		// other hooks get their calls, which time out and are retried in later laps.
		group, ctx := errgroup.WithContext(ctx)
		start := time.Now()
		latencies, answers := make([][]time.Duration, wakeHooks), make([][]time.Duration, wakeHooks)
		for hook := range wakeHooks {
			group.Go(func() error {
				sent, took, err := srv.deliveries.paced(ctx, hook, laps+1, start.Add(time.Second*time.Duration(hook)/wakeHooks), time.Second)
				if answers[hook] = took; err == nil {
					latencies[hook], err = lags(ctx, sent, received[hook])
				}
				return err
			})
		}
		for i := range hanging {
			group.Go(func() error {
				const every = time.Second / callsPerHook
				_, _, err := srv.deliveries.paced(ctx, wakeHooks+i, callsPerHook, start.Add(every*time.Duration(i)/hangingHooks), every)
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return 0, err
		}
		if int(hung.Load()) < hanging {
			return 0, fmt.Errorf("only %d calls reached the %d hooks that hang", hung.Load(), hanging)
		}
		measured := afterFirstLap(latencies)
		got = slices.Concat(percentiles(measured), []reading{{answerMedian, median(afterFirstLap(answers)).Seconds()}, {samples, float64(len(measured))}},
			ifKnown(hungCalls, float64(hung.Load())))
		return wakeHooks*(laps+1) + hanging*callsPerHook, nil
	})
	return got, err
}

func afterFirstLap(byHook [][]time.Duration) (all []time.Duration) {
	for _, laps := range byHook {
		all = append(all, laps[1:]...)
	}
	return all
}
