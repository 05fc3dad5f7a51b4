package routing_test

import (
	"encoding/json"
	"net/url"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
)

func TestADryRunAgreesWithADeliveryAndLeavesNothing(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.sink("phone", "hook.disabled")
		r.change(J{"events": []string{"pull_request.opened", "issues"}}).OK()
		r.setRules(
			rule("drop", `.payload.number == 1`, J{"drop": true, "notify": "phone"}),
			rule("hold", `.payload.number == 2`, J{"quarantine": true}),
			rule("bad", `.payload.number == 3 and (`+faulty+`)`, J{"drop": true}),
			rule("once", `.payload.number == 4 and .verified and .payload.pull_request.id == 1234567890123456789`, once))
		deliveries := []delivery{pr("opened", 1), pr("opened", 2), pr("opened", 3), pr("opened", 4), pr("opened", 5), pr("closed", 5), strangersIssue}
		var foretold []J
		for _, d := range deliveries {
			trial := r.call("test_webhook_rules", J{"kind": d.kind, "payload": json.RawMessage(d.body)}).Has(J{"results.#": 1, "changed": 0}).Get("results.0")
			r.call("test_webhook_rules", J{
				"payload": url.Values{"payload": {d.body}}.Encode(),
				"headers": J{"x-github-event": d.kind, "Content-Type": "application/x-www-form-urlencoded"},
			}).Has(J{"results.0": trial.Value()})
			event := J{}
			for field, from := range map[string]string{
				"disposition": "disposition", "title": "title", "subject": "subject", "actor": "actor",
				"trace.0.stage": "stage", "trace.0.rule_id": "rule_id", "trace.0.note": "note",
			} {
				event[field] = trial.Get(from).Value()
			}
			foretold = append(foretold, event)
		}
		for _, table := range []string{"events", "todos", "subjects", "notifications"} {
			r.rows(0, table)
		}
		for i, d := range deliveries {
			r.send(d).OK()
			r.lastEvent().Has(foretold[i])
		}

		r.send(pr("opened", 4)).Has(dropped)
		r.owner.Do("POST /webhooks/"+r.id+"/rules/test", nil).Has(J{
			"results.#": 8, "changed": 0, "results.1.stage": "trusted_actors", "results.1.if_released.queue": "inbox",
		})
		r.call("test_webhook_rules", nil).Has(J{"results.#": 5, "changed": 0})
		r.owner.Do("GET /notifications", nil).Has(J{"notifications.#.count": []int{1}})
		r.rows(2, "todos")
	})
}

func TestADryRunShowsWhatOtherRulesWouldChange(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.setRules(rule("review", `.payload.number == $params.n`, J{"queue": "reviews"}))
		for number := range 3 {
			r.send(pr("opened", number)).Has(queuedIn("inbox"))
		}
		id := r.lastEvent().Str("id")
		second := J{"params": J{"n": 2}}
		changed := J{"changed": 1, "results.0.event_id": id, "results.0.queue": "reviews", "results.0.before.queue": "inbox"}
		r.call("test_webhook_rules", second).Has(changed).Has(J{"results.#.changed": []bool{true, false, false}})
		r.call("test_webhook_rules", with(second, J{"event_id": id})).Has(changed).Has(J{"results.#": 1})
		r.call("test_webhook_rules", J{"default_action": J{"drop": true}, "limit": 2}).Has(J{"changed": 2, "results.#": 2})
		r.call("list_webhook_rules", nil).Has(J{"params": nil, "default_action": nil})

		// Saved rules are compared with what happened.
		r.call("set_webhook_rules", second).OK()
		r.call("test_webhook_rules", nil).Has(changed)

		r.call("test_webhook_rules", J{"payload": J{}}).Refused("invalid_argument", "kind")
		r.call("test_webhook_rules", J{"kind": "push"}).Refused("invalid_argument", "payload")
		r.call("test_webhook_rules", J{"payload": J{}, "kind": "push", "event_id": id}).Refused("invalid_argument", "payload", "event_id")
		r.newWebhook(J{"source_type": "generic"})
		r.call("test_webhook_rules", J{"event_id": id}).Refused("invalid_argument", "event_id")
		r.call("test_webhook_rules", nil).Has(J{"results": []J{}})
	})
}

func TestAReplayMakesNewTodosByThePresentRules(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		hook := r.hook()
		r.always(J{"drop": true})
		r.send(pr("opened", 1)).Has(dropped)
		id := r.lastEvent().Str("id")
		r.always(once)
		for n := 1; n <= 2; n++ { // a replay is asked for, so once does not stop it
			todo := r.act("replay", id).Has(J{"disposition": "queued", "todos.#.queue": []string{"reviews"}}).Str("todos.0.id")
			hook.Nth(n).Has(J{"todo_id": todo, "reason": "created"})
			if n == 1 {
				r.agent.Call("complete", r.start(todo)).OK()
			}
		}
		r.lastEvent().Has(J{"id": id, "trace.#.stage": []string{"rule", "replay", "rule", "replay", "rule"}})
		r.send(pr("opened", 1)).Has(dropped)

		// Its todos stand, so it cannot go back into quarantine.
		r.always(J{"quarantine": true})
		for range 10 {
			r.act("replay", id).Has(J{"disposition": "queued", "todos": []J{}})
		}
		r.owner.Do("GET /events/"+id, nil).Has(J{"trace.#": 20, "trace.0.note": "dropped by the rule all", "trace.19.note": "quarantined by the rule all"})
		r.agent.Call("claim_next", nil).Has(J{"todo.payload.number": 1})
		r.heardOnly(2, hook)
	})
}

func TestADryRunOfUnchangedRulesFindsNoChangeInWhatTheOwnerDealtWith(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.setRules(rule("hold", `.kind == "pull_request"`, J{"quarantine": true}))
		for _, d := range []delivery{pr("opened", 1), strangersIssue} {
			r.act("release", r.hold(d)).OK()
			r.act("release", r.hold(d), J{"queue": "reviews"}).OK()
			r.act("discard", r.hold(d)).OK()
		}
		r.owner.Do("POST /webhooks/"+r.id+"/rules/test", nil).Has(J{"results.#.changed": make([]bool, 6)})
		r.always(J{"drop": true})
		r.owner.Do("POST /webhooks/"+r.id+"/rules/test", nil).Has(J{"results.#.changed": []bool{false, false, true, true, false, true}})
	})
}

func TestAKindThatCannotBeIsRefused(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		const joined = `.kind == "pull_request.opened"`
		for _, expr := range []string{joined, `"a.opened" != .kind`, `.kind | IN("push", "issues.opened")`} {
			r.call("set_webhook_rules", J{"rules": []J{rule("a", expr, J{"drop": true})}}).Refused("invalid_argument", "rules[0].expr", `.payload.action == "opened"`)
		}
		r.setRules(rule("a", `"\(.kind).\(.payload.action)" == "pull_request.opened" or (.kind // .actor) == "a.b"`, J{"drop": true}))
		opened := json.RawMessage(pr("opened", 1).body)
		r.call("test_webhook_rules", J{"kind": "pull_request.opened", "payload": opened}).Has(J{"results.0.disposition": "dropped"})
		r.call("test_webhook_rules", J{"kind": "pull_request.closed", "payload": opened}).Refused("invalid_argument", "kind", `"opened"`)

		r.newWebhook(J{"source_type": "generic"})
		r.setRules(rule("a", joined, J{"drop": true}))
		firing := J{"status": "firing", "groupKey": "{}", "alerts": []J{}}
		r.call("test_webhook_rules", J{"kind": "alert.firing", "payload": firing}).Has(J{"results.0.kind": "alert"})
		r.call("test_webhook_rules", J{"kind": "alert.resolved", "payload": firing}).Refused("invalid_argument", "kind", `"firing"`)
	})
}

func TestADryRunNeverWaitsForTheMemoryThatItsOwnBodyHolds(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		pad := func(size int) string { return strings.Repeat(" ", size) }
		route := "POST /webhooks/" + r.id + "/rules/test"
		large := pr("opened", 1)
		large.body += pad(1_000_000)
		r.send(large).OK()
		// Together these bodies fill the owner's share of memory, of which each call needs more.
		for _, a := range r.race(8, func(int, *testbed.Server) testbed.Answer { return r.owner.Do(route, `{"limit": 1}`+pad(1_000_000)) }) {
			a.Has(J{"results.#": 1})
		}
		r.owner.Do(route, `{"limit": 1, "payload": null}`+pad(2<<20)).Refused("too_large")
		r.owner.Do(route, `{"kind": "push", "payload": {}}`+pad(2<<20)).Has(J{"results.#": 1})
	})
}
