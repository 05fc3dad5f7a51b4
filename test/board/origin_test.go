package board_test

import (
	"net/http"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
)

func TestASendersLinkAndSubjectStayText(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		o := bed.Start().Owner()
		b := o.AsGuest()
		webhook := o.Do("POST /endpoints/"+o.Vend().Slug+"/webhooks", J{"source_type": "github", "trusted_actors": J{"allow_all": true}}).OK()
		for _, link := range []string{"javascript:alert(1)", `https://forge.example/"><img>`, "https://forge.example/1"} {
			body := testbed.Bytes(J{"action": "opened", "sender": J{"login": "ann"}, "repository": J{"full_name": "a&state=done/<img>"},
				"issue": J{"number": 1, "html_url": link}}, true)
			id := testbed.Send(t, http.MethodPost, webhook.Str("ingest_url"), body, testbed.GitHub(webhook.Str("signing_secret"), "issues", body)...).OK().Str("todos.0.id")
			for _, path := range []string{"/todos", "/todos/" + id} {
				page := b.Get(path).Displays(http.StatusOK, `href="subject?subject=github%3aa%26state%3ddone%2f%3cimg%3e%231"`)
				lacks(t, page, `href="javascript`, "<img>")
			}
			lacks(t, b.Get("/subject?subject=github%3aa%26state%3ddone%2f%3cimg%3e%231").Displays(http.StatusOK, "Deliveries and runs"), `href="javascript`, "<img>")
		}
		b.Get("/todos").Displays(http.StatusOK, `href="https://forge.example/1" rel="noreferrer"`)
	})
}
