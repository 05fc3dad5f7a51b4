package doorbells_test

import (
	"slices"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

// ringOnce rings a new endpoint for one todo, and hangs up before any repeat.
func ringOnce(s *site) (ringID, todoID string) {
	s.T.Helper()
	s.Vend()
	todoID = s.Endpoint.Push()
	stream := s.Listen(1)
	ringID = stream.Hears("attach").Str("meta.ring_id")
	stream.Close()
	testbed.Eventually(s.T, "it has left", func() bool { return s.Total("doorbell_clients") == 0 })
	return ringID, todoID
}

func TestARingWithNoAnswerInFifteenMinutesIsUnheard(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		for _, c := range []struct {
			state  string
			answer func(ringID, todoID string)
		}{
			{"acknowledged", func(ringID, _ string) {
				for range 2 {
					s.Agent.Call("ack_doorbell", J{"ring_id": ringID}).Has(J{"acknowledged": true})
				}
			}},
			{"claimed", func(string, string) { s.Agent.Call("claim", J{"id": s.Endpoint.Push()}).OK() }},
			{"moot", func(_, todoID string) { s.Owner.Do("POST /todos/"+todoID+"/cancel", nil).OK() }},
			{"unheard", func(ringID, _ string) {
				for _, other := range []testbed.Endpoint{s.Owner.Vend(), s.Replica(0).Owner().Vend()} {
					other.Connect().Call("ack_doorbell", J{"ring_id": ringID}).Refused("not_found")
					other.Owner.Do("POST /endpoints/"+other.Slug+"/rings/"+ringID+"/ack", nil).Refused("not_found")
				}
			}},
		} {
			ringID, todoID := ringOnce(s)
			s.Jump(14 * time.Minute)
			s.Do("GET /rings", nil).Has(J{"rings.#.state": []string{"rung"}})
			c.answer(ringID, todoID)
			s.StepTogether(time.Minute)
			s.StepTogether(time.Minute)
			s.Agent.Call("ack_doorbell", J{"ring_id": ringID}).OK() // too late to matter
			s.Do("GET /rings", nil).Has(J{"rings.#.state": []string{c.state}, "rings.0.todo_id": todoID})
		}
		if n := s.Total("doorbell_rings_unheard_total"); n != 1 {
			t.Errorf("%d rings were counted as unheard, want 1", n)
		}
	})
}

func TestRingsAreListedNewestFirstInPages(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		ringOnce(s) // another endpoint's
		s.Vend()
		s.Fill(4)
		s.Jump(1234 * time.Microsecond)
		stream := s.Listen(1)
		s.Agent.Call("ack_doorbell", J{"ring_id": stream.Take()[1].Str("params.meta.ring_id")}).OK()
		s.Jump(15*time.Minute + 567*time.Microsecond)
		all := s.Do("GET /rings", nil).Has(J{
			"rings.#.reason": slices.Concat(slices.Repeat([]string{"reminder"}, 4), slices.Repeat([]string{"attach"}, 4)), "next_cursor": nil,
		})
		s.Do("GET /rings?unheard=true", nil).Has(J{"rings.#.state": slices.Repeat([]string{"unheard"}, 3)})
		for _, limit := range []string{"1", "3"} {
			var ids []string
			for cursor, more := "", true; more; more = cursor != "" {
				page := s.Do("GET /rings?limit="+limit+"&cursor="+cursor, nil).OK()
				for _, id := range page.Get("rings.#.id").Array() {
					ids = append(ids, id.Str)
				}
				cursor = page.Str("next_cursor")
			}
			all.Has(J{"rings.#.id": ids})
		}
		s.Do("GET /rings?cursor=nonsense", nil).Refused("invalid_argument", "cursor")
		s.Replica(0).Owner().Do("GET /endpoints/"+s.Endpoint.Slug+"/rings", nil).Refused("not_found")
	})
}

func TestPruningNeitherRingsAgainNorHidesWhatWasUnheard(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		stream := s.Listen(1)
		s.Endpoint.Push()
		stream.Hears("ready")
		repeats(s, stream)
		s.Do("GET /rings", nil).Has(J{"rings": []J{}})
		if n := s.Total("doorbell_rings_unheard_total"); n != 5 {
			t.Errorf("%d rings were counted as unheard, want 5", n)
		}
	}, testbed.Settings{"RETENTION": "2m"})
}
