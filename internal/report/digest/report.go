package digest

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/duration"
	"github.com/switchboard/switchboard/internal/platform/replica"
	"github.com/switchboard/switchboard/internal/platform/schedule"
	"github.com/switchboard/switchboard/internal/work/queue"
)

// sectionTimeout bounds each section's queries.
const sectionTimeout = 10 * time.Second

// report is what was found, in words. Both renderings are made from it.
type report struct {
	row
	link func(path string) string
	zone *time.Location
	// since and at are the ends of its period. A section that failed last time reaches further back.
	since, at time.Time
	// down is when, in that period, the server could take no deliveries.
	down replica.Downtimes

	// unavailable has an entry for each section that could not be measured.
	unavailable []entry
	queues      map[string]*queueFacts
	// others is every section but the queues', in order.
	others []entry
}

// entry is one line of a report.
type entry struct {
	// name is the owner's own or ours, and never a sender's.
	name, facts string
	attention   bool
	// path is on the board.
	path   string
	deaths []queue.Listed
}

// section measures one thing. It must not change the report unless it succeeds.
type section struct {
	key, title string
	measure    func(ctx context.Context, s *Digests, rep *report, since time.Time) error
}

// build returns an error only if it is called off: a failing query is part of the report.
func (s *Digests) build(ctx context.Context, r row) (*report, error) {
	times, err := schedule.ParseTimes(r.Schedule)
	if err != nil {
		return nil, err
	}
	defer s.building.Enter(r.ownerID)()
	defer prometheus.NewTimer(s.metrics.took).ObserveDuration()
	rep := &report{row: r, link: s.Outbox.BoardLinks(ctx, r.ownerID), zone: times.Zone(), at: db.Now(s.Clock), queues: map[string]*queueFacts{}}
	rep.marks.Since = map[string]time.Time{}
	for _, sec := range sections {
		// A section that is newer than the digest starts where the first one does.
		since := cmp.Or(r.marks.Since[sec.key], r.marks.Since[sections[0].key], r.CreatedAt.Add(-firstPeriod))
		if rep.since.IsZero() || since.Before(rep.since) {
			rep.since = since
		}
		rest := s.DB.Yield()
		why := s.measure(ctx, sec, rep, since)
		rest(ctx)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		} else if why != "" {
			s.metrics.unavailable.WithLabelValues(sec.key).Inc()
			rep.unavailable = append(rep.unavailable, entry{name: sec.title, facts: "unavailable (" + why + ")", attention: true})
			rep.marks.Since[sec.key] = since
		} else {
			rep.marks.Since[sec.key] = rep.at
		}
	}
	return rep, nil
}

// measure returns why the section is unavailable, or "".
func (s *Digests) measure(outer context.Context, sec section, rep *report, since time.Time) string {
	ctx, cancel := context.WithCancel(outer)
	defer cancel()
	defer s.Clock.AfterFunc(sectionTimeout, cancel).Stop()
	err := sec.measure(ctx, s, rep, since)
	switch {
	case err == nil:
		return ""
	case ctx.Err() != nil:
		return "its query timed out after " + duration.Format(sectionTimeout)
	default:
		s.Log.Error("a digest's section is unavailable", "digest", rep.ID, "section", sec.key, "error", err)
		return "its query failed; the server's log has the cause"
	}
}

func (rep *report) failed(title string) bool {
	return slices.ContainsFunc(rep.unavailable, func(e entry) bool { return e.name == title })
}

// covers reports whether the digest is about the queue.
func (rep *report) covers(queue string) bool {
	return len(rep.Queues) == 0 || slices.Contains(rep.Queues, queue)
}

// entries returns every line: what could not be measured, what needs attention, then the rest.
func (rep *report) entries() (urgent, calm []entry) {
	urgent = slices.Clone(rep.unavailable)
	for _, e := range append(rep.queueEntries(), rep.others...) {
		if e.attention {
			urgent = append(urgent, e)
		} else {
			calm = append(calm, e)
		}
	}
	return urgent, calm
}

func (rep *report) quiet() bool {
	urgent, _ := rep.entries()
	return len(urgent) == 0
}
