package outbox_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"
)

func TestTwoHundredQuarantinedDeliveriesAddUp(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		f := r.forge()
		flood := func(from, n int) { together(n, func(i int) { f.delivery("stranger", from+i)(i).Refused("") }) }
		flood(0, 120)
		r.jump(29 * time.Second)
		r.phone.shows(0)
		r.Advance(time.Second) // the rest race the first message
		flood(120, 80)
		r.jump(10*time.Minute - time.Second)
		first := r.phone.shows(1)
		r.jump(time.Second, time.Hour)

		shown, total := r.phone.shown(), 0
		for _, m := range shown {
			total += eventsIn(m)
			equal(t, "priority", m.priority, 5)
			omits(t, m, "stranger", "Mend the parser", "acme/app", private)
		}
		if len(shown) > 2 || total != 200 {
			t.Errorf("%d messages count %d deliveries:\n%s", len(shown), total, allText(shown))
		}
		says(t, first, "Quarantine", "inbox", f.id, board+"/events")
	})
}

func TestQuarantineIsToldByWebhookAndARepeatIsNotCounted(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.owner("PUT /sinks/phone/subscriptions", J{"subscriptions": []J{{"include_excerpt": true}}}).OK()
		one, other := r.forge(), r.forge()
		send := one.delivery("stranger", 1)
		together(4, func(i int) { send(i).Refused("") })
		r.jump(30 * time.Second)
		says(t, r.phone.shows(1), "1 delivery", one.id)
		omits(t, r.phone.shows(1), private, originLink)

		send(0).OK()
		one.quarantine(2)
		other.quarantine(3)
		r.jump(30 * time.Second)
		says(t, r.phone.shows(2), "1 delivery", other.id)
		r.jump(9*time.Minute + 29*time.Second)
		r.phone.shows(2)
		r.jump(time.Second)
		says(t, r.phone.shows(3), "1 delivery", one.id)
	})
}

func TestQuarantineFromAnOutageIsToldWhenTheSinkReturns(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		f := r.forge()
		r.phone.status(http.StatusServiceUnavailable)
		for i := range 6 {
			f.quarantine(i)
			r.jump(10 * time.Minute)
		}
		r.phone.status(http.StatusOK)
		r.jump(10 * time.Minute)
		says(t, r.phone.shows(1), "Quarantine", "6 deliveries")
		r.rows("state=pending").Has(J{"#": 0})
	})
}

func TestFiftyDeadLettersAreTenMessagesAndThenOne(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		for i := range 50 {
			r.fail(r.endpoint.Push(J{"title": fmt.Sprint("job ", i)}))
			if i%10 == 9 {
				r.jump(10 * time.Second)
			}
		}
		r.jump(9 * time.Second)
		r.phone.shows(10)
		r.jump(time.Second)
		rest := r.phone.shows(11)
		says(t, rest, "40 dead letters", "job 1", "35 more", board)
		equal(t, "priority", rest.priority, 8)
		r.jump(time.Hour)
		r.phone.shows(11)
		r.rows("state=sent").Has(J{"#": 50})
	})
}

func TestTheLastThirdOfTheBudgetIsKeptForHighSeverity(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.change(J{"budget": J{"per_minute": 100}})
		r.sayEach(22, "normal")
		r.phone.shows(20)
		r.sayEach(11, "high")
		equal(t, "priority", r.phone.shows(30).priority, 8)
		r.jump(time.Hour - time.Second)
		r.phone.shows(30)
		r.jump(time.Second)
		says(t, r.phone.shows(31), "3 messages from agents", "high news", "normal news")
	})
}

func TestRaisingTheBudgetLetsMoreThrough(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.sayEach(12, "high")
		r.phone.shows(10)
		r.change(J{"budget": J{"per_minute": 12}})
		says(t, r.phone.shows(11), "2 messages")
		r.sayEach(2, "high")
		r.phone.shows(12)
	})
}

func TestWhatWasHeldIsCountedByTypeWithTheMostSevereFirst(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.change(J{"budget": J{"per_minute": 1}})
		r.kill("first")
		f := r.forge()
		r.say("gossip", "low")
		for i := range 3 {
			f.quarantine(i)
			r.say("gossip", "low")
		}
		r.jump(30 * time.Second)
		r.kill("second")
		r.kill("third")
		r.jump(30 * time.Second)
		m := r.phone.shows(2)
		says(t, m, "2 dead letters", "3 quarantined deliveries", "4 messages from agents", "second", "third", f.id, "gossip")
		equal(t, "priority", m.priority, 8)
		r.rows("state=pending").Has(J{"#": 0})
	})
}
