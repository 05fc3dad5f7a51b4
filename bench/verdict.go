package main

import (
	"cmp"
	"fmt"
	"io"
	"text/tabwriter"
)

// verdict sets a series against its target.
type verdict struct {
	path string
	series
	// base is what the series is divided by. It has no figure if the target is absolute.
	base series
	// target is the least or the most that the median may be, as the figure has it.
	target float64
}

// require adds a verdict on a figure itself.
func (b *bench) require(path string, s series, target float64) {
	if s.values != nil {
		b.verdicts = append(b.verdicts, verdict{path: path, series: s, target: target})
	}
}

// compare adds a verdict on the ratio of s to base, if both were measured. The
// last rounds of s may be missing.
func (b *bench) compare(path string, s, base series, target float64) {
	if s.values != nil && len(s.values) <= len(base.values) {
		b.verdicts = append(b.verdicts, verdict{path, s, base, target})
	}
}

// ratios are taken within each round, whose runs met the same machine.
func (v verdict) ratios() (ratios []float64) {
	for round := range min(len(v.values), len(v.base.values)) {
		ratios = append(ratios, v.values[round]/v.base.values[round])
	}
	return ratios
}

func (v verdict) met() bool {
	values := v.values
	if v.base.figure != nil {
		values = v.ratios()
	}
	if v.figure.higherIsBetter {
		return median(values) >= v.target
	}
	return median(values) <= v.target
}

func printVerdicts(w io.Writer, verdicts []verdict) error {
	tw := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(tw, "Path\tDatabase\tFigure\t\tRatio (min–max)\tTo\tTarget\t")
	for _, v := range verdicts {
		value, against, target := spread(v.values, v.figure.format), "-", v.figure.format(v.target)
		if v.base.figure != nil {
			value, against, target = v.figure.format(median(v.values)), cmp.Or(v.base.variant, v.base.contender.title), asRatio(v.target)
		}
		bound, outcome := "≤", "MISSED"
		if v.figure.higherIsBetter {
			bound = "≥"
		}
		if v.met() {
			outcome = "met"
		}
		fmt.Fprintf(tw, "%s\t%s\t%s\t%s\t%s\t%s\t%s %s\t%s\n",
			v.path, v.contender.database(), v.figure.name, value, spread(v.ratios(), asRatio), against, bound, target, outcome)
	}
	return tw.Flush()
}
