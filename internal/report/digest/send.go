package digest

import (
	"context"
	"reflect"
	"time"

	"github.com/switchboard/switchboard/internal/alert/sink"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/schedule"
)

const (
	// SweepEvery is how often Sweep should run.
	SweepEvery   = time.Second
	cairnTimeout = 20 * time.Second
	// lease outlasts every section's timeout and Cairn's. It is how long a crash delays a digest.
	lease = 2 * time.Minute
	// maxAtOnce bounds the reports that one Sweep takes on.
	maxAtOnce = 100

	outcomeSent   = "sent"
	outcomeQuiet  = "quiet"
	outcomeNoSink = "no_sink"
)

// Sweep starts on the digests that are due, each by itself, so that a Cairn
// that hangs delays no other. Every replica may run it.
func (s *Digests) Sweep(ctx context.Context) error {
	const due = `FROM digests WHERE next_at <= $1 AND COALESCE(busy_until, 0) <= $1`
	now := db.Now(s.Clock)
	some, err := db.Value[bool](ctx, s.DB, `SELECT EXISTS (SELECT 1 `+due+`)`, now)
	if err != nil || !some {
		return err
	}
	return s.DB.Tx(ctx, func(tx *db.Tx) error {
		ids, err := db.Values[string](ctx, tx, `UPDATE digests SET busy_until = $2
			WHERE id IN (SELECT id `+due+` ORDER BY next_at LIMIT $3 FOR UPDATE SKIP LOCKED) RETURNING id`, now, now.Add(lease), maxAtOnce)
		for _, digestID := range ids {
			tx.AfterCommit(func() {
				s.metrics.busy.Inc()
				s.running.Go(func() { s.run(digestID) })
			})
		}
		return err
	})
}

func (s *Digests) run(digestID string) {
	defer s.metrics.busy.Dec()
	err := s.send(s.life, digestID)
	switch {
	case s.life.Err() != nil: // whoever runs next need not sit out the lease
		_, _ = s.DB.Exec(context.WithoutCancel(s.life), `UPDATE digests SET busy_until = NULL WHERE id = $1`, digestID)
	case err != nil:
		s.Log.Error("cannot send a digest; it is tried again in two minutes", "digest", digestID, "error", err)
	}
}

// send makes one report for all the scheduled times that have passed.
func (s *Digests) send(ctx context.Context, digestID string) error {
	r, err := db.One(ctx, s.DB, (*row).fields, selectDigests+`WHERE id = $1 AND next_at <= $2`, digestID, s.Clock.Now())
	if err != nil {
		return db.Or(err, nil)
	}
	rep, err := s.build(ctx, r)
	if err != nil {
		return err
	}
	run := Run{At: rep.at, Outcome: outcomeSent}
	if r.SkipWhenQuiet && rep.quiet() {
		run.Outcome = outcomeQuiet
	} else if r.CairnConnection != "" {
		run.CairnURL, run.CairnError = s.publish(ctx, r, rep)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return s.DB.Tx(ctx, func(tx *db.Tx) error { return s.conclude(ctx, tx, r, rep, run) })
}

// conclude puts a report in the outbox and moves the digest on, or does neither.
// busy_until only avoids building a report twice. The check under the row's lock is what stops it being sent twice.
func (s *Digests) conclude(ctx context.Context, tx *db.Tx, built row, rep *report, run Run) error {
	r, err := db.One(ctx, tx, (*row).fields, selectDigests+`WHERE id = $1 FOR UPDATE`, built.ID)
	if err != nil || !reflect.DeepEqual(r.LastRun, built.LastRun) {
		return db.Or(err, nil)
	}
	times, err := schedule.ParseTimes(r.Schedule)
	if err != nil {
		return err
	}
	if run.Outcome == outcomeSent {
		message := rep.message(run.CairnURL)
		if run.CairnError != "" {
			message.Footer = "Cairn did not take this digest (" + run.CairnError + ").\n" + message.Footer
		}
		message.Sinks = r.Sinks
		sinks, err := s.Outbox.RaiseDigest(ctx, tx, message)
		if err != nil {
			return err
		}
		if sinks == 0 && run.CairnURL == "" {
			run.Outcome = outcomeNoSink
		}
	}
	if run.Outcome != outcomeNoSink {
		r.marks = rep.marks
	}
	tx.Exec(`UPDATE digests SET next_at = $2, busy_until = NULL, marks = $3, last_run = $4 WHERE id = $1`,
		r.ID, times.NextSince(built.nextAt, rep.at), db.JSON(&r.marks), db.JSON(&run))
	tx.AfterCommit(s.metrics.runs.WithLabelValues(run.Outcome).Inc)
	return nil
}

// publish uploads the report to Cairn. It tries once, so that an outage there does not delay the sinks.
func (s *Digests) publish(ctx context.Context, r row, rep *report) (link, failure string) {
	c, err := s.Connections.Open(ctx, s.DB, r.ownerID, r.CairnConnection)
	if err != nil {
		return "", string(fault.Public(s.Log, "digest", err).Code)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer s.Clock.AfterFunc(cairnTimeout, cancel).Stop()
	link, result := sink.Publish(ctx, s.Client, c.Account, sink.Artifact{
		Title: "Switchboard digest " + r.Name + ", " + rep.at.In(rep.zone).Format("2006-01-02 15:04"), Markdown: rep.markdown(), TTL: r.ttl,
	})
	if link == "" {
		s.metrics.cairnFailures.Inc()
	}
	return link, result.Class
}

// Close leaves the reports under way to the next server. Call it once Sweep has returned.
func (s *Digests) Close() {
	s.end()
	s.running.Wait()
}

// Prune forgets the deaths before the cutoff that every digest has reported.
func (s *Digests) Prune(ctx context.Context, cutoff time.Time) error {
	// A digest that is further behind than this is ignored, or it would keep deaths for ever.
	floor := cutoff.Add(-longestGap)
	all, err := db.All(ctx, s.DB, func(m *marks) []any { return []any{db.JSON(m)} }, `SELECT marks FROM digests`)
	if err != nil {
		return err
	}
	for _, m := range all {
		if settled := m.Deaths.Settled; settled.Before(cutoff) && settled.After(floor) {
			cutoff = settled
		}
	}
	return s.Queue.PruneDeaths(ctx, cutoff)
}

// longestGap is how long past the retention an unreported death is kept.
const longestGap = 365 * 24 * time.Hour
