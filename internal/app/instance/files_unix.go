//go:build unix

package instance

import (
	"os"
	"path/filepath"
	"syscall"
)

// matchOwner gives a file that root made to the owner of its folder. A command
// that was run with sudo would otherwise lock the server's own user out.
func matchOwner(path string) {
	if folder, err := os.Stat(filepath.Dir(path)); err == nil && os.Geteuid() == 0 {
		owner := folder.Sys().(*syscall.Stat_t)
		_ = os.Lchown(path, int(owner.Uid), int(owner.Gid)) // some mounts have no owners
	}
}
