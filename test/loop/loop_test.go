// Package loop_test follows one piece of work from its sender to its end.
package loop_test

import (
	"net/http"
	"strconv"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
)

type J = testbed.J

const pullRequest = `{"action":"opened","number":482,
	"pull_request":{"id":1234567890123456789,"number":482,"title":"Fix the retry loop","user":{"login":"Maintainer"}},
	"repository":{"full_name":"acme/api"},"sender":{"login":"Maintainer"}}`

func TestTheWholeLoopOnSQLite(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t, dbtest.SQLite(t))
	s := bed.Start()
	wholeLoop(t, bed, s, s)
}

func TestTheWholeLoopAcrossTwoReplicas(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t, dbtest.Postgres(t))
	wholeLoop(t, bed, bed.Start(), bed.Start())
}

// wholeLoop takes deliveries on one server and claims on the other.
func wholeLoop(t *testing.T, bed *testbed.Bed, front, back *testbed.Server) {
	e := front.Owner().Vend()
	agent, receiver := e.On(back).Connect(), testbed.NewReceiver(t)
	webhook := e.Connect().Call("create_webhook", J{
		"source_type": "github", "target_queue": "inbox", "trusted_actors": J{"logins": []string{"maintainer"}},
	}).OK()
	verifier, err := standardwebhooks.NewWebhook(agent.Call("create_notify_hook", J{"url": receiver.URL}).OK().Str("signing_secret"))
	if err != nil {
		t.Fatal(err)
	}

	headers := testbed.GitHub(webhook.Str("signing_secret"), "pull_request", []byte(pullRequest))
	receipt := testbed.Send(t, http.MethodPost, webhook.Str("ingest_url"), pullRequest, headers...).
		Has(J{"verified": true, "todos.#": 1, "todos.0.created": true, "todos.0.queue": "inbox"})
	if receipt.Status != http.StatusAccepted {
		t.Errorf("status %d", receipt.Status)
	}
	id := receipt.Str("todos.0.id")

	calls := 0
	woken := func(reason string, attempt int) {
		t.Helper()
		calls++
		call := receiver.Nth(calls)
		call.Has(J{
			"type": "todo.ready", "reason": reason, "todo_id": id, "queue": "inbox", "kind": "pull_request", "source": "github",
			"summary": "PR #482 opened in acme/api: Fix the retry loop", "endpoint": e.Slug, "attempt": attempt,
		})
		// The library knows only the real time, so the timestamp is checked here.
		if err := verifier.VerifyIgnoringTimestamp([]byte(call.Raw), call.Header); err != nil {
			t.Errorf("the reference library refuses the notification: %v", err)
		}
		stamp, now := call.Header.Get("Webhook-Timestamp"), bed.Clock.Now().Unix()
		if sent, err := strconv.ParseInt(stamp, 10, 64); err != nil || sent > now || now-sent > 60 {
			t.Errorf("the notification is dated %q, at %d", stamp, now)
		}
		// The clock must not move while the call is open, or it would time out.
		testbed.Eventually(t, "the delivery is recorded", func() bool { return delivered(front, back) == calls })
	}
	woken("created", 0)

	first := agent.Call("claim", J{"id": id}).Has(J{"state": "claimed", "attempt": 1, "prior_attempts": []J{}})
	if got := first.Get("payload.pull_request.id").Raw; got != "1234567890123456789" {
		t.Errorf("the payload's id became %s", got)
	}
	agent.Call("release", J{"id": id, "lease_token": first.Str("lease_token")}).Has(J{"state": "pending"})
	woken("requeued", 0)

	agent.Call("claim_next", J{"lease_ttl_seconds": 10}).Has(J{"todo.id": id})
	bed.Pass(11 * time.Second)
	woken("requeued", 1)

	third := agent.Call("claim_next", nil).OK()
	agent.Call("fail", J{"id": id, "lease_token": third.Str("lease_token"), "summary": "tests are red"}).Has(J{"state": "failed"})
	bed.Pass(time.Minute)
	woken("requeued", 2)

	last := agent.Call("claim_next", nil).Has(J{
		"todo.attempt": 3, "prior_attempts.#.outcome": []string{"released", "lease_expired", "failed"}, "prior_attempts.2.summary": "tests are red",
	})
	agent.Call("complete", J{"id": id, "lease_token": last.Str("lease_token"), "result": J{"merged": true}}).Has(J{"state": "done"})
	e.Owner.Do("GET /todos/"+id, nil).Has(J{"state": "done", "result.merged": true, "attempts.#": 4})

	testbed.Send(t, http.MethodPost, webhook.Str("ingest_url"), pullRequest, headers...).Has(J{"todos.0.id": id, "todos.0.created": false})
	bed.Pass(time.Minute)
	agent.Call("claim_next", nil).Has(J{"empty": true})
	agent.Call("list_notify_hooks", nil).Has(J{"hooks.0.last_status": 202, "hooks.0.consecutive_failures": 0, "ceiling": J{"max": 5, "used": 1}})

	// A shutdown finishes whatever is on its way, so nothing can come later.
	front.Stop()
	back.Stop()
	if got := len(receiver.Calls()); got != calls {
		t.Errorf("%d notifications for %d transitions", got, calls)
	}
}

func delivered(front, back *testbed.Server) int {
	const series = `switchboard_notify_hook_notifications_total{outcome="delivered",type="todo.ready"}`
	if front == back {
		return int(front.Metric(series))
	}
	return int(front.Metric(series) + back.Metric(series))
}
