package brief

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/wire"
)

// FuzzBrief checks that a brief fits, that any client decodes it, and that it says
// only what the standard library finds at the same paths. Each ~ stands for a long run.
func FuzzBrief(f *testing.F) {
	for _, seed := range []string{
		`{"action":"a","issue":{"title":"~","body":"~","user":{"login":"x"}},"comment":{"body":"~"}}`, `{"action":1,"action":{"a":[1e999,2]},"~":1}`,
		`{"commits":[{"id":1,"message":"~"},{"id":"\ud83d"},[~1]],"inputs":{"a":{"a":1,"a":2}}}`, `[~{}]`, `{~"a":1}`, `"~"`, `~`, `{"action":`, "\uFEFF1", `1e999`,
		strings.Repeat(`{"inputs":`, 200) + "1" + strings.Repeat("}", 200),
	} {
		for _, run := range []string{"x", `\u0001`, `\ud83d\ude00`, "é ", `1,`, `"a b":"c",`, "\xff", "\x01"} {
			f.Add(seed, run, uint16(3000), uint16(MaxSize))
			f.Add(seed, run, uint16(100), uint16(0))
		}
	}
	shapes := []*Shape{listed, Unknown, NewShape("* action commits.# commits.#.id commits.#.*")}
	f.Fuzz(func(t *testing.T, pattern, run string, times, size uint16) {
		if strings.Count(pattern, "~")*len(run)*int(times) > 1<<20 {
			return
		}
		sent := strings.ReplaceAll(pattern, "~", strings.Repeat(run, int(times)*min(strings.Count(pattern, "~"), 1)))
		payload := []byte(sent)
		for _, s := range shapes {
			brief, cut := s.Of(payload, int(size))
			switch {
			case string(payload) != sent:
				t.Fatal("the payload was changed")
			case brief == nil:
				continue
			case len(brief) > min(max(int(size), minSize), MaxSize):
				t.Fatalf("it has %d bytes", len(brief))
			case !json.Valid(brief) || !utf8.Valid(brief) || !wire.Portable(brief):
				t.Fatalf("a client can't decode %s", brief)
			}
			whole := bytes.TrimPrefix(payload, []byte("\uFEFF"))
			if json.Valid(whole) && !within(decode(brief), decode(whole), cut) {
				t.Fatalf("%.500s is not part of %.500s", brief, whole)
			}
		}
	})
}

func decode(doc []byte) (v any) {
	decoder := json.NewDecoder(bytes.NewReader(doc))
	decoder.UseNumber()
	_ = decoder.Decode(&v) // it is valid
	return v
}

func within(part, whole any, cut bool) bool {
	switch part := part.(type) {
	case map[string]any:
		members, ok := whole.(map[string]any)
		for name := range part {
			ok = ok && within(part[name], members[name], cut)
		}
		return ok
	case []any:
		items, ok := whole.([]any)
		ok = ok && (len(part) == len(items) || cut && len(part) < len(items))
		for i := range part {
			ok = ok && within(part[i], items[i], cut)
		}
		return ok
	case string:
		all, ok := whole.(string)
		start, marked := strings.CutSuffix(part, text.CutMark)
		return ok && (part == all || cut && marked && strings.HasPrefix(all, start))
	}
	return part == whole
}
