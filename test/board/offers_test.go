package board_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/program"
)

// quarantine returns the id of a stranger's delivery to a new endpoint.
func quarantine(t *testing.T, o testbed.Owner, text string) string {
	t.Helper()
	webhook := o.Do("POST /endpoints/"+o.Vend().Slug+"/webhooks", J{"source_type": "github", "trusted_actors": J{"logins": []string{"octocat"}}}).OK()
	body := testbed.Bytes(J{"sender": J{"login": "stranger"}, "text": text}, true)
	testbed.Send(t, http.MethodPost, webhook.Str("ingest_url"), body, testbed.GitHub(webhook.Str("signing_secret"), "issues", body)...).OK()
	return o.Do("GET /events?disposition=quarantined", nil).Str("events.0.id")
}

func TestAPageRefusesAParameterWithTwoValues(t *testing.T) {
	testbed.Each(t, func(_ *testing.T, bed *testbed.Bed) {
		b := bed.Start().Owner().AsGuest()
		b.Get("/todos?state=pending&state=done").Displays(http.StatusBadRequest, "state", "given twice")
		b.Get("/todos?state=done&state=done").OK()
	})
}

func TestADamagedPayloadIsNeitherShownNorOffered(t *testing.T) {
	for name, padding := range map[string]int{"small": 0, "large": 200_000} {
		t.Run(name, func(t *testing.T) {
			testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
				o := bed.Start().Owner()
				b, text := o.AsGuest(), "EUR-100"+strings.Repeat(" ", padding)
				released := quarantine(t, o, text)
				todo := o.Do("POST /events/"+released+"/release", nil).OK().Str("todos.0.id")
				waiting := quarantine(t, o, text)
				for _, table := range []string{"events", "event_chunks"} {
					program.Must(bed.DB.Exec(t.Context(), `UPDATE `+table+` SET content = $1`, []byte("EUR-900")))
				}

				for _, path := range []string{"/todos/" + todo, "/events/" + released, "/events/" + waiting} {
					page := b.Get(path).Displays(http.StatusOK, "damaged on disk")
					lacks(t, page, "EUR-", "Download", ">Release<", ">Replay<", "an agent can read it all")
					b.Get(path+"/payload").Displays(http.StatusConflict, "damaged")
				}
				b.Get("/events/"+waiting).Displays(http.StatusOK, ">Discard<")
				b.Post("/do/discard_event", "id", waiting).Displays(http.StatusSeeOther)
			})
		})
	}
}

func TestOnlyAnAdminIsOfferedADestination(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		team := bed.Start().Owner().NewTeam("ours")
		admin, member, base := team.Recruit("admin").AsGuest(), team.Recruit("member").AsGuest(), baseOf(team)
		event, gone := quarantine(t, team, "hello"), team.Vend()
		todo := gone.Push()
		team.Do("DELETE /endpoints/"+gone.Slug, nil).OK()

		const moveTo, skip = "Endpoint to retry on", "Skip the rules"
		for path, offer := range map[string]string{"/todos/" + todo: moveTo, "/todos?endpoint=" + gone.Slug: "Move…", "/events/" + event: skip} {
			admin.Get(base+path).Displays(http.StatusOK, offer)
			lacks(t, member.Get(base+path).OK(), offer, ">Retry<")
		}
		member.Get(base+"/todos/"+todo).Displays(http.StatusOK, "An admin of the team can retry it on another")
		member.Get(base+"/events/"+event).Displays(http.StatusOK, ">Release<")
		admin.Post(base+"/events/review", "id", event).Displays(http.StatusOK, skip)
		lacks(t, member.Post(base+"/events/review", "id", event).Displays(http.StatusOK, ">Release<"), skip)
	})
}
