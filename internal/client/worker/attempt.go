package worker

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/switchboard/switchboard/internal/client/guard"
	"github.com/switchboard/switchboard/internal/client/output"
	"github.com/switchboard/switchboard/internal/client/remote"
	"github.com/switchboard/switchboard/internal/client/runtools"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/wire"
)

// outcome is what the loop needs to know of a finished attempt.
type outcome struct {
	verdict verdict
	probe   bool
	// err is set if the worker can't go on.
	err error
}

// attempt is one claimed todo on its way through the worker.
type attempt struct {
	*Worker
	claim wire.Next
	lease *lease
	tools *runtools.Run
	// toolsURL is where the command finds its tools.
	toolsURL string
	printed  *printed
	standby  *guard.Standby
}

// attempt sees one claimed todo through. If stop ends first, it releases it.
func (w *Worker) attempt(stop context.Context, got answer) outcome {
	claim, id := got.Next, got.Todo.ID
	l := w.lease(claim)
	l.log.Info("claimed", "queue", claim.Todo.Queue, "attempt", claim.Todo.Attempt, "title", text.Line(claim.Todo.Title, 120))
	a := &attempt{Worker: w, claim: claim, lease: l, standby: got.standby, tools: &runtools.Run{TodoID: id, LeaseToken: claim.LeaseToken, CanFinish: w.Agent != nil, Verbs: w.Server.Verbs, Call: w.Server.Call}}
	url, secret, removeTools := w.tools.Add(a.tools)
	prefix := ""
	if w.Concurrency > 1 {
		prefix = id + " | "
	}
	secrets := append(output.Secrets{[]byte(secret)}, w.secrets...)
	a.toolsURL, a.tools.Mask, a.printed = url, secrets.Mask, w.capture(secrets, prefix)

	// The heartbeats go on until the report is in, however long the server is away.
	ctx, lose := context.WithCancelCause(stop)
	beating, reported := context.WithCancel(context.Background())
	var beats sync.WaitGroup
	defer beats.Wait()
	defer reported()
	beats.Go(func() { lose(l.keep(beating, got.sent)) })

	r, why := a.execute(ctx)
	removeTools()
	end := w.classify(r, why, claim.PriorAttempts)
	// The log comes first, so that it is whole when the todo has ended. But the report must not wait long for it.
	logErr := a.finishLog(stop, min(lastWords, w.Lease/8))
	err := why
	if end.verb != "" {
		err = l.close(stop, end)
	}
	reported()
	if remote.Passing(logErr) && !remote.Passing(err) {
		logErr = a.finishLog(stop, answerTime)
	}
	if logErr != nil && end.verb != "" {
		l.log.Warn("the end of the log could not be stored", "error", logErr)
	}
	switch {
	case err == nil:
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
	return end.outcome
}

// execute does the run while it sends the log. If the run was ended, or never started, why says what for.
func (a *attempt) execute(ctx context.Context) (r ran, why error) {
	running, over := context.WithCancel(context.Background())
	var beside sync.WaitGroup
	beside.Go(func() { a.lease.follow(running, &a.printed.log) })
	r, why = a.run(ctx)
	over()
	beside.Wait()
	a.printed.flush()
	if a.Agent == nil && r.result == nil {
		r.result = a.printed.result(r.Code)
	}
	return r, why
}

func (a *attempt) finishLog(stop context.Context, patience time.Duration) error {
	ctx, cancel := outlast(stop, patience)
	defer cancel()
	return a.lease.sendLog(ctx, &a.printed.log, true)
}
