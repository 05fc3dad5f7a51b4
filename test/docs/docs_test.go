//go:build unix

// Package docs runs what the README and the guides tell people to paste.
package docs

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	// The tests build the command, so its modules must be here, and a change to
	// it must void their cached results.
	_ "github.com/switchboard/switchboard/internal/app/cli"
)

const (
	root = "../.."
	// patience covers compiling the server from an empty cache on a busy machine.
	patience = 6 * time.Minute
)

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(root, path))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// blocks returns a page's code blocks in one language, of which there must be n.
func blocks(t *testing.T, page, language string, n int) (found []string) {
	t.Helper()
	for _, match := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```$").FindAllStringSubmatch(page, -1) {
		found = append(found, match[1])
	}
	if len(found) != n {
		t.Fatalf("the page has %d %s blocks, want %d", len(found), language, n)
	}
	return found
}

// process is a program, and all that it starts, with their output in one file.
type process struct {
	t      *testing.T
	log    string
	exited chan struct{}
	err    error
}

// start runs a program in the checkout until the test ends. It sees none of a
// developer's own settings, and neither it nor the Go tool leaves loopback.
func start(t *testing.T, env []string, argv ...string) *process {
	t.Helper()
	scratch := t.TempDir()
	p := &process{t: t, log: filepath.Join(scratch, "output"), exited: make(chan struct{})}
	output, err := os.Create(p.log)
	if err != nil {
		t.Fatal(err)
	}
	defer output.Close()
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = root, output, output
	inherited := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "SWITCHBOARD_") })
	cmd.Env = slices.Concat(inherited, []string{"GOPROXY=off", "GOTMPDIR=" + scratch, "XDG_DATA_HOME=" + scratch, "no_proxy=*", "NO_PROXY=*"}, env)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	endGroup := sync.OnceFunc(func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) })
	go func() {
		p.err = cmd.Wait()
		endGroup() // now, before the id can be given to another process
		close(p.exited)
	}()
	t.Cleanup(func() {
		endGroup()
		<-p.exited
	})
	return p
}

func (p *process) output() string {
	data, _ := os.ReadFile(p.log)
	return string(data)
}

// await waits for the output to match, and returns the match with its groups.
func (p *process) await(pattern string) []string {
	p.t.Helper()
	want, tick, timeout := regexp.MustCompile(pattern), time.Tick(5*time.Millisecond), time.After(patience)
	for over := false; ; {
		if match := want.FindStringSubmatch(p.output()); match != nil {
			return match
		}
		if over {
			p.t.Fatalf("%s never came in:\n%s", pattern, p.output())
		}
		select {
		case <-tick:
		case <-p.exited:
			over = true
		case <-timeout:
			over = true
		}
	}
}

// finish waits for the program to succeed, and returns its output.
func (p *process) finish() string {
	p.t.Helper()
	select {
	case <-p.exited:
		if p.err != nil {
			p.t.Fatalf("%v:\n%s", p.err, p.output())
		}
	case <-time.After(patience):
		p.t.Fatalf("never finished:\n%s", p.output())
	}
	return p.output()
}
