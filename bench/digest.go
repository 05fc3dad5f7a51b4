package main

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
)

const (
	targetFinished = 1_000_000
	targetDigest   = time.Second
)

var slowest = &figure{"slowest", inMilliseconds, false}

// measureDigests goes by the slowest preview: a real digest finds no cache warm.
func (b *bench) measureDigests(ctx context.Context) error {
	h := b.history
	h.span = 6 * 24 * time.Hour // all within a new digest's period
	tw := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(tw, "\tMedian\tSlowest")
	for _, s := range b.products() {
		err := b.withSite(ctx, s, func(at site) error {
			log.Printf("%s: seeding", s.title)
			times, err := b.measureDigest(ctx, at, h, b.rounds)
			if err != nil {
				return err
			}
			fmt.Fprintf(tw, "%s\t%s\t%s\n", s.title, milliseconds(median(times)), milliseconds(slices.Max(times)))
			if h.finished >= targetFinished {
				b.require("Digest", single(s, slowest, slices.Max(times).Seconds()), targetDigest.Seconds())
			}
			return nil
		})
		if err != nil {
			return fmt.Errorf("%s: %w", s.title, err)
		}
	}
	fmt.Printf("\nDigest: %d finished todos (%d dead letters), %d pending, %d events in quarantine, %d previews\n\n",
		h.finished, h.dead, h.pending, h.quarantined, b.rounds)
	return tw.Flush()
}

func (b *bench) measureDigest(ctx context.Context, at site, h history, rounds int) (times []time.Duration, err error) {
	api, err := b.seeded(ctx, at, h)
	if err != nil {
		return nil, err
	}
	err = b.whileServing(ctx, at, func() error {
		for range rounds {
			var preview struct{ Text string }
			start := time.Now()
			if err := api.call(ctx, http.MethodPost, "/digests/bench/preview", struct{}{}, &preview); err != nil {
				return err
			}
			times = append(times, time.Since(start))
			if err := h.check(preview.Text); err != nil {
				return err
			}
		}
		return nil
	})
	return times, err
}

// check adds up the digest's lines.
func (h history) check(text string) error {
	for pattern, want := range map[string]int{`(\d+) dead letter`: h.dead, `(\d+) pending`: h.pending, `Quarantine: (\d+)`: h.quarantined} {
		got := 0
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
			n, _ := strconv.Atoi(match[1])
			got += n
		}
		if got != want || strings.Contains(text, "unavailable") {
			return fmt.Errorf("want %d for %s and nothing unavailable, but the digest counts %d:\n%s", want, pattern, got, text)
		}
	}
	return nil
}
