package scheduling_test

import (
	"fmt"
	"net/url"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

func TestAddingATodoForLater(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		r.Vend()
		add := func(fields J) testbed.Answer { return r.Do("POST /todos", testbed.With(J{"title": "work"}, fields)) }
		add(nil).Has(J{"state": pending, "priority": "normal", "subject": nil})
		add(J{"not_before": "2020-01-01T00:00:00Z"}).Has(J{"state": pending, "not_before": nil})
		var ids []string
		for _, written := range []string{"2021-03-22T09:00:00Z", "2021-03-22 10:00+01:00", "2021-03-22t09:00:00z"} {
			ids = append(ids, add(J{"not_before": written, "subject": written, "priority": "high", "parallel": true}).Has(J{
				"state": "waiting", "cause": "scheduled", "not_before": "2021-03-22T09:00:00Z", "subject": written, "priority": "high", "parallel": true,
			}).Str("id"))
		}
		for _, written := range []string{"tomorrow", "2021-03-23", "2021-03-23T09:00:00", "9999-12-31T23:59:59-10:00"} {
			add(J{"not_before": written}).Refused("invalid_argument", "not_before", "2030-01-31T09:00:00Z")
		}
		add(J{"priority": "urgent"}).Refused("invalid_argument", "priority")
		add(J{"subject": "a\nb"}).Refused("invalid_argument", "subject")

		r.manage("retry", ids[0]).Has(J{"state": pending, "not_before": nil})
		r.Jump(time.Hour - time.Second)
		r.are("waiting:scheduled", ids[1:]...)
		r.Jump(time.Second)
		r.are(pending, ids...)
	})
}

// overABatch is more than one transaction of a bulk call takes.
const overABatch = 210

// flood sends overABatch deliveries about two pull requests, and returns once they are stored.
func (f forge) flood() {
	testbed.Together(10, func(sender int) {
		for range overABatch / 10 {
			f.post(delivery{pull: 1 + sender%2, replica: sender / 2}).Refused("")
		}
	})
}

func (r rig) count(state string) int {
	r.T.Helper()
	return int(r.Owner.Do("GET /todos?limit=500&state="+state, nil).OK().Get("todos.#").Int())
}

func (r rig) counts(want map[string]int) {
	r.T.Helper()
	for state, n := range want {
		if got := r.count(state); got != n {
			r.T.Fatalf("%d todos are %s, want %d", got, state, n)
		}
	}
}

func TestClearingUpInBulk(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		stranger := r.Replica(0).Owner().Vend()
		untouched := stranger.Push(J{"subject": pull(1)})
		r.Vend()
		r.forge().flood()
		r.counts(map[string]int{pending: 2, "waiting": overABatch - 2})
		for _, state := range []string{"failed", "done", "waiting"} {
			r.Owner.Do("POST /todos/retry", J{"state": state}).Refused("invalid_argument", "dead_letter")
		}
		r.Owner.Do("POST /todos/cancel", J{"state": "done"}).Refused("invalid_argument", "state")
		r.Owner.Do("POST /todos/cancel", J{}).Refused("invalid_argument", "state")
		for _, filter := range []string{"endpoint", "queue", "subject", "search"} {
			for _, blank := range []string{"", " "} {
				r.Owner.Do("POST /todos/cancel", J{"state": "waiting", filter: blank}).Refused("invalid_argument", filter, "leave it out")
				r.Owner.Do("POST /todos/retry", J{"state": "dead_letter", filter: blank}).Refused("invalid_argument", filter, "leave it out")
			}
		}
		r.Owner.Do("POST /todos/cancel", J{"state": "waiting", "queue": "reviews"}).Has(J{"count": 0})
		r.Owner.Do("POST /todos/cancel", J{"state": "waiting", "search": "no such title"}).Has(J{"count": 0})
		r.Owner.Do("POST /todos/cancel", J{"state": pending, "subject": pull(1)}).Has(J{"count": 1})
		r.counts(map[string]int{pending: 2})
		r.Owner.Do("POST /todos/cancel", J{"state": "waiting"}).Has(J{"count": overABatch - 3})
		r.counts(map[string]int{pending: 2, "waiting": 0, "canceled": overABatch - 2})
		stranger.Owner.Do("GET /todos/"+untouched, nil).Has(J{"state": pending})
	})
}

func TestABulkCallGoesThroughEveryPageOfASubject(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		r.Vend()
		testbed.Together(10, func(int) {
			for range overABatch / 10 {
				r.Owner.Do("POST /endpoints/"+r.Endpoint.Slug+"/todos", J{"title": "work", "subject": "a"}).Refused("")
			}
		})
		r.add("b")
		r.Owner.Do("GET /todos?subject=a&state=waiting&total=true", nil).Has(J{"total": J{"count": overABatch - 1}})
		r.Owner.Do("POST /todos/cancel", J{"state": "waiting", "subject": "a", "search": "absent"}).Has(J{"count": 0})
		r.Owner.Do("POST /todos/cancel", J{"state": "waiting", "subject": "a"}).Has(J{"count": overABatch - 1})
		r.counts(map[string]int{pending: 2, "waiting": 0})
	})
}

func TestDeadLettersAreRetriedAndDismissedInBulk(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		r.Vend()
		r.add("gone")
		r.Do("DELETE", nil).OK()
		r.Vend(J{"max_attempts": 1, "max_subject_claims_per_hour": 0})
		r.forge(J{"queue": "inbox", "parallel": true}).flood()
		inLine := []string{r.add("a"), r.add("a")}
		for _, id := range inLine {
			r.end(r.start(id), "fail").OK()
		}
		testbed.Together(10, func(int) {
			for range overABatch / 10 {
				r.call(r.Endpoint, 0, "claim_next", J{"lease_ttl_seconds": 1}).Refused("")
			}
		})
		r.Jump(time.Second)
		r.counts(map[string]int{"dead_letter": overABatch + 3})

		r.Owner.Do("POST /todos/retry", J{"state": "dead_letter"}).Has(J{"count": overABatch + 2, "skipped": 1})
		r.counts(map[string]int{"dead_letter": 1, pending: overABatch + 1})
		r.are(itsTurn, inLine[1])
		r.Owner.Do("POST /todos/cancel", J{"state": "dead_letter"}).Has(J{"count": 1})
		r.Owner.Do("GET /todos?state=canceled", nil).Has(J{"todos.#.cause": []string{"dismissed"}})
	})
}

func TestRevocationEndsWaitingTodosAndStartsNone(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		elsewhere := r.Vend()
		r.Vend()
		r.forge().flood()
		later, postponed, running := r.add("a", J{"not_before": r.in(day)}), r.add("b"), r.start(r.add("c"))
		behind := r.add("c")
		r.end(r.start(postponed), "release", J{"delay_seconds": 60}).OK()
		r.Do("DELETE", nil).OK()
		r.counts(map[string]int{"dead_letter": overABatch + 4})
		r.are("failed:endpoint_revoked", later, postponed, running.id, behind)

		r.manage("retry", behind, J{"endpoint": elsewhere.Slug}).Has(J{"state": pending})
		r.manage("retry", running.id, J{"endpoint": elsewhere.Slug}).Has(J{"state": "waiting", "cause": "subject"})
	})
}

func TestWaitingTodosOutlastRetentionAndKeepTheirQueue(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		r.Vend()
		finished, first, second := r.add("a"), r.add("a"), r.add("a", J{"payload": J{"n": 2}})
		later := r.add("b", J{"queue": "reviews", "not_before": r.in(3 * day)})
		r.finish(finished)
		r.Jump(2*day, time.Hour)
		r.todo(finished).Refused("not_found")
		r.todo(second).Has(J{"cause": "subject", "payload.n": 2})
		if r.Do("PATCH", J{"queues": []string{"inbox"}}).Code == "" {
			t.Error("a queue with a waiting todo was taken away")
		}
		r.Jump(day)
		r.finish(first, second, later)
	}, testbed.Settings{"RETENTION": "24h"})
}

func TestAListBySubjectKeepsToItsOwnerAndEndpoint(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		const subject = "github:acme/api#1"
		r.Replica(0).Owner().Vend().Push(J{"subject": subject})
		elsewhere := r.Vend()
		other := r.add(subject)
		r.Vend()
		first, review, second := r.add(subject), r.add(subject, J{"queue": "reviews"}), r.forge().send(delivery{pull: 1})
		r.add(subject + "0")
		r.add(subject[:len(subject)-1])

		list := func(more string) testbed.Answer {
			return r.Owner.Do(fmt.Sprint("GET /todos?subject=", url.QueryEscape(subject), more), nil)
		}
		ids := func(want ...string) J { return J{"todos.#.id": want} }
		list("").Has(ids(second, review, first, other))
		list("&endpoint=" + elsewhere.Slug).Has(ids(other))
		list("&state=waiting").Has(ids(second))
		list("&queue=reviews").Has(ids(review))
		list("&cursor=" + list("&limit=2").Has(ids(second, review)).Str("next_cursor")).Has(ids(first, other))
		r.Agent.Call("list_todos", J{"subject": subject}).Has(ids(second, review, first))
	})
}
