package teams_test

import (
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

func TestAnInvitationWorksOnceUnderARace(t *testing.T) {
	eachTeam(t, func(t *testing.T, s *testbed.Site, founder testbed.Owner) {
		const each = 4
		link := founder.Invite("member").Str("url")
		var people []testbed.Owner
		for i := range each {
			people = append(people, founder.Stranger().On(s.Replica(i)))
		}
		before, won := s.Count(`SELECT COUNT(*) FROM owners`), make([]bool, 2*each)
		testbed.Together(2*each, func(i int) {
			if i < each {
				won[i] = people[i].Accept(link).Status == http.StatusOK
			} else {
				answer, _ := s.Replica(i).Guest().Join(link, "guest "+strconv.Itoa(i))
				won[i] = answer.Status == http.StatusSeeOther
			}
		})
		winners, newAccounts := 0, 0
		for i, ok := range won {
			if ok {
				winners, newAccounts = winners+1, i/each
			}
		}
		if made := s.Count(`SELECT COUNT(*) FROM owners`) - before; winners != 1 || made != newAccounts {
			t.Errorf("%d got in, and %d accounts were made", winners, made)
		}
		founder.Do("GET /teams/"+founder.Team+"/members", nil).Has(J{"members.#": 2})
	})
}

func TestAnInvitationLastsSevenDays(t *testing.T) {
	eachTeam(t, func(_ *testing.T, s *testbed.Site, founder testbed.Owner) {
		early, late := founder.Invite("admin").Str("url"), founder.Invite("admin").Str("url")
		s.Advance(7*24*time.Hour - time.Second)
		founder.Stranger().Accept(" " + early + "/?from=mail\n").Has(J{"slug": founder.Team, "role": "admin"})
		s.Advance(time.Second)
		founder.Stranger().Accept(late).Refused("not_found", "7 days")
		s.Replica(0).Guest().Get(late).Displays(http.StatusNotFound, "7 days")
		founder.Do("GET /teams/"+founder.Team+"/invitations", nil).Has(J{"invitations": []J{}})
	})
}

func TestAnInvitationDiesWithItsMakersRole(t *testing.T) {
	eachTeam(t, func(_ *testing.T, _ *testbed.Site, founder testbed.Owner) {
		use := func(invitation testbed.Answer) testbed.Answer {
			return founder.Stranger().Accept(invitation.Str("url"))
		}
		maker, leaver := founder.Recruit("owner"), founder.Recruit("admin")
		asOwner, asAdmin, asMember := maker.Invite("owner"), maker.Invite("admin"), maker.Invite("member")
		leavers, revoked, founders := leaver.Invite("admin"), founder.Invite("member"), founder.Invite("owner")

		setRole(founder, maker, "admin").OK()
		use(asOwner).Refused("not_found")
		use(asAdmin).OK()
		setRole(founder, maker, "member").OK()
		use(asMember).Refused("not_found")
		remove(founder, leaver).OK()
		leaver.Accept(leavers.Str("url")).Refused("not_found")
		founder.Do("DELETE /teams/"+founder.Team+"/invitations/"+revoked.Str("id"), nil).OK()
		use(revoked).Refused("not_found")
		use(founders).Has(J{"role": "owner"})
	})
}

func TestANewcomerPicksAName(t *testing.T) {
	eachTeam(t, func(_ *testing.T, s *testbed.Site, founder testbed.Owner) {
		link, guest := founder.Invite("member").Str("url"), s.Replica(1).Guest()
		guest.Send(http.MethodHead, link, "").Displays(http.StatusOK)
		guest.Get(link).Displays(http.StatusOK, "Join Ops", `name="name"`)
		founder.AsGuest().Get(link).Displays(http.StatusOK, "already")
		founder.Accept(link).Refused("conflict", "already")

		// None of these uses it up, or leads into somebody's account.
		other, offer := guest.Get(founder.Invite("member").Str("url")).Filled(), guest.Get(link).Filled()
		key := offer.Get("key")
		guest.Get(link).Displays(http.StatusOK, key) // a phone reloads after a visit to another app
		join := func(name, key, seal string) testbed.Answer {
			return guest.Post(link, "name", name, "key", key, "seal", seal)
		}
		join(s.Owner.Do("GET /me", nil).Str("name"), key, offer.Get("seal")).Displays(http.StatusConflict, "taken", key)
		join(" \x00", key, offer.Get("seal")).Displays(http.StatusBadRequest, "empty", key)
		join(founder.ID(), key, offer.Get("seal")).Displays(http.StatusBadRequest, "like an id")
		join("newcomer", "a password", offer.Get("seal")).Displays(http.StatusBadRequest, "cannot be chosen", key)
		join("newcomer", "", "").Displays(http.StatusBadRequest, "cannot be chosen")
		join("newcomer", other.Get("key"), other.Get("seal")).Displays(http.StatusBadRequest, "cannot be chosen")
		guest.Post(link).Displays(http.StatusUnauthorized)
		guest.Post("/signin", "key", key).Displays(http.StatusUnauthorized)
		founder.Stranger().AsGuest().Post(link, "name", "newcomer").Displays(http.StatusConflict, "signed in meanwhile", "Join as")

		join(" <B>Newcomer\xff ", key, offer.Get("seal")).LeadsTo("/t/" + founder.Team + "/")
		guest.Get("/t/"+founder.Team+"/settings/team").Displays(http.StatusOK, "&lt;b&gt;newcomer")
		s.Replica(0).Guest().Post("/signin", "key", key).LeadsTo("/t/" + founder.Team + "/")
		guest.Get(link).Displays(http.StatusNotFound, "has been used")
	})
}

func TestOneWithAnAccountSignsInAndComesBack(t *testing.T) {
	eachTeam(t, func(_ *testing.T, s *testbed.Site, founder testbed.Owner) {
		person, guest := founder.Stranger(), s.Replica(0).Guest()
		path := founder.Invite("admin").Str("url")[len(founder.URL):]
		guest.Get("/signin?next=" + path).Displays(http.StatusOK)
		guest.Post(person.SignInLink()).LeadsTo(path)
		guest.Get(path).Displays(http.StatusOK, "Join as")
		guest.Post(path).LeadsTo("/t/" + founder.Team + "/")
		person.Do("GET /teams", nil).Has(J{"teams.#.role": []string{"admin"}})
	})
}
