package routing_test

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

const slowTruth = `[1,2,3,4,5,6,7,8] as $l | all($l[]; all($l[]; all($l[]; all($l[]; all($l[]; . > 0)))))`

func (r *rig) fallBehind(n int) int {
	r.setRules(rule("slow", slowTruth, J{"queue": "reviews"}))
	return r.outrun(n)
}

// outrun sends deliveries, and moves the clock but runs no loop, until at least n
// have been put off. It returns how many were sent.
func (r *rig) outrun(n int) int {
	var sent, putOff atomic.Int32
	var senders sync.WaitGroup
	for range 4 {
		senders.Go(func() {
			for int(putOff.Load()) < n && !r.T.Failed() {
				if r.send(pr("opened", int(sent.Add(1)))).Refused("").Get("quarantined").Bool() {
					putOff.Add(1)
				}
			}
		})
	}
	testbed.Eventually(r.T, "deliveries are put off", func() bool {
		if r.Sum(`bound_waiting{bound="rules"}`) > 0 {
			r.Clock.Advance(time.Second)
		}
		return int(putOff.Load()) >= n
	})
	senders.Wait()
	return int(sent.Load())
}

func TestDeliveriesThatOutrunTheirRulesAreStoredAndJudgedAfterwards(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.sink("phone", "delivery.quarantined")
		sent := r.fallBehind(3)
		r.rows(sent, "events")
		waiting := r.owner.Do("GET /events?disposition=quarantined", nil).OK().Has(J{"events.0.trace.#.stage": []string{"busy"}})
		r.act("discard", waiting.Str("events.0.id")).OK()
		r.rows(1, `notifications WHERE subject LIKE '%faster than your rules run%'`)

		// They outlast a restart, and two replicas that judge at once make one todo of each.
		r.front.Stop()
		r.back.Stop()
		r.owner = r.owner.On(r.Start())
		if r.At.URL != "" {
			r.Start()
		}
		r.StepTogether(time.Second)
		r.rows(sent-1, "todos WHERE queue = 'reviews'")
		r.rows(0, "events WHERE disposition = 'quarantined'")
		r.rows(0, "unjudged")
		r.owner.Do("GET /events/"+waiting.Str("events.1.id"), nil).Has(J{"disposition": "queued", "trace.#.stage": []string{"busy", "rule"}})
	})
}

func TestADeliveryThatCannotBeJudgedAfterwardsStaysInQuarantine(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.fallBehind(2)
		waiting := r.Count(`SELECT COUNT(*) FROM unjudged`)
		r.owner.Do("DELETE /webhooks/"+r.id, nil).OK()
		r.Advance(time.Second)
		r.rows(0, "unjudged")
		r.rows(waiting, `events WHERE disposition = 'quarantined' AND trace LIKE '%could not judge it afterwards%'`)
	})
}

func TestDeliveriesThatOutrunTheirExtractGetTheirSubjectsAfterwards(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.newWebhook(J{"source_type": "generic", "extract": J{"id": `select(` + slowTruth + `) | .payload.number`, "subject": `"pr/\(.payload.number)"`}})
		sent := r.outrun(2)
		r.rows(r.Count(`SELECT COUNT(*) FROM unjudged`), `events WHERE trace LIKE '%extract.id had no turn%' AND subject = ''`)
		r.StepTogether(time.Second)
		r.rows(sent, `todos WHERE subject LIKE 'pr/%'`)
		r.rows(sent, `events WHERE subject LIKE 'pr/%' AND disposition = 'queued'`)
	})
}
