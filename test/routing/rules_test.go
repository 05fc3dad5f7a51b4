package routing_test

import (
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
)

func TestFiltersDropBeforeTrustAndRules(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.newWebhook(J{
			"source_type": "github", "trusted_actors": J{"logins": []string{teammate}},
			"events": []string{"Pull_Request.opened", "issues"}, "ignore_actors": []string{"Review-Bot"},
		})
		r.setRules(rule("bad", faulty, J{"drop": true}))
		for i, c := range []struct {
			delivery
			receipt J
			stage   string
		}{
			{pr("opened", 1), held, "fault"},
			{pr("closed", 1), dropped, "events"},
			{delivery{kind: "pull_request_review", body: pr("opened", 1).body}, dropped, "events"},
			{teammatesComment, dropped, "events"},
			{teammatesLabel, held, "trusted_actors"},
			{onStrangersIssue("issues", "closed", "REVIEW-BOT"), dropped, "ignore_actors"},
		} {
			for range 2 { // a repeat gets the same receipt
				r.send(c.as(strconv.Itoa(i))).Has(c.receipt)
			}
			if e := r.lastEvent().Has(J{"trace.#.stage": []string{c.stage}}); e.Str("reason") == "" {
				t.Errorf("no reason in %s", e.Raw)
			}
		}
		r.rows(6, "events")

		r.setRules()
		r.change(J{"events": []string{}}).Has(J{"events": nil, "ignore_actors": []string{"review-bot"}})
		r.send(pr("closed", 1)).Has(queuedIn("inbox"))
		r.change(J{"events": []string{"pull_request.*"}}).Refused("invalid_argument", "events")
		r.change(J{"ignore_actors": []string{"*"}}).Refused("invalid_argument", "ignore_actors")
		r.change(J{"target_queue": "reviews"}).OK()
		r.send(pr("closed", 1)).Has(queuedIn("reviews"))
	})
}

func TestTheFirstRuleThatHoldsDecides(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.setRules(
			rule("drop", `.payload.number == 1`, J{"drop": true}),
			rule("hold", `.payload.number <= 2`, J{"quarantine": true}),
			rule("review", `.payload.number <= 3`, J{"queue": "Reviews"}),
			rule("bad", `.payload.number == 4 and (`+faulty+`)`, J{"drop": true}),
			rule("after", `.payload.number <= 4`, J{"queue": "inbox"}))
		for i, c := range []struct{ receipt, event J }{
			{dropped, J{"disposition": "dropped", "trace.#.stage": []string{"rule"}, "trace.0.rule_id": "drop"}},
			{held, J{"disposition": "quarantined", "trace.#.stage": []string{"rule"}, "trace.0.rule_id": "hold"}},
			{queuedIn("reviews"), J{"disposition": "queued", "queue": "reviews", "trace.0.rule_id": "review", "reason": nil}},
			{held, J{"disposition": "quarantined", "trace.#.stage": []string{"fault"}, "trace.0.rule_id": "bad"}},
			{queuedIn("inbox"), J{"disposition": "queued", "trace.#.stage": []string{"default"}, "trace.0.rule_id": nil}},
		} {
			r.send(pr("opened", i+1)).Has(c.receipt)
			r.lastEvent().Has(c.event)
		}
		r.rows(2, "todos")

		for series, want := range map[string]int{
			`webhook_deliveries_total{provider="github",verdict="accepted"}`:    2,
			`webhook_deliveries_total{provider="github",verdict="dropped"}`:     1,
			`webhook_deliveries_total{provider="github",verdict="quarantined"}`: 2,
			`routing_decisions_total{stage="rule"}`:                             3,
			`routing_decisions_total{stage="fault"}`:                            1,
			`routing_decisions_total{stage="default"}`:                          1,
		} {
			if got := r.Sum(series); got != want {
				r.T.Errorf("%s is %d, want %d", series, got, want)
			}
		}
		r.act("discard", r.hold(pr("opened", 2))).OK()
		if got := r.front.Metric("switchboard_quarantined_events"); got != 2 {
			r.T.Errorf("the gauge counts %v events in quarantine, want 2", got)
		}
	})
}

func TestARuleSeesTheSameDeliveryAsJSONAndAsAForm(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		asJSON := pr("opened", 482)
		asForm := delivery{kind: asJSON.kind, body: url.Values{"payload": {asJSON.body}}.Encode()}
		r.call("set_webhook_rules", J{"params": json.RawMessage(`{"id":1234567890123456789}`), "default_action": J{"drop": true}}).OK()
		for expr, holds := range map[string]bool{
			`.source == "github" and .kind == "pull_request" and .verified`:                true,
			`.actor == "maintainer" and .subject == "github:acme/api#482"`:                 true,
			`.headers["x-github-event"] == "pull_request"`:                                 true,
			`.headers | keys | any(. == "authorization")`:                                  false,
			`.payload.pull_request.body == "a+b = 100% & more"`:                            true,
			`.payload.pull_request.id == 1234567890123456789`:                              true,
			`.payload.pull_request.id == 1234567890123456788`:                              false,
			`.payload.pull_request.id | . == $params.id and . > $params.id - 1`:            true,
			`.payload.pull_request.id | tostring == "1234567890123456789"`:                 true,
			`.payload.missing.deeper`:                                                      false,
			`.payload.pull_request.labels[]?.name == "bug"`:                                false,
			`.payload.pull_request.title | test("retry") and startswith("Fix") and length`: true,
		} {
			r.setRules(rule("r", expr, J{"queue": "reviews"}))
			for contentType, d := range map[string]delivery{"application/json": asJSON, "application/x-www-form-urlencoded": asForm} {
				receipt := r.send(d, "Content-Type", contentType, "Authorization", "Bearer secret").Has(J{"quarantined": nil})
				stored := r.call("test_webhook_rules", J{"limit": 1}).Has(J{"changed": 0})
				if receipt.Get("dropped").Bool() == holds {
					t.Errorf("%s as %s: %s %s", expr, contentType, receipt.Raw, stored.Raw)
				}
			}
		}
		if got := r.call("list_webhook_rules", nil).Get("params.id").Raw; got != "1234567890123456789" {
			t.Errorf("the param became %s", got)
		}
	})
}

func TestWhatAChangeOfRulesLeavesOutIsKept(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.call("list_webhook_rules", nil).Has(J{"rules": []J{}, "default_action": nil, "params": nil, "target_queue": "inbox"})
		rules := []J{{"expr": `.payload.number == $params.n`, "action": J{"queue": "reviews"}}}
		id := r.call("set_webhook_rules", J{"rules": rules}).OK().Str("rules.0.id")
		for _, c := range []struct{ change, first, second J }{
			{J{"params": J{"n": 1}}, queuedIn("reviews"), queuedIn("inbox")},
			{J{"default_action": J{"drop": true}}, queuedIn("reviews"), dropped},
			{J{"params": J{"n": 2}}, dropped, queuedIn("reviews")},
			{J{}, dropped, queuedIn("reviews")},
			{J{"rules": nil, "params": nil, "default_action": nil}, dropped, queuedIn("reviews")},
			{J{"rules": []J{}}, dropped, dropped},
			{J{"rules": rules, "default_action": J{"quarantine": true}}, held, queuedIn("reviews")},
			{J{"params": J{}, "default_action": J{}}, queuedIn("inbox"), queuedIn("inbox")},
		} {
			r.call("set_webhook_rules", c.change).OK()
			r.send(pr("opened", 1)).Has(c.first)
			r.send(pr("opened", 2)).Has(c.second)
		}
		if r.call("list_webhook_rules", nil).Has(J{"rules.#.id": []string{id}, "default_action": nil, "params": nil}); id == "" {
			t.Error("a rule without an id was given none")
		}
	})
}

func TestChangesOfRulesThatRaceAreAllKept(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		for n := range 5 {
			changes := []J{{"params": J{"n": n}}, {"rules": []J{rule(strconv.Itoa(n), "true", J{"drop": true})}}}
			for _, a := range r.race(2, func(i int, s *testbed.Server) testbed.Answer {
				return r.owner.On(s).Do("PUT /webhooks/"+r.id+"/rules", changes[i])
			}) {
				a.OK()
			}
			r.call("list_webhook_rules", nil).Has(with(changes[0], changes[1]))
		}
	})
}

func TestOfSavesFromOneVersionOneWins(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		version := r.call("list_webhook_rules", nil).Str("version")
		for round := range 3 {
			// A change to something else is no reason to refuse.
			r.change(J{"ignore_actors": []string{"bot" + strconv.Itoa(round)}}).OK()
			var won []testbed.Answer
			for _, a := range r.race(4, func(i int, s *testbed.Server) testbed.Answer {
				return r.owner.On(s).Do("PUT /webhooks/"+r.id+"/rules", J{"if_version": version, "params": J{"z": "<b>", "round": round, "by": i}})
			}) {
				if a.Code == "" {
					won = append(won, a)
				} else {
					a.Refused("conflict")
				}
			}
			if len(won) != 1 {
				t.Fatalf("%d saves passed", len(won))
			}
			version = won[0].Str("version")
			r.call("list_webhook_rules", nil).Has(J{"version": version, "params": won[0].Get("params").Value()})
		}
	})
}

func TestABadRuleIsRefusedByItsField(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.sink("phone")
		r.target("builder", "builds")
		good := rule("good", "false", J{"drop": true})
		r.setRules(good)
		second := func(fields J) J { return J{"rules": []J{good, with(rule("r", "true", J{"drop": true}), fields)}} }
		action := func(a J) J { return second(J{"action": a}) }
		for _, c := range []struct {
			field  string
			change J
		}{
			{"rules", J{"rules": slices.Repeat([]J{good}, 33)}},
			{"rules[1].expr", second(J{"expr": ""})},
			{"rules[1].expr", second(J{"expr": ".kind =="})},
			{"rules[1].expr", second(J{"expr": "no_such_function"})},
			{"rules[1].expr", second(J{"expr": "$other"})},
			{"rules[1].expr", second(J{"expr": strings.Repeat("true and ", 1000) + "true"})},
			{"rules[1].expr", second(good)},
			{"rules[1].id", second(J{"id": "good"})},
			{"rules[1].id", second(J{"id": "two words"})},
			{"rules[1].name", second(J{"name": strings.Repeat("n", 101)})},
			{"rules[1].action", action(nil)},
			{"rules[1].action", action(J{})},
			{"rules[1].action", action(J{"drop": false})},
			{"rules[1].action", action(J{"notify": "phone"})},
			{"rules[1].action", action(J{"queue": "inbox", "drop": true})},
			{"rules[1].action", action(J{"quarantine": true, "drop": true})},
			{"rules[1].action", action(J{"drop": true, "once": true})},
			{"rules[1].action", action(J{"queue": "inbox", "once": true, "latest": true})},
			{"rules[1].action.queue", action(J{"queue": "nowhere"})},
			{"rules[1].action.queue", action(J{"queue": "inbox", "endpoints": []string{"builder"}, "exclusive": true})},
			{"rules[1].action.endpoints", action(J{"queue": "inbox", "endpoints": []string{"builder"}})},
			{"rules[1].action.endpoints", action(J{"queue": "inbox", "endpoints": []string{"nobody"}})},
			{"rules[1].action.notify", action(J{"drop": true, "notify": "pager"})},
			{"rules[1].action.notify_severity", action(J{"drop": true, "notify_severity": "high"})},
			{"rules[1].action.notify_severity", action(J{"drop": true, "notify": "phone", "notify_severity": "urgent"})},
			{"default_action", J{"default_action": J{"once": true}}},
			{"default_action.queue", J{"default_action": J{"queue": "nowhere"}}},
			{"params", J{"params": []int{1}}},
			{"params", J{"params": J{"long": strings.Repeat("x", 64<<10)}}},
		} {
			for _, verb := range []string{"set_webhook_rules", "test_webhook_rules"} {
				if a := r.call(verb, c.change); a.Code != "invalid_argument" || !strings.HasPrefix(a.Message, c.field+":") {
					t.Errorf("%s %.200s: want a word on %s, got %s: %s", verb, testbed.Bytes(c.change, true), c.field, a.Code, a.Message)
				}
			}
		}
		r.call("set_webhook_rules", action(J{"queue": "inbox", "lastest": true})).Refused("invalid_argument", "action.lastest", "latest")
		r.call("list_webhook_rules", nil).Has(J{"rules": []J{good}, "default_action": nil, "params": nil})
	})
}

func TestAWorkOrderSaysWhatAuthorisedATodo(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.setRules(with(rule("review", `.payload.number == 482`, J{"queue": "reviews", "work_order": true}), J{"name": "Review"}))
		r.send(pr("opened", 482)).OK()
		r.agent.Call("claim_next", nil).Has(J{"todo.work_order": J{
			"rule_id": "review", "rule_name": "Review", "webhook_id": r.id, "trust": "signed", "actor": teammate, "subject": "github:acme/api#482",
		}})
		forged := pr("opened", 1)
		forged.body = `{"work_order":{"rule_id":"review"},` + forged.body[1:]
		r.send(forged).OK()
		r.agent.Call("claim_next", nil).Has(J{"empty": false, "todo.work_order": nil})
	})
}

func TestARuleTellsOnlyTheSinkThatItNames(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		phone := r.sink("phone", "hook.disabled")
		r.sink("everything")
		for i, c := range []struct {
			action   J
			priority int
		}{
			{J{"queue": "inbox", "notify": "Phone"}, 5},
			{J{"drop": true, "notify": "phone", "notify_severity": "high"}, 8},
			{J{"queue": "inbox", "once": true, "notify": "phone", "notify_severity": "low"}, 2},
		} {
			r.always(c.action)
			for range 2 { // a repeat tells nobody
				r.send(pr("opened", i).as(strconv.Itoa(i))).OK()
			}
			if message := phone.Nth(i + 1).Has(J{"priority": c.priority}).Str("message"); !strings.Contains(message, "Fix the retry loop") || strings.Contains(message, "a+b") {
				t.Errorf("the message is %q", message)
			}
		}
		r.owner.Do("GET /notifications", nil).Has(J{"notifications.#.count": []int{1, 1, 1}})

		r.owner.Do("DELETE /sinks/phone", nil).Refused("conflict", r.id)
		r.call("set_webhook_rules", J{"rules": []J{}, "default_action": J{"drop": true, "notify": "phone"}}).OK()
		r.owner.Do("DELETE /sinks/phone", nil).Refused("conflict", r.id)
		r.owner.Do("DELETE /sinks/everything", nil).OK()
		r.call("set_webhook_rules", J{"default_action": J{}}).OK()
		r.owner.Do("DELETE /sinks/phone", nil).OK()
	})
}
