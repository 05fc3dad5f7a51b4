package brief

import (
	"encoding/json"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/platform/text"
)

var listed = NewShape("action issue.title issue.body issue.user.login comment comment.body commits.#.id commits.#.message inputs")

func TestWhatIsKept(t *testing.T) {
	for _, c := range []struct {
		name          string
		shape         *Shape
		payload, want string
	}{
		{"paths", listed, `{"x":1,"issue":{"url":"u","title":"<a>","user":{"id":1,"login":"l"}}}`, `{"issue":{"title":"<a>","user":{"login":"l"}}}`},
		{"digits", listed, `{"action":12345678901234567890.10000000000000000001e0}`, `{"action":12345678901234567890.10000000000000000001e0}`},
		{"a number that no client decodes", listed, `{"action":1e999,"comment":1}`, `{"comment":1}`},
		{"the last of a name", listed, `{"action":"a","\u0061ction":"b","issue":{"title":"t"},"issue":{"x":1}}`, `{"action":"b"}`},
		{"a null that comes last", Unknown, `{"a":1,"b":2,"a":null}`, `{"b":2}`},
		{"each item at its index", listed, `{"commits":[{"x":1},{"id":2},3,{"id":4}]}`, `{"commits":[{},{"id":2}]}`},
		{"a string or an object", listed, `{"comment":"s","issue":"not listed"}`, `{"comment":"s"}`},
		{"no more of an object than is listed", listed, `{"comment":{"body":"b","url":"u"}}`, `{"comment":{"body":"b"}}`},
		{"all below the end of a path", listed, `{"inputs":{"a":[1,null,{"b":false}]}}`, `{"inputs":{"a":[1,null,{"b":false}]}}`},
		{"shortest escapes", listed, "\uFEFF" + `{"action": "\u6f22\/\n` + "\xff\"}", `{"action":"漢/\n` + "\uFFFD\"}"},
		{"another shape", listed, `{"other":{"a":1}}`, `{"other":{"a":1}}`},
		{"a list", listed, ` [1, "two"] `, `[1,"two"]`},
		{"a known shape that breaks off", listed, `{"secret":"s","action":"a","issue":{"title":"t","body":"b`, `{"action":"a","issue":{"title":"t"}}`},
		{"an unknown one that does", Unknown, `{"a":`, `"{\"a\":"`},
		{"two documents", Unknown, "{}\n{}", `"{}\n{}"`},
		{"text", listed, "disk is full", `"disk is full"`},
		{"text in Latin-1", Unknown, "caf\xe9 au lait", "\"caf\uFFFD au lait\""},
		{"bytes", Unknown, "\x89PNG\x00\x01", ``},
	} {
		if got, _ := c.shape.Of([]byte(c.payload), MaxSize); string(got) != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func of(s *Shape, payload map[string]any) (gjson.Result, bool) {
	data, _ := json.Marshal(payload)
	brief, cut := s.Of(data, MaxSize)
	return gjson.ParseBytes(brief), cut
}

func TestTextIsCutPast8KiBInAllAndSharedFairly(t *testing.T) {
	issue := func(body, comment string) (gjson.Result, bool) {
		return of(listed, map[string]any{"action": "opened", "issue": map[string]any{"title": "A bug", "body": body}, "comment": map[string]any{"body": comment}})
	}
	fits := strings.Repeat("line\n", 2000)[:MaxText-len("A bug")]
	if got, cut := issue(fits, ""); cut || got.Get("issue.body").Str != fits {
		t.Errorf("8 KiB were cut to %d bytes", len(got.Get("issue.body").Str))
	}
	if got, cut := issue(fits+"x", ""); !cut || !strings.HasSuffix(got.Get("issue.body").Str, text.CutMark) {
		t.Error("a byte more is not cut and marked")
	}
	huge, short := strings.Repeat("語", 20_000), strings.Repeat("x", 3000)
	if got, _ := issue(huge, short); got.Get("comment.body").Str != short || len(got.Get("issue.body").Str) < 5000 {
		t.Errorf("kept %d bytes of the comment and %d of the body", len(got.Get("comment.body").Str), len(got.Get("issue.body").Str))
	}
	if got, _ := issue(huge, huge); len(got.Get("comment.body").Str) < 4000 || len(got.Get("issue.body").Str) < 4000 {
		t.Errorf("kept %d bytes of the comment and %d of the body", len(got.Get("comment.body").Str), len(got.Get("issue.body").Str))
	}
}

func TestNoListCrowdsOutWhatFollowsIt(t *testing.T) {
	var rows []any
	for i := range 5000 {
		rows = append(rows, map[string]any{"id": i, "message": strings.Repeat("m", 100)})
	}
	for _, s := range []*Shape{listed, Unknown} {
		got, cut := of(s, map[string]any{"commits": rows, "issue": map[string]any{"title": "t", "user": map[string]any{"login": "l"}}})
		if !cut || got.Get("issue.user.login").Str != "l" || got.Get("commits.10.id").Int() != 10 {
			t.Errorf("cut: %v, %.300s", cut, got.Raw)
		}
	}
}

func TestMemoryDoesNotGrowWithThePayload(t *testing.T) {
	const size = 4 << 20
	var members strings.Builder
	for i := 0; members.Len() < size; i++ {
		fmt.Fprintf(&members, `"%d":1,`, i)
	}
	for name, payload := range map[string]string{
		"members": `{` + members.String() + `"a":1}`,
		"items":   `{"commits":[` + strings.Repeat(`{"id":1},`, size/9) + `{}]}`,
		"escapes": `{"action":"` + strings.Repeat(`\n`, size/2) + `"}`,
		"a name":  `{"` + strings.Repeat(`\n`, size/2) + `":1}`,
		"depth":   strings.Repeat(`[`, size),
	} {
		data := []byte(payload)
		for _, s := range []*Shape{listed, Unknown} {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			s.Of(data, MaxSize)
			runtime.ReadMemStats(&after)
			if took := after.TotalAlloc - before.TotalAlloc; took > size/4 {
				t.Errorf("%s took %d bytes", name, took)
			}
		}
	}
}
