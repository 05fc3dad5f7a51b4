package todos_test

import (
	"flag"
	"os"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/switchboard/switchboard/test/testbed"
)

// TestMain makes the property test the same on every run. To search further,
// pass -rapid.seed=0 -rapid.checks=1000.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"seed": "1", "checks": "8", "steps": "60", "nofailfile": "true"} {
		if err := flag.Set("rapid."+name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// modelTodo is what the documented rules say of one todo.
type modelTodo struct {
	id, state         string
	dead              bool
	attempt, releases int
	due               time.Time
	claims            []*modelClaim
}

type modelClaim struct {
	token  string
	ttl    time.Duration
	fenced bool
	// endedBy is the verb, "lapse" or "cancel".
	endedBy string
	// outlived is set once the todo has been finished and retried.
	outlived bool
}

// model runs each step on the server and on the rules, which must agree.
type model struct {
	*site
	w           worker
	maxAttempts int
	todos       []*modelTodo
}

func TestTheLifeCycleFollowsItsModel(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		rapid.Check(t, func(t *rapid.T) {
			m := &model{site: s, maxAttempts: rapid.IntRange(1, 4).Draw(t, "max_attempts")}
			m.w = s.worker(J{"queues": []string{"a", "b"}, "max_attempts": m.maxAttempts})
			m.push(t)
			t.Repeat(map[string]func(*rapid.T){
				"": m.check, "push": m.push, "claim": m.claim, "claim_next": m.claimNext, "wait": m.wait, "owner": m.manage,
				"any lease call": m.anyLeaseCall, "the holder's call": m.holdersCall,
			})
		})
	})
}

// expect checks that a call succeeded if it was allowed, and was a conflict if not.
func expect(t *rapid.T, answer testbed.Answer, allowed bool) bool {
	t.Helper()
	if want := map[bool]string{true: none, false: "conflict"}[allowed]; answer.Code != want {
		t.Fatalf("want %q, got %q: %s%s", want, answer.Code, answer.Message, answer.Raw)
	}
	return allowed
}

func (m *model) pick(t *rapid.T) *modelTodo {
	return m.todos[rapid.IntRange(0, len(m.todos)-1).Draw(t, "todo")]
}

func (m *model) oldest(state string) *modelTodo {
	if i := slices.IndexFunc(m.todos, func(todo *modelTodo) bool { return todo.state == state }); i >= 0 {
		return m.todos[i]
	}
	return nil
}

func (m *model) push(t *rapid.T) {
	if len(m.todos) == 3 {
		t.Skip("few todos go further")
	}
	id := m.w.Push(J{"queue": rapid.SampledFrom([]string{"a", "b"}).Draw(t, "queue")})
	m.todos = append(m.todos, &modelTodo{id: id, state: "pending"})
}

func drawTerms(t *rapid.T) (*modelClaim, J) {
	seconds, fenced := rapid.SampledFrom([]int{300, 20, 1}).Draw(t, "ttl"), rapid.Bool().Draw(t, "require_fence")
	return &modelClaim{ttl: time.Duration(seconds) * time.Second, fenced: fenced}, J{"lease_ttl_seconds": seconds, "require_fence": fenced}
}

func (m *model) claim(t *rapid.T) {
	todo := m.pick(t)
	claim, terms := drawTerms(t)
	terms["id"] = todo.id
	if answer := m.w.Call("claim", terms); expect(t, answer, todo.state == "pending") {
		m.claimed(t, todo, claim, answer)
	}
}

func (m *model) claimNext(t *rapid.T) {
	claim, terms := drawTerms(t)
	answer, todo := m.w.Call("claim_next", terms), m.oldest("pending")
	expect(t, answer, true)
	if answer.Get("empty").Bool() != (todo == nil) || todo != nil && answer.Str("todo.id") != todo.id {
		t.Fatalf("want %+v, got %s", todo, answer.Raw)
	}
	if todo != nil {
		m.claimed(t, todo, claim, answer)
	}
}

func (m *model) claimed(t *rapid.T, todo *modelTodo, claim *modelClaim, answer testbed.Answer) {
	if got := int(answer.Get("prior_attempts.#").Int()); got != min(len(todo.claims), 5) {
		t.Fatalf("%d prior attempts after %d claims", got, len(todo.claims))
	}
	claim.token = answer.Str("lease_token")
	todo.state, todo.due, todo.claims = "claimed", m.in(claim.ttl), append(todo.claims, claim)
	todo.attempt++
}

// holdersCall keeps work moving, which calls drawn at random seldom do.
func (m *model) holdersCall(t *rapid.T) {
	todo := m.oldest("claimed")
	if todo == nil {
		t.Skip("nothing is claimed")
	}
	m.leaseCall(t, todo, todo.claims[len(todo.claims)-1])
}

func (m *model) anyLeaseCall(t *rapid.T) {
	todo := m.pick(t)
	var shown *modelClaim
	if i := rapid.IntRange(-1, len(todo.claims)-1).Draw(t, "token"); i >= 0 {
		shown = todo.claims[i]
	}
	m.leaseCall(t, todo, shown)
}

// leaseCall passes the token of shown, or none if that is nil.
func (m *model) leaseCall(t *rapid.T, todo *modelTodo, shown *modelClaim) {
	verb, args := rapid.SampledFrom([]string{"release", "fail", "heartbeat", "complete"}).Draw(t, "verb"), J{"id": todo.id}
	forGood := verb == "fail" && rapid.IntRange(0, 4).Draw(t, "retry") == 4
	if forGood {
		args["retry"] = false
	}
	claim := shown
	if shown != nil {
		args["lease_token"] = shown.token
	} else if last := len(todo.claims) - 1; todo.state == "claimed" && last == 0 && !todo.claims[last].fenced {
		claim = todo.claims[last]
	}
	holds, repeats := claim != nil && claim.endedBy == "", claim != nil && claim.endedBy == verb
	late := claim != nil && claim.endedBy == "lapse" && claim == todo.claims[len(todo.claims)-1] && todo.state != "canceled" && (verb == "complete" || verb == "fail" && !claim.outlived)
	if expect(t, m.w.Call(verb, args), holds || repeats || late); !holds && !late {
		return
	}
	todo.dead, todo.attempt = false, max(todo.attempt, 1) // for a late result, after a death or its owner's retry
	if verb == "heartbeat" {
		todo.due = m.in(claim.ttl)
		return
	}
	claim.endedBy, todo.due = verb, time.Time{}
	switch {
	case verb == "complete":
		todo.state = "done"
	case verb == "release" && todo.releases < 5:
		todo.state, todo.attempt, todo.releases = "pending", todo.attempt-1, todo.releases+1
	case forGood || todo.attempt >= m.maxAttempts:
		todo.state, todo.dead = "failed", true
	default:
		todo.state, todo.due = "failed", m.in(30*time.Second<<(todo.attempt-1))
	}
}

func (todo *modelTodo) loseLease(to string) {
	if todo.state == "claimed" {
		todo.claims[len(todo.claims)-1].endedBy = to
	}
}

func (m *model) wait(t *rapid.T) {
	m.Advance(time.Duration(rapid.SampledFrom([]int{1, 19, 30, 120, 300}).Draw(t, "seconds")) * time.Second)
	for _, todo := range m.todos {
		if todo.due.IsZero() || todo.due.After(m.in(0)) {
			continue
		}
		todo.loseLease("lapse")
		todo.state, todo.due = "pending", time.Time{}
		if todo.attempt >= m.maxAttempts {
			todo.state, todo.dead = "failed", true
		}
	}
}

func (m *model) manage(t *rapid.T) {
	todo := m.pick(t)
	route := "POST /todos/" + todo.id
	if rapid.IntRange(0, 2).Draw(t, "cancel") == 2 {
		if expect(t, m.owner.Do(route+"/cancel", nil), todo.state != "done") {
			todo.loseLease("cancel")
			todo.state, todo.due, todo.dead = "canceled", time.Time{}, false
		}
	} else if expect(t, m.owner.Do(route+"/retry", nil), todo.state != "pending" && todo.state != "claimed") {
		for _, claim := range todo.claims {
			claim.outlived = true
		}
		*todo = modelTodo{id: todo.id, state: "pending", claims: todo.claims}
	}
}

func (m *model) check(t *rapid.T) {
	listed := m.owner.Do("GET /todos?endpoint="+m.w.Slug, nil).Get("todos").Array()
	if len(listed) != len(m.todos) {
		t.Fatalf("%d todos are listed, of %d", len(listed), len(m.todos))
	}
	slices.Reverse(listed)
	for i, want := range m.todos {
		got, due, notDue := listed[i], "next_retry_at", "lease_expires_at"
		if want.state == "claimed" {
			due, notDue = notDue, due
		}
		if got.Get("id").Str != want.id || got.Get("state").Str != want.state || got.Get("dead_letter").Bool() != want.dead ||
			int(got.Get("attempt").Int()) != want.attempt || !got.Get(due).Time().Equal(want.due) || got.Get(notDue).Exists() {
			t.Fatalf("want %+v, got %s", *want, got.Raw)
		}
	}
}
