// Package agent drives a program that speaks the Agent Client Protocol through one
// run: its session, its prompt, its permissions, its transcript and its cost.
package agent

import (
	"context"
	"io"
	"time"

	"github.com/coder/acp-go-sdk"

	"github.com/switchboard/switchboard/internal/client/guard"
	"github.com/switchboard/switchboard/internal/client/workspace"
	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/wire"
)

// longestStart bounds the wait for an agent's first answer. npx may have to fetch it first.
const longestStart = 2 * time.Minute

// Agent is how to drive the agents of one worker.
type Agent struct {
	// Prompt is the owner's instructions.
	Prompt string
	// Allow is the kinds of permission request that are granted.
	Allow []acp.ToolKind
	// Idle is how long an agent may be silent.
	Idle time.Duration
	// Relay is the command that carries a run's tools over standard input and output.
	Relay []string

	// ways is what Probe found.
	ways ways
}

// Process runs the agent's program, and returns once nothing is left of it. It ends it when ctx ends.
type Process func(ctx context.Context, stdin io.Reader, stdout, stderr io.Writer) guard.Exit

// Job is one run.
type Job struct {
	Process Process
	Claim   wire.Next
	Folder  *workspace.Folder
	// ToolsURL is the run's MCP server, and Finished reports whether its finish has been called.
	ToolsURL string
	Finished func() bool
	// Log takes the transcript, and Used the run's total whenever that changes.
	Log  io.Writer
	Used func(wire.Usage)
	// Mask hides the secrets in a text.
	Mask func(string) string
}

// Outcome is how a run went, as far as the protocol shows. A call of finish counts for more.
type Outcome struct {
	Exit guard.Exit
	// Trouble says what went wrong, in words for a person. It is empty if the run was stopped from outside.
	Trouble string
	// Limited is set if that was a rate or usage limit, and Until if its end is known.
	Limited bool
	Until   time.Time
}

// Identity is what an agent says of itself.
type Identity struct {
	Name, Version string
	// Tested is set if the worker knows how to make this agent ask for permission.
	Tested bool
}

// Probe starts the agent, greets it and ends it, which costs nothing. If it can't be started, the Outcome says why.
func (a *Agent) Probe(ctx context.Context, process Process, log io.Writer, mask func(string) string) (Identity, Outcome) {
	r := a.begin(Job{Process: process, Log: log, Mask: mask}, min(a.Idle, longestStart))
	err := r.greet(ctx)
	o := r.end(ctx, err)
	a.ways = waysOf(r.info)
	return Identity{text.Line(r.info.Name, 100), text.Line(r.info.Version, 40), a.ways.tested}, o
}

// Run returns once the agent is gone. Call Probe first.
func (a *Agent) Run(ctx context.Context, job Job) Outcome {
	defer job.Folder.PutBack()
	if err := job.Folder.SetAside(a.ways.loadsAnyway); err != nil {
		return Outcome{Exit: guard.Exit{Code: -1}, Trouble: "the workspace has settings that the agent would load, and they can't be moved"}
	}
	r := a.begin(job, a.Idle)
	err := r.greet(ctx)
	if err == nil {
		err = r.work(ctx)
	}
	return r.end(ctx, err)
}
