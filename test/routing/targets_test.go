package routing_test

import (
	"slices"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
)

// reaches sends a delivery, and checks who gets a todo and that a dry run foretold it.
func (r *rig) reaches(want ...testbed.Endpoint) {
	r.T.Helper()
	var slugs []string
	for _, e := range want {
		slugs = append(slugs, e.Slug)
	}
	d := pr("opened", 1)
	r.call("test_webhook_rules", J{"kind": d.kind, "payload": d.body}).Has(J{"results.0.endpoints": slugs})
	if got := r.endpointsOf(r.send(d)); !slices.Equal(got, slugs) {
		r.T.Errorf("the todos are on %v, want %v", got, slugs)
	}
}

func TestAnActionChoosesAmongTheTargets(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		own, a, b := r.endpoint, r.target("a", "reviews", "builds"), r.target("b", "inbox", "reviews", "builds")
		r.reaches(own, b)
		for _, c := range []struct {
			action J
			want   []testbed.Endpoint
		}{
			{J{"queue": "reviews"}, []testbed.Endpoint{own, a, b}},
			{J{"queue": "builds"}, []testbed.Endpoint{a, b}},
			{J{"queue": "builds", "exclusive": true}, []testbed.Endpoint{a}},
			{J{"queue": "reviews", "endpoints": []string{"b", own.ID, b.Slug}}, []testbed.Endpoint{b, own}},
			{J{"queue": "inbox", "endpoints": []string{"a", "b", own.Slug}, "exclusive": true}, []testbed.Endpoint{b}},
		} {
			r.always(c.action)
			r.reaches(c.want...)
		}
	})
}

func TestEachTargetGetsItsOwnTodoAndHint(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		other, hook := r.target("other", "inbox").Connect(), testbed.NewReceiver(r.T)
		other.Call("create_notify_hook", J{"url": hook.URL}).OK()
		d := pr("opened", 1).as("d1")
		first := r.send(d).Has(queuedIn("inbox", "inbox"))
		r.send(d).Has(J{"todos.#.id": first.Get("todos.#.id").Value(), "todos.#.created": []bool{false, false}})
		hook.Nth(1).Has(J{"todo_id": first.Str("todos.1.id")})
		other.Call("claim_next", nil).Has(J{"todo.id": first.Str("todos.1.id"), "todo.payload.number": 1})
		other.Call("get_todo", J{"id": first.Str("todos.0.id")}).Refused("not_found")
		other.Call("list_webhook_events", J{"webhook_id": r.id}).Refused("not_found")
		r.agent.Call("claim_next", nil).Has(J{"todo.id": first.Str("todos.0.id")})
		r.heardOnly(1, hook)
	})
}

func TestAChangeOfTargetsOrGrantsCountsAtOnce(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.reaches(r.endpoint)
		other := r.target("other", "builds")
		r.reaches(r.endpoint)
		r.owner.Do("PATCH /endpoints/other", J{"queues": []string{"inbox"}}).OK()
		r.reaches(r.endpoint, other)
		r.change(J{"targets": []string{}}).Has(J{"targets": nil})
		r.reaches(r.endpoint)
	})
}

func TestWhatARuleUsesCannotBeRemoved(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.target("builder", "builds", "spare")
		removals := map[string]J{
			"PATCH /endpoints/" + r.endpoint.Slug: {"queues": []string{"inbox"}},
			"PATCH /endpoints/builder":            {"queues": []string{"spare"}},
			"PATCH /webhooks/" + r.id:             {"targets": []string{}},
		}
		r.call("set_webhook_rules", J{"rules": []J{rule("review", "false", J{"queue": "reviews"})}, "default_action": J{"queue": "builds"}}).OK()
		for route, body := range removals {
			r.owner.Do(route, body).Refused("conflict")
		}
		r.call("set_webhook_rules", J{"rules": []J{}, "default_action": J{}}).OK()
		for route, body := range removals {
			r.owner.Do(route, body).OK()
		}
	})
}

func TestARuleWhoseTargetsAreRevokedHoldsItsDeliveries(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		first, second := r.target("first", "reviews"), r.target("second", "reviews")
		r.always(J{"queue": "reviews", "endpoints": []string{"first", "second"}, "exclusive": true})
		r.reaches(first)
		r.owner.Do("DELETE /endpoints/first", nil).OK()
		r.reaches(second)
		// The rule still works, so it must not stand in the way of another change.
		r.call("set_webhook_rules", J{"params": J{"n": 1}, "default_action": J{"drop": true}}).OK()
		r.owner.Do("DELETE /endpoints/second", nil).OK()
		id := r.hold(pr("opened", 1))
		r.lastEvent().Has(J{"trace.0.stage": "fault", "trace.0.rule_id": "all"})
		r.act("release", id).Refused("conflict", "no target")
		r.change(J{"targets": []string{first.Slug}}).Refused("conflict", "revoked")

		r.always(J{"queue": "reviews"})
		r.act("release", id).Has(J{"todos.#.endpoint": []string{r.endpoint.Slug}})
	})
}
