package interop

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

// TestFormsNeverActOnTheWrongThing has its cases share a server and a tab, which cost
// more than they do. Each has an endpoint of its own. The API stands for another tab.
func TestFormsNeverActOnTheWrongThing(t *testing.T) {
	browseWithFirefox(t, func(_ *testing.T, b *tab) {
		b.must(b.driver.setZone("Asia/Tokyo"))
		b.signIn()
		for _, walk := range []func(*tab){
			ticksInQuarantine, ticksInTodos, canceledDialog, unseenChange, rulesDraft, impatientClicks, timesInOwnZone, changedRole,
			proxyInARestart, nextPersonOnTheBrowser,
		} {
			walk(b)
		}
	})
}

// streamed lets the server's time pass until the page has been sent the text, shown or not.
func (b *tab) streamed(text string) {
	b.T.Helper()
	b.until(func() { b.Advance(time.Second) }, `latest?.body.innerHTML.includes(%s)`, text)
}

func (b *tab) setHidden(hidden bool) {
	b.T.Helper()
	eval[bool](b, `Object.defineProperty(document, "hidden", { value: %s, configurable: true }).dispatchEvent(new Event("visibilitychange"))`, hidden)
}

func (b *tab) hasRows(want ...string) {
	b.T.Helper()
	got := eval[[]string](b, `[...document.querySelectorAll("#list input[type=checkbox]")].map((box) => (box.checked ? "[x] " : "") + box.ariaLabel.split(" ").at(-1))`)
	if !slices.Equal(got, want) {
		b.T.Fatalf("the rows are %q, and should be %q", got, want)
	}
}

func (b *tab) holds(label, want string) {
	b.T.Helper()
	b.until(idle, `board.find("field", %s).value === %s`, label, want)
}

// ticks takes a list of the rows one, two and three, and a way to add to it. It leaves two ticked.
func ticks(b *tab, add func(title string)) {
	b.T.Helper()
	name := func(title string) string {
		return eval[string](b, `[...document.querySelectorAll("#list a.title")].map(board.name).find((name) => name.endsWith(%s))`, title)
	}
	b.click("checkbox", "Select "+name("three"))
	b.click("checkbox", "Select "+name("two"))
	add("four")
	b.streamed("four")
	b.hasRows("[x] three", "[x] two", "one")
	b.follow("link", name("one"))
	add("five")
	b.back()
	b.sees("five")
	b.hasRows("five", "four", "three", "two", "one")

	// A list that has stood still catches up once nothing is ticked.
	b.click("checkbox", "Select "+name("five"))
	add("six")
	b.streamed("six")
	b.click("checkbox", "Select "+name("five"))
	b.sees("six")
	b.click("checkbox", "Select "+name("two"))
}

func ticksInQuarantine(b *tab) {
	e := b.Owner.Vend()
	_, deliver := gitHubHook(b, e)
	add := func(title string) { deliver("outsider", title, "") }
	add("one")
	add("two")
	add("three")
	b.open("events?cause=quarantine")
	ticks(b, add)

	// Enter releases nothing. It leads to the buttons, and Escape leads back.
	b.press("\r")
	b.until(idle, `document.activeElement.closest(".bulk")`)
	b.press(escape)
	b.until(idle, `document.activeElement.checked`)
	b.press("\t")
	b.until(idle, `getComputedStyle(document.querySelector(".bulk"), "::before").content.includes("Press a")`)
	b.Owner.Do("GET /todos?endpoint="+e.Slug, nil).Has(testbed.J{"todos.#": 0})
	b.press("a\t\r")
	b.sees("Released 1 delivery")
	if titles := b.Owner.Do("GET /todos?endpoint="+e.Slug, nil).Has(testbed.J{"todos.#": 1}); !strings.HasSuffix(titles.Str("todos.0.title"), "two") {
		b.T.Errorf("released %s", titles.Str("todos.0.title"))
	}
}

func ticksInTodos(b *tab) {
	e := b.Owner.Vend()
	add := func(title string) { e.Push(testbed.J{"title": title}) }
	add("one")
	add("two")
	add("three")
	b.open("todos?endpoint=" + e.Slug)
	ticks(b, add)
	b.follow("button", "Cancel")
	b.hasRows("six", "five", "four", "three", "two", "one")
	b.Owner.Do("GET /todos?state=canceled&endpoint="+e.Slug, nil).Has(testbed.J{"todos.#.title": []string{"two"}})
}

func canceledDialog(b *tab) {
	e := b.Owner.Vend()
	verbs := b.Owner.Do("GET /endpoints/"+e.Slug, nil).OK().Get("verbs").Value()
	b.open("endpoints/" + e.Slug)
	for _, cancel := range []func(){func() { b.click("button", "Cancel") }, func() { b.press(escape) }} {
		b.click("button", "Change")
		b.click("checkbox", "Webhooks")
		b.fill("Queues", "inbox, more")
		cancel()
		b.until(idle, `!document.querySelector("dialog[open]")`)
	}
	b.click("button", "Change")
	b.fill("Attempts", "7")
	// This is no field of the form, and so no conflict.
	b.Owner.Do("PATCH /endpoints/"+e.Slug, testbed.J{"paused": true}).OK()
	b.follow("button", "Save")
	b.Owner.Do("GET /endpoints/"+e.Slug, nil).Has(testbed.J{"max_attempts": 7, "verbs": verbs, "queues": []string{"inbox"}, "paused": true})
}

func unseenChange(b *tab) {
	hook, _ := gitHubHook(b, b.Owner.Vend())
	trust := func(logins ...string) {
		b.Owner.Do("PUT /webhooks/"+hook+"/trusted_actors", testbed.J{"trusted_actors": testbed.J{"logins": logins}}).OK()
	}
	trust("octocat", "leaver")
	b.open("webhooks/" + hook)
	b.click("button", "Change whom it trusts")
	b.fill("Logins", "octocat, leaver, joiner")
	trust("octocat")
	b.click("button", "Save")
	b.sees("has changed this since the form was opened")
	b.click("button", "Cancel")

	trust("octocat", "hubot")
	b.seesLive("hubot")
	b.click("button", "Change whom it trusts")
	shown := eval[string](b, `board.find("field", "Logins").value`)
	b.fill("Logins", shown+", joiner")
	b.follow("button", "Save")
	logins := b.Owner.Do("GET /webhooks/"+hook, nil).Has(testbed.J{"trusted_actors.logins.#": 3}).Get("trusted_actors.logins").Raw
	if strings.Contains(logins, "leaver") {
		b.T.Errorf("it trusts %s", logins)
	}
}

func rulesDraft(b *tab) {
	hook, _ := gitHubHook(b, b.Owner.Vend())
	path := "webhooks/" + hook + "/rules"
	saved := func(name string) {
		b.T.Helper()
		b.Owner.Do("GET /"+path, nil).Has(testbed.J{"rules.#.name": []string{name}})
	}
	const mine = "rules:\n  - {name: mine, expr: 'true', action: {drop: true}}\n"
	b.open(path)
	b.fill("Rules", "rules:\nparams: {}")
	b.click("button", "Save")
	b.sees("rules has no value; indent what belongs to it")
	b.fill("Rules", mine)
	b.follow("link", "Set-up")
	b.Owner.Do("PUT /"+path, testbed.J{"rules": []testbed.J{{"name": "theirs", "expr": "true", "action": testbed.J{"drop": true}}}}).OK()
	b.back()
	b.holds("Rules", mine)
	b.click("button", "Save")
	b.sees("yours were not saved", "name: theirs")
	saved("theirs")

	// The sign-in link may open in a new tab, which has none of this one's storage.
	eval[bool](b, `!sessionStorage.clear()`)
	b.endSession()
	b.follow("button", "Replace with mine")
	b.until(idle, `location.pathname.endsWith("/signin")`)
	b.signIn()
	b.open(path)
	b.holds("Rules", mine)
	saved("theirs")
	b.follow("button", "Replace with mine")
	saved("mine")
	b.until(idle, `!board.find("button", "Discard it") && !board.find("button", "Replace with mine")`)

	written := eval[string](b, `board.find("field", "Rules").value`)
	b.fill("Rules", "rules: []")
	b.open(path)
	b.follow("button", "Discard it")
	b.holds("Rules", written)
}

func impatientClicks(b *tab) {
	e := b.Owner.Vend(testbed.J{"name": "patient"})
	b.open("endpoints/" + e.Slug)
	b.click("button", "More for patient")
	b.click("button", "Add a todo")
	b.fill("Title", "Once")
	b.hammer("Add todo")
	b.Owner.Do("GET /todos?endpoint="+e.Slug, nil).Has(testbed.J{"todos.#": 1})

	addSink(b.Owner)
	b.Owner.Do("PUT /sinks/phone/subscriptions", testbed.J{"subscriptions": []testbed.J{{"min_severity": "high"}}}).OK()
	b.open("settings/notifications")
	b.click("button", "More for phone")
	b.click("button", "Add a subscription")
	b.click("checkbox", "Dead letters")
	b.hammer("Subscribe")
	b.Owner.Do("GET /sinks", nil).Has(testbed.J{"sinks.0.subscriptions.#": 2})

	callback := at("localhost", b.front) + callbackPath
	flow := b.Server.Guest().Flow("/mcp")
	flow.Query.Set("redirect_uri", callback)
	flow.Query.Del("resource")
	flow.Query.Set("client_id", testbed.Send(b.T, http.MethodPost, b.Owner.URL+"/oauth/register",
		testbed.J{"client_name": "hasty", "redirect_uris": []string{callback}}).OK().Str("client_id"))
	b.open(flow.Path()[1:])
	b.hammer("Allow")
	b.sees("Thank you")
	b.Owner.Do("GET /endpoints", nil).Has(testbed.J{`endpoints.#(name%"hasty*")#|#`: 1})
}

// timesInOwnZone needs the sink called phone.
func timesInOwnZone(b *tab) {
	e := b.Owner.Vend()
	b.open("endpoints/" + e.Slug)
	b.click("button", "Change")
	b.choose("Wake the agent", "shift")
	b.fill("Shift", "Mon-Fri 09:00-12:00")
	b.follow("button", "Save")
	b.Owner.Do("GET /endpoints/"+e.Slug, nil).Has(testbed.J{"shift": "TZ=Asia/Tokyo Mon-Fri 09:00-12:00"})

	b.click("button", "Add a schedule")
	b.click("button", "Cancel")
	b.click("button", "Add a schedule")
	b.holds("Times", "TZ=Asia/Tokyo Mon-Fri 09:00")
	b.fill("Name", "monthly")
	b.fill("Title", "Tidy up")
	b.fill("Times", "0 3 1 * *")
	b.follow("button", "Add schedule")
	b.Owner.Do("GET /endpoints/"+e.Slug+"/schedules", nil).Has(testbed.J{"schedules.0.schedule": "TZ=Asia/Tokyo 0 3 1 * *"})

	b.Owner.Do("POST /digests", testbed.J{"name": "morning", "schedule": "09:00"}).OK()
	b.open("settings/notifications/digests")
	b.click("button", "More for morning")
	b.click("button", "Change")
	b.fill("Schedule", "Mon-Fri 09:00,17:00")
	b.follow("button", "Save")
	b.Owner.Do("GET /digests/morning", nil).Has(testbed.J{"schedule": "TZ=Asia/Tokyo Mon-Fri 09:00,17:00"})

	b.follow("link", "Sinks")
	b.click("button", "More for phone")
	b.click("button", "Change")
	b.choose("Send", "quiet")
	b.fill("Quiet hours", "Sat 22:00-23:00")
	b.follow("button", "Save")
	b.Owner.Do("GET /sinks", nil).Has(testbed.J{"sinks.0.quiet_hours": "TZ=Asia/Tokyo Sat 22:00-23:00"})
}

func changedRole(b *tab) {
	team := b.Owner.Stranger().NewTeam("Platform")
	in, member := "t/"+team.Team+"/", "/teams/"+team.Team+"/members/"+b.Owner.ID()
	join := func() { b.Owner.Accept(team.Invite("admin").Str("url")).OK() }
	passTime := func() { b.Advance(time.Second) }
	e := team.Vend()
	hook, deliver := gitHubHook(b, e)
	deliver("outsider", "Held back", "")

	join()
	b.open(in + "webhooks/" + hook)
	b.click("button", "Change whom it trusts")
	b.fill("Logins", "myself")
	team.Do("PATCH "+member, testbed.J{"role": "member"}).OK()
	b.until(passTime, `!document.querySelector("dialog") && !board.find("button", "More for this webhook")`)

	isGone := func() {
		b.T.Helper()
		b.until(passTime, `document.title.startsWith("Not Found") && !document.body.textContent.includes("Held back")`)
	}
	b.open(in + "events?cause=quarantine")
	b.click("checkbox", "Select")
	b.streamed("Held back")
	team.Do("DELETE "+member, nil).OK()
	isGone()

	// A tab that is hidden has no stream, and is turned away when it asks for one again.
	join()
	b.open(in + "events/" + team.Do("GET /events", nil).OK().Str("events.0.id"))
	b.streamed("Held back")
	b.setHidden(true)
	team.Do("DELETE "+member, nil).OK()
	b.setHidden(false)
	isGone()
	b.forgive("404")
}

func proxyInARestart(b *tab) {
	b.forgive("404")
	e := b.Owner.Vend()
	b.open("endpoints/" + e.Slug)
	b.click("button", "Change")
	b.fill("Queues", "inbox, typed")
	b.link.down.Store(true)
	if eval[bool](b, `askWhy().then(() => outdated)`) {
		b.T.Error("the page takes a proxy's 404 for the board's")
	}
	b.link.down.Store(false)
	b.follow("button", "Save")
	b.Owner.Do("GET /endpoints/"+e.Slug, nil).Has(testbed.J{"queues": []string{"inbox", "typed"}})
}

// nextPersonOnTheBrowser leaves the tab signed out.
func nextPersonOnTheBrowser(b *tab) {
	stores := func(words string) bool {
		return eval[bool](b, `JSON.stringify([{ ...localStorage }, { ...sessionStorage }]).includes(%s)`, words)
	}
	draft := func(o testbed.Owner) {
		hook := o.Do("POST /endpoints/"+o.Vend().Slug+"/webhooks", testbed.J{"source_type": "generic"}).OK().Str("id")
		b.open("webhooks/" + hook + "/rules")
		b.fill("Rules", "# unsaved")
	}
	draft(b.Owner)
	b.click("button", "Try a payload of your own")
	b.fill("Payload", "a pasted secret")
	if !stores("# unsaved") || stores("a pasted secret") {
		b.T.Error("the browser should store the rules, and no payload")
	}

	next := b.Owner.Stranger()
	b.signInAs(next)
	if stores("# unsaved") {
		b.T.Error("a draft is left for the next person")
	}
	draft(next)
	b.open("settings/account")
	next.NewTeam("Newly made")
	b.seesLive("Newly made")
	b.signOut()
	if stores("# unsaved") {
		b.T.Error("a draft outlasts signing out")
	}
}
