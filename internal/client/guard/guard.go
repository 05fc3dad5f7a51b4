// Package guard runs a command that must not outlive a lease. The command and
// all that it starts are ended when the lease is about to lapse, even if the
// worker that claimed it is stopped, asleep or dead by then.
package guard

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/switchboard/switchboard/internal/client/confine"
	"github.com/switchboard/switchboard/internal/platform/text"
)

const (
	summaryVariable = "SWITCHBOARD_SUMMARY_FILE"
	// summaryRead bounds the read of a file that the command controls. The worker cuts it further.
	summaryRead = 64 << 10
	// outputDelay bounds the wait for a process that got away with the command's output.
	outputDelay = 5 * time.Second
)

// Command is what to run, and for how long.
type Command struct {
	Args, Env      []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Deadlines gives the time by which the command must be gone, each in place
	// of the last. It starts on the first. Closing the channel ends it now.
	Deadlines <-chan time.Time
	// Notice is the time between asking it to end and killing it.
	Notice time.Duration
	// Confine is what the command is kept from.
	Confine confine.Plan
}

// Exit is how a command ended.
type Exit struct {
	// Code is -1 if there is none.
	Code int
	// Status is the code, or the signal, in words.
	Status string
	// Ended is set if the guard ended the command, whatever its code then was.
	Ended bool
	// Unstarted is why the command could not be started.
	Unstarted string
	// Summary is what it wrote to its summary file, as clean text.
	Summary string
}

func unstarted(err error) Exit {
	exit := Exit{Code: -1, Unstarted: err.Error()}
	if errors.Is(err, syscall.ENOEXEC) {
		exit.Unstarted += "; " + shebangHint + ", and a binary must be built for this machine"
	}
	return exit
}

func summaryFolder() (string, error) { return os.MkdirTemp("", "switchboard-work-") }

func (c Command) cmd() *exec.Cmd {
	cmd := exec.Command(c.Args[0], c.Args[1:]...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = c.Env, c.Stdin, c.Stdout, c.Stderr, outputDelay
	return cmd
}

// supervise runs the command as a child of this process, and returns once
// nothing is left of it. It owns the summary file, so a killed worker leaves none.
func (c Command) supervise(started func(pid int)) Exit {
	first, open := <-c.Deadlines
	if !open || left(first) <= c.Notice {
		return Exit{Code: -1, Ended: true}
	}
	dir, err := summaryFolder()
	if err != nil {
		return unstarted(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	summary, cmd := filepath.Join(dir, "summary"), c.cmd()
	cmd.Env = append(cmd.Env, summaryVariable+"="+summary)
	t, err := startTree(cmd, func() error { return c.Confine.Start(cmd, dir) })
	if err != nil {
		return unstarted(err)
	}
	started(cmd.Process.Pid)

	deadline, due := c.watch(t, first)
	t.end(earlier(deadline, time.Now().Add(c.Notice)))
	exit := Exit{Code: -1, Status: "it could not be killed"}
	select {
	case <-t.exited:
		exit = t.exit
	default:
	}
	exit.Ended, exit.Summary = due, readSummary(summary)
	return exit
}

// watch returns the last deadline, once the command has exited or is due to be ended.
func (c Command) watch(t *tree, deadline time.Time) (_ time.Time, due bool) {
	for open := true; open && left(deadline) > c.Notice; {
		var next time.Time
		select {
		case <-t.exited:
			return deadline, false
		case next, open = <-c.Deadlines:
			if open {
				deadline = next
			}
		case <-time.After(min(left(deadline)-c.Notice, time.Second)): // a timer alone would miss a sleep
		}
	}
	select {
	case <-t.exited:
		return deadline, false
	default:
		return deadline, true
	}
}

// left is the time until a deadline by whichever clock has less. The monotonic
// one stops while a laptop sleeps, and the wall clock can be set back.
func left(deadline time.Time) time.Duration {
	return min(time.Until(deadline), time.Until(deadline.Round(0)))
}

func earlier(a, b time.Time) time.Time {
	if left(a) < left(b) {
		return a
	}
	return b
}

// readSummary ignores anything but a regular file: a pipe would block for ever,
// and a link may lead to a file that is hidden from the command.
func readSummary(path string) string {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	if opened, err := file.Stat(); err != nil || !os.SameFile(info, opened) {
		return ""
	}
	data, _ := io.ReadAll(io.LimitReader(file, summaryRead)) // a part is better than none
	return strings.TrimSpace(text.Clean(string(data)))
}
