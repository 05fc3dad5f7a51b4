package session

import (
	"cmp"
	"strings"

	"github.com/switchboard/switchboard/internal/platform/text"
)

// Browsers also name those that they descend from, so the most specific comes first.
var (
	browsers = [][2]string{
		{"Edg", "Edge"}, {"OPR/", "Opera"}, {"SamsungBrowser/", "Samsung Internet"}, {"Firefox/", "Firefox"}, {"FxiOS/", "Firefox"},
		{"Chrome/", "Chrome"}, {"CriOS/", "Chrome"}, {"Safari/", "Safari"},
	}
	systems = [][2]string{
		{"iPhone", "iPhone"}, {"iPad", "iPad"}, {"Android", "Android"}, {"CrOS", "ChromeOS"},
		{"Windows", "Windows"}, {"Macintosh", "macOS"}, {"Linux", "Linux"},
	}
)

// browserName turns a User-Agent into a few words that its owner would know.
func browserName(userAgent string) string {
	browser, system := firstIn(userAgent, browsers), firstIn(userAgent, systems)
	if system != "" {
		return cmp.Or(browser, "A browser") + " on " + system
	}
	return cmp.Or(browser, text.Line(userAgent, 60), "A browser")
}

func firstIn(userAgent string, marks [][2]string) string {
	for _, mark := range marks {
		if strings.Contains(userAgent, mark[0]) {
			return mark[1]
		}
	}
	return ""
}
