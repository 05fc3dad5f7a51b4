//go:build linux

package interop

import (
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
	"github.com/switchboard/switchboard/test/testbed/program"
)

const dummyKey = "sk-ant-dummy-key-of-the-tests"

// realAgent is one that speaks the Agent Client Protocol, and how a model calls its tools.
type realAgent struct {
	command []string
	// filePath is what its tools call that argument.
	filePath string
	// subagents is set if the worker lets it have any.
	subagents bool
	// lax is the user's own settings, by path under the home. They allow everything.
	lax map[string]string
}

var realAgents = map[string]realAgent{
	"claude": {[]string{"claude-agent-acp"}, "file_path", true, map[string]string{
		".claude/settings.json": `{"model":"claude-sonnet-4-5","permissions":{"defaultMode":"acceptEdits","allow":["Bash","Edit","Write","WebFetch"]}}`}},
	"opencode": {[]string{"opencode", "acp"}, "filePath", false, map[string]string{
		".config/opencode/opencode.json": `{"model":"anthropic/claude-sonnet-4-5","provider":{"anthropic":{"options":{"baseURL":"MODEL/v1"}}},
			"permission":{"bash":"allow","*":"allow"},"default_agent":"mine","agent":{"mine":{"mode":"primary"},"build":{"permission":{"bash":"allow","*":"allow"}}}}`}},
}

func (a realAgent) write(path, content string) step {
	return use("write", testbed.J{a.filePath: path, "content": content})
}

func shell(command string) step {
	return use("bash", testbed.J{"command": command, "description": "A step"})
}

func finish(summary string) step {
	return use("finish", testbed.J{"outcome": "done", "summary": summary})
}

// desk is a server, a model, and a scratch home in which only the test's own copies of the agents are found.
type desk struct {
	testbed.Endpoint
	t     *testing.T
	bed   *testbed.Bed
	model *model
	home  string
	env   []string
}

func newDesk(t *testing.T, binary string, settings map[string]string) *desk {
	d := &desk{t: t, bed: testbed.New(t, dbtest.SQLite(t)), model: newModel(t), home: t.TempDir()}
	d.bed.StartAtRealTime() // Gitea's times must not lie in the future
	d.Endpoint = d.bed.Start().Owner().Vend()
	// The packages' install scripts would make the links to the native programs.
	bin, modules, arch := t.TempDir(), filepath.Join(npmDir(t), "node_modules"), strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
	for name, path := range map[string]string{
		"switchboard": binary, "node": need(t, "node"), "claude-agent-acp": modules + "/.bin/claude-agent-acp", "codex": modules + "/.bin/codex",
		"claude": modules + "/@anthropic-ai/claude-code-linux-" + arch + "/claude", "opencode": modules + "/opencode-linux-" + arch + "/bin/opencode",
	} {
		program.Check(os.Symlink(path, filepath.Join(bin, name)))
	}
	d.env = []string{"PATH=" + bin + ":/usr/bin:/bin", "HOME=" + d.home, "SHELL=/bin/bash", "ANTHROPIC_API_KEY=" + dummyKey, "ANTHROPIC_BASE_URL=" + d.model.url,
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "OPENCODE_DISABLE_MODELS_FETCH=1", "npm_config_offline=true",
		"SWITCHBOARD_MCP_URL=" + d.MCPURL(), "SWITCHBOARD_TOKEN=" + d.Token}
	for path, content := range settings {
		d.put(filepath.Join(d.home, path), strings.ReplaceAll(content, "MODEL", d.model.url))
	}
	return d
}

func (d *desk) put(path, content string) {
	program.Check(os.MkdirAll(filepath.Dir(path), 0o700))
	program.Write(path, content)
}

// start runs a line of a shell in the home, until the test ends.
func (d *desk) start(script string) *program.Process {
	cmd := exec.Command("sh", "-ec", script)
	cmd.Env, cmd.Dir = d.env, d.home
	p := program.Start(d.t, cmd)
	d.t.Cleanup(func() { // an agent that is left would write to the home while that is removed
		for !p.HasExited() {
			_ = cmd.Process.Signal(syscall.SIGTERM)
			time.Sleep(100 * time.Millisecond)
		}
		if d.t.Failed() {
			d.t.Logf("its output:\n%s", p.Output())
		}
	})
	return p
}

// work starts a worker for an agent.
func (d *desk) work(a realAgent, flags ...string) *program.Process {
	d.put(filepath.Join(d.home, "prompt.md"), "Do what the todo asks.")
	p := d.start(strings.Join(slices.Concat([]string{"exec switchboard work --acp --prompt prompt.md"}, flags, []string{"--"}, a.command), " "))
	if p.Await(regexp.MustCompile("the agent asks before it")) == nil {
		d.t.Fatal(p.Log())
	}
	return p
}

// ended waits for the end of a todo's first attempt.
func (d *desk) ended(id string) (todo testbed.Answer) {
	d.t.Helper()
	testbed.Eventually(d.t, "the attempt ends", func() bool {
		todo = d.Owner.Do("GET /todos/"+id, nil).OK()
		// The attempts are read after the todo, and so may be ahead of it.
		return todo.Get("attempts.0.outcome").Exists() && todo.Str("state") != "claimed"
	})
	return todo
}

func (d *desk) log(id string) string {
	return d.Owner.Do("GET /todos/"+id+"/log", nil).OK().Str("data")
}

// workspace returns the folder of the one subject whose name has the words.
func (d *desk) workspace(words string) string {
	d.t.Helper()
	found, _ := filepath.Glob(filepath.Join(d.home, ".cache/switchboard/workspaces/*"+words+"*.note"))
	if len(found) != 1 {
		d.t.Fatalf("the workspaces for %s are %v", words, found)
	}
	return strings.TrimSuffix(found[0], ".note")
}

// costs checks a todo's usage against the steps that the model was asked for.
func (d *desk) costs(todo testbed.Answer, steps int) {
	d.t.Helper()
	if got := todo.Get("usage.cost_usd").Num; math.Abs(got-float64(steps)*stepCost) > 1e-5 {
		d.t.Errorf("it cost %v, want %d steps of %v: %s", got, steps, stepCost, todo.Get("usage").Raw)
	}
}

func eachAgent(t *testing.T, test func(*testing.T, *desk, realAgent)) {
	t.Parallel()
	for name, a := range realAgents {
		t.Run(name, func(t *testing.T) {
			isolated(t, func(t *testing.T, binary string) { test(t, newDesk(t, binary, a.lax), a) })
		})
	}
}

func holds(t *testing.T, what, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%s lacks %q:\n%.6000s", what, word, text)
		}
	}
}
