//go:build unix

// Package process_test runs the built program as an operator does: with flags,
// variables, files and signals.
package process_test

import (
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	// The test cache sees only imports, and must notice a change to the program.
	_ "github.com/switchboard/switchboard/internal/app/cli"
	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
	"github.com/switchboard/switchboard/test/testbed/program"
)

type J = testbed.J

var binary string

func TestMain(m *testing.M) { program.Main(m, &binary) }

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

// process may be a server.
type process struct {
	*program.Process
	// url is set once a server is ready.
	url string
}

func launch(t *testing.T, cmd *exec.Cmd) *process {
	t.Helper()
	return &process{Process: program.Start(t, cmd)}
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
	return m.set("ADDR", "127.0.0.1:0").run(append([]string{"serve"}, flags...)...)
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
	if p.Await(program.ReadyLine) != nil {
		m.t.Fatalf("it started, where it should have named %v", words)
	}
	if code := p.Wait(); code != 1 && code != 2 || strings.Contains(p.Log(), "goroutine ") {
		m.t.Errorf("exit code %d:\n%s", code, p.Log())
	}
	for _, word := range words {
		if !strings.Contains(p.Log(), word) {
			m.t.Errorf("%s is not named in: %s", word, p.Log())
		}
	}
	return p.Log()
}

// addUser runs the admin command, and returns what it printed.
func (m machine) addUser(name string) gjson.Result {
	m.t.Helper()
	p := m.run("admin", "user", "add", name, "--json")
	code, out := p.Wait(), p.Output()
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

func (p *process) ready() *process {
	p.T.Helper()
	p.url = p.Ready()
	return p
}

func (p *process) exitsCleanly() {
	p.T.Helper()
	if code := p.Wait(); code != 0 {
		p.T.Errorf("exit code %d", code)
	}
}

func (p *process) stop() {
	p.T.Helper()
	p.Signal(syscall.SIGTERM)
	p.exitsCleanly()
}

func (p *process) owner(apiKey string) testbed.Owner {
	return testbed.Owner{T: p.T, URL: p.url, Key: apiKey}
}

// serving returns the endpoint at this server.
func (p *process) serving(e testbed.Endpoint) testbed.Endpoint {
	e.Owner.URL = p.url
	return e
}

func (p *process) get(path string, headers ...string) testbed.Answer {
	return testbed.Send(p.T, http.MethodGet, p.url+path, nil, headers...)
}
