//go:build linux || darwin || freebsd

package disk

import (
	"slices"

	"golang.org/x/sys/unix"
)

// Linux's numbers for file systems. The other systems' are small, and match none.
var (
	inMemory = []uint32{0x01021994, 0x858458f6}         // tmpfs, ramfs
	remote   = []uint32{0x6969, 0xff534d42, 0xfe534d42} // NFS, CIFS, SMB2
)

// Of returns the volume that holds a folder.
func Of(dir string) (Volume, error) {
	var fs unix.Statfs_t
	err := unix.Statfs(dir, &fs)
	kind, block := uint32(fs.Type), Bytes(fs.Bsize)
	return Volume{Bytes(max(fs.Bavail, 0)) * block, Bytes(fs.Blocks) * block, slices.Contains(inMemory, kind), slices.Contains(remote, kind)}, err
}
