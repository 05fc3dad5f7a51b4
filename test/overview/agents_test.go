package overview_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/test/testbed"
)

// run claims a todo and ends its attempt.
func (s site) run(todo, verb string, report J) {
	s.T.Helper()
	token := s.Owner.Do("POST /todos/"+todo+"/claim", nil).OK().Str("lease_token")
	s.Owner.Do("POST /todos/"+todo+"/"+verb, testbed.With(J{"lease_token": token}, report)).OK()
}

func costing(dollars float64) J { return J{"usage": J{"cost_usd": dollars}} }

// becomes lets seconds pass until the last replica gives the first agent a status.
func (s site) becomes(status string) (o testbed.Answer) {
	s.T.Helper()
	testbed.Eventually(s.T, "the agent is "+status, func() bool {
		s.Jump(time.Second)
		o = s.Owner.On(s.Replica(1)).Do("GET /overview", nil).OK()
		return o.Str("agents.0.status") == status
	})
	return o
}

// wait keeps a claim waiting on the first replica, as a worker does, until stop is called.
func (s site) wait(e testbed.Endpoint) (stop func()) {
	ctx, cancel := context.WithCancel(s.T.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		for ctx.Err() == nil {
			r, _ := http.NewRequestWithContext(ctx, http.MethodPost, s.Owner.URL+"/api/v1/endpoints/"+e.Slug+"/claim", strings.NewReader(`{"wait_seconds":55}`))
			r.Header.Set("Authorization", "Bearer "+s.Owner.Key)
			if answer, err := http.DefaultClient.Do(r); err == nil {
				answer.Body.Close()
			}
		}
	}()
	return func() { cancel(); <-done }
}

func TestEveryReplicaKnowsWhoIsListening(t *testing.T) {
	each(t, func(t *testing.T, s site) {
		e := s.Vend()
		s.becomes("absent").Has(J{"agents.0.seen_at": nil})

		stop := s.wait(e)
		seen := s.becomes("listening").Has(J{"agents.0.listeners.0.kind": "worker"}).Str("agents.0.seen_at")
		testbed.Eventually(t, "the gauge has it", func() bool { return s.Total("workers_listening") == 1 })
		s.Jump(10*time.Second, 10*time.Second)
		s.get("/overview").Has(J{"agents.0.status": "listening", "agents.0.seen_at": seen}) // nothing was written meanwhile
		s.Jump(15*time.Second, 15*time.Second)
		s.get("/overview").Has(J{"agents.0.status": "listening"})
		stop()
		s.becomes("absent")

		s.Jump(time.Minute)
		s.Do("POST /claim", nil).OK()
		seen = s.becomes("polling").Str("agents.0.seen_at")
		s.Restart(2 * time.Hour)
		s.becomes("absent").Has(J{"agents.0.seen_at": seen})

		stream := s.Listen(0)
		s.becomes("listening").Has(J{`agents.0.listeners.#(listening==true)#.kind`: []string{"doorbell"}})
		stream.Close()
		s.becomes("absent")

		receiver := testbed.NewReceiver(t)
		s.Do("POST /hooks", J{"url": receiver.URL}).OK()
		s.becomes("listening")
		receiver.Status(http.StatusGone)
		s.Fill(1)
		s.becomes("absent").Has(J{`agents.0.listeners.#(kind=="hook").listening`: false, "agents.0.pending.count": 1})
	})
}

func TestTheListenersOfAReplicaThatCrashedLapse(t *testing.T) {
	each(t, func(t *testing.T, s site) {
		e := s.Vend()
		for replica, at := range map[string]time.Time{"rp_crashed": db.Now(s.Clock), "rp_earlier": db.Now(s.Clock).Add(-time.Hour)} {
			if _, err := s.DB.Exec(t.Context(), `INSERT INTO listeners VALUES ($1, 'worker', $2, TRUE, FALSE, $3)`, e.ID, replica, at); err != nil {
				t.Fatal(err)
			}
		}
		seen := s.get("/overview").Has(J{"agents.0.status": "listening"}).Str("agents.0.seen_at")
		s.Jump(45 * time.Second)
		s.get("/overview").Has(J{"agents.0.status": "absent"})
		s.Jump(2 * time.Hour)
		s.get("/overview").Has(J{"agents.0.seen_at": seen})
		if n := s.Count(`SELECT COUNT(*) FROM listeners`); n != 1 {
			t.Errorf("%d rows outlast pruning", n)
		}
	})
}

func TestEachAgentHasItsOwnWorkAndCost(t *testing.T) {
	each(t, func(_ *testing.T, s site) {
		busy, broken := s.Owner.Vend(J{"name": "busy", "max_cost_per_day": 20}), s.Owner.Vend(J{"name": "stuck"})
		s.run(busy.Push(), "complete", costing(3))
		s.run(broken.Push(), "complete", nil)
		s.Jump(49 * time.Hour)
		s.run(busy.Push(), "complete", costing(0.5))
		running := busy.Push(J{"subject": "pr"})
		s.Owner.Do("POST /todos/"+running+"/claim", nil).OK()
		busy.Push(J{"subject": "pr"})
		busy.Push(J{"not_before": "2099-01-01T00:00:00Z"})
		busy.Push()
		s.kill(broken.Push())
		broken.Push()
		broken.Push()

		o := s.get("/overview")
		s.lists(o, "agents.#.name", "stuck", "busy")
		s.lists(o, "agents.1.waiting.#.cause", "scheduled", "subject")
		o.Has(J{"queues.0.pending.count": 3, "more_agents": nil,
			"agents.0.pending.count": 2, "agents.0.dead_letters.count": 1, "agents.0.cost.cost_usd": nil, "agents.0.cost.unknown_runs": 1,
			"agents.0.week.4.cost_usd": nil, "agents.0.week.4.unknown_runs": 1,
			"agents.1.status": "working", "agents.1.running.#.id": []string{running}, "agents.1.pending.count": 1, "agents.1.dead_letters.count": 0,
			"agents.1.cost.cost_usd": 0.5, "agents.1.cost.max_cost_per_day": 20, "agents.1.week.#.runs.count": []int{0, 0, 0, 0, 1, 0, 2},
			"agents.1.week.4.cost_usd": 3, "agents.1.week.6.cost_usd": 0.5, "agents.1.week.6.unknown_runs": 1})
	})
}

func TestOfACrowdThoseThatNeedAttentionAreShown(t *testing.T) {
	each(t, func(t *testing.T, s site) {
		var crowd []testbed.Endpoint
		for i := range 24 {
			crowd = append(crowd, s.Owner.Vend(J{"name": fmt.Sprintf("e%02d", i)}))
		}
		dead := crowd[23].Push()
		s.kill(dead)
		s.flood(crowd[22].Push(), 100)
		s.Owner.Do("POST /todos/"+crowd[21].Push()+"/claim", nil).OK()
		_, err := s.DB.Exec(t.Context(), `WITH RECURSIVE n (i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < 150)
			INSERT INTO attempts (todo_id, seq, endpoint_id, queue, number, claimant, relay, token_hash, fenced, lease_seconds, claimed_at, ended_at, outcome)
			SELECT todo_id, i, endpoint_id, queue, number, claimant, relay, token_hash, fenced, lease_seconds, claimed_at, ended_at, outcome FROM attempts, n WHERE todo_id = $1`, dead)
		if err != nil {
			t.Fatal(err)
		}
		// A week that is too much to count at once is left out, and never shown as less than it is.
		s.get("/overview").Has(J{"agents.#": 20, "more_agents": 4, "agents.0.name": "e22", "agents.0.pending.count": 100, "agents.0.pending.more": true,
			"agents.1.name": "e23", "agents.1.week": nil, "agents.19.name": "e21"})
		s.Jump(time.Second)
		s.get("/overview").Has(J{"agents.1.week.#.runs.count": []int{0, 0, 0, 0, 0, 0, 150}})

		crowd[20].Push(J{"not_before": "2099-01-01T00:00:00Z"})
		s.get("/endpoints/e20/status").Has(J{"name": "e20", "status": "absent", "waiting.0.cause": "scheduled", "week.#": 7})
	})
}

func TestASubjectHasItsDeliveriesAndRunsInOrder(t *testing.T) {
	each(t, func(_ *testing.T, s site) {
		const subject, path = "github:acme/app#1", "/subject?subject=github:acme/app%231"
		e, other := s.Vend(), s.Owner.Vend(J{"name": "other"})
		s.get(path).Has(J{"timeline.#": 0, "runs.count": 0, "cost.cost_usd": nil})
		webhook := s.github()
		first := s.deliver(webhook, "first", "ann", "ann")
		todo := s.get("/todos").Str("todos.0.id")
		held := s.deliver(webhook, "second", "eve", "eve")
		s.Advance(time.Second)
		s.run(todo, "fail", J{"summary": "exit status 1"})
		s.Jump(time.Minute)
		s.run(todo, "complete", costing(1.25))
		s.Advance(time.Second)
		other.Push(J{"subject": subject})
		e.Push(J{"subject": subject + "0"})

		got := s.get(path).Has(J{"runs.count": 2, "cost.cost_usd": 1.25, "cost.unknown_runs": 1, "timeline.2.todo_id": todo, "timeline.5.endpoint": other.Slug})
		s.lists(got, "timeline.#.kind", "delivery", "delivery", "attempt", "attempt", "added", "state")
		s.lists(got, "timeline.#.event_id", first, held)
		s.lists(got, "timeline.#.attempt.outcome", "failed", "completed")
		s.get("/subject?subject=+github:acme/app%231%0A").Has(J{"timeline.#": 6})
		s.Replica(0).Owner().Do("GET "+path, nil).Has(J{"timeline.#": 0, "runs.count": 0})
	})
}

func TestALongLineShowsWhatIsAtItsFront(t *testing.T) {
	each(t, func(_ *testing.T, s site) {
		e := s.Vend()
		running := e.Push(J{"subject": "pr"})
		s.Owner.Do("POST /todos/"+running+"/claim", nil).OK()
		for range 51 {
			e.Push(J{"subject": "pr"})
		}
		s.get("/subject?subject=pr").Has(J{"older": true, "runs.count": 1, `timeline.#(kind=="attempt").todo_id`: running})
	})
}
