package source

import (
	"encoding/json"
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/switchboard/switchboard/internal/platform/text"
)

// titleKeys are the members that may hold a title, the best first.
var titleKeys = []string{"title", "message", "summary", "subject", "text"}

// summaryMembers are those that a body of unknown shape is read for.
var summaryMembers = append([]string{"type", "action", "data", "timestamp"}, titleKeys...)

// summarize finds an event type, an action and a title in a body of unknown
// shape. Any of them may be empty.
func summarize(m members, payload string) Facts {
	if firstByte(payload) != '{' {
		return Facts{Title: textTitle(payload)}
	}
	f := Facts{Kind: m["type"].Str, Action: m["action"].Str}
	for _, key := range titleKeys {
		f.Title = text.Line(m.first(key), maxTitle)
		if f.Title != "" {
			return f
		}
	}
	// Standard Webhooks puts the event's own fields under data.
	f.Title = m.first("data.title", "data.message")
	if f.Title == "" && f.Kind != "" {
		f.Title = f.Kind + text.Prefixed(": ", m.first("data.id"))
	}
	return f
}

// textTitle returns the first line of plain text, and "" for a JSON array or
// for binary data.
func textTitle(payload string) string {
	const sampleSize = 4096
	payload = strings.TrimSpace(payload)
	sample := payload[:min(len(payload), sampleSize)]
	if looksBinary(sample) || startsJSONArray(sample) {
		return ""
	}
	return firstLine(sample)
}

// startsJSONArray tells an array from a log line such as "[ERROR] disk full":
// an array is still good JSON where the sample ends.
func startsJSONArray(sample string) bool {
	if firstByte(sample) != '[' {
		return false
	}
	var array json.RawMessage
	decoder := json.NewDecoder(strings.NewReader(sample))
	if err := decoder.Decode(&array); err != nil {
		_, malformed := errors.AsType[*json.SyntaxError](err)
		return !malformed
	}
	return len(array) == len(sample)
}

// looksBinary lets a few stray bytes pass, as text in a legacy encoding has them.
func looksBinary(sample string) bool {
	odd := 0
	for _, r := range sample {
		if r == utf8.RuneError || unicode.IsControl(r) && !unicode.IsSpace(r) {
			odd++
		}
	}
	return odd*4 > len(sample)
}
