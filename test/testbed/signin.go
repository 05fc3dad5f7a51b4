package testbed

import (
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
)

// AsksToSignIn checks that the answer is a redirect to the sign-in page, and returns its address.
func (a Answer) AsksToSignIn() string {
	a.t.Helper()
	location := a.Displays(http.StatusSeeOther).Header.Get("Location")
	if path, _, _ := strings.Cut(location, "?next="); !strings.HasSuffix(path, "/signin") {
		a.t.Errorf("want a redirect to the sign-in, got %q", location)
	}
	return location
}

// Filled is what the server has filled in, in the inputs of a page.
func (a Answer) Filled() url.Values {
	form := url.Values{}
	for _, input := range regexp.MustCompile(`<input[^>]* name="(\w+)"[^>]* value="([^"]*)"`).FindAllStringSubmatch(a.Raw, -1) {
		form.Add(input[1], html.UnescapeString(input[2]))
	}
	return form
}

// Join opens an invitation and picks a name. It also returns the key that the page offered.
func (g *Guest) Join(link, name string) (_ Answer, key string) {
	form := g.Get(link).Filled()
	form.Set("name", name)
	return g.Submit(link, form), form.Get("key")
}
