package remote

import (
	"math/rand/v2"
	"time"
)

// Doubled is first, doubled so many times, up to longest.
func Doubled(first, longest time.Duration, times int) time.Duration {
	return min(first<<min(times, 16), longest)
}

// Jitter is between half of d and d. It keeps a thousand clients from coming
// back to a server in step.
func Jitter(d time.Duration) time.Duration { return d/2 + rand.N(d/2) }
