package scheduling_test

import (
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

// crowd is senders, workers and an owner that all act at once on a few subjects.
type crowd struct {
	forge
	endpoints []testbed.Endpoint
	// running has an entry for each subject of an endpoint from a claim until its heartbeat.
	running sync.Map
	claims  atomic.Int64
}

func TestACrowdOnFewSubjectsNeverOverlapsOrDeadlocks(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		other := r.Vend()
		c := &crowd{endpoints: []testbed.Endpoint{r.Vend(J{"max_claims_per_hour": 5000, "max_subject_claims_per_hour": 40}), other}}
		r.phone("subject.capped")
		c.forge = r.forge(J{"queue": "inbox"}, J{"queue": "reviews", "priority": "high"}, J{"queue": "inbox", "parallel": true},
			J{"queue": "inbox", "latest": true}, J{"queue": "reviews", "debounce": "1s"}, J{"queue": "reviews", "cancel": true})
		var busy atomic.Int64
		busy.Store(8)
		testbed.Together(17, func(i int) {
			dice := rand.New(rand.NewPCG(1, uint64(i)))
			switch {
			case i < 8:
				defer busy.Add(-1)
				for range 40 {
					[]func(*rand.Rand){c.sendOne, c.meddle}[i%2](dice)
				}
			case i < 16:
				for busy.Load() > 0 {
					c.work(dice, c.endpoints[i/15], "complete", "complete", "complete", "fail", "release", "postpone")
				}
			default:
				// Leases last a day, so none lapses while its worker counts as running.
				for n := 0; busy.Load() > 0 && n < 1000; n++ {
					r.StepTogether(10 * time.Second)
				}
			}
		})

		t.Logf("%d claims among the crowd", c.claims.Load())
		dice := rand.New(rand.NewPCG(1, 0))
		for _, e := range c.endpoints {
			r.Owner.Do("PATCH /endpoints/"+e.Slug, J{"max_subject_claims_per_hour": 0}).OK()
			r.Jump(time.Hour)
			for more := true; more; {
				more = c.work(dice, e, "complete")
			}
		}
		if left := r.Count(`SELECT COUNT(*) FROM todos WHERE finished_at IS NULL`); left > 0 || c.claims.Load() < 20 {
			t.Errorf("%d todos are left after %d claims", left, c.claims.Load())
		}
	})
}

// tolerate fails the test on any refusal that a race does not explain, such as the 503 of a deadlock.
func (c *crowd) tolerate(a testbed.Answer, codes ...string) {
	if !slices.Contains(codes, a.Code) {
		a.Refused("")
	}
}

func (c *crowd) sendOne(dice *rand.Rand) {
	c.post(delivery{pull: 1 + dice.IntN(3), rule: dice.IntN(11) % 6, replica: dice.IntN(2), comment: dice.IntN(3) == 0}).Refused("")
}

// meddle is the owner.
func (c *crowd) meddle(dice *rand.Rand) {
	owner, e, subject := c.Owner.On(c.Replica(dice.IntN(2))), c.endpoints[dice.IntN(2)], pull(1+dice.IntN(3))
	todos := owner.Do("GET /todos?limit=20", nil).Get("todos").Array()
	if len(todos) == 0 {
		return
	}
	todo := todos[dice.IntN(len(todos))]
	switch dice.IntN(8) {
	case 0:
		c.tolerate(owner.Do("POST /todos/"+todo.Get("id").Str+"/cancel", nil), "conflict")
	case 1, 2:
		c.tolerate(owner.Do("POST /todos/"+todo.Get("id").Str+"/retry", J{"endpoint": e.Slug, "queue": queues[dice.IntN(2)]}), "conflict")
	case 3:
		owner.Do("POST /endpoints/"+e.Slug+"/todos", J{"title": "work", "subject": subject}).Refused("")
	case 4:
		owner.Do("POST /todos/cancel", J{"state": "failed", "subject": subject}).Refused("")
	case 5:
		owner.Do("POST /todos/retry", J{"state": "dead_letter"}).Refused("")
	case 6:
		if event := todo.Get("event_id").Str; event != "" {
			c.tolerate(owner.Do("POST /events/"+event+"/replay", nil), "conflict")
		}
	default:
		owner.Do("PATCH /endpoints/"+e.Slug, J{"max_claims_per_hour": 5000 * dice.IntN(2), "max_subject_claims_per_hour": 5 + dice.IntN(40)}).Refused("")
	}
}

// work claims a todo, ends it with one of the verbs, and reports whether there was one.
func (c *crowd) work(dice *rand.Rand, e testbed.Endpoint, verbs ...string) bool {
	got := c.call(e, dice.IntN(2), "claim_next", J{"lease_ttl_seconds": 86400}).Refused("")
	if !got.Get("todo").Exists() {
		return false
	}
	c.claims.Add(1)
	l, turn := run{got.Str("todo.id"), got.Str("lease_token")}, e.Slug+" "+got.Str("todo.subject")
	if got.Get("todo.parallel").Bool() {
		turn = l.token
	}
	if rival, overlap := c.running.Swap(turn, l.id); overlap {
		c.T.Errorf("%s and %s run at once on %s", l.id, rival, turn)
	}
	c.tolerate(c.call(e, dice.IntN(2), "get_todo", J{"id": l.id}), "not_found")
	c.running.Delete(turn) // a refused heartbeat begins to free the subject
	c.tolerate(c.call(e, dice.IntN(2), "heartbeat", l.with()), "conflict", "not_found")
	verb, args := verbs[dice.IntN(len(verbs))], l.with()
	if verb == "postpone" {
		verb, args["delay_seconds"] = "release", 10
	}
	c.tolerate(c.call(e, dice.IntN(2), verb, args), "conflict", "not_found")
	return true
}
