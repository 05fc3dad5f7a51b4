package hook

import (
	"fmt"
	"net/http"
	"time"

	"github.com/switchboard/switchboard/internal/platform/backoff"
)

const (
	maxFailures = 10
	// firstRest doubles with each failure in a row, so that ten take an hour
	// and a half and a receiver's reboot does not disable its hook.
	firstRest    = 10 * time.Second
	shortestRest = time.Second
	longestRest  = time.Hour
)

// always is the since of a catch-up for all pending work.
var always = time.Unix(0, 0)

// health is what deliveries have taught about a hook, and the catch-up that is due.
type health struct {
	disabledReason string
	disabledAt     time.Time
	failures       int
	lastAttemptAt  time.Time
	lastStatus     int
	lastError      string
	pausedUntil    time.Time
	// missedSince is set if hints were lost for work that became ready then or
	// later. The catch-up is sent once catchUpAt has come and the hook is not paused.
	missedSince, catchUpAt time.Time
	// returnReason is why the endpoint is back, if the catch-up is for that.
	returnReason string
}

func (h *health) enabled() bool             { return h.disabledReason == "" }
func (h *health) paused(now time.Time) bool { return now.Before(h.pausedUntil) }

// result is how an attempt went.
type result struct {
	status int // 0 if none arrived
	// class is empty for a success.
	class     string
	retryable bool
	// declined is set if the receiver turned down this one message, which says nothing of its health.
	declined bool
	// retryAfter goes with a 429.
	retryAfter time.Duration
}

func (res result) throttled() bool { return res.status == http.StatusTooManyRequests }

// record takes in the last attempt of a delivery that spoke for work ready since since.
func (h *health) record(res result, since, now time.Time) {
	h.lastAttemptAt, h.lastStatus, h.lastError = now, res.status, res.class
	switch {
	case res.class == "":
		if h.failures > 0 {
			h.catchUpAt = now // the receiver is back
		}
		h.failures = 0
	case res.declined:
	case res.status == http.StatusGone:
		h.disable(byGone, now)
	case res.throttled():
		h.pause(now.Add(min(max(res.retryAfter, shortestRest), longestRest)))
		h.planCatchUp(since, h.pausedUntil)
	case res.retryable && h.paused(now):
		// It was in flight with the one that began the pause: the same outage.
		h.planCatchUp(since, h.pausedUntil)
	default:
		h.fail(res.retryable, since, now)
	}
}

// fail counts a failed delivery. After a final status new hints still go out,
// since the receiver is up; only the catch-up waits, and they do not put it off.
func (h *health) fail(retryable bool, since, now time.Time) {
	h.failures++
	if h.failures >= maxFailures {
		h.disable(byFailures, now)
		return
	}
	rested := now.Add(backoff.After(h.failures, firstRest, longestRest))
	if retryable {
		h.pause(rested)
	}
	h.planCatchUp(since, rested)
}

func (h *health) pause(until time.Time) {
	if until.After(h.pausedUntil) {
		h.pausedUntil = until
	}
}

// catchUpCovers reports whether the catch-up that is due takes in work that became ready at since.
func (h *health) catchUpCovers(since time.Time) bool {
	return !h.missedSince.IsZero() && !h.missedSince.After(since)
}

// planCatchUp makes a catch-up due for work ready since since. One that is already planned keeps its time.
func (h *health) planCatchUp(since, at time.Time) {
	switch {
	case !h.enabled(): // enable makes a catch-up due for everything
	case h.missedSince.IsZero():
		h.missedSince, h.catchUpAt = since, at
	case since.Before(h.missedSince):
		h.missedSince = since
	}
}

func (h *health) disable(reason string, now time.Time) {
	h.disabledReason, h.disabledAt = reason, now
	h.pausedUntil = time.Time{}
	h.clearCatchUp()
}

func (h *health) clearCatchUp() {
	h.missedSince, h.catchUpAt, h.returnReason = time.Time{}, time.Time{}, ""
}

// whyDisabled goes on from "because".
func (h *health) whyDisabled() string {
	switch h.disabledReason {
	case byFailures:
		return fmt.Sprintf("%d deliveries in a row failed (%s)", h.failures, h.lastError)
	case byGone:
		return "its receiver answered 410 Gone"
	case byLostKey:
		return "its URL was lost with the encryption key; delete it, and add it again"
	}
	return "its owner disabled it"
}

// enable gives the hook a fresh start, with a catch-up for what it missed.
func (h *health) enable(now time.Time) {
	if !h.enabled() {
		h.missedSince = always
	}
	h.disabledReason, h.disabledAt, h.failures = "", time.Time{}, 0
	h.pausedUntil, h.catchUpAt = time.Time{}, now
}
