package outbox_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

func TestALastFailureIsToldWithTheClockStandingStill(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.endpoint = r.vend(J{"max_attempts": 2})
		id := r.forge().todo(482)
		r.fail(id, J{"summary": "an earlier summary"})
		r.jump(30 * time.Second)
		r.phone.shows(0)

		agent := r.endpoint.On(r.Replica(1)).Connect()
		token := agent.Call("claim", J{"id": id}).OK().Str("lease_token")
		todo := agent.Call("fail", J{"id": id, "lease_token": token, "summary": "the tests are red", "artifact": "https://ci.example/run/7"}).OK()
		r.settle()
		m := r.phone.shows(1)
		says(t, m, "Dead letter", "inbox", todo.Str("title"), "failed 2 of 2 attempts", "the tests are red", "https://ci.example/run/7",
			board+"/todos/"+id, originLink)
		omits(t, m, private, "an earlier summary")
		equal(t, "priority", m.priority, 8)
		equal(t, "what a tap opens", m.click, board+"/todos/"+id)
	})
}

func TestEveryWayToADeadLetterIsTold(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.endpoint = r.vend(J{"max_attempts": 2})
		hopeless := r.endpoint.Push(J{"title": "hopeless"})
		r.fail(hopeless, J{"retry": false})
		r.settle()
		says(t, r.phone.shows(1), "hopeless", "for good", "1 of 2")

		r.owner("POST /todos/"+hopeless+"/retry", nil).OK()
		r.fail(hopeless, J{"retry": false})
		r.settle()
		says(t, r.phone.shows(2), "hopeless")

		abandoned := r.endpoint.Push(J{"title": "abandoned"})
		r.fail(abandoned, J{"summary": "half way"})
		r.jump(30 * time.Second)
		r.claim(abandoned, J{"lease_ttl_seconds": 1})
		r.jump(5 * time.Second)
		says(t, r.phone.shows(3), "abandoned", "lease expired", "2 of 2", "half way")

		r.fail(r.endpoint.Push(J{"title": "overtaken"}))
		r.owner("PATCH /endpoints/"+r.endpoint.Slug, J{"max_attempts": 1}).OK()
		r.jump(30 * time.Second)
		says(t, r.phone.shows(4), "overtaken", "1 of 1")

		r.owner("POST /todos/"+r.endpoint.Push()+"/cancel", nil).OK()
		r.vend(J{"ttl": "1m"}).Push()
		r.jump(time.Minute, 5*time.Second)
		says(t, r.phone.shows(5), "revoked", "1 open todo")
	})
}

func TestARevocationIsOneMessage(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		reviews := r.sink("reviews", J{"subscriptions": []J{{"queues": []string{"reviews"}}}})
		together(210, func(i int) { // the queue buries 200 at a time
			r.owner("POST /endpoints/"+r.endpoint.Slug+"/todos", J{"title": "work", "queue": []string{"inbox", "inbox", "reviews"}[i%3]}).Refused("")
		})
		r.owner("DELETE /endpoints/"+r.endpoint.Slug, nil).OK()
		r.jump(5*time.Second, 2*time.Hour)
		says(t, r.phone.shows(1), "revoked", r.endpoint.Slug, "210 open todos")
		says(t, reviews.shows(1), "\n70 open todos")
		equal(t, "priority", r.phone.shows(1).priority, 8)
	})
}

func TestAnExhaustedRelayTakesTheDeadLettersPlace(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		deaths := r.sink("deaths", J{"subscriptions": []J{{"event_types": []string{"todo.dead_lettered"}}}})
		relays := r.sink("relays", J{"subscriptions": []J{{"event_types": []string{"relay.exhausted"}}}})
		r.kill("plain")
		r.endpoint = r.vend(J{"max_attempts": 2})
		id := r.endpoint.Push(J{"title": "relayed"})
		r.owner("POST /todos/"+id+"/fail", r.claim(id, J{"relay": true})).OK()
		r.jump(30 * time.Second)
		r.fail(id)
		r.settle()
		says(t, relays.shows(1), "Dead letter", "relayed", "2 of 2")
		says(t, deaths.shows(2), "Dead letter")
		r.rows("sink=phone").Has(J{"#.event_type": []string{"relay.exhausted", "todo.dead_lettered"}})
	})
}

func TestRelaysAreCountedWithTheOtherDeadLetters(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.change(J{"budget": J{"per_minute": 1}})
		r.kill("sent at once")
		r.kill("plain")
		id := r.endpoint.Push()
		r.owner("POST /todos/"+id+"/fail", r.claim(id, J{"relay": true})).OK()
		r.jump(time.Minute)
		says(t, r.phone.shows(2), "flood: 2 dead letters.")
	})
}

func TestAnArtifactHidesNothing(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.fail(r.endpoint.Push(), J{"artifact": "https://forge.example/\U000E0067\U000E006F"})
		r.settle()
		says(t, r.phone.shows(1), "https://forge.example/⟦hidden text: go⟧")
	})
}

func TestTextFromOthersIsCutToOneShortLine(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		long := "one\nBoard: " + strings.Repeat("é", 150)
		r.fail(r.endpoint.Push(J{"title": long}), J{"summary": long})
		r.settle()
		r.say(long, "low")
		r.settle()
		r.phone.shows(2)
		for _, m := range r.phone.shown() {
			says(t, m, strings.Repeat("é", 100))
			omits(t, m, strings.Repeat("é", 110))
			equal(t, "lines that start like the link", strings.Count(m.text, "\nBoard: "), 1)
		}
	})
}

func TestAnAgentTellsItsOwner(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		agent, id := r.endpoint.On(r.Replica(1)).Connect(), r.endpoint.Push()
		for i, want := range []struct {
			severity any
			priority int
		}{{"low", 2}, {nil, 5}, {"high", 8}} {
			agent.Call("notify_owner", J{"title": "the disk is full", "severity": want.severity, "todo_id": id}).Has(J{"sinks": 1})
			r.settle()
			m := r.phone.shows(i + 1)
			says(t, m, r.endpoint.Slug, "the disk is full", board+"/todos/"+id)
			equal(t, "priority", m.priority, want.priority)
		}
		agent.Call("notify_owner", J{"title": " \n"}).Refused("invalid_argument", "title")
		agent.Call("notify_owner", J{"title": "news", "todo_id": r.vend().Push()}).Refused("not_found")
		r.rows("").Has(J{"#": 3})
	})
}

func TestAHookThatTheServerDisablesIsTold(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		receiver := testbed.NewReceiver(t)
		receiver.Status(http.StatusGone)
		hook := func() string {
			return r.owner("POST /endpoints/"+r.endpoint.Slug+"/hooks", J{"url": receiver.URL + "/path-token"}).OK().Str("hook_id")
		}
		r.owner("POST /hooks/"+hook()+"/disable", nil).OK()
		gone := hook()
		together(4, func(i int) {
			r.endpoint.Owner.On(r.Replica(i)).Do("POST /endpoints/"+r.endpoint.Slug+"/todos", J{"title": "work"}).Refused("")
		})
		testbed.Eventually(t, "the hook's calls end", func() bool { return r.Total("notify_hook_notifications_held") == 0 })
		r.jump(time.Second)
		m := r.phone.shows(1)
		says(t, m, "Hook disabled", gone, "410")
		omits(t, m, "path-token")
		equal(t, "priority", m.priority, 8)
		r.rows("").Has(J{"#.count": []int{1}})
	})
}

func TestAStalledQueueIsToldOnceUntilItMoves(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		oldest, next := r.endpoint.Push(), r.endpoint.Push()
		r.jump(59 * time.Minute)
		r.phone.shows(0)
		r.jump(time.Minute)
		says(t, r.phone.shows(1), "stalled", "inbox", "2 pending")
		equal(t, "priority", r.phone.shows(1).priority, 5)

		r.endpoint.Push()
		r.owner("POST /todos/"+oldest+"/cancel", nil).OK()
		r.stop()
		r.start()
		r.jump(time.Minute, day)
		r.rows("").Has(J{"#.count": []int{1}})

		r.owner("POST /todos/"+next+"/complete", r.claim(next)).OK()
		r.jump(59 * time.Minute)
		r.phone.shows(1)
		r.jump(time.Minute)
		says(t, r.phone.shows(2), "stalled", "1 pending")
	})
}

func TestReplicasThatNoticeAStallTogetherTellItOnce(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.endpoint.Push()
		r.endpoint.Push(J{"queue": "reviews"})
		r.Clock.Advance(time.Hour + time.Minute)
		together(len(r.servers), func(i int) { equal(t, "error", r.servers[i].Step(t.Context()), nil) })
		r.jump(time.Second)
		r.phone.shows(2)
		r.rows("").Has(J{"#.count": []int{1, 1}})
	})
}

func TestSubscriptionsFilter(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		first, second, f := r.endpoint, r.vend(), r.forge()
		type list = []string
		cases := map[string]struct {
			subscriptions []J
			want          list
		}{
			"none":     {[]J{}, nil},
			"type":     {[]J{{"event_types": list{"owner.notify", "hook.disabled"}}}, list{"whisper", "remark"}},
			"queue":    {[]J{{"queues": list{"reviews"}}}, list{"a review"}},
			"endpoint": {[]J{{"endpoint_ids": list{second.ID}}}, list{"elsewhere"}},
			"webhook":  {[]J{{"webhook_ids": list{f.id}}}, list{originLink, "Quarantine"}},
			"normal":   {[]J{{"min_severity": "normal", "event_types": list{"owner.notify"}}}, list{"remark"}},
			"high":     {[]J{{"min_severity": "high"}}, list{"a review", "elsewhere", originLink}},
			"both":     {[]J{{"queues": list{"reviews"}, "endpoint_ids": list{second.ID}}}, nil},
			"either":   {[]J{{"queues": list{"reviews"}}, {"queues": list{"reviews"}}, {"endpoint_ids": list{second.ID}}}, list{"a review", "elsewhere"}},
		}
		sinks := map[string]*gotify{}
		for name, c := range cases {
			sinks[name] = r.sink(name, J{"subscriptions": c.subscriptions})
		}
		r.say("whisper", "low")
		r.say("remark", "normal")
		r.fail(first.Push(J{"title": "a review", "queue": "reviews"}))
		r.fail(second.Push(J{"title": "elsewhere"}))
		r.fail(f.todo(1))
		f.quarantine(2)
		r.jump(30 * time.Second)
		r.phone.shows(6)
		for name, c := range cases {
			shown := sinks[name].shown()
			equal(t, name+": messages", len(shown), len(c.want))
			for _, word := range c.want {
				equal(t, name+": messages with "+word, strings.Count(allText(shown), word), 1)
			}
		}
	})
}

func TestPayloadTextIsSentOnlyByOptingIn(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		reviews := J{"queues": []string{"reviews"}, "include_excerpt": true}
		g := r.sink("excerpts", J{"subscriptions": []J{{}, reviews}})
		payload := J{"body": private + strings.Repeat("é", 400)}
		r.fail(r.endpoint.Push(J{"payload": payload}))
		r.settle()
		omits(t, g.shows(1), private)
		r.fail(r.endpoint.Push(J{"payload": payload, "queue": "reviews"}))
		r.settle()
		says(t, g.shows(2), private+strings.Repeat("é", 250))
		omits(t, g.shows(2), strings.Repeat("é", 281-len(private)))
		omits(t, r.phone.shows(2), private)
		equal(t, "payload text in the outbox", r.Count(`SELECT COUNT(*) FROM notifications WHERE subject LIKE $1`, "%"+private+"%"), 0)
	})
}

func TestAQueueThatMovesIsStalledIfItsOldestTodoIsLeft(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		left := []string{r.endpoint.Push(), r.endpoint.Push()}
		busy := func(halfHours int) {
			for range halfHours {
				newer := r.endpoint.Push()
				r.owner("POST /todos/"+newer+"/complete", r.claim(newer)).OK()
				r.jump(30 * time.Minute)
			}
		}
		busy(1)
		r.phone.shows(0)
		busy(1)
		says(t, r.phone.shows(1), "Queue stalled", "oldest todo in inbox", "1h 0m", "2 pending")

		// It is told again only once all that it was told of has gone.
		busy(1)
		r.endpoint.Push()
		for _, id := range left {
			busy(2)
			r.phone.shows(1)
			r.owner("POST /todos/"+id+"/cancel", nil).OK()
		}
		busy(1)
		says(t, r.phone.shows(2), "oldest todo in inbox", "1 pending")

		// To move and then stop is news.
		busy(2)
		r.phone.shows(2)
		r.jump(30 * time.Minute)
		says(t, r.phone.shows(3), "Nothing has been claimed")
	})
}
