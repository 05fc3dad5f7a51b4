package web

import (
	"cmp"
	"encoding/json"
	"fmt"
	"html/template"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/switchboard/switchboard/internal/platform/duration"
	"github.com/switchboard/switchboard/internal/platform/text"
)

func (b *Board) helpers() template.FuncMap {
	count := func(n int) string { return message.NewPrinter(language.English).Sprint(n) }
	return template.FuncMap{
		"ago":        func(t time.Time) string { return ago(b.Clock.Since(t)) },
		"since":      func(t time.Time) string { return duration.Coarse(b.Clock.Since(t)) },
		"ahead":      func(t time.Time) bool { return t.After(b.Clock.Now()) },
		"failure":    failure,
		"iso":        func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
		"count":      count,
		"plural":     func(n int, noun ...string) string { return count(n) + " " + text.Noun(n, noun...) },
		"retryable":  retryable,
		"cancelable": cancelable,
		"host":       host,
		"words":      func(identifier any) string { return text.Words(fmt.Sprint(identifier)) },
		"marks":      b.marks,
		"marksOf":    marksOf,
		"capital":    text.Capital,
		"join":       strings.Join,
		"has":        slices.Contains[[]string],
		"list":       func(items ...any) []any { return items },
		"json":       indented,
		"pretty":     prettyJSON,
		"took":       took,
	}
}

// ago is coarse, so that a live page changes when something happens and not every second.
func ago(d time.Duration) string {
	switch {
	case d.Abs() < time.Minute && d >= -time.Second:
		return "just now"
	case d < 0:
		return "in " + duration.Coarse(-d)
	}
	return duration.Coarse(d) + " ago"
}

// host names a link by where it leads, since a sender wrote it.
func host(link string) string {
	u, err := url.Parse(link)
	if err != nil {
		return link
	}
	return cmp.Or(u.Host, link)
}

// failure puts the class of a failed call into words.
func failure(class string) string {
	if status, ok := strings.CutPrefix(class, "http_"); ok {
		return "HTTP " + status
	}
	return cmp.Or(map[string]string{"connection": "no connection", "dns": "unknown host", "tls": "a TLS error"}[class], text.Words(class))
}

// took is how long something that has ended lasted.
func took(from, until time.Time) string {
	if until.Sub(from) < time.Second {
		return "under 1s"
	}
	return duration.Format(until.Sub(from).Truncate(time.Second))
}

// indented writes a value as JSON for people. Raw JSON keeps every digit.
func indented(v any) (string, error) {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false) // the template does that
	encoder.SetIndent("", "  ")
	err := encoder.Encode(v)
	return strings.TrimSpace(out.String()), err
}
