package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/switchboard/switchboard/internal/client/guard"
	"github.com/switchboard/switchboard/internal/client/output"
)

// pruneEvery is how often a worker looks for workspaces that are no longer used.
const pruneEvery = 6 * time.Hour

// prepare finds out what it can before any todo is at stake.
func (w *Worker) prepare(signals <-chan os.Signal) error {
	if err := guard.Check(w.Command[0]); err != nil {
		return fmt.Errorf("the command can't be run: %w", err)
	}
	if w.Workspaces != nil { // the program is found from here, and not from a folder that a run has filled
		path, err := exec.LookPath(w.Command[0])
		if err == nil {
			w.Command[0], err = filepath.Abs(path)
		}
		if err != nil {
			return err
		}
	}
	w.secrets = output.SecretsIn(os.Environ())
	if err := w.confine(); err != nil || w.Agent == nil {
		return err
	}
	return w.probe(signals)
}

// probe starts the agent once, with no todo.
func (w *Worker) probe(signals <-chan os.Signal) error {
	folder, err := w.Workspaces.Open("start", "")
	if err != nil {
		return err
	}
	defer folder.Close()
	ctx, stop := context.WithCancelCause(context.Background())
	defer stop(nil)
	go func() {
		select {
		case <-signals:
			stop(errStopping)
		case <-ctx.Done():
		}
	}()
	deadline := make(chan time.Time, 1)
	deadline <- time.Now().Add(time.Hour) // Probe has a shorter one of its own
	printed := w.capture(w.secrets, "")
	defer printed.flush()
	who, o := w.Agent.Probe(ctx, w.process(guard.Command{
		Args: w.Command, Env: w.environment(), Dir: folder.Path, Deadlines: deadline, Notice: lastWords,
	}), printed.stderr, w.secrets.Mask)
	switch {
	case ctx.Err() != nil:
		return errStopping
	case o.Trouble != "":
		return errors.New("the agent can't be started: " + cmp.Or(o.Exit.Unstarted, o.Trouble))
	case who.Tested:
		w.Log.Info("the agent asks before it changes a file, runs a command or fetches a URL", "agent", who.Name, "version", who.Version, "allowed", w.Agent.Allow)
	default:
		w.Log.Warn("this agent is not a tested one, so the worker can't promise that it asks before it acts, or that it loads no settings from its workspace",
			"agent", who.Name, "version", who.Version, "allowed", w.Agent.Allow)
	}
	return nil
}

// pruneWorkspaces goes on until ctx ends.
func (w *Worker) pruneWorkspaces(ctx context.Context) {
	for {
		if err := w.Workspaces.Prune(time.Now()); err != nil {
			w.Log.Warn("can't remove every unused workspace", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pruneEvery):
		}
	}
}
