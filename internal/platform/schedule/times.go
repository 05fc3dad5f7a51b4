package schedule

import (
	"fmt"
	"time"
)

// shownRuns is how many times Upcoming gives.
const shownRuns = 3

// Times is a set of local times that recur.
type Times struct {
	text  string
	zone  *time.Location
	times interface{ after(time.Time) time.Time }
}

// ParseTimes parses weekly times such as "TZ=America/New_York Mon-Fri 09:00,17:00", or a
// cron line. An error names the cause and shows valid times, but names no field.
func ParseTimes(s string) (*Times, error) {
	if isCron(zoneRE.ReplaceAllString(plain(s), "")) && len(s) <= maxBytes {
		times, err := readCron(s)
		if err != nil {
			return nil, fmt.Errorf("%w; a valid example is %q", err, cronExample)
		}
		return times, nil
	}
	p, err := parse(s, timesKind)
	if err != nil {
		return nil, err
	}
	weekly := marks{zone: p.zone}
	for m := range week {
		if p.set.has(m) {
			weekly.at = append(weekly.at, m)
		}
	}
	return &Times{text: p.text, zone: p.zone, times: weekly}, nil
}

// String returns the canonical form, which parses to the same times.
func (t *Times) String() string { return t.text }

// Zone is the one that the times are in.
func (t *Times) Zone() *time.Location { return t.zone }

// Next returns the first scheduled instant strictly after the given one, in
// UTC. Times that daylight saving moves onto the same instant count as one.
func (t *Times) Next(after time.Time) time.Time { return t.times.after(after) }

// Upcoming returns the time that is due next, and the two after it.
func (t *Times) Upcoming(next time.Time) []time.Time {
	runs := []time.Time{next}
	for len(runs) < shownRuns {
		runs = append(runs, t.Next(runs[len(runs)-1]))
	}
	return runs
}

// NextSince is Next after both a time that has been served and now. So a clock
// that was set back, or another replica's slower one, makes no time come twice.
func (t *Times) NextSince(served, now time.Time) time.Time {
	if now.Before(served) {
		return t.Next(served)
	}
	return t.Next(now)
}
