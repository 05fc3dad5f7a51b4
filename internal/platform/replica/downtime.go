package replica

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/duration"
)

// Downtime is a time in which no replica could take deliveries.
type Downtime struct {
	Since, Until time.Time
	// Ongoing is set if it has no end on record. Until is then the present.
	Ongoing bool
	// DiskFull is set if a server ran in it, and refused them for lack of disk.
	DiskFull bool
}

// Length is how long it lasted.
func (d Downtime) Length() time.Duration { return d.Until.Sub(d.Since) }

// In gives its times, as in "Mon 22 Mar 08:00 to 08:05 UTC".
func (d Downtime) In(zone *time.Location) string {
	const day = "Mon 2 Jan "
	since, until := d.Since.In(zone), d.Until.In(zone)
	end := until.Format("15:04 MST")
	if d.Ongoing {
		return since.Format(day+"15:04 MST") + " until now"
	} else if until.Format(time.DateOnly) != since.Format(time.DateOnly) {
		end = until.Format(day) + end
	}
	return since.Format(day+"15:04") + " to " + end
}

// Downtimes are in order, and do not overlap.
type Downtimes []Downtime

// String sums them up, as in "for 5m" or "3 times, for 2h 10m in all".
func (all Downtimes) String() string {
	var total time.Duration
	for _, d := range all {
		total += d.Length()
	}
	if len(all) == 1 {
		return "for " + duration.Rough(total)
	}
	return fmt.Sprintf("%d times, for %s in all", len(all), duration.Rough(total))
}

// In gives the times of the latest few.
func (all Downtimes) In(zone *time.Location) (times string) {
	const shown = 3
	for i, d := range all[max(len(all)-shown, 0):] {
		if i > 0 {
			times += ", "
		}
		times += "from " + d.In(zone)
		if d.DiskFull {
			times += " (its disk was full)"
		}
	}
	if len(all) > shown {
		return "most recently " + times
	}
	return times
}

const lastTakenBefore = `SELECT until FROM uptime WHERE until < $1 AND taking_since IS NOT NULL ORDER BY until DESC LIMIT 1`

// DowntimeAfter returns, whole, each downtime that reaches past a time and is longer than least.
// The record begins with the first start, and goes back about 30 days.
func DowntimeAfter(ctx context.Context, q db.Querier, after, now time.Time, least time.Duration) (Downtimes, error) {
	type run struct{ since, until time.Time }
	runs, err := db.All(ctx, q, func(r *run) []any { return []any{&r.since, &r.until} },
		`SELECT taking_since, until FROM uptime WHERE until >= COALESCE((`+lastTakenBefore+`), $1)`, after)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(runs, func(a, b run) int { return a.since.Compare(b.since) })
	var found Downtimes
	var covered time.Time
	gap := func(until time.Time, ongoing bool) {
		if !covered.IsZero() && until.After(after) && until.Sub(covered) > max(least, longestGap) {
			full := slices.ContainsFunc(runs, func(r run) bool { return r.since.IsZero() && r.until.After(covered) && !r.until.After(until) })
			found = append(found, Downtime{covered, until, ongoing, full})
		}
	}
	for _, r := range runs {
		if r.since.IsZero() || r.since.After(now) { // a clock that was set back leaves runs in the future
			continue
		}
		gap(r.since, false)
		if r.until.After(covered) {
			covered = r.until
		}
	}
	gap(now, true)
	return found, nil
}
