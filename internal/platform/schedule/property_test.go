package schedule

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// TestMain makes a plain run quick and repeatable. For a deeper one, pass
// -rapid.seed=0 -rapid.checks=500.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "8")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

var zoneNames = []string{
	"Europe/Berlin", "America/New_York", "Australia/Lord_Howe", "America/Santiago", "America/Havana",
	"Pacific/Apia", "Europe/Dublin", "Africa/Casablanca", "Africa/Cairo", "America/St_Johns", "America/Nuuk",
	"America/Sao_Paulo", "Antarctica/Troll", "Asia/Tehran", "Asia/Kathmandu", "Pacific/Chatham",
	"Pacific/Kiritimati", "Pacific/Pago_Pago", "UTC",
}

// rule is one drawn clause. The oracle reads rules, never the parser's output.
type rule struct {
	days          []time.Weekday
	start, length int // minutes
}

// covers takes a clock's reading in minutes since 1970, which began on a Thursday.
func (r rule) covers(wall int) bool {
	since := (wall - r.start) % day
	return since < r.length && slices.Contains(r.days, (time.Thursday+time.Weekday((wall-since)/day))%7)
}

// scene is a schedule, and a stretch of time around a change of its zone's offset.
type scene struct {
	text  string
	rules []rule
	zone  *time.Location
	from  time.Time
}

const (
	lead   = 2 * day       // minutes of a scene before the change
	length = lead + 3*week // enough for the edge that follows a skipped one
)

func (s scene) minute(i int) time.Time { return s.from.Add(time.Duration(i) * time.Minute) }

func wallClock(t time.Time, zone *time.Location) time.Time {
	_, offset := t.In(zone).Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// changes lists the last minute before each change of offset in a year.
func changes(zone *time.Location, year int) (found []time.Time) {
	changed := func(t time.Time, d time.Duration) bool {
		return wallClock(t.Add(d), zone).Sub(wallClock(t, zone)) != d
	}
	for t := time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC); t.Year() == year; t = t.Add(24 * time.Hour) {
		if changed(t, 24*time.Hour) {
			at := t
			for !changed(at, time.Minute) {
				at = at.Add(time.Minute)
			}
			found = append(found, at)
		}
	}
	return found
}

func drawScene(t *rapid.T, zone *time.Location, ranges bool) scene {
	// 1994 and 2011 have skipped days. Zone files give later years as a rule, not as a list.
	year := rapid.OneOf(rapid.SampledFrom([]int{2011, 1994}), rapid.IntRange(1990, 2050)).Draw(t, "year")
	found := changes(zone, year)
	if len(found) == 0 {
		found = append(found, time.Date(year, 12, 31, 0, 0, 0, 0, time.UTC))
	}
	change := rapid.SampledFrom(found).Draw(t, "change")
	s := scene{zone: zone, from: change.Add(-lead * time.Minute)}

	// Times picked evenly would seldom fall in a gap or on its ends.
	wall := wallClock(change, zone).Add(time.Minute)
	near := rapid.Map(rapid.IntRange(-6, 6), func(n int) int { return (wall.Hour()*60 + wall.Minute() + 15*n + day) % day })
	minute := rapid.OneOf(near, near, rapid.Just(0), rapid.IntRange(0, day-1))
	all := []time.Weekday{0, 1, 2, 3, 4, 5, 6}
	weekdays := rapid.OneOf(rapid.Just(all), rapid.SliceOfN(rapid.SampledFrom(all), 1, 5))

	var clauses []string
	for range rapid.IntRange(1, 4).Draw(t, "clauses") {
		r := rule{weekdays.Draw(t, "days"), minute.Draw(t, "start"), 1}
		item := clock(r.start)
		if ranges {
			end := minute.Draw(t, "end")
			if end == r.start {
				r.start, end = 0, day
			}
			r.length = (end-r.start+day-1)%day + 1
			item = clock(r.start) + "-" + clock(end)
		}
		s.rules = append(s.rules, r)
		clauses = append(clauses, strings.Trim(fmt.Sprint(r.days), "[]")+" "+item)
	}
	s.text = WithZone(strings.Join(clauses, "; "), zone.String())
	return s
}

// walk is the oracle. It watches the zone's clock minute by minute and visits
// each reading once, when the clock first reaches or passes it. For each minute
// it returns whether the latest reading is covered, and whether a new one was.
func (s scene) walk() (in, fired []bool) {
	in, fired = make([]bool, length), make([]bool, length)
	read := func(i int) int { return int(wallClock(s.minute(i), s.zone).Unix() / 60) }
	reached := read(0) - 1
	var now int
	var covered, steady bool
	for i := range length {
		// Looking up a zone is slow, so in an hour with no change the clock is only counted on.
		if now++; i%60 == 0 {
			now = read(i)
			steady = read(i+60) == now+60
		} else if !steady {
			now = read(i)
		}
		for reached < now {
			reached++
			covered = slices.ContainsFunc(s.rules, func(r rule) bool { return r.covers(reached) })
			fired[i] = fired[i] || covered
		}
		in[i] = covered
	}
	return in, fired
}

// probes calls check with minutes of the scene, all of those near the change,
// each as an instant somewhere within the minute and in some other location.
func (s scene) probes(t *rapid.T, check func(i int, at time.Time)) {
	within := rapid.SampledFrom([]time.Duration{0, 1, 30 * time.Second, time.Minute - 1}).Draw(t, "within")
	elsewhere := must(loadZone(rapid.SampledFrom(zoneNames).Draw(t, "location")))
	for i := range lead + 2*day {
		if i%37 == 0 || lead-150 < i && i < lead+150 {
			check(i, s.minute(i).Add(within).In(elsewhere))
		}
	}
}

// firstAfter returns the first minute after i that has the value, or zero.
func (s scene) firstAfter(i int, values []bool, value bool) time.Time {
	if n := slices.Index(values[i+1:], value); n >= 0 {
		return s.minute(i + 1 + n)
	}
	return time.Time{}
}

func inEveryZone(t *testing.T, ranges bool, property func(*rapid.T, scene)) {
	for _, name := range zoneNames {
		zone := must(time.LoadLocation(name))
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) { property(t, drawScene(t, zone, ranges)) }))
	}
}

func TestAtAgreesWithOracle(t *testing.T) {
	inEveryZone(t, true, func(t *rapid.T, s scene) {
		shift := must(ParseShift(s.text))
		roundTrip(t, ParseShift, shift)
		want, _ := s.walk()
		s.probes(t, func(i int, at time.Time) {
			wantEdge := s.firstAfter(i, want, !want[i])
			if in, edge := shift.At(at); in != want[i] || !edge.Equal(wantEdge) || edge.Location() != time.UTC {
				t.Fatalf("%s at %v: got %v until %v, want %v until %v", s.text, at, in, edge, want[i], wantEdge)
			}
		})
	})
}

func TestNextAgreesWithOracle(t *testing.T) {
	inEveryZone(t, false, func(t *rapid.T, s scene) {
		times := must(ParseTimes(s.text))
		roundTrip(t, ParseTimes, times)
		_, fired := s.walk()
		check := func(i int, at time.Time) {
			if got, want := times.Next(at), s.firstAfter(i, fired, true); !got.Equal(want) || got.Location() != time.UTC {
				t.Fatalf("%s after %v: got %v, want %v", s.text, at, got, want)
			}
		}
		s.probes(t, check)
		// Going from each instant to the next visits every one exactly once.
		for i := range lead + week {
			if fired[i] {
				check(i, s.minute(i))
			}
		}
	})
}
