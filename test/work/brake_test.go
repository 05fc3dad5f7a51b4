//go:build unix

package work_test

import (
	"slices"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/test/testbed"
)

func TestAGoodTodoBehindTenBadOnesIsTriedAtOnce(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"waiting": nil, "drain": {"--drain"}, "concurrent": {"--concurrency", "3"}} {
		t.Run(name, func(t *testing.T) {
			r := setUp(t)
			for range 10 {
				r.Push()
				r.bed.Advance(time.Second)
			}
			good := r.Push(J{"title": "good"})
			r.work(`grep -q good`, flags...)
			r.awaitDone(good) // the rests before it would come to over ten minutes
		})
	}
}

func TestARestingWorkerWaitsForUntriedTodos(t *testing.T) {
	r := setUp(t)
	r.failedOnce(4)
	p := r.proxy()
	r.work(`grep -q good`)
	testbed.Eventually(t, "a claim waits during the rest", func() bool {
		return slices.ContainsFunc(p.callsOf("claim_next"), func(call gjson.Result) bool {
			return call.Get("arguments.only_untried").Bool() && call.Get("arguments.wait_seconds").Int() > 0
		})
	})
	r.awaitDone(r.Push(J{"title": "good"}))
}

func TestABrokenCommandMakesNoDeadLettersOfAQueue(t *testing.T) {
	r := setUp(t, J{"max_attempts": 1})
	for range 8 {
		r.Push()
	}
	r.work(`false`, "--drain").exits(1).says("failed 3 times in a row")
	r.Owner.Do("GET /todos?state=pending", nil).Has(J{"todos.#": 5})
}

func TestOnlyUntriedLeavesWhatHasFailed(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		r := on(t, bed)
		tried, fresh, agent := r.failedOnce(1), r.Push(), r.Connect()
		agent.Call("claim_next", J{"only_untried": true}).Has(J{"todo.id": fresh})
		agent.Call("claim_next", J{"only_untried": true}).Has(J{"empty": true})
		agent.Call("claim_next", nil).Has(J{"todo.id": tried[0]})
	})
}
