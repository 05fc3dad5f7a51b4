package hooks_test

import (
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestTenFailuresInARowDisableAHook(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		h := r.hook()
		answer := func(status, n int) {
			h.Status(status)
			for range n {
				r.push()
			}
		}
		answer(http.StatusUnauthorized, 9)
		answer(http.StatusAccepted, 1)
		answer(http.StatusUnauthorized, 9)
		h.shows(J{"enabled": true, "consecutive_failures": 9})
		answer(http.StatusUnauthorized, 1)
		h.shows(J{"enabled": false, "disabled_reason": "consecutive_failures", "disabled_at": r.now(), "consecutive_failures": 10, "last_status": 401})
		equal(t, "hooks disabled", r.disabled("consecutive_failures"), 1)
		equal(t, "logged", strings.Count(r.Logs(), "notify hook disabled"), 1)

		answer(http.StatusAccepted, 1)
		h.staysQuiet()
		h.heard(times(20, "created")...)

		h.rotate().Has(J{"enabled": true})
		h.shows(J{"enabled": true, "disabled_reason": nil, "consecutive_failures": 0})
		h.caughtUp(21)
	})
}

func TestFailuresOnEveryReplicaDisableAHookOnce(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		h := r.hook()
		h.Status(http.StatusForbidden)
		r.burst(40)
		r.settle()
		h.shows(J{"enabled": false, "consecutive_failures": 10})
		equal(t, "hooks disabled", r.disabled("consecutive_failures"), 1)
	})
}

func TestAnOutageIsTriedAtDoublingIntervals(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		h := r.hook()
		h.Status(http.StatusBadGateway)
		r.exhaust(1, "http_5xx", func() { r.endpoint.Push() })
		for failures := 1; failures < 10; failures++ {
			h.shows(J{"enabled": true, "consecutive_failures": failures})
			r.jump(10*time.Second<<(failures-1) - time.Second)
			r.push()
			equal(t, "calls before the wait is over", len(h.Calls()), 3*failures)
			r.exhaust(1, "http_5xx", func() { r.Advance(time.Second) })
			h.Nth(3*failures + 1).Has(J{"reason": "catch_up", "pending": failures + 1})
		}
		h.shows(J{"enabled": false, "disabled_reason": "consecutive_failures"})
		equal(t, "failed hints", r.notifications(ready, "failed"), 1)
		equal(t, "folded hints", r.notifications(ready, "dropped"), 9)
		equal(t, "failed catch-ups", r.notifications(backlog, "failed"), 9)
		h.staysQuiet()
	})
}

func TestGoneDisablesAHookAtOnce(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		h := r.hook()
		for i, revive := range []func(){func() { h.rotate() }, func() { h.turn("enable") }} {
			h.Status(http.StatusGone)
			r.push()
			h.shows(J{"enabled": false, "disabled_reason": "gone", "last_status": 410})
			equal(t, "hooks disabled", r.disabled("gone"), i+1)
			h.Status(http.StatusAccepted)
			h.staysQuiet()
			revive()
			h.caughtUp(i + 1)
		}
	})
}

// throttle answers 429, with a Retry-After unless it is "".
func throttle(retryAfter string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if retryAfter != "" {
			w.Header().Set("Retry-After", retryAfter)
		}
		w.WriteHeader(http.StatusTooManyRequests)
	}
}

func TestAReceiverThatAnswers429IsNeverDisabled(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		h := r.hook()
		headers := []string{"", "0", "1", "30", "-5", "soon", "Mon, 01 Jan 2001 00:00:00 GMT"}
		const rounds = 28
		h.Handle(throttle(""))
		r.push()
		for i := range rounds {
			h.Handle(throttle(headers[i%len(headers)]))
			r.jump(catchUpLimit)
		}
		h.heard(append([]string{"created"}, times(rounds, "catch_up")...)...)
		h.shows(J{"enabled": true, "consecutive_failures": 0, "last_status": 429})
		equal(t, "throttled attempts", r.attempts("rate_limited"), rounds+1)
		equal(t, "failed", r.notifications(ready, "failed")+r.notifications(backlog, "failed"), 0)
		equal(t, "dropped catch-ups", r.notifications(backlog, "dropped"), rounds)

		h.Status(http.StatusAccepted)
		h.caughtUp(1)
	})
}

func TestRetryAfterIsHonouredForUpToAnHour(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		h := r.hook()
		r.jump(time.Second - time.Duration(r.Clock.Now().Nanosecond())) // a date has no fractions
		for _, c := range []struct {
			header string
			pause  time.Duration
		}{
			{r.now().Add(10 * time.Minute).Format(http.TimeFormat), 10 * time.Minute},
			{"90", 90 * time.Second},
			{"86400", time.Hour},
			{"99999999999999999999999", time.Hour},
		} {
			before := len(h.Calls())
			h.Handle(throttle(c.header))
			r.push()
			h.Status(http.StatusAccepted)
			r.jump(c.pause - time.Second)
			r.burst(2)
			r.settle()
			equal(t, "calls within Retry-After: "+c.header, len(h.Calls())-before, 1)
			h.caughtUp(3)
			r.drain()
		}
	})
}
