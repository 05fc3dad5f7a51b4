package overview

import (
	"context"
	"time"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/work/queue"
)

const (
	weekDays = 7
	// weekRest is how often a busy agent's week is counted again, while someone is looking.
	weekRest = 5 * time.Minute
	// dayRuns bounds that count for each day. It is above the minutes in a day, so costs are whole.
	dayRuns = 10_000
)

// busyWeek is the week of an agent that has too many runs to count during a call.
type busyWeek struct {
	endpoint      endpoint.Endpoint
	days          []queue.Day
	asOf, askedAt time.Time
}

// week counts a small one at once, and leaves one of more than limit rows to CountWeeks.
func (s *Overviews) week(ctx context.Context, e endpoint.Endpoint, limit int) ([]queue.Day, error) {
	now := db.Now(s.Clock)
	if days, busy := s.countedWeek(e, now); busy {
		return days, nil
	}
	days, whole, err := s.Queue.Days(ctx, e, now, weekDays, limit)
	if err != nil || whole {
		return days, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.weeks[e.ID] = busyWeek{endpoint: e, askedAt: now}
	return nil, nil
}

// countedWeek also notes that someone is looking.
func (s *Overviews) countedWeek(e endpoint.Endpoint, now time.Time) (_ []queue.Day, busy bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w, busy := s.weeks[e.ID]
	if busy {
		w.endpoint, w.askedAt = e, now
		s.weeks[e.ID] = w
	}
	if now.Sub(w.asOf) > stale {
		return nil, busy
	}
	return w.days, busy
}

// CountWeeks brings the weeks of busy agents up to date, a day at a time so that no read is long.
func (s *Overviews) CountWeeks(ctx context.Context) error {
	now := db.Now(s.Clock)
	for _, e := range s.dueWeeks(now) {
		var week []queue.Day
		for back := weekDays - 1; back >= 0; back-- {
			day, _, err := s.Queue.Days(ctx, e, now.Add(-time.Duration(back)*queue.BudgetWindow), 1, dayRuns)
			if err != nil {
				return err
			}
			week = append(week, day...)
		}
		s.mu.Lock()
		s.weeks[e.ID] = busyWeek{e, week, now, now}
		s.mu.Unlock()
	}
	return nil
}

// dueWeeks also forgets those that nobody looks at any more.
func (s *Overviews) dueWeeks(now time.Time) (due []endpoint.Endpoint) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for endpointID, w := range s.weeks {
		switch {
		case now.Sub(w.askedAt) > stale:
			delete(s.weeks, endpointID)
		case w.askedAt.After(w.asOf) && now.Sub(w.asOf) >= weekRest:
			due = append(due, w.endpoint)
		}
	}
	return due
}
