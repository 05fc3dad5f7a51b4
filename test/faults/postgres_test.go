//go:build linux

package faults_test

import (
	"fmt"
	"net/url"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
	"github.com/switchboard/switchboard/test/testbed/program"
)

// PostgreSQL's ways to stop. After an immediate one it recovers as from a crash.
const (
	fast      = syscall.SIGINT
	immediate = syscall.SIGQUIT
)

// cluster is a PostgreSQL server of the test's own. It listens on a socket in
// its folder, which nobody else can take while it is down.
type cluster struct {
	t             *testing.T
	bin, dir, url string
	process       *program.Process
}

func startCluster(t *testing.T, dir string) *cluster {
	// Debian keeps the server's programs off PATH, in one folder per version.
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if onPath, err := exec.LookPath("initdb"); err == nil {
		found = append(found, onPath)
	}
	if len(found) == 0 {
		dbtest.Lacks(t, "PostgreSQL's initdb")
	}
	c := &cluster{t: t, bin: filepath.Dir(found[len(found)-1]), dir: dir, url: "postgres://postgres@/postgres?port=5432&host=" + url.QueryEscape(dir)}
	// With small segments, a full disk soon stops the log as well as the tables.
	out, err := c.command("initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync", "--wal-segsize=1").CombinedOutput()
	if err != nil {
		t.Fatalf("initdb: %v\n%s", err, out)
	}
	c.revive()
	return c
}

func (c *cluster) command(name string, args ...string) *exec.Cmd {
	return program.Daemon(c.dir, filepath.Join(c.bin, name), append(args, "-D", "data")...)
}

// revive returns once it takes connections. It starts it as often as it has
// ended, as it does by itself when it cannot recover on a full disk.
func (c *cluster) revive() {
	testbed.Eventually(c.t, "PostgreSQL takes connections", func() bool {
		if c.process == nil || c.process.HasExited() {
			c.process = program.Start(c.t, c.command("postgres", "-p", "5432", "-k", c.dir, "-c", "listen_addresses="))
			c.t.Cleanup(func() { c.stop(immediate) }) // SIGKILL would leave its shared memory behind
		}
		conn, err := pgx.Connect(c.t.Context(), c.url)
		if err != nil {
			time.Sleep(50 * time.Millisecond) // each try costs it a process
			return false
		}
		return conn.Close(c.t.Context()) == nil
	})
}

func (c *cluster) stop(how syscall.Signal) {
	_ = c.process.Cmd.Process.Signal(how) // fails only if it has ended
	c.process.Wait()
}

// freeze stops the server, and then the processes that it has started.
func (c *cluster) freeze() (thaw func()) {
	c.process.Signal(syscall.SIGSTOP)
	pid := c.process.Cmd.Process.Pid
	// Once it has stopped it starts no child and waits for none, so their ids stay theirs.
	testbed.Eventually(c.t, "PostgreSQL stops", func() bool { return strings.Contains(program.Read(fmt.Sprintf("/proc/%d/stat", pid)), ") T ") })
	var children []int
	all, _ := filepath.Glob("/proc/[0-9]*") // fails only for a bad pattern
	for _, dir := range all {
		if strings.Contains(program.Read(dir+"/status"), fmt.Sprintf("\nPPid:\t%d\n", pid)) {
			children = append(children, program.Must(strconv.Atoi(filepath.Base(dir))))
		}
	}
	if len(children) == 0 {
		c.t.Error("PostgreSQL's processes were not found")
	}
	signal := func(how syscall.Signal) {
		for _, child := range children {
			program.Check(syscall.Kill(child, how))
		}
	}
	signal(syscall.SIGSTOP)
	return func() {
		signal(syscall.SIGCONT)
		c.process.Signal(syscall.SIGCONT)
	}
}
