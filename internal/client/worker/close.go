package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"strconv"
	"time"

	"github.com/switchboard/switchboard/internal/client/remote"
	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/wire"
)

// mostUnheeded is how many tries of a report may fail while heartbeats are answered, which
// takes a minute or more. Then the fault is the report's, as when a proxy dislikes its text.
const mostUnheeded = 40

// close ends the attempt on the server. The token makes it safe to repeat, so
// it keeps trying through any outage, until the worker is stopped.
func (l *lease) close(stop context.Context, end ending) error {
	end.Summary, end.Usage = text.Cut(end.Summary, wire.MaxSummary), cmp.Or(end.Usage, l.usage.Load())
	ctx, cancel := linger(stop)
	defer cancel()
	todo, err := l.report(ctx, end)
	if remote.Passing(err) && ctx.Err() == nil {
		l.log.Warn("the report does not get through, though heartbeats do; sending the outcome without its texts", "error", err)
		end.Summary, end.Artifact, end.result = "the worker's report did not get through", "", nil
		todo, err = l.report(ctx, end)
	}
	if err == nil {
		l.logClosed(end, todo)
	}
	return err
}

func (l *lease) report(ctx context.Context, end ending) (todo wire.Todo, _ error) {
	done := wire.CompleteInput{LeaseRef: l.LeaseRef, Report: end.Report, Result: end.result}
	var in any = done
	switch end.verb {
	case "fail":
		in = wire.FailInput{CompleteInput: done, Retry: new(!end.forGood)}
	case "release":
		in = wire.ReleaseInput{LeaseRef: l.LeaseRef, Report: end.Report, DelaySeconds: int(end.delay / time.Second)}
	}
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	unheeded, warned := 0, false
	err := persist(ctx, longestRetry/4, func() error {
		try, cancel := context.WithTimeout(ctx, answerTime)
		defer cancel()
		raw, err := l.server.Call(try, end.verb, in)
		if err == nil {
			return json.Unmarshal(raw, &todo)
		}
		if remote.Passing(err) && !warned {
			l.log.Warn("can't report yet; trying again until the server answers", "verb", end.verb, "error", err)
		}
		unheeded, warned = unheeded+1, true
		if l.cutOff.Load() {
			unheeded = 0
		} else if unheeded >= mostUnheeded {
			giveUp()
		}
		return err
	})
	return todo, err
}

func (l *lease) logClosed(end ending, todo wire.Todo) {
	said := map[string]string{"complete": "completed", "fail": "failed", "release": "released"}[end.verb]
	var facts []any
	if end.Summary != "" {
		facts = append(facts, "summary", text.Line(end.Summary, 200))
	}
	if todo.DeadLetter {
		facts = append(facts, "dead_letter", true)
	} else if !todo.NextRetryAt.IsZero() {
		facts = append(facts, "next_retry_at", todo.NextRetryAt)
	}
	if end.delay > 0 {
		said, facts = "postponed", append(facts, "for", end.delay)
	}
	if end.Usage != nil && end.Usage.CostUSD != nil {
		facts = append(facts, "cost_usd", strconv.FormatFloat(*end.Usage.CostUSD, 'f', 4, 64))
	}
	l.log.Info(said, facts...)
}
