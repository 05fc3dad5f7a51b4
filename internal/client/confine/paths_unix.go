//go:build unix

package confine

import (
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// reachable reports whether this user can read or change a file or anything in
// a folder, or can give itself the permission to.
func reachable(path string) bool {
	may := func(mode uint32) bool { return unix.Access(path, mode) == nil }
	if owned(path) || may(unix.W_OK) {
		return true
	}
	if !isFolder(path) {
		return may(unix.R_OK)
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return may(unix.X_OK) // names can be guessed
	}
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		return entry.Type()&os.ModeSymlink == 0 && reachable(filepath.Join(path, entry.Name()))
	})
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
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
