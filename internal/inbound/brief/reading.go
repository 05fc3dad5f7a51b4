package brief

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/platform/text"
)

const (
	// Below readDepth a value stays JSON, and a label is cut, so that no brief grows much by being read.
	readDepth, longestLabel = 8, 80
	// longestFact is where any text with a space in it counts as something written.
	longestFact = 120
)

// The members that hold what somebody wrote, and those under which that is a reply, and so the news.
var (
	written = strings.Fields("title body text description message note content summary comment promptContext description_text")
	replies = strings.Fields("comment review answer agentActivity note")
)

// Reading is a brief for a person. It has every value that is not null or empty, as its sender wrote it.
type Reading struct {
	// Passages is what people wrote, with a reply before what it replies to.
	Passages []Field
	Facts    []Field
}

// Field is one value, under its path in words.
type Field struct {
	Label, Text string
	// IsTitle is set for a passage that heads the next.
	IsTitle bool
}

// Read takes what Shape.Of returns.
func Read(brief []byte) (r Reading) {
	var later []Field
	var walk func(path []string, v gjson.Result)
	walk = func(path []string, v gjson.Result) {
		if (v.IsObject() || v.IsArray()) && len(path) < readDepth {
			v.ForEach(func(key, inner gjson.Result) bool {
				walk(append(slices.Clip(path), key.String()), inner)
				return true
			})
			return
		}
		f := Field{Label: text.Line(text.Capital(text.Words(strings.Join(path, " "))), longestLabel), Text: v.Raw}
		if v.Type == gjson.String {
			f.Text = strings.TrimSpace(strings.ReplaceAll(v.Str, "\r\n", "\n"))
		}
		switch {
		case v.Type == gjson.Null || f.Text == "":
		case v.Type != gjson.String || !isWritten(path, f.Text):
			r.Facts = append(r.Facts, f)
		case slices.ContainsFunc(path, func(name string) bool { return slices.Contains(replies, name) }):
			r.Passages = append(r.Passages, f)
		default:
			f.IsTitle = len(path) > 0 && path[len(path)-1] == "title"
			later = append(later, f)
		}
	}
	walk(nil, gjson.ParseBytes(brief))
	r.Passages = append(r.Passages, titlesFirst(later)...)
	return r
}

func isWritten(path []string, s string) bool {
	return len(path) == 0 || slices.Contains(written, path[len(path)-1]) || strings.Contains(s, "\n") || len(s) > longestFact && strings.Contains(s, " ")
}

func titlesFirst(passages []Field) []Field {
	place := map[bool]int{false: 1}
	slices.SortStableFunc(passages, func(a, b Field) int { return place[a.IsTitle] - place[b.IsTitle] })
	return passages
}

// Under leaves out a title that is already a part of the heading.
func (r Reading) Under(heading string) Reading {
	r.Passages = slices.DeleteFunc(slices.Clone(r.Passages), func(f Field) bool { return f.IsTitle && strings.Contains(heading, f.Text) })
	return r
}

// IsEmpty reports whether there is nothing to read.
func (r Reading) IsEmpty() bool { return len(r.Passages)+len(r.Facts) == 0 }
