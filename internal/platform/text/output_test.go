package text

import (
	"strings"
	"testing"
)

func TestOutputLosesItsColoursAndKeepsItsLines(t *testing.T) {
	got := Output("\x1b[1;31mred\x1b[0m\r\n10%\r20%\x1b[K\n\x1b]0;title\a\r")
	if want := "red\n10%\n20%\n\uFFFD]0;title\uFFFD"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzOutputSteersNothing(f *testing.F) {
	f.Add("\x1b\x1b[0m[2J\u009b\u202e\r\r\n")
	f.Fuzz(func(t *testing.T, s string) {
		if got := Output(s); strings.ContainsFunc(got, Steers) {
			t.Errorf("%q gives %q", s, got)
		}
	})
}
