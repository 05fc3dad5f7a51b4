package duration

import (
	"testing"
	"time"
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
