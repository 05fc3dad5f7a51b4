//go:build linux || darwin || freebsd

package doctor

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// Linux's numbers for file systems. The other systems' are small, and match none.
var (
	inMemory = []uint32{0x01021994, 0x858458f6}         // tmpfs, ramfs
	remote   = []uint32{0x6969, 0xff534d42, 0xfe534d42} // NFS, CIFS, SMB2
)

func volumeOf(dir string) (volume, error) {
	var fs unix.Statfs_t
	err := unix.Statfs(dir, &fs)
	kind := uint32(fs.Type)
	free := uint64(max(fs.Bavail, 0)) * uint64(fs.Bsize) //nolint:unconvert // the types differ between systems
	return volume{free, slices.Contains(inMemory, kind), slices.Contains(remote, kind)}, err
}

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
