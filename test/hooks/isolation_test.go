package hooks_test

import (
	"net/http"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
)

func addHooks(e testbed.Endpoint, n int, args J) {
	e.Owner.T.Helper()
	for range n {
		e.Owner.Do("POST /endpoints/"+e.Slug+"/hooks", args).OK()
	}
}

// The clock stands still, so no hanging call ever ends: whatever waited for
// one would wait for ever.
func TestAHundredHangingReceiversDelayNobody(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		stuck := r.receiver()
		stuck.Handle(hang(t))
		endpoints := []testbed.Endpoint{r.endpoint, r.endpoint.Owner.Vend(J{"name": "sibling"}), r.servers[0].Owner().Vend(), r.servers[0].Owner().Vend()}
		for _, e := range endpoints {
			addHooks(e, 25, J{"url": stuck.URL})
			for range 5 {
				e.Push()
			}
		}
		stuck.Nth(400)

		h, url := r.hook(), r.webhook()
		for i := range 10 {
			id := testbed.Send(t, http.MethodPost, url, J{"title": "urgent"}).Has(J{"todos.0.created": true}).Str("todos.0.id")
			h.Nth(i + 1).Has(J{"todo_id": id})
			r.agent.Call("claim", J{"id": id}).OK()
		}
		equal(t, "calls open at 100 hooks", len(stuck.Calls()), 400)
	}, manyHooks)
}

func TestAnOwnersDeadHooksDoNotCrowdOutItsHealthyOne(t *testing.T) {
	t.Parallel()
	r := newRig(testbed.New(t, dbtest.SQLite(t)), manyHooks)
	r.net.route(public+":443", silent)
	addHooks(r.endpoint, 300, J{"url": "https://" + public, "queues": []string{"inbox"}})
	h := r.hook(J{"queues": []string{"reviews"}})
	r.fill(4)
	r.endpoint.Push(J{"queue": "reviews"})
	h.Nth(1).Has(J{"reason": "created", "queue": "reviews"})

	// The owner's sockets are bounded all the same.
	r.hold(1200)
	testbed.Eventually(t, "the dead hooks are dialled", func() bool { return len(r.net.dials()) > 1024 })
	equal(t, "connections", len(r.net.dials()), 1024+1)
}
