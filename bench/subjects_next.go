package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"
)

const (
	targetNext = 5 * time.Millisecond
	handovers  = 500
	// warmHandovers are not measured, since each new connection to PostgreSQL prepares its statements in them.
	warmHandovers = 100
	// settlePause lets a claim look at the queue and begin to wait.
	settlePause = 3 * time.Millisecond
)

var (
	fromCallP50 = &figure{"from the call, median", inMilliseconds, false}
	fromCallP99 = &figure{"from the call, p99", inMilliseconds, false}
)

// measureNext times a subject's next todo until another worker, which was waiting, has all of its
// claim: from the last one's finished_at, which comes before its commit, and from the call of complete.
func measureNext(ctx context.Context, b *bench, c *corpus) error {
	heading := fmt.Sprintf("From a todo's end to the subject's next todo at a waiting worker, %d times: %s", handovers, c)
	p := plan{corpus: c.over(1), endpoints: 1, manyClaims: true, worked: true}
	r, err := b.interleave(ctx, heading, turnsOf(b.products(), "", func(s contender) (got []reading, err error) {
		err = b.withServer(ctx, s, p, func(srv *server) (int, error) {
			got, err = timeHandovers(ctx, srv)
			return warmHandovers + handovers + 1, err
		})
		return got, err
	}))
	for _, s := range b.products() {
		for _, f := range []*figure{p50, p99} {
			b.require("A subject's next todo", r.of(s, "", f), targetNext.Seconds())
		}
	}
	return err
}

func timeHandovers(ctx context.Context, srv *server) ([]reading, error) {
	if err := srv.deliveries.burst(ctx, 0, warmHandovers+handovers+1); err != nil {
		return nil, err
	}
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	running, err := dialAgent(ctx, srv.addr, srv.endpoints[0])
	if err != nil {
		return nil, err
	}
	waiting, err := dialAgent(ctx, srv.addr, srv.endpoints[0])
	if err != nil {
		return nil, err
	}
	last, err := running.mustClaim(`{}`)
	if err != nil {
		return nil, err
	}
	var fromEnd, fromCall []time.Duration
	for range warmHandovers + handovers {
		var next lease
		var arrived time.Time
		var claim errgroup.Group
		claim.Go(func() (err error) {
			next, err = waiting.mustClaim(`{"wait_seconds":10}`)
			arrived = time.Now()
			return err
		})
		time.Sleep(settlePause)
		sent := time.Now()
		todo, err := running.ended(last, "complete", "", "done")
		if err := cmp.Or(err, claim.Wait()); err != nil {
			return nil, err
		}
		ended := gjson.GetBytes(todo, "finished_at").Time()
		if ended.Before(sent) || arrived.Before(ended) {
			return nil, fmt.Errorf("a todo ended at %v, which is not between its call at %v and the next claim at %v", ended, sent, arrived)
		}
		fromEnd, fromCall = append(fromEnd, arrived.Sub(ended)), append(fromCall, arrived.Sub(sent))
		running, waiting, last = waiting, running, next
	}
	whole := percentiles(fromCall[warmHandovers:])
	return append(percentiles(fromEnd[warmHandovers:]), reading{fromCallP50, whole[0].value}, reading{fromCallP99, whole[1].value}), running.end(last, "complete", "", "done")
}
