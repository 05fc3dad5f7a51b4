package main

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
	"time"
)

// The targets, which are set for targetConnections.
const (
	targetConnections = 64
	targetRatio       = 4
	targetRSS         = 100e6
	// targetRulesCost is the share of the rate that ten rules may take.
	targetRulesCost = 1.0 / 3
)

// printIngest prints the figures, and a verdict on each target.
func printIngest(w io.Writer, results []series, connections int) {
	peerRate := rateOf(results, func(s subject) bool { return s == peer })

	tw := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	defer tw.Flush()
	fmt.Fprintln(tw, "Subject\tper second\tmin–max\tp50\tp99\tpeak RSS\tto the peer")
	for _, r := range results {
		fmt.Fprintf(tw, "%s\t%.0f\t%.0f–%.0f\t%s\t%s\t%s\t%s\n",
			r.subject.title, median(r.rates), slices.Min(r.rates), slices.Max(r.rates),
			milliseconds(median(r.p50s)), milliseconds(median(r.p99s)),
			megabytes(r.peakRSS), ratio(median(r.rates), peerRate))
	}
	fmt.Fprintln(tw, "\nRates and latencies are medians of the rounds. RSS is the worst round's, and leaves out PostgreSQL.")

	if connections != targetConnections {
		fmt.Fprintf(tw, "The targets are judged only at %d connections.\n", targetConnections)
		return
	}
	fmt.Fprintln(tw)
	for _, r := range results {
		if !r.subject.product {
			continue
		}
		rate := median(r.rates)
		if r.subject.rules {
			plain := rateOf(results, func(s subject) bool { return s.product && !s.rules && s.postgres == r.subject.postgres })
			fmt.Fprintf(tw, "%s\tover two thirds of the rate with none\t%s\t%s\n", r.subject.title,
				ratio(rate, plain), verdict(plain > 0, rate > (1-targetRulesCost)*plain))
		} else {
			fmt.Fprintf(tw, "%s\tat least %d times the peer\t%s\t%s\n", r.subject.title,
				targetRatio, ratio(rate, peerRate), verdict(peerRate > 0, rate >= targetRatio*peerRate))
		}
		fmt.Fprintf(tw, "%s\tserver under %.0f MB\t%s\t%s\n", r.subject.title,
			targetRSS/1e6, megabytes(r.peakRSS), verdict(r.peakRSS > 0, r.peakRSS < targetRSS))
	}
}

// rateOf returns the median rate of the subject that is meant, or 0 if it did not run.
func rateOf(results []series, meant func(subject) bool) float64 {
	for _, r := range results {
		if meant(r.subject) {
			return median(r.rates)
		}
	}
	return 0
}

func verdict(measured, met bool) string {
	switch {
	case !measured:
		return "not measured"
	case met:
		return "met"
	default:
		return "MISSED"
	}
}

func median[T float64 | time.Duration](values []T) T {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func ratio(rate, base float64) string {
	if base == 0 {
		return "-"
	}
	return fmt.Sprintf("%.2f×", rate/base)
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.2f ms", d.Seconds()*1e3) }

func megabytes(n int64) string {
	if n == 0 {
		return "-"
	}
	return fmt.Sprintf("%.1f MB", float64(n)/1e6)
}
