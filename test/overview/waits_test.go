package overview_test

import (
	"testing"
	"time"
)

func (s site) postpone(todo string, delay time.Duration) {
	s.T.Helper()
	token := s.Owner.Do("POST /todos/"+todo+"/claim", nil).OK().Str("lease_token")
	s.Owner.Do("POST /todos/"+todo+"/release", J{"lease_token": token, "delay_seconds": delay.Seconds()}).OK()
}

func TestATimelineTellsOfWaits(t *testing.T) {
	each(t, func(_ *testing.T, s site) {
		due := s.Clock.Now().Add(time.Hour).UTC().Format(time.RFC3339)
		todo := s.Vend().Push(J{"not_before": due})
		path, added := "/todos/"+todo+"/timeline", "Added by its owner"
		s.lists(s.get(path).Has(J{"timeline.1.until": due}), "timeline.#.text", added, "Waiting for its start time")
		s.Jump(time.Hour)
		s.lists(s.get(path), "timeline.#.text", added, "Became pending in inbox")
		s.postpone(todo, 40*time.Minute)
		s.lists(s.get(path), "timeline.#.text", added, "Became pending in inbox", "Attempt 1 was given back", "Waiting for the time that its worker asked for")
		s.Jump(40 * time.Minute)
		s.lists(s.get(path), "timeline.#.text", added, "Attempt 1 was given back", "Postponed by its worker for 40m in all", "Pending again in inbox")
		for range 7 {
			s.postpone(todo, 24*time.Hour)
			s.Jump(24 * time.Hour)
		}
		s.get(path).Has(J{"timeline.@reverse.0.text": "Became a dead letter: its worker postponed it for seven days in all"})
		s.Owner.Do("POST /todos/"+todo+"/cancel", nil).OK()
		s.get(path).Has(J{"timeline.@reverse.0.text": "Canceled: it was a dead letter, and its owner dismissed it"})
	})
}

func TestATimelineTellsOfAWithdrawal(t *testing.T) {
	each(t, func(_ *testing.T, s site) {
		s.Vend()
		webhook := s.github()
		s.Owner.Do("PUT /webhooks/"+webhook.Str("id")+"/rules", J{"rules": []J{{"expr": "true", "action": J{"queue": "inbox", "cancel": true}}}}).OK()
		s.deliver(webhook, "first", "ann", "ann")
		s.deliver(webhook, "second", "ann", "ann")
		todo := s.get("/todos?state=canceled").Str("todos.0.id")
		s.get("/todos/" + todo + "/timeline").Has(J{"timeline.@reverse.0.text": "Canceled: a later delivery called it off"})
	})
}

func TestLoopsAndLongPostponementsNeedAttention(t *testing.T) {
	each(t, func(_ *testing.T, s site) {
		e := s.Vend(J{"max_subject_claims_per_hour": 1})
		webhook := s.github()
		run := func() {
			todo := s.get("/todos?state=pending").Str("todos.0.id")
			s.Owner.Do("POST /todos/"+todo+"/claim", nil).OK()
			s.Owner.Do("POST /todos/"+todo+"/complete", nil).OK()
		}
		for range 4 {
			s.deliver(webhook, "again", "ann", "ann")
		}
		run()
		s.postpone(e.Push(J{"queue": "reviews"}), 3*time.Hour)
		capped := s.get("/todos?state=waiting&queue=inbox").Get("todos.2")
		o := s.get("/overview").Has(J{"attention.0.subject": capped.Get("subject").Str, "attention.0.until": capped.Get("not_before").Str,
			"queues.#.waiting.count": []int{3, 1}, "queues.#.pending.count": []int{0, 0}})
		s.lists(o, "attention.#.kind", "subject_capped", "no_sink")
		for range 2 {
			s.Jump(time.Hour)
			run()
		}
		s.lists(s.get("/overview").Has(J{"attention.0.until": nil}), "attention.#.kind", "subject_stopped", "postponed", "no_sink")
		s.Replica(0).Owner().Do("GET /overview", nil).Has(J{"attention.#": 0})

		for _, todo := range s.get("/todos?state=waiting").Get("todos.#.id").Array() {
			s.Owner.Do("POST /todos/"+todo.Str+"/retry", nil).OK()
		}
		s.lists(s.get("/overview"), "attention.#.kind", "no_sink")
	})
}
