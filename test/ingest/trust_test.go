package ingest_test

import (
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/internal/testbed"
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
