package hook

import (
	"errors"
	"flag"
	"net/http"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/switchboard/switchboard/internal/platform/egress"
)

// TestMain fixes the seed, so that every run tries the same histories. Pass
// -rapid.seed=0 for new ones.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "500")); err != nil {
		panic(err)
	}
	m.Run()
}

// Deliveries overlap, on any number of replicas, so their results can reach a
// hook's health in any order and at any time. No order may forget a lost hint.
func TestHealthNeverForgetsALostHint(t *testing.T) {
	statuses := []int{202, 400, 404, 408, 410, 429, 429, 500, 503}
	rapid.Check(t, func(t *rapid.T) {
		var h health
		now := time.Unix(1_800_000_000, 0)
		// lost is when the oldest work became ready that the receiver has not heard of.
		var lost time.Time
		lose := func(since time.Time) {
			if lost.IsZero() || since.Before(lost) {
				lost = since
			}
		}
		seconds := func(t *rapid.T, most int) time.Duration {
			return time.Duration(rapid.IntRange(0, most).Draw(t, "seconds")) * time.Second
		}
		conclude := func(t *rapid.T, since time.Time) {
			status := rapid.SampledFrom(statuses).Draw(t, "status")
			if status != http.StatusAccepted {
				lose(since)
			}
			if !h.enabled() {
				return
			}
			res, before := classify(egress.Response{Status: status}, now), h
			res.retryAfter = seconds(t, 100_000)
			h.record(res, since, now)
			if excused := res.throttled() || res.retryable && before.paused(now); excused && (h.failures != before.failures || !h.enabled()) {
				t.Fatalf("%d counted against the hook", status)
			}
			if h.enabled() && h.pausedUntil.Before(before.pausedUntil) {
				t.Fatalf("%d cut a pause short", status)
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"wait": func(t *rapid.T) { now = now.Add(seconds(t, 4000)) },
			"hint": func(t *rapid.T) { conclude(t, now.Add(-seconds(t, 21))) },
			"drop": func(t *rapid.T) {
				since := now.Add(-seconds(t, 21))
				lose(since)
				if !h.catchUpCovers(since) {
					h.planCatchUp(since, now.Add(gather))
				}
			},
			"catch up": func(t *rapid.T) {
				if since := h.missedSince; !since.IsZero() && !h.catchUpAt.After(now) && !h.paused(now) {
					h.missedSince, h.catchUpAt, lost = time.Time{}, time.Time{}, time.Time{}
					conclude(t, since)
				}
			},
			"disable": func(*rapid.T) { h.disable(byOwner, now) },
			"enable":  func(*rapid.T) { h.enable(now) },
			"": func(t *rapid.T) {
				switch {
				case !h.enabled() && !h.missedSince.IsZero():
					t.Fatal("a disabled hook has a catch-up planned")
				case !h.enabled():
				case !lost.IsZero() && !h.catchUpCovers(lost):
					t.Fatalf("a hint from %v is lost, but the catch-up is from %v", lost, h.missedSince)
				case !h.missedSince.IsZero() && h.catchUpAt.IsZero():
					t.Fatal("a debt has no time for its catch-up")
				case h.catchUpAt.Sub(now) > time.Hour, h.pausedUntil.Sub(now) > time.Hour:
					t.Fatal("the hook waits for more than an hour")
				}
			},
		})
	})
}
