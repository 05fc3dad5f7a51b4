package teams_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
)

func TestAMemberMayPauseAndChangeNothingElse(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		team := bed.Start().Owner().NewTeam("Ops")
		member, e := team.Recruit("member"), team.Vend()
		route, browser, base := "PATCH /endpoints/"+e.Slug, member.AsGuest(), "/t/"+team.Team
		browser.Get(base+"/endpoints/"+e.Slug).Displays(http.StatusOK, ">Pause<")
		for _, yes := range []any{true, "true"} {
			team.Do(route, J{"paused": false}).OK()
			member.Do(route, J{"paused": yes}).Has(J{"paused": true})
		}
		for _, more := range []J{{}, {"paused": false}, {"paused": "false"}, {"paused": nil}, {"paused": true, "max_attempts": 9}, {"paused": true, "shift": ""},
			{"paused": true, "max_subject_claims_per_hour": nil}} {
			member.Do(route, more).Refused("forbidden", "the role admin")
		}
		browser.Post(base+"/do/change_endpoint", "endpoint", e.Slug, "paused", "false").Displays(http.StatusForbidden)
		browser.Post(base+"/do/pause_endpoint", "endpoint", e.Slug, "paused", "false").Displays(http.StatusBadRequest)
		if page := browser.Get(base+"/endpoints/"+e.Slug).Displays(http.StatusOK, "An admin of the team can resume it"); strings.Contains(page.Raw, ">Resume<") {
			t.Error("a member is offered Resume")
		}
		team.Do("GET /endpoints/"+e.Slug, nil).Has(J{"paused": true, "max_subject_claims_per_hour": 30})
	})
}
