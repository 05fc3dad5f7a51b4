package confine

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// inNamespaces gives the helper mounts of its own. The user namespace allows
// that, and also bars the way to every process outside it. Ids stay as they are.
func inNamespaces(helper *syscall.SysProcAttr) {
	helper.Cloneflags |= unix.CLONE_NEWUSER | unix.CLONE_NEWNS
	if os.Geteuid() == 0 {
		helper.UidMappings, helper.GidMappings = everyID("/proc/self/uid_map"), everyID("/proc/self/gid_map")
		setgroups, _ := os.ReadFile("/proc/self/setgroups") // a namespace can't allow what its parent denies
		helper.GidMappingsEnableSetgroups = string(setgroups) == "allow\n"
		return
	}
	helper.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}}
	helper.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}}
	helper.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN}
}

// everyID maps each id that this process has to itself, so that root keeps its say over other users' files.
func everyID(table string) (ids []syscall.SysProcIDMap) {
	ranges, _ := os.ReadFile(table) // if it is missing, so are user namespaces
	for line := range strings.Lines(string(ranges)) {
		var first, outside, size uint32
		if _, err := fmt.Sscan(line, &first, &outside, &size); err == nil {
			ids = append(ids, syscall.SysProcIDMap{ContainerID: int(first), HostID: int(first), Size: int(size)})
		}
	}
	return ids
}

// cover mounts something empty over each hidden path. In a namespace that the
// command makes, the kernel locks these mounts in place.
func (p Plan) cover() error {
	if err := mountAt("/", "", "", unix.MS_REC|unix.MS_SLAVE); err != nil {
		return err
	}
	if err := p.pinParents(); err != nil {
		return err
	}
	for _, path := range p.Hidden {
		cover := coverFile
		if isFolder(path) {
			cover = coverFolder
		}
		if err := cover(path); err != nil {
			return err
		}
	}
	return nil
}

// pinParents stops the command from moving a hidden path by renaming a folder
// above it. A folder that is a mount point anywhere in the namespace can't be
// renamed. The mounts go on a copy of the tree, which is about to be covered:
// on the real one they would fail each rename and hard link that crosses them.
func (p Plan) pinParents() error {
	first := slices.IndexFunc(p.Hidden, isFolder)
	if first < 0 {
		return nil
	}
	copied := p.Hidden[first]
	if err := mountAt(copied, "/", "", unix.MS_BIND|unix.MS_REC); err != nil {
		return err
	}
	for _, folder := range p.above() {
		if err := coverFolder(filepath.Join(copied, folder)); err != nil {
			return err
		}
	}
	return nil
}

func coverFolder(path string) error { return mountAt(path, "switchboard", "tmpfs", unix.MS_RDONLY) }
func coverFile(path string) error   { return mountAt(path, os.DevNull, "", unix.MS_BIND) }

func mountAt(path, source, kind string, flags uintptr) error {
	if err := unix.Mount(source, path, kind, flags, ""); err != nil {
		return &os.PathError{Op: "mount", Path: path, Err: err}
	}
	return nil
}
