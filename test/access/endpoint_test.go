package access_test

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

var workVerbs = []string{"list_todos", "get_todo", "claim", "claim_next", "heartbeat", "complete", "fail", "release", "read_payload"}

func TestVend(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		owner := bed.Start().Owner()
		vended := owner.Do("POST /endpoints", J{"name": "Review Bot"}).OK()
		e := testbed.Endpoint{Owner: owner, ID: vended.Str("id"), Slug: vended.Str("slug"), Token: vended.Str("token")}
		defaults := J{"id": e.ID, "mcp_url": e.MCPURL(), "queues": []string{"inbox"}, "verbs": workVerbs, "max_attempts": 5, "expires_at": nil}
		vended.Has(defaults).Has(J{"mcp_json.mcpServers.switchboard": J{
			"type": "http", "url": e.MCPURL(), "headers": J{"Authorization": "Bearer " + e.Token},
		}})
		if got := listed(t, e.Connect()); !slices.Equal(got, toolsFor(workVerbs...)) {
			t.Errorf("a new endpoint lists %v", got)
		}
		for _, ref := range []string{e.Slug, e.ID, "review bot"} {
			do(owner, "GET /endpoints/{endpoint}", J{"endpoint": ref}).Has(defaults).Has(J{"token": nil})
		}

		owner.Do("POST /endpoints", J{"name": " review  BOT"}).Refused("conflict", "endpoint change", "rotate-token")
		owner.Stranger().Vend(J{"name": "Review Bot"})
		owner.Do("DELETE /endpoints/Review%20Bot", nil).OK()
		owner.Do("POST /endpoints", J{"name": "Review Bot", "verbs": []string{"claim_next"}, "queues": []string{"a", "b"}, "max_attempts": 1}).
			Has(J{"verbs": []string{"claim_next"}, "queues": []string{"a", "b"}, "max_attempts": 1})

		for _, name := range []string{"../../x?y#z", "日本語", "-", strings.Repeat("long ", 20)} {
			e := owner.Vend(J{"name": name})
			if !regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)+$`).MatchString(e.Slug) {
				t.Errorf("%q has the slug %q", name, e.Slug)
			}
			post(e, ping).OK()
		}
		for i, ttl := range []any{"36h", "1d 12h", "129600", 129600} {
			owner.Do("POST /endpoints", J{"name": fmt.Sprint("brief ", i), "ttl": ttl}).Has(J{"expires_at": bed.Clock.Now().Add(36 * time.Hour).UTC().Truncate(time.Microsecond)})
		}

		var slugs []string
		for cursor, more := "", true; more; more = cursor != "" {
			page := owner.Do("GET /endpoints?limit=3&cursor="+cursor, nil).OK()
			for _, slug := range page.Get("endpoints.#.slug").Array() {
				slugs = append(slugs, slug.Str)
			}
			cursor = page.Str("next_cursor")
		}
		if slices.Sort(slugs); len(slugs) != 9 || len(slices.Compact(slugs)) != 9 {
			t.Errorf("the pages hold %v", slugs)
		}
	})
}

func TestAChangeTakesEffectAtOnce(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		front, back := replicas(bed)
		e := front.Owner().Vend(J{"verbs": []string{"claim_next"}, "max_attempts": 3})
		agent, change := e.On(back).Connect(), "PATCH /endpoints/"+e.Slug
		agent.Call("claim_next", J{"queue": "new"}).Refused("forbidden")

		e.Owner.Do(change, J{"queues": []string{"new"}}).Has(J{"queues": []string{"new"}, "verbs": []string{"claim_next"}, "max_attempts": 3})
		agent.Call("claim_next", J{"queue": "new"}).OK()
		agent.Call("claim_next", J{"queue": "inbox"}).Refused("forbidden")

		e.Owner.Do(change, J{"verbs": []string{"list_todos"}}).Has(J{"queues": []string{"new"}, "token": nil})
		agent.Call("claim_next", nil).Refused("forbidden")
		agent.Call("list_todos", nil).OK()
		e.Owner.Do(change, nil).Has(J{"queues": []string{"new"}, "verbs": []string{"list_todos"}, "max_attempts": 3})
	})
}

func TestAQueueInUseCannotBeRemoved(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		e := bed.Start().Owner().Vend(J{"queues": []string{"inbox", "busy"}})
		agent := e.Connect()
		remove := func() testbed.Answer {
			return e.Owner.Do("PATCH /endpoints/"+e.Slug, J{"queues": []string{"inbox"}, "max_attempts": 1})
		}
		id := e.Push(J{"queue": "busy"})
		remove().Refused("conflict", "busy", "todos")
		for _, verb := range []string{"claim", "fail"} {
			agent.Call(verb, J{"id": id}).OK()
			remove().Refused("conflict", "busy", "todos")
		}
		e.Owner.Do("POST /todos/"+id+"/cancel", nil).OK()

		webhook := agent.Call("create_webhook", J{"source_type": "generic", "target_queue": "busy"}).OK().Str("id")
		remove().Refused("conflict", "busy", webhook)
		e.Owner.Do("GET /endpoints/"+e.Slug, nil).Has(J{"queues": []string{"inbox", "busy"}, "max_attempts": 5})
		agent.Call("delete_webhook", J{"webhook_id": webhook}).OK()
		remove().Has(J{"queues": []string{"inbox"}})
	})
}

// race makes n calls at once, and counts their codes. Success is "".
func race(n int, call func(i int) testbed.Answer) map[string]int {
	answers := make([]testbed.Answer, n)
	testbed.Together(n, func(i int) { answers[i] = call(i) })
	codes := map[string]int{}
	for _, answer := range answers {
		codes[answer.Code]++
	}
	return codes
}

func TestWorkCannotSlipIntoAQueueAsItIsRemoved(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		front, back := replicas(bed)
		owner := front.Owner()
		for round := range 20 {
			e := owner.Vend(J{"queues": []string{"inbox", "going"}})
			codes := race(2, func(i int) testbed.Answer {
				switch {
				case i == 0:
					return owner.On(back).Do("PATCH /endpoints/"+e.Slug, J{"queues": []string{"inbox"}})
				case round%2 == 0:
					return owner.Do("POST /endpoints/"+e.Slug+"/todos", J{"title": "work", "queue": "going"})
				}
				return owner.Do("POST /endpoints/"+e.Slug+"/webhooks", J{"source_type": "generic", "target_queue": "going"})
			})
			if codes[""] != 1 || codes["conflict"]+codes["forbidden"] != 1 {
				t.Fatalf("round %d: %v", round, codes)
			}
		}
	})
}

func TestRotatingATokenKeepsTheWorkAndTheWebhooks(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		front, back := replicas(bed)
		owner := front.Owner()
		e := owner.Vend().On(back)
		agent, id := e.Connect(), e.Push()
		url := agent.Call("create_webhook", J{"source_type": "generic"}).OK().Str("ingest_url")
		token := agent.Call("claim", J{"id": id}).OK().Str("lease_token")

		rotated := owner.Do("POST /endpoints/"+e.Slug+"/token", nil).Has(J{"slug": e.Slug})
		post(e, ping).Refused("unauthorized")
		e.Token = rotated.Str("token")
		rotated.Has(J{"mcp_json.mcpServers.switchboard.headers.Authorization": "Bearer " + e.Token})
		agent = e.Connect()
		agent.Call("complete", J{"id": id, "lease_token": token}).Has(J{"state": "done"})
		id = testbed.Send(t, http.MethodPost, url, "work").OK().Str("todos.0.id")
		agent.Call("claim_next", nil).Has(J{"todo.id": id})
	})
}

func TestRevokingEndsAccessAtOnce(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		front, back := replicas(bed)
		x := furnish(front.Owner(), "own")
		e, route := x.On(back), " /endpoints/"+x.Slug
		url := e.Connect().Call("create_webhook", J{"source_type": "generic", "target_queue": "inbox"}).OK().Str("ingest_url")
		testbed.Send(t, http.MethodPost, url, "work").OK()

		revoked := J{"revoked_at": bed.Clock.Now().UTC().Truncate(time.Microsecond)}
		x.Owner.Do("DELETE"+route, nil).Has(revoked)
		post(e, ping).Refused("unauthorized")
		testbed.Send(t, http.MethodPost, url, "work").Refused("not_found")
		x.Owner.Do("GET /endpoints", nil).Has(J{"endpoints": []J{}})
		x.Owner.Do("GET /endpoints?revoked=true", nil).Has(J{"endpoints.#.slug": []string{x.Slug}})
		x.Owner.Do("GET"+route+"/hooks", nil).Has(J{"hooks": []J{}})
		x.Owner.Do("GET /events/"+x.event, nil).OK()

		bed.Advance(time.Second)
		unchanged := frozen(bed)
		x.Owner.Do("DELETE"+route, nil).Has(revoked)
		for _, o := range operations(x, x) {
			if strings.HasPrefix(o.route, "POST /endpoints/") || strings.HasPrefix(o.route, "PATCH /endpoints/") {
				do(x.Owner, o.route, o.args).Refused("conflict", "revoked")
			}
		}
		unchanged()
	})
}

func named(body J, n int) J { return testbed.With(body, J{"name": fmt.Sprint("n", n)}) }

func TestNamesAreUnique(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		front, back := replicas(bed)
		owner := front.Owner()
		at := "POST /endpoints/" + owner.Vend().Slug
		for _, c := range []struct {
			route, change, first string
			body                 J
		}{
			{"POST /endpoints", "", "", J{}},
			{at + "/webhooks", "PATCH /webhooks/", "generic", J{"source_type": "generic"}},
			{at + "/hooks", "PATCH /hooks/", "hook", J{"url": testbed.NewReceiver(t).URL}},
		} {
			codes := race(4, func(i int) testbed.Answer {
				return owner.On([]*testbed.Server{front, back}[i%2]).Do(c.route, named(c.body, 1))
			})
			if codes[""] != 1 || codes["conflict"] != 3 {
				t.Errorf("%s: %v", c.route, codes)
			}
			if c.change != "" {
				owner.Do(c.route, c.body).Has(J{"name": c.first})
				change := c.change + owner.Do(c.route, c.body).Has(J{"name": c.first + "-2"}).Str("id")
				owner.Do(change, J{"name": "N1"}).Refused("conflict", "n1")
				owner.Do(change, J{"name": "Other"}).Has(J{"name": "other"})
			}
		}
	})
}

func TestCeilingsHoldUnderConcurrency(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		front, back := replicas(bed, testbed.Settings{"MAX_ENDPOINTS": "4", "MAX_WEBHOOKS": "3", "NOTIFY_HOOK_MAX": "2"})
		owner := front.Owner()
		e := owner.Vend()
		for _, c := range []struct {
			route       string
			body        J
			calls, room int
			hint        string
		}{
			{"POST /endpoints", J{}, 16, 3, "SWITCHBOARD_MAX_ENDPOINTS"},
			{"POST /endpoints/" + e.Slug + "/webhooks", J{"source_type": "generic"}, 16, 3, "SWITCHBOARD_MAX_WEBHOOKS"},
			{"POST /endpoints/" + e.Slug + "/hooks", J{"url": testbed.NewReceiver(t).URL}, 16, 2, "SWITCHBOARD_NOTIFY_HOOK_MAX"},
			{"POST /keys", nil, 110, 99, "revoke"},
		} {
			codes := race(c.calls, func(i int) testbed.Answer {
				return owner.On([]*testbed.Server{front, back}[i%2]).Do(c.route, named(c.body, i))
			})
			if codes[""] != c.room || codes["ceiling_exceeded"] != c.calls-c.room {
				t.Errorf("%s has room for %d: %v", c.route, c.room, codes)
			}
			owner.Do(c.route, named(c.body, c.calls)).Refused("ceiling_exceeded", c.hint)
		}
		front.Owner().Vend()
		owner.Do("DELETE /endpoints/"+e.Slug, nil).OK()
		owner.Vend()
	})
}

func TestAPIKeys(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		front, back := replicas(bed)
		first := front.Owner()
		firstID := first.Do("GET /keys", nil).Has(J{"keys.#": 1, "keys.0.api_key": nil}).Str("keys.0.id")
		first.Do("DELETE /keys/"+firstID, nil).Refused("conflict", "last")

		bed.Advance(time.Second)
		made := first.Do("POST /keys", J{"name": "laptop"}).Has(J{"name": "laptop"})
		second := testbed.Owner{T: t, URL: back.LocalURL, Key: made.Str("api_key")}
		second.Do("GET /me", nil).Has(J{"id": first.Do("GET /me", nil).OK().Str("id")})
		second.Do("GET /keys", nil).Has(J{"keys.#.id": []string{firstID, made.Str("id")}})

		// Two keys that revoke each other must not lock their owner out.
		holders, rivals := []testbed.Owner{first, second}, []string{made.Str("id"), firstID}
		if codes := race(2, func(i int) testbed.Answer { return holders[i].Do("DELETE /keys/"+rivals[i], nil) }); codes[""] != 1 {
			t.Errorf("the revocations got %v", codes)
		}
		if codes := race(2, func(i int) testbed.Answer { return holders[i].Do("GET /me", nil) }); codes[""] != 1 || codes["unauthorized"] != 1 {
			t.Errorf("the keys now get %v", codes)
		}
	})
}
