package testbed

import (
	"bufio"
	"errors"
	"html"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// Guest is a browser on the board, without its script. It follows no redirect,
// and sends its cookies whatever their flags say.
type Guest struct {
	T testing.TB
	// Server goes before the path of every request.
	Server  string
	Cookies map[string]*http.Cookie
	// Headers is names and values in turn, for every request.
	Headers []string
	// Person and BaseURL are set by AsGuest. BaseURL is the server's own, which Server stands in for.
	Person  Owner
	BaseURL string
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
	base, token, _ := strings.Cut(o.SignInLink(), "/signin/")
	g.Person, g.BaseURL = o, base
	if a := g.Post("/signin/" + token); a.Status != http.StatusSeeOther {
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
	return g.Submit(link, form)
}

// Submit sends a form. headers is names and values in turn.
func (g *Guest) Submit(link string, form url.Values, headers ...string) Answer {
	return g.Send(http.MethodPost, link, form.Encode(), headers...)
}

// Send makes one request, and keeps the cookies that its answer sets.
func (g *Guest) Send(method, link, body string, headers ...string) Answer {
	if u, err := url.Parse(link); err == nil {
		link = u.RequestURI()
	}
	a := Send(g.T, method, g.Server+link, body, slices.Concat([]string{
		"Accept", "text/html", "Content-Type", "application/x-www-form-urlencoded", "Cookie", g.cookieHeader(),
	}, g.Headers, headers)...)
	for _, c := range (&http.Response{Header: a.Header}).Cookies() {
		if g.Cookies[c.Name] = c; c.MaxAge < 0 {
			delete(g.Cookies, c.Name)
		}
	}
	return a
}

func (g *Guest) cookieHeader() string {
	var cookies []string
	for name, c := range g.Cookies {
		cookies = append(cookies, name+"="+c.Value)
	}
	return strings.Join(cookies, "; ")
}

// LivePage is a page that was asked for as an event stream. Its Answer holds the
// first rendering, or all that came instead of a stream.
type LivePage struct {
	Answer
	// Close hangs up.
	Close  func()
	stream *bufio.Reader
}

// Watch asks for a path as the page's script does. The stream lasts at most Patience.
func (g *Guest) Watch(path string) LivePage {
	g.T.Helper()
	request, err := http.NewRequestWithContext(g.T.Context(), http.MethodGet, g.Server+path, nil)
	if err != nil {
		g.T.Fatal(err)
	}
	request.Header = http.Header{"Accept": {"text/event-stream"}, "Cookie": {g.cookieHeader()}}
	response, err := Client.Do(request) //nolint:bodyclose // Close closes it
	if err != nil {
		g.T.Fatal(err)
	}
	p := LivePage{Answer{Status: response.StatusCode, Header: response.Header, t: g.T}, func() { _ = response.Body.Close() }, bufio.NewReader(response.Body)}
	g.T.Cleanup(p.Close)
	if p.Header.Get("Content-Type") == "text/event-stream" {
		p.Raw, _ = p.Next()
		return p
	}
	body, err := io.ReadAll(p.stream)
	if err != nil {
		g.T.Fatal(err)
	}
	p.Raw = string(body)
	return p
}

// Next waits for the next rendering, or for the stream's end. A stream that is
// cut off, and not ended in good order, fails the test.
func (p LivePage) Next() (rendering string, open bool) {
	p.t.Helper()
	for {
		line, err := p.stream.ReadString('\n')
		if errors.Is(err, io.EOF) {
			return "", false
		} else if err != nil {
			p.t.Fatal(err)
		}
		if data, ok := strings.CutPrefix(line, "data: "); ok && strings.TrimSpace(data) != "null" { // null says that the page is gone
			return gjson.Parse(data).Str, true
		}
	}
}

// Displays checks a page's status, and that it holds each of the words.
func (a Answer) Displays(status int, words ...string) Answer {
	a.t.Helper()
	_, main, _ := strings.Cut(a.Raw, "<main")
	if a.Status != status {
		a.t.Errorf("want %d, got %d %s %.600s", status, a.Status, a.Header.Get("Location"), main)
	}
	for _, word := range words {
		if !strings.Contains(a.Raw, word) && !strings.Contains(html.UnescapeString(a.Raw), word) {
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
