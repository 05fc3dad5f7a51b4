package ingest_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

func TestAGitHubWebhookMustSayWhomItTrusts(t *testing.T) {
	eachSite(t, func(_ *testing.T, s site) {
		for _, actors := range []any{nil, J{}, J{"logins": []string{}}, J{"allow_all": false}, J{"match": "sender"}} {
			s.agent.Call("create_webhook", J{"source_type": "github", "target_queue": "inbox", "trusted_actors": actors}).
				Refused("invalid_argument", "trusted_actors", "logins", "allow_all")
		}
		s.agent.Call("list_webhooks", nil).Has(J{"webhooks": []J{}})

		w := s.webhook("github", trusting(trusted))
		s.agent.Call("set_trusted_actors", J{"webhook_id": w.id, "trusted_actors": J{}}).Refused("invalid_argument", "trusted_actors")
		s.agent.Call("list_webhooks", nil).Has(J{"webhooks.0.trusted_actors.logins": []string{trusted}})
	})
}

func TestWhoIsTrusted(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		logins := []string{"Maintainer", "dependabot[bot]"}
		both := s.webhook("github", trusting(logins...))
		senderOnly := s.webhook("github", J{"trusted_actors": J{"logins": logins, "match": "sender"}})
		everyone := s.webhook("github")

		by := func(login string) J { return J{"user": J{"login": login}} }
		me := J{"login": trusted}
		type verdicts struct{ both, sender bool }
		check := func(name string, body any, want verdicts) {
			for w, passes := range map[sender]bool{both: want.both, senderOnly: want.sender, everyone: true} {
				receipt := accepted(t, w.send(body))
				if receipt.Get("quarantined").Bool() == passes || receipt.Get("todos.0").Exists() != passes {
					t.Errorf("%s: should pass: %v, but got %s", name, passes, receipt.Raw)
				}
			}
		}
		check("another letter case", pullRequest("MAINTAINER", "mainTainer"), verdicts{true, true})
		check("two listed actors", pullRequest(trusted, "dependabot[bot]"), verdicts{true, true})
		check("a stranger's action", pullRequest("stranger", trusted), verdicts{})
		check("a longer login", pullRequest(trusted+"2", trusted+"2"), verdicts{})
		check("a login that cleaning would make trusted", J{"sender": J{"login": "main\x00tainer"}}, verdicts{})
		check("no sender", J{"pull_request": by(trusted)}, verdicts{})
		check("an empty body", nil, verdicts{})
		check("plain text", trusted, verdicts{})
		check("a deleted author", J{"sender": me, "issue": J{"user": nil}}, verdicts{sender: true})
		for _, member := range []string{"comment", "review", "pull_request", "issue", "discussion"} {
			body := J{"sender": me, "comment": by(trusted), "issue": by(trusted)}
			body[member] = by("stranger")
			check("a stranger's "+member, body, verdicts{sender: true})
		}
	})
}

// Each case is a delivery from ann, with the part that makes it her own and the
// part that brings in a stranger's words.
func TestEmbeddedTextNeedsATrustedAuthor(t *testing.T) {
	const (
		status  = `{"sha":"5e1f","state":"failure","commit":{"message":"Words","author":{"username":"ann"}},"repository":{"full_name":"acme/api"},%}`
		pull    = `{"sender":{"login":"ann"},"pull_request":{"user":{"login":"ann"},%}}`
		mention = `{"type":"event_callback","event":{"type":"app_mention","user":"ann","text":"See this",%}}`
		session = `{"type":"AgentSessionEvent","agentSession":{"creatorId":"ann","comment":{"userId":"ann","body":"Sum up"}},%}`
		entity  = `{"actor":{"id":"ann"},"data":{%}}`
		actions = `"sender":{"login":"gitea-actions"},"context":`
	)
	cases := []struct{ source, body, own, strangers string }{
		{"gitea", status, actions + `"CI / test (push)"`, actions + `"Words / test (pull_request)"`},
		{"gitea", status, actions + `"CI / test (release)"`, actions + `"ci/woodpecker/push/ (push) / (push) (pull_request)"`},
		{"gitea", status, `"sender":{"login":"ann"},"context":"ci/woodpecker/push/test"`, `"sender":{"login":"ann"},"context":"ci/woodpecker/pr/Words (push)"`},
		{"gitea", `{"sender":{"login":"ann"},"package":{"name":"Words",%}}`, `"creator":{"login":"ann"}`, `"creator":{"login":"eve"}`},
		{"github", pull, `"auto_merge":{"commit_title":null,"enabled_by":{"login":"eve"}}`, `"auto_merge":{"commit_title":"Words","enabled_by":{"login":"eve"}}`},
		{"github", `{"sender":{"login":"ann"},"alert":{%}}`, `"closure_request_comment":null`, `"closure_request_comment":"Words"`},
		{"gitlab", `{"object_kind":"deployment","user":{"id":1,"username":"ann"},"commit_title":"Words",%}`, `"ref":"main"`, `"ref":"refs/merge-requests/4/head"`},
		{"slack", mention, `"files":[{"user":"ann","preview":"Words"}]`, `"files":[{"user":"ann","title":"Mine"},{"user":"eve","preview":"Words"}]`},
		{"slack", mention, `"files":[{"id":"F1","file_access":"check_file_info"}]`, `"files":[{"user":"ann","mode":"email","plain_text":"Words"}]`},
		{"slack", mention, `"root":{"user":"ann","files":[{"user":"ann","title":"Words"}]}`, `"root":{"user":"ann","files":[{"user":"eve","title":"Words"}]}`},
		{"slack", mention, `"attachments":[{"author_id":"ann","files":[{"user":"ann","name":"Words"}]}]`, `"attachments":[{"author_id":"ann","files":[{"user":"eve","name":"Words"}]}]`},
		{"linear", session, `"previousComments":[{"userId":"ann","body":"Words"}]`, `"previousComments":[{"userId":"ann","body":"Mine"},{"userId":"eve","body":"Words"}]`},
		{"linear", session, `"promptContext":null`, `"promptContext":"Words"`},
		{"linear", entity, `"userId":"ann","body":"Why?"`, `"userId":"ann","body":"Why?","quotedText":"Words"`},
		{"linear", entity, `"creatorId":"ann","content":"Words","updatedById":"ann"`, `"creatorId":"ann","content":"Words","updatedById":"eve"`},
		{"sentry", `{"action":"created","actor":{"id":"ann"},"data":{%}}`, `"comment":"Words"`, `"issue":{"title":"Words"}`},
	}
	eachSite(t, func(t *testing.T, s site) {
		webhooks := map[string]sender{}
		for _, c := range cases {
			if _, made := webhooks[c.source]; !made {
				webhooks[c.source] = s.webhook(c.source, J{"signing_secret": vendorSecret}, trusting("ann", "gitea-actions"))
			}
			for part, held := range map[string]bool{c.own: false, c.strangers: true} {
				body := strings.Replace(c.body, "%", part, 1)
				receipt := webhooks[c.source].post(body, vendorProof(body, s.bed.Clock.Now())...).OK()
				if receipt.Get("quarantined").Bool() != held || receipt.Get("todos.0").Exists() == held {
					t.Errorf("%s %s: should be held: %v, but got %s", c.source, body, held, receipt.Raw)
				}
			}
		}
	})
}

const vendorSecret = "a-secret-that-the-vendor-chose"

// vendorProof has the headers of several senders. Each reads its own.
func vendorProof(body string, now time.Time) []string {
	sign := func(message string) string {
		mac := hmac.New(sha256.New, []byte(vendorSecret))
		mac.Write([]byte(message))
		return hex.EncodeToString(mac.Sum(nil))
	}
	plain, seconds := sign(body), strconv.FormatInt(now.Unix(), 10)
	return []string{
		"X-Hub-Signature-256", "sha256=" + plain, "X-Gitlab-Token", vendorSecret,
		"X-Gitea-Signature", plain, "Linear-Signature", plain, "Sentry-Hook-Signature", plain,
		"X-Slack-Request-Timestamp", seconds, "X-Slack-Signature", "v0=" + sign("v0:"+seconds+":"+body),
	}
}

func TestOnlyTheOwnerSeesQuarantine(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		w := s.webhook("github", trusting(trusted))
		for range 2 {
			quarantined(t, w.sendAs("d1", pullRequest(trusted, "stranger")))
		}
		held := s.Owner.Do("GET /events?disposition=quarantined&endpoint="+s.Slug, nil).
			Has(J{"events.#": 1, "events.0.webhook_id": w.id, "events.0.actor": trusted})
		if reason := held.Str("events.0.reason"); !strings.Contains(reason, "stranger") {
			t.Errorf("the reason %q does not say whom to trust", reason)
		}
		id := held.Str("events.0.id")
		s.Owner.Do("GET /events/"+id, nil).Has(J{"disposition": "quarantined", "payload.pull_request.user.login": "stranger"})
		s.server.Owner().Do("GET /events/"+id, nil).Refused("not_found")

		// An agent may widen the trust, but that releases nothing.
		s.agent.Call("set_trusted_actors", J{"webhook_id": w.id, "trusted_actors": J{"allow_all": true}}).OK()
		for _, filter := range []J{nil, {"webhook_id": w.id}, {"disposition": "quarantined"}} {
			s.agent.Call("list_webhook_events", filter).Has(J{"events": []J{}, "next_cursor": nil})
		}
		s.agent.Call("list_todos", nil).Has(J{"todos": []J{}})
		s.agent.Call("claim_next", nil).Has(J{"empty": true})

		// Verbs come from the server's own list, so that a new one is tried too.
		tools, err := s.agent.Session.ListTools(t.Context(), nil)
		if err != nil {
			t.Fatal(err)
		}
		tried := 0
		for _, tool := range tools.Tools {
			if properties, _ := tool.InputSchema.(J)["properties"].(J); properties["id"] == nil {
				continue
			}
			tried++
			s.agent.Call(tool.Name, J{"id": id}).Refused("not_found")
			s.agent.Call(tool.Name, J{"id": strings.Replace(id, "ev_", "td_", 1)}).Refused("not_found")
		}
		if tried < 8 {
			t.Errorf("only %d verbs take an id", tried)
		}
	})
}

func TestQuarantineAndPingsRingNothing(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		w, receiver := s.webhook("github", trusting(trusted)), testbed.NewReceiver(t)
		s.agent.Call("create_notify_hook", J{"url": receiver.URL, "remind": true}).OK()
		quarantined(t, w.send(pullRequest("stranger", "stranger")))
		accepted(t, w.send("{}", "X-GitHub-Event", "ping"))
		for range 4 { // past the catch-up and the first reminders
			s.bed.Advance(10 * time.Minute)
		}

		waited := make(chan testbed.Answer, 1)
		go func() { waited <- s.agent.Call("claim_next", J{"wait_seconds": 55}) }()
		quarantined(t, w.send(pullRequest("stranger", "stranger")))
		id := created(t, w.send(pullRequest(trusted, trusted)))
		(<-waited).Has(J{"todo.id": id})
		receiver.Nth(1).Has(J{"type": "todo.ready", "todo_id": id})

		s.server.Stop() // finishes whatever is on its way
		if calls := receiver.Calls(); len(calls) != 1 {
			t.Errorf("%d calls to the hook for one todo", len(calls))
		}
	})
}
