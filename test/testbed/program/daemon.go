//go:build unix

package program

import (
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"syscall"
	"testing"
)

// DaemonDir returns a folder for a Daemon's files and sockets. The test's own
// may be too deep for a socket, and is closed to other users.
func DaemonDir(t *testing.T) string {
	dir := Must(os.MkdirTemp("", "switchboard-daemon-"))
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// Daemon is a command for a program that refuses to run as root, as PostgreSQL
// and PgBouncer do. It runs in dir, which it is given.
func Daemon(dir, path string, args ...string) *exec.Cmd {
	cmd := exec.Command(path, args...)
	if cmd.Dir = dir; os.Geteuid() == 0 {
		nobody := Must(user.Lookup("nobody"))
		uid, gid := Must(strconv.Atoi(nobody.Uid)), Must(strconv.Atoi(nobody.Gid))
		Check(os.Chown(dir, uid, gid))
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}
	}
	return cmd
}
