package worker

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/switchboard/switchboard/internal/client/guard"
	"github.com/switchboard/switchboard/internal/platform/backoff"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/wire"
)

// These are from sysexits.h: the input is at fault, and try again later.
const (
	exitForGood = 65
	exitLater   = 75
)

const firstDelay, longestUnaskedDelay = 5 * time.Minute, time.Hour

var (
	errTimeout = errors.New("timed out")
	errUnready = errors.New("the server did not answer in time for the command to start")
	errUnread  = errors.New("the worker could not read the payload")
)

// ran is what came of a run, be it a command's or an agent's.
type ran struct {
	guard.Exit
	report
}

// ending is how to close an attempt.
type ending struct {
	outcome
	report
	// verb is empty if the server would take no report.
	verb    string
	forGood bool
}

// classify decides what to report. If the run was ended, or never started, why says what for.
func (w *Worker) classify(r ran, why error, prior []wire.Attempt) ending {
	end := ending{report: r.report}
	end.delay = 0
	switch {
	case r.Unstarted != "":
		// The next todo would fare no better. The reason stays here, since it may name a path.
		end.verb, end.Summary, end.err = "release", "the worker could not start its command", fmt.Errorf("can't start the command: %s", r.Unstarted)
	case !r.Ended && r.Code == 0:
		end.verb, end.verdict = "complete", healthy
	case !r.Ended && r.Code == exitLater:
		// A todo that is put off again and again says nothing of how the others will fare.
		again := releasesInARow(prior)
		end.verb, end.delay = "release", cmp.Or(r.delay, backoff.After(again+1, firstDelay, longestUnaskedDelay))
		if again == 0 {
			end.verdict = limited
		}
	case !r.Ended && r.Code == exitForGood:
		end.verb, end.Summary, end.forGood = "fail", cmp.Or(end.Summary, r.Status), true
	case !r.Ended:
		end.verb, end.Summary, end.verdict = "fail", cmp.Or(end.Summary, r.Status), broken
	case errors.Is(why, errUnread) && !fault.Is(why, fault.Conflict): // a damaged payload has made a dead letter, and stops no worker
		end.verb, end.Summary, end.err = "release", errUnread.Error(), why
	case errors.Is(why, errTimeout):
		end.verb, end.Summary, end.verdict = "fail", "timed out after "+w.Timeout.String()+text.Prefixed(": ", end.Summary), broken
	case errors.Is(why, errStopping), errors.Is(why, errSuspended), errors.Is(why, errUnready):
		end.verb, end.Summary = "release", why.Error()+text.Prefixed(": ", end.Summary)
	case fault.Is(why, fault.Conflict):
		// This is refused too, but a canceled run keeps its subject until the server has a report from it.
		end.verb = "release"
	}
	return end
}

func releasesInARow(prior []wire.Attempt) (n int) {
	for _, a := range slices.Backward(prior) {
		if a.Outcome != wire.Released {
			break
		}
		n++
	}
	return n
}
