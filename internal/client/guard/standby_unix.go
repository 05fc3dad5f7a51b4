//go:build unix

package guard

import (
	"cmp"
	"encoding/gob"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/switchboard/switchboard/internal/client/confine"
)

// Standby is a guard process that waits for its one command. Starting it takes far longer than
// all else, and it has looked at nothing yet: it confines by the plan that comes with the command.
type Standby struct {
	process   *exec.Cmd
	mechanism confine.Mechanism
	// mounts is from before the process got its copy of them.
	mounts mountWatch

	stdin          io.WriteCloser
	stdout, stderr outlet
	orderPipe      *os.File
	orders         *gob.Encoder
	reports        *os.File
	over           sync.Once
}

// outlet is a writer that is chosen later. It drops what comes before.
type outlet struct{ to atomic.Pointer[io.Writer] }

func (o *outlet) Write(p []byte) (int, error) {
	if to := o.to.Load(); to != nil && *to != nil {
		return (*to).Write(p)
	}
	return len(p), nil
}

// StandBy starts a guard for a command that is yet to come. It returns nil if it can't, and Run then says why.
// The guard finds the program and the temporary folder through env.
func StandBy(env []string, mechanism confine.Mechanism) *Standby {
	s, _ := startGuard(env, mechanism)
	return s
}

// startGuard starts this program again, and does not wait for it to come up.
func startGuard(env []string, mechanism confine.Mechanism) (*Standby, error) {
	self, err := executable()
	if err != nil {
		return nil, err
	}
	theirOrders, orders, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirOrders.Close()
	reports, theirReports, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, orders.Close())
	}
	defer theirReports.Close()

	s := &Standby{mechanism: mechanism, mounts: watchMounts(), orderPipe: orders, orders: gob.NewEncoder(orders), reports: reports}
	s.process = Command{Args: []string{self}, Env: env, Stdout: &s.stdout, Stderr: &s.stderr}.cmd()
	s.process.Args[0] = name
	s.process.ExtraFiles = []*os.File{theirOrders, theirReports}
	// In a session of its own, it is spared by Ctrl-C and by a kill of the worker's group.
	s.process.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	mechanism.Prepare(s.process.SysProcAttr)
	if s.stdin, err = s.process.StdinPipe(); err == nil {
		err = s.process.Start()
	}
	if err != nil {
		s.close()
		return nil, err
	}
	_ = s.orders.Encode(order{}) // if it is dead already, the next order shows that
	return s, nil
}

// Dismiss ends a guard that has had no command, and does nothing to any other, or to nil.
func (s *Standby) Dismiss() {
	if s != nil {
		s.over.Do(func() {
			_, _ = s.process.Process.Kill(), s.process.Wait()
			s.close()
		})
	}
}

func (s *Standby) close() {
	_, _ = s.orderPipe.Close(), s.reports.Close()
	s.mounts.close()
}

// run gives the command to a guard process once it has its first deadline.
func (c Command) run() Exit {
	first, open := <-c.Deadlines
	if !open {
		return Exit{Code: -1, Ended: true}
	}
	return c.underGuard(order{Deadline: first, Args: c.Args, Env: c.Env, Dir: c.Dir, Notice: c.Notice, Confine: c.Confine})
}

// Try reports whether a guard can confine the command, which it does not start.
func (c Command) Try() error {
	none := make(chan time.Time)
	close(none)
	c.Deadlines = none
	if exit := c.underGuard(order{Confine: c.Confine, Trial: true}); exit.Code != 0 {
		return errors.New(cmp.Or(exit.Unstarted, exit.Status))
	}
	return nil
}

// underGuard passes over a standby that has died, or that would not see the files as a new guard does.
func (c Command) underGuard(o order) (exit Exit) {
	s := c.Standby
	if s == nil || s.mechanism != c.Confine.Mechanism || s.mounts.changed() || s.give(c, o) != nil {
		s.Dismiss()
		var err error
		if s, err = startGuard(c.Env, c.Confine.Mechanism); err != nil {
			return unstarted(err)
		}
		_ = s.give(c, o) // the missing report says that it is gone
	}
	s.over.Do(func() { exit = s.follow(c) })
	return exit
}

func (s *Standby) give(c Command, o order) error {
	s.stdout.to.Store(&c.Stdout)
	s.stderr.to.Store(&c.Stderr)
	return s.orders.Encode(o)
}

// follow passes on the command's input and deadlines until the guard is gone.
func (s *Standby) follow(c Command) Exit {
	defer s.close()
	go func() {
		if c.Stdin != nil {
			_, _ = io.Copy(s.stdin, c.Stdin) // a command need not read it all
		}
		_ = s.stdin.Close()
	}()
	go func() {
		for deadline := range c.Deadlines {
			_ = s.orders.Encode(order{Deadline: deadline}) // fails only once the guard is gone
		}
		_ = s.orderPipe.Close()
	}()
	exit := awaitReport(s.reports)
	_ = s.process.Wait() // for the output; the report has the rest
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
