package confine

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// whereNow returns the present paths of open files.
func whereNow(files []*os.File) (paths []string) {
	for _, file := range files {
		if path, err := os.Readlink(fmt.Sprint("/proc/self/fd/", file.Fd())); err == nil {
			paths = append(paths, path)
		}
	}
	return paths
}

// mount shows the folder root of a device's file system at point.
type mount struct{ device, root, point string }

var mountEscapes = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)

func mounts() (all []mount) {
	table, _ := os.ReadFile("/proc/self/mountinfo") // without /proc no command starts
	for line := range strings.Lines(string(table)) {
		if fields := strings.SplitN(line, " ", 6); len(fields) == 6 {
			all = append(all, mount{fields[2], mountEscapes.Replace(fields[3]), mountEscapes.Replace(fields[4])})
		}
	}
	return all
}

// aliases returns the other paths at which bind mounts show the same files.
func aliases(paths []string) (found []string) {
	all := mounts()
	for _, path := range paths {
		var home mount
		for _, m := range all {
			if inside(path, m.point) && len(m.point) >= len(home.point) {
				home = m
			}
		}
		onDevice := filepath.Join(home.root, strings.TrimPrefix(path, home.point))
		for _, m := range all {
			alias, original := m.point, path
			switch {
			case m.device != home.device:
				continue
			case inside(onDevice, m.root):
				alias = filepath.Join(m.point, strings.TrimPrefix(onDevice, m.root))
			case inside(m.root, onDevice):
				original = filepath.Join(path, strings.TrimPrefix(m.root, onDevice))
			default:
				continue
			}
			if sameFile(alias, original) { // a later mount may cover it
				found = append(found, alias)
			}
		}
	}
	return found
}

func sameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

// disks returns the block devices that this user can open, as root can. They hold every file.
func disks() (paths []string) {
	// What is listed as a plain file may have a disk mounted on it, as in a container.
	mayBeDisk := func(kind os.FileMode) bool { return kind&os.ModeCharDevice == 0 }
	for _, path := range append(entriesOf("/dev", mayBeDisk), entriesOf("/dev/mapper", mayBeDisk)...) {
		if info, err := os.Lstat(path); err == nil && info.Mode().Type() == os.ModeDevice && reachable(path) {
			paths = append(paths, path)
		}
	}
	return paths
}
