package cli

import (
	"encoding/binary"
	"net/http"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/slow"
)

// forge is a GitHub webhook that trusts octocat.
type forge struct {
	t               *testing.T
	id, url, secret string
}

func addForge(sh shell, more ...string) forge {
	w := sh.json("webhook add --source github --trust octocat", more...)
	return forge{sh.t, w.Get("id").Str, w.Get("ingest_url").Str, w.Get("signing_secret").Str}
}

func issueBy(login, title string) []byte {
	user := testbed.J{"login": login}
	return testbed.Bytes(testbed.J{
		"action": "opened", "sender": user, "repository": testbed.J{"full_name": "acme/api"},
		"issue": testbed.J{"number": 7, "title": title, "user": user},
	}, true)
}

func (f forge) open(login, title string) testbed.Answer {
	body := issueBy(login, title)
	return testbed.Send(f.t, http.MethodPost, f.url, body, testbed.GitHub(f.secret, "issues", body)...).OK()
}

func (sh shell) newestEvent(f forge) string {
	return sh.json("event list --webhook", f.id).Get("events.0.id").Str
}

const triage = `rules:
  - id: spam
    expr: .payload.issue.title == $params.spam
    action: {drop: true}
  - name: Triage
    expr: .kind == "issues"
    action: {queue: inbox, latest: true, work_order: true}
params:
  spam: "Buy #1"
  id: 12345678901234567891
`

func tourRouting(sh shell) {
	f := addForge(sh, "--events", "issues,push", "--ignore-actors", "hubot")
	sh.run("webhook show", f.id).prints("issues, push", "hubot", f.url).hides(f.secret)
	sh.run("webhook rules test", f.id).prints("no delivery to try")
	f.open("octocat", "Buy #1")
	spam := sh.newestEvent(f)
	sh.with(triage).run("webhook rules test --rules -", f.id).prints(spam, "rule spam", "* queue inbox", "1 of 1")
	sh.with(triage).run("webhook rules set", f.id, "-").prints("queue inbox, latest, work_order", "Triage", "12345678901234567891")
	sh.run("webhook rules get", f.id).prints("id: spam", "id: 12345678901234567891")
	sh.run("event replay", spam).prints("made no todo: dropped by the rule spam")

	first := f.open("octocat", "One").Str("todos.0.id")
	f.open("stranger", "Two")
	held := sh.newestEvent(f)
	sh.run("quarantine list").prints(held, "stranger is not a trusted actor")
	sh.run("quarantine show", held).prints("github:acme/api#7", "trusted_actors")
	sh.run("webhook rules test --event", held, f.id).prints("If released: queue inbox")
	sh.run("quarantine release --trust", held).prints("now trusts stranger", "made td_")
	sh.run("todo show", first).prints("superseded", "Event", "Work order", "github:acme/api#7")
	sh.run("event show", held).prints("released by its owner", "queued in place of")

	f.open("another", "Three")
	sh.run("quarantine discard", sh.newestEvent(f)).prints("Discarded")
	sh.run("webhook set --queue inbox --events=", f.id).prints("all", "hubot").hides("push")
	sh.run("webhook delete", f.id).prints()
}

func TestWhatRulesGetPrintsIsTakenBack(t *testing.T) {
	sh, _ := local(t)
	sh.run("endpoint vend agent").prints()
	id := addForge(sh).id
	saved := sh.with("\uFEFF"+strings.ReplaceAll(triage, "\n", "\r\n")).json("webhook rules set", id, "-").Raw
	asYAML := sh.run("webhook rules get", id).prints().stdout

	sh.with("default_action: {drop: true}").run("webhook rules set", id, "-").prints("has no rules", "has no params", "Anything else: drop")
	for _, file := range []string{asYAML, inUTF16(binary.LittleEndian, "\uFEFF"+asYAML), saved} {
		equal(t, sh.json("webhook rules set", id, sh.file(file)).Raw, saved)
	}
	sh.with("rules: []\nparams: {}").run("webhook rules set", id, "-").prints("No rules.").hides("kept")
}

func TestSchedulingActionsAsPeopleTypeThem(t *testing.T) {
	sh, _ := local(t)
	sh.run("endpoint vend agent").prints()
	f := addForge(sh)
	f.open("octocat", "One")
	const described = "queue inbox, debounce 30s, cancel, priority high, parallel"
	for _, debounce := range []string{"30", "30 s", "'30s'"} {
		file := "default_action: {queue: inbox, cancel: yes, priority: High, parallel: true, debounce: " + debounce + "}"
		sh.with(file).run("webhook rules test --rules -", f.id).prints(described, "running ones too", "quiet for 30s")
		sh.with(file).run("webhook rules set", f.id, "-").prints(described)
	}
}

func TestARefusedRuleIsFoundByItsLine(t *testing.T) {
	sh, _ := local(t)
	sh.run("endpoint vend agent").prints()
	id := addForge(sh).id
	for _, c := range [][3]string{
		{`.kind == "issues"`, ".kind ==", "line 6: invalid_argument: rules[1].expr"},
		{"latest: true", "debounce: soon", "line 7: invalid_argument: rules[1].action.debounce: must be a length of time from 1s to 1h, such as 30s"},
		{"latest: true", "priority: urgent", "line 7: invalid_argument: rules[1].action.priority"},
		{"queue: inbox", "queue: nowhere", "line 7: invalid_argument: rules[1].action.queue"},
		{"drop: true", "drop: no", "line 4: invalid_argument: rules[0].action"},
		{"drop: true", "dorp: true", "line 4: unknown key"},
	} {
		file := sh.file(strings.Replace(triage, c[0], c[1], 1))
		sh.run("webhook rules set", id, file).fails(exitRefused, file+": "+c[2])
		sh.run("webhook rules test --rules", file, id).fails(exitRefused, c[2])
	}
}

func TestAPayloadIsTriedAsItWouldArrive(t *testing.T) {
	sh, _ := local(t)
	id := sh.json("endpoint vend agent --source generic").Get("webhook.id").Str
	sh.with(`
- {id: nothing, expr: .payload == null, action: {drop: true}}
- {id: header, expr: '.headers["x-env"] == "a, b"', action: {drop: true}}
- {id: form, expr: .payload.n == "1", action: {quarantine: true}}`).run("webhook rules set", id, "-").prints()
	const try = "webhook rules test --payload -"
	sh.with("null").run(try, id).prints("rule nothing")
	sh.with("{}").run(try, id, "--header", "X-Env: a", "--header", "x-env:b").prints("rule header")
	sh.with("n=1").run(try, id).fails(exitRefused, "not JSON", "--text")
	sh.with("n=1").run(try, id, "--text", "--header", "Content-Type: application/x-www-form-urlencoded").prints("rule form")
	sh.with(`"{}"`).run(try, id).prints("fault form")

	issue := sh.with(string(issueBy("octocat", "One")))
	id = addForge(sh).id
	issue.run(try, id).fails(exitRefused, "--kind")
	equal(t, issue.json(try, id, "--kind", "issues.opened").Get("results.0.kind").Str, "issues")
	issue.run(try, id, "--kind", "issues").prints("queue inbox", "github:acme/api#7")
}

func TestAFloodIsDealtWithInOneCommand(t *testing.T) {
	slow.Test(t, "it needs a great many rows")
	sh, _ := local(t)
	sh.run("endpoint vend agent").prints()
	one, two := addForge(sh), addForge(sh)
	for range largestPage + 1 {
		one.open("spammer", "Buy")
	}
	two.open("spammer", "Buy")
	one.open("Friend", "First")
	one.open("Friend", "Second")

	released := sh.json("quarantine release --all --trust --actor @friend")
	equal(t, released.Get("events.#.todos.0.title").Raw, `["Issue #7 opened in acme/api: First","Issue #7 opened in acme/api: Second"]`)
	equal(t, sh.json("quarantine discard --all --webhook", one.id).Get("events.#").Int(), largestPage+1)
	sh.run("quarantine discard --all --actor nobody").prints("No such deliveries")

	mixed := sh.run("quarantine release ev_unknown", sh.newestEvent(two))
	mixed.check(exitRefused, mixed.stdout, []string{"made td_"}).check(exitRefused, mixed.stderr, []string{"ev_unknown: not_found", "1 of 2"})
	sh.run("quarantine list").prints("No deliveries")
}

func TestEventListSaysWhyNothingHappened(t *testing.T) {
	sh, _ := local(t)
	sh.run("endpoint vend agent").prints()
	f := addForge(sh, "--ignore-actors", "hubot")
	sh.run("event list").prints("None was refused")
	f.open("hubot", "Mine")
	for range largestPage {
		f.open("octocat", "Work")
	}
	for range 2 {
		testbed.Send(t, http.MethodPost, f.url, "{}", testbed.GitHub("wrong", "push", []byte("{}"))...).Refused("unauthorized")
	}
	sh.run("event list --all").prints("hubot is an ignored actor", "inbox", "Refused, and not stored", "127.0.0.1", "signature")
	equal(t, sh.json("event list --all").Get("[events.#,refusals.#.count,next_cursor]").Raw, "[501,[2]]")
}

func TestASenderThatMakesItsOwnSecret(t *testing.T) {
	sh, _ := local(t)
	const secret = "whsec_0123456789abcdef0123456789abcdef"
	added := sh.run("endpoint vend agent --source stripe").prints("Workbench", "/in/wh_")
	id := sh.json("webhook list").Get("webhooks.0.id").Str
	added.prints("switchboard webhook secret " + id)
	sh.run("webhook secret", id).fails(exitRefused, "from Stripe")
	sh.with("# Stripe\n"+secret).run("webhook secret", id).fails(exitRefused, "several lines").hides(secret)
	sh.with(secret+"\r\n").run("webhook secret", id).prints("has its secret").hides("old secret")
	sh.run("webhook secret --secret-file", sh.file(secret+"2"), id).prints("old secret works").hides(secret)
	sh.run("webhook show", id).prints().hides("refused")
	sh.with(secret).run("webhook secret", sh.id("webhook add --source generic")).fails(exitRefused, "webhook rotate")
}

func TestCairnTrustsActorIDs(t *testing.T) {
	sh, _ := local(t)
	w := sh.json("endpoint vend agent --source Cairn --trust Act_1").Get("webhook")
	equal(t, w.Get("trusted_actors.actor_ids").Raw, `["Act_1"]`)
	sh.run("webhook trust --trust Act_2", w.Get("id").Str).prints("now trusts Act_2")
}

func TestTargetsAreSetAndCleared(t *testing.T) {
	sh, _ := local(t)
	id := sh.json("endpoint vend one --source generic").Get("webhook.id").Str
	two := sh.json("endpoint vend two").Get("slug").Str
	sh.run("webhook set --targets two", id).prints(two)
	sh.run("webhook set --events alert", id).prints(two)
	sh.run("webhook set --expect-every 26h", id).prints(two, "a delivery every 1d 2h")
	sh.run("webhook set --expect-every=", id).hides("a delivery every")
	sh.run("webhook set --targets", "", id).prints("alert").hides(two)
}
