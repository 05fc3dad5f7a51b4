// Package schedules_test checks the todos that are added at set times.
package schedules_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/program"
)

type J = testbed.J

// hourly vends an endpoint with a schedule that is first due an hour from the start.
func hourly(s *testbed.Site, fields ...J) testbed.Answer {
	s.T.Helper()
	s.Vend()
	return s.Do("POST /schedules", testbed.With(J{"name": "chore", "schedule": "0 * * * *", "title": "Tidy up"}, fields...)).OK()
}

// todos lists those of the schedule chore, newest first.
func todos(s *testbed.Site) testbed.Answer {
	s.T.Helper()
	return s.Owner.Do("GET /todos?subject=schedule:chore&endpoint="+s.Endpoint.Slug, nil).OK()
}

// claim takes the next todo, and returns what ends it.
func claim(s *testbed.Site) J {
	s.T.Helper()
	got := s.Agent.Call("claim_next", J{"lease_ttl_seconds": 86400}).Has(J{"todo.subject": "schedule:chore"})
	return J{"id": got.Str("todo.id"), "lease_token": got.Str("lease_token")}
}

func TestATimeAddsItsTodo(t *testing.T) {
	testbed.EachSite(t, func(t *testing.T, s *testbed.Site) {
		hourly(s, J{"name": "Chore", "schedule": "tz=europe/berlin 30 10 * * mon,wed", "queue": "Reviews", "priority": "high", "payload": J{"n": 1}}).
			Has(J{"name": "chore", "schedule": "TZ=Europe/Berlin 30 10 * * mon,wed", "next_runs.#": 3,
				"next_runs.0": "2021-03-22T09:30:00Z", "next_runs.2": "2021-03-29T08:30:00Z"})
		s.Jump(90*time.Minute - time.Second)
		todos(s).Has(J{"todos.#": 0})
		s.Jump(time.Second)
		id := s.Agent.Call("claim_next", nil).
			Has(J{"todo.title": "Tidy up", "todo.queue": "reviews", "todo.priority": "high", "todo.subject": "schedule:chore", "todo.payload.n": 1}).Str("todo.id")
		s.Do("GET /schedules", nil).Has(J{"schedules.0.last_run.todo_id": id, "schedules.0.next_runs.0": "2021-03-24T09:30:00Z"})
	})
}

func TestEachTimeFiresOnceAcrossReplicas(t *testing.T) {
	testbed.EachSite(t, func(t *testing.T, s *testbed.Site) {
		hourly(s)
		const schedules, times = 10, 4
		for i := 1; i < schedules; i++ {
			s.Do("POST /schedules", J{"name": fmt.Sprint("chore-", i), "schedule": "@hourly", "title": "More"}).OK()
		}
		for range times {
			s.StepTogether(time.Hour - time.Second)
			s.StepTogether(time.Second)
		}
		s.StepTogether(time.Second)
		if stored, counted := s.Count(`SELECT COUNT(*) FROM todos`), s.Total("schedule_runs_total"); stored != schedules*times || counted != stored {
			t.Errorf("%d todos are stored and %d counted, want %d", stored, counted, schedules*times)
		}
	})
}

func TestDowntimeEarnsOneTodo(t *testing.T) {
	testbed.EachSite(t, func(t *testing.T, s *testbed.Site) {
		hourly(s)
		s.Restart(72*time.Hour + time.Minute)
		s.Jump(time.Second, time.Second, time.Minute)
		todos(s).Has(J{"todos.#": 1, "todos.0.state": "pending"})
		s.Do("GET /schedules", nil).Has(J{"schedules.0.next_runs.0": "2021-03-25T09:00:00Z"})
	})
}

func TestANewerTodoSupersedesOnlyOneThatHasNotStarted(t *testing.T) {
	testbed.EachSite(t, func(t *testing.T, s *testbed.Site) {
		hourly(s)
		s.Change(J{"paused": true})
		s.Jump(time.Hour)
		s.Do("PATCH /schedules/chore", J{"queue": "reviews"}).OK()
		s.Jump(time.Hour)
		todos(s).Has(J{"todos.#": 2, "todos.0.state": "pending", "todos.0.queue": "reviews", "todos.1.cause": "superseded"})

		s.Change(J{"paused": false})
		running := claim(s)
		s.Jump(time.Hour, time.Hour)
		todos(s).Has(J{"todos.0.state": "waiting", "todos.0.cause": "subject", "todos.1.cause": "superseded", "todos.2.state": "claimed"})

		s.Agent.Call("release", testbed.With(running, J{"delay_seconds": 86400})).OK()
		s.Jump(time.Hour)
		todos(s).Has(J{"todos.0.state": "waiting", "todos.1.cause": "superseded", "todos.3.state": "pending"})
		s.Agent.Call("complete", claim(s)).Has(J{"id": running["id"]})
		todos(s).Has(J{"todos.0.state": "pending"})
	})
}

func TestATodoAddedByHandIsNotSuperseded(t *testing.T) {
	testbed.EachSite(t, func(t *testing.T, s *testbed.Site) {
		hourly(s)
		s.Endpoint.Push(J{"subject": "schedule:chore"})
		s.Jump(time.Hour)
		todos(s).Has(J{"todos.0.state": "waiting", "todos.1.state": "pending"})
	})
}

func TestAChangeKeepsWhatIsLeftOut(t *testing.T) {
	testbed.EachSite(t, func(t *testing.T, s *testbed.Site) {
		hourly(s, J{"payload": J{"n": 1}, "priority": "low"})
		s.Jump(time.Hour)
		s.Do("PATCH /schedules/CHORE", J{"title": "Sweep", "schedule": "09:00,09:30"}).
			Has(J{"title": "Sweep", "payload.n": 1, "priority": "low", "queue": "inbox", "next_runs.0": "2021-03-22T09:30:00Z"})
		s.Do("PATCH /schedules/chore", J{"payload": " "}).Has(J{"payload": " "})
		if got := s.Do("PATCH /schedules/chore", `{"payload":null}`).Has(J{"title": "Sweep"}); got.Get("payload").Exists() {
			t.Errorf("the payload stays: %s", got.Raw)
		}
		s.Jump(30 * time.Minute)
		todos(s).Has(J{"todos.#": 2, "todos.0.title": "Sweep", "todos.0.payload_size": 0})

		s.Do("DELETE /schedules/chore", nil).OK()
		s.Do("DELETE /schedules/chore", nil).Refused("not_found", "schedule")
		s.Jump(24 * time.Hour)
		todos(s).Has(J{"todos.#": 2, "todos.0.state": "pending"})
	})
}

func TestABadScheduleIsRefusedByItsField(t *testing.T) {
	testbed.EachSite(t, func(t *testing.T, s *testbed.Site) {
		hourly(s)
		create := func(fields J) testbed.Answer {
			return s.Do("POST /schedules", testbed.With(J{"name": "other", "schedule": "09:00", "title": "Work"}, fields))
		}
		for _, line := range []string{"", "0 3 * *", "0 0 30 2 *", "9am", "TZ=Nowhere 0 3 * * *"} {
			create(J{"schedule": line}).Refused("invalid_argument", "schedule", "a valid example")
		}
		create(J{"title": " "}).Refused("invalid_argument", "title")
		create(J{"name": "two words"}).Refused("invalid_argument", "name")
		create(J{"name": "CHORE"}).Refused("conflict", "name")
		create(J{"priority": "urgent"}).Refused("invalid_argument", "priority")
		create(J{"queue": "other"}).Refused("forbidden", "queue")
		create(J{"payload": strings.Repeat("x", 64<<10)}).Refused("too_large", "payload")
		s.Do("GET /schedules", nil).Has(J{"schedules.#": 1})

		for i := range 19 {
			create(J{"name": fmt.Sprint(i)}).OK()
		}
		create(nil).Refused("ceiling_exceeded", "20 schedules")
	})
}

func TestAQueueThatAScheduleUsesStays(t *testing.T) {
	testbed.EachSite(t, func(t *testing.T, s *testbed.Site) {
		hourly(s)
		s.Do("PATCH", J{"queues": []string{"reviews"}}).Refused("conflict", "the schedule chore")
		s.Do("PATCH /schedules/chore", J{"queue": "reviews"}).OK()
		s.Change(J{"queues": []string{"reviews"}})
	})
}

func TestSchedulesEndWithTheirEndpoint(t *testing.T) {
	testbed.EachSite(t, func(t *testing.T, s *testbed.Site) {
		hourly(s)
		s.Do("DELETE", nil).OK()
		chore := J{"name": "chore", "schedule": "@hourly", "title": "Tidy up"}
		s.Do("POST /schedules", chore).Refused("conflict", "revoked")
		s.Vend(J{"ttl": "1h"})
		s.Do("POST /schedules", chore).OK()
		s.Jump(time.Hour, time.Minute, time.Minute, 2*time.Hour, time.Hour)
		for _, table := range []string{"schedules", "todos", "endpoints"} {
			if n := s.Count(`SELECT COUNT(*) FROM ` + table); n != 0 {
				t.Errorf("%d %s are left", n, table)
			}
		}
	}, testbed.Settings{"RETENTION": "1h"})
}

func TestOneThatFailsStopsNoOther(t *testing.T) {
	testbed.EachSite(t, func(t *testing.T, s *testbed.Site) {
		hourly(s)
		broken := s.Do("POST /schedules", J{"name": "broken", "schedule": "08:30", "title": "Work"}).OK().Str("id")
		program.Must(s.DB.Exec(t.Context(), `UPDATE schedules SET queue = 'gone' WHERE id = $1`, broken))
		s.Clock.Advance(time.Hour)
		if err := s.Replica(0).Step(t.Context()); err == nil || !strings.Contains(err.Error(), broken) {
			t.Errorf("got %v, want an error that names %s", err, broken)
		}
		s.Owner.Do("GET /todos", nil).Has(J{"todos.#": 1, "todos.0.subject": "schedule:chore"})
		if n := s.Replica(0).Metric(`switchboard_schedule_runs_total{outcome="failed"}`); n != 1 {
			t.Errorf("%v failures were counted", n)
		}

		s.Do("PATCH /schedules/broken", J{"queue": "inbox"}).OK()
		s.Jump(time.Second)
		s.Owner.Do("GET /todos", nil).Has(J{"todos.#": 2, "todos.0.subject": "schedule:broken"})
	})
}

func TestTheBoardShowsAndEditsASchedule(t *testing.T) {
	testbed.EachSite(t, func(t *testing.T, s *testbed.Site) {
		hourly(s, J{"title": "<b>Tidy</b>", "schedule": "TZ=Asia/Tokyo 0 3 * * *", "payload": J{"n": 1}})
		guest := s.Owner.AsGuest()
		guest.Get("/endpoints/"+s.Endpoint.Slug).Displays(200, "&lt;b&gt;Tidy", "Tue 23 Mar 03:00", "{&#34;n&#34;:1}</textarea>")
		guest.Post("/do/change_schedule", "endpoint", s.Endpoint.Slug, "name", "chore", "title", "Sweep", "payload", "")
		if got := s.Do("GET /schedules", nil).Has(J{"schedules.0.title": "Sweep"}); got.Get("schedules.0.payload").Exists() {
			t.Errorf("a blank field left the payload: %s", got.Raw)
		}
	})
}

func TestADigestTakesACronLine(t *testing.T) {
	testbed.EachSite(t, func(t *testing.T, s *testbed.Site) {
		s.Owner.Do("POST /digests", J{"name": "monthly", "schedule": "0 9 1 * *"}).Has(J{"next_runs.1": "2021-05-01T09:00:00Z"})
	})
}
