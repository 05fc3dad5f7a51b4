//go:build unix

// Package process_test runs the built program as an operator does: with flags,
// variables, files and signals.
package process_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	// The test cache sees only imports, and must notice a change to the program.
	_ "github.com/switchboard/switchboard/internal/cli"
	"github.com/switchboard/switchboard/internal/db/dbtest"
	"github.com/switchboard/switchboard/internal/secret"
	"github.com/switchboard/switchboard/internal/testbed"
)

type J = testbed.J

var binary string

func TestMain(m *testing.M) {
	if err := buildAndRun(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func buildAndRun(m *testing.M) error {
	dir, err := os.MkdirTemp("", "switchboard-build-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	binary = filepath.Join(dir, "switchboard")
	build := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "../../cmd/switchboard")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build the program: %w\n%s", err, out)
	}
	m.Run() // its result is the exit code once TestMain returns
	return nil
}

// machine is where the program runs. env is the whole environment, so that
// nothing of the developer's own, such as their data folder, is within reach.
type machine struct {
	t   *testing.T
	at  dbtest.Location
	key string // empty if the program is left to generate it
	env []string
}

// bare has a home folder and no setting.
func bare(t *testing.T) machine { return machine{t: t, env: []string{"HOME=" + t.TempDir()}} }

// on has the least that the database needs, and hooks that may call loopback.
func on(t *testing.T, at dbtest.Location) machine {
	m := bare(t).set("DATA_DIR", at.Dir).set("DATABASE_URL", at.URL).
		set("PUSH_ALLOW_HTTP", "true").set("NOTIFY_HOOK_ALLOW_CIDRS", "127.0.0.1/32")
	if m.at = at; at.URL != "" {
		m.key = secret.NewKey()
	}
	return m.set("SECRET_ENCRYPTION_KEY", m.key)
}

// eachMachine runs test on each kind of database.
func eachMachine(t *testing.T, test func(*testing.T, machine)) {
	t.Helper()
	dbtest.Each(t, func(t *testing.T, at dbtest.Location) { test(t, on(t, at)) })
}

// set returns the machine with a setting changed. An empty value is the default.
func (m machine) set(name, value string) machine { return m.with("SWITCHBOARD_" + name + "=" + value) }

func (m machine) with(variable string) machine {
	m.env = append(slices.Clip(m.env), variable)
	return m
}

// process is a program that the test started, and that ends with the test.
type process struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr string // files, which can be read while it writes
	exited         chan struct{}
	// url is set once a server is ready.
	url string
}

func launch(t *testing.T, cmd *exec.Cmd) *process {
	t.Helper()
	dir := t.TempDir()
	create := func(name string) *os.File {
		file := must(os.Create(filepath.Join(dir, name)))
		t.Cleanup(func() { _ = file.Close() })
		return file
	}
	stdout, stderr := create("stdout"), create("stderr")
	cmd.Stdout, cmd.Stderr = stdout, stderr
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	p := &process{t: t, cmd: cmd, stdout: stdout.Name(), stderr: stderr.Name(), exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // wait reads the exit code
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.kill()
		if t.Failed() {
			t.Logf("%v:\n%.4000s", cmd.Args[1:], p.log())
		}
	})
	return p
}

func (m machine) run(args ...string) *process {
	m.t.Helper()
	cmd := exec.Command(binary, args...)
	cmd.Env, cmd.Dir = m.env, m.t.TempDir()
	return launch(m.t, cmd)
}

// start starts a server on a free port, and does not wait for it.
func (m machine) start(flags ...string) *process {
	m.t.Helper()
	return m.run(append([]string{"serve", "--addr", "127.0.0.1:0"}, flags...)...)
}

// serve returns a server that is ready.
func (m machine) serve(flags ...string) *process {
	m.t.Helper()
	return m.start(flags...).ready()
}

// refuses checks that a server does not start, and that it says each of the words.
func (m machine) refuses(flags []string, words ...string) (log string) {
	m.t.Helper()
	p := m.start(flags...)
	if p.await(readyLine) != nil {
		m.t.Fatalf("it started, where it should have named %v", words)
	}
	if code := p.wait(); code != 1 && code != 2 || strings.Contains(p.log(), "goroutine ") {
		m.t.Errorf("exit code %d:\n%s", code, p.log())
	}
	for _, word := range words {
		if !strings.Contains(p.log(), word) {
			m.t.Errorf("%s is not named in: %s", word, p.log())
		}
	}
	return p.log()
}

// addUser runs the admin command, and returns what it printed.
func (m machine) addUser(name string) gjson.Result {
	m.t.Helper()
	p := m.run("admin", "user", "add", name, "--json")
	code, out := p.wait(), read(p.stdout)
	if code != 0 || !gjson.Valid(out) {
		m.t.Fatalf("exit code %d, and the output %q", code, out)
	}
	return gjson.Parse(out)
}

// vend returns the endpoint of a new person at a server.
func (m machine) vend(server *process, fields ...J) testbed.Endpoint {
	m.t.Helper()
	return server.owner(m.addUser("tester").Get("api_key").Str).Vend(fields...)
}

func (p *process) log() string { return read(p.stderr) }

func (p *process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// await returns the first match in the log, or nil if the process ends without one.
func (p *process) await(line *regexp.Regexp) []string {
	p.t.Helper()
	testbed.Eventually(p.t, "a log line like "+line.String(), func() bool { return p.hasExited() || line.MatchString(p.log()) })
	return line.FindStringSubmatch(p.log())
}

var readyLine = regexp.MustCompile(`switchboard is ready.* url=(\S+)\s`)

func (p *process) ready() *process {
	p.t.Helper()
	match := p.await(readyLine)
	if match == nil {
		p.t.Fatalf("the server did not start:\n%s", p.log())
	}
	p.url = match[1]
	return p
}

// wait returns the exit code, which is -1 after a signal that was not handled.
func (p *process) wait() int {
	p.t.Helper()
	testbed.Eventually(p.t, "the process ends", p.hasExited)
	return p.cmd.ProcessState.ExitCode()
}

func (p *process) signal(signal syscall.Signal) {
	p.t.Helper()
	if err := p.cmd.Process.Signal(signal); err != nil {
		p.t.Fatal(err)
	}
}

func (p *process) exitsCleanly() {
	p.t.Helper()
	if code := p.wait(); code != 0 {
		p.t.Errorf("exit code %d", code)
	}
}

func (p *process) stop() {
	p.t.Helper()
	p.signal(syscall.SIGTERM)
	p.exitsCleanly()
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // fails only if it has ended
	<-p.exited
}

func (p *process) owner(apiKey string) testbed.Owner {
	return testbed.Owner{T: p.t, URL: p.url, Key: apiKey}
}

// serving returns the endpoint at this server.
func (p *process) serving(e testbed.Endpoint) testbed.Endpoint {
	e.Owner.URL = p.url
	return e
}

func (p *process) get(path string, headers ...string) testbed.Answer {
	return testbed.Send(p.t, http.MethodGet, p.url+path, nil, headers...)
}

// read returns a file's content, or nothing if there is no such file.
func read(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

// must is for a test's own set-up, which has no reason to fail.
func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
