package routing_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

// marker is in the stranger's login, and in all that the stranger wrote.
const (
	marker   = "zqxmarker"
	stranger = marker + "-login"
)

// onStrangersIssue is what actor did on an issue that the stranger wrote.
func onStrangersIssue(kind, action, actor string) delivery {
	own := map[string]string{
		"created": fmt.Sprintf(`,"comment":{"body":"Thanks","user":{"login":%q}}`, actor), "labeled": `,"label":{"name":"bug"}`,
	}[action]
	return delivery{kind: kind, body: fmt.Sprintf(`{"action":%q,"repository":{"full_name":"acme/api"},"sender":{"login":%q},
		"issue":{"number":7,"title":"%[3]s title","body":"%[3]s body","user":{"login":%[4]q}}%[5]s}`, action, actor, marker, stranger, own)}
}

var (
	strangersIssue   = onStrangersIssue("issues", "opened", stranger)
	teammatesComment = onStrangersIssue("issue_comment", "created", teammate)
	teammatesLabel   = onStrangersIssue("issues", "labeled", teammate)
	untrusted        = []delivery{strangersIssue, teammatesComment, teammatesLabel}
)

// pry calls every tool that the server lists, with each way to point it at an
// event of the webhook, and fails if the marker comes back. It leaves out the
// webhook's id only where the call would change the webhook.
func (r *rig) pry() {
	r.T.Helper()
	echo := []J{rule("echo", `.payload | tojson | error`, J{"drop": true})}
	ways := []J{{}, {"webhook_id": r.id}, {"webhook_id": r.id, "limit": 100, "rules": echo}}
	for _, disposition := range []string{"queued", "dropped", "quarantined", "discarded"} {
		ways = append(ways, J{"disposition": disposition}, J{"disposition": disposition, "webhook_id": r.id})
	}
	for _, id := range r.owner.Do("GET /events?webhook_id="+r.id, nil).OK().Get("events.#.id").Array() {
		ways = append(ways, J{"id": id.Str}, J{"webhook_id": r.id, "event_id": id.Str}, J{"title": "look", "todo_id": id.Str})
	}
	calls := 0
	for tool, err := range r.agent.Session.Tools(r.T.Context(), nil) {
		if err != nil {
			r.T.Fatal(err)
		}
		fields, _ := tool.InputSchema.(J)["properties"].(J)
		changes := slices.Contains([]string{"delete_webhook", "rotate_webhook", "set_webhook_rules"}, tool.Name)
		for _, args := range ways {
			unknown := slices.ContainsFunc(slices.Collect(maps.Keys(args)), func(name string) bool { return fields[name] == nil })
			if unknown || changes && len(args) > 0 {
				continue
			}
			calls++
			if a := r.agent.Call(tool.Name, args); a.Code == "network" || strings.Contains(strings.ToLower(a.Raw+a.Message), marker) {
				r.T.Errorf("%s %v gives %s %s", tool.Name, args, a.Raw, a.Message)
			}
		}
	}
	r.agent.Call("clock_in", nil).OK() // clock_out was among them, and would silence the hook
	if calls < 60 {
		r.T.Errorf("only %d calls were tried", calls)
	}
}

func TestAStrangersTextReachesNoAgentUntilItIsReleased(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		hook := r.hook()
		r.sink("phone", "hook.disabled")
		r.always(J{"queue": "reviews", "notify": "phone"})
		var ids []string
		for _, d := range untrusted {
			ids = append(ids, r.hold(d))
		}
		r.pry()
		for range 4 { // past the catch-up and the first reminders
			r.Advance(10 * time.Minute)
		}
		r.rows(0, "todos")
		r.rows(0, "notifications")

		for i, id := range ids {
			todo := r.act("release", id).Has(J{"disposition": "queued", "trace.#.stage": []string{"trusted_actors", "release", "rule"}, "todos.#": 1}).Str("todos.0.id")
			hook.Nth(i + 1).Has(J{"type": "todo.ready", "reason": "created", "todo_id": todo, "queue": "reviews"})
			claim := r.agent.Call("claim_next", nil).Has(J{"todo.id": todo, "todo.payload.issue.body": marker + " body"})
			r.agent.Call("complete", J{"id": todo, "lease_token": claim.Str("lease_token")}).OK()
			r.agent.Call("get_webhook_event", J{"id": id}).OK()
			r.act("release", id).Refused("conflict", "queued")
		}
		r.hold(strangersIssue) // a release trusts nobody
		r.heardOnly(len(ids), hook)
	})
}

func TestDroppingDiscardingOrReplayingShowsAStrangersTextToNoAgent(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		hook := r.hook()
		discarded := r.hold(strangersIssue.as("d1"))
		r.act("replay", discarded).Refused("conflict", "release")
		r.act("discard", discarded).Has(J{"disposition": "discarded"})
		for _, verb := range []string{"discard", "release"} {
			r.act(verb, discarded).Refused("conflict", "discarded")
		}
		r.send(strangersIssue.as("d1")).Has(dropped)

		ids := []string{discarded}
		drop := func(d delivery, stage string) {
			t.Helper()
			r.send(d).Has(dropped)
			ids = append(ids, r.lastEvent().Has(J{"disposition": "dropped", "trace.#.stage": []string{stage}}).Str("id"))
		}
		r.change(J{"ignore_actors": []string{teammate, stranger}}).OK()
		drop(strangersIssue, "ignore_actors")
		drop(teammatesComment, "ignore_actors")
		r.change(J{"events": []string{"push"}, "ignore_actors": []string{}}).OK()
		drop(teammatesLabel, "events")
		drop(onStrangersIssue("ping", "opened", stranger), "handshake")
		r.pry()

		for _, id := range ids {
			r.act("replay", id).Has(J{"disposition": "dropped", "todos": []J{}})
			r.agent.Call("get_webhook_event", J{"id": id}).Refused("not_found")
		}
		r.change(J{"events": []string{}}).OK()
		for _, id := range ids[:4] {
			r.act("replay", id).Has(J{"disposition": "quarantined", "todos": []J{}})
		}
		// An agent may widen the trust, but that opens nothing that came before.
		r.call("set_trusted_actors", J{"trusted_actors": J{"allow_all": true}}).OK()
		r.pry()
		r.heardOnly(0, hook)
	})
}

func TestWhatARuleHoldsReachesNoAgentEither(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		phone := r.sink("phone")
		r.call("set_trusted_actors", J{"trusted_actors": J{"allow_all": true}}).OK()
		r.setRules(
			rule("echo", `.kind == "issue_comment" and (.payload.issue.body | tonumber)`, J{"queue": "inbox"}),
			rule("hold", "true", J{"quarantine": true, "notify": "phone"}))
		r.hold(teammatesComment)
		r.hold(strangersIssue)
		phone.Nth(1)
		r.pry()
	})
}

func TestOfReleasesThatRaceOneMakesATodo(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		hook := r.hook()
		for round, action := range []J{{"queue": "inbox"}, {"queue": "inbox", "latest": true}, {"queue": "reviews", "once": true}} {
			r.always(action)
			r.call("set_trusted_actors", J{"trusted_actors": J{"logins": []string{teammate}}}).OK()
			id, won := r.hold(strangersIssue), 0
			for _, a := range r.race(8, func(i int, s *testbed.Server) testbed.Answer {
				return r.owner.On(s).Do("POST /events/"+id+"/release", J{"trust": i%3 == 0})
			}) {
				if a.Code != "conflict" {
					won++
					todo := a.Has(J{"todos.#": 1}).Str("todos.0.id")
					hook.Nth(round + 1).Has(J{"todo_id": todo})
					r.agent.Call("complete", r.start(todo)).OK()
				}
			}
			if won != 1 {
				t.Errorf("%v: %d releases succeeded", action, won)
			}
		}
		r.rows(3, "todos WHERE state = 'done'")
		r.heardOnly(3, hook)
	})
}

func TestARedeliveryIsARepeatBeforeAndAfterItsRelease(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		d := strangersIssue.as("d1")
		id := r.hold(d)
		r.send(d).Has(held)
		todo := r.act("release", id).OK().Str("todos.0.id")
		r.send(d).Has(J{"todos": []J{{"id": todo, "queue": "inbox", "created": false}}, "quarantined": nil})
		r.rows(1, "events")
		r.rows(1, "todos")
	})
}

func TestTrustAndReleaseTrustsTheAuthorFromThenOn(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		earlier, id := r.hold(strangersIssue), r.hold(teammatesComment)
		nameless := r.hold(delivery{kind: "issues", body: `{"action":"opened"}`})
		r.act("release", nameless, J{"trust": true}).Refused("invalid_argument", "trust")
		r.act("release", id, J{"trust": true}).Has(J{"trusted": []string{stranger}, "todos.#": 1})
		r.change(nil).Has(J{"trusted_actors.logins": []string{teammate, stranger}})
		r.send(strangersIssue).Has(queuedIn("inbox"))
		r.owner.Do("GET /events?disposition=quarantined", nil).Has(J{"events.#.id": []string{nameless, earlier}})
		r.act("release", earlier, J{"trust": true}).Has(J{"trusted": nil, "todos.#": 1})
	})
}

func TestAReleaseRunsTheRules(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		id := r.hold(strangersIssue)
		r.setRules(rule("bad", `.payload.issue.number | ascii_downcase`, J{"drop": true}))
		r.act("release", id, J{"trust": true}).Refused("conflict", "bad", "faulted")
		r.lastEvent().Has(J{"disposition": "quarantined"})
		r.change(nil).Has(J{"trusted_actors.logins": []string{teammate}})
		r.act("release", id, J{"queue": "nowhere"}).Refused("forbidden", "nowhere")
		r.act("release", id, J{"queue": "reviews"}).Has(J{"queue": "reviews", "todos.#.queue": []string{"reviews"}})

		// No rule holds it a second time, and the next one decides.
		hold := rule("hold", "true", J{"quarantine": true})
		r.setRules(hold, rule("next", ".verified", J{"queue": "reviews", "work_order": true}))
		for _, d := range []delivery{strangersIssue, pr("opened", 1)} {
			todo := r.act("release", r.hold(d)).Has(J{"trace.2.rule_id": "next"}).Str("todos.0.id")
			r.todo(todo).Has(J{"queue": "reviews", "work_order.released": true})
		}
		r.call("set_webhook_rules", J{"rules": []J{hold}, "default_action": J{"quarantine": true}}).OK()
		r.act("release", r.hold(pr("opened", 2))).Has(J{"todos.#.queue": []string{"inbox"}})

		r.always(J{"drop": true})
		r.act("release", r.hold(strangersIssue)).Has(J{"disposition": "dropped", "todos": []J{}})
	})
}

func TestQuarantineOutlivesItsWebhookAndItsEndpoint(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		first, second, third := r.hold(strangersIssue), r.hold(teammatesComment), r.hold(teammatesLabel)
		r.call("delete_webhook", nil).OK()
		r.act("release", first, J{"trust": true}).Refused("invalid_argument", "trust", "deleted")
		r.act("release", first).Has(J{"todos.#.endpoint": []string{r.endpoint.Slug}})
		r.act("replay", first).Refused("conflict", "deleted")

		r.owner.Do("DELETE /endpoints/"+r.endpoint.Slug, nil).OK()
		r.owner.Do("GET /events?disposition=quarantined", nil).Has(J{"events.#.id": []string{third, second}})
		r.act("release", second).Refused("invalid_argument", "endpoint", "revoked")
		r.act("release", second, J{"endpoint": r.endpoint.Slug}).Refused("conflict", "revoked")
		heir := r.owner.Vend(J{"name": "heir", "queues": []string{"triage"}})
		r.act("release", second, J{"endpoint": "heir"}).Has(J{"todos.#.queue": []string{"triage"}})
		heir.Connect().Call("claim_next", nil).Has(J{"todo.payload.comment.body": "Thanks"})
		r.act("discard", third).Has(J{"disposition": "discarded"})
	})
}

func TestTheQuarantineAlertCarriesNoneOfTheSendersText(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		phone := r.sink("phone")
		r.owner.Do("PUT /sinks/phone/subscriptions", J{"subscriptions": []J{{"include_excerpt": true}}}).OK()
		for i, d := range untrusted {
			r.hold(d.as(fmt.Sprint(marker, i)))
		}
		r.send(strangersIssue.as(marker + "0")).Has(held) // a repeat is not counted
		r.Advance(30 * time.Second)
		alert := phone.Nth(1).Has(J{"priority": 5})
		if !strings.Contains(alert.Raw, "3 deliveries") || !strings.Contains(alert.Raw, r.id) || strings.Contains(alert.Raw, marker) || strings.Contains(alert.Raw, "acme") {
			t.Errorf("the alert is %s", alert.Raw)
		}
		if strings.Contains(r.Logs(), marker) {
			t.Error("the stranger's text is in the log")
		}
	})
}

func TestQuarantineIsPrunedButNotWhatWasReleasedToLiveWork(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		released, discarded := r.hold(strangersIssue), r.hold(teammatesLabel)
		large := strangersIssue
		large.body += strings.Repeat(" ", 300<<10)
		waiting := r.hold(large)
		r.act("discard", discarded).OK()
		r.Advance(pastRetention - 48*time.Hour)
		r.rows(3, "events")
		r.act("release", released).OK()
		r.Advance(48 * time.Hour)
		r.rows(1, "events")
		r.rows(0, "event_chunks")
		r.act("release", waiting).Refused("not_found")
		r.agent.Call("claim_next", nil).Has(J{"todo.payload.issue.number": 7})
	})
}

func TestAReleaseTrustsOnlyThoseItNames(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		id := r.hold(onStrangersIssue("issues", "labeled", "friend"))
		r.lastEvent().Has(J{"trace.0.untrusted": []string{"friend", stranger}})
		r.act("release", id, J{"trust_only": []string{"friend"}}).Refused("invalid_argument", "trust_only")
		r.act("release", id, J{"trust": true, "trust_only": []string{"nobody"}}).Refused("invalid_argument", "trust_only", "nobody")
		r.act("release", id, J{"trust": true, "trust_only": []string{"@Friend", teammate}}).
			Has(J{"trusted": []string{"friend"}, "still_held": stranger + " is not a trusted actor"})

		partlyNameless := strangersIssue
		partlyNameless.body = `{"merge_group":{"head_commit":{"message":"Merge #7"}},` + partlyNameless.body[1:]
		r.act("release", r.hold(partlyNameless), J{"trust": true}).
			Has(J{"trusted": []string{stranger}, "still_held": "the sender or an author is unknown"})
	})
}

func TestWhatARuleHeldIsNotLostByItsRelease(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.setRules(rule("hold", ".verified", J{"quarantine": true}), rule("rest", "true", J{"drop": true}))
		id := r.hold(pr("opened", 1))
		r.act("release", id).Refused("conflict", "dropped by the rule rest", "name a queue")
		r.act("release", id, J{"queue": "reviews"}).Has(J{"todos.#.queue": []string{"reviews"}})
	})
}
