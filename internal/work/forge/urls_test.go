package forge

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/switchboard/switchboard/internal/alert/sink"
)

func TestTheAPIIsFoundFromTheFrontPage(t *testing.T) {
	for page, want := range map[string]string{
		"https://github.com":             "https://api.github.com",
		"http://www.GitHub.com/acme/api": "https://api.github.com",
		"https://api.github.com":         "https://api.github.com",
		"https://acme.ghe.com":           "https://api.acme.ghe.com",
		"https://git.example:8443":       "https://git.example:8443/api/v3",
		"https://git.example/api/v3":     "https://git.example/api/v3",
		"https://github.com.example":     "https://github.com.example/api/v3",
	} {
		if got := sink.GitHub.API(page); got != want {
			t.Errorf("%s has its API at %s, not %s", page, got, want)
		}
	}
}

func TestABaseURLThatTheForgeCannotReachIsKnown(t *testing.T) {
	const cloud, own = "https://api.github.com", "https://git.example/api/v1"
	for _, c := range []struct {
		ours, api string
		want      bool
	}{
		{"http://127.0.0.1:8080", cloud, true},
		{"http://LOCALHOST:8080", own, true},
		{"http://[::]:8080", own, true},
		{"http://192.168.1.10", cloud, true},
		{"http://nas.local", cloud, true},
		{"http://192.168.1.10", own, false},
		{"http://localhost:8080", "http://127.0.0.1:3000/api/v1", false},
		{"https://sb.example", cloud, false},
	} {
		if outOfReach(c.ours, c.api) != c.want {
			t.Errorf("%s from %s: want out of reach to be %v", c.ours, c.api, c.want)
		}
	}
}

func TestAHookThatWasPointedElsewhereIsKnown(t *testing.T) {
	for hookURL, want := range map[string]bool{
		"https://sb.example/in/wh_1":         true,
		"https://sb.example/in/wh_2":         false,
		"https://sb.example:8443/in/wh_1":    false,
		"https://sb.example.example/in/wh_1": false,
	} {
		if sendsTo(hookURL, "https://sb.example", "wh_1") != want {
			t.Errorf("%s: want %v", hookURL, want)
		}
	}
}

func FuzzNextPage(f *testing.F) {
	f.Add("v1_123", `<https://git.example/a?cursor=1>; rel="prev"`)
	f.Add(`a,b>; rel="next"&c=%`, `<?%zz;>;rel="next"`)
	f.Add("", "<")
	f.Fuzz(func(t *testing.T, cursor, other string) {
		nextPage(http.Header{"Link": {other}})
		prev, next := `<https://git.example/a?cursor=old>; rel="prev"`, `<https://git.example/a?per_page=100&cursor=`+url.QueryEscape(cursor)+`>; rel="next"`
		for _, links := range [][]string{{next, other}, {prev + ", " + next}} {
			if got := nextPage(http.Header{"Link": links}); got == nil || got.Get("cursor") != cursor {
				t.Errorf("%q gives %v", links, got)
			}
		}
		if got := nextPage(http.Header{"Link": {prev}}); got != nil {
			t.Errorf("the last page leads to %v", got)
		}
	})
}
