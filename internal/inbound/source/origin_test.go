package source

import (
	"strings"
	"testing"
	"unicode"
)

func TestOriginOf(t *testing.T) {
	const pull = `"pull_request":{"html_url":"https://github.com/acme/api/pull/1","body":"why"}`
	for _, c := range []struct {
		source, payload string
		want            Origin
	}{
		{"github", `{` + pull + `}`, Origin{"https://github.com/acme/api/pull/1", "why"}},
		{"github", `{` + pull + `,"comment":{"html_url":"https://github.com/c","body":"but"}}`, Origin{"https://github.com/c", "but"}},
		{"github", `{"compare":"https://github.com/d","head_commit":{"message":"fix"}}`, Origin{"https://github.com/d", "fix"}},
		{"github", `{` + pull + `,"repository":{"cut short`, Origin{"https://github.com/acme/api/pull/1", "why"}},
		{"github", `{"issue":{"html_url":"javascript:alert(1)"}}`, Origin{}},
		{"github", `{"issue":{"html_url":"https://github.com/ Board: https://example.com"}}`, Origin{}},
		{"generic", `{` + pull + `,"message":"disk full"}`, Origin{Body: "disk full"}},
		{"generic", "\uFEFFplain words", Origin{Body: "plain words"}},
		{"generic", "\x00\x01\xff\xfe", Origin{}},
		{"", `{"n":1}`, Origin{Body: `{"n":1}`}},
	} {
		if got := OriginOf(c.source, []byte(c.payload)); got != c.want {
			t.Errorf("%s %q gave %+v", c.source, c.payload, got)
		}
	}
}

func FuzzOriginOf(f *testing.F) {
	f.Add([]byte(`{"issue":{"html_url":"https://github.com/a\n","body":"b"}}`))
	for _, c := range samples {
		f.Add([]byte(c.body))
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		for _, name := range Names() {
			link := OriginOf(name, payload).Link
			if strings.ContainsFunc(link, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }) {
				t.Errorf("the link %q could pass for more than a link", link)
			}
		}
	})
}
