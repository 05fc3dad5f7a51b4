//go:build linux || darwin || freebsd

package doctor

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// access checks that a file, if it is there, is for the server's user alone.
func (s section) access(path string) []Finding {
	file, fileErr := os.Stat(path)
	folder, folderErr := os.Stat(filepath.Dir(path))
	if fileErr != nil || folderErr != nil {
		return nil
	}
	// A folder of root's may be a volume that any user can write to.
	if owner := folder.Sys().(*syscall.Stat_t).Uid; owner != 0 && file.Sys().(*syscall.Stat_t).Uid != owner {
		return s.fault(path+" belongs to another user than its folder, as after a command that was run as root", fmt.Sprintf("Run: chown %d %s", owner, path))
	}
	if file.Mode()&0o004 != 0 && folder.Mode()&0o001 != 0 {
		return s.warning("every user of this machine can read "+path, "Run: chmod 600 "+path)
	}
	return nil
}
