//go:build unix

package guard

import (
	"encoding/gob"
	"encoding/json"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/switchboard/switchboard/internal/client/confine"
)

// name is the guard process's argv[0]: how it knows what it is, and what ps shows.
const name = "switchboard-guard"

// The guard's pipes, beside the three that it hands to the command.
const (
	ordersFD = 3 + iota
	reportsFD
)

// order goes from the worker to the guard. The first is empty, the second has the command, and
// the rest have only a Deadline. The pipe's end means "end it now". They are not JSON,
// which would change a path or a variable that is not UTF-8.
type order struct {
	Deadline  time.Time
	Args, Env []string
	Dir       string
	Notice    time.Duration
	Confine   confine.Plan
	// Trial asks only whether Confine can be carried out.
	Trial bool
}

// report goes back: one when the command has started, and one when it is gone.
type report struct {
	PID  int
	Exit *Exit
}

// Is reports whether this process is a guard.
func Is() bool { return os.Args[0] == name }

// Main is the guard process.
func Main() {
	// Only the worker says when to end. Ignoring the signals would pass on to the command.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	syscall.CloseOnExec(ordersFD)
	syscall.CloseOnExec(reportsFD)
	orders, reports := gob.NewDecoder(os.NewFile(ordersFD, "orders")), json.NewEncoder(os.NewFile(reportsFD, "reports"))

	// The first use of a process, like the first order, is slow, and nobody waits yet.
	if self, err := os.FindProcess(os.Getpid()); err == nil {
		_ = self.Release()
	}
	var o order
	if orders.Decode(&order{}) != nil || orders.Decode(&o) != nil {
		return
	}
	// If a report can't be written, the worker is dead and needs none.
	exit := o.carryOut(orders, func(pid int) { _ = reports.Encode(report{PID: pid}) })
	_ = reports.Encode(report{Exit: &exit})
}

func (o order) carryOut(more *gob.Decoder, started func(pid int)) Exit {
	if o.Trial {
		if err := o.Confine.Try(); err != nil {
			return unstarted(err)
		}
		return Exit{}
	}
	if o.Dir != "" {
		if err := os.Chdir(o.Dir); err != nil {
			return unstarted(err)
		}
	}
	deadlines := make(chan time.Time, 1)
	pass := func(o order) { deadlines <- time.Now().Add(time.Until(o.Deadline)) } // which adds the monotonic clock
	pass(o)
	go func() {
		for next := (order{}); more.Decode(&next) == nil; {
			pass(next)
		}
		close(deadlines)
	}()
	return Command{
		Args: o.Args, Env: o.Env, Dir: o.Dir, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Deadlines: deadlines, Notice: o.Notice, Confine: o.Confine,
	}.supervise(started)
}
