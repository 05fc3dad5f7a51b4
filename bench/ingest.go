package main

import (
	"context"
	"fmt"
	"log"
	"time"
)

// series is one subject's figures, with an entry for each round.
type series struct {
	subject    subject
	rates      []float64 // deliveries a second
	p50s, p99s []time.Duration
	peakRSS    int64 // bytes, in the worst round; 0 if unknown
}

// measureIngest runs every subject once a round, so that a slow spell of the
// machine falls on all of them, and starts each round with the next subject.
func (b *bench) measureIngest(ctx context.Context, chosen []subject, l load, rounds int) ([]series, error) {
	results := make([]series, len(chosen))
	for i, s := range chosen {
		results[i].subject = s
	}
	for round := range rounds {
		for turn := range results {
			r := &results[(round+turn)%len(results)]
			if err := b.ingestOnce(ctx, l, r); err != nil {
				return nil, fmt.Errorf("%s: %w", r.subject.title, err)
			}
			log.Printf("round %d of %d: %s: %.0f a second", round+1, rounds, r.subject.title, r.rates[round])
		}
	}
	return results, nil
}

// ingestOnce adds a round to r.
func (b *bench) ingestOnce(ctx context.Context, l load, r *series) error {
	return b.withServer(ctx, r.subject, func(srv *server) (int, error) {
		o, err := l.run(ctx, srv.ingestURL, b.corpus)
		if err != nil {
			return 0, err
		}
		r.rates = append(r.rates, float64(len(o.latencies))/l.duration.Seconds())
		r.p50s = append(r.p50s, o.percentile(50))
		r.p99s = append(r.p99s, o.percentile(99))
		r.peakRSS = max(r.peakRSS, srv.peakRSS())
		return o.acknowledged, nil
	})
}
