package outbox_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

func TestALoopIsToldWhenItReachesItsCapAndWhenItIsStopped(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.owner("PATCH /endpoints/"+r.endpoint.Slug, J{"max_subject_claims_per_hour": 2}).OK()
		f := r.forge()
		anHourOfRuns := func() {
			for range 2 {
				id := f.todo(482)
				r.owner("POST /todos/"+id+"/complete", r.claim(id)).OK()
			}
			r.settle()
		}
		until := r.Clock.Now().Add(time.Hour).UTC().Format("15:04")
		anHourOfRuns()
		says(t, r.phone.shows(1), "Possible loop", "“github:acme/app#482” has had 2 runs on "+r.endpoint.Slug, "waits until "+until+" UTC",
			"subject=github%3Aacme%2Fapp%23482")
		equal(t, "priority", r.phone.shows(1).priority, 8)
		omits(t, r.phone.shows(1), private)

		r.jump(time.Hour)
		anHourOfRuns()
		r.phone.shows(1)

		r.jump(time.Hour)
		anHourOfRuns()
		says(t, r.phone.shows(2), "Loop stopped", "three hours", "until you retry it")
		stopped := f.todo(482)
		r.jump(time.Hour, day)
		r.owner("GET /todos/"+stopped, nil).Has(J{"state": "waiting", "cause": "subject_cap"})
		r.rows("").Has(J{"#.event_type": []string{"subject.capped", "subject.capped"}, "#.count": []int{1, 1}})
	})
}

func TestWorkThatIsPostponedForAnHourIsToldOnce(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		id := r.endpoint.Push()
		postpone := func(delay time.Duration) {
			r.owner("POST /todos/"+id+"/release", J{"lease_token": r.claim(id)["lease_token"], "delay_seconds": delay.Seconds()}).OK()
		}
		postpone(40 * time.Minute)
		r.jump(40 * time.Minute)
		postpone(40 * time.Minute)
		r.jump(19 * time.Minute)
		r.phone.shows(0)
		r.jump(time.Minute)
		says(t, r.phone.shows(1), "Work postponed", "has put off 1 todo in inbox for over an hour", "state=waiting")
		r.jump(20 * time.Minute)
		postpone(5 * time.Hour)
		r.jump(time.Minute, 2*time.Hour)
		r.rows("").Has(J{"#.event_type": []string{"queue.stalled"}, "#.count": []int{1}})
	})
}

func TestAScheduleWhoseTodosReplaceOneAnotherStallsItsQueue(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.owner("POST /endpoints/"+r.endpoint.Slug+"/schedules", J{"name": "chore", "schedule": "*/20 * * * *", "title": "Tidy up"}).OK()
		const step = 20 * time.Minute
		waits := func(n int) {
			t.Helper()
			r.owner("GET /overview", nil).Has(J{`attention.#(kind=="waiting")#|#`: n})
		}
		r.jump(step, step, step, step-time.Minute)
		r.phone.shows(0)
		waits(0)
		r.jump(time.Minute, time.Minute)
		says(t, r.phone.shows(1), "Queue stalled", "1 pending")
		waits(1)
		r.jump(step, step, step, step)
		r.rows("").Has(J{"#.event_type": []string{"queue.stalled"}, "#.count": []int{1}})

		id := r.owner("GET /todos?state=pending", nil).Str("todos.0.id")
		r.owner("POST /todos/"+id+"/complete", r.claim(id)).OK()
		r.jump(step, step)
		waits(0)
	})
}

func TestDeliveriesThatReplaceOneAnotherStallTheirQueue(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		hook := r.owner("POST /endpoints/"+r.endpoint.Slug+"/webhooks", J{"source_type": "generic", "target_queue": "inbox"}).OK()
		r.owner("PUT /webhooks/"+hook.Str("id")+"/rules", J{"default_action": J{"queue": "inbox", "debounce": "30s"}}).OK()
		_, path, _ := strings.Cut(hook.Str("ingest_url"), "/in/") // its host is the public one
		for range 4 {
			r.phone.shows(0)
			for range 2 {
				testbed.Send(t, http.MethodPost, r.endpoint.Owner.URL+"/in/"+path, J{"status": "firing", "groupKey": "disk", "alerts": []J{}}).OK()
			}
			r.jump(time.Minute, 17*time.Minute)
		}
		says(t, r.phone.shows(1), "Queue stalled", "1 pending")
		r.owner("GET /overview", nil).Has(J{`attention.#(kind=="waiting")#|#`: 1})
	})
}
