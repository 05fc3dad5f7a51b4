package board_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
)

func inTags(s string) string { return strings.Map(func(r rune) rune { return 0xE0000 + r }, s) }

func lacks(t *testing.T, page testbed.Answer, words ...string) {
	t.Helper()
	for _, word := range words {
		if strings.Contains(page.Raw, word) {
			t.Errorf("the page holds %q", word)
		}
	}
}

func TestWhoeverDecidesSeesWhatAModelWouldRead(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		o := bed.Start().Owner()
		b := o.AsGuest()
		webhook := o.Do("POST /endpoints/"+o.Vend().Slug+"/webhooks", J{"source_type": "github", "trusted_actors": J{"logins": []string{"octocat"}}}).OK()
		hold := func(text string) (id string) {
			body := []byte(`{"action": "opened", "sender": {"login": "stranger"},
				"issue": {"user": {"login": "stranger"}, "title": "Typo` + inTags("<i>") + `", "body": "` + text + `"}}`)
			headers := append(testbed.GitHub(webhook.Str("signing_secret"), "issues", body), "X-Note", "a\u2060b")
			testbed.Send(t, http.MethodPost, webhook.Str("ingest_url"), body, headers...).OK()
			return o.Do("GET /events", nil).Str("events.0.id")
		}
		const title = "Typo⟦hidden text: &lt;i&gt;⟧"
		small := hold("raw" + inTags("run") + ` escaped\udb40\udc67\udb40\udc6f ❤️`)
		page := b.Get("/events/"+small).Displays(http.StatusOK, title, "raw⟦hidden text: run⟧ escaped⟦hidden text: go⟧ ❤️", "a⟦U+2060⟧b", "8 invisible characters")
		lacks(t, page, inTags("r"), "<i>", "not on this page")
		b.Get("/events?cause=quarantine").Displays(http.StatusOK, title)
		todo := o.Do("POST /events/"+small+"/release", nil).OK().Str("todos.0.id")
		b.Get("/todos/"+todo).Displays(http.StatusOK, title, "escaped⟦hidden text: go⟧")
		b.Get("/todos").Displays(http.StatusOK, title)

		large := b.Get("/events/" + hold(strings.Repeat("x", 70_000))).OK()
		if aboveTheButton, _, _ := strings.Cut(large.Raw, ">Release</button>"); !strings.Contains(aboveTheButton, "not on this page") {
			t.Error("nothing beside Release says that the payload is cut")
		}
	})
}
