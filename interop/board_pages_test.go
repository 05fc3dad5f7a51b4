package interop

import (
	"net/http"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

// markup would break out of an attribute or a text area, and leave an element behind.
func markup(what string) string {
	return `"'></textarea><img id=evil><script>alert(1)</script>` + what
}

// inspect audits what is on the screen, which must hold the markup of each of the things as text.
func (b *tab) inspect(what string, things ...string) {
	b.T.Helper()
	for _, thing := range things {
		// JSON and YAML escape the quotes at its beginning.
		if !eval[bool](b, `board.scope().textContent.includes(%s)`, markup(thing)[2:]) {
			b.T.Errorf("%s does not show the %s as text", what, thing)
		}
	}
	if eval[bool](b, `document.querySelector("#evil, body script") !== null`) {
		b.T.Errorf("%s made elements of a text", what)
	}
	b.audit(what)
}

// visit inspects a page. One that is refused fails the test through the console.
func (b *tab) visit(link string, things ...string) {
	b.T.Helper()
	b.open(link)
	b.inspect("the page "+link, things...)
}

// dialogs inspects each that the page holds, with its rarely used fields unfolded.
func (b *tab) dialogs() {
	b.T.Helper()
	ids := eval[[]string](b, `[...document.querySelectorAll("dialog")].map((dialog) => dialog.id)`)
	if len(ids) == 0 {
		b.T.Error("the page has no dialog")
	}
	for _, id := range ids {
		eval[bool](b, `!document.getElementById(%s).showModal()`, id)
		eval[bool](b, `!board.scope().querySelectorAll("details").forEach((details) => (details.open = true))`)
		b.inspect("the dialog " + id)
		eval[bool](b, `!board.scope().close()`)
	}
}

// result inspects the dialog that a button's form is answered with.
func (b *tab) result(button string, things ...string) {
	b.T.Helper()
	b.click("button", button)
	b.until(idle, `document.querySelector("dialog[open]")`)
	b.inspect("the result of "+button, things...)
}

var listPages = []string{
	"", "todos", "events", "events?cause=quarantine", "endpoints",
	"settings/notifications", "settings/notifications/digests", "settings/notifications/connections", "settings/notifications/log",
}

func emptyPages(_ *testing.T, b *tab) {
	b.visit("signin")
	b.visit(b.Owner.SignInLink())
	b.follow("button", "Sign in")
	for _, path := range listPages {
		b.visit(path)
	}
	b.visit("settings/account")
	b.visit("todos/unknown")
	b.logs("404")
	e := b.Owner.Vend()
	b.visit("endpoints/" + e.Slug)
	webhook, _ := gitHubHook(b, e)
	b.visit("webhooks/" + webhook)
	b.visit("webhooks/" + webhook + "/rules")
	// The overview's second and third steps.
	b.visit("")
	e.Push()
	b.visit("")
	b.visit("t/" + b.Owner.NewTeam("Platform").Team + "/settings/team")
}

func fullPages(t *testing.T, b *tab) {
	type J = testbed.J
	team := b.Owner.NewTeam(markup("team"))
	in, ntfy := "t/"+team.Team+"/", addSink(team)
	e := team.Vend(J{"name": markup("endpoint"), "max_attempts": 1})
	team.Recruit("member")
	team.Do("POST /endpoints/"+e.Slug+"/hooks", J{"url": testbed.NewReceiver(t).URL + "/wake?key=hidden"}).OK()
	team.Do("POST /digests", J{"name": "morning", "schedule": "09:00", "sinks": []string{"phone"}}).OK()
	b.Owner.Do("POST /keys", J{"name": markup("key")}).OK()

	webhook, deliver := gitHubHook(b, e)
	team.Do("PUT /webhooks/"+webhook+"/rules", J{"rules": []J{{"name": markup("rule"), "expr": "true", "action": J{"queue": "inbox"}}}}).OK()
	issue := func(login string) testbed.Answer {
		return deliver(login, markup("title"), markup("payload"), "User-Agent", markup("header"))
	}
	dead := deadLetter(e, issue("octocat").Str("todos.0.id"), markup("summary"))
	event := team.Do("GET /todos/"+dead, nil).OK().Str("event_id")
	ntfy.Nth(1)
	issue("outsider")
	held := team.Do("GET /events?disposition=quarantined", nil).OK().Str("events.0.id")
	team.Do("POST /todos/"+e.Push()+"/claim", nil).OK()
	team.Do("POST /todos/"+e.Push()+"/cancel", nil).OK()
	b.Advance(time.Minute)

	flow := b.Owner.AsGuest().Flow("/mcp/" + e.Slug)
	flow.Query.Set("client_id", testbed.Send(t, http.MethodPost, b.Owner.URL+"/oauth/register",
		J{"client_name": markup("client"), "redirect_uris": []string{testbed.Callback}}).OK().Str("client_id"))
	flow.Finish(e.ID)

	b.visit(team.Do("POST /teams/"+team.Team+"/invitations", J{"note": markup("note")}).OK().Str("url"), "team")
	b.signIn()
	b.visit(flow.Path()[1:], "client", "endpoint")
	b.visit("settings/account", "team", "key")
	b.dialogs()
	b.visit(in+"settings/team", "team", "note")
	b.dialogs()

	b.visit(in, "team")
	b.visit(in+"todos", "title")
	e.Push(J{"title": markup("arrival")})
	b.seesLive(markup("arrival"))
	b.inspect("a list that has changed", "arrival")
	b.visit(in+"todos/"+dead, "title", "payload", "summary", "rule")
	b.visit(in+"events", "title")
	b.visit(in+"events/"+event, "title", "payload", "header", "rule")
	b.visit(in+"events?cause=quarantine", "title")
	b.click("checkbox", "Select")
	b.inspect("a selection")
	b.click("button", "Trust or route")
	b.sees("Trust outsider")
	b.inspect("the review of a release")
	b.visit(in+"events/"+held, "title", "payload", "header")
	b.result("Release", "title")

	b.visit(in+"endpoints", "endpoint")
	b.dialogs()
	b.click("button", "New endpoint")
	b.fill("Name", markup("name"))
	b.click("button", "Create endpoint")
	b.sees("is ready")
	b.inspect("a new endpoint's secrets", "name")
	b.visit(in+"endpoints/"+e.Slug, "endpoint", "client")
	b.dialogs()
	b.visit(in+"webhooks/"+webhook, "endpoint")
	b.dialogs()
	b.visit(in+"webhooks/"+webhook+"/rules", "rule")
	b.click("button", "Dry run")
	b.sees("would change")
	b.inspect("a dry run", "title", "rule")

	b.visit(in + "settings/notifications")
	b.dialogs()
	b.visit(in + "settings/notifications/digests")
	b.dialogs()
	b.result("Preview")
	b.visit(in + "settings/notifications/connections")
	b.dialogs()
	b.visit(in+"settings/notifications/log", "title")
}
