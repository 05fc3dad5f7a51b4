package source

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/switchboard/switchboard/internal/platform/text"
)

// sampleSize is how much of a text is read for its title.
const sampleSize = 4096

// titleKeys are the members that may hold a title, the best first.
var titleKeys = []string{"title", "message", "summary", "subject", "text"}

// lastTitleKeys stand in where there is not even an event type.
var lastTitleKeys = []string{"Title", "Subject", "Message", "msg", "content", "description", "name", "event", "eventType"}

// summaryMembers are those that a body of unknown shape is read for.
var summaryMembers = slices.Concat([]string{"type", "action", "data", "payload", "timestamp"}, titleKeys, lastTitleKeys)

// summarize finds an event type, an action and a title in a body of unknown
// shape. Any of them may be empty.
func summarize(m members, payload string) Facts {
	if firstByte(payload) != '{' {
		return Facts{Title: textTitle(payload)}
	}
	return Facts{Kind: m["type"].Str, Action: m["action"].Str, Title: objectTitle(m)}
}

func objectTitle(m members) string {
	first := func(paths ...string) (title string) {
		for i := 0; title == "" && i < len(paths); i++ {
			title = titleLine(m.first(paths[i]))
		}
		return title
	}
	if title := first(titleKeys...); title != "" {
		return title
	}
	// Standard Webhooks puts the event's own fields under data, and a form with a file puts them under payload.
	if title := first("data.title", "data.message", "payload.title", "payload.message"); title != "" {
		return title
	}
	if kind := m["type"].Str; kind != "" {
		return kind + text.Prefixed(": ", m.first("data.id"))
	}
	return cmp.Or(first(lastTitleKeys...), first("payload.event"))
}

// textTitle returns the first line of plain text, what stands for that in a
// JSON array or in XML, and "" for binary data.
func textTitle(payload string) string {
	payload = strings.TrimSpace(payload)
	sample := withoutStyling(payload[:min(len(payload), sampleSize)])
	switch {
	case looksBinary(sample):
		return ""
	case startsJSONArray(sample):
		return arrayTitle(payload)
	case strings.HasPrefix(payload, "<") && strings.HasSuffix(payload, ">"):
		return cmp.Or(markupTitle(payload), firstLine(sample))
	}
	return firstLine(sample)
}

// arrayTitle is that of the first item, and says how many follow.
func arrayTitle(payload string) string {
	first, count := firstItem(payload)
	title := titleLine(scalar(first))
	if first.IsObject() {
		title = objectTitle(membersOf(first.Raw, summaryMembers...))
	}
	switch {
	case count <= 1:
		return title
	case title == "":
		return fmt.Sprint(count, " items")
	}
	more := fmt.Sprintf(" (and %d more)", count-1)
	return text.Line(title, maxTitle-len(more)) + more
}

// markupTitle returns the element or attribute of XML or HTML that is best named
// for a title, or else the root's name and the first text.
func markupTitle(payload string) string {
	d := xml.NewDecoder(strings.NewReader(payload[:min(len(payload), 16*sampleSize)]))
	d.Strict, d.Entity = false, xml.HTMLEntity
	d.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	var root, firstText, element, content string
	found := map[string]string{}
	note := func(name, value string) {
		if name = strings.ToLower(name); slices.Contains(titleKeys, name) && found[name] == "" {
			found[name] = strings.TrimSpace(value)
		}
	}
	for token, err := d.RawToken(); err == nil; token, err = d.RawToken() {
		switch t := token.(type) {
		case xml.StartElement:
			root, element, content = cmp.Or(root, t.Name.Local), t.Name.Local, ""
			for _, attr := range t.Attr {
				note(attr.Name.Local, attr.Value)
			}
		case xml.CharData:
			content += string(t[:min(len(t), max(sampleSize-len(content), 0))])
		case xml.EndElement:
			note(element, content)
			firstText, element, content = cmp.Or(firstText, strings.TrimSpace(content)), "", ""
		}
	}
	for _, name := range titleKeys {
		if found[name] != "" {
			return found[name]
		}
	}
	if firstText == "" && !strings.HasSuffix(payload, "/>") && !strings.Contains(payload, "</") {
		return "" // a line such as "<alice> see <link>"
	}
	return root + text.Prefixed(": ", firstText)
}

// styling is a terminal's sequences: for colour and the cursor, for links and window titles, and for character sets.
var styling = regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]*(\a|\x1b\\)|[()][0-9A-Z])`)

func withoutStyling(s string) string {
	if !strings.Contains(s[:min(len(s), sampleSize)], "\x1b") {
		return s
	}
	return styling.ReplaceAllString(s[:min(len(s), 2*sampleSize)], "")
}

// titleLine is any text as a title.
func titleLine(s string) string { return text.Line(withoutStyling(s), maxTitle) }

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
