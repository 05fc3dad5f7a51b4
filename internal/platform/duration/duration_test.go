package duration

import (
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/internal/platform/fault"
)

func TestParse(t *testing.T) {
	for in, want := range map[string]time.Duration{
		"90s": 90 * time.Second, "1h30m": 90 * time.Minute, " 30 Days\n": 30 * day, "1.5d": 36 * time.Hour,
		"": 0, "30": 0, "0s": 0, "-1h": 0, "1h30": 0, "3 months": 0, "99999999999999d": 0,
	} {
		if got, err := Parse(in); got != want || (err != nil) != (want == 0) {
			t.Errorf("Parse(%q) = %v, %v; want %v", in, got, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("1d 12h")
	f.Fuzz(func(t *testing.T, s string) {
		if d, err := Parse(s); err == nil && (d <= 0 || d > longest) {
			t.Errorf("Parse(%q) = %v", s, d)
		}
	})
}

func TestField(t *testing.T) {
	for in, want := range map[string]time.Duration{
		"": time.Hour, "90": 90 * time.Second, "2d": 2 * day, "0": 0, "-5": 0, "1.5": 0, " ": 0, "99999999999999999999": 0,
	} {
		got, err := Field("ttl", in, time.Hour)
		if got != want || (want == 0) != (fault.Is(err, fault.InvalidArgument) && strings.Contains(err.Error(), "ttl")) {
			t.Errorf("Field(%q) = %v, %v; want %v", in, got, err, want)
		}
	}
}

func TestFormatWritesWhatParseReads(t *testing.T) {
	for in, want := range map[time.Duration]string{
		130 * time.Minute: "2h 10m", 30 * day: "30d", day + 1500*time.Millisecond: "1d 1s 500ms", longest: "36500d",
	} {
		got := Format(in)
		if back, err := Parse(got); got != want || back != in {
			t.Errorf("Format(%v) = %q, which reads as %v, %v; want %q", in, got, back, err, want)
		}
	}
	if got := Format(time.Microsecond); got != "1ms" {
		t.Errorf("Format of less than a millisecond = %q, want 1ms", got)
	}
}

func TestCoarseRoundsToTheNearest(t *testing.T) {
	for d, want := range map[time.Duration]string{
		59 * time.Second: "under 1m", 119 * time.Minute: "1h 59m", 5*time.Hour + 50*time.Minute: "6h",
		45 * time.Hour: "1d 21h", 7*day - time.Second: "7d", 30*day - time.Hour: "30d",
	} {
		if got := Coarse(d); got != want {
			t.Errorf("%v is %s, and not %s", d, got, want)
		}
	}
}
