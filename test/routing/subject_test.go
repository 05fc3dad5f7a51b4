package routing_test

import (
	"strconv"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
)

var (
	once   = J{"queue": "reviews", "once": true}
	latest = J{"queue": "reviews", "latest": true}
)

func TestOnceIsPerWebhookSubjectAndQueue(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.setRules(
			rule("opened", `.payload.action == "opened"`, J{"queue": "reviews"}),
			rule("closed", `.payload.action == "closed"`, J{"queue": "inbox", "once": true}),
			rule("rest", "true", once))
		todo := r.send(pr("labeled", 1).as("d1")).Has(queuedIn("reviews")).Str("todos.0.id")
		r.send(pr("labeled", 1).as("d1")).Has(J{"todos.0.id": todo, "todos.0.created": false})
		r.send(pr("edited", 1)).Has(dropped)
		r.lastEvent().Has(J{"trace.#.stage": []string{"rule", "once"}})
		r.send(pr("closed", 1)).Has(queuedIn("inbox"))
		// A repeat of an id does not use up the subject in its body.
		r.send(pr("labeled", 2).as("d1")).Has(J{"todos.0.id": todo})
		r.send(pr("labeled", 2)).Has(queuedIn("reviews"))
		// Another rule's todo counts too.
		r.send(pr("opened", 3)).Has(queuedIn("reviews"))
		r.send(pr("labeled", 3)).Has(dropped)

		r.owner.Do("POST /todos/"+todo+"/cancel", nil).OK()
		r.Advance(pastRetention)
		r.todo(todo).Refused("not_found")
		r.send(pr("labeled", 1).as("d1")).Has(dropped)

		r.newWebhook(J{"source_type": "github", "trusted_actors": J{"allow_all": true}})
		r.always(once)
		r.send(pr("labeled", 1)).Has(queuedIn("reviews"))
	})
}

func TestLatestCancelsOnlyItsSubjectsTodoInItsQueue(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.setRules(rule("closed", `.payload.action == "closed"`, J{"queue": "inbox", "latest": true}), rule("rest", "true", latest))
		send := func(d delivery) string { return r.send(d).Has(J{"todos.#": 1}).Str("todos.0.id") }
		claimed := send(pr("opened", 1))
		r.agent.Call("claim", J{"id": claimed}).OK()
		otherSubject, otherQueue, old := send(pr("opened", 2)), send(pr("closed", 1)), send(pr("synchronize", 1).as("d1"))
		oldEvent := r.lastEvent().Str("id")
		newest := send(pr("synchronize", 1))
		r.lastEvent().Has(J{"trace.#.stage": []string{"rule", "latest"}})
		// Neither a repeat nor a replay of an older delivery displaces the newest.
		r.send(pr("synchronize", 1).as("d1")).Has(J{"todos.0.id": old, "todos.0.created": false})
		replayed := r.act("replay", oldEvent).Str("todos.0.id")
		for id, state := range map[string]string{
			claimed: "claimed", otherSubject: "pending", otherQueue: "waiting", old: "canceled", newest: "waiting", replayed: "waiting",
		} {
			r.todo(id).Has(J{"state": state, "dead_letter": false})
		}
	})
}

func TestDeliveriesWithNoSubjectAreNeverMerged(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.newWebhook(J{"source_type": "generic"})
		for _, action := range []J{once, once, latest, latest} {
			r.always(action)
			r.send(delivery{body: `{"title":"same"}`}).Has(queuedIn("reviews"))
		}
		r.rows(4, "todos WHERE state = 'pending'")
	})
}

func TestOnceAndLatestHoldUnderARace(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.target("other", "reviews")
		for number, c := range []struct {
			action   J
			creators int
		}{{once, 1}, {latest, 8}} {
			r.always(c.action)
			creators := 0
			// Each of eight deliveries comes to both replicas.
			for _, a := range r.race(16, func(i int, s *testbed.Server) testbed.Answer {
				return r.sendTo(s, pr("synchronize", number).as(strconv.Itoa(number*100+i/2)))
			}) {
				if a.OK().Get("todos.0.created").Bool() {
					creators++
				}
			}
			if creators != c.creators {
				t.Errorf("%v: %d deliveries made todos, want %d", c.action, creators, c.creators)
			}
			r.rows(2*(number+1), "todos WHERE state = 'pending'")
			r.rows(8*(number+1), "events")
		}
	})
}

func TestOnceCountsATodoThatWasReleasedPastTheRules(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.always(once)
		r.act("release", r.hold(strangersIssue), J{"queue": "reviews"}).Has(J{"todos.#": 1})
		r.act("release", r.hold(teammatesLabel)).Has(J{"disposition": "dropped", "todos": []J{}})
		r.act("release", r.hold(teammatesComment), J{"queue": "reviews"}).Has(J{"todos.#": 1})
	})
}

func TestAReleaseUnderLatestCancelsOnlyOlderTodos(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.target("other", "reviews")
		r.always(latest)
		first, second, third := r.hold(strangersIssue), r.hold(teammatesLabel), r.hold(teammatesLabel)
		r.act("release", second).Has(J{"todos.#.state": []string{"pending", "pending"}})
		r.act("release", first).Has(J{"disposition": "queued", "todos.#.state": []string{"waiting", "waiting"}})
		r.owner.Do("POST /webhooks/"+r.id+"/rules/test", J{"event_id": first}).Has(J{"changed": 0})
		r.act("release", third).Has(J{"todos.#.state": []string{"pending", "pending"}})
		r.rows(4, "todos WHERE state = 'canceled'")
	})
}
