// Package signin_test checks the ways into the board, and the ways out.
package signin_test

import (
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

type J = testbed.J

const account = "/settings/account"

func TestALinkWorksOnceAndAPreviewDoesNotUseItUp(t *testing.T) {
	testbed.EachSite(t, func(t *testing.T, s *testbed.Site) {
		link, preview := s.Owner.SignInLink(), s.Replica(0).Guest()
		preview.Send(http.MethodHead, link, "").Displays(http.StatusOK)
		preview.Get(link).Displays(http.StatusOK, "Sign in as")
		preview.Get(account).AsksToSignIn()

		var won atomic.Int32
		testbed.Together(8, func(i int) {
			guest := s.Replica(i).Guest()
			guest.Post(link)
			if guest.Get(account).Status == http.StatusOK {
				won.Add(1)
			}
		})
		if won.Load() != 1 {
			t.Errorf("%d got in", won.Load())
		}
		preview.Get(link).Displays(http.StatusNotFound, "switchboard open")
	})
}

func TestALinkAndASessionExpire(t *testing.T) {
	testbed.EachSite(t, func(_ *testing.T, s *testbed.Site) {
		early, late, guest := s.Owner.SignInLink(), s.Owner.SignInLink(), s.Replica(0).Guest()
		s.Clock.Advance(15*time.Minute - time.Second)
		guest.Post(early).LeadsTo("/")
		s.Clock.Advance(time.Second)
		guest.Get(late).Displays(http.StatusNotFound)
		guest.Post(late).Displays(http.StatusNotFound)
		for range 2 {
			s.Advance(29 * 24 * time.Hour)
			guest.Get(account).Displays(http.StatusOK)
		}
		s.Clock.Advance(30 * 24 * time.Hour)
		guest.Get(account).AsksToSignIn()
	})
}

func TestTheWayBackStaysOnTheSite(t *testing.T) {
	for _, root := range []string{"/", "/tools/x/"} {
		t.Run(root, func(t *testing.T) {
			s := testbed.OnSQLite(t).Start(testbed.Settings{"BASE_URL": "http://board.example" + root})
			person, guest := s.Owner(), s.Guest()
			guest.Get(guest.Get(root + "todos?state=dead_letter").AsksToSignIn())
			guest.Post(person.SignInLink()).LeadsTo(root + "todos?state=dead_letter")
			guest.Post(person.SignInLink()).LeadsTo(root)
			guest.Post(person.SignInLink() + "?next=todos%3Fqueue%3Da").LeadsTo(root + "todos?queue=a")

			here := &url.URL{Scheme: "http", Host: "board.example", Path: root}
			stays := func(way string, a testbed.Answer) {
				t.Helper()
				location := a.Displays(http.StatusSeeOther).Header.Get("Location")
				to, err := here.Parse(strings.NewReplacer(`\`, "/", "\t", "", "%2e", ".", "%2E", ".").Replace(location)) // as browsers read it
				if err != nil || to.Host != here.Host || !strings.HasPrefix(to.Path, root) {
					t.Errorf("%q leads to %q", way, location)
				}
			}
			for _, way := range []string{
				"//other.example", "///other.example", "https://other.example", `/\other.example`, `\\other.example`, "/\t/other.example",
				"javascript:alert(1)", "a\r\nSet-Cookie: a=b", "../../other", "%2e%2E/other", root + "../other",
			} {
				stays(way, s.Guest().Post(person.SignInLink()+"?next="+url.QueryEscape(way)))
				stays(way, guest.Get(root+"signin?next="+url.QueryEscape(way)))
				stays(way, s.Guest().Post(root+"signin?next="+url.QueryEscape(way), "key", person.Key))
				planted := s.Guest()
				planted.Get(root + "signin?next=todos")
				for _, c := range planted.Cookies {
					c.Value = url.QueryEscape(way)
				}
				stays(way, planted.Post(person.SignInLink()))
			}
		})
	}
}

func TestCookiesFlags(t *testing.T) {
	for base, want := range map[string]http.Cookie{
		"http://nas.example:8080":        {Path: "/"},
		"https://board.example":          {Path: "/", Secure: true},
		"https://board.example/tools/x/": {Path: "/tools/x", Secure: true},
	} {
		t.Run(base, func(t *testing.T) {
			s := testbed.OnSQLite(t).Start(testbed.Settings{"BASE_URL": base})
			guest := s.Owner().AsGuest()
			other := s.Guest()
			other.Get("/signin?next=todos")
			for _, g := range []*testbed.Guest{guest, other} {
				if len(g.Cookies) != 1 {
					t.Fatalf("the cookies are %v", g.Cookies)
				}
				for _, c := range g.Cookies {
					if c.Path != want.Path || c.Secure != want.Secure || !c.HttpOnly || c.SameSite != http.SameSiteLaxMode || c.Domain != "" {
						t.Errorf("got %s", c.Raw)
					}
				}
			}
		})
	}
}

func TestAFormFromAnotherSiteIsRefused(t *testing.T) {
	testbed.EachSite(t, func(_ *testing.T, s *testbed.Site) {
		guest, link, invitation := s.Owner.AsGuest(), s.Owner.SignInLink(), s.Owner.Stranger().NewTeam("Theirs").Invite("member").Str("url")
		for _, guest.Headers = range [][]string{
			{"Sec-Fetch-Site", "cross-site", "Origin", "https://other.example"},
			{"Sec-Fetch-Site", "same-site", "Origin", "https://sibling.example"},
			{"Origin", "http://other.example"}, // over plain HTTP, browsers send no Sec-Fetch-Site
			{"Origin", "null"},
		} {
			for _, target := range []string{"/do/create_key", "/teams", "/signout", "/signin", link, invitation} {
				guest.Post(target, "name", "forged").Displays(http.StatusForbidden, "another site")
			}
		}
		guest.Headers = []string{"Origin", guest.Server}
		guest.Get("/do/create_key").Displays(http.StatusNotFound)
		s.Owner.Do("GET /keys", nil).Has(J{"keys.#": 1})
		s.Owner.Do("GET /teams", nil).Has(J{"teams.#": 0})
		guest.Post(link).LeadsTo("/")
	})
}

func TestARevokedSessionEnds(t *testing.T) {
	testbed.EachSite(t, func(_ *testing.T, s *testbed.Site) {
		laptop, phone := s.Owner.AsGuest(), s.Replica(1).Guest()
		phone.Headers = []string{"User-Agent", "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Mobile Safari/537.36"}
		for range 2 { // the second takes the first one's place
			phone.Post(s.Owner.SignInLink()).LeadsTo("/")
		}
		id := s.Owner.Do("GET /sessions", nil).Has(J{"sessions.#": 2}).Str(`sessions.#(browser=="Chrome on Android").id`)
		laptop.Get(account).Displays(http.StatusOK, "This browser", "Sign out Chrome on Android")
		spare := regexp.MustCompile(`/signin/sbo_\w+`).FindString(phone.Post("/do/create_sign_in_link").Displays(http.StatusOK, `class="qr"`, "own machine").Raw)

		laptop.Post("/do/revoke_session", "id", id).Displays(http.StatusSeeOther)
		phone.Get(account).AsksToSignIn()
		phone.Post("/do/create_key").Displays(http.StatusUnauthorized)
		phone.Post(spare).Displays(http.StatusNotFound, "has been used")
		phone.Post("/signout").LeadsTo("/signin")

		laptop.Post("/signout").LeadsTo("/signin")
		s.Owner.Do("GET /sessions", nil).Has(J{"sessions": []J{}})
	})
}

func TestARevokedKeyTakesUnusedLinksWithIt(t *testing.T) {
	testbed.EachSite(t, func(_ *testing.T, s *testbed.Site) {
		link := s.Owner.SignInLink()
		s.Owner.Do("DELETE /keys/"+s.Owner.Do("POST /keys", J{"name": "leaked"}).OK().Str("id"), nil).OK()
		s.Replica(1).Guest().Post(link).Displays(http.StatusNotFound)
	})
}

func TestNoTokenIsLoggedOrShownAgain(t *testing.T) {
	testbed.EachSite(t, func(t *testing.T, s *testbed.Site) {
		team := s.Owner.NewTeam("Ops")
		guest, link, invitation := s.Owner.AsGuest(), s.Owner.SignInLink(), team.Invite("member").Str("url")
		tokens := []string{path.Base(link), path.Base(invitation), regexp.MustCompile(`sbk_\w+`).FindString(guest.Post("/do/create_key").Raw)}
		for _, c := range guest.Cookies {
			tokens = append(tokens, c.Value)
		}
		seen := guest.Get(account).Displays(http.StatusOK).Raw + guest.Get("/t/"+team.Team+"/settings/team").Displays(http.StatusOK).Raw

		// Only failures are logged.
		for _, table := range []string{"sessions", "sign_in_links", "invitations"} {
			s.Break(table)
		}
		for _, target := range []string{link, invitation, account} {
			guest.Get(target).Displays(http.StatusInternalServerError)
			guest.Post(target, "name", "newcomer")
		}
		for _, token := range tokens {
			if !strings.Contains(s.Logs(), "call failed") || strings.Contains(seen+s.Logs(), token) {
				t.Errorf("%q is in a page or in the log:\n%s", token, s.Logs())
			}
		}
	})
}
