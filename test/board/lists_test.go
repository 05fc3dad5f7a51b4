package board_test

import (
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/internal/platform/id"
	"github.com/switchboard/switchboard/test/testbed"
)

// linkOf returns the address of the link with a label.
func linkOf(t *testing.T, page testbed.Answer, label string) string {
	t.Helper()
	found := regexp.MustCompile(`href="([^"]*)">` + label + `<`).FindStringSubmatch(page.Raw)
	if found == nil {
		t.Fatalf("the page has no link %s", label)
	}
	return html.UnescapeString(found[1])
}

func TestListsAndSettings(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		o := bed.Start().Owner()
		b, e, fed := o.AsGuest(), o.Vend(J{"name": "first"}), o.Vend(J{"name": "second"})
		webhook := o.Do("POST /endpoints/"+e.Slug+"/webhooks", J{"source_type": "github", "trusted_actors": J{"allow_all": true}}).OK()

		// Search, in todos and in events.
		body := testbed.Bytes(J{"action": "opened", "sender": J{"login": "Octocat"}, "repository": J{"full_name": "acme/api"}, "issue": J{"number": 7, "title": "Login fails on retry"}}, true)
		testbed.Send(t, http.MethodPost, webhook.Str("ingest_url"), body, testbed.GitHub(webhook.Str("signing_secret"), "issues", body)...).OK()
		delivery := o.Do("GET /events", nil).Str("events.0.delivery_id")
		for search, want := range map[string]int{
			"retry  LOGIN": 1, "octocat login": 1, "github:acme/api#7": 1, "login logout": 0, delivery: 1, delivery[:8] + " fails": 1, delivery[:7]: 0,
		} {
			for _, list := range []string{"todos", "events"} {
				o.Do("GET /"+list+"?search="+url.QueryEscape(search), nil).Has(J{list + ".#": want})
			}
		}

		// Totals, Newer and the way back.
		for range 101 {
			e.Push(J{"title": "chore"})
		}
		o.Do("GET /todos?total=true&limit=1&search=chore", nil).Has(J{"total.count": 101, "total.more": nil})
		second := b.Get(linkOf(t, b.Get("/todos?queue=inbox").Displays(http.StatusOK, "102 todos"), "Older"))
		third := b.Get(linkOf(t, second, "Older")).Displays(http.StatusOK, "102 todos", "Login fails")
		if back := b.Get(linkOf(t, third, "Newer")); back.Raw != second.Raw || linkOf(t, back, "Newer") != "/todos?queue=inbox" {
			t.Error("Newer does not lead to the page before")
		}
		todo, list := "/todos/"+o.Do("GET /todos", nil).Str("todos.0.id"), linkOf(t, second, "Older")
		if page := b.Send(http.MethodGet, todo, "", "Referer", o.URL+list); !strings.Contains(page.Raw, `class="crumb" href="`+html.EscapeString(list)+`"`) {
			t.Error("the link back drops the filters")
		}

		// A filter on what is gone.
		for _, path := range []string{"/events?endpoint=gone", "/events?webhook_id=" + id.New("wh", testbed.Monday), "/settings/notifications/log?sink=gone"} {
			b.Get(path).Displays(http.StatusOK, "deleted")
		}

		// An endpoint with no webhook of its own.
		b.Get("/endpoints").Displays(http.StatusOK, "No webhook")
		o.Do("PATCH /webhooks/"+webhook.Str("id"), J{"targets": []string{fed.Slug}}).OK()
		lacks(t, b.Get("/endpoints").Displays(http.StatusOK, "Fed by github of "+e.Slug), "No webhook")

		b.Post("/do/clock_out", "endpoint", fed.Slug, "for", (45 * time.Hour).String()).Displays(http.StatusSeeOther)
		b.Get("/endpoints/"+fed.Slug).Displays(http.StatusOK, "Fed by", "in 1d 21h")

		// Choosing events narrows a sink, when it is made and afterwards.
		form := url.Values{"name": {"desk"}, "_via": {"ntfy"}, "account_key": {testbed.NewReceiver(t).URL}, "options.topic": {"alerts"}}
		b.Submit("/settings/notifications/sinks", form).Displays(http.StatusSeeOther)
		form["name"], form["_events"] = []string{"phone"}, []string{"budget.reached"}
		b.Submit("/settings/notifications/sinks", form).Displays(http.StatusSeeOther)
		all := o.Do("GET /sinks", nil).Has(J{"sinks.1.subscriptions.0.event_types.0": "budget.reached"}).Str("sinks.0.subscriptions.0.id")
		b.Get("/settings/notifications").Displays(http.StatusOK, `data-open="subscribe-`+all+`">Add a subscription`, `name="replaces" value="`+all)
		narrow := []string{"sink", "desk", "replaces", all, "event_types", "queue.stalled"}
		b.Post("/do/add_subscription", narrow...).Displays(http.StatusSeeOther)
		b.Post("/do/add_subscription", narrow...).Displays(http.StatusConflict)
		o.Do("GET /sinks/desk/subscriptions", nil).Has(J{"subscriptions.#": 1, "subscriptions.0.event_types.0": "queue.stalled"})
	})
}
