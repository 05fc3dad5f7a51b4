package events

import (
	"net/http"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

func TestARetryKeepsItsIDAndIsSignedAgain(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		cb := listen(bed)
		owner := bed.Start(httpsOnly).Owner()
		// The first two are from a receiver that does not know the subscription yet.
		// The callback fails the test if the redirect is followed.
		for _, status := range []int{http.StatusServiceUnavailable, http.StatusTooEarly, http.StatusTemporaryRedirect} {
			e := owner.Vend()
			s := connect(e, cb).subscribe(ready)
			cb.answerWith(refuseEvents(status))
			todo := e.Push()
			testbed.Eventually(t, "the first attempt", func() bool { return len(cb.got(about(todo))) > 0 })
			cb.answerWith(nil)
			passUntil(bed, "a retry after "+http.StatusText(status), s.has(about(todo)))
			first, retry := cb.got(about(todo))[0], s.woken(todo)
			if retry.messageID() != first.messageID() || retry.header.Get("webhook-timestamp") == first.header.Get("webhook-timestamp") {
				t.Errorf("after %d: %v, then %v", status, first.header, retry.header)
			}
		}
	})
}

func TestARejectedEventIsNotSentAgain(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		cb := listen(bed)
		owner := bed.Start(httpsOnly).Owner()
		// One 410, or ten failures, would disable a plain hook. A subscription must stay as it was.
		for status, times := range map[int]int{http.StatusGone: 11, http.StatusRequestEntityTooLarge: 1} {
			e := owner.Vend()
			s := connect(e, cb).subscribe(ready)
			cb.answerWith(refuseEvents(status))
			var todo string
			for range times {
				todo = e.Push()
				testbed.Eventually(t, "the attempt", func() bool { return len(cb.got(about(todo))) > 0 })
			}
			testbed.Eventually(t, "the delivery's end", func() bool { return hook(e).Get("last_status").Int() == int64(status) })
			cb.answerWith(nil)
			bed.Pass(20 * time.Second)
			s.woken(e.Push())
			if n := len(cb.got(about(todo))); n != 1 {
				t.Errorf("%d attempts after a %d", n, status)
			}
		}
	})
}

// A subscription has one name, so todos.backlog can't be the catch-up of todo.ready.
func TestAClientWithOneSubscriptionIsWokenAfterAnOutage(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		cb := listen(bed)
		owner := bed.Start(httpsOnly).Owner()
		for _, status := range []int{http.StatusInternalServerError, http.StatusTooManyRequests} {
			e := owner.Vend()
			s := connect(e, cb).subscribe(ready)
			cb.answerWith(refuseEvents(status))
			todo := e.Push()
			passUntil(bed, "the delivery's end", func() bool { return hook(e).Get("last_status").Int() == int64(status) })
			cb.answerWith(nil)
			passUntil(bed, "a catch-up", s.has(catchUp))
			if next := s.tool("claim_next", J{}); next.Get("todo.id").Str != todo {
				t.Errorf("after %d, claimed %s", status, next.Raw)
			}
		}
	})
}

func TestARefreshResumesASuspendedSubscription(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		cb := listen(bed)
		e := bed.Start(httpsOnly).Owner().Vend()
		s := connect(e, cb).subscribe(ready)
		cb.answerWith(refuseEvents(http.StatusUnauthorized))
		e.Push()
		for n := int64(1); ; n++ {
			passUntil(bed, "one more failure", func() bool { return hook(e).Get("consecutive_failures").Int() >= n })
			if !hook(e).Get("enabled").Bool() {
				break
			}
			bed.Advance(max(0, hook(e).Get("paused_until").Time().Sub(bed.Clock.Now())))
		}
		cb.answerWith(nil)
		if status := s.refresh().Get("deliveryStatus"); status.Get("active").Raw != "false" || status.Get("lastError").Str != "http_4xx" {
			t.Errorf("the status is %s", status.Raw)
		}
		passUntil(bed, "a catch-up", s.has(catchUp))
		s.woken(e.Push())
		if status := s.refresh().Get("deliveryStatus"); !status.Get("active").Bool() {
			t.Errorf("the status is still %s", status.Raw)
		}
	})
}

func TestTheAddressIsCheckedAtEachDelivery(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		cb := listen(bed)
		server := bed.Start(httpsOnly)
		e := server.Owner().Vend()
		s := connect(e, cb).subscribe(ready)

		server.Stop()
		e = e.On(bed.Start(httpsOnly, testbed.Settings{"NOTIFY_HOOK_ALLOW_CIDRS": ""}))
		todo := e.Push()
		testbed.Eventually(t, "the refusal", func() bool { return hook(e).Get("last_error").Str == "blocked_address" })
		another := connect(e, cb).prepare(ready)
		another.url = s.url + "/another"
		another.try().refused("an address that is not public", invalidParams, callbackEndpointError)
		if len(cb.got(about(todo))) != 0 || len(cb.challenges()) != 1 {
			t.Error("the server called an address that is not allowed")
		}
	})
}
