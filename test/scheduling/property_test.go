package scheduling_test

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/switchboard/switchboard/test/testbed"
)

var (
	queues     = []string{"inbox", "reviews"}
	priorities = []string{"high", "normal", "low"}
)

// game runs each step on the servers and on the model, which must agree.
type game struct {
	forge
	model
	endpoints []testbed.Endpoint
	actions   []action
	restarts  int
}

func TestSchedulingFollowsItsModel(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		rapid.Check(t, func(t *rapid.T) {
			g := newGame(t, r)
			t.Repeat(map[string]func(*rapid.T){
				"": g.check, "deliver": g.sendDelivery, "deliver again": g.sendDelivery, "add": g.addTodo, "claim": g.claimOne, "claim_next": g.claimNext,
				"claim_next again": g.claimNext, "report": g.report, "report again": g.report, "late call": g.lateCall,
				"cancel": g.cancelOne, "retry": g.retryOne, "wait": g.wait, "restart": g.restart,
			})
			g.drain(t)
		})
	})
}

func one[T any](t *rapid.T, what string, of ...T) T { return rapid.SampledFrom(of).Draw(t, what) }

func seldom(t *rapid.T, what string) bool { return one(t, what, false, false, false, true) }

func seconds(t *rapid.T, what string, of ...int) time.Duration {
	return time.Duration(one(t, what, of...)) * time.Second
}

func newGame(t *rapid.T, r rig) *game {
	g := &game{model: model{
		cap: one(t, "cap", 0, 1, 3), newest: map[[2]string]time.Time{}, firstClaims: map[where][]time.Time{}, waived: map[where]bool{},
	}}
	r.Owner = r.Replica(0).Owner()
	fields := J{"max_attempts": maxAttempts, "max_subject_claims_per_hour": g.cap}
	other := r.Vend(fields)
	g.endpoints = []testbed.Endpoint{r.Vend(fields), other}

	var written []J
	for range 6 {
		a := action{queue: one(t, "queue", queues...), priority: one(t, "priority", 1, 1, 0, 2), parallel: seldom(t, "parallel"), cancel: seldom(t, "cancel")}
		fields := J{"queue": a.queue, "priority": priorities[a.priority], "parallel": a.parallel, "cancel": a.cancel}
		switch one(t, "versions", "", "latest", "debounce") {
		case "latest":
			a.latest, fields["latest"] = true, true
		case "debounce":
			a.debounce, fields["debounce"] = true, quietFor.String()
		}
		g.actions, written = append(g.actions, a), append(written, fields)
	}
	g.actions = append(g.actions, action{cancel: true})
	g.forge = r.forge(append(written, J{"drop": true, "cancel": true})...)
	return g
}

func (g *game) check(t *rapid.T) {
	listed := g.Owner.Do("GET /todos?limit=500", nil).OK().Get("todos").Array()
	if len(listed) != len(g.todos) {
		t.Fatalf("%d todos are listed, of %d", len(listed), len(g.todos))
	}
	slices.Reverse(listed)
	for i, todo := range g.todos {
		got, want := listed[i], g.view(todo)
		until := got.Get(map[string]string{"waiting": "not_before", "claimed": "lease_expires_at", "failed": "next_retry_at"}[want.state]).Time()
		if got.Get("id").Str != todo.id || got.Get("state").Str != want.state || got.Get("cause").Str != want.cause || !until.Equal(want.until) ||
			got.Get("dead_letter").Bool() != todo.is(dead) || int(got.Get("attempt").Int()) != todo.attempt || got.Get("subject").Str != todo.subject ||
			got.Get("queue").Str != todo.queue || got.Get("endpoint").Str != g.endpoints[todo.endpoint].Slug {
			t.Fatalf("todo %d should be %+v\n%+v\n%s", i, want, *todo, got.Raw)
		}
	}
	g.tick()
	g.now = g.in(0)
}

func expect(t *rapid.T, answer testbed.Answer, code string) {
	t.Helper()
	if answer.Code != code {
		t.Fatalf("want %q, got %q: %s%s", code, answer.Code, answer.Message, answer.Raw)
	}
}

// allowed checks that a call succeeded if it should, and was a conflict if not.
func allowed(t *rapid.T, answer testbed.Answer, should bool) bool {
	t.Helper()
	expect(t, answer, map[bool]string{false: "conflict"}[should])
	return should
}

// pick skips the step if no todo is as wanted.
func (g *game) pick(t *rapid.T, wanted func(*modelTodo) bool) *modelTodo {
	found := slices.DeleteFunc(slices.Clone(g.todos), func(todo *modelTodo) bool { return !wanted(todo) })
	if len(found) == 0 {
		t.Skip("no such todo")
	}
	return found[len(found)-1-rapid.IntRange(0, len(found)-1).Draw(t, "todo")]
}

// pickAny mostly picks an open one.
func (g *game) pickAny(t *rapid.T) *modelTodo {
	finishedToo := seldom(t, "finished too")
	return g.pick(t, func(todo *modelTodo) bool { return finishedToo || todo.open() })
}

func (g *game) agent(t *rapid.T, endpoint int, verb string, args J) testbed.Answer {
	return g.call(g.endpoints[endpoint], one(t, "replica", 0, 1), verb, args)
}

func (g *game) sendDelivery(t *rapid.T) {
	d := delivery{pull: one(t, "pull", 1, 1, 2), rule: rapid.IntRange(0, len(g.actions)-1).Draw(t, "rule"), replica: one(t, "replica", 0, 1), comment: seldom(t, "comment")}
	if !seldom(t, "no time") {
		d.at = g.now.Truncate(time.Second).Add(-seconds(t, "late by", 0, 0, 1, 40))
	}
	id, todo := g.post(d).OK().Str("todos.0.id"), g.deliver(d, g.actions[d.rule])
	if (id == "") != (todo == nil) {
		t.Fatalf("the delivery made %q, want %+v", id, todo)
	} else if todo != nil {
		todo.id = id
	}
}

func (g *game) addTodo(t *rapid.T) {
	todo := &modelTodo{
		where: where{one(t, "endpoint", 0, 0, 0, 1), one(t, "subject", pull(1), pull(1), pull(2), "")},
		queue: one(t, "queue", queues...), priority: one(t, "priority", 1, 1, 0, 2), parallel: seldom(t, "parallel"),
	}
	fields, notBefore := J{"subject": todo.subject, "queue": todo.queue, "priority": priorities[todo.priority], "parallel": todo.parallel}, time.Time{}
	if seldom(t, "for later") {
		notBefore = g.in(seconds(t, "not_before", 20, 90, -5))
		fields["not_before"] = notBefore
	}
	todo.id = g.endpoints[todo.endpoint].On(g.Replica(one(t, "replica", 0, 1))).Push(fields)
	g.add(todo, notBefore)
}

func (g *game) claimOne(t *rapid.T) {
	todo, ttl := g.pickAny(t), seconds(t, "ttl", 300, 20)
	answer := g.agent(t, todo.endpoint, "claim", J{"id": todo.id, "lease_ttl_seconds": ttl.Seconds()})
	if allowed(t, answer, g.view(todo).state == "pending") {
		g.claim(todo, answer.Str("lease_token"), ttl)
	}
}

func (g *game) claimNext(t *rapid.T) {
	g.takeNext(t, one(t, "endpoint", 0, 0, 0, 1), one(t, "queues", queues, queues, queues[:1], queues[1:]))
}

func (g *game) takeNext(t *rapid.T, endpoint int, from []string) *modelTodo {
	todo, ttl := g.next(endpoint, from), seconds(t, "ttl", 300, 20)
	answer := g.agent(t, endpoint, "claim_next", J{"queues": from, "lease_ttl_seconds": ttl.Seconds()})
	expect(t, answer, "")
	if answer.Get("empty").Bool() != (todo == nil) || todo != nil && answer.Str("todo.id") != todo.id {
		t.Fatalf("want %+v, got %s", todo, answer.Raw)
	} else if todo != nil {
		g.claim(todo, answer.Str("lease_token"), ttl)
	}
	return todo
}

func (g *game) report(t *rapid.T) {
	todo := g.pick(t, func(todo *modelTodo) bool { return todo.is(claimed) })
	verb, args := one(t, "verb", "fail", "postpone", "complete", "release", "give up", "heartbeat"), todo.lease.with()
	switch verb {
	case "fail":
		g.fail(todo)
	case "postpone":
		delay := seconds(t, "delay", 600, 20)
		verb, args["delay_seconds"] = "release", delay.Seconds()
		g.release(todo, delay)
	case "complete":
		todo.become(done, "", time.Time{})
	case "release":
		g.release(todo, 0)
	case "give up":
		verb, args["retry"] = "fail", false
		todo.become(dead, "failed_for_good", time.Time{})
	case "heartbeat":
		todo.until, todo.spared = g.now.Add(todo.ttl), false
	}
	expect(t, g.agent(t, todo.endpoint, verb, args), "")
}

// lateCall is from a worker whose run has been canceled.
func (g *game) lateCall(t *rapid.T) {
	if len(g.cutOffs) == 0 {
		t.Skip("no canceled run is going")
	}
	i := rapid.IntRange(0, len(g.cutOffs)-1).Draw(t, "run")
	c, verb, code := g.cutOffs[i], one(t, "verb", "heartbeat", "heartbeat", "complete", "fail", "release"), "conflict"
	if c.todo.endpoint != c.endpoint {
		code = "not_found"
	}
	expect(t, g.agent(t, c.endpoint, verb, c.lease.with()), code)
	if verb == "heartbeat" {
		c.until = earlier(c.until, g.now.Add(time.Minute))
	} else {
		g.cutOffs = slices.Delete(g.cutOffs, i, i+1)
	}
}

func (g *game) cancelOne(t *rapid.T) {
	todo := g.pickAny(t)
	switch {
	case !allowed(t, g.Owner.Do("POST /todos/"+todo.id+"/cancel", nil), !todo.is(done)):
	case todo.is(dead):
		g.cancel(todo, "dismissed")
	case todo.open():
		g.cancel(todo, "")
	}
}

func (g *game) retryOne(t *rapid.T) {
	todo := g.pick(t, func(*modelTodo) bool { return true })
	endpoint, queue := todo.endpoint, todo.queue
	if one(t, "move", false, true) {
		endpoint, queue = one(t, "endpoint", 0, 1), one(t, "queue", queues...)
	}
	allowed(t, g.Owner.Do("POST /todos/"+todo.id+"/retry", J{"endpoint": g.endpoints[endpoint].Slug, "queue": queue}), g.retry(todo, endpoint, queue))
}

func (g *game) pass(d time.Duration) {
	g.StepTogether(d)
	g.now = g.in(0)
	g.catchUp()
}

func (g *game) wait(t *rapid.T) { g.pass(seconds(t, "seconds", 20, 1, 30, 60, 300)) }

func (g *game) restart(t *rapid.T) {
	if g.restarts == 1 || len(g.todos) < 5 {
		t.Skip("a restart takes long")
	}
	g.restarts++
	downtime := seconds(t, "downtime", 1, 45, 400)
	if g.Restart(downtime); downtime > time.Second {
		g.outage(g.in(0))
	}
	g.pass(0)
}

// drain shows that nothing is stranded: with no more than time and a worker, every todo ends.
func (g *game) drain(t *rapid.T) {
	for i := range g.endpoints {
		g.Owner.Do("PATCH /endpoints/"+g.endpoints[i].Slug, J{"max_subject_claims_per_hour": 0}).OK()
	}
	g.cap = 0
	g.pass(time.Hour)
	for i := range g.endpoints {
		for todo := g.takeNext(t, i, queues); todo != nil; todo = g.takeNext(t, i, queues) {
			expect(t, g.agent(t, i, "complete", todo.lease.with()), "")
			todo.become(done, "", time.Time{})
		}
	}
	g.check(t)
	if i := slices.IndexFunc(g.todos, (*modelTodo).open); i >= 0 {
		t.Fatalf("stranded: %+v", *g.todos[i])
	}
}
