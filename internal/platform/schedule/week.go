// Package schedule parses schedules and finds their instants. A Shift
// is made of ranges and Times of single times; one grammar serves both:
//
//	TZ=Europe/Berlin Mon-Fri 09:00-12:00,13:00-17:00; Sat 22:00-02:00
//	TZ=America/New_York Mon-Fri 09:00,17:00
//
// Times may also be five cron fields:
//
//	TZ=Europe/Berlin 30 3 1,15 * *
//
// A local time happens at the first instant at which the zone's clocks show it
// or a later time. So one that daylight saving skips happens right after the
// gap, and one that it repeats happens once, the first time.
//
// The package reads no clock, and parsed values are safe for concurrent use.
package schedule

import (
	"slices"
	"sort"
	"time"
)

// Lengths in minutes.
const (
	day  = 24 * 60
	week = 7 * day
)

// minutes is a set of the minutes of a week, counted from Monday 00:00.
type minutes [week]bool

// has wraps around, so that a range may run from Sunday into Monday.
func (m *minutes) has(minute int) bool { return m[(minute+week)%week] }

// marks are local times that recur every week.
type marks struct {
	zone *time.Location
	at   []int // minutes from Monday 00:00, ascending
}

// next returns the index and the instant of the first mark that happens after
// t. There must be a mark.
func (m marks) next(t time.Time) (int, time.Time) {
	local := t.In(m.zone)
	year, month, date := local.Date()
	weekday := (int(local.Weekday()) + 6) % 7
	monday := time.Date(year, month, date-weekday, 0, 0, 0, 0, time.UTC)

	// A mark up to what the clocks show has happened. So has a later one, if
	// the clocks showed it before they went back; hence the loop.
	n, _ := slices.BinarySearch(m.at, weekday*day+local.Hour()*60+local.Minute()+1)
	for ; ; n++ {
		i := n % len(m.at)
		wall := monday.Add(time.Duration(n/len(m.at)*week+m.at[i]) * time.Minute)
		if at := instant(wall, m.zone); at.After(t) {
			return i, at
		}
	}
}

func (m marks) after(t time.Time) time.Time {
	_, at := m.next(t)
	return at
}

// instant returns, in UTC, the first instant at which the zone's clocks show
// wall or later. wall is a clock reading, written as if it were UTC.
//
// It assumes at most one change of offset within a day either side of wall.
// time.Date can't do this job, since it may pick either side of a change, nor
// can Time.ZoneBounds, which also reports bounds where nothing changes.
func instant(wall time.Time, zone *time.Location) time.Time {
	offset := func(t time.Time) time.Duration {
		_, seconds := t.In(zone).Zone()
		return time.Duration(seconds) * time.Second
	}
	before, after := offset(wall.Add(-24*time.Hour)), offset(wall.Add(24*time.Hour))
	hi, lo := wall.Add(-before), wall.Add(-after)
	if offset(hi) == before {
		return hi
	}
	if offset(lo) == after {
		return lo
	}
	// The clocks jumped over wall, at some second between lo and hi.
	jump := sort.Search(int(hi.Sub(lo).Seconds()), func(s int) bool { return offset(lo.Add(time.Duration(s)*time.Second)) != before })
	return lo.Add(time.Duration(jump) * time.Second)
}
