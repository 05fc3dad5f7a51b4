package schedule

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

var goodCron = []row{
	{"0 3 * * *", "TZ=UTC 0 3 * * *"},
	{" cron_tz=europe/berlin\t30  3 * jan,Jul Mon–Fri\n", "TZ=Europe/Berlin 30 3 * jan,Jul Mon-Fri"},
	{"0 9, 17 1 1 1", "TZ=UTC 0 9,17 1 1 1"},
	{"TZ=Asia/Tokyo @Daily", "TZ=Asia/Tokyo 0 0 * * *"},
	{"*/60 */24 ? * 7", "TZ=UTC */60 */24 ? * 7"},
}

var badCron = []row{
	{"0 3 * *", "this has 4"},
	{"0 0 3 * * *", "this has 6"},
	{"0 3 * * * /usr/bin/backup", "this has 6"},
	{"@every 5m", "5 fields"},
	{"@reboot", "5 fields"},
	{"60 3 * * *", `"60" is not a cron minute`},
	{"3:00 * * * *", "not a cron minute"},
	{"*-5 * * * *", "not a cron minute"},
	{"*/0 * * * *", "not a cron minute"},
	{"0 24 * * *", "not a cron hour"},
	{"0 22-2 * * *", "a rising range"},
	{"0 1,,2 * * *", "not a cron hour"},
	{"0 0 0 * *", "not a cron day of the month"},
	{"0 0 L * *", "not a cron day of the month"},
	{"0 0 1 13 *", "not a cron month"},
	{"0 0 * * 8", "not a cron day of the week"},
	{"0 0 * * 1#2", "not a cron day of the week"},
	{"*/90 * * * *", "too long"},
	{"0 0 30 2 *", "never"},
	{"0 0 31 apr,jun *", "never"},
	{"0 3 * * * TZ=UTC", "must come first"},
	{"TZ=Mars/Olympus 0 3 * * *", "unknown time zone"},
	{strings.Repeat("1,", 507) + "1 * * * *", "longer than 1024 bytes"},
}

func TestCronGrammar(t *testing.T) {
	testGrammar(t, ParseTimes, kind{example: cronExample}, goodCron, badCron)
}

func TestCronTimes(t *testing.T) {
	for _, c := range []struct{ line, after, want string }{
		{"*/20 8-9 * * *", "2027-01-01 09:20", "2027-01-01 09:40, 2027-01-02 08:00, 2027-01-02 08:20"},
		{"0 0 31 * *", "2027-01-31 00:00", "2027-03-31 00:00, 2027-05-31 00:00, 2027-07-31 00:00"},
		{"0 0 29 2 *", "2092-03-01 00:00", "2096-02-29 00:00, 2104-02-29 00:00, 2108-02-29 00:00"},
		{"0 9 1 * Mon", "2027-03-28 00:00", "2027-03-29 09:00, 2027-04-01 09:00, 2027-04-05 09:00"},
		{"0 9 30 2 Mon", "2027-02-16 00:00", "2027-02-22 09:00, 2028-02-07 09:00, 2028-02-14 09:00"},
		{"0 9 * * 7", "2027-01-01 00:00", "2027-01-03 09:00, 2027-01-10 09:00, 2027-01-17 09:00"},
		{"0 9 * * Sat-Sun", "2027-01-01 00:00", "2027-01-02 09:00, 2027-01-03 09:00, 2027-01-09 09:00"},
		{"0 9 * * 5-7", "2027-01-01 09:00", "2027-01-02 09:00, 2027-01-03 09:00, 2027-01-08 09:00"},
		{"TZ=Pacific/Kiritimati @monthly", "2027-01-31 09:59", "2027-01-31 10:00, 2027-02-28 10:00, 2027-03-31 10:00"},
		{"TZ=Europe/Berlin 30 2 * * *", "2027-03-27 00:00", "2027-03-27 01:30, 2027-03-28 01:00, 2027-03-29 00:30"},
		{"TZ=Europe/Berlin 30 2 * * *", "2027-10-30 00:00", "2027-10-30 00:30, 2027-10-31 00:30, 2027-11-01 01:30"},
	} {
		const layout = "2006-01-02 15:04"
		times := must(ParseTimes(c.line))
		var got []string
		for _, at := range times.Upcoming(times.Next(must(time.Parse(layout, c.after)))) {
			got = append(got, at.Format(layout))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s after %s: got %v, want %s", c.line, c.after, got, c.want)
		}
	}
}

func TestCronAgreesWithOracle(t *testing.T) {
	inEveryZone(t, false, func(t *rapid.T, s scene) {
		s.rules = s.rules[:1]
		r := s.rules[0]
		var days []string
		for _, d := range r.days {
			days = append(days, fmt.Sprint(int(d)))
		}
		times := must(ParseTimes(fmt.Sprintf("TZ=%s %d %d * * %s", s.zone, r.start%60, r.start/60, strings.Join(days, ","))))
		_, fired := s.walk()
		s.probes(t, func(i int, at time.Time) {
			if got, want := times.Next(at), s.firstAfter(i, fired, true); !got.Equal(want) || got.Location() != time.UTC {
				t.Fatalf("%s after %v: got %v, want %v", times, at, got, want)
			}
		})
	})
}
