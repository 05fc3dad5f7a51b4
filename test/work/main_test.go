//go:build unix

// Package work_test runs the built program as a worker, with shell scripts for
// its commands. The servers are on the test's clock; the worker's is real.
package work_test

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	// The test cache sees only imports, and must notice a change to the program.
	_ "github.com/switchboard/switchboard/internal/app/cli"
	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
	"github.com/switchboard/switchboard/test/testbed/program"
)

type J = testbed.J

var binary string

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == fakeAgentArg {
		beAnAgent(os.Args[2])
		return
	}
	// These tests mostly wait for a worker's timers. A flag on the command line still wins.
	program.Check(flag.Set("test.parallel", "8"))
	program.Main(m, &binary)
}

// rig is an endpoint, and a folder in which its workers' commands run.
type rig struct {
	testbed.Endpoint
	t   *testing.T
	bed *testbed.Bed
	dir string
	// env is the workers' whole environment. A later entry wins.
	env []string
}

func newRig(t *testing.T, e testbed.Endpoint) *rig {
	r := &rig{Endpoint: e, t: t, dir: t.TempDir()}
	program.Check(os.Mkdir(r.path("tmp"), 0o700))
	r.env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + r.dir, "TMPDIR=" + r.path("tmp"),
		"SWITCHBOARD_MCP_URL=" + e.MCPURL(), "SWITCHBOARD_TOKEN=" + e.Token}
	return r
}

func on(t *testing.T, bed *testbed.Bed, fields ...J) *rig {
	r := newRig(t, bed.Start().Owner().Vend(fields...))
	r.bed = bed
	return r
}

// setUp is for what does not depend on the database.
func setUp(t *testing.T, fields ...J) *rig {
	t.Parallel()
	return on(t, testbed.New(t, dbtest.Location{Dir: t.TempDir()}), fields...)
}

// eachDoor runs test with the endpoint's token, and as its owner.
func eachDoor(t *testing.T, test func(t *testing.T, r *rig, flags []string)) {
	t.Parallel()
	t.Run("token", func(t *testing.T) { test(t, setUp(t), nil) })
	t.Run("owner", func(t *testing.T) {
		r := setUp(t)
		test(t, r, r.asOwner())
	})
}

func (r *rig) asOwner() (flags []string) {
	r.set("SWITCHBOARD_TOKEN=", "SWITCHBOARD_URL="+r.Owner.URL, "SWITCHBOARD_API_KEY="+r.Owner.Key)
	return []string{"--endpoint", "agent"}
}

func (r *rig) set(variables ...string)    { r.env = append(r.env, variables...) }
func (r *rig) path(name string) string    { return filepath.Join(r.dir, name) }
func (r *rig) file(name string) string    { return program.Read(r.path(name)) }
func (r *rig) touch(name string)          { program.Check(os.WriteFile(r.path(name), nil, 0o600)) }
func (r *rig) lines(name string) []string { return strings.Fields(r.file(name)) }

func (r *rig) todo(id string) testbed.Answer { return r.Owner.Do("GET /todos/"+id, nil).OK() }

// awaitDone returns the todo once it is done.
func (r *rig) awaitDone(id string) (todo testbed.Answer) {
	r.t.Helper()
	testbed.Eventually(r.t, "the todo is done", func() bool {
		todo = r.todo(id)
		return todo.Str("state") == "done"
	})
	return todo
}

func (r *rig) awaitLines(name string, n int) {
	r.t.Helper()
	testbed.Eventually(r.t, fmt.Sprint(n, " lines in ", name), func() bool { return len(r.lines(name)) >= n })
}

const (
	// gated notes its todo, and waits until the test makes the file "go".
	gated = `echo $SWITCHBOARD_TODO_ID >>started; until [ -e go ] || [ ! -e started ]; do sleep 0.02; done; `
	// family never ends, and notes three pids: its own, a child's, and that of
	// an orphaned grandchild that ignores SIGTERM.
	family = `echo $$ >>pids; sleep 200 & echo $! >>pids; (sh -c 'trap "" TERM; echo $$ >>pids; exec sleep 200' &); wait`
)

func alive(pid string) bool {
	return syscall.Kill(program.Must(strconv.Atoi(pid)), 0) == nil && !strings.Contains(program.Read("/proc/"+pid+"/stat"), ") Z ")
}

func (r *rig) noOrphans() {
	r.t.Helper()
	testbed.Eventually(r.t, "every process of the command is gone", func() bool { return !slices.ContainsFunc(r.lines("pids"), alive) })
}

// process is a program that the test started, in a group of its own.
type process struct{ *program.Process }

// work starts a worker whose command is a shell script.
func (r *rig) work(script string, flags ...string) *process {
	return r.run(slices.Concat([]string{"work"}, flags, []string{"--", "sh", "-c", script})...)
}

func (r *rig) drain(script string, flags ...string) *process {
	r.t.Helper()
	return r.work(script, append(flags, "--drain")...).exits(0)
}

// drainTo is a drain of one todo that ends as want says. It must exit with 1
// just if that todo waits for a retry.
func (r *rig) drainTo(id string, want J, command ...string) {
	r.t.Helper()
	p, code := r.run(append([]string{"work", "--drain", "--"}, command...)...), 0
	testbed.Eventually(r.t, "the drain ends", p.HasExited)
	if r.todo(id).Has(want).Get("next_retry_at").Exists() {
		code = 1
	}
	p.exits(code)
}

func (r *rig) run(args ...string) *process { return r.launch(&syscall.SysProcAttr{}, args...) }

func (r *rig) launch(attr *syscall.SysProcAttr, args ...string) *process {
	return r.start(exec.Command(binary, args...), attr)
}

func (r *rig) start(cmd *exec.Cmd, attr *syscall.SysProcAttr) *process {
	attr.Setpgid = true
	cmd.Env, cmd.Dir, cmd.SysProcAttr = r.env, r.dir, attr
	p := &process{program.Start(r.t, cmd)}
	r.t.Cleanup(func() {
		p.Kill() // so that the log is whole
		if r.Token != "" && strings.Contains(p.Log(), r.Token) || strings.Contains(p.Log(), "sbl_") {
			r.t.Error("the log shows a token")
		}
	})
	return p
}

// says waits for a match in the log, and returns its last group.
func (p *process) says(pattern string) string {
	p.T.Helper()
	match := p.Await(regexp.MustCompile(pattern))
	if match == nil {
		p.T.Fatalf("it ended without a line like %s", pattern)
	}
	return match[len(match)-1]
}

func (p *process) exits(code int) *process {
	p.T.Helper()
	if got := p.Wait(); got != code {
		p.T.Fatalf("exit code %d, want %d", got, code)
	}
	return p
}

func (p *process) signal(signal syscall.Signal) *process {
	p.T.Helper()
	p.Signal(signal)
	return p
}

// proxy stands between the workers and the server, and notes their tool calls.
type proxy struct {
	server http.Handler
	mu     sync.Mutex
	calls  []gjson.Result
	tamper map[string]http.HandlerFunc
}

func (r *rig) proxy() *proxy {
	server := httputil.NewSingleHostReverseProxy(program.Must(url.Parse(r.Owner.URL)))
	server.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	p := &proxy{server: server, tamper: map[string]http.HandlerFunc{}}
	front := httptest.NewServer(p)
	r.t.Cleanup(front.Close)
	r.set("SWITCHBOARD_MCP_URL=" + front.URL + "/mcp/" + r.Slug)
	return p
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	call := gjson.GetBytes(body, "params")
	p.mu.Lock()
	p.calls = append(p.calls, call)
	handle := p.tamper[call.Get("name").Str]
	p.mu.Unlock()
	if handle == nil {
		handle = p.server.ServeHTTP
	}
	handle(w, r)
}

// on decides how a tool's calls are answered from now on; nil leaves it to the server.
func (p *proxy) on(tool string, handle http.HandlerFunc) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tamper[tool] = handle
}

func (p *proxy) callsOf(tool string) []gjson.Result {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.calls), func(call gjson.Result) bool { return call.Get("name").Str != tool })
}

func (p *proxy) await(t *testing.T, tool string, n int) {
	t.Helper()
	testbed.Eventually(t, fmt.Sprint(n, " calls of ", tool), func() bool { return len(p.callsOf(tool)) >= n })
}

// hold gets the server's answers to a tool, and keeps them back until release.
func (p *proxy) hold(tool string) (held <-chan struct{}, release func()) {
	got, let := make(chan struct{}, 1), make(chan struct{})
	p.on(tool, func(w http.ResponseWriter, r *http.Request) {
		answer := httptest.NewRecorder()
		p.server.ServeHTTP(answer, r)
		select {
		case got <- struct{}{}:
		default:
		}
		select {
		case <-let:
			_, _ = w.Write(answer.Body.Bytes())
		case <-r.Context().Done():
		}
	})
	return got, func() { p.on(tool, nil); close(let) }
}

func badGateway(w http.ResponseWriter, _ *http.Request) {
	http.Error(w, "<h1>Bad Gateway</h1>", http.StatusBadGateway)
}
