package todos_test

import (
	"slices"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/program"
)

// agents returns a client of the endpoint at each replica.
func (s *site) agents(e testbed.Endpoint) []testbed.Agent {
	return []testbed.Agent{e.On(s.front).Connect(), e.On(s.back).Connect()}
}

func TestSixtyFourClaimersNeverShareATodo(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w := s.worker(J{"queues": []string{"inbox", "other"}})
		ids, agents := w.fill(120), s.agents(w.Endpoint)
		for range 8 {
			ids = append(ids, w.Push(J{"queue": "other"}))
		}
		claimed := make([][]string, 64)
		testbed.Together(len(claimed), func(i int) {
			for {
				next := agents[i%2].Call("claim_next", nil).Refused(none)
				if !next.Get("todo").Exists() {
					return
				}
				held := lease{next.Str("todo.id"), next.Str("lease_token")}
				claimed[i] = append(claimed[i], held.id)
				agents[(i+1)%2].Call("complete", held.with()).Refused(none)
			}
		})
		sameSet(t, "claims", slices.Concat(claimed...), ids)
		s.owner.Do("GET /todos?state=done&limit=500", nil).Has(J{"todos.#.attempt": slices.Repeat([]int{1}, len(ids))})
	})
}

// An owner's claims share batches, whatever their endpoints.
func TestClaimsOnSeveralEndpointsEachGetTheirOwnInOrder(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		var agents []testbed.Agent
		var pushed [][]string
		for i := range 8 {
			// A capped one is served apart.
			w := s.worker(J{"max_claims_per_hour": i % 4 / 3 * 100})
			agents, pushed = append(agents, s.agents(w.Endpoint)[0]), append(pushed, slices.Sorted(slices.Values(w.fill(2+i)))) // ids go by age
		}
		claimed := make([][]string, len(agents))
		testbed.Together(len(agents), func(i int) {
			for {
				next := agents[i].Call("claim_next", nil).Refused(none)
				if !next.Get("todo").Exists() {
					return
				}
				claimed[i] = append(claimed[i], next.Str("todo.id"))
			}
		})
		if !slices.EqualFunc(claimed, pushed, slices.Equal) {
			t.Errorf("claimed %v, and pushed %v", claimed, pushed)
		}
	})
}

// A todo that can't be read fails each batch that it is in.
func TestOneEndpointsBrokenTodoFailsNoCallOnAnother(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		broken, whole := s.worker(), s.worker()
		next, ids := broken.Push(), whole.fill(24)
		program.Must(s.DB.Exec(t.Context(), `UPDATE todos SET work_order = '{' WHERE id = $1`, next))
		testbed.Together(2*len(ids), func(i int) {
			if i%2 == 0 {
				// A claim finds nothing while its rivals have the one todo locked.
				if got := broken.Call("claim_next", nil); !got.Get("empty").Bool() {
					got.Refused("internal")
				}
				broken.Call("complete", J{"id": next}).Refused("internal")
			} else if got := whole.Call("claim_next", nil).Refused(none); got.Code == none {
				whole.Call("complete", lease{got.Str("todo.id"), got.Str("lease_token")}.with()).Refused(none)
			}
		})
		s.owner.Do("GET /todos?state=done", nil).Has(J{"todos.#": len(ids)})
	})
}

func TestOneOfManyRivalsWins(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w := s.worker()
		id, agents := w.Push(), s.agents(w.Endpoint)
		race := func(n int, call func(i int) testbed.Answer) testbed.Answer {
			t.Helper()
			answers := make([]testbed.Answer, n)
			testbed.Together(n, func(i int) { answers[i] = call(i) })
			answers = slices.DeleteFunc(answers, func(a testbed.Answer) bool { return a.Code == "conflict" })
			if len(answers) != 1 {
				t.Fatalf("%d calls were no conflict: %+v", len(answers), answers)
			}
			return answers[0].OK()
		}
		held := lease{id, race(64, func(i int) testbed.Answer { return agents[i%2].Call("claim", J{"id": id}) }).Str("lease_token")}
		end := race(3, func(i int) testbed.Answer { return agents[i%2].Call(leaseVerbs[i+1], held.with()) })
		s.todo(id).Has(J{"state": end.Str("state"), "attempts.#": 1})
	})
}

func TestAResultThatRacesTheReaperCounts(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w := s.worker()
		var leases []lease
		for _, id := range w.fill(24) {
			leases = append(leases, w.claim(id))
		}
		s.Clock.Advance(302 * time.Second)
		answers, reapers := make([]testbed.Answer, len(leases)), slices.Compact([]*testbed.Server{s.front, s.back})
		testbed.Together(len(leases), func(i int) {
			answers[i] = w.Call("complete", leases[i].with())
			if i < len(reapers) {
				if err := reapers[i].Step(t.Context()); err != nil {
					t.Error(err)
				}
			}
		})
		for i, answer := range answers {
			answer.OK()
			s.todo(leases[i].id).Has(J{"state": "done", "attempts.#.outcome": []string{"completed"}})
		}
		if reaped, late := s.counted("switchboard_todo_leases_expired_total"), s.counted("switchboard_todo_late_results_total"); reaped != late {
			t.Errorf("%d leases were reaped, and %d results were late", reaped, late)
		}
	})
}

func TestHeartbeatsThatRaceIngestNeverMeetALockedDatabase(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		const workers, rounds = 8, 15
		w := s.worker()
		send := w.sender()
		var leases []lease
		for range workers {
			leases = append(leases, w.claim(w.Push()))
		}
		testbed.Together(2*workers, func(i int) {
			for range rounds {
				if i < workers {
					w.Call("heartbeat", leases[i].with()).Refused(none)
				} else {
					send("work").Refused(none)
				}
			}
		})
		s.owner.Do("GET /todos?state=pending&limit=500", nil).Has(J{"todos.#": workers * rounds})
		s.owner.Do("GET /todos?state=claimed", nil).Has(J{"todos.#": workers})
	})
}

func TestClaimsThatComeTogetherTakeTheOldestOfAllQueues(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		queues := []string{"inbox", "b", "c"}
		w := s.worker(J{"queues": queues})
		var ids []string
		for i := range 48 {
			ids = append(ids, w.Push(J{"queue": queues[i*i/40%3], "payload": i}))
		}
		claimed := make([]string, 30)
		testbed.Together(len(claimed), func(i int) {
			next := w.Call("claim_next", nil).Refused(none)
			if claimed[i] = next.Str("todo.id"); ids[next.Get("todo.payload").Int()] != claimed[i] {
				t.Errorf("another todo's payload: %s", next.Raw)
			}
		})
		sameSet(t, "claims", claimed, ids[:len(claimed)])
	})
}

func TestCallsThatComeTogetherOnOneTodoSeeEachOther(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w := s.worker()
		var leases []lease
		for _, id := range w.fill(4) {
			leases = append(leases, w.claim(id))
		}
		// Each todo gets five of each verb, and five completions with another's token.
		verbs, stateAfter := []string{"complete", "fail", "release", "complete"}, J{"complete": "done", "fail": "failed", "release": "pending"}
		answers := make([]testbed.Answer, 80)
		testbed.Together(len(answers), func(i int) {
			held := leases[i%4]
			if i/4%4 == 3 {
				held.token = leases[(i+1)%4].token
			}
			answers[i] = w.Call(verbs[i/4%4], held.with())
		})
		for i, answer := range answers {
			if todo := s.todo(leases[i%4].id).Has(J{"attempts.#": 1}); i/4%4 < 3 && todo.Str("state") == stateAfter[verbs[i/4%4]] {
				answer.Refused(none)
			} else {
				answer.Refused("conflict")
			}
		}
	})
}
