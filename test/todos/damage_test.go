package todos_test

import (
	"bytes"
	"crypto/rand"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/test/testbed/program"
)

// damage changes one stored byte of a todo's payload, as a bad disk would.
func (s *site) damage(todoID, table, from, to string) {
	s.T.Helper()
	where := map[string]string{"events": "id", "event_chunks": "event_id"}[table] + ` = (SELECT event_id FROM todos WHERE id = $1)`
	stored := program.Must(db.Value[[]byte](s.T.Context(), s.DB, `SELECT content FROM `+table+` WHERE `+where, todoID))
	changed := bytes.Replace(stored, []byte(from), []byte(to), 1)
	if bytes.Equal(changed, stored) {
		s.T.Fatalf("%s does not hold %s", table, from)
	}
	program.Must(s.DB.Exec(s.T.Context(), `UPDATE `+table+` SET content = $2 WHERE `+where, todoID, changed))
}

var damaged = J{"state": "failed", "dead_letter": true, "cause": "payload_damaged"}

func TestADamagedPayloadMakesADeadLetterAndReachesNoAgent(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w, phone := s.worker(), s.owner.Phone()
		send := w.sender()
		bad := send(J{"pay": "EUR-100"}, "Idempotency-Key", "first").OK().Str("todos.0.id")
		good := w.Push()
		s.damage(bad, "events", "EUR-100", "EUR-900")

		w.Call("get_todo", J{"id": bad}).Has(J{"payload": nil, "payload_damaged": true})
		s.owner.Do("POST /events/"+s.todo(bad).Str("event_id")+"/replay", nil).Refused("conflict", "damaged")
		w.Call("claim_next", nil).Has(J{"todo.id": good})
		s.todo(bad).Has(damaged)
		if alert := phone.Nth(1).Raw; !strings.Contains(alert, "damaged") {
			t.Errorf("the alert does not say why: %s", alert)
		}

		s.owner.Do("POST /todos/"+bad+"/retry", nil).OK()
		w.Call("claim", J{"id": bad}).Refused("conflict", "damaged")
		s.todo(bad).Has(damaged)
		if n := s.counted(`switchboard_todo_dead_letters_total{cause="payload_damaged"}`); n != 2 {
			t.Errorf("%d were counted", n)
		}

		send(J{"pay": "EUR-100"}, "Idempotency-Key", "first").Has(J{"todos.0.created": true})
		w.Call("claim_next", nil).Has(J{"todo.payload.pay": "EUR-100"})
	})
}

func TestDamageFarIntoALargePayloadEndsItsAttempt(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w, mark := s.worker(), rand.Text()
		id := w.sender()(strings.Repeat(" ", 128<<10) + mark).OK().Str("todos.0.id")
		held := w.claim(id)
		s.damage(id, "event_chunks", mark[:8], "changed!")

		w.Call("read_payload", J{"id": id}).OK()
		w.Call("read_payload", J{"id": id, "offset": 128 << 10}).Refused("conflict", "damaged")
		s.todo(id).Has(damaged)
		w.Call("complete", held.with()).Refused("conflict")

		// A brief and a path are read from the whole payload.
		w.Call("get_todo", J{"id": id}).Has(J{"payload_damaged": true, "brief": nil})
		for verb, args := range map[string]J{"claim": {"id": id}, "read_payload": {"id": id, "path": "a"}} {
			s.owner.Do("POST /todos/"+id+"/retry", nil).OK()
			w.Call(verb, args).Refused("conflict", "damaged")
			s.todo(id).Has(damaged)
		}
	})
}

func TestAChangedSizeIsDamageToo(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		w := s.worker()
		id := w.sender()("pay 1000").OK().Str("todos.0.id")
		program.Must(s.DB.Exec(t.Context(), `UPDATE events SET payload_size = payload_size - 1`))
		w.Call("claim", J{"id": id}).Refused("conflict", "damaged")
	})
}
