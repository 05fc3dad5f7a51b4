package schedule

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // Zones must work on a machine with no zone files.

	"github.com/switchboard/switchboard/internal/platform/text"
)

var (
	zoneRE = regexp.MustCompile(`(?i)\b(?:CRON_)?TZ *= *([^\s;,]*)`)
	// Names are opened as paths, where "Europe//Berlin" would work too, and
	// give one zone any number of names.
	nameRE = text.Pattern(`^[\w+-]{1,32}(/[\w+-]{1,32}){0,2}$`)
	wordRE = regexp.MustCompile(`[a-z]+`)
)

// zones saves time.LoadLocation's reading and parsing. It holds only zones
// that exist, by their lower-case names, which bounds it.
var zones sync.Map

// WithZone returns s with TZ=zone in front, unless it names a zone already.
// A blank s stays blank, and an empty zone changes nothing.
func WithZone(s, zone string) string {
	if zone == "" || strings.TrimSpace(s) == "" || zoneRE.MatchString(plain(s)) {
		return s
	}
	return "TZ=" + zone + " " + strings.TrimSpace(s)
}

// cutZone returns the zone at the front of s, or UTC, and the rest of s.
func cutZone(s string) (*time.Location, string, error) {
	found := zoneRE.FindAllStringSubmatchIndex(s, 2)
	switch {
	case len(found) == 0:
		return time.UTC, s, nil
	case len(found) > 1:
		return nil, "", errors.New("TZ= appears twice: one time zone covers all the clauses")
	case strings.TrimSpace(s[:found[0][0]]) != "":
		return nil, "", errors.New("TZ= must come first")
	}
	zone, err := loadZone(s[found[0][2]:found[0][3]])
	return zone, s[found[0][1]:], err
}

func loadZone(name string) (*time.Location, error) {
	key := strings.ToLower(name)
	switch area, _, _ := strings.Cut(key, "/"); area {
	case "local", "localtime", "posixrules", "posix", "right":
		return nil, fmt.Errorf("time zone %.60q depends on the machine: name a region and a city", name)
	case "est", "mst":
		// These exist, but as fixed offsets: an hour off all summer for most who type them.
		return nil, fmt.Errorf("time zone %.60q ignores daylight saving: name a region and a city", name)
	}
	if nameRE().MatchString(name) {
		names := spellings(name)
		// A spelling that would fail to load fails on a warm cache too.
		if cached, ok := zones.Load(key); ok {
			if zone := cached.(*time.Location); slices.Contains(names, zone.String()) {
				return zone, nil
			}
		}
		for _, spelling := range names {
			if zone, err := time.LoadLocation(spelling); err == nil {
				zones.Store(key, zone)
				return zone, nil
			}
		}
	}
	return nil, fmt.Errorf("unknown time zone %.60q: use its IANA name, a region and a city", name)
}

// spellings returns name and its likely proper forms, with each part in title
// case or in capitals. Go can't list zones, so the few with a capital inside a
// word, such as Antarctica/McMurdo, must be typed exactly.
func spellings(name string) []string {
	guesses := []string{""}
	for part := range strings.SplitSeq(strings.ToLower(name), "/") {
		title := wordRE.ReplaceAllStringFunc(part, func(word string) string {
			if len(word) == 2 && !strings.HasPrefix(part, word) {
				return word // Port_of_Spain, Dar_es_Salaam
			}
			return strings.ToUpper(word[:1]) + word[1:]
		})
		var longer []string
		for _, guess := range guesses {
			if guess != "" {
				guess += "/"
			}
			longer = append(longer, guess+title, guess+strings.ToUpper(part))
		}
		guesses = longer
	}
	return append([]string{name}, guesses...)
}
