package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"
)

// paced sends n deliveries to a webhook by the clock, whether or not their
// notices have come, and returns when each was sent and how long its answer took.
// It takes the payloads in order, since a second todo on a subject would wait and cause no notice.
func (d *deliveries) paced(ctx context.Context, webhook, n int, first time.Time, every time.Duration) (sent []time.Time, took []time.Duration, err error) {
	ctx, cancel := context.WithDeadline(ctx, first.Add(time.Duration(n)*every+answerTimeout))
	defer cancel()
	w, err := dial(ctx, d.addr)
	if err != nil {
		return nil, nil, err
	}
	defer w.close()
	var request []byte
	offset := rand.IntN(len(d.tails))
	for i := range n {
		request = d.appendPayload(request[:0], webhook, (offset+i)%len(d.tails))
		if err := sleep(ctx, time.Until(first.Add(time.Duration(i)*every))); err != nil {
			return nil, nil, err
		}
		sent = append(sent, time.Now())
		if _, err := w.exchange(request, http.StatusAccepted); err != nil {
			return nil, nil, err
		}
		took = append(took, time.Since(sent[i]))
	}
	return sent, took, nil
}

// burst sends n deliveries to a webhook, one after another.
func (d *deliveries) burst(ctx context.Context, webhook, n int) error {
	_, _, err := d.paced(ctx, webhook, n, time.Now(), 0)
	return err
}

// lags pairs what was sent with what is received, in order.
func lags(ctx context.Context, sent []time.Time, received <-chan time.Time) (lags []time.Duration, err error) {
	for i, at := range sent {
		select {
		case arrived := <-received:
			if arrived.Before(at) {
				return nil, errors.New("a message came that nothing had caused")
			}
			lags = append(lags, arrived.Sub(at))
		case <-time.After(answerTimeout):
			return nil, fmt.Errorf("%d of %d messages never came", len(sent)-i, len(sent))
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return lags, nil
}
