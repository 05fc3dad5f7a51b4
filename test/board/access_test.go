package board_test

import (
	"html"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
)

// answers makes a request, and for a GET asks for its live stream too.
func (r request) answers(g *testbed.Guest, base string, x things) []testbed.Answer {
	answers := []testbed.Answer{r.send(g, base, x)}
	if r.method() == http.MethodGet {
		live := g.Watch(base + x.expand(r.target))
		live.Close()
		answers = append(answers, live.Answer)
	}
	return answers
}

// sameAsUnknown checks that a request says no more of x than of what does not exist.
func sameAsUnknown(g *testbed.Guest, r request, base string, x things) {
	g.T.Helper()
	unknown := x.unknown()
	wanted := r.answers(g, unknown.expand(base), unknown)
	for i, a := range r.answers(g, x.expand(base), x) {
		got, want := x.blank(a), unknown.blank(wanted[i])
		for n := 0; got != want; n++ {
			if n == len(got) || n == len(want) || got[n] != want[n] {
				g.T.Errorf("%s under %q gives %.200q, and for what is unknown %.200q", r, base, got[max(n-40, 0):], want[max(n-40, 0):])
				break
			}
		}
		// A list that is narrowed to nothing is no refusal.
		if isList := r.method() == http.MethodGet && strings.Contains(r.target, "?"); a.Status >= 500 || r.succeeded(a) && !isList {
			g.T.Errorf("%s under %q gives %d", r, base, a.Status)
		}
	}
}

// allWork shows that the refusals before it meant something, and that they took nothing away.
func allWork(o testbed.Owner, x things) {
	o.T.Helper()
	g := o.AsGuest()
	for _, r := range requests {
		if r.target == "/settings/team" && o.Team == "" {
			continue
		}
		if a := r.send(g, r.under(baseOf(o)), x); !r.succeeded(a) {
			a.Displays(r.status)
			o.T.Errorf("%s fails for its owner", r)
		}
	}
}

func TestAnotherOwnersThingsAreAsGoodAsUnknown(t *testing.T) {
	eachSite(t, func(_ *testing.T, s *testbed.Site) {
		person, team := s.Owner.Stranger(), s.Owner.Stranger().NewTeam("theirs")
		others := []things{furnish(person, person, "private"), furnish(team, team, "theirs")}
		// The visitor has things too, so that pages have their lists and menus.
		ours := s.Owner.NewTeam("ours")
		furnish(s.Owner, s.Owner, "mine")
		furnish(ours, ours.Stranger(), "ours")

		g := s.Owner.On(s.Replica(1)).AsGuest()
		for _, x := range others {
			for _, r := range requests {
				sameAsUnknown(g, r, "/t/$team", x)
				if r.method() == http.MethodGet && r.pattern != "GET /settings" && !r.isConsent() {
					showsNothingOf(g, r, ours, x)
				}
				if !r.namesAThing() {
					continue
				}
				sameAsUnknown(g, r, "", x)
				// Under a team's base, the path says which team it is and the form does not.
				if !strings.HasPrefix(r.form, "team=") || strings.Count(r.form, "$") > 1 {
					sameAsUnknown(g, r, baseOf(ours), x)
				}
			}
			// This is how a team's alerts write their links.
			g.Get(g.Get(x.expand("/todos/$todo?team=$team")).Displays(http.StatusSeeOther).Header.Get("Location")).Displays(http.StatusNotFound, "team")
		}
		allWork(person, others[0])
		allWork(team, others[1])
	})
}

// showsNothingOf checks a page in the visitor's own scope and in their team's.
func showsNothingOf(g *testbed.Guest, r request, team testbed.Owner, x things) {
	g.T.Helper()
	asked := x.expand(r.target)
	for _, base := range []string{"", baseOf(team)} {
		for _, a := range r.answers(g, base, x) {
			for key, id := range x.ids {
				if !strings.Contains(asked, id) && strings.Contains(a.Raw, id) {
					g.T.Errorf("%s under %q shows another owner's %s", r, base, key)
				}
			}
			if strings.Contains(x.blank(a), x.name) {
				g.T.Errorf("%s under %q shows another owner's text", r, base)
			}
		}
	}
}

func TestAPersonsOwnPagesAndTheirTeamsAreApart(t *testing.T) {
	eachSite(t, func(t *testing.T, s *testbed.Site) {
		team, g := s.Owner.NewTeam("crew"), s.Owner.AsGuest()
		scopes := map[string]things{"": furnish(s.Owner, s.Owner.Stranger(), "mine"), baseOf(team): furnish(team, team.Stranger(), "ours")}
		for base, own := range scopes {
			for _, path := range []string{"/todos", "/events", "/events?cause=quarantine", "/settings/notifications/log"} {
				page := g.Get(base + path).Raw
				for _, x := range scopes {
					if shown := strings.Contains(page, " of "+x.name); shown != (x.name == own.name) {
						t.Errorf("%s%s shows what is %s: %t", base, path, x.name, shown)
					}
				}
			}
		}
	})
}

func TestSignedOutEverythingPrivateLeadsToTheSignIn(t *testing.T) {
	eachSite(t, func(_ *testing.T, s *testbed.Site) {
		team := s.Owner.NewTeam("crew")
		x, g := furnish(team, team, "ours"), s.Replica(1).Guest()
		g.Headers = []string{"Authorization", "Bearer " + s.Owner.Key} // which is for the API alone
		for _, base := range []string{"", baseOf(team), "/t/unknown"} {
			for _, r := range requests {
				if answers := r.answers(g, base, x); r.method() == http.MethodGet {
					answers[0].AsksToSignIn()
					answers[1].Displays(http.StatusUnauthorized)
				} else {
					answers[0].Displays(http.StatusUnauthorized)
				}
			}
		}
		allWork(team, x)
	})
}

func TestEachRoleGetsWhatTheTableSays(t *testing.T) {
	eachSite(t, func(t *testing.T, s *testbed.Site) {
		for _, role := range roles {
			founder := s.Owner.Stranger().NewTeam("crew")
			person := founder.Recruit(role)
			x, g := furnish(founder, person, "ours"), person.On(s.Replica(1)).AsGuest()
			for _, r := range requests {
				for _, a := range r.answers(g, r.under(baseOf(person)), x) {
					// Consent treats an endpoint that the person may not manage as unknown.
					refused := a.Status == http.StatusForbidden || r.isConsent() && !r.succeeded(a) && a.Status < 500
					if r.allows(role) && !r.succeeded(a) || !r.allows(role) && !refused {
						t.Errorf("%s needs the role %s, and gives the role %s %d", r, r.least, role, a.Status)
					}
				}
			}
		}
	})
}

var reference = regexp.MustCompile(`<a [^>]*?\bhref="([^"#]*)|method="post"[^>]*? action="([^"]*)|formaction="([^"]*)|data-open="([^"]*)`)

// It follows every link, so it also finds one that leads nowhere.
func TestPagesOfferNothingThatTheRoleMayNotUse(t *testing.T) {
	eachSite(t, func(t *testing.T, s *testbed.Site) {
		team := s.Owner.NewTeam("crew")
		x := furnish(team, team, "ours")
		// An empty team's pages offer other things: the steps to a first todo.
		for _, team := range []testbed.Owner{team, s.Owner.NewTeam("empty")} {
			for _, role := range roles[:2] {
				person := team.Recruit(role)
				forms := crawl(person.AsGuest(), baseOf(team))
				if team.Team == x.ids["team"] && (forms["/do/retry_todo"] == "" || forms["/events/release"] == "") {
					t.Errorf("the role %s is offered only %v", role, forms)
				}
				for action, page := range forms {
					allowed := func(r request) bool {
						return r.method() == http.MethodPost && x.expand(r.target) == action && r.allows(role)
					}
					leaves := action == "/signout" || action == "/do/remove_member" // anyone may take themselves out
					if !leaves && !slices.ContainsFunc(requests, allowed) {
						t.Errorf("%s offers the role %s %s", page, role, action)
					}
				}
			}
		}
	})
}

// withoutIdleForms drops the forms that only show something, and have no button to send them.
func withoutIdleForms(page string) string {
	return regexp.MustCompile(`(?s)<form .*?</form>`).ReplaceAllStringFunc(page, func(form string) string {
		if strings.Contains(form, "<button") || strings.Contains(form, " hidden>") { // a hidden one has its button elsewhere
			return form
		}
		return form[strings.Index(form, ">")+1:]
	})
}

// crawl opens every page that links lead to under a base. It returns where their
// forms post to, each with a page that has one.
func crawl(g *testbed.Guest, base string) (forms map[string]string) {
	g.T.Helper()
	root := &url.URL{Path: base + "/"}
	resolve := func(link string) *url.URL {
		u, err := root.Parse(html.UnescapeString(link))
		if err != nil {
			g.T.Fatal(err)
		}
		return u
	}
	forms, pages := map[string]string{}, []string{root.Path}
	visit := func(u *url.URL) {
		// Filters multiply, and a second one adds no control.
		if strings.HasPrefix(u.Path, root.Path) && len(u.Query()) < 2 && !slices.Contains(pages, u.RequestURI()) {
			pages = append(pages, u.RequestURI())
		}
	}
	for i := 0; i < len(pages); i++ {
		a := g.Get(pages[i])
		if a.Status == http.StatusSeeOther {
			visit(resolve(a.Header.Get("Location")))
		} else if a.Status != http.StatusOK {
			g.T.Errorf("a link leads to %s, which gives %d", pages[i], a.Status)
		}
		for _, found := range reference.FindAllStringSubmatch(withoutIdleForms(a.Raw), -1) {
			switch link, action, dialog := found[1], found[2]+found[3], found[4]; {
			case action != "":
				forms[strings.TrimPrefix(resolve(action).Path, base)] = pages[i]
			case dialog == "":
				visit(resolve(link))
			case !strings.Contains(a.Raw, ` id="`+dialog+`"`):
				g.T.Errorf("%s has a button for the dialog %s, which it lacks", pages[i], dialog)
			}
		}
	}
	return forms
}

func TestARemovedMemberLosesEveryRouteAtOnce(t *testing.T) {
	eachSite(t, func(_ *testing.T, s *testbed.Site) {
		team := s.Owner.NewTeam("crew")
		x, admin := furnish(team, team, "ours"), team.Recruit("admin")
		g := admin.On(s.Replica(1)).AsGuest()
		g.Get(x.expand("/t/$team/todos/$todo")).Displays(http.StatusOK, "work of ours")
		team.Do("DELETE /teams/"+team.Team+"/members/"+admin.ID(), nil).OK()
		for _, r := range requests {
			if sameAsUnknown(g, r, "/t/$team", x); r.namesAThing() {
				sameAsUnknown(g, r, "", x)
			}
		}
		allWork(team, x)
	})
}
