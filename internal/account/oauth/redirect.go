package oauth

import (
	"encoding/base64"
	"net/url"
	"slices"
	"strings"

	"github.com/switchboard/switchboard/internal/platform/secret"
)

const (
	maxURI       = 512
	redirectRule = "a redirect URI is https://, or http:// on localhost, 127.0.0.1 or [::1], or has an app's own scheme; " +
		"it has at most 512 characters of ASCII, and no user or fragment"
)

// browserSchemes are handled by a browser itself, so they lead to no app.
var browserSchemes = []string{"about", "blob", "data", "file", "filesystem", "ftp", "javascript", "vbscript", "view-source", "ws", "wss"}

// Redirect is where a client takes its answers. It is the one thing about a
// client that an impostor gains nothing by copying.
type Redirect struct {
	URI string
	url *url.URL
}

// parsePlain takes only URIs that a browser and a person read as this program
// does: no backslashes, no look-alike letters, no user in front of the host.
func parsePlain(raw string) (*url.URL, bool) {
	odd := func(r rune) bool { return r <= ' ' || r > '~' || r == '\\' || r == '#' }
	u, err := url.Parse(raw)
	return u, err == nil && len(raw) <= maxURI && !strings.ContainsFunc(raw+u.Host, odd) && u.Scheme != "" && u.User == nil
}

func parseRedirect(raw string) (Redirect, bool) {
	u, ok := parsePlain(raw)
	r := Redirect{raw, u}
	switch {
	case !ok:
		return r, false
	case u.Scheme == "https":
		return r, u.Hostname() != ""
	case u.Scheme == "http":
		return r, r.Loopback()
	}
	return r, u.Opaque == "" && !slices.Contains(browserSchemes, u.Scheme)
}

// Loopback reports whether it leads to a port on the browser's own machine.
func (r Redirect) Loopback() bool {
	return r.url.Scheme == "http" && slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, r.url.Hostname())
}

// Web reports whether it leads to a web site.
func (r Redirect) Web() bool { return r.url.Scheme == "https" }

// Place is the part that decides who gets the answer: a host, with an app's
// scheme if there is one. Some schemes only open that host in another browser.
func (r Redirect) Place() string {
	if r.Web() || r.Loopback() {
		return strings.ToLower(r.url.Host)
	}
	return r.url.Scheme + "://" + r.url.Host
}

// key is the same for two URIs that match: exactly, or but for a loopback port,
// which an app picks anew each time. It is a hash, to keep client ids short.
func (r Redirect) key() string {
	uri := r.URI
	if r.Loopback() {
		portless := *r.url
		portless.Host = strings.TrimSuffix(portless.Host, ":"+portless.Port())
		uri = portless.String()
	}
	return base64.RawURLEncoding.EncodeToString(secret.Hash(uri)[:18])
}

// with adds to the URI's query, and leaves what is there as it was written.
func (r Redirect) with(params url.Values) string {
	if strings.Contains(r.URI, "?") {
		return r.URI + "&" + params.Encode()
	}
	return r.URI + "?" + params.Encode()
}
