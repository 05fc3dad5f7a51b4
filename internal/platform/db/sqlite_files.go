package db

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// sqliteFiles knows the files that the writer has open. The system lets it go on
// writing to one that has lost its name, where no later start would find the commit.
type sqliteFiles struct {
	path string
	// names is the database, its log and the log's index.
	names []string
	found map[string]fs.FileInfo
	log   *os.File

	mu sync.Mutex
	// size is the least that the database file may have. It rises with the file, except
	// while shrinking is set: from a commit that frees the file's end until that is cut off.
	size      int64
	shrinking bool
	// adopted is set in the one process that shrinks the file.
	adopted bool
	// cut is set for good once a file has lost content.
	cut error
	// passed is when the last check began, or zero if it failed.
	passed time.Time
}

// logPath returns the name of a database's write-ahead log. If path is a
// symbolic link, SQLite keeps the log and its index beside the file that it leads to.
func logPath(path string) string {
	if _, err := os.Readlink(path); err == nil {
		path, _ = filepath.EvalSymlinks(path) // every caller has opened it already
	}
	return path + "-wal"
}

func findSQLiteFiles(path string, conn *sqliteConn) (f *sqliteFiles, err error) {
	// A new database gets its log at the first read.
	if err := conn.Exec(`PRAGMA schema_version`); err != nil {
		return nil, err
	}
	log := logPath(path)
	f = &sqliteFiles{path: path, names: []string{path, log, strings.TrimSuffix(log, "wal") + "shm"}, found: map[string]fs.FileInfo{}}
	for _, name := range f.names {
		if f.found[name], err = os.Stat(name); err != nil {
			return nil, err
		}
	}
	f.size = f.found[path].Size()
	f.log, err = os.Open(log)
	return f, err
}

// check returns an ErrLost unless each name still leads to its file, with its
// content. A file that is given its name back passes again.
func (f *sqliteFiles) check() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.cut != nil {
		return f.cut
	}
	began := time.Now()
	f.passed = time.Time{}
	for _, name := range f.names {
		switch now, err := os.Stat(name); {
		case errors.Is(err, fs.ErrNotExist):
			return lost("%s is gone", name)
		case err != nil:
			return unavailable(err)
		case !os.SameFile(now, f.found[name]):
			return lost("%s is another file", name)
		case name == f.path && now.Size() < f.size && !f.shrunkByAnother(), name == f.log.Name() && f.logHasHole():
			f.cut = lost("%s was cut short", name)
			return f.cut
		case name == f.path && !f.shrinking:
			f.size = now.Size()
		}
	}
	f.passed = began
	return nil
}

// checkUnlessFresh lets a check that has only just passed stand for a new one.
// Files that are lost in that moment are like those lost during a commit: the
// check that follows the commit finds it out, before any answer or checkpoint.
func (f *sqliteFiles) checkUnlessFresh() error {
	const fresh = 3 * time.Millisecond
	f.mu.Lock()
	passed := f.passed
	f.mu.Unlock()
	if time.Since(passed) < fresh {
		return nil
	}
	return f.check()
}

// logHasHole finds a log that was emptied and then written on from where it had
// ended. Its size would not tell, since any checkpoint may shorten it.
func (f *sqliteFiles) logHasHole() bool {
	var first [1]byte
	n, _ := f.log.ReadAt(first[:], 0)
	return n == 1 && first[0] == 0
}

func (f *sqliteFiles) areCut() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.cut != nil
}

// adopt takes the size of the database as SQLite has it, which may be less than the file's.
func (f *sqliteFiles) adopt(size int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.adopted = true
	if size < f.size {
		f.size, f.shrinking = size, true
	}
}

// mayShrinkTo must be called before the commit that makes the database smaller.
func (f *sqliteFiles) mayShrinkTo(size int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.size, f.shrinking = min(f.size, size), true
}

// hasShrunk must be called only while the log is empty.
func (f *sqliteFiles) hasShrunk() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.shrinking = false
}

func (f *sqliteFiles) isShrinking() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.shrinking
}

// shrunkByAnother is for a command that runs beside a server, and cannot know what that
// has done. SQLite writes the new size into the file's header before it cuts the file.
func (f *sqliteFiles) shrunkByAnother() bool {
	if f.adopted {
		return false
	}
	file, err := os.Open(f.path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	var header [32]byte
	if _, err := file.ReadAt(header[:], 0); err != nil {
		return false
	}
	pageSize, pages := binary.BigEndian.Uint16(header[16:]), binary.BigEndian.Uint32(header[28:])
	now, err := file.Stat()
	return err == nil && pages > 0 && now.Size() >= int64(pages)*int64(pageSize)
}
