package cli

import (
	"errors"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/platform/duration"
)

var errMoment = errors.New("must be a length of time such as 2h, or a time such as 17:30, 'tomorrow 9am', '2030-01-31 09:00' or 2030-01-31T09:00:00Z")

// parseMoment reads a time as people type it, in now's zone unless it has its
// own. A time of day with no date is the next one, and a date alone is its start.
func parseMoment(written string, now time.Time) (time.Time, error) {
	written = strings.ToUpper(strings.Join(strings.Fields(written), " "))
	if length, err := duration.Parse(strings.TrimPrefix(strings.TrimPrefix(written, "IN "), "+")); err == nil {
		return now.Add(length), nil
	}
	if written == "" {
		return time.Time{}, errMoment
	}
	for _, date := range []time.Time{now, now.AddDate(0, 0, 1)} {
		if at, ok := parseDated(date.Format(time.DateOnly)+" "+written, now.Location()); ok && at.After(now) {
			return at, nil
		}
	}
	days := strings.NewReplacer("TODAY", now.Format(time.DateOnly), "TOMORROW", now.AddDate(0, 0, 1).Format(time.DateOnly), " AT ", " ")
	if at, ok := parseDated(days.Replace(written), now.Location()); ok {
		return at, nil
	}
	return time.Time{}, errMoment
}

func parseDated(written string, zone *time.Location) (time.Time, bool) {
	written = strings.NewReplacer("UTC", "Z", "T", "", " ", "").Replace(written)
	for _, clock := range []string{"", "15:04", "15:04:05", "3PM", "3:04PM"} {
		for _, offset := range []string{"", "Z07:00", "Z0700"} {
			if clock == "" && offset != "" {
				continue
			}
			if at, err := time.ParseInLocation(time.DateOnly+clock+offset, written, zone); err == nil {
				return at, true
			}
		}
	}
	return time.Time{}, false
}
