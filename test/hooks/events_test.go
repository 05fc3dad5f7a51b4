package hooks_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/internal/platform/signature"
	"github.com/switchboard/switchboard/test/testbed"
)

const (
	verification = "verification"
	terminated   = "terminated"
	created      = "todo.ready created"
)

func TestASubscriptionIsVerifiedWokenRefreshedAndEnded(t *testing.T) {
	eachSubscriber(t, func(t *testing.T, r *rig, s *subscriber) {
		s.ask("server/discover", nil).Has(J{"result.capabilities.extensions": J{"io.modelcontextprotocol/events": J{}}})
		s.ask("events/list", nil).Has(J{
			"result.events.#.name": []string{ready, backlog}, "result.events.0.delivery": []string{"webhook"},
			"result.events.0.inputSchema.properties.queues.type": "array", "result.events.1.payloadSchema.properties.pending.type": "integer",
		})
		filter := J{"arguments": J{"queues": []string{"inbox"}, "remind": false}}
		id := s.subscribe(ready, filter).Has(J{"result.refreshBefore": r.now().Add(24 * time.Hour), "result.deliveryStatus": nil}).Str("result.id")
		check := s.got(verification)
		equal(t, "the challenge is signed", check.SignedWith(s.secret), true)
		equal(t, "its subscription", check.Header.Get("X-MCP-Subscription-Id"), id)
		equal(t, "its id's form", strings.HasPrefix(check.Header.Get("webhook-id"), "msg_verification_"), true)
		r.agent.Call("list_notify_hooks", nil).Has(J{"hooks.0.name": id, "hooks.0.event": ready, "hooks.0.url": "https://example.com/redacted", "ceiling.used": 1})
		r.endpoint.Owner.AsGuest().Get("/endpoints/"+r.endpoint.Slug).Displays(http.StatusOK, "MCP subscription to todo.ready")

		r.restart()
		r.push(J{"queue": "reviews"})
		todo := r.push(J{"queue": "inbox"})
		woken := s.got(verification, created)
		woken.Has(J{"data.todo_id": todo, "timestamp": woken.Str("data.created_at"), "cursor": nil})
		equal(t, "the event is signed", woken.SignedWith(s.secret), true)
		equal(t, "its subscription", woken.Header.Get("X-MCP-Subscription-Id"), id)

		old := s.secret
		s.secret = signature.NewSecret()
		sameFilter := J{"arguments": testbed.With(J{"remind": false}, J{"queues": []string{"inbox"}})}
		for range 2 { // the second changes no secret
			s.subscribe(ready, sameFilter, J{"ttlMs": 3600000}).Has(J{
				"result.id": id, "result.refreshBefore": r.now().Add(time.Hour), "result.deliveryStatus": J{"active": true, "lastDeliveryAt": r.now(), "lastError": nil},
			})
		}
		r.push(J{"queue": "inbox"})
		both := s.got(verification, created, created)
		equal(t, "both secrets sign", both.SignedWith(old) && both.SignedWith(s.secret), true)
		equal(t, "the events differ", both.Str("eventId") != woken.Str("eventId"), true)
		r.jump(10 * time.Minute)
		r.push(J{"queue": "inbox"})
		one := s.got(verification, created, created, created)
		equal(t, "only the new one signs", !one.SignedWith(old) && one.SignedWith(s.secret), true)

		key := testbed.With(J{"name": ready, "delivery": J{"url": callback}}, filter)
		s.ask("events/unsubscribe", key).Has(J{"result.resultType": "complete"})
		s.ask("events/unsubscribe", key).Has(J{"error.code": -32023, "error.data.kind": "subscription"})
		r.push(J{"queue": "inbox"})
		s.got(verification, created, created, created)
		equal(t, "refreshes", r.steps("refreshed"), 2)
	})
}

func TestABadSubscriptionCallsNobody(t *testing.T) {
	eachSubscriber(t, func(t *testing.T, r *rig, s *subscriber) {
		r.net.resolve("private.example", "10.0.0.1")
		secret := func(secret string) J { return J{"delivery": J{"url": callback, "secret": secret}} }
		key := func(size int) string { return base64.StdEncoding.EncodeToString(make([]byte, size)) }
		for _, bad := range []J{
			s.to("http://example.com/"), s.to("example.com"), s.to("https://user@example.com/"), s.to("https://private.example/"), {"delivery": nil},
			secret(""), secret(key(32)), secret("whsec_" + key(23)), secret("whsec_" + key(65)), secret("whsec_" + key(32) + "\n"),
			{"arguments": J{"queue": "inbox"}}, {"arguments": J{"queues": "inbox"}}, {"arguments": []int{}}, {"ttlMs": "soon"},
		} {
			s.try(ready, bad).Has(J{"error.code": -32602})
		}
		s.try("todo.done").Has(J{"error.code": -32023, "error.data.kind": "event"})
		s.try(ready, J{"arguments": J{"queues": []string{"other"}}}).Has(J{"error.code": -32024})
		s.try(ready, J{"delivery": J{"mode": "push"}}).Has(J{"error.code": -32026, "error.data.value": "push"})
		s.ask("events/poll", J{"name": ready}).Has(J{"error.code": -32026, "error.data.value": "poll"})
		for _, header := range [][]string{{"Mcp-Name", ""}, {"Mcp-Name", backlog}, {"Mcp-Method", "events/list"}} {
			a := s.ask("events/subscribe", testbed.With(J{"name": ready}, s.to(callback)), header...)
			equal(t, "the code", a.Str("error.code"), "-32020")
			equal(t, "the status", a.Status, http.StatusBadRequest)
		}
		s.ask("events/list", J{"_meta": nil}, "Mcp-Protocol-Version", "2025-11-25").Has(J{"error.code": -32601})

		r.owner("PATCH /endpoints/"+r.endpoint.Slug, J{"verbs": []string{"work"}}).OK()
		s.ask("events/list", nil).Has(J{"result.events": []J{}})
		s.try(ready).Has(J{"error.code": -32024})
		equal(t, "connections", len(r.net.dials()), 0)
	})
}

func TestACallbackMustEchoItsChallenge(t *testing.T) {
	eachSubscriber(t, func(t *testing.T, r *rig, s *subscriber) {
		r.net.resolve("impostor.example", public)
		for url, reason := range map[string]string{
			"https://impostor.example/": "tls_error", "https://example.com:444/": "connection_refused", "https://unknown.example/": "connection_refused",
		} {
			s.try(ready, s.to(url)).Has(J{"error.code": -32027, "error.data": J{"reason": reason}})
		}
		for _, status := range []int{http.StatusOK, http.StatusTemporaryRedirect, http.StatusInternalServerError} {
			s.Handle(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Location", "/elsewhere")
				w.WriteHeader(status)
				// The first echo is empty, and the others come with the wrong status.
				calls := s.Calls()
				_, _ = fmt.Fprintf(w, `{"challenge":%q}`, strings.Repeat(calls[len(calls)-1].Str("challenge"), min(status/300, 1)))
			})
			s.try(ready).Has(J{"error.code": -32027, "error.data": J{"reason": "challenge_failed"}})
		}
		r.push()
		s.got(times(3, verification)...)
		r.hooks().Has(J{"ceiling.used": 0})
		equal(t, "unverified", r.steps("unverified"), 6)

		for range 16 { // with the four before, all that one host gets at once
			s.try(ready).Has(J{"error.code": -32027})
		}
		s.try(ready).Has(J{"error.code": -32025, "error.data.limit": "verifications"})
		r.jump(time.Minute)

		s.answers(http.StatusAccepted)
		before := len(s.Calls())
		mine := s.subscribe(ready).Str("result.id")
		s.subscribe(backlog)
		equal(t, "challenges for one client and URL", len(s.Calls()), before+1)
		s.token = r.endpoint.Authorize().Access
		s.ask("events/unsubscribe", J{"name": ready, "delivery": J{"url": callback}}).Has(J{"error.code": -32023})
		equal(t, "another client's id differs", s.subscribe(ready).Str("result.id") != mine, true)
		s.try(ready, s.to(callback+"2")).Has(J{"error.code": -32025, "error.data": J{"limit": "subscriptions", "max": 3}})
		equal(t, "challenges with another client, and one past the ceiling", len(s.Calls()), before+2)
		r.agent.Call("create_notify_hook", J{"url": callback}).Refused("ceiling_exceeded")
	}, testbed.Settings{"NOTIFY_HOOK_MAX": "3"})
}

func TestASubscriptionExpires(t *testing.T) {
	eachSubscriber(t, func(t *testing.T, r *rig, s *subscriber) {
		for _, forever := range []any{nil, 1e30} {
			s.subscribe(ready, J{"ttlMs": forever}).Has(J{"result.refreshBefore": r.now().Add(7 * 24 * time.Hour)})
		}
		id := s.subscribe(ready, J{"ttlMs": -1}).Has(J{"result.refreshBefore": r.now().Add(time.Minute)}).Str("result.id")
		r.jump(time.Minute - time.Second)
		r.push()
		r.jump(time.Second) // too soon for the review to run again
		r.push()
		r.jump(5 * time.Second)
		r.hooks().Has(J{"ceiling.used": 0})
		equal(t, "expired", r.steps("expired"), 1)
		s.subscribe(ready).Has(J{"result.id": id})
		s.got(verification, created, verification)
	})
}

func TestASubscriptionEndsWithItsAccess(t *testing.T) {
	eachSubscriber(t, func(t *testing.T, r *rig, s *subscriber) {
		var want []string
		path := "/endpoints/" + r.endpoint.Slug
		ends := func(how func()) {
			t.Helper()
			id := s.subscribe(ready, J{"arguments": J{"queues": []string{"reviews"}}}).Str("result.id")
			how()
			want = append(want, verification, terminated)
			last := s.got(want...)
			last.Has(J{"error.code": -32024})
			equal(t, "it is signed and headed", last.SignedWith(s.secret) && last.Header.Get("X-MCP-Subscription-Id") == id, true)
			equal(t, "stored", r.Count(`SELECT COUNT(*) FROM notify_hooks`), 0)
		}
		change := func(fields J) { r.owner("PATCH "+path, fields).OK() }
		ends(func() { r.owner("DELETE /hooks/"+r.hooks().Str("hooks.0.id"), nil).OK() })
		ends(func() { change(J{"queues": []string{"inbox"}}) })
		change(J{"queues": []string{"inbox", "reviews"}})
		ends(func() { change(J{"verbs": []string{"work"}}) })
		change(J{"verbs": []string{"work", "hooks"}})

		client := r.endpoint.Authorize()
		s.token = client.Access
		ends(func() {
			r.owner("DELETE "+path+"/clients/"+client.GrantID, nil).OK()
			r.push(J{"queue": "reviews"}) // before the review
			r.jump(5 * time.Second)
		})
		s.token = r.endpoint.Token
		ends(func() { s.token = r.owner("POST "+path+"/token", nil).OK().Str("token") })
		ends(func() { r.owner("DELETE "+path, nil).OK() })
	})
}

func TestASubscriptionOutlivesItsAccessToken(t *testing.T) {
	eachSubscriber(t, func(t *testing.T, r *rig, s *subscriber) {
		s.token = r.endpoint.Authorize().Access
		s.subscribe(ready)
		r.jump(2 * time.Hour)
		equal(t, "a call with the old token", s.try(ready).Status, http.StatusUnauthorized)
		r.push()
		s.got(verification, created)
	})
}

func TestSubscriptionsAreRetriedAndCaughtUp(t *testing.T) {
	eachSubscriber(t, func(t *testing.T, r *rig, s *subscriber) {
		s.subscribe(ready)
		for _, status := range []int{http.StatusGone, http.StatusRequestEntityTooLarge} {
			s.answers(status)
			r.push()
			r.hooks().Has(J{"hooks.0.enabled": true, "hooks.0.last_status": status, "hooks.0.consecutive_failures": 0})
		}
		r.jump(time.Minute)
		want := []string{verification, created, created}
		s.got(want...)
		r.drain()

		var todo string
		s.answers(http.StatusTooEarly)
		r.exhaust(1, "http_4xx", func() { todo = r.endpoint.Push() })
		want = append(want, created, created, created)
		first, last := s.Calls()[3], s.got(want...)
		equal(t, "a retry's id", last.Header.Get("webhook-id"), first.Header.Get("webhook-id"))
		equal(t, "its timestamp is new", last.Header.Get("webhook-timestamp") != first.Header.Get("webhook-timestamp") && last.SignedWith(s.secret), true)

		// A refresh ends the rest. Alone, todo.ready carries its own catch-up.
		s.answers(http.StatusAccepted)
		s.subscribe(ready).Has(J{"result.deliveryStatus": J{"active": true, "lastError": "http_4xx"}})
		r.jump(time.Second)
		want = append(want, "todo.ready catch_up")
		again := s.got(want...)
		again.Has(J{"data.todo_id": todo})
		equal(t, "it is a new event", again.Str("eventId") != last.Str("eventId"), true)

		// With both at one URL, a return wakes the client once.
		s.subscribe(backlog)
		r.agent.Call("clock_out", nil).OK()
		r.push()
		r.agent.Call("clock_in", nil).OK()
		r.pass(3 * time.Second)
		want = append(want, "todos.backlog clock_in")
		s.got(want...).Has(J{"data.pending": 2})
		r.push()
		s.got(append(want, created)...)
	})
}

func TestOnlyItsClientChangesASubscription(t *testing.T) {
	eachSubscriber(t, func(t *testing.T, r *rig, s *subscriber) {
		file := r.owner("GET /export", nil).OK().Str("file")
		id := s.subscribe(ready).Str("result.id")
		r.owner("GET /export", nil).Has(J{"file": file})
		r.owner("POST /apply", J{"file": J{"endpoints": J{"agent": J{"queues": []string{"inbox", "reviews"}, "verbs": []string{"work", "hooks"}}}}, "prune": true}).OK()
		hook := "/hooks/" + r.hooks().Has(J{"hooks.#.name": []string{id}}).Str("hooks.0.id")

		r.owner("PATCH "+hook, J{"url": callback + "2"}).Refused("conflict", "subscription")
		r.owner("POST "+hook+"/rotate", nil).Refused("conflict", "subscription")
		r.owner("POST "+hook+"/disable", nil).OK()
		s.try(ready).Has(J{"error.code": -32024})
		r.owner("POST "+hook+"/enable", nil).OK()

		r.Seed(`UPDATE notify_hooks SET disabled_reason = 'consecutive_failures', last_error = 'dns' WHERE name = $1`, id)
		s.subscribe(ready).Has(J{"result.deliveryStatus": J{"active": false, "lastError": "connection_refused"}})
		r.push()
		s.got(verification, created)
	})
}
