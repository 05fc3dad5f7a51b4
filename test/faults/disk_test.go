//go:build linux

package faults_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/switchboard/switchboard/test/testbed/program"
)

const roomy = "size=8g,mode=700"

// disk is a file system in memory, which can really run out of space.
type disk struct{ dir string }

// mountDisk covers dir until the test ends. It needs root.
func mountDisk(t *testing.T, dir string) (*disk, error) {
	if err := unix.Mount("tmpfs", dir, "tmpfs", 0, roomy); err != nil {
		return nil, err
	}
	t.Cleanup(func() { program.Check(unix.Unmount(dir, unix.MNT_DETACH)) })
	return &disk{dir}, nil
}

func (d *disk) ballast() string { return filepath.Join(d.dir, "ballast") }

// fill shrinks the disk and writes to its end. It cannot shrink below what is
// in use, which grows meanwhile.
func (d *disk) fill() {
	var fs unix.Statfs_t
	program.Check(unix.Statfs(d.dir, &fs))
	program.Check(unix.Mount("", d.dir, "", unix.MS_REMOUNT, fmt.Sprint("size=", (fs.Blocks-fs.Bfree)*uint64(fs.Bsize)+32<<20)))
	d.topUp()
}

// topUp takes whatever room there is.
func (d *disk) topUp() {
	file := program.Must(os.OpenFile(d.ballast(), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600))
	defer func() { _ = file.Close() }()
	for block := make([]byte, 64<<10); ; {
		_, err := file.Write(block)
		if errors.Is(err, unix.ENOSPC) {
			return
		}
		program.Check(err)
	}
}

func (d *disk) free() {
	program.Check(unix.Mount("", d.dir, "", unix.MS_REMOUNT, roomy))
	program.Check(os.Remove(d.ballast()))
}
