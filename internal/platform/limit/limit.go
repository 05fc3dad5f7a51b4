// Package limit bounds how often each of many callers may act, and how many at once.
package limit

import (
	"maps"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/switchboard/switchboard/internal/platform/fault"
)

// burstSeconds is how many seconds' worth of calls may come at once.
const burstSeconds = 10

// Rate gives each key its own token bucket, on this replica.
type Rate struct {
	perSecond int
	setting   string

	mu      sync.Mutex
	buckets map[string]*rate.Limiter
	tidyAt  int
}

// New allows each key perSecond calls a second, or any number if that is 0.
// setting is what a refusal tells the operator to raise.
func New(perSecond int, setting string) *Rate {
	return &Rate{perSecond: perSecond, setting: setting, buckets: map[string]*rate.Limiter{}}
}

// Take counts one call, or returns a rate_limited fault.
func (r *Rate) Take(key string, now time.Time) error {
	if r.perSecond == 0 {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	bucket := r.buckets[key]
	if bucket == nil {
		r.tidy(now)
		bucket = rate.NewLimiter(rate.Limit(r.perSecond), r.perSecond*burstSeconds)
		r.buckets[key] = bucket
	}
	if bucket.AllowN(now, 1) {
		return nil
	}
	err := fault.New(fault.RateLimited, "more than %d a second; slow down, or have the operator raise %s", r.perSecond, r.setting)
	err.RetryAfter = time.Second
	return err
}

// tidy forgets full buckets, which are as good as new, each time the map has doubled.
func (r *Rate) tidy(now time.Time) {
	if len(r.buckets) < r.tidyAt {
		return
	}
	maps.DeleteFunc(r.buckets, func(_ string, b *rate.Limiter) bool { return b.TokensAt(now) >= float64(b.Burst()) })
	r.tidyAt = 2*len(r.buckets) + 64
}
