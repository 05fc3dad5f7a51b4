package signin_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
)

func TestAKeySignsInUntilItIsRevoked(t *testing.T) {
	testbed.EachSite(t, func(t *testing.T, s *testbed.Site) {
		name, made := s.Owner.Do("GET /me", nil).Str("name"), s.Owner.Do("POST /keys", J{"name": "browser"}).OK()
		key, server := made.Str("api_key"), s.Replica(0)
		for _, typed := range []string{name, " " + strings.ToUpper(name) + " ", ""} {
			guest := server.Guest()
			guest.Post("/signin?next=todos", "name", typed, "key", " \t"+key+"\u00a0\r\n").LeadsTo("/todos")
			guest.Get(account).Displays(http.StatusOK, name)
		}

		s.Owner.Do("DELETE /keys/"+made.Str("id"), nil).OK()
		wrong := [][2]string{{name, key}, {name, ""}, {"somebody else", s.Owner.Key}, {name, s.Owner.Vend().Token}}
		for _, typed := range wrong {
			guest := server.Guest()
			page := guest.Post("/signin?next=todos", "name", typed[0], "key", typed[1]).Displays(http.StatusUnauthorized, "do not sign anybody in", "signin?next=todos")
			if form := page.Filled(); form.Get("name") != typed[0] || form.Has("key") {
				t.Errorf("the form came back with %v", form)
			}
		}
		if got := server.Metric("switchboard_unauthenticated_total"); got != float64(len(wrong)) {
			t.Errorf("the door counted %v refusals", got)
		}
	})
}

func TestARevokedKeyEndsTheSessionsThatGoBackToIt(t *testing.T) {
	testbed.EachSite(t, func(_ *testing.T, s *testbed.Site) {
		made, leaked := s.Owner.Do("POST /keys", J{"name": "leaked"}).OK(), s.Owner
		leaked.Key = made.Str("api_key")
		own, typed, linked, phone := s.Owner.AsGuest(), s.Replica(0).Guest(), leaked.AsGuest(), s.Replica(1).Guest()
		typed.Post("/signin", "key", leaked.Key).LeadsTo("/")
		phone.Post(regexp.MustCompile(`/signin/sbo_\w+`).FindString(linked.Post("/do/create_sign_in_link").Raw)).LeadsTo("/")
		phone.Get(account).Displays(http.StatusOK, "This is one of them")

		s.Owner.Do("DELETE /keys/"+made.Str("id"), nil).OK()
		for _, guest := range []*testbed.Guest{typed, linked, phone} {
			guest.Get(account).AsksToSignIn()
		}
		own.Get(account).Displays(http.StatusOK)
		s.Owner.Do("GET /sessions", nil).Has(J{"sessions.#": 1})
	})
}

func TestAMemberWithNoEndpointLandsInTheirTeam(t *testing.T) {
	testbed.EachSite(t, func(_ *testing.T, s *testbed.Site) {
		member := s.Owner.NewTeam("Ops").Recruit("member")
		home, guest := "/t/"+member.Team+"/", s.Replica(0).Guest()
		guest.Post(member.SignInLink()).LeadsTo(home)
		guest.Get("/").LeadsTo(home)
		guest.Send(http.MethodGet, "/", "", "Referer", guest.Server+home).Displays(http.StatusOK)

		member.For("").Vend()
		guest.Get("/").Displays(http.StatusOK)
		guest.Post(member.SignInLink()).LeadsTo("/")
	})
}
