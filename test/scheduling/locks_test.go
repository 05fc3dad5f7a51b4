package scheduling_test

import (
	"testing"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/program"
)

// contend makes a call while the test holds a lock, as a rival that is part of the way through
// the order would. On PostgreSQL it runs meanwhile once the call waits. SQLite has one lock.
func (r rig) contend(lock func(*db.Tx), call func() testbed.Answer, meanwhile func(*db.Tx) error) testbed.Answer {
	r.T.Helper()
	answer := make(chan testbed.Answer, 1)
	program.Check(r.DB.Tx(r.T.Context(), func(tx *db.Tx) error {
		lock(tx)
		program.Check(tx.Flush())
		go func() { answer <- call() }()
		if r.At.URL == "" {
			return nil
		}
		testbed.Eventually(r.T, "the call waits for the lock", func() bool {
			return len(answer) > 0 || r.Count(`SELECT COUNT(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`) > 0
		})
		return meanwhile(tx)
	}))
	return <-answer
}

func TestEveryPathLocksItsEndpointFirst(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		r.Vend(J{"max_claims_per_hour": 100, "max_cost_per_day": 100})
		f := r.forge(J{"queue": "inbox"}, J{"quarantine": true})
		dead := func(subject string) string {
			id := r.add(subject)
			r.end(r.start(id), "fail", J{"retry": false}).OK()
			return id
		}
		retried, moved, pending, running := dead("a"), dead("b"), r.add("c"), r.start(r.add("d"))
		dead("e")
		replayed := r.todo(f.send(delivery{pull: 1})).Str("event_id")
		f.send(delivery{pull: 2, rule: 1})
		held := r.Owner.Do("GET /events?disposition=quarantined", nil).OK().Str("events.0.id")
		under := "/endpoints/" + r.Endpoint.Slug
		for _, c := range []struct {
			route string
			body  J
		}{
			{"POST /todos/" + retried + "/retry", nil},
			{"POST /todos/" + moved + "/retry", J{"queue": "reviews"}},
			{"POST /todos/retry", J{"state": "dead_letter"}},
			{"POST /todos/" + pending + "/claim", nil},
			{"POST " + under + "/claim", nil},
			{"POST /todos/" + running.id + "/complete", J{"lease_token": running.token, "usage": J{"cost_usd": 1}}},
			{"POST " + under + "/todos", J{"title": "more", "subject": "a"}},
			{"POST /events/" + replayed + "/replay", nil},
			{"POST /events/" + held + "/release", J{"queue": "inbox"}},
			{"PATCH " + under, J{"max_subject_claims_per_hour": 0}},
			{"DELETE " + under, nil},
		} {
			r.contend(func(tx *db.Tx) { tx.Exec(`UPDATE endpoints SET paused = paused WHERE id = $1`, r.Endpoint.ID) },
				func() testbed.Answer { return r.Owner.Do(c.route, c.body) },
				func(tx *db.Tx) error {
					// To lock a row is also to lock its table, in a mode that reading does not take.
					later, err := db.Values[string](t.Context(), tx, `SELECT COALESCE(CAST(CAST(l.relation AS regclass) AS TEXT), 'a subject')
						FROM pg_locks l JOIN pg_stat_activity a ON a.pid = l.pid WHERE a.datname = current_database() AND l.pid <> pg_backend_pid()
						AND (l.locktype = 'advisory' OR l.mode <> 'AccessShareLock' AND CAST(CAST(l.relation AS regclass) AS TEXT) = ANY($1))`,
						[]string{"webhooks", "events", "todos", "attempts", "line_blocks", "costs", "notifications"})
					if len(later) > 0 {
						t.Errorf("%s locks %v before its endpoint", c.route, later)
					}
					return err
				}).OK()
		}
	})
}

func TestAChangeOfTheEndpointKeepsToTheOrder(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		r.Vend(J{"max_subject_claims_per_hour": 1})
		id := r.forge(J{"queue": "inbox"}).send(delivery{pull: 1})
		r.end(r.start(id), "release").OK()
		r.start(id)
		ownerID := program.Must(db.Value[string](t.Context(), r.DB, `SELECT owner_id FROM todos WHERE id = $1`, id))
		change := func(fields J) func() testbed.Answer { return func() testbed.Answer { return r.Do("PATCH", fields) } }

		// A new budget passes over the attempt that a worker is reporting on, and counts the other.
		r.contend(func(tx *db.Tx) { tx.Exec(`UPDATE attempts SET summary = summary WHERE todo_id = $1 AND seq = 2`, id) },
			change(J{"max_cost_per_day": 100}),
			func(*db.Tx) error {
				if r.Count(`SELECT COUNT(*) FROM attempts WHERE todo_id = $1 AND budgeted`, id) != 1 {
					t.Error("a new budget waits for an attempt that it has not locked")
				}
				return nil
			}).OK()

		// A cap is lifted only under its subject's lock.
		r.contend(func(tx *db.Tx) { tx.LockNames([]string{ownerID + pull(1)}) }, change(J{"max_subject_claims_per_hour": 0}),
			func(*db.Tx) error {
				if r.Count(`SELECT COUNT(*) FROM line_blocks WHERE until > $1`, r.Clock.Now()) != 1 {
					t.Error("a cap was lifted while another had its subject")
				}
				return nil
			}).OK()
	})
}
