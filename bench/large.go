package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	largeEndpoints = 1000
	targetLarge    = 0.9
	// targetBusy is the share of the rate that pruning or a digest must leave.
	targetBusy = 0.7
	day        = 24 * time.Hour

	whenEmpty = "empty"
	whenLarge = "large"
	digesting = "while a digest runs"
)

var (
	claimRate   = &figure{"claim rate", perSecond, true}
	storedTodos = &figure{"todos at the start", asCount, true}
	previews    = &figure{"digests", asCount, true}
	pruneRate   = &figure{"pruned", perSecond, true}
)

// pruning is one of the two long parts of a prune. Its retention reaches the
// table's seeded rows, and nothing that a prune would take before them.
type pruning struct {
	variant, table, ageColumn string
	retention                 time.Duration
}

var prunings = []pruning{
	{"while todos are pruned", "todos", "finished_at", time.Hour},
	{"while events are pruned", "events", "received_at", 8 * day},
}

// measureLarge spreads the same load over the endpoints of an empty database and
// of a large one. The large one is seeded once, and keeps what each run adds.
func (b *bench) measureLarge(ctx context.Context) error {
	for _, s := range b.products() {
		if err := b.withSite(ctx, s, func(at site) error { return b.largeRounds(ctx, s, at) }); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) largeRounds(ctx context.Context, s contender, at site) error {
	p := plan{corpus: b.corpora[0], endpoints: largeEndpoints}
	log.Printf("%s: seeding", s.title)
	large, err := b.seedLarge(ctx, at, p)
	if err != nil {
		return fmt.Errorf("%s: %w", s.title, err)
	}
	turns := []turn{
		{s, whenEmpty, func() (got []reading, err error) {
			err = b.withServer(ctx, s, p, func(srv *server) (acknowledged int, err error) {
				got, acknowledged, err = b.ingestThenClaim(ctx, srv)
				return acknowledged, err
			})
			return got, err
		}},
		{s, whenLarge, func() ([]reading, error) { return b.resume(ctx, large, b.ingestThenClaim) }},
		{s, digesting, func() ([]reading, error) { return b.resume(ctx, large, b.ingestWhileDigesting) }},
	}
	for _, part := range prunings {
		turns = append(turns, turn{s, part.variant, func() ([]reading, error) { return b.ingestWhilePruning(ctx, large, part) }})
	}
	h := b.history
	heading := fmt.Sprintf("Ingest, then claim and complete, over %d endpoints: empty, and from %d finished and %d pending todos on", largeEndpoints, h.finished, h.pending)
	r, err := b.interleave(ctx, heading, turns)
	if h.finished < targetFinished {
		return err
	}
	for _, f := range []*figure{rate, claimRate} {
		b.compare("A million todos", r.of(s, whenLarge, f), r.of(s, whenEmpty, f), targetLarge)
	}
	for _, t := range turns[2:] {
		b.compare("Ingest "+t.variant, r.of(s, t.variant, rate), r.of(s, whenLarge, rate), targetBusy)
	}
	return err
}

// seedLarge returns a server that has stopped. Each finished todo has an event,
// and before those come half as many that only wait to be pruned. The pending
// todos are really delivered, so that a claim has a payload to read.
func (b *bench) seedLarge(ctx context.Context, at site, p plan) (*server, error) {
	srv, err := b.startSwitchboard(ctx, at, p)
	if err != nil {
		return nil, err
	}
	if err := srv.end(srv.api.scheduleDigest(ctx)); err != nil {
		return nil, err
	}
	h := b.history
	for _, part := range []history{
		{endpoints: p.endpoints, queued: h.finished / 2, span: 10 * day, ago: 10 * day},
		{endpoints: p.endpoints, finished: h.finished, dead: h.dead, queued: h.finished, span: 6 * day},
	} {
		if err := part.seed(ctx, srv.stored); err != nil {
			return nil, err
		}
	}
	return srv, b.whileServing(ctx, at, func() error {
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(targetConnections)
		for webhook := range p.endpoints {
			group.Go(func() error { return srv.deliveries.burst(ctx, webhook, (h.pending+webhook)/p.endpoints) })
		}
		return group.Wait()
	})
}

// resume starts a stopped server again for one run, and checks that it stored
// what it acknowledged.
func (b *bench) resume(ctx context.Context, srv *server, measure func(context.Context, *server) ([]reading, int, error), settings ...string) ([]reading, error) {
	before, err := srv.stored.count(ctx, "TRUE")
	if err != nil {
		return nil, err
	}
	since := time.Now()
	if srv.process, err = b.serve(ctx, srv.site, settings...); err != nil {
		return nil, err
	}
	got, acknowledged, err := measure(ctx, srv)
	if err := srv.end(err); err != nil {
		return nil, err
	}
	if srv.databaseURL != "" { // or the next run would pay for this one's writes
		if _, err := b.cluster.admin.ExecContext(ctx, "CHECKPOINT"); err != nil {
			return nil, err
		}
	}
	return append(got, reading{storedTodos, float64(before)}), srv.stored.expect(ctx, acknowledged, fmt.Sprint("created_at >= ", since.UnixMicro()))
}

// ingestThenClaim leaves the workers what the senders have just delivered.
func (b *bench) ingestThenClaim(ctx context.Context, srv *server) ([]reading, int, error) {
	got, acknowledged, err := b.ingest(ctx, srv, b.load)
	if err != nil {
		return nil, 0, err
	}
	var finished atomic.Int64
	ctx, stop := b.startWorkers(ctx, srv, func() { finished.Add(1) })
	defer stop()
	claims := b.load.rateOf(ctx, &finished)
	if int(finished.Load()) >= acknowledged {
		return nil, 0, errors.New("the workers may have run out of todos, so their rate means nothing")
	}
	return slices.Insert(got, 1, reading{claimRate, claims}), acknowledged, context.Cause(ctx)
}

// ingestWhileDigesting builds one report after another, since one alone would
// be over in a small part of the run.
func (b *bench) ingestWhileDigesting(ctx context.Context, srv *server) ([]reading, int, error) {
	var over atomic.Bool
	var built float64
	var digests errgroup.Group
	digests.Go(func() error {
		for ; built == 0 || !over.Load(); built++ {
			var preview struct{ Text string }
			if err := srv.api.call(ctx, http.MethodPost, "/digests/bench/preview", struct{}{}, &preview); err != nil {
				return err
			}
			if !strings.Contains(preview.Text, "pending") || strings.Contains(preview.Text, "unavailable") {
				return fmt.Errorf("the digest is not whole:\n%.1000s", preview.Text)
			}
		}
		return nil
	})
	got, acknowledged, err := b.ingest(ctx, srv, b.load)
	over.Store(true)
	err = errors.Join(err, digests.Wait())
	return append(got, reading{previews, built}), acknowledged, err
}

// ingestWhilePruning counts on the prune that a server begins when it starts.
// That ran throughout if it took some rows and left others.
func (b *bench) ingestWhilePruning(ctx context.Context, srv *server, p pruning) ([]reading, error) {
	pruned := srv.stored.beside(p.table)
	expired := fmt.Sprint(p.ageColumn, " < ", time.Now().Add(-p.retention).UnixMicro())
	before, err := pruned.count(ctx, expired)
	if err != nil {
		return nil, err
	}
	got, err := b.resume(ctx, srv, func(ctx context.Context, srv *server) ([]reading, int, error) {
		return b.ingest(ctx, srv, b.load)
	}, fmt.Sprintf("SWITCHBOARD_RETENTION=%.0fh", p.retention.Hours()))
	if err != nil {
		return nil, err
	}
	after, err := pruned.count(ctx, expired)
	switch {
	case err != nil:
		return nil, err
	case after == 0:
		log.Printf("  no figure %s: they ran out, so raise -finished", p.variant)
		return nil, nil
	case after == before:
		return nil, fmt.Errorf("none of %d expired %s was pruned", before, p.table)
	}
	return append(got, reading{pruneRate, float64(before-after) / (b.load.warmUp + b.load.duration).Seconds()}), nil
}
