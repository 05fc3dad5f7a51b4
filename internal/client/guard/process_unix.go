//go:build unix

package guard

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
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

// order goes from the worker to the guard. The pipe's end means "end it now".
type order struct {
	Deadline time.Time
	Notice   time.Duration
	Confine  confine.Plan
	// Trial asks only whether Confine can be carried out.
	Trial bool
}

// report goes back: one when the command has started, and one when it is gone.
type report struct {
	PID  int
	Exit *Exit
}

// run starts a guard process, which is this program again.
func (c Command) run(entry []string) Exit { return c.underGuard(entry, false) }

// Try reports whether a guard can confine the command, which it does not start.
func (c Command) Try(entry ...string) error {
	once := make(chan time.Time, 1)
	once <- time.Now()
	close(once)
	c.Deadlines = once
	if exit := c.underGuard(entry, true); exit.Code != 0 {
		return errors.New(cmp.Or(exit.Unstarted, exit.Status))
	}
	return nil
}

func (c Command) underGuard(entry []string, trial bool) Exit {
	self, err := executable()
	if err != nil {
		return unstarted(err)
	}
	theirOrders, orders, err := os.Pipe()
	if err != nil {
		return unstarted(err)
	}
	defer orders.Close()
	reports, theirReports, err := os.Pipe()
	if err != nil {
		return unstarted(errors.Join(err, theirOrders.Close()))
	}
	defer reports.Close()

	c.Args = append(append([]string{self}, entry...), c.Args...)
	guard := c.cmd()
	guard.Args[0] = name
	guard.ExtraFiles = []*os.File{theirOrders, theirReports}
	// In a session of its own, it is spared by Ctrl-C and by a kill of the worker's group.
	guard.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	c.Confine.Prepare(guard.SysProcAttr)
	err = guard.Start()
	_, _ = theirOrders.Close(), theirReports.Close()
	if err != nil {
		return unstarted(err)
	}
	go func() {
		for deadline := range c.Deadlines {
			_ = json.NewEncoder(orders).Encode(order{deadline, c.Notice, c.Confine, trial}) // fails only once the guard is gone
		}
		_ = orders.Close()
	}()
	exit := awaitReport(reports)
	_ = guard.Wait() // for the output; the report has the rest
	return exit
}

func awaitReport(reports io.Reader) Exit {
	var r report
	for decoder := json.NewDecoder(reports); decoder.Decode(&r) == nil; {
		if r.Exit != nil {
			return *r.Exit
		}
	}
	signalGroup(r.PID, syscall.SIGKILL)
	return Exit{Code: -1, Status: "its guard process was killed"}
}

// Is reports whether this process is a guard.
func Is() bool { return os.Args[0] == name }

// Main is the guard process.
func Main(args []string) error {
	// Only the worker says when to end. Ignoring the signals would pass on to the command.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	syscall.CloseOnExec(ordersFD)
	syscall.CloseOnExec(reportsFD)
	orders, reports := json.NewDecoder(os.NewFile(ordersFD, "orders")), json.NewEncoder(os.NewFile(reportsFD, "reports"))

	var o order
	deadlines := make(chan time.Time, 1)
	err := orders.Decode(&o)
	if o.Trial {
		var exit Exit
		if err := o.Confine.Try(); err != nil {
			exit = unstarted(err)
		}
		return reports.Encode(report{Exit: &exit})
	}
	c := Command{Args: args, Env: os.Environ(), Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Deadlines: deadlines, Notice: o.Notice, Confine: o.Confine}
	o.Confine = confine.Plan{} // or else the next order would be decoded into the plan that is in use
	go func() {
		for ; err == nil; err = orders.Decode(&o) {
			deadlines <- time.Now().Add(time.Until(o.Deadline)) // which adds the monotonic clock
		}
		close(deadlines)
	}()
	// If a report can't be written, the worker is dead and needs none.
	exit := c.supervise(func(pid int) { _ = reports.Encode(report{PID: pid}) })
	_ = reports.Encode(report{Exit: &exit})
	return nil
}
