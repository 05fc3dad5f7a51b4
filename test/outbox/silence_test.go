package outbox_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

// down leaves the database without a server for a time.
func (r *rig) down(length time.Duration) {
	r.T.Helper()
	r.settle()
	r.stop()
	r.Clock.Advance(length)
	r.start()
	r.race(0)
}

// race is jump with the replicas' checks running at once.
func (r *rig) race(steps ...time.Duration) {
	r.T.Helper()
	r.settle()
	for _, d := range steps {
		r.StepTogether(d)
		r.settle()
	}
}

// only has the phone take one type of event.
func (r *rig) only(event string) {
	r.T.Helper()
	r.owner("PUT /sinks/phone/subscriptions", J{"subscriptions": []J{{"event_types": []string{event}}}}).OK()
}

func (r *rig) webhook(name, source string, fields ...J) testbed.Answer {
	r.T.Helper()
	return r.owner("POST /endpoints/"+r.endpoint.Slug+"/webhooks", testbed.With(J{"name": name, "source_type": source, "target_queue": "inbox"}, fields...)).OK()
}

func (r *rig) deliver(webhook testbed.Answer, headers ...string) {
	r.T.Helper()
	id := testbed.Send(r.T, http.MethodPost, r.Replica(1).LocalURL+webhook.Str("ingest_url")[len(board):], J{}, headers...).OK().Str("todos.0.id")
	r.owner("POST /todos/"+id+"/cancel", nil) // so that its queue never stalls
}

// attention is the overview's items of one kind, and digest what a digest would say.
func (r *rig) attention(kind string) message {
	return message{text: r.owner("GET /overview", nil).OK().Get(`attention.#(kind=="` + kind + `")#`).Raw}
}

func (r *rig) digest() message {
	r.owner("POST /digests", J{"name": "yearly", "schedule": "TZ=Europe/Berlin 0 9 1 1 *"})
	return message{text: r.owner("POST /digests/yearly/preview", nil).OK().Str("text")}
}

func TestDowntimeIsToldOnceWithWhatItMayHaveCost(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		neighbour := r.phone
		r.newPerson()
		r.webhook("code", "github", J{"trusted_actors": J{"allow_all": true}})
		r.webhook("chat", "slack")
		r.webhook("pay", "stripe")
		urgent := r.sink("urgent", J{"subscriptions": []J{{"min_severity": "high"}}})

		r.down(time.Minute)
		r.phone.shows(0)
		equal(t, "attention", r.attention("downtime").text, "[]")

		r.down(5 * time.Minute)
		says(t, r.phone.shows(1), "Switchboard was down for 5m", "from Mon 22 Mar 08:01 to 08:06 UTC", "may be lost", "send them again", "• code on "+r.endpoint.Slug)
		omits(t, r.phone.shows(1), "chat", "pay")
		says(t, neighbour.shows(1), "was down for 5m", "nothing to do")
		omits(t, neighbour.shows(1), "code")
		equal(t, "the metric", r.Replica(1).Metric("switchboard_last_downtime_seconds"), 300)

		// A restart tells nothing again, and nobody hears of what was before their time.
		phone, endpoint := r.phone, r.endpoint
		r.newPerson()
		r.down(time.Second)
		r.phone.shows(0)
		equal(t, "a newcomer's attention", r.attention("downtime").text, "[]")
		r.phone, r.endpoint = phone, endpoint.On(r.servers[0])
		r.phone.shows(1)

		// The database stands still for longer than Slack retries.
		r.Freeze(16 * time.Hour)
		r.race(time.Minute, time.Minute)
		says(t, r.phone.shows(2), "was down for 16h", "08:06 to Tue 23 Mar 00:06 UTC", "• chat", "• code")
		omits(t, r.phone.shows(2), "pay")
		urgent.shows(0)
		says(t, r.attention("downtime"), "down 2 times, for 16h 5m in all", "08:01 to 08:06 UTC", "chat on", "code on")
		says(t, r.digest(), "1 needs attention", "Server down: 2 times", "may be lost on chat on", "The server was down from Mon 22 Mar 09:01 to 09:06 CET, from")
		r.jump(day)
		equal(t, "attention a day later", r.attention("downtime").text, "[]")
	})
}

func TestDowntimesThatNobodyWasToldOfShareAMessage(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		for range 2 { // each server ends before its first check
			r.stop()
			r.Clock.Advance(2 * time.Minute)
			r.start()
			r.Clock.Advance(time.Second)
		}
		r.race(0, time.Minute)
		says(t, r.phone.shows(1), "was down 2 times, for 4m 1s in all", "08:00 to 08:02 UTC, from")
	})
}

func TestTheMessageAfterQuietHoursSaysWhatDowntimeMayHaveCost(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.change(J{"quiet_hours": morning})
		r.webhook("nightly", "generic", J{"expect_every": "1h"})
		r.down(5 * time.Minute)
		r.race(2*time.Hour, 2*time.Hour)
		says(t, r.phone.shows(1), "2 alerts from quiet hours", "08:00 to 08:05 UTC; deliveries to 1 webhook may be lost", "no deliveries to the webhook nightly")
	})
}

func TestARollingRestartIsNoDowntime(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		if len(r.servers) == 1 {
			r.down(10 * time.Second)
		}
		for i := 0; len(r.servers) == 2 && i < 2; i++ {
			r.settle()
			r.servers[i].Stop()
			r.Advance(10 * time.Minute)
			r.servers[i] = r.Start(testbed.Settings{"BASE_URL": board})
			r.race(time.Minute)
		}
		r.phone.shows(0)
		equal(t, "the metric", r.Sum("last_downtime_seconds"), 0)
	})
}

func TestASilentWebhookIsToldOnceUntilADeliveryComes(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		nightly := r.webhook("nightly", "generic", J{"expect_every": " 26 Hours"}).Has(J{"expect_every": "1d 2h"})
		other := r.webhook("other", "generic")
		onlyOf := func(w testbed.Answer) J { return J{"subscriptions": []J{{"webhook_ids": []string{w.Str("id")}}}} }
		its, others := r.sink("its", onlyOf(nightly)), r.sink("others", onlyOf(other))
		change := func(every any) testbed.Answer {
			return r.owner("PATCH /webhooks/"+nightly.Str("id"), J{"expect_every": every})
		}
		change("soon").Refused("invalid_argument", "expect_every")

		// A repeat counts, and so does a delivery that has been pruned.
		for range 2 {
			r.deliver(nightly, "Idempotency-Key", "same")
			r.race(time.Second, 25*time.Hour)
		}
		r.owner("POST /prune", J{"older_than": "1s"}).OK()
		r.race(time.Hour - 2*time.Second)
		r.phone.shows(0)
		r.race(time.Second, time.Second)
		says(t, r.phone.shows(1), "No deliveries · nightly", "nightly on "+r.endpoint.Slug, "for 1d 2h", "every 1d 2h", "Check that its sender", "/webhooks/"+nightly.Str("id"))
		its.shows(1)
		others.shows(0)
		change("20h").OK()
		r.race(3 * day)
		r.down(time.Second)
		r.phone.shows(1)
		says(t, r.attention("webhook_silent"), "nightly", "no delivery for 4d 2h")
		says(t, r.digest(), "Silent webhook: nightly on", "for 4d 2h")
		equal(t, "the metric", r.Sum("webhooks_silent"), len(r.servers))

		r.deliver(nightly)
		r.race(time.Second)
		equal(t, "attention", r.attention("webhook_silent").text, "[]")
		testbed.Send(t, http.MethodPost, r.Replica(0).LocalURL+"/in/"+nightly.Str("id")+"/wrong", J{})
		r.race(time.Second, 20*time.Hour)
		says(t, r.phone.shows(2), "No deliveries", "was sent to it and refused")

		change(nil).Has(J{"expect_every": nil})
		equal(t, "attention", r.attention("webhook_silent").text, "[]")
		change("1h").OK()
		r.race(59 * time.Minute)
		r.phone.shows(2)
	})
}

func TestAHandshakeIsNoDelivery(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		hourly := r.webhook("hourly", "generic", J{"expect_every": "1h"})
		probe := func() {
			url := r.Replica(1).LocalURL + hourly.Str("ingest_url")[len(board):]
			testbed.Send(t, http.MethodHead, url, nil).OK()
			testbed.Send(t, http.MethodGet, url+"?challenge=abc", nil).OK()
		}
		r.race(10 * time.Minute)
		r.deliver(hourly)
		r.race(time.Second)
		// Its note is lost, as in a crash, so its event must be found behind the handshakes.
		r.exec(`UPDATE expectations SET since = since - 600000000, due_at = due_at - 600000000`)
		probe()
		r.race(55 * time.Minute)
		probe()
		r.phone.shows(0)
		r.race(time.Second, 5*time.Minute)
		says(t, r.phone.shows(1), "No deliveries · hourly", "no delivery for 1h,")
		probe()
		r.race(time.Second)
		says(t, r.attention("webhook_silent"), "hourly")
	})
}

func TestAWebhookIsNotSilentBecauseTheServerWasDown(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.only("webhook.silent")
		nightly := r.webhook("nightly", "generic", J{"expect_every": "25h"})
		// The five minutes lose the night's delivery.
		r.race(day - time.Minute)
		r.down(5 * time.Minute)
		r.race(2*time.Hour, 22*time.Hour)
		r.deliver(nightly)
		r.race(time.Second)
		r.Freeze(3 * day)
		r.race(day)
		r.phone.shows(0)
		r.race(time.Hour)
		r.phone.shows(1)

		// A laptop that is never up for that long still tells.
		r.deliver(nightly)
		for range 4 {
			r.race(10 * time.Hour)
			r.Freeze(14 * time.Hour)
		}
		r.phone.shows(1)
		r.race(10 * time.Hour)
		r.phone.shows(2)
	})
}

func TestAFailingSinkIsToldToTheOthersOnceUntilItWorks(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		neighbour := r.phone
		r.newPerson()
		spare := r.sink("spare", J{"subscriptions": []J{{"event_types": []string{"sink.failing"}}}})
		r.phone.status(http.StatusUnauthorized)
		r.kill("first")
		r.race(5*time.Second, 15*time.Minute, 15*time.Minute, time.Minute)
		says(t, spare.shows(1), "Alerts are not getting through · phone", "Gotify does not know the token", "switchboard sink test phone")
		equal(t, "priority", spare.shows(1).priority, 8)
		r.rows("sink=phone").Has(J{"#.event_type": []string{"todo.dead_lettered"}})
		says(t, r.attention("undelivered"), "it is failing: Gotify does not know the token")
		says(t, r.digest(), "on the sink phone, which is failing: Gotify")
		equal(t, "the metric", r.Sum("sinks_failing"), len(r.servers))

		r.phone.status(http.StatusOK)
		r.race(15*time.Minute, time.Minute)
		equal(t, "the metric", r.Sum("sinks_failing"), 0)

		// An hour in which it was not tried is no hour of failing.
		r.phone.status(http.StatusServiceUnavailable)
		r.kill("second")
		r.down(2 * time.Hour)
		for range 11 {
			r.race(5 * time.Minute)
		}
		spare.shows(1)
		r.race(5*time.Minute, 5*time.Second)
		says(t, spare.shows(2), "phone", "busy or failing")
		for _, m := range neighbour.shown() {
			omits(t, m, "not getting through")
		}
	})
}

func TestWhatQuietHoursHoldHidesNoFailureOfWhatTheyLetThrough(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		spare := r.sink("spare", J{"subscriptions": []J{{"event_types": []string{"sink.failing"}}}})
		r.change(J{"quiet_hours": "08:01-12:00", "quiet_except": "high"})
		r.phone.status(http.StatusServiceUnavailable)
		r.sayEach(1, "low") // fails once before the hours begin
		r.race(time.Minute)
		r.kill("urgent")
		for range 5 {
			r.race(10 * time.Minute)
		}
		spare.shows(0)
		r.race(10*time.Minute, 10*time.Minute, 5*time.Second)
		says(t, spare.shows(1), "Alerts are not getting through · phone")
	})
}

// An upgrade finds such refusals, of which nobody was told.
func TestAnOldRefusalIsTriedAgainBeforeItsSinkIsCalledFailing(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		spare := r.sink("spare", J{"subscriptions": []J{{"event_types": []string{"sink.failing"}}}})
		r.only("todo.dead_lettered")
		r.phone.status(http.StatusUnauthorized)
		r.kill("long ago")
		r.phone.status(http.StatusOK)
		r.down(2 * time.Hour)
		r.race(5 * time.Second)
		r.rows("sink=phone").Has(J{"#.state": []string{"sent"}})
		spare.shows(0)
	})
}

func TestTwoBrokenSinksDoNotSetEachOtherOff(t *testing.T) {
	refusing := func(words string) func(message) int {
		return func(m message) int {
			if strings.Contains(m.title, words) {
				return http.StatusNotFound
			}
			return http.StatusOK
		}
	}
	// Each try at an alert about the other fails, and the next works.
	flaky := func() func(message) int {
		calls := 0
		return func(message) int {
			calls++
			return []int{http.StatusOK, http.StatusNotFound}[calls%2]
		}
	}
	for name, answer := range map[string]func() func(message) int{
		"both refuse all":                   func() func(message) int { return refusing("") },
		"both take only alerts about sinks": func() func(message) int { return refusing("Dead letter") },
		"both work at every other try":      flaky,
	} {
		t.Run(name, func(t *testing.T) {
			each(t, func(t *testing.T, r *rig) {
				r.sink("spare").handle(answer())
				r.phone.handle(answer())
				r.kill("doomed")
				for range 6 {
					r.race(5*time.Second, 5*time.Second, 15*time.Minute)
				}
				if n := r.Count(`SELECT CAST(SUM(count) AS INTEGER) FROM notifications WHERE type = 'sink.failing'`); n != 2 {
					t.Errorf("%d alerts about failing sinks, want one for each", n)
				}
			})
		})
	}
}

func TestAnAgentAndTheBoardSetWhatAWebhookExpects(t *testing.T) {
	testbed.EachSite(t, func(t *testing.T, s *testbed.Site) {
		s.Vend(J{"queues": []string{"inbox"}, "verbs": []string{"webhooks"}})
		id := s.Agent.Call("create_webhook", J{"source_type": "generic", "expect_every": "7d"}).Has(J{"expect_every": "7d"}).Str("id")
		guest := s.Owner.AsGuest()
		says(t, message{text: guest.Get("/webhooks/" + id).Raw}, "A delivery every 7d", `name="expect_every" value="7d"`)
		guest.Post("/do/change_webhook", "webhook_id", id, "name", "renamed")
		s.Agent.Call("list_webhooks", nil).Has(J{"webhooks.0.name": "renamed", "webhooks.0.expect_every": "7d"})
		guest.Post("/do/change_webhook", "webhook_id", id, "expect_every", "")
		s.Agent.Call("list_webhooks", nil).Has(J{"webhooks.0.expect_every": nil})
	})
}
