package main

import (
	"context"
	"fmt"
	"slices"
)

const (
	targetConnections = 64
	targetIngest      = 5
	targetSingle      = 2.5
	targetIngestP99   = 1.0 / 3
	targetRSS         = 100e6
	// targetRules is the share of the rate that must be left with ten rules.
	targetRules = 2.0 / 3
)

// measureIngest has verdicts only at the number of connections that the targets are set for.
func (b *bench) measureIngest(ctx context.Context) error {
	for i, c := range b.corpora {
		chosen := b.contenders
		if i > 0 { // the first has shown the rest, which would add a minute
			chosen = b.choose(onSQLite, onPostgres, insertingPeer)
		}
		r, err := b.ingestRounds(ctx, chosen, b.load, c)
		if err != nil {
			return err
		}
		if b.load.connections != targetConnections {
			continue
		}
		path := fmt.Sprintf("Ingest, %d connections, %s", targetConnections, c.event)
		for _, s := range b.products() {
			b.compare(path, r.of(s, "", rate), r.bestPeer(rate), targetIngest)
			b.compare(path, r.of(s, "", p99), r.bestPeer(p99), targetIngestP99)
			b.require(path, r.of(s, "", peakMemory), targetRSS)
			b.require(path, r.of(s, "", diskBytes), float64(c.meanSize()))
			b.compare("Ingest through ten rules", r.of(s.withRules(), "", rate), r.of(s, "", rate), targetRules)
		}
	}
	return nil
}

// measureSingle has each delivery pay for its own sync. River's workers are left
// out: they can only slow its inserts.
func (b *bench) measureSingle(ctx context.Context) error {
	l := b.load
	l.connections = 1
	r, err := b.ingestRounds(ctx, b.choose(onSQLite, onPostgres, insertingPeer), l, b.corpora[0])
	for _, s := range b.products() {
		b.compare("Ingest, 1 connection", r.of(s, "", rate), r.bestPeer(rate), targetSingle)
	}
	return err
}

func (b *bench) ingestRounds(ctx context.Context, chosen []contender, l load, c *corpus) (results, error) {
	heading := fmt.Sprintf("Durable ingest with %d in flight: %s", l.connections, c)
	return b.interleave(ctx, heading, turnsOf(chosen, "", func(s contender) (got []reading, err error) {
		err = b.withServer(ctx, s, plan{corpus: c, endpoints: b.endpoints, stopped: weigh(ctx, &got)}, func(srv *server) (acknowledged int, err error) {
			got, acknowledged, err = b.ingest(ctx, srv, l)
			return acknowledged, err
		})
		return got, err
	}))
}

// ingest puts the load on a running server.
func (b *bench) ingest(ctx context.Context, srv *server, l load) (got []reading, acknowledged int, err error) {
	before := b.usage(ctx, srv)
	o, err := l.run(ctx, srv.deliveries)
	if err != nil {
		return nil, 0, err
	}
	got = []reading{{rate, float64(len(o.latencies)) / l.duration.Seconds()}}
	return slices.Concat(got, percentiles(o.latencies), b.usage(ctx, srv).since(before, o.acknowledged)), o.acknowledged, nil
}
