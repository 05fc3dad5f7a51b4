package program

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
)

// Process is a program that the test started, and that ends with the test.
type Process struct {
	T   *testing.T
	Cmd *exec.Cmd

	stdout, stderr string // files, which can be read while it writes
	exited         chan struct{}
}

// Start keeps a standard output that cmd already has.
func Start(t *testing.T, cmd *exec.Cmd) *Process {
	t.Helper()
	dir := t.TempDir()
	stdout, stderr := Must(os.Create(filepath.Join(dir, "stdout"))), Must(os.Create(filepath.Join(dir, "stderr")))
	defer func() { _, _ = stdout.Close(), stderr.Close() }()
	if cmd.Stderr = stderr; cmd.Stdout == nil {
		cmd.Stdout = stdout
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	p := &Process{T: t, Cmd: cmd, stdout: stdout.Name(), stderr: stderr.Name(), exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // Wait reads the exit code
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() {
			t.Logf("%v:\n%.4000s", cmd.Args[1:], p.Log())
		}
	})
	return p
}

// Log is its standard error so far.
func (p *Process) Log() string { return Read(p.stderr) }

// Output is its standard output so far.
func (p *Process) Output() string { return Read(p.stdout) }

// HasExited does not wait.
func (p *Process) HasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Await returns the first match in the log, or nil if the process ends without one.
func (p *Process) Await(line *regexp.Regexp) []string {
	p.T.Helper()
	testbed.Eventually(p.T, "a log line like "+line.String(), func() bool { return p.HasExited() || line.MatchString(p.Log()) })
	return line.FindStringSubmatch(p.Log())
}

// ReadyLine is what a server logs once it takes requests. It captures the URL.
var ReadyLine = regexp.MustCompile(`switchboard is ready.* url=(\S+)\s`)

// Ready waits for a server to start, and returns its URL.
func (p *Process) Ready() string {
	p.T.Helper()
	match := p.Await(ReadyLine)
	if match == nil {
		p.T.Fatalf("the server did not start:\n%s", p.Log())
	}
	return match[1]
}

// Wait returns the exit code, which is -1 after a signal that was not handled.
func (p *Process) Wait() int {
	p.T.Helper()
	testbed.Eventually(p.T, "the process ends", p.HasExited)
	return p.Cmd.ProcessState.ExitCode()
}

// Signal fails the test if the process has ended.
func (p *Process) Signal(signal os.Signal) {
	p.T.Helper()
	if err := p.Cmd.Process.Signal(signal); err != nil {
		p.T.Fatal(err)
	}
}

// Kill returns once it has ended.
func (p *Process) Kill() {
	_ = p.Cmd.Process.Kill() // fails only if it has ended
	<-p.exited
}
