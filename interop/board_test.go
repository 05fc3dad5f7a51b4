package interop

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
)

// TestTheBoard runs its walks one after another, because a browser has one clipboard.
func TestTheBoard(t *testing.T) {
	for _, walk := range []struct {
		name string
		run  func(*testing.T, *tab)
	}{
		{"a newcomer gets to a first todo", newcomer},
		{"an alert's link leads to a retry", alertToRetry},
		{"a delivery is released from quarantine", quarantineRelease},
		{"waiting work is added, started and cleared up", waitingWork},
		{"a sink is set up", sinkSetUp},
		{"keys alone retry a todo", keysAlone},
		{"a form on another site changes nothing", forgedForm},
		{"a session that ends leads to the sign-in", endedSession},
		{"empty pages are accessible", emptyPages},
		{"full pages are accessible and show markup as text", fullPages},
	} {
		t.Run(walk.name, func(t *testing.T) { walk.run(t, newSite(t, dbtest.SQLite(t)).start()) })
	}
}

func newcomer(t *testing.T, b *tab) {
	b.signIn()
	b.isAt(b.base)
	if eval[bool](b, `isSecureContext || "clipboard" in navigator`) {
		t.Fatal("the page is a secure context, which one on a home network is not")
	}
	b.fill("Name", "reviewer")
	b.click("button", "Create endpoint")
	b.sees("reviewer is ready")

	// The first has several lines, and the second must replace it.
	var copied string
	for _, button := range []string{"Copy .mcp.json", "Copy Webhook URL"} {
		b.click("button", button)
		shown := eval[string](b, `board.copyable(%s)`, button)
		if copied = b.paste(); copied != shown || !strings.Contains(copied, b.base) {
			t.Fatalf("%s copied %q, and shows %q", button, copied, shown)
		}
	}
	b.follow("link", "Done")
	b.sees("This page moves on when it arrives")

	id := testbed.Send(t, http.MethodPost, b.direct(copied), `{"title": "Hello, agent"}`).OK().Str("todos.0.id")
	b.seesLive("Your todo is ready")
	b.follow("link", "Your todo")
	b.isAt(b.base + "todos/" + id)
	b.sees("Ready to be claimed")
}

// deadLetter takes an endpoint that gives a todo one attempt.
func deadLetter(e testbed.Endpoint, id, summary string) string {
	e.Owner.T.Helper()
	token := e.Owner.Do("POST /todos/"+id+"/claim", nil).OK().Str("lease_token")
	e.Owner.Do("POST /todos/"+id+"/fail", testbed.J{"lease_token": token, "summary": summary}).Has(testbed.J{"dead_letter": true})
	return id
}

// newNtfy is a double of an ntfy server.
func newNtfy(t testing.TB) *testbed.Receiver {
	ntfy := testbed.NewReceiver(t)
	ntfy.Status(http.StatusOK)
	return ntfy
}

// addSink makes one called phone, which takes every event.
func addSink(o testbed.Owner) *testbed.Receiver {
	o.T.Helper()
	ntfy := newNtfy(o.T)
	o.Do("POST /connections", testbed.J{"name": "ntfy", "kind": "ntfy", "account_key": ntfy.URL}).OK()
	o.Do("PUT /sinks/phone", testbed.J{"connection": "ntfy", "options": testbed.J{"topic": "alerts"}}).OK()
	return ntfy
}

// The todo is a team's, whose link has the longest way to go.
func alertToRetry(_ *testing.T, b *tab) {
	team := b.Owner.NewTeam("Platform")
	ntfy, e := addSink(team), team.Vend(testbed.J{"max_attempts": 1})
	id := deadLetter(e, e.Push(testbed.J{"title": "Deploy the site"}), "The disk is full")

	b.resize(narrow, "dark")
	b.open(ntfy.Nth(1).Str("click"))
	b.until(idle, `location.href.startsWith(%s)`, b.base+"signin?next=")
	b.sees("switchboard open")
	b.signIn()
	b.isAt(b.base + "t/" + team.Team + "/todos/" + id)
	b.sees("Deploy the site", "Dead letter", "The disk is full")
	b.follow("button", "Retry")
	b.sees("Ready to be claimed")
	team.Do("GET /todos/"+id, nil).Has(testbed.J{"state": "pending"})
}

// gitHubHook makes a webhook that trusts octocat, and returns its id and a way to open an issue there.
func gitHubHook(b *tab, e testbed.Endpoint) (id string, deliver func(login, title, text string, headers ...string) testbed.Answer) {
	b.T.Helper()
	made := e.Owner.Do("POST /endpoints/"+e.Slug+"/webhooks", testbed.J{"source_type": "github", "trusted_actors": testbed.J{"logins": []string{"octocat"}}}).OK()
	number := 0
	return made.Str("id"), func(login, title, text string, headers ...string) testbed.Answer {
		b.T.Helper()
		number++
		// %q leaves angle brackets as they are, as GitHub does.
		body := fmt.Appendf(nil, `{"action": "opened", "sender": {"login": %[1]q}, "repository": {"full_name": "example/site"},
			"issue": {"number": %d, "title": %q, "body": %q, "html_url": "https://forge.example/example/site/issues/1", "user": {"login": %[1]q}}}`, login, number, title, text)
		headers = append(headers, testbed.GitHub(made.Str("signing_secret"), "issues", body)...)
		return testbed.Send(b.T, http.MethodPost, b.direct(made.Str("ingest_url")), body, headers...).OK()
	}
}

func quarantineRelease(_ *testing.T, b *tab) {
	_, deliver := gitHubHook(b, b.Owner.Vend())
	deliver("outsider", "A typo", "In the first line")
	title := b.Owner.Do("GET /events", nil).Has(testbed.J{"events.0.disposition": "quarantined"}).Str("events.0.title")

	b.signIn()
	b.follow("link", "Quarantine")
	b.follow("link", title)
	b.sees("Quarantined", "In the first line")
	b.click("checkbox", "Trust outsider")
	b.click("button", "Release")
	b.sees("Released 1 delivery", "now trusts outsider")
	b.follow("link", "a todo")
	b.isAt(b.base + "todos/" + b.Owner.Do("GET /todos", nil).Has(testbed.J{"todos.#.title": []string{title}}).Str("todos.0.id"))
	b.follow("link", "Quarantine")
	b.sees("Nothing is in quarantine")
	deliver("outsider", "Another typo", "").Has(testbed.J{"todos.#": 1})
}

func sinkSetUp(t *testing.T, b *tab) {
	ntfy := newNtfy(t)
	b.signIn()
	b.follow("link", "Settings")
	b.click("button", "Add a sink")
	b.fill("Name", "phone")
	b.fill("Server URL", ntfy.URL)
	b.fill("Topic", "alerts")
	b.fill("Token", "tk_wrong")
	ntfy.Status(http.StatusUnauthorized)
	b.click("button", "Add sink")
	b.sees("ntfy does not know the token")

	// The refusal has kept the other fields.
	ntfy.Status(http.StatusOK)
	b.fill("Token", "tk_right")
	b.follow("button", "Add sink")
	b.click("button", "Test phone")
	b.sees("A test message was sent")
	if got := ntfy.Nth(3).Has(testbed.J{"topic": "alerts"}).Header.Get("Authorization"); got != "Bearer tk_right" {
		t.Errorf("the test was sent with %q", got)
	}

	e := b.Owner.Vend(testbed.J{"max_attempts": 1})
	id := deadLetter(e, e.Push(), "")
	ntfy.Nth(4).Has(testbed.J{"click": b.base + "todos/" + id})
}

func keysAlone(_ *testing.T, b *tab) {
	e := b.Owner.Vend(testbed.J{"max_attempts": 1})
	for _, title := range []string{"one", "two", "three"} {
		deadLetter(e, e.Push(testbed.J{"title": title}), "")
	}
	rows := b.Owner.Do("GET /todos", nil).OK()

	b.open(b.Owner.SignInLink())
	b.until(idle, `document.activeElement === board.find("button", "Sign in")`)
	b.loads(func() { b.press("\r") })
	b.tabTo("link", "Todos")
	b.loads(func() { b.press("\r") })
	// The first row by the browser's own keys, and the third by the board's.
	b.tabTo("checkbox", "Select "+rows.Str("todos.0.title"))
	b.press(" jjx")
	b.sees("2 selected")
	b.tabTo("button", "Retry")
	b.loads(func() { b.press("\r") })
	b.Owner.Do("GET /todos", nil).Has(testbed.J{"todos.#.state": []string{"pending", "failed", "pending"}})
}

func forgedForm(t *testing.T, b *tab) {
	id := b.Owner.Vend().Push()
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		w.Header().Set("Referrer-Policy", r.URL.Query().Get("policy"))
		_, _ = fmt.Fprintf(w, `<form method="post" action="%sdo/cancel_todo"><button name="id" value="%s">Go on</button></form>`, b.base, id)
	}))
	t.Cleanup(other.Close)
	b.signIn()
	// The last two are the same site to a browser, which sends the session's cookie with their forms.
	for _, host := range []string{"elsewhere.lan", "nas." + boardHost, boardHost} {
		for _, policy := range []string{"origin", "no-referrer"} { // the latter makes Origin null
			b.open(at(host, other) + "/?policy=" + policy)
			b.follow("button", "Go on")
			b.sees("came from another site")
			b.logs("403")
		}
	}
	b.Owner.Do("GET /todos/"+id, nil).Has(testbed.J{"state": "pending"})

	b.open("todos/" + id)
	b.follow("button", "Cancel todo")
	b.Owner.Do("GET /todos/"+id, nil).Has(testbed.J{"state": "canceled"})
}

func endedSession(t *testing.T, b *tab) {
	e := b.Owner.Vend()
	hook, _ := gitHubHook(b, e)
	b.signIn()
	b.open("todos")
	b.endSession()
	b.until(func() { b.Advance(time.Second) }, `location.href === %s`, b.base+"signin?next=todos")

	// With the server's time standing still, the editor learns of it only from the answer to its form.
	b.signIn()
	b.open("webhooks/" + hook + "/rules")
	b.endSession()
	b.follow("button", "Save")
	b.until(idle, `location.href.startsWith(%s)`, b.base+"signin?next=")
	if toast := eval[string](b, `document.querySelector(".toast")?.textContent ?? ""`); toast != "" {
		t.Errorf("nothing was saved, and the page says %q", toast)
	}
	b.signIn()
	b.isAt(b.base + "webhooks/" + hook + "/rules")
}
