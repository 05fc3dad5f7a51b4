package sink

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// token stands where a secret is in a real URL.
const token = "hush"

var allowedLists = map[string][]string{
	"":                                   nil,
	"pover://user@hush":                  {"pover://user@hush"},
	"SLACK://hush/#ops?Footer=no":        {"SLACK://hush/#ops?Footer=no"},
	"tgram://1:hush/2?to=3,4&silent=yes": {"tgram://1:hush/2?to=3,4&silent=yes"},
	"slack://hush/%23ops":                {"slack://hush/%23ops"},
	",pbul://hush,prowl://hush ,\r\n\tline://hush ,": {"pbul://hush", "prowl://hush", "line://hush"},
}

// refusedLists has what each refusal must say.
var refusedLists = map[string]string{
	"json://127.0.0.1/hush":                  `scheme "json"`,
	"JSONS://127.0.0.1/hush":                 `scheme "jsons"`,
	"%6Ason://127.0.0.1/hush":                "scheme",
	"%73lack://hush":                         "scheme",
	"slac\u212a://hush":                      "scheme",
	"gotify://127.0.0.1/hush":                `scheme "gotify"`,
	"mailto://user:hush@127.0.0.1":           `scheme "mailto"`,
	"https://127.0.0.1/hush":                 `scheme "https"`,
	"syslog://":                              `scheme "syslog"`,
	"pbul://hush,form://127.0.0.1":           `scheme "form"`,
	"pbul://hush\nxml://127.0.0.1":           `scheme "xml"`,
	"pbul://hush\u00a0xml://127.0.0.1":       `scheme "xml"`,
	"pbul://hush;xml://127.0.0.1":            "entry 1",
	"pbul://hush\x1cxml://127.0.0.1":         "entry 1",
	"pbul://hush,xml%3A%2F%2F127.0.0.1":      "entry 1",
	"pbul://a hush":                          "entry 2",
	"slack://hush?template=/a":               `key "template"`,
	"slack://hush?TEMPLATE=/a":               `key "template"`,
	"slack://hush?%74emplate=/a":             `key "template"`,
	"slack://hush?%2574emplate=/a":           "entry 1",
	"discord://hush?tts=no&template=/a":      `key "template"`,
	"discord://hush?tts=no;template=/a":      `key "template"`,
	"tgram://hush#x?template=/a":             `key "template"`,
	"tgram://hush%3Fto=1?template=/a":        `key "template"`,
	"tgram://hush?to=1%26template=/a":        `key "template"`,
	"slack://hush?+template=/a":              `key "+template"`,
	"slack://hush?%20template=/a":            "a query key",
	"slack://hush?template=http://127.0.0.1": `key "template"`,
	"slack://a?hush":                         "a query key",
	"slack://a?hush0123456789abcdef=1":       "a query key",
	"slack://hush%":                          "entry 1",
	" , ":                                    "no Apprise URL",
	"slack://" + strings.Repeat(token, 3000): "at most",
}

func TestAllowedAppriseURLs(t *testing.T) {
	for list, want := range allowedLists {
		if got, err := appriseURLs(list); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q gives %q, %v", list, got, err)
		}
	}
}

func TestRefusedAppriseURLs(t *testing.T) {
	for list, want := range refusedLists {
		_, err := appriseURLs(list)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), token) || strings.Contains(err.Error(), "127.") {
			t.Errorf("%.60q: want %s, got %v", list, want, err)
		}
	}
}

// FuzzAppriseURLs reads what would be sent in the way that Apprise does: it
// finds schemes first, and undoes a key's escapes after it has split the query.
func FuzzAppriseURLs(f *testing.F) {
	for list := range allowedLists {
		f.Add(list)
	}
	for list := range refusedLists {
		f.Add(list)
	}
	schemes, keys := regexp.MustCompile(`([A-Za-z0-9]*)://`), regexp.MustCompile(`[?&;]([^?&;=]*)=`)
	f.Fuzz(func(t *testing.T, list string) {
		urls, err := appriseURLs(list)
		if err != nil {
			if strings.Contains(err.Error(), "://") {
				t.Fatalf("the refusal holds a URL: %v", err)
			}
			return
		}
		found := schemes.FindAllStringSubmatch(strings.Join(urls, ", "), -1)
		if len(found) != len(urls) {
			t.Fatalf("%q holds %d schemes", urls, len(found))
		}
		for i, raw := range urls {
			if !slices.Contains(appriseSchemes, strings.ToLower(found[i][1])) {
				t.Fatalf("%q has the scheme %q", raw, found[i][1])
			}
			_, query, _ := strings.Cut(raw, "?")
			for _, match := range keys.FindAllStringSubmatch("?"+query, -1) {
				key, _ := url.PathUnescape(match[1])
				if key = strings.ToLower(strings.TrimSpace(key)); regexp.MustCompile(`^\w+$`).MatchString(key) && !slices.Contains(appriseOptions, key) {
					t.Fatalf("%q has the key %q", raw, key)
				}
			}
		}
	})
}
