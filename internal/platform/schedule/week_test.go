package schedule

import (
	"testing"
	"time"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func stamp(s string) time.Time {
	if s == "" {
		return time.Time{}
	}
	return must(time.Parse("2006-01-02 15:04Z07:00", s))
}

func TestAt(t *testing.T) {
	for _, c := range []struct {
		name, shift, at string
		in              bool
		edge            string
	}{
		{"the start is inside", "Mon 09:00-17:00", "2026-01-05 09:00Z", true, "2026-01-05 17:00Z"},
		{"the end is outside", "Mon 09:00-17:00", "2026-01-05 17:00Z", false, "2026-01-12 09:00Z"},
		{"into the next week", "Sun 22:00-02:00", "2026-01-05 01:00Z", true, "2026-01-05 02:00Z"},
		{"a night belongs to its evening", "Sun 22:00-02:00", "2026-01-04 01:00Z", false, "2026-01-04 22:00Z"},
		{"whole days merge", "Mon-Fri 00:00-24:00", "2026-01-05 01:00Z", true, "2026-01-10 00:00Z"},
		{"always", "TZ=Europe/Berlin 00:00-24:00", "2026-03-29 00:00Z", true, ""},
		{"a skipped start", "TZ=Europe/Berlin 02:30-04:00", "2026-03-29 01:00+01:00", false, "2026-03-29 03:00+02:00"},
		{"a skipped range", "TZ=Europe/Berlin 02:15-02:45", "2026-03-29 01:00+01:00", false, "2026-03-30 02:15+02:00"},
		{"a skipped break", "TZ=Europe/Berlin 02:45-02:15", "2026-03-29 01:00+01:00", true, "2026-03-30 02:15+02:00"},
		{"a repeated range", "TZ=Europe/Berlin 02:15-02:45", "2026-10-25 02:30+01:00", false, "2026-10-26 02:15+01:00"},
		{"a repeated start", "TZ=Europe/Berlin 02:30-04:00", "2026-10-25 02:10+01:00", true, "2026-10-25 04:00+01:00"},
		{"a skipped day", "TZ=Pacific/Apia 09:00-17:00", "2011-12-29 18:00-10:00", false, "2011-12-31 09:00+14:00"},
	} {
		in, edge := must(ParseShift(c.shift)).At(stamp(c.at))
		if in != c.in || !edge.Equal(stamp(c.edge)) {
			t.Errorf("%s: got %v until %v, want %v until %s", c.name, in, edge, c.in, c.edge)
		}
	}
}

// Each row is a starting point, then the instants that follow it.
var sequences = map[string][]string{
	"Fri 09:00,17:00":              {"2026-01-02 09:00Z", "2026-01-02 17:00Z", "2026-01-09 09:00Z"},
	"TZ=Europe/Berlin 02:30":       {"2026-03-28 02:30+01:00", "2026-03-29 03:00+02:00", "2026-03-30 02:30+02:00"},
	"TZ=Europe/Paris 02:30":        {"2026-10-24 02:30+02:00", "2026-10-25 02:30+02:00", "2026-10-26 02:30+01:00"},
	"TZ=Europe/Rome 02:30,03:00":   {"2026-03-29 00:00+01:00", "2026-03-29 03:00+02:00", "2026-03-30 02:30+02:00"},
	"TZ=America/New_York 02:30":    {"2026-03-08 00:00-05:00", "2026-03-08 03:00-04:00", "2026-03-09 02:30-04:00"},
	"TZ=America/New_York 01:30":    {"2026-11-01 00:00-04:00", "2026-11-01 01:30-04:00", "2026-11-02 01:30-05:00"},
	"TZ=Australia/Lord_Howe 02:15": {"2024-10-06 00:00+10:30", "2024-10-06 02:30+11:00", "2024-10-07 02:15+11:00"},
	"TZ=Australia/Lord_Howe 01:45": {"2024-04-07 00:00+11:00", "2024-04-07 01:45+11:00", "2024-04-08 01:45+10:30"},
	"TZ=America/Santiago 00:00":    {"2024-09-07 12:00-04:00", "2024-09-08 01:00-03:00", "2024-09-09 00:00-03:00"},
	"TZ=America/Havana 00:30":      {"2024-11-02 12:00-04:00", "2024-11-03 00:30-04:00", "2024-11-04 00:30-05:00"},
	"TZ=Pacific/Apia 09:00":        {"2011-12-29 09:00-10:00", "2011-12-31 00:00+14:00", "2011-12-31 09:00+14:00"},
	"TZ=Europe/Berlin 12:00":       {"2040-12-30 12:00+01:00", "2040-12-31 12:00+01:00", "2041-01-01 12:00+01:00"},
}

func TestNext(t *testing.T) {
	for text, want := range sequences {
		times := must(ParseTimes(text))
		for i := 1; i < len(want); i++ {
			if got := times.Next(stamp(want[i-1])); !got.Equal(stamp(want[i])) {
				t.Errorf("%s: after %s got %v, want %s", text, want[i-1], got, want[i])
			}
		}
	}
}

func TestMachineZoneChangesNothing(t *testing.T) {
	defer func(saved *time.Location) { time.Local = saved }(time.Local)
	for _, name := range []string{"Pacific/Kiritimati", "America/St_Johns"} {
		time.Local = must(time.LoadLocation(name))
		TestAt(t)
		TestNext(t)
	}
}
