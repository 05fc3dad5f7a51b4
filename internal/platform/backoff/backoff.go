// Package backoff says how long to wait before trying again.
package backoff

import (
	"math/rand/v2"
	"time"
)

// After returns the wait after so many failures in a row. It is first after one
// failure, and doubles with each further one, up to longest.
func After(failures int, first, longest time.Duration) time.Duration {
	doublings := min(max(failures-1, 0), 16) // more could overflow
	return min(first<<doublings, longest)
}

// Jitter is between half of d and d. It keeps a thousand clients from coming
// back to a server in step.
func Jitter(d time.Duration) time.Duration { return d/2 + rand.N(d/2) }
