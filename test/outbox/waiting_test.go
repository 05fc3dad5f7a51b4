package outbox_test

import (
	"net/http"
	"testing"
	"time"
)

func TestADayOfRetriesStartsWithTheFirstFailure(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.kill("first")
		r.change(J{"budget": J{"per_minute": 1}})
		r.kill("held")
		r.change(J{"enabled": false})
		r.jump(48 * time.Hour)
		r.phone.status(http.StatusServiceUnavailable)
		r.change(J{"enabled": true})
		r.phone.status(http.StatusOK)
		r.jump(5 * time.Second)
		says(t, r.phone.shows(2), "held")
	})
}

func TestAnExcerptIsNotSentOnceItsOwnerOptsOut(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.owner("PUT /sinks/phone/subscriptions", J{"subscriptions": []J{{"include_excerpt": true}}}).OK()
		r.phone.status(http.StatusServiceUnavailable)
		r.fail(r.endpoint.Push(J{"payload": J{"message": "private words"}}))
		r.settle()
		says(t, r.phone.calls()[0], "private words")
		r.owner("PUT /sinks/phone/subscriptions", J{"subscriptions": []J{{}}}).OK()
		r.phone.status(http.StatusOK)
		r.jump(5 * time.Second)
		omits(t, r.phone.shows(1), "private words")
	})
}
