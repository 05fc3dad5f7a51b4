package source

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/text"
)

// titleKeys are the members that may hold a title, the best first.
var titleKeys = [...]string{"title", "message", "summary", "subject", "text"}

// summarize finds an event type and a title in a body of unknown shape. Either
// may be empty.
func summarize(payload string) (kind, title string) {
	var titles [len(titleKeys)]string
	var data gjson.Result
	isObject := eachMember(payload, func(key string, value gjson.Result) {
		switch key {
		case "type":
			kind = value.Str
		case "data":
			data = value
		default:
			if i := slices.Index(titleKeys[:], key); i >= 0 {
				titles[i] = scalar(value)
			}
		}
	})
	if !isObject {
		return "", textTitle(payload)
	}
	for _, candidate := range titles {
		if title = text.Line(candidate, maxTitle); title != "" {
			return kind, title
		}
	}
	// Standard Webhooks puts the event's own fields under data.
	if title = firstOf(data, "title", "message"); title != "" || kind == "" {
		return kind, title
	}
	return kind, kind + prefixed(": ", firstOf(data, "id"))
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

func firstLine(s string) string {
	s = strings.TrimSpace(s)
	if end := strings.IndexAny(s, "\r\n"); end >= 0 {
		return s[:end]
	}
	return s
}

// prefixed returns prefix and s, or nothing if s is empty.
func prefixed(prefix, s string) string {
	if s == "" {
		return ""
	}
	return prefix + s
}
