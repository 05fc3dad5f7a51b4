//go:build linux

package interop

import (
	"net"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/switchboard/switchboard/test/testbed/dbtest"
	"github.com/switchboard/switchboard/test/testbed/program"
)

// builtVariable names the program for a test that has been started again in a network of its own.
const builtVariable = "INTEROP_ISOLATED_PROGRAM"

// isolated runs a test in a network namespace that has only loopback, so that a real agent
// can reach nothing but the test's own servers. It starts the test's program again for that.
func isolated(t *testing.T, test func(t *testing.T, binary string)) {
	if binary := os.Getenv(builtVariable); binary != "" {
		raiseLoopback(t)
		test(t, binary)
		return
	}
	t.Parallel()
	npmDir(t)
	only := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	cmd := exec.Command(os.Args[0], "-test.run", only, "-test.v", "-test.timeout=8m")
	cmd.Env = append(os.Environ(), builtVariable+"="+build(t))
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET}
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
		cmd.SysProcAttr.Cloneflags |= unix.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
		cmd.SysProcAttr.AmbientCaps = []uintptr{unix.CAP_NET_ADMIN}
	}
	out, err := cmd.CombinedOutput()
	switch {
	case cmd.Process == nil:
		dbtest.Lacks(t, "a network namespace ("+err.Error()+")")
	case err != nil:
		t.Errorf("%v:\n%s", err, out)
	case !strings.Contains(string(out), "--- PASS: "+t.Name()+" "):
		t.Skipf("%s", out)
	default:
		t.Logf("%s", out)
	}
}

func raiseLoopback(t *testing.T) {
	for _, card := range program.Must(net.Interfaces()) {
		if card.Flags&net.FlagUp != 0 && card.Flags&net.FlagLoopback == 0 {
			t.Fatalf("%s is up, so this is no network of the test's own", card.Name)
		}
	}
	socket := program.Must(unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0))
	defer func() { _ = unix.Close(socket) }()
	request := program.Must(unix.NewIfreq("lo"))
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	program.Check(unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request))
}
