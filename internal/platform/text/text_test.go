package text

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestLine(t *testing.T) {
	for _, c := range []struct{ in, want string }{
		{"  a\r\n\tb  ", "a b"},
		{"a\x00b\x1b[2J", "ab[2J"},
		{"a\xffb", "a\uFFFDb"},
		{"a\u202Eb\u2028c", "ab c"},
		{"0123456789", "0123456789"},
		{"0123456789 ", "0123456789"},
		{"01234567 9a", "01234567…"},
		{strings.Repeat("語", 3000), strings.Repeat("語", 9) + "…"},
	} {
		if got := Line(c.in, 10); got != c.want {
			t.Errorf("Line(%.20q) = %q, want %q", c.in, got, c.want)
		}
	}
}

func FuzzText(f *testing.F) {
	f.Add("a\x00\xff\n" + strings.Repeat("🎉", 30))
	f.Fuzz(func(t *testing.T, s string) {
		line := Line(s, 20)
		if !utf8.ValidString(line) || utf8.RuneCountInString(line) > 20 || strings.ContainsFunc(line, unicode.IsControl) {
			t.Errorf("Line gave %q", line)
		}
		if cut := Cut(Clean(s), 20); !utf8.ValidString(cut) || len(cut) > 20 || strings.Contains(cut, "\x00") {
			t.Errorf("Cut gave %q", cut)
		}
	})
}
