//go:build unix

package confine

import (
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// reachable reports whether this user can use a path in any way, or can give
// itself the permission to.
func reachable(path string) bool {
	return owned(path) || unix.Access(path, unix.R_OK) == nil || unix.Access(path, unix.W_OK) == nil || unix.Access(path, unix.X_OK) == nil
}

func owned(path string) bool {
	info, err := os.Stat(path)
	return err == nil && int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid()
}

// above returns the folders that lead to the hidden paths, each before its own parent.
func (p Plan) above() (folders []string) {
	for _, path := range p.Hidden {
		for path != "/" {
			path = filepath.Dir(path)
			folders = append(folders, path)
		}
	}
	slices.Sort(folders)
	slices.Reverse(folders)
	return slices.Compact(folders)
}
