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
		for _, path := range []string{"/todos?endpoint=gone", "/events?endpoint=gone", "/events?webhook_id=" + id.New("wh", testbed.Monday), "/settings/notifications/log?sink=gone"} {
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

// hidden returns the value of the first hidden field with a name after a text.
func hidden(t *testing.T, page testbed.Answer, after, name string) string {
	t.Helper()
	_, rest, _ := strings.Cut(page.Raw, after)
	found := regexp.MustCompile(`type="hidden" name="` + name + `" value="([^"]*)"`).FindStringSubmatch(rest)
	if found == nil {
		t.Fatalf("the page has no field %s after %s", name, after)
	}
	return html.UnescapeString(found[1])
}

func TestAFormEndsNoMoreThanItShowed(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		o := bed.Start().Owner()
		b, e, other := o.AsGuest(), o.Vend(J{"name": "first", "max_attempts": 1}), o.Vend(J{"queues": []string{"inbox", "reviews"}})
		die := func() {
			todo := "POST /todos/" + e.Push()
			o.Do(todo+"/fail", J{"lease_token": o.Do(todo+"/claim", nil).OK().Str("lease_token")}).Has(J{"dead_letter": true})
		}
		holds := func(e testbed.Endpoint, state string, n int) {
			t.Helper()
			o.Do("GET /todos?state="+state+"&endpoint="+e.Slug, nil).Has(J{"todos.#": n})
		}

		// One more dies after the count was shown.
		die()
		match := []string{"state", "dead_letter", "endpoint", "first"}
		shown := hidden(t, b.Get("/todos?state=dead_letter&endpoint=first"), "do/cancel_todos", "at_most")
		die()
		for _, operation := range []string{"cancel_todos", "retry_todos"} {
			b.Post("/do/"+operation, append(match, "at_most", shown)...).Displays(http.StatusConflict, "ore than 1 match")
		}
		holds(e, "dead_letter", 2)
		shown = hidden(t, b.Post("/todos/move", match...), "do/retry_todos", "at_most")
		b.Post("/do/retry_todos", append(match, "at_most", shown, "to_endpoint", other.Slug)...).Displays(http.StatusOK, "Retried 2 dead letters")
		holds(other, "pending", 2)
		b.Post("/todos/move", match...).Displays(http.StatusConflict)

		// A filter by name is no destination.
		die()
		b.Post("/do/retry_todos", match...).Displays(http.StatusOK, "Retried 1 dead letter")
		holds(e, "pending", 1)

		// A form that was drawn before another rotation has not asked which secret is in use.
		receiver, woken := testbed.NewReceiver(t), o.Vend()
		hook := o.Do("POST /endpoints/"+woken.Slug+"/hooks", J{"url": receiver.URL}).OK()
		webhook := o.Do("POST /endpoints/"+woken.Slug+"/webhooks", J{"source_type": "generic"}).OK().Str("id")
		for _, c := range []struct{ page, action, field, id, keep, says string }{
			{"/webhooks/" + webhook, "do/rotate_webhook", "webhook_id", webhook, "false", "from before the last rotation has ended"},
			{"/endpoints/" + woken.Slug, "do/rotate_notify_hook", "hook_id", hook.Str("id"), "true", "that the last rotation made has ended"},
		} {
			form := func() []string { return []string{c.field, c.id, "_seen", hidden(t, b.Get(c.page), c.action, "_seen")} }
			stale := form()
			b.Post("/"+c.action, stale...).OK()
			b.Post("/"+c.action, stale...).Displays(http.StatusConflict)
			b.Post("/"+c.action, append(form(), "keep_previous", c.keep)...).Displays(http.StatusOK, c.says)
		}
		woken.Push()
		if !receiver.Nth(1).SignedWith(hook.Str("signing_secret")) {
			t.Error("the hook does not sign with the secret that was kept")
		}

		o.Do("POST /endpoints/"+other.Slug+"/hooks", J{"url": receiver.URL, "queues": []string{"reviews"}}).OK()
		o.Do("PATCH /endpoints/"+other.Slug, J{"queues": []string{"inbox"}}).OK()
		b.Get("/").Displays(http.StatusOK, "A hook of "+other.Slug+" is never called")
	})
}
