//go:build linux

package guard

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// HideSecrets stops other processes of this user, such as the command, from
// reading this one's environment and memory. Root still can.
func HideSecrets() { _ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) }

// executable is the running program even after an upgrade has replaced its file.
func executable() (string, error) { return "/proc/self/exe", nil }

// mountWatch is an open mount table, which the kernel marks when a mount comes or goes.
// It is no os.File, since Go's own polling would clear the mark.
type mountWatch int

func watchMounts() mountWatch {
	fd, _ := unix.Open("/proc/self/mountinfo", unix.O_RDONLY|unix.O_CLOEXEC, 0) // -1 if it fails
	return mountWatch(fd)
}

// changed also holds if there is no telling.
func (w mountWatch) changed() bool {
	marked, err := unix.Poll([]unix.PollFd{{Fd: int32(w), Events: unix.POLLPRI}}, 0)
	return w < 0 || marked > 0 || err != nil
}

func (w mountWatch) close() { _ = unix.Close(int(w)) }

// adopt makes the guard the parent of the command's orphans, so that none gets
// out of sight. The command itself dies with the guard.
func adopt(command *syscall.SysProcAttr) {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // without it, the group is still ended
	command.Pdeathsig = syscall.SIGKILL
}

// strays returns this process's descendants that are outside the group. Agents
// start their shells in groups of their own, and so does timeout(1).
func strays(group int) (pids []int) {
	// The ids in a /proc that was mounted for another namespace mean other processes.
	if self, _ := os.Readlink("/proc/self"); self != strconv.Itoa(os.Getpid()) {
		return nil
	}
	type process struct{ pid, group int }
	children := map[int][]process{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		var state string
		var parent, itsGroup int
		// The fields follow the name, which may hold anything.
		if _, err := fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &parent, &itsGroup); err == nil {
			children[parent] = append(children[parent], process{pid, itsGroup})
		}
	}
	for parents := []int{os.Getpid()}; len(parents) > 0; parents = parents[1:] {
		for _, child := range children[parents[0]] {
			parents = append(parents, child.pid)
			if child.group != group {
				pids = append(pids, child.pid)
			}
		}
		delete(children, parents[0])
	}
	return pids
}
