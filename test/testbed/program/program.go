// Package program builds Switchboard for tests, and runs it and other programs as real processes.
package program

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/switchboard/switchboard/test/testbed/dbtest"
	"github.com/switchboard/switchboard/test/testbed/slow"
)

// Build puts the program in dir, as users get it. root is the repository's folder.
// Unlike go build, go run keeps what it links in the build cache, so all suites
// share one link; here it "runs" the program by copying it.
func Build(root, dir string) (path string, err error) {
	path = filepath.Join(dir, "switchboard")
	build := exec.Command("go", "run", "-C", root, "-buildvcs=false", "-exec", "cp", "./cmd/switchboard", path)
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build the program: %w\n%s", err, out)
	}
	return path, nil
}

// Need skips a test, or fails it under CI, unless all the programs are on PATH.
func Need(t *testing.T, programs ...string) {
	t.Helper()
	for _, name := range programs {
		if _, err := exec.LookPath(name); err != nil {
			dbtest.Lacks(t, name)
		}
	}
}

// Main is the TestMain of a suite under test/. It sets path before any test runs.
// A short run leaves such a suite out.
func Main(m *testing.M, path *string) {
	if slow.Suite() {
		m.Run()
		return
	}
	dir := Must(os.MkdirTemp("", "switchboard-build-"))
	defer func() { _ = os.RemoveAll(dir) }()
	Check(os.Chmod(dir, 0o755)) // a test may run it as another user
	*path = Must(Build("../..", dir))
	m.Run() // its result is the exit code once TestMain returns
}

// Read returns a file's content, or nothing if there is no such file.
func Read(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

// Must is for a test's own set-up, which has no reason to fail.
func Must[T any](v T, err error) T {
	Check(err)
	return v
}

// Check is Must for a call with no result.
func Check(err error) {
	if err != nil {
		panic(err)
	}
}

// Write makes a file that can be run at once. A child that a parallel test forked
// meanwhile would hold it open, and running it would fail with "text file busy".
func Write[T string | []byte](path string, content T) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	Check(os.WriteFile(path, []byte(content), 0o755))
}
