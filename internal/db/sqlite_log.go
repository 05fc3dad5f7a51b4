package db

import (
	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/util/vfsutil"
	"github.com/ncruces/go-sqlite3/vfs"
)

const (
	// bufferedVFS is for the writer. SQLite makes two system calls for each page
	// of a commit; through this they become one for the commit.
	bufferedVFS = "switchboard"
	logBuffer   = 256 << 10
)

func init() { vfs.Register(bufferedVFS, bufferingVFS{vfs.Find("os")}) }

type bufferingVFS struct{ vfs.VFS }

func (v bufferingVFS) OpenFilename(name *vfs.Filename, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	file, opened, err := vfsutil.WrapOpenFilename(v.VFS, name, flags)
	if err == nil && flags&vfs.OPEN_WAL != 0 {
		file = &logFile{File: file}
	}
	return file, opened, err
}

// logFile is the write-ahead log, with consecutive writes held back until it is
// synced or looked at. That is safe only with synchronous = FULL, where SQLite
// syncs a commit before any other connection learns of it, and with psow, where
// it writes no padding after the sync.
type logFile struct {
	vfs.File
	held []byte
	at   int64 // where held begins
}

func (f *logFile) WriteAt(p []byte, offset int64) (int, error) {
	if offset != f.at+int64(len(f.held)) || len(f.held)+len(p) > logBuffer {
		if err := f.flush(); err != nil {
			return 0, err
		}
		f.at = offset
	}
	f.held = append(f.held, p...)
	return len(p), nil
}

// flush keeps what it could not write. SQLite may take the failure for that of
// one statement, and go on to commit the pages that are held here.
func (f *logFile) flush() error {
	if len(f.held) == 0 {
		return nil
	}
	if _, err := f.File.WriteAt(f.held, f.at); err != nil {
		return err
	}
	f.held = f.held[:0]
	return nil
}

func (f *logFile) Sync(flags vfs.SyncFlag) error {
	if err := f.flush(); err != nil {
		return err
	}
	return f.File.Sync(flags)
}

func (f *logFile) ReadAt(p []byte, offset int64) (int, error) {
	if err := f.flush(); err != nil {
		return 0, err
	}
	return f.File.ReadAt(p, offset)
}

func (f *logFile) Size() (int64, error) {
	if err := f.flush(); err != nil {
		return 0, err
	}
	return f.File.Size()
}

func (f *logFile) Truncate(size int64) error {
	if err := f.flush(); err != nil {
		return err
	}
	return f.File.Truncate(size)
}

// forgetUnsynced drops what a transaction wrote and did not commit. Written
// later, it could land on top of another process's commit.
func (c *sqliteConn) forgetUnsynced() {
	file, _ := c.FileControl("main", sqlite3.FCNTL_JOURNAL_POINTER)
	if log, ok := file.(*logFile); ok {
		log.held = log.held[:0]
	}
}
