package main

import (
	"bytes"
	"encoding/xml"
	"slices"
	"strings"
	"testing"
)

func roundsOf(s contender, f *figure, values ...float64) series {
	return series{turn{contender: s}, f, values}
}

func TestVerdicts(t *testing.T) {
	r := results{
		roundsOf(defaultPeer, rate, 10, 10, 10), roundsOf(defaultPeer, p99, 1, 1, 1),
		roundsOf(tunedPeer, rate, 100, 200, 300), roundsOf(tunedPeer, p99, 8, 8, 8),
		roundsOf(contender{name: "limit"}, rate, 9000, 9000, 9000),
	}
	var b bench
	// The medians' ratio is 2.5, but two of the three rounds are under 2.
	b.compare("paired", roundsOf(onSQLite, rate, 600, 300, 500), r.bestPeer(rate), 2)
	b.compare("enough", roundsOf(onSQLite, rate, 200, 400, 300), r.bestPeer(rate), 2)
	b.compare("best", roundsOf(onSQLite, p99, 2, 2, 2), r.bestPeer(p99), 0.5)
	b.require("small", roundsOf(onPostgres, peakMemory, 1e6, 2e6, 9e6), 5e6)
	b.compare("no peer", roundsOf(onSQLite, p50, 1, 1, 1), r.bestPeer(p50), 1)

	var table strings.Builder
	if err := printVerdicts(&table, b.verdicts); err != nil {
		t.Fatal(err)
	}
	var got []string
	for line := range strings.Lines(table.String()) {
		got = append(got, strings.Join(strings.Fields(line), " "))
	}
	want := []string{
		"paired SQLite rate 500/s 1.67× (1.50–6.00) River, tuned ≥ 2.00× MISSED",
		"enough SQLite rate 300/s 2.00× (1.00–2.00) River, tuned ≥ 2.00× met",
		"best SQLite p99 2000.00 ms 2.00× River, defaults ≤ 0.50× MISSED",
		"small PostgreSQL peak memory 2.0 MB (1.0–9.0) - - ≤ 5.0 MB met",
	}
	if !slices.Equal(got[1:], want) {
		t.Errorf("got\n%s\nwant\n%s", table.String(), strings.Join(want, "\n"))
	}

	svg, err := chart(b.verdicts)
	if err == nil {
		err = xml.Unmarshal(svg, &struct{}{})
	}
	if err != nil || !bytes.Contains(svg, []byte(">0.5×</text>")) || bytes.Contains(svg, []byte("small")) {
		t.Errorf("the chart must show a slower p99 below 1, and only ratios to the peer: %v\n%s", err, svg)
	}
}

func TestEachRoundStartsWithTheNextTurn(t *testing.T) {
	var order []contender
	b := bench{options: options{rounds: 2}}
	r, err := b.interleave(t.Context(), t.Name(), turnsOf([]contender{onSQLite, tunedPeer}, "", func(s contender) ([]reading, error) {
		order = append(order, s)
		return []reading{{rate, float64(len(order))}}, nil
	}))
	if got := r.of(onSQLite, "", rate).values; err != nil || !slices.Equal(got, []float64{1, 4}) {
		t.Errorf("the first contender had the runs %v, want 1 and 4: %v", got, err)
	}
}
