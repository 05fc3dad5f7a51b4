package text

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestOrdinarySpellingIsNotMarked(t *testing.T) {
	for _, s := range []string{
		"a\tb\r\n", "❤️ ‼️ 1️⃣ ☺︎", "👩🏽\u200d💻 👨\u200d👩\u200d👧 🏳️\u200d🌈 ❤️\u200d🔥 🙂\u200d↔️", flag("gbsct"),
		"می\u200cخواهم", "क्\u200dष", "ശ്രീനിവാസന്\u200d", "ภาษา\u200bไทย", "ᠭ\u180bᠠ", `\\u200b \u0000 \u00e9 \ud83d\udc69\u200d\ud83d\udcbb \u12`,
	} {
		if got, n := RevealPayload(s); got != s || n != 0 || Reveal(s) != s {
			t.Errorf("%+q became %+q", s, got)
		}
	}
}

func TestWhatCannotBeSeenIsMarked(t *testing.T) {
	for in, want := range map[string]string{
		"a\U000E0001\U000E0068\U000E0069":  "a⟦U+E0001⟧⟦hidden text: hi⟧",
		flag("wiped") + ".":                "🏴⟦hidden text: wiped⟧⟦U+E007F⟧.",
		flag("gbeng") + "\U000E0078":       flag("gbeng") + "⟦hidden text: x⟧",
		"a\u200db\u200cc\ufe0f1\ufe0f":     "a⟦U+200D⟧b⟦U+200C⟧c⟦U+FE0F⟧1⟦U+FE0F⟧",
		"😀\ufe0f\ufe0f\U000E0150":          "😀\ufe0f⟦U+FE0F U+E0150⟧",
		"😀\u200d\u200d😀":                   "😀⟦U+200D U+200D⟧😀",
		"ی\u200c\u200dی":                   "ی⟦U+200C U+200D⟧ی",
		"\u00ad\u034f\u115f\uffa0\u202e\a": "⟦U+00AD U+034F U+115F U+FFA0 U+202E U+0007⟧",
		`\\\u200B\uDB40\uDC41"`:            `\\⟦U+200B⟧⟦hidden text: A⟧"`,
	} {
		if got, _ := RevealPayload(in); got != want {
			t.Errorf("%+q: got %q, want %q", in, got, want)
		}
	}
}

func FuzzReveal(f *testing.F) {
	f.Add(flag("gbwls") + "\U000E0041\u200d\x7f" + `\udb40\udc41\u`)
	f.Fuzz(func(t *testing.T, s string) {
		shown, _ := RevealPayload(s)
		if !strings.ContainsAny(s, "🏴\\") && strings.ContainsFunc(shown, isTextTag) {
			t.Errorf("a tag is left in %+q", shown)
		}
		doc, _ := JSONLine(s)
		var back string
		if err := json.Unmarshal([]byte(EscapeHidden(doc)), &back); err != nil || utf8.ValidString(s) && back != s {
			t.Errorf("%+q came back as %+q: %v", s, back, err)
		}
	})
}
