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

// pick sets a menu, whose list of options a headless browser does not draw.
func (b *tab) pick(label, value string) {
	b.T.Helper()
	b.until(idle, `board.find("field", %s)`, label)
	eval[bool](b, `((menu) => ((menu.value = %s), menu.dispatchEvent(new Event("change", { bubbles: true }))))(board.find("field", %s))`, value, label)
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

func deadLettersInBulk(b *tab) {
	kept, gone, other := b.Owner.Vend(testbed.J{"name": "kept", "max_attempts": 1}), b.Owner.Vend(testbed.J{"name": "gone", "max_attempts": 1}), b.Owner.Vend(testbed.J{"name": "other"})
	holds := func(e testbed.Endpoint, state string, n int) {
		b.T.Helper()
		b.Owner.Do("GET /todos?total=true&state="+state+"&endpoint="+e.Slug, nil).Has(testbed.J{"total.count": n})
	}
	deadLetters(b, gone, 72)
	deadLetters(b, kept, 228)
	b.Owner.Do("DELETE /endpoints/"+gone.Slug, nil).OK()

	// A filter by name is no destination.
	b.open("todos?state=dead_letter&endpoint=kept")
	b.sees("228 dead letters")
	b.click("checkbox", "Select Doomed")
	b.follow("button", "Retry")
	holds(kept, "pending", 1)

	b.open("")
	b.follow("link", "299 dead letters")
	b.sees("Dismiss all 299")
	b.click("button", "Retry all 299")
	b.sees("Retried 227 dead letters", "72 dead letters could not be retried")
	holds(other, "pending", 0)
	b.follow("link", "Those of "+gone.Slug)
	b.sees("can run only on another endpoint")

	b.click("checkbox", "Select Doomed")
	b.click("button", "Move…")
	b.pick("Endpoint to retry on", kept.Slug)
	b.follow("button", "Move and retry 1")
	holds(kept, "pending", 229)

	b.click("button", "Move all 71")
	b.until(idle, `board.find("field", "Endpoint to retry on")?.validity.valueMissing`)
	b.pick("Endpoint to retry on", other.Slug)
	b.click("button", "Move and retry 71")
	b.sees("Retried 71 dead letters")
	holds(other, "pending", 71)

	b.Owner.Do("DELETE /endpoints/"+other.Slug, nil).OK()
	b.open("todos?state=dead_letter")
	eval[bool](b, `Boolean(window.confirm = (question) => (window.asked = question))`)
	b.click("button", "Dismiss all 71")
	b.sees("Dismissed 71 dead letters")
	b.until(idle, `window.asked === "Dismiss 71 dead letters?"`)
	holds(other, "dead_letter", 0)
}

func rotatingTwice(b *tab) {
	e := b.Owner.Vend()
	webhook := b.Owner.Do("POST /endpoints/"+e.Slug+"/webhooks", testbed.J{"source_type": "github", "trusted_actors": testbed.J{"allow_all": true}}).OK()
	answers := func(secret string, status int) {
		b.T.Helper()
		body := testbed.Bytes(testbed.J{"action": "opened", "sender": testbed.J{"login": "octocat"}}, true)
		if got := testbed.Send(b.T, http.MethodPost, b.direct(webhook.Str("ingest_url")), body, testbed.GitHub(secret, "issues", body)...); got.Status != status {
			b.T.Errorf("a delivery got %d, and not %d", got.Status, status)
		}
	}
	begin := func(page, menu string) {
		b.T.Helper()
		b.open(page)
		b.click("button", menu)
		b.click("button", "Rotate the secret")
	}
	says := func(keepPrevious string) {
		b.T.Helper()
		b.sees("Rotating again ends one of them at once")
		b.until(idle, `!board.scope().querySelector("form").checkValidity()`)
		eval[bool](b, `!board.scope().querySelector("[name=keep_previous][value=" + %s + "]").click()`, keepPrevious)
		b.click("button", "Rotate")
	}
	page, inUse := "webhooks/"+webhook.Str("id"), webhook.Str("signing_secret")
	begin(page, "More for this webhook")
	b.click("button", "Rotate")
	b.sees("The old secret works until")
	unread := eval[string](b, `board.copyable("Copy Webhook secret")`)

	begin(page, "More for this webhook")
	says("true")
	b.sees("The secret that the last rotation made has ended")
	answers(inUse, http.StatusAccepted)
	answers(unread, http.StatusUnauthorized)

	begin(page, "More for this webhook")
	b.fill("Your own secret", "one of my own making")
	says("false")
	b.sees("The secret from before the last rotation has ended", "The sender must have the same one")
	answers(inUse, http.StatusUnauthorized)
	answers("one of my own making", http.StatusAccepted)

	receiver, woken := testbed.NewReceiver(b.T), b.Owner.Vend()
	hook := b.Owner.Do("POST /endpoints/"+woken.Slug+"/hooks", testbed.J{"url": receiver.URL}).OK()
	unread = b.Owner.Do("POST /hooks/"+hook.Str("id")+"/rotate", nil).OK().Str("signing_secret")
	begin("endpoints/"+woken.Slug, "More for "+receiver.URL)
	says("true")
	b.sees("The secret that the last rotation made has ended")
	woken.Push()
	if call := receiver.Nth(1); !call.SignedWith(hook.Str("signing_secret")) || call.SignedWith(unread) {
		b.T.Error("the hook does not sign with the secret that was kept")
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
	b.open("")
	b.follow("link", "A hook of "+e.Slug+" is never called")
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
	testbed.Eventually(b.T, "the endpoint is pruned", func() bool {
		b.Advance(30 * time.Minute)
		return b.Count(`SELECT COUNT(*) FROM endpoints WHERE id = $1`, e.ID) == 0
	})
	b.open("settings")
	b.sees("on a revoked endpoint", "takes nothing new")
	b.open("todos?endpoint=" + e.Slug)
	b.sees("It may have been deleted or pruned")
}
