package worker

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/client/agent"
	"github.com/switchboard/switchboard/internal/client/guard"
	"github.com/switchboard/switchboard/internal/client/runtools"
	"github.com/switchboard/switchboard/internal/client/workspace"
	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/wire"
)

// run starts the command in its folder, and returns once it is gone. If it was ended, or never started, why says what for.
func (a *attempt) run(ctx context.Context) (r ran, why error) {
	stdin, err := a.ready(ctx)
	if err != nil {
		return ran{Exit: guard.Exit{Code: -1, Ended: true}}, err
	}
	defer stdin.Close()
	ctx, cancel := context.WithTimeoutCause(ctx, a.Timeout, errTimeout)
	defer cancel()
	c := guard.Command{
		Args: a.Command, Env: append(a.environment(), "SWITCHBOARD_TODO_ID="+a.claim.Todo.ID, runtools.URLVariable+"="+a.toolsURL),
		Deadlines: a.lease.deadlines, Notice: a.lease.notice(), Stdin: stdin, Stdout: a.printed.stdout, Stderr: a.printed.stderr, Standby: a.standby,
	}
	var folder *workspace.Folder
	if a.Workspaces != nil {
		if folder, err = a.Workspaces.Open(cmp.Or(a.claim.Todo.Subject, a.claim.Todo.ID), a.claim.SubjectKey); err != nil {
			return ran{Exit: guard.Exit{Code: -1, Unstarted: "its workspace: " + err.Error()}}, nil
		}
		defer folder.Close()
		c.Dir = folder.Path
	}
	if a.Agent != nil {
		r = a.runAgent(ctx, c, folder)
	} else {
		r = a.runCommand(ctx, c)
	}
	if r.Overdue { // the guard needs no word from us to end it
		a.lease.log.Warn("the command was ended", "reason", errSuspended)
	}
	return r, cmp.Or(context.Cause(ctx), errSuspended)
}

// ready waits until the lease is known to hold, and returns the command's input. An outage
// meanwhile is no fault of the command, and takes nothing from its time.
func (a *attempt) ready(ctx context.Context) (io.ReadCloser, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, max(a.Timeout, a.Lease), errUnready)
	defer cancel()
	select {
	case <-a.lease.held:
	case <-ctx.Done():
	}
	if ctx.Err() != nil { // also if the lease holds, as for a todo that came while the worker was stopping
		return nil, context.Cause(ctx)
	}
	if a.Agent != nil { // it gets the brief in its prompt
		return io.NopCloser(nil), nil
	}
	stdin, err := a.input(ctx, a.claim)
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), fmt.Errorf("%w of %s: %w", errUnread, a.claim.Todo.ID, err))
	}
	return stdin, nil
}

func (a *attempt) runCommand(ctx context.Context, c guard.Command) (r ran) {
	var err error
	r.Exit = a.start(ctx, c)
	if r.report, err = parseReport(r.ReportFile, a.printed.secrets.Mask); err != nil {
		fmt.Fprintln(a.printed.stderr, "switchboard: not all of the report file could be used:", text.Line(strings.ReplaceAll(err.Error(), "\n", ". "), 1000))
	}
	r.Summary = cmp.Or(r.Summary, a.printed.secrets.Mask(r.SummaryFile))
	return r
}

// exits is the exit status that stands for each outcome of finish.
var exits = map[string]int{runtools.Done: 0, runtools.Failed: 1, runtools.Later: exitLater}

// runAgent words what came of an agent's run as a command's exit, so that one set of rules ends both.
func (a *attempt) runAgent(ctx context.Context, c guard.Command, folder *workspace.Folder) (r ran) {
	o := a.Agent.Run(ctx, agent.Job{
		Process: a.process(c), Claim: a.claim, Folder: folder, Log: a.printed.stdout, Mask: a.printed.secrets.Mask,
		ToolsURL: a.toolsURL, Finished: func() bool { return a.tools.Finished() != nil },
		Used: func(u wire.Usage) {
			if u.Possible() {
				a.lease.usage.Store(&u)
			}
		},
	})
	switch finish := a.tools.Finished(); {
	case finish != nil:
		r.Code, r.Summary, r.Artifact, r.delay = exits[finish.Outcome], finish.Summary, finish.Artifact, delayOf(finish.DelaySeconds)
	case o.Trouble == "" || o.Exit.Unstarted != "" || o.Exit.Overdue || ctx.Err() != nil:
		r.Exit = guard.Exit{Code: -1, Ended: true, Overdue: o.Exit.Overdue, Unstarted: o.Exit.Unstarted}
	case o.Limited:
		r.Code, r.Summary = exitLater, o.Trouble
		if wait := time.Until(o.Until); wait > 0 {
			r.delay = min(wait+time.Second, longestDelay)
		}
	default:
		r.Code, r.Summary = 1, o.Trouble
	}
	return r
}

func (w *Worker) process(c guard.Command) agent.Process {
	return func(ctx context.Context, stdin io.Reader, stdout, stderr io.Writer) guard.Exit {
		c.Stdin, c.Stdout, c.Stderr = stdin, stdout, stderr
		return w.start(ctx, c)
	}
}

// start runs a command confined and under a guard, and ends it when ctx ends.
func (w *Worker) start(ctx context.Context, c guard.Command) guard.Exit {
	plan, err := w.confiner.Plan(c.Dir)
	if err != nil {
		return guard.Exit{Code: -1, Unstarted: unconfinable(err).Error()}
	}
	restoreModes := plan.KeepModes()
	defer restoreModes()
	c.Confine = plan
	return c.Run(ctx)
}
