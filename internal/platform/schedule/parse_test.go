package schedule

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"
)

type row struct{ in, want string }

var goodShifts = []row{
	{"TZ=Europe/Berlin Mon-Fri 09:00-12:00; Sat 22:00-02:00", "TZ=Europe/Berlin Mon-Fri 09:00-12:00; Sat 22:00-02:00"},
	{"9:00-17:00", "TZ=UTC daily 09:00-17:00"},
	{" tz = europe/berlin\r\nMONDAY – friday\u00a09:00 — 17:00 ;\n", "TZ=Europe/Berlin Mon-Fri 09:00-17:00"},
	{"mon to fri 9:00 to 17:00", "TZ=UTC Mon-Fri 09:00-17:00"},
	{"tues , Thurs., Sundays 13:00-17:00 , 09:00-12:00", "TZ=UTC Tue,Thu,Sun 09:00-12:00,13:00-17:00"},
	{"weekdays 09:00-17:00\nweekends 10:00-12:00", "TZ=UTC Mon-Fri 09:00-17:00; Sat,Sun 10:00-12:00"},
	{"Fri-Mon 18:00-00:00", "TZ=UTC Fri-Mon 18:00-24:00"},
	{"Mon 09:00-12:00,12:00-14:00; Mon 13:00-17:00", "TZ=UTC Mon 09:00-17:00"},
	{"Sun 22:00-24:00; Mon 00:00-02:00", "TZ=UTC Sun 22:00-02:00"},
	{"Mon 12:00-11:59", "TZ=UTC Mon 12:00-11:59"},
	{"Mon 12:00-06:00; Tue 06:00-12:00", "TZ=UTC Mon 12:00-24:00; Tue 00:00-12:00"},
	{"22:00-6:00", "TZ=UTC daily 22:00-06:00"},
	{"09:00-05:00", "TZ=UTC daily 09:00-05:00"},
	{"06:00-18:00,18:00-06:00", "TZ=UTC daily 00:00-24:00"},
}

var goodTimes = []row{
	{"TZ=America/New_York Mon-Fri 09:00,17:00", "TZ=America/New_York Mon-Fri 09:00,17:00"},
	{"17:00 9:00, 09:00", "TZ=UTC daily 09:00,17:00"},
	{"daily 9:00; Fr 9:01", "TZ=UTC Sat-Thu 09:00; Fri 09:00,09:01"},
	{"Mon 09:00,\n17:00", "TZ=UTC Mon 09:00,17:00"},
	{"TZ=utc; Sun 23:59", "TZ=UTC Sun 23:59"},
}

var badShifts = []row{
	{"", "no time range is given"},
	{"TZ=UTC ;", "no time range is given"},
	{"Mon-Fri", `no time range follows "Mon-Fri"`},
	{"9-5", `"9" is not a time`},
	{"9am-5pm", "24-hour clock"},
	{"9:00-5:00", "17:00 for the afternoon, or 05:00"},
	{"09:00-09:00", "same time"},
	{"00:00-00:00", "00:00-24:00"},
	{"Mon 09:00", "a range is needed"},
	{"09:00-", "each side"},
	{"09:00-12:00-17:00", "is not a time"},
	{"24:00-02:00", "can only end"},
	{"09:00-24:01", "not a time of day"},
	{"Mon 09:00-12:00, Tue 09:00-12:00", `";" between clauses`},
}

var badTimes = []row{
	{"Mon-Fri 25:00", `"25:00" is not a time of day`},
	{"09:60", "not a time of day"},
	{"24:00", "a day starts at 00:00"},
	{"9:00 PM", "am and pm"},
	{"09:00:00", "is not a time"},
	{"09:00-17:00", "single times are needed"},
	{"09:00 Mon", "put days first"},
	{"T 09:00", "is not a day"},
	{"Monkey 09:00", "is not a day"},
	{"Mon- 09:00", "is not a day"},
	{"Mon-Mon 09:00", "write Mon or daily"},
	{"\x00\xff 09:00", "is not a day"},
	{"Europe/Berlin 09:00", "TZ= before"},
	{"09:00 TZ=UTC", "must come first"},
	{"TZ=UTC Mon 09:00; TZ=Asia/Tokyo Tue 09:00", "twice"},
	{"TZ=Local 09:00", "depends on the machine"},
	{"TZ=localtime 09:00", "depends on the machine"},
	{"TZ=right/UTC 09:00", "depends on the machine"},
	{"TZ=EST 09:00", "ignores daylight saving"},
	{"TZ=Mars/Olympus 09:00", `unknown time zone "Mars/Olympus"`},
	{"TZ=Europe 09:00", "unknown time zone"},
	{"TZ=Europe//Berlin 09:00", "unknown time zone"},
	{"TZ=./UTC 09:00", "unknown time zone"},
	{"TZ=UTC+2 09:00", "unknown time zone"},
	{"TZ=; 09:00", "unknown time zone"},
	{strings.Repeat("09:00,", 200), "longer than 1024 bytes"},
	{everyQuarterHour() + "; Mon 00:01", "when written out"},
}

func everyQuarterHour() string {
	times := make([]string, 96)
	for i := range times {
		times[i] = clock(i * 15)
	}
	return strings.Join(times, ",")
}

func TestGrammar(t *testing.T) {
	t.Run("shift", func(t *testing.T) { testGrammar(t, ParseShift, shiftKind, goodShifts, badShifts) })
	t.Run("times", func(t *testing.T) { testGrammar(t, ParseTimes, timesKind, goodTimes, badTimes) })
}

func testGrammar[T fmt.Stringer](t *testing.T, parse func(string) (T, error), k kind, good, bad []row) {
	for _, r := range append(good, row{k.example, k.example}) {
		if got, err := parse(r.in); err != nil || got.String() != r.want {
			t.Errorf("%q: got %v, %v; want %q", r.in, got, err, r.want)
		}
	}
	for _, r := range bad {
		_, err := parse(r.in)
		if err == nil || !strings.Contains(err.Error(), r.want) || !strings.Contains(err.Error(), k.example) {
			t.Errorf("%q: got error %v; want %q and an example", r.in, err, r.want)
		}
	}
}

func TestZoneInAnyCase(t *testing.T) {
	for _, name := range []string{
		"UTC", "Europe/Berlin", "America/New_York", "America/Argentina/Buenos_Aires", "America/Port-au-Prince",
		"Africa/Dar_es_Salaam", "America/St_Johns", "Asia/Ho_Chi_Minh", "Etc/GMT+5", "US/Eastern", "EST5EDT",
	} {
		want, err := loadZone(name)
		if err != nil || want.String() != name {
			t.Fatalf("%s: got %v, %v", name, want, err)
		}
		for _, typed := range []string{strings.ToLower(name), strings.ToUpper(name)} {
			if got, err := loadZone(typed); got != want {
				t.Errorf("%s: got %v, %v; want the cached %s", typed, got, err, name)
			}
		}
	}
	if _, err := loadZone("Antarctica/McMurdo"); err != nil {
		t.Error(err)
	}
}

func TestWithZone(t *testing.T) {
	for _, r := range []row{
		{" Mon 09:00\n", "TZ=Asia/Tokyo Mon 09:00"},
		{"TZ=UTC 09:00", "TZ=UTC 09:00"},
		{" tz\t= utc 09:00", " tz\t= utc 09:00"},
		{"", ""},
	} {
		if got := WithZone(r.in, "Asia/Tokyo"); got != r.want {
			t.Errorf("%q: got %q, want %q", r.in, got, r.want)
		}
	}
	if got := WithZone("09:00", ""); got != "09:00" {
		t.Errorf("with no zone: got %q", got)
	}
}

func FuzzParse(f *testing.F) {
	for _, rows := range [][]row{goodShifts, goodTimes, goodCron, badShifts, badTimes, badCron} {
		for _, r := range rows {
			f.Add(r.in, uint32(1774745000))
		}
	}
	f.Fuzz(func(t *testing.T, s string, unix uint32) {
		now := time.Unix(int64(unix), 0)
		if shift, err := ParseShift(s); err == nil {
			roundTrip(t, ParseShift, shift)
			if in, edge := shift.At(now); !edge.IsZero() {
				if then, _ := shift.At(edge); then == in || !edge.After(now) {
					t.Fatalf("%s: at %v, the edge %v is no change", shift, now, edge)
				}
			}
		}
		if times, err := ParseTimes(s); err == nil {
			roundTrip(t, ParseTimes, times)
			if next := times.Next(now); !next.After(now) {
				t.Fatalf("%s: %v is not after %v", times, next, now)
			}
		}
	})
}

type failer interface{ Fatalf(string, ...any) }

func roundTrip[T fmt.Stringer](t failer, parse func(string) (T, error), v T) {
	if again, err := parse(v.String()); err != nil || !reflect.DeepEqual(again, v) {
		t.Fatalf("%q parses to %v, %v", v, again, err)
	}
}

func BenchmarkParseShift(b *testing.B) {
	for b.Loop() {
		if _, err := ParseShift(goodShifts[0].in); err != nil {
			b.Fatal(err)
		}
	}
}
