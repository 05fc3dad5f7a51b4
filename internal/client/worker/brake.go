package worker

import (
	"time"

	"github.com/switchboard/switchboard/internal/platform/backoff"
)

const (
	firstRest, longestRest = 5 * time.Second, 10 * time.Minute
	// tolerated is how many failures in a row may be chance.
	tolerated = 2
)

// verdict is what a run says about the command's health.
type verdict int

const (
	// unknown is for a run that was cut short, or whose todo was at fault.
	unknown verdict = iota
	healthy
	broken
	// limited is for a todo that was postponed for the first time.
	limited
)

// brake keeps a command that always fails, as with an expired model key, from
// using up every todo's attempts. While it is on, a todo that has failed, or has only
// one attempt, runs as a probe: one at a time, with rests between. Others are not held back.
// While runs are being postponed, as at a rate limit, every run is a probe, with no rest.
type brake struct {
	failures, failedProbes int
	postponed              int
	until                  time.Time
	probing                bool
}

func (b *brake) on() bool { return b.failures > tolerated }

// limited takes two todos, since one may have a reason of its own.
func (b *brake) limited() bool { return b.postponed > 1 }

// sparing reports whether it is no time for a probe, so that only untried todos may run.
func (b *brake) sparing() bool { return b.on() && (b.probing || time.Now().Before(b.until)) }

// start notes a new run, and reports whether it is a probe. untried is set if the claim asked for such a todo.
func (b *brake) start(untried bool) (probe bool) {
	probe = b.on() && !untried || b.limited()
	b.probing = b.probing || probe
	return probe
}

// finish notes the end of a run, and returns the rest that begins with it, if any.
func (b *brake) finish(v verdict, probe bool) (rest time.Duration) {
	probe = probe && b.probing // unless a success has come in between
	if probe {
		b.probing = false
	}
	switch v {
	case healthy:
		*b = brake{}
	case limited:
		b.postponed++
	case broken:
		probe, b.postponed = probe && b.on(), 0
		// Untried todos, and runs that were under way when the brake came on, don't make the rest longer.
		b.failures++
		if probe {
			b.failedProbes++
		} else if b.failures != tolerated+1 {
			return 0
		}
		rest = backoff.After(b.failedProbes+1, firstRest, longestRest)
		b.until = time.Now().Add(rest)
	}
	return rest
}
