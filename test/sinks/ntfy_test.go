//go:build unix

package sinks_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/program"
)

type ntfy struct {
	program.Ntfy
	t *testing.T
}

func startNtfy(t *testing.T) ntfy { return ntfy{program.StartNtfy(t, subPath), t} }

// tokenFor adds a user who may use one topic.
func (n ntfy) tokenFor(topic string) string {
	n.t.Helper()
	var out []byte
	for _, args := range [][]string{{"user", "add", topic}, {"access", topic, topic, "rw"}, {"token", "add", topic}} {
		var err error
		if out, err = n.Command(args...).CombinedOutput(); err != nil {
			n.t.Fatalf("ntfy %v: %v\n%s", args, err, out)
		}
	}
	return string(regexp.MustCompile(`tk_\w+`).Find(out))
}

// only waits for a topic's message, and checks that it has no other.
func (n ntfy) only(topic string, headers ...string) (message testbed.Answer) {
	n.t.Helper()
	testbed.Eventually(n.t, "a message on "+topic, func() bool {
		message = testbed.Send(n.t, http.MethodGet, n.URL+"/"+topic+"/json?poll=1", nil, headers...).OK()
		return message.Raw != ""
	})
	if strings.Count(message.Raw, "\n") != 1 {
		n.t.Fatalf("%s has more than one message:\n%s", topic, message.Raw)
	}
	return message
}

// openIssue delivers an issue from GitHub, and returns its todo.
func (r rig) openIssue(title, body, link string) string {
	r.T.Helper()
	webhook := r.agent.Call("create_webhook", J{"source_type": "github", "trusted_actors": J{"allow_all": true}}).OK()
	payload := testbed.Bytes(J{
		"action": "opened", "sender": J{"login": "octocat"}, "repository": J{"full_name": "acme/app"},
		"issue": J{"number": 7, "title": title, "body": body, "html_url": link, "user": J{"login": "octocat"}},
	}, true)
	url := strings.Replace(webhook.Str("ingest_url"), board, r.URL, 1)
	return testbed.Send(r.T, http.MethodPost, url, payload, testbed.GitHub(webhook.Str("signing_secret"), "issues", payload)...).OK().Str("todos.0.id")
}

func (r rig) fail(id, summary, artifact string) testbed.Answer {
	r.T.Helper()
	token := r.agent.Call("claim", J{"id": id}).OK().Str("lease_token")
	return r.agent.Call("fail", J{"id": id, "lease_token": token, "summary": summary, "artifact": artifact}).OK()
}

func TestADeadLetterReachesNtfy(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		n := startNtfy(t)
		r.add("phone", "ntfy", n.URL, "", J{"topic": "open"})
		r.Do("PATCH /endpoints/"+r.endpoint.Slug, J{"max_attempts": 2}).OK()
		const origin = "https://forge.example/acme/app/issues/7"
		id := r.openIssue("Login is broken", "private words", origin)
		title := r.fail(id, "first try", "").Str("title")
		r.bed.Advance(10 * time.Minute)

		// From here the clock stands still, so no sweep can be what sends it.
		r.fail(id, "the tests still fail", "https://ci.example/runs/2")
		link := board + "/todos/" + id
		n.only("open").Has(J{
			"title": "Dead letter · inbox", "priority": 5, "click": link, "content_type": nil,
			"message": "“" + title + "” failed 2 of 2 attempts, on " + r.endpoint.Slug + ".\nLast summary: the tests still fail\n" +
				"Artifact: https://ci.example/runs/2\nBoard: " + link + "\nOrigin: " + origin,
		})
		r.settle()
		r.latest("phone").Has(J{"state": "sent", "attempts": 1, "event_type": "todo.dead_lettered"})
	})
}

func TestNtfyTokens(t *testing.T) {
	r := onSQLite(t)
	n := startNtfy(t)
	token := n.tokenFor("mine")
	for _, c := range []struct{ name, token, topic, probe, send, advice string }{
		{"right", token, "mine", "", "", ""},
		{"wrong", "tk_" + strings.Repeat("0", 29), "mine", "http_401", "http_401", "token"},
		{"elsewhere", token, "theirs", "", "http_403", "topic"},
		{"none", "", "mine", "", "http_403", "topic"},
	} {
		r.add(c.name, "ntfy", n.URL, c.token, J{"topic": c.topic})
		if got := r.probe(c.name).Has(J{"ok": c.probe == ""}); got.Str("error") != c.probe {
			t.Errorf("the connection %s: %s", c.name, got.Raw)
		}
		if got := r.test(c.name).Has(J{"ok": c.send == ""}); got.Str("error") != c.send || !strings.Contains(got.Str("detail"), c.advice) {
			t.Errorf("the sink %s: %s", c.name, got.Raw)
		}
		if c.send == "" {
			// There is one, so the test of the connection was silent.
			n.only("mine", "Authorization", "Bearer "+token).Has(J{"title": "Test · right"})
		}
		r.say("look", "normal")
		if got := r.latest(c.name).Has(J{"attempts": 1}); got.Str("last_error") != c.send || (got.Str("state") == "undeliverable") != (c.send != "") {
			t.Errorf("the message to %s: %s", c.name, got.Raw)
		}
		// One sink at a time: ntfy mixed up the users of calls that came together from one address.
		r.Do("DELETE /sinks/"+c.name, nil).OK()
	}

	// What ntfy's own pages show is a topic's URL, and not the server's.
	r.add("pasted", "ntfy", n.URL+"/open", "", J{"topic": "open"})
	r.probe("pasted").Has(J{"ok": false})
	r.test("pasted").Has(J{"ok": false})
}

func TestNtfyPriorities(t *testing.T) {
	r := onSQLite(t)
	n := startNtfy(t)
	r.add("plain", "ntfy", n.URL, "", J{"topic": "open"})
	r.add("changed", "ntfy", n.URL, "", J{"topic": "open"})
	for severity, want := range map[string][2]int{"low": {2, 1}, "normal": {3, 3}, "high": {5, 4}} {
		r.Do("PATCH /sinks/plain", J{"options": J{"topic": "open-plain-" + severity}}).OK()
		r.Do("PATCH /sinks/changed", J{"options": J{"topic": "open-changed-" + severity, "priorities": J{"low": 1, "high": 4}}}).OK()
		r.say("look", severity)
		n.only("open-plain-" + severity).Has(J{"priority": want[0]})
		n.only("open-changed-" + severity).Has(J{"priority": want[1]})
	}
}

// ntfy limits the message to 4,096 bytes, and the JSON around it to twice that.
func TestTheLongestMessageFitsNtfy(t *testing.T) {
	r := onSQLite(t)
	n := startNtfy(t)
	r.add("phone", "ntfy", n.URL, "", J{"topic": "open"})
	r.Do("PUT /sinks/phone/subscriptions", J{"subscriptions": []J{{"include_excerpt": true}}}).OK()
	for i, filler := range []string{"🔥", "語", "&", `"`} {
		topic, long := fmt.Sprint("open", i), strings.Repeat(filler, 3000)
		r.Do("PATCH /sinks/phone", J{"options": J{"topic": topic}}).OK()
		link := "https://forge.example/?"
		link += strings.Repeat("&", 500-len(link))
		id := r.openIssue(long, long, link)
		r.fail(id, long[:2048/len(filler)*len(filler)], link)
		r.settle()
		if sent := r.latest("phone"); sent.Str("state") != "sent" {
			t.Fatalf("with %s it is %s: %s", filler, sent.Str("state"), sent.Str("last_error"))
		}
		message := n.only(topic).Has(J{"attachment": nil}).Str("message")
		if len(message) >= 4096 || strings.ContainsRune(message, utf8.RuneError) {
			t.Errorf("%d bytes: %s", len(message), message)
		}
		for _, part := range []string{"failed 1 of 1", "Last summary: " + filler, "Artifact: " + link, "Board: " + board + "/todos/" + id, "Origin: " + link, "Excerpt: " + filler} {
			if !strings.Contains(message, part) {
				t.Errorf("%q is not in %s", part, message)
			}
		}
	}
}
