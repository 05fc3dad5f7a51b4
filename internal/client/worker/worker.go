// Package worker is the consumer's side of the queue: it claims todos, runs a
// command for each, and reports how it went.
package worker

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/switchboard/switchboard/internal/client/confine"
	"github.com/switchboard/switchboard/internal/client/guard"
	"github.com/switchboard/switchboard/internal/platform/text"
)

// Worker runs a command for each todo of one endpoint.
type Worker struct {
	Server  Server
	Command []string
	// GuardEntry is the arguments that lead this program to guard.Main.
	GuardEntry []string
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

	Stdout, Stderr io.Writer
	Log            *slog.Logger

	confiner *confine.Confiner
}

// Run works until a signal, an error that waiting can't mend, or the end of a
// drain. The first signal stops the claims; the second ends the commands.
func (w *Worker) Run(signals <-chan os.Signal) error {
	if err := guard.Check(w.Command[0]); err != nil {
		return fmt.Errorf("nothing was claimed, since the command can't be run: %w", err)
	}
	if err := w.confine(); err != nil {
		return fmt.Errorf("nothing was claimed, since %w", err)
	}
	l := &loop{Worker: w, signals: signals, wanted: true, answers: make(chan answer), results: make(chan result)}
	l.runs, l.abort = context.WithCancelCause(context.Background())
	defer l.abort(nil)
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
