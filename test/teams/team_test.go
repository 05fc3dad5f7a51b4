package teams_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

func deadLetter(e testbed.Endpoint, title string) string {
	e.Owner.T.Helper()
	id := e.Push(J{"title": title})
	e.Owner.Do("POST /todos/"+id+"/claim", nil).OK()
	e.Owner.Do("POST /todos/"+id+"/fail", J{"retry": false}).OK()
	return id
}

func TestATeamsEventsReachOnlyItsSinks(t *testing.T) {
	eachTeam(t, func(t *testing.T, s *testbed.Site, team testbed.Owner) {
		teams, persons, otherTeams := team.Phone(), s.Owner.Phone(), s.Owner.NewTeam("Other").Phone()
		todo := deadLetter(team.Vend(), "shared")
		deadLetter(s.Owner.Vend(), "private")
		s.Jump(time.Minute, time.Minute)
		if len(teams.Calls()) != 1 || len(persons.Calls()) != 1 || len(otherTeams.Calls()) != 0 ||
			!strings.Contains(teams.Nth(1).Raw, "shared") || strings.Contains(persons.Nth(1).Raw, "team=") {
			t.Fatalf("the team got %v, the person %v and the other team %v", teams.Calls(), persons.Calls(), otherTeams.Calls())
		}
		if link := teams.Nth(1).Str(`extras.client::notification.click.url`); !strings.HasSuffix(link, "/todos/"+todo+"?team="+team.Team) {
			t.Errorf("the link is %s", link)
		}

		// Every page reads ?team= alike, and a sign-in on the way keeps it.
		guest, link := s.Replica(0).Guest(), "/todos?state=dead_letter&team="+team.Team
		guest.Get(guest.Get(link).AsksToSignIn())
		guest.Post(team.Recruit("member").SignInLink()).LeadsTo(link)
		guest.Get(link).LeadsTo("/t/" + team.Team + "/todos?state=dead_letter")
		guest.Get("/t/"+team.Team+"/todos?state=dead_letter").Displays(http.StatusOK, todo)
	})
}

func TestACommandInATeamsAlertNamesTheTeam(t *testing.T) {
	eachTeam(t, func(t *testing.T, s *testbed.Site, team testbed.Owner) {
		alerts := team.Phone()
		webhook := team.Do("POST /endpoints/"+team.Vend().Slug+"/webhooks", J{"source_type": "generic", "target_queue": "inbox"}).OK()
		team.Do("PUT /webhooks/"+webhook.Str("id")+"/rules", J{"default_action": J{"quarantine": true}}).OK()
		testbed.Send(t, http.MethodPost, webhook.Str("ingest_url"), "work").OK()
		s.Jump(time.Minute, time.Minute)
		for _, want := range []string{"--team " + team.Team, "/events?cause=quarantine&team=" + team.Team} {
			if got := alerts.Nth(1).Str("message"); !strings.Contains(got, want) {
				t.Errorf("%q is not in %q", want, got)
			}
		}

		// That URL is the webhook's secret, and a member may not add work.
		if list := team.Recruit("member").Do("GET /webhooks/"+webhook.Str("id"), nil).OK(); strings.Contains(list.Raw, webhook.Str("ingest_url")) {
			t.Errorf("a member is shown %s", list.Raw)
		}
	})
}

func TestABlankTeamIsNotThePerson(t *testing.T) {
	eachTeam(t, func(_ *testing.T, _ *testbed.Site, founder testbed.Owner) {
		founder.For("").Do("POST /endpoints", J{"name": "meant for the team", "team": " "}).Refused("invalid_argument", "team", "blank")
	})
}

func TestATraceNamesTheMemberWhoActed(t *testing.T) {
	eachTeam(t, func(t *testing.T, _ *testbed.Site, founder testbed.Owner) {
		e, admin := founder.Do("POST /endpoints", J{"name": "a", "webhook": J{"source_type": "generic"}}).OK(), founder.Recruit("admin")
		testbed.Send(t, http.MethodPost, e.Str("webhook.ingest_url"), `{"title": "Work"}`).OK()
		event := "/events/" + admin.Do("GET /events", nil).OK().Str("events.0.id")
		admin.Do("POST "+event+"/replay", nil).OK()
		founder.Do("GET "+event, nil).Displays(http.StatusOK, "replayed by "+admin.For("").Do("GET /me", nil).Str("name"))
	})
}

func TestDeletingATeam(t *testing.T) {
	eachTeam(t, func(t *testing.T, s *testbed.Site, team testbed.Owner) {
		team.Phone()
		s.Owner.Phone()
		team.Do("POST /digests", J{"name": "daily", "schedule": "09:00", "sinks": []string{"phone"}}).OK()
		e, member, invitation := team.Vend(), team.Recruit("member"), team.Invite("owner").Str("url")
		deadLetter(e, "old")
		e.Push()
		s.Jump(time.Minute, 24*time.Hour)

		team.Do("DELETE /teams/"+team.Team, nil).Refused("conflict", e.Slug)
		team.Do("DELETE /endpoints/"+e.Slug, nil).OK()
		team.Do("DELETE /teams/"+team.Team, nil).Has(J{"deleted": true})

		for _, person := range []testbed.Owner{team, member} {
			person.Do("GET /todos", nil).Refused("not_found", "team")
			person.For("").Do("GET /teams", nil).Has(J{"teams": []J{}})
		}
		member.Accept(invitation).Refused("not_found")
		s.Owner.Do("GET /sinks", nil).Has(J{"sinks.#": 1})
		s.Jump(time.Minute, time.Hour, time.Hour, 31*24*time.Hour, time.Hour)
		for table, want := range map[string]int{"sinks": 1, "connections": 1, "digests": 0, "notifications": 0, "todos": 0, "endpoints": 0} {
			if got := s.Count(`SELECT COUNT(*) FROM ` + table); got != want {
				t.Errorf("%d %s are left, want %d", got, table, want)
			}
		}
	})
}

func TestADeletedTeamKeepsNoEndpointThatRacedIt(t *testing.T) {
	eachTeam(t, func(t *testing.T, s *testbed.Site, _ testbed.Owner) {
		for range 10 {
			team := s.Owner.NewTeam("Brief")
			var vended, deleted testbed.Answer
			testbed.Together(2, func(i int) {
				if i == 0 {
					vended = team.Do("POST /endpoints", J{"name": "late"})
				} else {
					deleted = team.On(s.Replica(1)).Do("DELETE /teams/"+team.Team, nil)
				}
			})
			if (vended.Code == "") == (deleted.Code == "") {
				t.Fatalf("vending gave %q, and deleting %q", vended.Code, deleted.Code)
			}
		}
	})
}
