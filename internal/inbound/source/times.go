package source

import (
	"strconv"
	"strings"
	"time"
)

// timeLayouts are RFC 3339 and GitLab's two older forms.
var timeLayouts = []string{time.RFC3339, "2006-01-02 15:04:05 UTC", "2006-01-02 15:04:05 -0700"}

// timeOf reads a sender's time, as a date or as seconds since 1970, to the
// microsecond that a database keeps. It returns the zero time for anything else,
// and for the years 1 and 1970, by which senders mean never.
func timeOf(s string) time.Time {
	t := parseTime(s).UTC()
	if t.Year() <= 1970 || t.Year() > 9999 {
		return time.Time{}
	}
	return t.Truncate(time.Microsecond)
}

func parseTime(s string) time.Time {
	if strings.Contains(s, ":") {
		for _, layout := range timeLayouts {
			if t, err := time.Parse(layout, s); err == nil {
				return t
			}
		}
	}
	if s == "" || len(s) > len("1700000000.000000000") {
		return time.Time{}
	}
	// A float would lose the last digit of Slack's microseconds.
	whole, fraction, _ := strings.Cut(s, ".")
	seconds, badWhole := strconv.ParseUint(whole, 10, 40)
	micros, badFraction := strconv.ParseUint((fraction + "000000")[:6], 10, 20)
	if badWhole != nil || badFraction != nil {
		return time.Time{}
	}
	return time.Unix(int64(seconds), int64(micros)*int64(time.Microsecond))
}
