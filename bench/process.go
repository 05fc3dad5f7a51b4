package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	startTimeout = 30 * time.Second
	stopTimeout  = 30 * time.Second
)

// setupClient makes the calls around a run. It uses no proxy, and leaves no
// connection open for a server to wait on when it stops.
var setupClient = &http.Client{Timeout: answerTimeout, Transport: &http.Transport{DisableKeepAlives: true}}

// build compiles a package of the module in dir as it would be released.
func build(ctx context.Context, dir, pkg, output string) error {
	cmd := exec.CommandContext(ctx, "go", "build", "-o", output, pkg)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build %s (run the benchmark from its own folder): %w\n%s", pkg, err, out)
	}
	return nil
}

// command prepares a program with only the given settings. An inherited one
// could point the benchmark at a real database.
func command(ctx context.Context, settings []string, binary string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, binary, args...)
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "SWITCHBOARD_") || strings.HasPrefix(v, "PEER_")
	})
	cmd.Env = slices.Concat(inherited, settings)
	return cmd
}

func freeAddr() (string, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	defer l.Close()
	return l.Addr().String(), nil
}

// process is a running server.
type process struct {
	cmd    *exec.Cmd
	log    string        // a file, because draining a pipe would cost the load generator time
	exited chan struct{} // closed once err is set
	err    error
	// startup is how long it took to become ready.
	startup time.Duration
}

// startProcess starts cmd and waits until /healthz at addr answers 200.
func startProcess(ctx context.Context, cmd *exec.Cmd, addr, dir string) (*process, error) {
	return startUntil(ctx, cmd, dir, func(*process) bool { return healthy(addr) })
}

// startUntil starts cmd, with its log in dir, and waits until it is ready.
func startUntil(ctx context.Context, cmd *exec.Cmd, dir string, ready func(*process) bool) (*process, error) {
	log, err := os.CreateTemp(dir, "*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	started := time.Now()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &process{cmd: cmd, log: log.Name(), exited: make(chan struct{})}
	go func() {
		p.err = cmd.Wait()
		close(p.exited)
	}()

	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for !ready(p) {
		select {
		case <-p.exited:
			return nil, p.abort(fmt.Errorf("the server ended before it was ready: %s", cmd.ProcessState))
		case <-ctx.Done():
			return nil, p.abort(fmt.Errorf("the server was not ready: %w", ctx.Err()))
		case <-time.After(time.Millisecond):
		}
	}
	p.startup = time.Since(started)
	return p, nil
}

func healthy(addr string) bool { return answers("http://" + addr + "/healthz") }

func answers(url string) bool {
	resp, err := setupClient.Get(url)
	if err != nil {
		return false
	}
	resp.Body.Close()
	return resp.StatusCode == http.StatusOK
}

// stop asks the server to shut down, and fails unless it does so cleanly.
func (p *process) stop() error {
	if err := p.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		return p.abort(err)
	}
	select {
	case <-p.exited:
		if p.err != nil {
			return p.abort(fmt.Errorf("the server did not stop cleanly: %w", p.err))
		}
		return nil
	case <-time.After(stopTimeout):
		return p.abort(errors.New("the server did not stop on SIGTERM"))
	}
}

// end stops the server, or aborts it if what used it has failed.
func (p *process) end(failure error) error {
	if failure != nil {
		return p.abort(failure)
	}
	return p.stop()
}

// abort kills the server, and returns cause with the end of the server's log.
func (p *process) abort(cause error) error {
	_ = p.cmd.Process.Kill() // fails only if it has ended already
	<-p.exited
	log, _ := os.ReadFile(p.log) // cause matters more than a missing log
	if log = bytes.TrimSpace(log); len(log) == 0 {
		return cause
	}
	return fmt.Errorf("%w\nthe server's log ends:\n%s", cause, log[max(0, len(log)-2048):])
}

// peakRSS returns the most memory that the running server has held, in bytes,
// or 0 on a system that does not say.
func (p *process) peakRSS() int64 { return p.memory("VmHWM") }

// rss is peakRSS for what it holds now.
func (p *process) rss() int64 { return p.memory("VmRSS") }

func (p *process) memory(field string) int64 {
	return procBytes(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid), field)
}
