package session

import "testing"

func TestBrowserName(t *testing.T) {
	const webKit = " AppleWebKit/537.36 (KHTML, like Gecko) "
	for userAgent, want := range map[string]string{
		"Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0":                               "Firefox on Linux",
		"Mozilla/5.0 (Windows NT 10.0; Win64; x64)" + webKit + "Chrome/140.0.0.0 Safari/537.36 Edg/140.0.0.0":  "Edge on Windows",
		"Mozilla/5.0 (iPhone; CPU iPhone OS 18_0 like Mac OS X)" + webKit + "Version/18.0 Mobile Safari/604.1": "Safari on iPhone",
		"Mozilla/5.0 (iPad; CPU OS 18_0 like Mac OS X)" + webKit + "Mobile/15E148":                             "A browser on iPad",

		"curl/8.5.0\x00": "curl/8.5.0",
		"":               "A browser",
	} {
		if got := browserName(userAgent); got != want {
			t.Errorf("%q is %q, want %q", userAgent, got, want)
		}
	}
}
