package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
)

// turn is one run, which is repeated in every round.
type turn struct {
	contender contender
	// variant tells apart the turns of one contender.
	variant string
	run     func() ([]reading, error)
}

func (t turn) title() string {
	return strings.TrimSuffix(t.contender.title+", "+t.variant, ", ")
}

// turnsOf gives each contender one turn.
func turnsOf(chosen []contender, variant string, run func(contender) ([]reading, error)) (turns []turn) {
	for _, s := range chosen {
		turns = append(turns, turn{s, variant, func() ([]reading, error) { return run(s) }})
	}
	return turns
}

// series is one figure of one turn, with a value for each round. It is empty if
// the turn was not run.
type series struct {
	turn
	figure *figure
	values []float64
}

// single is the series of a figure that is taken once, outside any rounds.
func single(s contender, f *figure, value float64) series {
	return series{turn{contender: s}, f, []float64{value}}
}

// results are a suite's series, in the order of its turns.
type results []series

// interleave takes every turn once a round, so that a slow spell of the machine
// falls on all of them, and starts each round with the next turn. It prints the
// figures under the heading.
func (b *bench) interleave(ctx context.Context, heading string, turns []turn) (results, error) {
	if len(turns) == 0 {
		return nil, nil
	}
	log.Print(heading)
	readings := make([][]reading, len(turns))
	for round := range b.rounds {
		for n := range turns {
			i := (round + n) % len(turns)
			got, err := turns[i].run()
			if err != nil || ctx.Err() != nil {
				return nil, fmt.Errorf("%s: %w", turns[i].title(), cmp.Or(err, ctx.Err()))
			}
			readings[i] = append(readings[i], got...)
			if len(got) > 0 {
				log.Printf("  round %d of %d: %s: %s %s", round+1, b.rounds, turns[i].title(), got[0].figure.name, got[0].figure.format(got[0].value))
			}
		}
	}
	var all results
	for i, t := range turns {
		first := len(all)
		for _, r := range readings[i] {
			at := slices.IndexFunc(all[first:], func(s series) bool { return s.figure == r.figure })
			if at < 0 {
				at, all = len(all)-first, append(all, series{turn: t, figure: r.figure})
			}
			all[first+at].values = append(all[first+at].values, r.value)
		}
	}
	fmt.Printf("\n%s\n\n", heading)
	return all, all.print(os.Stdout)
}

func (r results) of(s contender, variant string, f *figure) series {
	for _, found := range r {
		if found.contender == s && found.variant == variant && found.figure == f {
			return found
		}
	}
	return series{turn: turn{contender: s, variant: variant}, figure: f}
}

// bestPeer returns the series of the peer's variant that has the best median.
func (r results) bestPeer(f *figure) (best series) {
	for _, s := range r {
		if s.contender.isPeer() && s.figure == f && (best.values == nil || median(s.values) > median(best.values) == f.higherIsBetter) {
			best = s
		}
	}
	return best
}

// print gives each turn a row and each figure a column. Only the first column
// has ranges, or the table would not fit a terminal.
func (r results) print(w io.Writer) error {
	var figures []*figure
	tw := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, s := range r {
		if !slices.Contains(figures, s.figure) {
			figures = append(figures, s.figure)
			fmt.Fprint(tw, "\t", s.figure.name)
		}
	}
	for _, row := range slices.CompactFunc(slices.Clone(r), func(a, b series) bool { return a.title() == b.title() }) {
		fmt.Fprint(tw, "\n", row.title())
		for i, f := range figures {
			values := r.of(row.contender, row.variant, f).values
			if i > 0 && values != nil {
				values = []float64{median(values)}
			}
			fmt.Fprint(tw, "\t", spread(values, f.format))
		}
	}
	fmt.Fprint(tw, "\n\n")
	return tw.Flush()
}
