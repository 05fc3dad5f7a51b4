package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/client/guard"
	"github.com/switchboard/switchboard/internal/client/remote"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/wire"
)

// exitForGood is EX_DATAERR of sysexits.h: the input is at fault.
const exitForGood = 65

var (
	errTimeout = errors.New("timed out")
	errUnread  = errors.New("the worker could not read the payload")
)

// result is what the loop needs to know of a finished attempt.
type result struct {
	verdict verdict
	probe   bool
	// err is set if the worker can't go on.
	err error
}

// ending is how to close an attempt.
type ending struct {
	result
	// verb is empty if the server would take no report.
	verb    string
	summary string
	forGood bool
}

// attempt sees one claimed todo through. If stop ends first, it releases it.
func (w *Worker) attempt(stop context.Context, claim wire.Next) result {
	l := &lease{
		LeaseRef: wire.LeaseRef{TodoRef: wire.TodoRef{ID: claim.Todo.ID}, LeaseToken: claim.LeaseToken}, server: w.Server, log: w.Log.With("todo", claim.Todo.ID),
		length: w.Lease, ends: time.Now().Add(w.Lease), deadlines: make(chan time.Time, 1),
	}
	l.log.Info("claimed", "queue", claim.Todo.Queue, "attempt", claim.Todo.Attempt, "title", text.Line(claim.Todo.Title, 120))
	var output tail
	exit, why := w.execute(stop, l, claim, &output)
	if exit.Ended && errors.Is(why, errLapsing) {
		l.logLapsing()
	}
	end := classify(w.Timeout, exit, why)
	end.summary = text.Cut(end.summary, wire.MaxSummary)

	err := why
	if end.verb != "" {
		err = l.close(stop, end, output.result(exit))
	}
	switch {
	case err == nil:
		return end.result
	case fault.Is(err, fault.Conflict), fault.Is(err, fault.NotFound):
		l.log.Warn("the todo is no longer ours", "error", err)
	case remote.Passing(err):
		l.log.Warn("can't report; the todo comes back when its lease lapses", "error", err)
	default:
		if end.verb != "" { // an earlier error may be the one that the worker exits with
			l.log.Error("the report was refused; the todo comes back when its lease lapses", "verb", end.verb, "error", err)
		}
		end.err = cmp.Or(end.err, err)
	}
	return end.result
}

// execute runs the command while it keeps the lease. If the command was ended,
// or never started, why says what for.
func (w *Worker) execute(stop context.Context, l *lease, claim wire.Next, output *tail) (_ guard.Exit, why error) {
	timed, cancel := context.WithTimeoutCause(stop, w.Timeout, errTimeout)
	defer cancel()
	ctx, end := context.WithCancelCause(timed)
	kept := make(chan struct{})
	go func() {
		end(l.keep(ctx))
		if errors.Is(context.Cause(ctx), errLapsing) {
			l.logLapsing()
		}
		close(l.deadlines)
		close(kept)
	}()
	defer func() { end(nil); <-kept }()

	input, err := w.input(ctx, claim)
	if ctx.Err() != nil {
		return guard.Exit{Code: -1, Ended: true}, context.Cause(ctx)
	} else if err != nil {
		return guard.Exit{Code: -1, Ended: true}, fmt.Errorf("%w of %s: %w", errUnread, claim.Todo.ID, err)
	}
	plan, err := w.confiner.Plan()
	if err != nil {
		return guard.Exit{Code: -1, Unstarted: unconfinable(err).Error()}, nil
	}
	restoreModes := plan.KeepModes()
	defer restoreModes()
	exit := guard.Command{
		Args: w.Command, Env: environment(claim.Todo.ID), Deadlines: l.deadlines, Notice: l.notice(), Confine: plan,
		Stdin: strings.NewReader(input), Stdout: output.through(w.Stdout), Stderr: output.through(w.Stderr),
	}.Run(w.GuardEntry...)
	return exit, cmp.Or(context.Cause(ctx), errLapsing) // the guard needs no word from us to end it
}

// classify decides what to report for a command that has ended.
func classify(timeout time.Duration, exit guard.Exit, why error) ending {
	switch {
	case exit.Unstarted != "":
		// The next todo would fare no better. The reason stays here, since it may name a path.
		return ending{verb: "release", summary: "the worker could not start its command",
			result: result{err: fmt.Errorf("can't start the command: %s", exit.Unstarted)}}
	case !exit.Ended && exit.Code == 0:
		return ending{verb: "complete", summary: exit.Summary, result: result{verdict: healthy}}
	case !exit.Ended && exit.Code == exitForGood:
		return ending{verb: "fail", summary: cmp.Or(exit.Summary, exit.Status), forGood: true}
	case !exit.Ended:
		return ending{verb: "fail", summary: cmp.Or(exit.Summary, exit.Status), result: result{verdict: broken}}
	case errors.Is(why, errUnread) && !fault.Is(why, fault.Conflict): // a damaged payload has made a dead letter, and stops no worker
		return ending{verb: "release", summary: errUnread.Error(), result: result{err: why}}
	case errors.Is(why, errTimeout):
		return ending{verb: "fail", summary: joined("timed out after "+timeout.String(), exit.Summary), result: result{verdict: broken}}
	case errors.Is(why, errStopping), errors.Is(why, errLapsing):
		return ending{verb: "release", summary: joined(why.Error(), exit.Summary)}
	case fault.Is(why, fault.Conflict):
		// This is refused too, but a canceled run keeps its subject until the server has a report from it.
		return ending{verb: "release"}
	}
	return ending{}
}

func joined(ours, theirs string) string {
	if theirs == "" {
		return ours
	}
	return ours + ": " + theirs
}

// close ends the attempt on the server. The token makes it safe to repeat, so
// it keeps trying for as long as the lease may last.
func (l *lease) close(stop context.Context, end ending, result []byte) error {
	report := wire.Report{Summary: end.summary}
	done := wire.CompleteInput{LeaseRef: l.LeaseRef, Report: report, Result: result}
	var in any = done
	said := "completed"
	switch end.verb {
	case "fail":
		in, said = wire.FailInput{CompleteInput: done, Retry: new(!end.forGood)}, "failed"
	case "release":
		in, said = wire.ReleaseInput{LeaseRef: l.LeaseRef, Report: report}, "released"
	}
	ctx, cancel := outlast(stop, max(time.Until(l.ends), lastWords))
	defer cancel()
	var todo wire.Todo
	if err := ask(ctx, l.server, end.verb, in, &todo); err != nil {
		return err
	}
	var facts []any
	if end.summary != "" {
		facts = append(facts, "summary", text.Line(end.summary, 200))
	}
	if todo.DeadLetter {
		facts = append(facts, "dead_letter", true)
	} else if !todo.NextRetryAt.IsZero() {
		facts = append(facts, "next_retry_at", todo.NextRetryAt)
	}
	l.log.Info(said, facts...)
	return nil
}
