package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
)

const (
	// shortening divides the time of each run, as there are sixteen in a round.
	shortening = 4
	noSubject  = "no subject"
	// endless is more subjects than any run sends, and still fits a stamp.
	endless = 80_000_000
	// mostOvertaken is the share of deliveries that may be dropped as older. That
	// costs less than superseding, and befalls only those in flight when the time rises.
	mostOvertaken = 0.1
)

// subjectSpread is how many subjects the deliveries go round.
type subjectSpread struct {
	name, variant string
	subjects      int
}

var spreads = []subjectSpread{
	{"new", "each a new subject", endless},
	{"thousand", "1,000 subjects", stampsPerSecond},
	{"one", "one subject", 1},
}

var overtaken = &figure{"dropped as older", inPercent, false}

// scheduledIngest is a way to ingest with subjects, and the way without that it is compared with.
type scheduledIngest struct {
	path             string
	target           float64
	rules, baseRules json.RawMessage
	// first is true, in SQL, of one todo for each subject after a run, and rest of all the others.
	first, rest string
}

var (
	plainIngest = scheduledIngest{
		path: "Ingest with subjects", target: 0.9,
		first: "state = 'pending'", rest: "state = 'waiting' AND cause = 'subject'",
	}
	debouncedIngest = scheduledIngest{
		path: "Ingest with debounce", target: 0.7,
		rules: pullRequestRule(`,"debounce":"1h"`), baseRules: pullRequestRule(""),
		first: "state = 'waiting' AND cause = 'debounce' AND happened_at IS NOT NULL", rest: "state = 'canceled' AND cause = 'superseded'",
	}
)

func pullRequestRule(more string) json.RawMessage {
	return json.RawMessage(`{"rules":[{"expr":".kind == \"pull_request\"","action":{"queue":"inbox"` + more + `}}],"default_action":{"drop":true}}`)
}

// measure stamps the deliveries that have no subject too, so that the senders cost the same.
func (in scheduledIngest) measure(ctx context.Context, b *bench, c *corpus) error {
	l := b.load
	l.warmUp, l.duration = l.warmUp/shortening, l.duration/shortening
	base := c.withoutSubjects().over(endless)
	var turns []turn
	for _, s := range b.products() {
		turns = append(turns, turn{s, noSubject, func() ([]reading, error) { return in.once(ctx, b, s, l, plan{corpus: base, rules: in.baseRules}) }})
		for _, over := range b.spreads {
			turns = append(turns, turn{s, over.variant, func() ([]reading, error) {
				return in.once(ctx, b, s, l, plan{corpus: c.over(over.subjects), rules: in.rules})
			}})
		}
	}
	r, err := b.interleave(ctx, fmt.Sprintf("%s, %d in flight for %s: %s", in.path, l.connections, l.duration, c), turns)
	for _, over := range b.spreads {
		for _, s := range b.products() {
			b.compare(in.path+", "+over.variant, r.of(s, over.variant, rate), r.of(s, noSubject, rate), in.target)
		}
	}
	return err
}

func (in scheduledIngest) once(ctx context.Context, b *bench, s contender, l load, p plan) (got []reading, err error) {
	p.endpoints = 1
	p.stopped = func(srv *server, queued int) error {
		if p.corpus.subjectless {
			return srv.stored.expect(ctx, queued, "state = 'pending'")
		}
		return in.check(ctx, srv.stored, queued, min(queued, p.corpus.spread))
	}
	err = b.withServer(ctx, s, p, func(srv *server) (acknowledged int, err error) {
		if got, acknowledged, err = b.ingest(ctx, srv, l); err != nil || p.rules == nil {
			return acknowledged, err
		}
		dropped, err := srv.stored.beside("events").count(ctx, "disposition = 'dropped'")
		share := float64(dropped) / float64(acknowledged)
		if err == nil && share > mostOvertaken {
			err = fmt.Errorf("%d of %d deliveries were dropped, so the rate is not that of superseding", dropped, acknowledged)
		}
		got = slices.Concat(got, ifKnown(overtaken, share))
		return acknowledged - dropped, err
	})
	return got, err
}

// check fails unless exactly one todo of each subject is first.
func (in scheduledIngest) check(ctx context.Context, todos *table, queued, subjects int) error {
	distinct, err := todos.number(ctx, "SELECT count(DISTINCT subject) FROM todos WHERE "+in.first)
	if err != nil {
		return err
	}
	if distinct != subjects {
		return fmt.Errorf("%d subjects were sent, but %d have a todo where %s", subjects, distinct, in.first)
	}
	return todos.expect(ctx, queued-subjects, in.rest)
}
