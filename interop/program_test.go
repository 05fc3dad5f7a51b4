package interop

import (
	"bufio"
	"io"
	"os/exec"
	"regexp"
	"sync"
	"testing"
	"time"

	// The test cache sees only imports, and must notice a change to the program.
	_ "github.com/switchboard/switchboard/internal/app/cli"
	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
	"github.com/switchboard/switchboard/test/testbed/program"
)

func need(t *testing.T, programs ...string) string {
	t.Helper()
	for _, name := range programs {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	dbtest.Lacks(t, programs[0])
	return ""
}

// build returns the path of the program, as users get it.
func build(t *testing.T) string {
	t.Helper()
	return program.Must(program.Build("..", t.TempDir()))
}

// process is a program that ends with the test. Its two outputs are read as one.
type process struct {
	t     *testing.T
	lines chan string
	kill  func()
}

// start runs cmd with env as its whole environment, so that it knows no proxy
// and none of a developer's settings.
func start(t *testing.T, cmd *exec.Cmd, env ...string) *process {
	t.Helper()
	output, err := cmd.StdoutPipe()
	cmd.Env, cmd.Stderr = append([]string{}, env...), cmd.Stdout
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	p := &process{t: t, lines: make(chan string, 1000), kill: sync.OnceFunc(func() {
		_ = cmd.Process.Kill() // fails only if it has ended
		_ = cmd.Wait()
	})}
	go p.read(output)
	t.Cleanup(func() {
		p.kill()
		for line := range p.lines {
			t.Log(line)
		}
	})
	return p
}

func (p *process) read(output io.Reader) {
	defer close(p.lines)
	for lines := bufio.NewScanner(output); lines.Scan(); {
		p.lines <- lines.Text()
	}
}

// await skips to the next line that matches, and returns the pattern's last group.
func (p *process) await(pattern string) string {
	p.t.Helper()
	for want, timeout := regexp.MustCompile(pattern), time.After(testbed.Patience); ; {
		select {
		case line, open := <-p.lines:
			if match := want.FindStringSubmatch(line); match != nil {
				return match[len(match)-1]
			} else if !open {
				p.t.Fatalf("the program ended with no line like %s", pattern)
			}
			p.t.Log(line)
		case <-timeout:
			p.t.Fatalf("no line like %s", pattern)
		}
	}
}
