package todos_test

import (
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
)

func TestAClaimTakesFromEachQueueThatItNames(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w := s.worker(J{"queues": []string{"urgent", "routine", "other"}})
		w.Push(J{"queue": "other"})
		first, second := w.Push(J{"queue": "routine"}), w.Push(J{"queue": "urgent"})

		w.Call("claim_next", J{"queues": []string{"Urgent", "routine"}}).Has(J{"todo.id": first})
		w.Call("claim_next", J{"queues": []string{"routine"}, "queue": "urgent"}).Has(J{"todo.id": second})
		w.Call("claim_next", J{"queues": []string{"urgent", "routine"}}).Has(J{"empty": true})
		w.Call("claim_next", J{"queues": []string{"urgent", "missing"}}).Refused("forbidden", "queues", "missing")

		const looks = "switchboard_claim_looks_total"
		before, answer := s.counted(looks), make(chan testbed.Answer)
		go func() { answer <- w.Call("claim_next", J{"queues": []string{"urgent", "routine"}, "wait_seconds": 50}) }()
		testbed.Eventually(t, "the claim waits", func() bool { return s.counted(looks) > before })
		third := w.Push(J{"queue": "urgent"})
		(<-answer).Has(J{"todo.id": third})
	})
}
