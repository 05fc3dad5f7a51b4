package testbed

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
)

// Guest is a browser on the board, without its script. It follows no redirect,
// and sends its cookies whatever their flags say.
type Guest struct {
	T testing.TB
	// Server is the scheme and host that every request goes to.
	Server  string
	Cookies map[string]*http.Cookie
	// Headers is names and values in turn, for every request.
	Headers []string
}

// Guest returns a browser that is not signed in.
func (s *Server) Guest() *Guest { return newGuest(s.bed.T, s.LocalURL) }

func newGuest(t testing.TB, server string) *Guest {
	return &Guest{T: t, Server: server, Cookies: map[string]*http.Cookie{}}
}

// SignInLink returns a one-time link for the person.
func (o Owner) SignInLink() string {
	o.T.Helper()
	return o.For("").Do("POST /sign_in_links", nil).OK().Str("url")
}

// AsGuest returns a browser that is signed in as the person.
func (o Owner) AsGuest() *Guest {
	o.T.Helper()
	g := newGuest(o.T, o.URL)
	if a := g.Post(o.SignInLink()); a.Status != http.StatusSeeOther {
		o.T.Fatalf("signing in: %d %s", a.Status, a.Raw)
	}
	return g
}

// Get opens a path, or the path and query of a URL.
func (g *Guest) Get(link string) Answer { return g.Send(http.MethodGet, link, "") }

// Post sends a form. fields is names and values in turn.
func (g *Guest) Post(link string, fields ...string) Answer {
	form := url.Values{}
	for i := 0; i < len(fields); i += 2 {
		form.Add(fields[i], fields[i+1])
	}
	return g.Send(http.MethodPost, link, form.Encode())
}

// Send makes one request, and keeps the cookies that its answer sets.
func (g *Guest) Send(method, link, body string) Answer {
	if u, err := url.Parse(link); err == nil {
		link = u.RequestURI()
	}
	var cookies []string
	for name, c := range g.Cookies {
		cookies = append(cookies, name+"="+c.Value)
	}
	a := Send(g.T, method, g.Server+link, body, append([]string{
		"Accept", "text/html", "Content-Type", "application/x-www-form-urlencoded", "Cookie", strings.Join(cookies, "; "),
	}, g.Headers...)...)
	for _, c := range (&http.Response{Header: a.Header}).Cookies() {
		if g.Cookies[c.Name] = c; c.MaxAge < 0 {
			delete(g.Cookies, c.Name)
		}
	}
	return a
}

// Displays checks a page's status, and that it holds each of the words.
func (a Answer) Displays(status int, words ...string) Answer {
	a.t.Helper()
	_, main, _ := strings.Cut(a.Raw, "<main")
	if a.Status != status {
		a.t.Errorf("want %d, got %d %s %.600s", status, a.Status, a.Header.Get("Location"), main)
	}
	for _, word := range words {
		if !strings.Contains(a.Raw, word) {
			a.t.Errorf("%q is not in %.1500s", word, main)
		}
	}
	return a
}

// LeadsTo checks that the answer is a redirect to the path.
func (a Answer) LeadsTo(path string) {
	a.t.Helper()
	if got := a.Displays(http.StatusSeeOther).Header.Get("Location"); got != path {
		a.t.Errorf("want a redirect to %q, got %q", path, got)
	}
}
