package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"time"
)

const (
	targetWaiting = 100_000
	// targetSameTime leaves a tenth for noise.
	targetSameTime = 1.1
	timedClaims    = 150
	noneWaiting    = "none waiting"
)

// The median time of a claim and its completion.
var (
	otherSubjects = &figure{"on other subjects", inMilliseconds, false}
	thatSubject   = &figure{"on that subject", inMilliseconds, false}
)

// aheadOfSeeded puts deliveries about the busy subject before its seeded todos, which have no payload to claim.
var aheadOfSeeded = json.RawMessage(fmt.Sprintf(`{"rules":[{"expr":".payload.number == %d","action":{"queue":"q0","priority":"high"}}],"default_action":{"queue":"q0"}}`, firstNumber))

// waitingCase is a database, which is seeded once and keeps what each run adds.
type waitingCase struct {
	variant string
	history
}

func measureWaiting(ctx context.Context, b *bench, c *corpus) error {
	cases := []waitingCase{
		{noneWaiting, history{}},
		{fmt.Sprintf("%d behind one subject", b.waiting), history{behind: b.waiting}},
		{fmt.Sprintf("%d for later", b.waiting), history{later: b.waiting}},
	}
	for _, s := range b.products() {
		log.Printf("%s: seeding", s.title)
		err := b.withWaiting(ctx, s, c, cases, nil, func(turns []turn) error {
			r, err := b.interleave(ctx, fmt.Sprintf("A claim and its completion while todos wait, medians of %d: %s", timedClaims, c), turns)
			if b.waiting < targetWaiting {
				return err
			}
			for _, t := range turns[1:] {
				for _, f := range []*figure{otherSubjects, thatSubject} {
					b.compare("Claim and complete, "+t.variant, r.of(s, t.variant, f), r.of(s, noneWaiting, f), targetSameTime)
				}
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// withWaiting seeds a site for each case, and calls use while all are there, with a turn added for each.
func (b *bench) withWaiting(ctx context.Context, s contender, c *corpus, cases []waitingCase, turns []turn, use func([]turn) error) error {
	if len(cases) == 0 {
		return use(turns)
	}
	return b.withSite(ctx, s, func(at site) error {
		srv, err := b.startSwitchboard(ctx, at, plan{corpus: c.over(endless), endpoints: 1, queue: "q0", rules: aheadOfSeeded, manyClaims: true})
		if err != nil {
			return err
		}
		if err := srv.end(nil); err != nil {
			return err
		}
		h := cases[0].history
		h.endpoints, h.span, h.busySubject = 1, time.Hour, c.firstSubject()
		if err := h.seed(ctx, srv.stored); err != nil {
			return err
		}
		busy := *srv.deliveries
		busy.stamper = newStamper(c.over(1))
		srv.deliveries.stamper.sent.Add(1) // its first would be about the busy subject
		run := func() ([]reading, error) {
			got, err := b.resume(ctx, srv, func(ctx context.Context, srv *server) ([]reading, int, error) {
				const delivered = 2*timedClaims + 1
				before := b.usage(ctx, srv)
				got, err := timeClaimsBeside(ctx, srv, &busy)
				return append(got, b.usage(ctx, srv).since(before, delivered)...), delivered, err
			})
			if err != nil {
				return nil, err
			}
			// Had the seeded subject been another, its first todo would have been claimed before the new subjects'.
			return got, srv.stored.expect(ctx, h.behind+h.later, "state = 'waiting'")
		}
		return b.withWaiting(ctx, s, c, cases[1:], append(turns, turn{s, cases[0].variant, run}), use)
	})
}

// timeClaimsBeside works on the busy subject, and then on new ones while a todo of
// that subject runs. Those are younger than all that wait, and of the same priority.
func timeClaimsBeside(ctx context.Context, srv *server, busy *deliveries) ([]reading, error) {
	a, err := dialAgent(ctx, srv.addr, srv.endpoints[0])
	if err != nil {
		return nil, err
	}
	defer a.close()
	if err := busy.burst(ctx, 0, timedClaims+1); err != nil {
		return nil, err
	}
	onBusy, err := timeClaims(a)
	if err != nil {
		return nil, err
	}
	running, err := a.mustClaim(`{}`)
	if err != nil {
		return nil, err
	}
	if err := srv.deliveries.burst(ctx, 0, timedClaims); err != nil {
		return nil, err
	}
	onOthers, err := timeClaims(a)
	if err != nil {
		return nil, err
	}
	return []reading{{otherSubjects, onOthers.Seconds()}, {thatSubject, onBusy.Seconds()}}, a.end(running, "complete", "", "done")
}

func timeClaims(a *agent) (time.Duration, error) {
	times := make([]time.Duration, timedClaims)
	for i := range times {
		start := time.Now()
		l, err := a.mustClaim(`{}`)
		if err == nil {
			err = a.end(l, "complete", "", "done")
		}
		if err != nil {
			return 0, err
		}
		times[i] = time.Since(start)
	}
	return median(times), nil
}
