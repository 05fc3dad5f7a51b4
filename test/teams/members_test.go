// Package teams_test checks how people come into teams and leave them, and what
// a team keeps apart. test/access has each role's limits.
package teams_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

type J = testbed.J

// eachTeam runs test with a team's only owner, on two replicas if the database allows.
func eachTeam(t *testing.T, test func(*testing.T, *testbed.Site, testbed.Owner)) {
	t.Helper()
	testbed.EachSite(t, func(t *testing.T, s *testbed.Site) { test(t, s, s.Owner.NewTeam("Ops")) })
}

func remove(by, whom testbed.Owner) testbed.Answer {
	return by.Do("DELETE /teams/"+by.Team+"/members/"+whom.ID(), nil)
}

func setRole(by, whom testbed.Owner, role string) testbed.Answer {
	return by.Do("PATCH /teams/"+by.Team+"/members/"+whom.ID(), J{"role": role})
}

func TestTheLastOwnerStays(t *testing.T) {
	eachTeam(t, func(_ *testing.T, _ *testbed.Site, founder testbed.Owner) {
		admin := founder.Recruit("admin")
		remove(founder, founder).Refused("conflict", "last owner")
		setRole(founder, founder, "admin").Refused("conflict", "last owner")
		setRole(founder, admin, " Owner").Has(J{"role": "owner"})
		remove(founder, founder).OK()
		remove(admin, admin).Refused("conflict", "last owner")
	})
}

func TestTwoOwnersCannotBothGoAtOnce(t *testing.T) {
	eachTeam(t, func(t *testing.T, s *testbed.Site, _ testbed.Owner) {
		for round := range 12 {
			first := s.Owner.NewTeam("Pair")
			pair := []testbed.Owner{first, first.Recruit("owner").On(s.Replica(1))}
			ids := []string{pair[0].ID(), pair[1].ID()}
			testbed.Together(2, func(i int) {
				// They leave, remove each other, step down, or demote each other.
				pair[i].Do([]string{"DELETE", "PATCH"}[round/2%2]+" /teams/"+first.Team+"/members/"+ids[(i+round)%2], []J{{}, {"role": "admin"}}[round/2%2])
			})
			if n := s.Count(`SELECT COUNT(*) FROM members m JOIN owners o ON o.id = m.team_id WHERE o.name = $1 AND m.role = 'owner'`, first.Team); n != 1 {
				t.Fatalf("round %d left %d owners", round, n)
			}
		}
	})
}

func TestOnlyAnOwnerMakesOrUnmakesOne(t *testing.T) {
	eachTeam(t, func(_ *testing.T, _ *testbed.Site, founder testbed.Owner) {
		second, admin, member := founder.Recruit("owner"), founder.Recruit("admin"), founder.Recruit("member")
		for _, refused := range []testbed.Answer{
			setRole(admin, admin, "owner"), setRole(admin, member, "owner"), setRole(admin, second, "member"), remove(admin, second),
			admin.Do("POST /teams/"+admin.Team+"/invitations", J{"role": "owner"}),
		} {
			refused.Refused("forbidden", "the role owner")
		}
		remove(member, member).OK()
	})
}

func TestARemovedMemberLosesAccessAtOnce(t *testing.T) {
	eachTeam(t, func(t *testing.T, s *testbed.Site, founder testbed.Owner) {
		e, admin := founder.Vend(), founder.Recruit("admin").On(s.Replica(1))
		browser, page := admin.AsGuest(), "/t/"+admin.Team+"/todos"
		browser.Get(page).Displays(http.StatusOK)
		teamID := admin.Do("GET /teams/"+admin.Team, nil).OK().Str("id")

		// A team of their own must not pass for this one, whatever it is called.
		admin.For("").Do("POST /teams", J{"name": strings.ToUpper(teamID)}).Refused("invalid_argument", "name")
		admin.NewTeam(founder.Team)

		claimed := make(chan testbed.Answer)
		go func() { claimed <- admin.Do("POST /endpoints/"+e.Slug+"/claim", J{"wait_seconds": 50}) }()
		testbed.Eventually(t, "the claim waits", func() bool { return s.Total("claim_looks_total") > 0 })
		remove(founder, admin).OK()
		todo := e.Push()
		s.Advance(time.Second)

		(<-claimed).Refused("not_found", "team")
		founder.Do("GET /todos/"+todo, nil).Has(J{"state": "pending", "attempt": 0})
		admin.Do("GET /todos/"+todo, nil).Refused("not_found")
		admin.For(teamID).Do("GET /todos", nil).Refused("not_found", "team")
		browser.Get(page).Displays(http.StatusNotFound, "no such team")
		browser.Post("/t/"+admin.Team+"/do/cancel_todo", "id", todo).Displays(http.StatusNotFound)
		browser.Post("/do/cancel_todo", "id", todo, "team", teamID).Displays(http.StatusNotFound)
	})
}

func TestTheTeamPageOffersOnlyWhatTheRoleAllows(t *testing.T) {
	eachTeam(t, func(t *testing.T, _ *testbed.Site, founder testbed.Owner) {
		founder.Recruit("member")
		controls := []string{"Leave the team", "do/create_invitation", "Make admin", `value="owner"`, "do/delete_team"}
		for role, offered := range map[string]int{"member": 1, "admin": 3, "owner": 5} {
			page := founder.Recruit(role).AsGuest().Get("/t/" + founder.Team + "/settings/team").Displays(http.StatusOK)
			for i, control := range controls {
				if strings.Contains(page.Raw, control) != (i < offered) {
					t.Errorf("for the role %s, %q is offered: %v", role, control, i >= offered)
				}
			}
		}
	})
}
