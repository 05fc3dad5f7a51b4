package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

const cronExample = "TZ=Europe/Berlin 30 3 * * Mon-Fri"

// cronField is one of the five.
type cronField struct {
	name, takes string
	option      cron.ParseOption
	// values is how many it has. A longer step would silently start again with each hour, day or month.
	values int
}

var cronFields = []cronField{
	{"minute", "0 to 59", cron.Minute, 60},
	{"hour", "0 to 23", cron.Hour, 24},
	{"day of the month", "1 to 31", cron.Dom, 31},
	{"month", "1 to 12 or Jan to Dec", cron.Month, 12},
	{"day of the week", "0 to 7 or Sun to Sat", cron.Dow, 7},
}

var cronWords = map[string]string{
	"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@midnight": "0 0 * * *", "@weekly": "0 0 * * 0",
	"@monthly": "0 0 1 * *", "@yearly": "0 0 1 1 *", "@annually": "0 0 1 1 *",
}

var (
	// The library passes over what follows a star, as in *-5, and over an empty item.
	cronItemRE = regexp.MustCompile(`^(?:[*?]|[[:alnum:]]+(?:-[[:alnum:]]+)?)(?:/(\d{1,9}))?$`)
	// The library knows Sunday only as the first day of the week.
	toSundayRE = regexp.MustCompile(`(?i)^([0-6]|mon|tue|wed|thu|fri|sat)-(?:7|sun)$`)
)

// isCron reports whether s, which has no zone, is meant as a cron line, even a wrong one.
func isCron(s string) bool {
	words := strings.Fields(s)
	numbers := len(words) >= len(cronFields) && startsWithDigit(words[0]) && !strings.Contains(s, ":")
	return numbers || strings.ContainsAny(s, "*@")
}

// calendar is local times on the days that a cron line names.
type calendar struct {
	zone *time.Location
	// days matches noon, in UTC, on each of those days.
	days cron.Schedule
	at   []int // minutes from midnight, ascending
}

func readCron(s string) (*Times, error) {
	zone, s, err := cutZone(plain(s))
	if err != nil {
		return nil, err
	}
	s = strings.TrimSpace(commaRE.ReplaceAllString(s, ","))
	words := strings.Fields(cmp.Or(cronWords[strings.ToLower(s)], s))
	if len(words) != len(cronFields) {
		return nil, fmt.Errorf("a cron line has 5 fields (minute, hour, day of the month, month, day of the week), and this has %d", len(words))
	}
	specs := make([]*cron.SpecSchedule, len(words))
	for i, field := range cronFields {
		if specs[i], err = field.parse(words[i]); err != nil {
			return nil, err
		}
	}
	days := &cron.SpecSchedule{Second: 1, Minute: 1, Hour: 1 << 12, Dom: specs[2].Dom, Month: specs[3].Month, Dow: specs[4].Dow, Location: time.UTC}
	if days.Next(time.Unix(0, 0)).IsZero() {
		return nil, errors.New("it would never come, since none of its months has such a day")
	}
	c := calendar{zone: zone, days: days}
	for m := range day {
		if specs[0].Minute&(1<<(m%60)) != 0 && specs[1].Hour&(1<<(m/60)) != 0 {
			c.at = append(c.at, m)
		}
	}
	text := "TZ=" + zone.String() + " " + strings.Join(words, " ")
	if len(text) > maxBytes {
		return nil, fmt.Errorf("longer than %d bytes with its zone", maxBytes)
	}
	return &Times{text: text, zone: zone, times: c}, nil
}

func (f cronField) parse(word string) (*cron.SpecSchedule, error) {
	wrong := fmt.Errorf("%.40q is not a cron %s: use %s, a rising range, a list, * or a step such as */2", word, f.name, f.takes)
	items := strings.Split(word, ",")
	for i, item := range items {
		match := cronItemRE.FindStringSubmatch(item)
		if match == nil {
			return nil, wrong
		}
		if step, _ := strconv.Atoi(match[1]); step > f.values {
			return nil, fmt.Errorf("the step in %.40q is too long: the %s only runs from %s", word, f.name, f.takes)
		}
		if f.option == cron.Dow && item == "7" {
			items[i] = "0"
		} else if f.option == cron.Dow {
			items[i] = toSundayRE.ReplaceAllString(item, "$1-6,0")
		}
	}
	parsed, err := cron.NewParser(f.option).Parse(strings.Join(items, ","))
	if err != nil {
		return nil, wrong
	}
	return parsed.(*cron.SpecSchedule), nil
}

// after returns the first of the times that happens after t.
func (c calendar) after(t time.Time) time.Time {
	local := t.In(c.zone)
	year, month, date := local.Date()
	today := time.Date(year, month, date, 0, 0, 0, 0, time.UTC)
	for from := today; ; {
		noon := c.days.Next(from)
		if noon.IsZero() { // The library looks five years ahead, and 29 February can be eight away.
			from = from.AddDate(4, 0, 0)
			continue
		}
		midnight, n := noon.Add(-12*time.Hour), 0
		if midnight.Equal(today) {
			n, _ = slices.BinarySearch(c.at, local.Hour()*60+local.Minute()+1)
		}
		for _, minute := range c.at[n:] {
			if at := instant(midnight.Add(time.Duration(minute)*time.Minute), c.zone); at.After(t) {
				return at
			}
		}
		from = noon
	}
}
