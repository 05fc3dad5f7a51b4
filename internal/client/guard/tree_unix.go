//go:build unix

package guard

import (
	"errors"
	"fmt"
	"os/exec"
	"syscall"
	"time"
)

const (
	lookAgain = 10 * time.Millisecond
	// unkillable is when to give up on a process that is stuck in the kernel, or another user's.
	unkillable = 5 * time.Second
)

// tree is a command's process group and, on Linux, whatever has left the group.
type tree struct {
	// group is 0 once it was found empty, since its id may then be given out again.
	group int
	exit  Exit
	// exited is closed once exit is set, and childless once the guard has no child left.
	exited, childless chan struct{}
}

// startTree is for the guard process alone: it reaps every child.
func startTree(cmd *exec.Cmd, start func() error) (*tree, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	adopt(cmd.SysProcAttr)
	if err := start(); err != nil {
		return nil, err
	}
	t := &tree{group: cmd.Process.Pid, exited: make(chan struct{}), childless: make(chan struct{})}
	go t.reap(cmd.Process.Pid)
	return t, nil
}

func (t *tree) reap(command int) {
	defer close(t.childless)
	for {
		var status syscall.WaitStatus
		switch pid, err := syscall.Wait4(-1, &status, 0, nil); {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return
		case pid == command:
			t.exit = Exit{Code: status.ExitStatus(), Status: fmt.Sprintf("exit status %d", status.ExitStatus())}
			if status.Signaled() {
				t.exit.Status = "signal: " + status.Signal().String()
			}
			close(t.exited)
			command = 0
		}
	}
}

// end asks what is left to end, and kills what is still there at the deadline.
func (t *tree) end(deadline time.Time) {
	giveUp := time.Now().Add(max(time.Until(deadline), 0) + unkillable)
	for asked := false; !t.gone() && time.Now().Before(giveUp); time.Sleep(lookAgain) {
		if time.Until(deadline) <= 0 {
			t.signal(syscall.SIGKILL) // each time round, since a stray may fork between a look and the kill
		} else if !asked {
			t.signal(syscall.SIGTERM)
			t.signal(syscall.SIGCONT) // a stopped process would not get the SIGTERM
			asked = true
		}
	}
}

func (t *tree) gone() bool {
	if !signalGroup(t.group, 0) {
		t.group = 0
	}
	select {
	case <-t.childless:
		return t.group == 0
	default:
		return false
	}
}

func (t *tree) signal(signal syscall.Signal) {
	signalGroup(t.group, signal)
	for _, pid := range strays(t.group) {
		_ = syscall.Kill(pid, signal) // it may have ended since
	}
}

// signalGroup reports whether the signal reached anyone. To kill, the ids 0
// and 1 would mean the caller's own group and every process.
func signalGroup(group int, signal syscall.Signal) bool {
	return group > 1 && syscall.Kill(-group, signal) == nil
}
