package hooks_test

import (
	"net/http"
	"testing"
	"time"
)

// leeway is how far from its time a reminder may be.
const leeway = 20 * time.Second

func TestRemindersComeFourTimesAndOnceEach(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		h, plain := r.hook(J{"remind": true}), r.hook()
		elsewhere := r.hook(J{"remind": true, "queues": []string{"reviews"}})
		r.jump(time.Hour) // with no work, nothing stalls
		start := r.now()
		r.push()
		for i, after := range []time.Duration{5 * time.Minute, 20 * time.Minute, time.Hour, 6 * time.Hour} {
			r.jump(r.Clock.Until(start.Add(after - leeway)))
			r.push() // more work does not start the count again
			equal(t, "reminders just before "+after.String(), len(h.backlogs()), i)
			r.jump(leeway)
			r.jump(leeway)
			if len(h.backlogs()) != i+1 {
				t.Fatalf("%d reminders just after %v", len(h.backlogs()), after)
			}
			h.backlogs()[i].Has(J{"reason": "stalled", "pending": i + 2, "queues": []string{"inbox"}})
		}
		r.jump(48 * time.Hour)
		equal(t, "reminders in the end", len(h.backlogs()), 4)
		equal(t, "reminders that nobody asked for", len(plain.backlogs()), 0)
		elsewhere.heard()
	})
}

func TestAClaimStartsTheRemindersAgain(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		h := r.hook(J{"remind": true})
		r.push()
		r.push()
		r.jump(2 * time.Hour) // as after downtime, one reminder stands for three
		h.heard("created", "created", "stalled")

		r.agent.Call("claim_next", J{"lease_ttl_seconds": 86400}).Has(J{"empty": false})
		r.jump(5*time.Minute - leeway)
		h.heard("created", "created", "stalled")
		r.jump(leeway)
		h.heard("created", "created", "stalled", "stalled").Has(J{"pending": 1})
		r.drain()
		h.staysQuiet()
	})
}

func TestAReminderWaitsOutAPause(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		h := r.hook(J{"remind": true})
		h.Handle(throttle("600"))
		r.push()
		h.Status(http.StatusAccepted)
		r.jump(6 * time.Minute)
		r.jump(3 * time.Minute)
		h.heard("created")
		r.jump(time.Minute)
		r.jump(time.Minute)
		h.heard("created", "catch_up")
	})
}
