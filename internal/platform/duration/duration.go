// Package duration reads lengths of time as people write them.
package duration

import (
	"cmp"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/platform/fault"
)

const (
	day     = 24 * time.Hour
	longest = 100 * 365 * day
)

var (
	term = regexp.MustCompile(`^\s*(\d+(?:\.\d+)?)\s*([a-z]+)`)

	units = map[string]time.Duration{
		"ms": time.Millisecond,
		"s":  time.Second, "sec": time.Second, "secs": time.Second, "second": time.Second, "seconds": time.Second,
		"m": time.Minute, "min": time.Minute, "mins": time.Minute, "minute": time.Minute, "minutes": time.Minute,
		"h": time.Hour, "hr": time.Hour, "hrs": time.Hour, "hour": time.Hour, "hours": time.Hour,
		"d": day, "day": day, "days": day,
		"w": 7 * day, "week": 7 * day, "weeks": 7 * day,
	}

	errForm = errors.New("must be a length of time with its unit, such as 90s, 12h or 30d, above zero and under 100 years")
)

// Parse reads "90s", "1h30m" or "30 days". A bare number is refused: 30 could
// be seconds or days.
func Parse(s string) (time.Duration, error) {
	var total float64
	for s = strings.ToLower(strings.TrimSpace(s)); s != ""; {
		m := term.FindStringSubmatch(s)
		if m == nil || units[m[2]] == 0 {
			return 0, errForm
		}
		n, _ := strconv.ParseFloat(m[1], 64) // out of range gives +Inf
		total += n * float64(units[m[2]])
		s = s[len(m[0]):]
	}
	if total < 1 || total > float64(longest) {
		return 0, errForm
	}
	return time.Duration(total), nil
}

// Field reads a length of time from the API, where a bare number is seconds. If
// s is empty it returns otherwise.
func Field(name, s string, otherwise time.Duration) (time.Duration, error) {
	if s == "" {
		return otherwise, nil
	}
	if strings.Trim(s, "0123456789") == "" {
		s += "s"
	}
	length, err := Parse(s)
	if err != nil {
		return 0, fault.Invalid(name, "%v", err)
	}
	return length, nil
}

// Format writes d as Parse reads it, such as "2h 10m", to the millisecond.
func Format(d time.Duration) string {
	var terms []string
	for _, unit := range []string{"d", "h", "m", "s", "ms"} {
		if n := d / units[unit]; n > 0 {
			terms, d = append(terms, strconv.FormatInt(int64(n), 10)+unit), d%units[unit]
		}
	}
	return cmp.Or(strings.Join(terms, " "), "1ms")
}

// Rough is Format for a person: to the second below ten minutes, then to the minute, and from two days to the hour.
func Rough(d time.Duration) string {
	switch {
	case d < 10*time.Minute:
		return Format(d.Round(time.Second))
	case d < 2*day:
		return Format(d.Round(time.Minute))
	}
	return Format(d.Round(time.Hour))
}

// Coarse is for a list, where Rough would be noise: to the minute below three hours,
// then to the hour, and from a week to the day.
func Coarse(d time.Duration) string {
	switch {
	case d < time.Minute:
		return "under 1m"
	case d < 3*time.Hour:
		return Format(d.Round(time.Minute))
	case d < 7*day:
		return Format(d.Round(time.Hour))
	}
	return Format(d.Round(day))
}
