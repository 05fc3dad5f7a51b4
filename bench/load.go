package main

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// load is a closed loop: each connection sends its next delivery when the last
// is answered. The latencies are therefore those of a saturated server.
type load struct {
	connections      int
	warmUp, duration time.Duration
	// window, if set, takes a token for each delivery, and so stops the senders
	// until whoever finishes the work takes one out.
	window chan struct{}
}

// outcome is what the senders saw in one run.
type outcome struct {
	acknowledged int             // every 202, the warm-up's included
	latencies    []time.Duration // of the answers that came within the measured time
}

// run sends each delivery to any of the webhooks, and fails on an answer other than 202.
func (l load) run(ctx context.Context, d *deliveries) (outcome, error) {
	from := time.Now().Add(l.warmUp)
	until := from.Add(l.duration)
	ctx, cancel := context.WithDeadline(ctx, until.Add(answerTimeout))
	defer cancel()

	outcomes := make([]outcome, l.connections)
	group, ctx := errgroup.WithContext(ctx)
	for i := range outcomes {
		group.Go(func() (err error) {
			outcomes[i], err = l.send(ctx, d, from, until)
			return cmp.Or(ctx.Err(), err)
		})
	}
	if err := group.Wait(); err != nil {
		return outcome{}, err
	}

	var total outcome
	for _, o := range outcomes {
		total.acknowledged += o.acknowledged
		total.latencies = append(total.latencies, o.latencies...)
	}
	if len(total.latencies) == 0 {
		return outcome{}, errors.New("no delivery was answered within the measured time")
	}
	return total, nil
}

// send drives one connection. It waits for its last answer, so that the number
// acknowledged can be compared exactly with the number stored.
func (l load) send(ctx context.Context, d *deliveries, from, until time.Time) (o outcome, err error) {
	w, err := dial(ctx, d.addr)
	if err != nil {
		return o, err
	}
	defer w.close()
	var request []byte
	for time.Now().Before(until) {
		if l.window != nil {
			select {
			case l.window <- struct{}{}:
			case <-ctx.Done():
				return o, ctx.Err()
			}
		}
		request = d.appendTo(request[:0], rand.IntN(len(d.heads)))
		sent := time.Now()
		if _, err := w.exchange(request, http.StatusAccepted); err != nil {
			return o, err
		}
		o.acknowledged++
		if now := time.Now(); now.After(from) && now.Before(until) {
			o.latencies = append(o.latencies, now.Sub(sent))
		}
	}
	return o, nil
}

// rateOf returns how fast a counter rises in the measured time of a run that
// starts now. The result means nothing if ctx ends first.
func (l load) rateOf(ctx context.Context, counter *atomic.Int64) float64 {
	_ = sleep(ctx, l.warmUp)
	from, before := time.Now(), counter.Load()
	_ = sleep(ctx, l.duration)
	return float64(counter.Load()-before) / time.Since(from).Seconds()
}
