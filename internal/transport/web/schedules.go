package web

import (
	"time"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/platform/schedule"
	"github.com/switchboard/switchboard/internal/work/timer"
)

// Schedules lists an endpoint's.
func (v *visit) Schedules(slug string) ([]timer.Schedule, error) {
	list, err := call[timer.List](v, "list_schedules", endpoint.Ref{Endpoint: slug})
	return list.Schedules, err
}

// BlankSchedule is what the form for a new one starts from.
func (view) BlankSchedule() timer.Schedule {
	return timer.Schedule{Schedule: "TZ=UTC Mon-Fri 09:00", Priority: "normal"}
}

// InOwnZone writes the next times of a schedule or a digest in the zone that it names.
func (view) InOwnZone(written string, next []time.Time) (runs []string) {
	zone := time.UTC
	if times, err := schedule.ParseTimes(written); err == nil {
		zone = times.Zone()
	}
	for _, at := range next {
		runs = append(runs, at.In(zone).Format("Mon 2 Jan 15:04"))
	}
	return runs
}
