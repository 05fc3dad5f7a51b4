package overview

import (
	"context"
	"math"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/work/queue"
)

const (
	// Hours is how many a chart has.
	Hours = 24
	// inlineRows is the most todos that a call counts by the hour itself.
	inlineRows = 5000
	// A busy owner's present hour is counted again after shortestRest, or after
	// restFactor times as long as that took, and only while they are looking.
	shortestRest = 10 * time.Second
	restFactor   = 20
	// stale is when a count is too old to be shown.
	stale = 15 * time.Minute
)

// day is the todos made by queue and hour. It does not change once it is made.
type day struct {
	asOf   time.Time
	counts map[string]map[time.Time]int
}

func firstHour(now time.Time) time.Time { return now.Truncate(time.Hour).Add((1 - Hours) * time.Hour) }

// of returns nil if nothing has been counted.
func (d day) of(queue string) (hours []int) {
	for i := 0; i < Hours && !d.asOf.IsZero(); i++ {
		hours = append(hours, d.counts[queue][firstHour(d.asOf).Add(time.Duration(i)*time.Hour)])
	}
	return hours
}

type busyOwner struct {
	day                day
	queues             []queue.Depth
	askedAt, restUntil time.Time
}

// lastDay counts a small day at once, and leaves a large one to CountArrivals.
func (s *Overviews) lastDay(ctx context.Context, ownerID string, queues []queue.Depth) (day, error) {
	if d, busy := s.counted(ownerID, queues); busy {
		return d, nil
	}
	d, err := s.count(ctx, ownerID, queues, day{}, inlineRows)
	if err == nil && d.asOf.IsZero() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.busy[ownerID] = &busyOwner{queues: queues, askedAt: s.Clock.Now()}
	}
	return d, err
}

// counted also notes that the owner is looking.
func (s *Overviews) counted(ownerID string, queues []queue.Depth) (_ day, busy bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	b := s.busy[ownerID]
	if b == nil {
		return day{}, false
	}
	b.queues, b.askedAt = queues, s.Clock.Now()
	if s.Clock.Since(b.day.asOf) > stale {
		return day{}, true
	}
	return b.day, true
}

// count keeps the hours that had closed when before was counted. It returns the
// zero day if the rest hold more than limit todos.
func (s *Overviews) count(ctx context.Context, ownerID string, queues []queue.Depth, before day, limit int) (day, error) {
	d := day{db.Now(s.Clock), map[string]map[time.Time]int{}}
	first := firstHour(d.asOf)
	open := before.asOf.Add(-db.WriteTimeout).Truncate(time.Hour)
	if open.Before(first) {
		open = first
	}
	for _, q := range queues {
		found, err := s.Queue.Arrivals(ctx, ownerID, q.Queue, open, limit+1)
		if err != nil {
			return day{}, err
		}
		hours := map[time.Time]int{}
		for at, n := range before.counts[q.Queue] {
			if !at.Before(first) && at.Before(open) {
				hours[at] = n
			}
		}
		for _, a := range found {
			hours[a.At], limit = a.Count, limit-a.Count
		}
		d.counts[q.Queue] = hours
		if limit < 0 {
			return day{}, nil
		}
	}
	return d, nil
}

// CountArrivals brings the charts of busy owners up to date, if they have asked since the last time.
func (s *Overviews) CountArrivals(ctx context.Context) error {
	for ownerID, b := range s.due() {
		began := s.Clock.Now()
		d, err := s.count(ctx, ownerID, b.queues, b.day, math.MaxInt32-1)
		if err != nil {
			return err
		}
		rest := shortestRest
		if !b.day.asOf.IsZero() { // the first count is of the whole day, and says nothing of the next
			rest = max(rest, restFactor*s.Clock.Since(began))
		}
		s.mu.Lock()
		s.busy[ownerID].day, s.busy[ownerID].restUntil = d, s.Clock.Now().Add(rest)
		s.mu.Unlock()
	}
	return nil
}

// due also forgets those who have stopped looking.
func (s *Overviews) due() map[string]busyOwner {
	s.mu.Lock()
	defer s.mu.Unlock()
	due, now := map[string]busyOwner{}, s.Clock.Now()
	for ownerID, b := range s.busy {
		switch {
		case now.Sub(b.askedAt) > Hours*time.Hour:
			delete(s.busy, ownerID)
		case b.askedAt.After(b.day.asOf) && !now.Before(b.restUntil):
			due[ownerID] = *b
		}
	}
	return due
}
