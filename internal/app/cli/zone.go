package cli

import (
	"os"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/platform/schedule"
)

// localtime is a link into the zone files, on most systems that have it.
var localtime = "/etc/localtime"

// ownZone returns the person's zone by its IANA name, which time.Local does not keep.
func ownZone() (zone *time.Location, known bool) {
	link, _ := os.Readlink(localtime) // a copy has no name to give
	for _, name := range []string{strings.TrimPrefix(os.Getenv("TZ"), ":"), link} {
		if _, inFolder, isPath := strings.Cut(name, "zoneinfo/"); isPath {
			name = strings.TrimPrefix(inFolder, "posix/")
		}
		if times, err := schedule.ParseTimes("TZ=" + name + " 00:00"); err == nil {
			return times.Zone(), true
		}
	}
	return time.UTC, false
}

// zoned gives the person's zone to a shift or a schedule that names none.
func (r *run) zoned(written string) string {
	zone, known := ownZone()
	filled := schedule.WithZone(written, zone.String())
	if filled != written && !known {
		r.note("Your time zone is not known, so these times are in UTC. For another, start them with one such as TZ=Europe/Berlin")
	}
	return filled
}
