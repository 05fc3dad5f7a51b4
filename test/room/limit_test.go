// Package room_test fills an owner's storage and a disk, and makes room again.
package room_test

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/internal/work/room"
	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/program"
)

type J = testbed.J

const kib = 1 << 10

// noise is text that does not compress.
func noise(size int) string {
	raw := make([]byte, size/2)
	_, _ = rand.Read(raw)
	return hex.EncodeToString(raw)
}

// webhook returns the path of a new one, which is good at any replica.
func webhook(e testbed.Endpoint) string {
	url := e.Owner.Do("POST /endpoints/"+e.Slug+"/webhooks", J{"source_type": "generic", "target_queue": "inbox"}).OK().Str("ingest_url")
	return strings.TrimPrefix(url, e.Owner.URL)
}

func send(t *testing.T, s *testbed.Server, path string, size int) testbed.Answer {
	return testbed.Send(t, http.MethodPost, s.LocalURL+path, noise(size))
}

func push(e testbed.Endpoint, size int) testbed.Answer {
	return e.Owner.Do("POST /endpoints/"+e.Slug+"/todos", J{"title": "work", "payload": noise(size)})
}

func stored(o testbed.Owner) int {
	return int(o.Do("GET /overview", nil).OK().Get("storage.bytes").Int())
}

// run claims a todo, writes parts of a log, and completes it.
func run(e testbed.Endpoint, logParts int, result string) (id string) {
	claimed := e.Owner.Do("POST /endpoints/"+e.Slug+"/claim", J{}).OK()
	id, lease := claimed.Str("todo.id"), J{"lease_token": claimed.Str("lease_token")}
	e.Owner.Do("POST /todos/"+id+"/heartbeat", lease).OK()
	for i := range logParts {
		e.Owner.Do("POST /todos/"+id+"/log", testbed.With(lease, J{"offset": i * 200 * kib, "data": []byte(noise(200 * kib))})).OK()
	}
	e.Owner.Do("POST /todos/"+id+"/complete", testbed.With(lease, J{"result": result, "summary": "ça marche"})).OK()
	return id
}

func TestAtTheLimitOnlyNewWorkIsRefusedUntilThereIsRoom(t *testing.T) {
	testbed.EachSite(t, func(t *testing.T, s *testbed.Site) {
		phone, neighbour := testbed.NewGotify(t, "app-token"), s.Owner.Stranger().Vend()
		s.Owner.Do("POST /sinks", J{"name": "phone", "kind": "gotify", "account_key": phone.URL, "secret": "app-token"}).OK()
		path := webhook(s.Vend())
		told := func(want ...string) {
			t.Helper()
			s.StepTogether(time.Second)
			s.Jump(time.Minute)
			got := phone.Messages()
			for i := range max(len(got), len(want)) {
				if len(got) != len(want) || !strings.Contains(got[i], want[i]) {
					t.Fatalf("the owner was told %q, want %q", got, want)
				}
			}
		}
		var event string
		for i := range 7 {
			event = s.Owner.Do("GET /todos/"+send(t, s.Replica(i), path, 100*kib).OK().Str("todos.0.id"), nil).Str("event_id")
		}
		told()
		send(t, s.Replica(0), path, 150*kib).OK()
		told("Storage nearly full")
		s.Owner.Do("GET /overview", nil).Has(J{"attention.0.title": "Storage is nearly full", "storage.limit_bytes": 1 << 20})

		send(t, s.Replica(0), path, 200*kib).OK()
		send(t, s.Replica(0), path, 2).Refused("unavailable") // this replica knows at once
		told("Storage nearly full", "Storage full")
		for restarted := range 2 {
			for i := range 2 {
				got := send(t, s.Replica(i), path, 400*kib).Refused("unavailable", "storage is full", "switchboard prune")
				if got.Status != http.StatusServiceUnavailable || got.Header.Get("Retry-After") != "60" {
					t.Errorf("the answer is %d, with %v", got.Status, got.Header)
				}
				push(s.Endpoint.On(s.Replica(i)), 2).Refused("unavailable", "storage is full")
				push(neighbour.On(s.Replica(i)), 2).OK()
				testbed.Send(t, http.MethodGet, s.Replica(i).LocalURL+"/healthz", nil).OK()
			}
			if restarted == 0 {
				s.Restart(time.Second)
			}
		}
		s.Owner.Do("POST /events/"+event+"/replay", nil).Refused("unavailable", "storage is full")
		used := stored(s.Owner)
		series := fmt.Sprintf("switchboard_storage_bytes{person=%q}", s.Owner.Do("GET /me", nil).Str("name"))
		if listed := program.Must(room.Totals(t.Context(), s.DB))[s.Owner.ID()]; int(listed) != used || int(s.Replica(1).Metric(series)) != used {
			t.Errorf("the overview has %d, the list of people %d and the metric %v", used, listed, s.Replica(1).Metric(series))
		}

		// The first part of the log takes it a tenth past the limit.
		log := s.Owner.Do("GET /todos/"+run(s.Endpoint, 2, "fine")+"/log?offset=204800", nil).OK()
		if !strings.Contains(log.Str("data"), "bytes left out") {
			t.Errorf("the log goes on: %.100s", log.Raw)
		}
		for range 3 {
			run(s.Endpoint, 0, "fine")
		}
		told("Storage nearly full", "Storage full")
		s.Owner.Do("POST /prune", J{"older_than": "1h"}).Has(J{"todos": 0, "events": 0})
		s.Owner.Do("POST /prune", J{"older_than": "30"}).Refused("invalid_argument", "unit")
		s.Owner.Do("POST /prune", J{"older_than": "30s"}).Has(J{"todos": 4, "events": 4})
		told("Storage nearly full", "Storage full")
		send(t, s.Replica(1), path, 200*kib).OK()
		told("Storage nearly full", "Storage full", "Storage nearly full")
	}, testbed.Settings{"MAX_STORAGE": "1 MiB"})
}

func TestASchedulesTodoWaitsForRoom(t *testing.T) {
	testbed.EachSite(t, func(t *testing.T, s *testbed.Site) {
		e := s.Vend()
		s.Owner.Do("POST /endpoints/"+e.Slug+"/schedules", J{"name": "tidy", "title": "Tidy up", "schedule": "0 * * * *"}).OK()
		push(e, 100*kib).OK()
		run(e, 0, "fine")
		s.Jump(time.Minute, time.Minute, 3*time.Hour) // the other replica reads all accounts once a minute
		s.Owner.Do("GET /todos", nil).Has(J{"todos.#": 1})
		s.Owner.Do("POST /prune", J{"older_than": "1h"}).Has(J{"todos": 1})
		s.Advance(2 * time.Second)
		s.Owner.Do("GET /todos", nil).Has(J{"todos.#": 1, "todos.0.title": "Tidy up"})
	}, testbed.Settings{"MAX_STORAGE": "100KB"})
}

func TestAllThatIsLargeCountsUntilItIsPruned(t *testing.T) {
	testbed.EachSite(t, func(t *testing.T, s *testbed.Site) {
		e, neighbour := s.Vend(), s.Owner.Stranger().Vend()
		path, held := webhook(e), webhook(e)
		s.Owner.Do("PUT /webhooks/"+strings.Split(held, "/")[2]+"/rules", J{"default_action": J{"quarantine": true}}).OK()
		push(neighbour, kib).OK()
		run(neighbour, 0, "fine")
		used := 0
		grows := func(what string, by int, do func()) {
			t.Helper()
			do()
			s.Advance(time.Second)
			before := used
			if used = stored(s.Owner); used < before+by || used > before+by+4*kib {
				t.Fatalf("%s of %d bytes counts for %d", what, by, used-before)
			}
		}
		grows("a query, on the event and the todo", 6*kib, func() { send(t, s.Replica(0), path+"?q="+strings.Repeat("x", 3*kib), 2).OK() })
		run(e, 0, "")
		grows("a delivery", 300*kib, func() { send(t, s.Replica(0), path, 300*kib).OK() })
		grows("quarantine", 50*kib, func() { send(t, s.Replica(1), held, 50*kib).Has(J{"quarantined": true}) })
		grows("a push", 60*kib, func() { push(e, 60*kib).OK() })
		grows("a result", 15*kib, func() { run(e, 0, noise(15*kib)) })
		grows("a log that lost its middle", 4<<20, func() { run(e, 23, "") })
		grows("a dead letter", 0, func() {
			id := push(e, 2).Str("id")
			s.Agent.Call("claim", J{"id": id}).OK()
			s.Agent.Call("fail", J{"id": id, "retry": false}).OK()
		})

		// An upgrade starts with no counts, and a crash can leave them off either way.
		for _, damage := range []string{`DELETE FROM stored_bytes`, `UPDATE stored_bytes SET added = added + 5000`} {
			program.Must(s.DB.Exec(t.Context(), damage))
			s.Restart(time.Second)
			s.Jump(time.Second, 3*time.Second)
			s.StepTogether(time.Second)
			if got := stored(s.Owner); got != used {
				t.Fatalf("after %s a recount finds %d of %d bytes", damage, got, used)
			}
		}

		s.Owner.Do("POST /prune", J{"older_than": "1s"}).Has(J{"todos": 3, "events": 3})
		s.Owner.Do("POST /prune", J{"older_than": "1s", "undecided": true}).Has(J{"todos": 1, "events": 2, "storage.bytes": 0})
		neighbour.Owner = neighbour.Owner.On(s.Replica(0))
		neighbour.Owner.Do("GET /todos", nil).Has(J{"todos.#": 1})
		s.Jump(time.Hour, time.Second)
		if left, raw := stored(neighbour.Owner), s.Count(`SELECT COUNT(*) FROM stored_bytes WHERE added - freed + corrected <> 0`); left != 0 || raw != 0 {
			t.Errorf("the retention leaves %d bytes, and %d counts that are not zero", left, raw)
		}
	}, testbed.Settings{"RETENTION": "1h"})
}

func TestARecountDoesNotCountTwiceWhatAnotherReplicaIsYetToSettle(t *testing.T) {
	testbed.EachSite(t, func(t *testing.T, s *testbed.Site) {
		push(s.Vend().On(s.Replica(1)), 100*kib).OK()
		program.Check(s.Replica(0).Step(t.Context())) // its first step begins a recount
		s.Jump(time.Second, 3*time.Second, time.Second)
		if got := stored(s.Owner); got < 100*kib || got > 104*kib {
			t.Errorf("100 KiB count for %d", got)
		}
	})
}

func TestTeamsShareTheLimitOfThePersonWhoMadeThem(t *testing.T) {
	testbed.EachSite(t, func(t *testing.T, s *testbed.Site) {
		own, first, second := s.Vend(), s.Owner.NewTeam("first"), s.Owner.NewTeam("second")
		heir, gone, kept := second.Recruit("owner"), first.Vend(), second.Vend()
		push(gone, 60*kib).OK()
		push(kept, 60*kib).OK()
		first.Do("DELETE /endpoints/"+gone.Slug, nil).OK()
		first.Do("DELETE /teams/"+first.Team, nil).OK()
		third := s.Owner.NewTeam("third").Vend()
		s.Advance(2 * time.Second)
		for _, e := range []testbed.Endpoint{own, kept, third} {
			push(e, 2).Refused("unavailable", "storage is full")
		}
		push(heir.For("").Vend(), 2).OK()

		s.Owner.Do("POST /prune", J{"older_than": "1s"}).Has(J{"todos": 1, "events": 1})
		push(third, 60*kib).OK()
		push(own, 2).Refused("unavailable")
		second.Do("DELETE /teams/"+second.Team+"/members/"+s.Owner.ID(), nil).OK()
		s.Advance(time.Second)
		push(own, 2).OK()
		heir.Do("GET /overview", nil).Has(J{"storage.person": heir.For("").Do("GET /me", nil).Str("name")})
	}, testbed.Settings{"MAX_STORAGE": "100KB"})
}

func TestTheDefaultLimitHoldsOnlyOnceTheServerIsShared(t *testing.T) {
	testbed.EachSite(t, func(t *testing.T, s *testbed.Site) {
		own, team := s.Vend(), s.Owner.NewTeam("team")
		colleague := team.Recruit("admin")
		push(colleague.Vend(), 2).OK()
		s.Advance(time.Second)
		program.Must(s.DB.Exec(t.Context(), `UPDATE stored_bytes SET added = $1`, int64(room.DefaultLimit)))
		s.Advance(time.Minute)
		push(own, 2).OK()
		team.Do("GET /overview", nil).Has(J{"storage.limit_bytes": nil})

		apart := colleague.For("").Vend()
		s.Advance(time.Minute)
		push(own, 2).Refused("unavailable", "storage is full")
		push(apart, 2).OK()

		s.Replica(0).Stop()
		push(own.On(s.Start(testbed.Settings{"MAX_STORAGE": "0"})), 2).OK()
	})
}

func TestALargeTodoThatIsRefusedOrRepeatedLeavesNothingUncounted(t *testing.T) {
	testbed.EachSite(t, func(t *testing.T, s *testbed.Site) {
		e, large := s.Vend(), J{"title": "work", "key": "once", "payload": noise(600 * kib)}
		add := func(todo J) testbed.Answer { return e.Owner.Do("POST /endpoints/"+e.Slug+"/todos", todo) }
		add(testbed.With(large, J{"queue": "mistyped"})).Refused("forbidden")
		add(large).Has(J{"created": true})
		add(large).Has(J{"created": false})
		e.Owner.Do("DELETE /endpoints/"+e.Slug, nil).OK()
		add(large).Refused("conflict")
		if n := s.Count(`SELECT COUNT(DISTINCT event_id) FROM event_chunks`); n != 1 {
			t.Errorf("%d payloads are stored for one todo", n)
		}
	})
}
