// Package guard runs a command that must not go on without its worker. The command and all
// that it starts are ended if the worker dies, or is stopped until its lease is about to lapse.
package guard

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/switchboard/switchboard/internal/client/confine"
	"github.com/switchboard/switchboard/internal/platform/text"
)

const (
	summaryVariable = "SWITCHBOARD_SUMMARY_FILE"
	reportVariable  = "SWITCHBOARD_REPORT_FILE"
	// mostRead bounds the read of a file that the command controls. A result that is too large must not take the rest of its report with it.
	mostRead = 4 << 20
	// outputDelay bounds the wait for a process that got away with the command's output.
	outputDelay = 5 * time.Second
)

// Command is what to run, and for how long.
type Command struct {
	Args, Env []string
	// Dir is the working folder, or "" for the worker's own.
	Dir            string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Deadlines gives the time by which the command must be gone, each in place
	// of the last. It starts on the first. Time in which the machine sleeps does not count.
	Deadlines <-chan time.Time
	// Notice is the time between asking it to end and killing it.
	Notice time.Duration
	// Confine is what the command is kept from.
	Confine confine.Plan
	// Standby, if set, saves starting a guard process. It serves one Run.
	Standby *Standby
}

// Exit is how a command ended.
type Exit struct {
	// Code is -1 if there is none.
	Code int
	// Status is the code, or the signal, in words.
	Status string
	// Ended is set if the guard ended the command, whatever its code then was.
	Ended bool
	// Overdue is set if it did so because no later deadline came.
	Overdue bool
	// Unstarted is why the command could not be started.
	Unstarted string
	// These are what it wrote to its two files, as clean text.
	SummaryFile, ReportFile string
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
	if c.Dir != "" {
		cmd.Dir, cmd.Env = c.Dir, append(cmd.Env, "PWD="+c.Dir)
	}
	return cmd
}

// Run returns once nothing is left of the command, which it ends when ctx ends.
// The program must call Main at its start if Is says so.
func (c Command) Run(ctx context.Context) Exit {
	ctx, over := context.WithCancel(ctx)
	defer over()
	// From here on, the end of the deadlines means "end it now".
	given, passed := c.Deadlines, make(chan time.Time, 1)
	c.Deadlines = passed
	go func() {
		defer close(passed)
		for {
			select {
			case <-ctx.Done():
				return
			case deadline := <-given:
				select {
				case <-passed: // not read yet, and out of date
				default:
				}
				passed <- deadline
			}
		}
	}()
	return c.run()
}

// supervise runs the command as a child of this process, and returns once
// nothing is left of it. It owns the two files, so a killed worker leaves none.
func (c Command) supervise(started func(pid int)) Exit {
	first, open := <-c.Deadlines
	if !open || time.Until(first) <= c.Notice {
		return Exit{Code: -1, Ended: true, Overdue: open}
	}
	dir, err := summaryFolder()
	if err != nil {
		return unstarted(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	summary, report, cmd := filepath.Join(dir, "summary"), filepath.Join(dir, "report.json"), c.cmd()
	cmd.Env = append(cmd.Env, summaryVariable+"="+summary, reportVariable+"="+report)
	t, err := startTree(cmd, func() error { return c.Confine.Start(cmd, dir) })
	if err != nil {
		return unstarted(err)
	}
	started(cmd.Process.Pid)

	deadline, due, overdue := c.watch(t, first)
	t.end(time.Now().Add(min(time.Until(deadline), c.Notice)))
	exit := Exit{Code: -1, Status: "it could not be killed"}
	select {
	case <-t.exited:
		exit = t.exit
	default:
	}
	exit.Ended, exit.Overdue, exit.SummaryFile, exit.ReportFile = due, overdue, readText(summary), readText(report)
	return exit
}

// watch returns the last deadline, once the command has exited or is due to be ended.
func (c Command) watch(t *tree, deadline time.Time) (_ time.Time, due, overdue bool) {
	open := true
	for open && time.Until(deadline) > c.Notice {
		var next time.Time
		select {
		case <-t.exited:
			return deadline, false, false
		case next, open = <-c.Deadlines:
			if open {
				deadline = next
			}
		case <-time.After(time.Until(deadline) - c.Notice):
		}
	}
	select {
	case <-t.exited:
		return deadline, false, false
	default:
		return deadline, true, open
	}
}

// readText ignores anything but a regular file: a pipe would block for ever,
// and a link may lead to a file that is hidden from the command.
func readText(path string) string {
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
	// A byte order mark picks the encoding, since PowerShell's > writes UTF-16.
	data, _ := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), mostRead)) // a part is better than none
	return strings.TrimSpace(text.Clean(string(data)))
}
