package routing_test

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

var (
	debounced = J{"queue": "reviews", "debounce": "30s"}
	withdraw  = J{"drop": true, "cancel": true}
)

// at gives a pull request's delivery the sender's time: so many seconds into the hour before the test.
func (d delivery) at(second int) delivery {
	when := testbed.Monday.Add(time.Duration(second)*time.Second - time.Hour)
	d.body = strings.Replace(d.body, `"title":`, `"updated_at":"`+when.Format(time.RFC3339)+`","title":`, 1)
	return d
}

func push(number int) delivery { return pr("synchronize", number) }

// comment is on the first pull request.
func comment() delivery {
	d := pr("created", 1)
	d.kind = "pull_request_review_comment"
	return d
}

// closing makes a closed pull request cancel its todos, and gives all else the action.
func (r *rig) closing(action J) {
	r.T.Helper()
	r.setRules(rule("closed", `.payload.action == "closed"`, withdraw), rule("rest", "true", action))
}

// queue sends a delivery that must make one todo, and returns its id.
func (r *rig) queue(d delivery) string {
	r.T.Helper()
	return r.send(d).Has(J{"todos.#": 1, "todos.0.created": true}).Str("todos.0.id")
}

// are checks todos for a state, which a cause may follow after a space.
func (r *rig) are(want string, ids ...string) {
	r.T.Helper()
	for i, id := range ids {
		todo := r.todo(id).OK()
		if got := strings.TrimSpace(todo.Str("state") + " " + todo.Str("cause")); got != want {
			r.T.Errorf("todo %d of %d is %s, want %s", i+1, len(ids), got, want)
		}
	}
}

// start claims the next todo, which must be this one, and returns the arguments that end its run.
func (r *rig) start(id string) J {
	r.T.Helper()
	return J{"id": id, "lease_token": r.agent.Call("claim_next", nil).Has(J{"todo.id": id}).Str("lease_token")}
}

func TestPriorityAndParallel(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.setRules(
			rule("urgent", `.payload.action == "labeled"`, J{"queue": "reviews", "priority": "high"}),
			rule("chore", `.payload.action == "edited"`, J{"queue": "reviews", "priority": "low"}),
			rule("beside", `.payload.action == "assigned"`, J{"queue": "reviews", "parallel": true}),
			rule("rest", "true", J{"queue": "reviews"}))
		low, normal, high := r.queue(pr("edited", 1)), r.queue(push(2)), r.queue(pr("labeled", 3))
		r.lastEvent().Has(J{"trace.0.note": "queued in reviews by the rule urgent, with priority high"})
		r.start(high)
		r.start(normal)
		r.start(low)
		inTurn, beside := r.queue(push(3)), r.queue(pr("assigned", 3))
		r.lastEvent().Has(J{"trace.0.note": "queued in reviews by the rule beside, to run beside others on its subject"})
		r.start(beside)
		r.are("waiting subject", inTurn)
	})
}

func TestLatestSparesRemarksAndOtherRulesTodos(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.setRules(rule("plain", `.payload.action == "labeled"`, J{"queue": "reviews"}), rule("rest", "true", latest))
		failed := r.queue(push(1).at(1))
		r.agent.Call("fail", r.start(failed)).Has(J{"state": "failed", "dead_letter": false})
		said := r.queue(comment().at(2))
		r.are("failed", failed)
		plain, newest := r.queue(pr("labeled", 1).at(3)), r.queue(push(1).at(4))
		late := r.queue(comment().at(0))
		r.are("canceled superseded", failed)
		for _, id := range []string{said, plain, newest, late} {
			r.agent.Call("complete", r.start(id)).OK()
		}
	})
}

func TestLatestAndCancelKeepToTheirWebhook(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.always(latest)
		theirs := r.queue(push(1).at(9))
		r.newWebhook(J{"source_type": "github", "trusted_actors": J{"allow_all": true}})
		r.closing(latest)
		ours := r.queue(push(1).at(1))
		r.are("waiting subject", ours)
		r.send(pr("closed", 1).at(10)).Has(dropped)
		r.are("canceled withdrawn", ours)
		r.are("pending", theirs)
	})
}

func TestDebounceWaitsForQuiet(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.always(debounced)
		first := r.queue(push(1).at(1))
		r.Advance(20 * time.Second)
		last := r.queue(push(1).at(3).as("last"))
		r.lastEvent().Has(J{"trace.#.stage": []string{"rule", "debounce"}})
		r.Advance(29 * time.Second)
		// Neither a repeat nor a late delivery makes the wait longer.
		r.send(push(1).at(3).as("last")).Has(J{"todos.0.created": false})
		r.send(push(1).at(2)).Has(dropped)
		r.are("canceled superseded", first)
		r.are("waiting debounce", last)
		r.Advance(2 * time.Second)
		r.are("pending", last)
	})
}

func TestDebounceEndsAfterTenTimesItsLength(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.always(debounced)
		said, last := r.queue(comment()), ""
		for range 11 {
			r.Advance(26 * time.Second)
			last = r.queue(push(1))
		}
		r.Advance(13 * time.Second)
		r.are("waiting debounce", said, last)
		r.Advance(2 * time.Second)
		r.agent.Call("complete", r.start(said)).OK()
		r.start(last)
	})
}

func TestCancelWithDropEndsAllOfASubjectsTodos(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.closing(J{"queue": "reviews"})
		running := r.queue(push(1).at(1))
		run := r.start(running)
		said, elsewhere := r.queue(comment().at(2)), r.queue(push(2).at(2))
		r.target("other", "reviews")
		onBoth := r.send(push(1).at(3))
		r.send(pr("closed", 1).at(4).as("closed")).Has(dropped)
		r.lastEvent().Has(J{"trace.1.stage": "cancel", "trace.1.note": "canceled 4 open for this subject"})
		r.are("canceled withdrawn", running, said, onBoth.Str("todos.0.id"), onBoth.Str("todos.1.id"))
		r.are("pending", elsewhere)
		r.agent.Call("heartbeat", run).Refused("conflict")

		closed := r.lastEvent().Str("id")
		reopened := r.send(pr("reopened", 1)).Str("todos.1.id")
		r.send(pr("closed", 1).at(4).as("closed")).Has(dropped)
		r.act("replay", closed).Has(J{"trace.3.note": "dropped by the rule closed, with nothing open to cancel"})
		r.are("pending", reopened)
	})
}

func TestCancelWithQueueStartsAgain(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.always(J{"queue": "reviews", "cancel": true})
		old := r.queue(push(1).at(1))
		run := r.start(old)
		fresh := r.queue(push(1).at(2))
		r.are("canceled withdrawn", old)
		r.are("waiting subject", fresh)
		r.agent.Call("release", run)
		r.start(fresh)
	})
}

func TestDeliveriesOutOfOrder(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.closing(latest)
		newest := r.queue(push(1).at(5))
		r.send(push(1).at(4)).Has(dropped)
		late := r.lastEvent().Has(J{"trace.#.stage": []string{"rule", "latest"}}).Str("id")
		r.owner.Do("POST /webhooks/"+r.id+"/rules/test", J{"event_id": late}).Has(J{"changed": 0})
		r.Advance(time.Second) // so that both replicas put the replay last
		r.act("replay", late).Has(J{"todos.0.state": "waiting"})
		r.are("pending", newest)

		// Where times are equal or missing, arrival decides.
		same := r.queue(push(1).at(5))
		timeless := r.queue(push(1))
		r.are("canceled superseded", newest, same)
		r.agent.Call("complete", r.start(timeless)).OK()
		r.send(push(1).at(4)).Has(dropped)

		r.send(pr("closed", 2).at(5)).Has(dropped)
		r.send(push(2).at(4)).Has(dropped)
		reopened := r.queue(pr("reopened", 2).at(7))
		r.send(pr("closed", 2).at(6)).Has(dropped)
		r.are("pending", reopened)

		r.Advance(pastRetention)
		r.queue(push(1).at(4))
	})
}

func TestATimeInTheFutureCountsAsMissing(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.closing(latest)
		const years = 100_000_000
		r.send(pr("closed", 1).at(years)).Has(dropped)
		absurd := r.queue(push(1).at(years))
		sane := r.queue(push(1).at(1))
		r.are("canceled superseded", absurd)
		r.are("pending", sane)
	})
}

func TestARaceLeavesTheNewestOnEachTarget(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.target("other", "reviews")
		for number, action := range []J{latest, debounced} {
			r.closing(action)
			// Each delivery comes twice, so groups hold repeats. The third closes, and the fourth is the newest.
			answers := r.race(32, func(i int, s *testbed.Server) testbed.Answer {
				n := i / 2
				d := push(number).at(n)
				switch n {
				case 2:
					d = pr("closed", number).at(50)
				case 3:
					d = pr("reopened", number).at(99)
				}
				return r.sendTo(s, d.as(strconv.Itoa(number*100+n)))
			})
			for i := 0; i < len(answers); i += 2 {
				answers[i].OK().Has(J{"todos.#.id": json.RawMessage(answers[i+1].OK().Get("todos.#.id").Raw)})
			}
			r.are([]string{"pending", "waiting debounce"}[number], answers[6].Str("todos.0.id"), answers[6].Str("todos.1.id"))
			r.rows(2*(number+1), "todos WHERE state <> 'canceled'")
			r.rows(16*(number+1), "events")
		}
	})
}

// A repeat's body need not be the first one's, and must count for nothing even in a group with others.
func TestARepeatInAGroupCancelsNothing(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.closing(latest)
		first := r.queue(push(0).at(1).as("first"))
		r.race(32, func(i int, s *testbed.Server) testbed.Answer {
			return r.sendTo(s, []delivery{push(i + 1), push(0).at(9).as("first"), pr("closed", 0).at(9).as("first")}[i%3]).OK()
		})
		r.are("pending", first)
		r.rows(12, "todos WHERE state = 'pending'")
		r.queue(push(0).at(2))
	})
}

func TestADryRunSaysWhatSchedulingWouldDo(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.always(latest)
		open := r.queue(push(1))
		try := func(d delivery, action J) testbed.Answer {
			return r.call("test_webhook_rules", J{"kind": d.kind, "payload": d.body, "rules": []J{rule("all", "true", action)}})
		}
		try(push(1), J{"queue": "reviews", "debounce": 30, "priority": "High"}).Has(J{
			"changed": 1, "results.0.action": J{"queue": "reviews", "debounce": "30s", "priority": "high"},
			"results.0.effects": []string{"takes the place of the subject's todos that are not running", "waits until its subject has been quiet for 30s"},
		})
		try(comment(), latest).Has(J{"results.0.effects.0": "takes no todo's place, as it is a comment, a review or a message"})
		try(push(1), withdraw).Has(J{"results.0.effects.0": "cancels the subject's open todos, running ones too"})
		r.are("pending", open)
	})
}

func TestSchedulingActionsAreChecked(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		set := func(action J) testbed.Answer {
			return r.call("set_webhook_rules", J{"rules": []J{rule("all", "true", action)}})
		}
		for _, typed := range []any{30, "30", "30 s", "30 secs", " 30 Seconds", "0.5m"} {
			set(with(debounced, J{"debounce": typed})).Has(J{"rules.0.action.debounce": "30s"})
		}
		for _, bad := range []any{0, -1, true, "soon", "500ms", "61m", 30000} {
			set(with(debounced, J{"debounce": bad})).Refused("invalid_argument", "rules[0].action.debounce", "such as 30s")
		}
		for _, bad := range []any{1, true, "urgent"} {
			set(with(latest, J{"priority": bad})).Refused("invalid_argument", "rules[0].action.priority", "high, normal, low")
		}
		set(J{"cancel": true}).Refused("invalid_argument", `{"drop": true, "cancel": true}`)
		set(J{"quarantine": true, "cancel": true}).Refused("invalid_argument", "drop or queue")
		set(J{"drop": true, "debounce": "30s"}).Refused("invalid_argument", "only with queue")
		set(with(once, debounced)).Refused("invalid_argument", "choose one")
	})
}

func TestSubjectsThatASenderCanChooseArePrivate(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		const body = `{"type":"alert.fired","data":{"id":1},"ruleName":"Disk","ruleId":1,"state":"alerting"}`
		for _, source := range []string{"generic", "standard"} {
			for n := range 2 {
				r.newWebhook(J{"source_type": source})
				for i, want := range []string{"pending", "waiting subject"} {
					r.are(want, r.send(delivery{body: body}, r.standardProof(fmt.Sprint(n, i), body)...).OK().Str("todos.0.id"))
				}
			}
		}
	})
}
