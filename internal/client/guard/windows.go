//go:build windows

package guard

import (
	"errors"
	"os/exec"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/switchboard/switchboard/internal/client/confine"
)

// run needs no guard process here: Windows ends a job when the worker, which
// holds its only handle, dies. It does not cover a worker that is suspended.
func (c Command) run() Exit { return c.supervise(func(int) {}) }

// Try has no confinement to try here.
func (c Command) Try() error { return c.Confine.Try() }

// Is reports whether this process is a guard.
func Is() bool { return false }

// Main is never reached.
func Main() {}

// Standby stands for the guard process, which there is no need to start.
type Standby struct{}

// StandBy returns nil.
func StandBy([]string, confine.Mechanism) *Standby { return nil }

// Dismiss has nothing to end.
func (*Standby) Dismiss() {}

// HideSecrets does nothing here: a user's processes can read each other's memory.
func HideSecrets() {}

// tree is a job object that holds the command and what it starts.
type tree struct {
	job    windows.Handle
	exit   Exit
	exited chan struct{}
}

func startTree(cmd *exec.Cmd, start func() error) (*tree, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	if err := startIn(job, cmd, start); err != nil {
		return nil, errors.Join(err, windows.CloseHandle(job))
	}
	t := &tree{job: job, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // the state says it all
		t.exit = Exit{Code: cmd.ProcessState.ExitCode(), Status: cmd.ProcessState.String()}
		close(t.exited)
	}()
	return t, nil
}

// startIn misses a child that the command starts in its very first moment.
func startIn(job windows.Handle, cmd *exec.Cmd, start func() error) error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err := windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		return err
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP} // spared by Ctrl-C
	if err := start(); err != nil {
		return err
	}
	handleErr := cmd.Process.WithHandle(func(process uintptr) { err = windows.AssignProcessToJobObject(job, windows.Handle(process)) })
	if err = errors.Join(err, handleErr); err != nil {
		_, _ = cmd.Process.Kill(), cmd.Wait()
	}
	return err
}

// end gives no notice: Windows has no signal that asks a program to end.
func (t *tree) end(time.Time) {
	_ = windows.TerminateJobObject(t.job, 1) // closing the handle does the same
	_ = windows.CloseHandle(t.job)
	<-t.exited
}
