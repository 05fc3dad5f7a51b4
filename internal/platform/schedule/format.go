package schedule

import (
	"fmt"
	"strings"
	"time"
)

// format writes the canonical form: the zone, then one clause for each group
// of days with the same times. It depends on the set alone, not on how it was typed.
func format(zone *time.Location, set *minutes, k kind) string {
	var lists [7]string
	for d := range lists {
		if k.ranges {
			lists[d] = strings.Join(rangesOn(set, d), ",")
		} else {
			lists[d] = strings.Join(timesOn(set, d), ",")
		}
	}
	var clauses []string
	var done days
	for d, list := range lists {
		if list == "" || done.has(d) {
			continue
		}
		var same days
		for other := range lists {
			if lists[other] == list {
				same |= 1 << other
			}
		}
		done |= same
		clauses = append(clauses, same.String()+" "+list)
	}
	return "TZ=" + zone.String() + " " + strings.Join(clauses, "; ")
}

func timesOn(set *minutes, d int) (times []string) {
	for m := range day {
		if set.has(d*day + m) {
			times = append(times, clock(m))
		}
	}
	return times
}

// rangesOn lists the ranges that start on day d. The grammar can't write a
// range of a day or more across midnight, so such a one is cut at each midnight.
func rangesOn(set *minutes, d int) (ranges []string) {
	midnight := d * day
	for m := midnight + overnight(set, midnight); m < midnight+day; m++ {
		if !set.has(m) {
			continue
		}
		start := m
		for m < midnight+day && set.has(m) {
			m++
		}
		end := m - midnight
		if end == day {
			if spill := overnight(set, m); spill > 0 {
				end = spill
			}
		}
		ranges = append(ranges, clock(start-midnight)+"-"+clock(end))
	}
	return ranges
}

// overnight returns how many minutes after this midnight belong to a range of
// the day before: none, unless a range shorter than a day crosses it.
func overnight(set *minutes, midnight int) int {
	before, after := 0, 0
	for before < day && set.has(midnight-before-1) {
		before++
	}
	for after < day && set.has(midnight+after) {
		after++
	}
	if before == 0 || before+after >= day {
		return 0
	}
	return after
}

func clock(minute int) string { return fmt.Sprintf("%02d:%02d", minute/60, minute%60) }
