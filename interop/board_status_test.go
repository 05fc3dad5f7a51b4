package interop

import (
	"net/http"
	"testing"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/id"
	"github.com/switchboard/switchboard/test/testbed"
)

func TestListsAndSettingsTellTheTruth(t *testing.T) {
	browse(t, func(_ *testing.T, b *tab) {
		b.signIn()
		deadLettersInBulk(b)
		rotatingTwice(b)
		statusIsTrue(b)
		settingsOutliveAnEndpoint(b)
	}, testbed.Settings{"RETENTION": "1h"})
}

// deadLetters gives an endpoint n of them, as copies of one.
func deadLetters(b *tab, e testbed.Endpoint, n int) {
	b.T.Helper()
	first := e.Push(testbed.J{"title": "Doomed"})
	b.Owner.Do("POST /todos/"+first+"/fail", testbed.J{"lease_token": b.Owner.Do("POST /todos/"+first+"/claim", nil).OK().Str("lease_token")}).Has(testbed.J{"dead_letter": true})
	b.must(b.DB.Tx(b.T.Context(), func(tx *db.Tx) error {
		const same = `owner_id, endpoint_id, event_id, queue, state, source, kind, title, trust, work_order, topic, payload_size, created_at, ready_at, finished_at`
		made, _ := id.Time(first)
		for range n - 1 {
			tx.Exec(`INSERT INTO todos (id, `+same+`) SELECT $2, `+same+` FROM todos WHERE id = $1`, first, id.New("td", made))
		}
		return nil
	}))
}

// Each page that is loaded or clicked on costs the browser far more than the server,
// so what needs no browser is in test/board.
func deadLettersInBulk(b *tab) {
	kept, gone := b.Owner.Vend(testbed.J{"name": "kept", "max_attempts": 1}), b.Owner.Vend(testbed.J{"name": "gone", "max_attempts": 1})
	holds := func(state string, n int) {
		b.T.Helper()
		b.Owner.Do("GET /todos?total=true&limit=1&endpoint=kept&state="+state, nil).Has(testbed.J{"total.count": n})
	}
	deadLetters(b, gone, 3)
	deadLetters(b, kept, 51) // over a page
	b.Owner.Do("DELETE /endpoints/"+gone.Slug, nil).OK()

	b.open("")
	b.follow("link", "54 dead letters")
	b.click("button", "Retry all 54")
	b.sees("Retried 51 dead letters", "3 dead letters could not be retried")
	b.follow("link", "Those of "+gone.Slug)

	b.click("checkbox", "Select Doomed")
	b.click("button", "Move…")
	b.until(idle, `board.find("field", "Endpoint to retry on")?.validity.valueMissing`)
	b.choose("Endpoint to retry on", kept.Slug)
	b.follow("button", "Move and retry 1")
	holds("pending", 52)

	eval[bool](b, `Boolean(window.confirm = (question) => (window.asked = question))`)
	b.click("button", "Dismiss all 2")
	b.sees("Dismissed 2 dead letters")
	b.until(idle, `window.asked === "Dismiss 2 dead letters?"`)
}

func rotatingTwice(b *tab) {
	e := b.Owner.Vend()
	webhook := b.Owner.Do("POST /endpoints/"+e.Slug+"/webhooks", testbed.J{"source_type": "github", "trusted_actors": testbed.J{"allow_all": true}}).OK()
	begin := func() {
		b.T.Helper()
		b.open("webhooks/" + webhook.Str("id"))
		b.click("button", "More for this webhook")
		b.click("button", "Rotate the secret")
	}
	begin()
	b.click("button", "Rotate")
	b.sees("The old secret works until")
	unread := eval[string](b, `board.copyable("Copy Webhook secret")`)

	begin()
	b.fill("Your own secret", "one of my own making")
	b.until(idle, `board.scope().innerText.includes("Rotating again ends one of them at once") && !board.scope().querySelector("form").checkValidity()`)
	eval[bool](b, `!board.scope().querySelector("[name=keep_previous][value=true]").click()`)
	b.click("button", "Rotate")
	b.sees("The secret that the last rotation made has ended", "The sender must have the same one")
	body := testbed.Bytes(testbed.J{"action": "opened", "sender": testbed.J{"login": "octocat"}}, true)
	for secret, status := range map[string]int{webhook.Str("signing_secret"): http.StatusAccepted, unread: http.StatusUnauthorized, "one of my own making": http.StatusAccepted} {
		if got := testbed.Send(b.T, http.MethodPost, b.direct(webhook.Str("ingest_url")), body, testbed.GitHub(secret, "issues", body)...); got.Status != status {
			b.T.Errorf("a delivery signed with %q got %d, and not %d", secret, got.Status, status)
		}
	}
}

func statusIsTrue(b *tab) {
	ntfy := testbed.NewReceiver(b.T)
	ntfy.Status(http.StatusOK)
	e := b.Owner.Vend(testbed.J{"queues": []string{"inbox", "reviews"}})
	b.Owner.Do("POST /sinks", testbed.J{"name": "phone", "kind": "ntfy", "account_key": ntfy.URL, "options": testbed.J{"topic": "alerts"}, "subscriptions": []testbed.J{{"event_types": []string{"owner.notify"}}}}).OK()
	b.Owner.Do("POST /endpoints/"+e.Slug+"/notify", testbed.J{"title": "news"}).OK()
	testbed.Eventually(b.T, "it is sent", func() bool { return b.Owner.Do("GET /sinks", nil).Str("sinks.0.last_sent_at") != "" })
	ntfy.Status(http.StatusUnauthorized)
	b.open("settings/notifications")
	b.click("button", "Test phone")
	b.sees("The test failed")
	b.follow("link", "Done")
	b.sees("Failing: HTTP 401")

	b.Owner.Do("POST /digests", testbed.J{"name": "morning", "schedule": "03:00"}).Has(testbed.J{"goes_to.0": "phone"})
	b.Owner.Do("PATCH /sinks/phone", testbed.J{"enabled": false}).OK()
	b.open("settings/notifications/digests")
	b.sees("No sink: every one is disabled")

	b.Owner.Do("POST /endpoints/"+e.Slug+"/hooks", testbed.J{"url": ntfy.URL, "queues": []string{"reviews"}}).OK()
	b.Owner.Do("PATCH /endpoints/"+e.Slug, testbed.J{"queues": []string{"inbox"}}).OK()
	b.open("endpoints/" + e.Slug)
	b.sees("because its queues were removed")
	b.click("button", "More for "+ntfy.URL)
	eval[bool](b, `!document.querySelector(".menu[open] [data-open^=hook-]").click()`) // the page has another Change
	b.fill("Only these queues", "inbox")
	b.follow("button", "Save")
	b.sees("Not called yet")
}

func settingsOutliveAnEndpoint(b *tab) {
	e := b.Owner.Vend()
	b.Owner.Do("PUT /sinks/phone/subscriptions", testbed.J{"subscriptions": []testbed.J{{"endpoint_ids": []string{e.Slug}}}}).Has(testbed.J{"subscriptions.0.names." + e.ID: e.Slug})
	b.Owner.Do("DELETE /endpoints/"+e.Slug, nil).OK()
	b.must(b.driver.navigate("about:blank")) // or each step of the clock would draw the page again
	testbed.Eventually(b.T, "the endpoint is pruned", func() bool {
		b.Advance(2 * time.Hour)
		return b.Count(`SELECT COUNT(*) FROM endpoints WHERE id = $1`, e.ID) == 0
	})
	b.open("settings")
	b.sees("on a revoked endpoint", "takes nothing new")
}
