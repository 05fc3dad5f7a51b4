package schedule

import (
	"fmt"
	"strings"
	"time"
)

// days is a set of weekdays, with Monday as bit 0.
type days uint8

const (
	weekdays days = 0b0011111
	weekend  days = 0b1100000
	daily         = weekdays | weekend
)

func (ds days) has(d int) bool { return ds&(1<<d) != 0 }

func dayName(d int) string { return time.Weekday((d + 1) % 7).String() }

// parseDays reads a day, a range of days, or a word for several.
func parseDays(word string) (days, error) {
	switch strings.ToLower(word) {
	case "daily", "everyday":
		return daily, nil
	case "weekday", "weekdays":
		return weekdays, nil
	case "weekend", "weekends":
		return weekend, nil
	}
	from, to, isRange := strings.Cut(word, "-")
	if !isRange {
		to = from
	}
	first, last := findDay(from), findDay(to)
	switch {
	case (first < 0 || last < 0) && strings.Contains(word, "/") && !isRange:
		return 0, fmt.Errorf("%.40q is not a day: put commas between days, and TZ= before a time zone", word)
	case first < 0 || last < 0:
		return 0, fmt.Errorf("%.40q is not a day or a range of days: use Mon to Sun, daily, weekdays or weekends", word)
	case isRange && first == last:
		return 0, fmt.Errorf("%q could be one day or the whole week: write %.3s or daily", word, dayName(first))
	}
	ds := days(1) << last
	for d := first; d != last; d = (d + 1) % 7 {
		ds |= 1 << d
	}
	return ds, nil
}

// findDay returns the day whose name starts with s, or -1. Two letters tell
// the days apart. A final "s" or "." is allowed, as in "Mondays" and "Weds.".
func findDay(s string) int {
	s = strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(s), "."), "s")
	for d := range 7 {
		if len(s) >= 2 && strings.HasPrefix(strings.ToLower(dayName(d)), s) {
			return d
		}
	}
	return -1
}

// String writes three or more days in a row as a range.
func (ds days) String() string {
	if ds == daily {
		return "daily"
	}
	var parts []string
	for first := range 7 {
		if !ds.has(first) || ds.has((first+6)%7) {
			continue
		}
		n := 1
		for ds.has((first + n) % 7) {
			n++
		}
		part, last := dayName(first)[:3], dayName(first + n - 1)[:3]
		if n == 2 {
			part += "," + last
		} else if n > 2 {
			part += "-" + last
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ",")
}
