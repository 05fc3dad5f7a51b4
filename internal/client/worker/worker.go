// Package worker is the consumer's side of the queue: it claims todos, runs a
// command for each, and reports how it went.
package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/switchboard/switchboard/internal/client/agent"
	"github.com/switchboard/switchboard/internal/client/output"
	"github.com/switchboard/switchboard/internal/client/runtools"
	"github.com/switchboard/switchboard/internal/client/workspace"

	"github.com/switchboard/switchboard/internal/client/confine"
	"github.com/switchboard/switchboard/internal/platform/text"
)

// Worker runs a command for each todo of one endpoint.
type Worker struct {
	Server  Server
	Command []string
	// Agent is set if the command speaks the Agent Client Protocol. It needs Workspaces.
	Agent *agent.Agent
	// Workspaces is nil if commands run in the worker's own folder.
	Workspaces *workspace.Folders
	// Hide is what commands are kept from, unless Unconfined is set.
	Hide       confine.Places
	Unconfined bool

	// Queues is empty for all of the endpoint's.
	Queues         []string
	Concurrency    int
	IgnorePresence bool
	// Timeout bounds one run, and Grace the wait for runs after a signal.
	Timeout, Grace time.Duration
	// Lease is in whole seconds.
	Lease time.Duration

	// Drain ends the worker once nothing is left to claim.
	Drain bool
	// Listener, if set, says when to look for work, in place of a waiting claim.
	Listener *Listener

	*Console

	confiner *confine.Confiner
	// mechanism is that of the confiner's plans.
	mechanism confine.Mechanism
	tools     *runtools.Server
	secrets   output.Secrets
}

// Run works until a signal, an error that waiting can't mend, or the end of a
// drain. The first signal stops the claims; the second ends the commands.
func (w *Worker) Run(signals <-chan os.Signal) error {
	w.Server = paced{w.Server, make(chan struct{}, partsAtOnce)}
	err := w.prepare(signals)
	if errors.Is(err, errStopping) {
		w.stopped = true
		return nil
	} else if err != nil {
		return fmt.Errorf("nothing was claimed, since %w", err)
	}
	if w.tools, err = runtools.Listen(); err != nil {
		return fmt.Errorf("nothing was claimed, since a run's tools need a port on 127.0.0.1: %w", err)
	}
	defer w.tools.Close()
	l := &loop{Worker: w, signals: signals, wanted: true, answers: make(chan answer), results: make(chan outcome)}
	l.runs, l.abort = context.WithCancelCause(context.Background())
	var pruning sync.WaitGroup
	defer pruning.Wait()
	defer l.abort(nil)
	if w.Workspaces != nil {
		pruning.Go(func() { w.pruneWorkspaces(l.runs) })
	}
	if w.Listener != nil {
		if err := w.Listener.start(w.Log); err != nil {
			return err
		}
		defer w.Listener.close()
		l.hooks = w.Listener.rung
	}
	return l.run()
}

func claimant() string {
	host, _ := os.Hostname() // the process id alone will do
	return fmt.Sprintf("work/%s/%d", text.Line(host, 150), os.Getpid())
}
