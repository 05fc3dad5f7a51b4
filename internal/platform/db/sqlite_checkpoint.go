package db

import (
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"
)

const (
	// logPages is how long the write-ahead log grows before it is folded into
	// the database. In a long log a busy page is copied once, not once per commit.
	logPages = 8192
	// readerWait is how long the writer waits for readers to leave the log.
	readerWait = 10 * time.Millisecond
)

// checkpointer folds the log into the database beside the writer. SQLite's own
// way is to do it inside a commit, which stops all writes for a third of the
// time under load. Only the writer calls its methods.
type checkpointer struct {
	path   string
	writer *sqliteConn
	// pages is the log's length, and next the length at which to start.
	pages, next int
	// copied is closed when the copying that is under way ends. It is nil if there is none.
	copied chan struct{}
}

func newCheckpointer(path string, writer *sqliteConn) *checkpointer {
	c := &checkpointer{path: path, writer: writer, next: logPages}
	writer.WALHook(func(_ *sqlite3.Conn, _ string, pages int) error {
		if pages < c.pages {
			c.next = logPages // the log has started over
		}
		c.pages = pages
		return nil
	})
	return c
}

// step runs between commits. A checkpoint that fails loses nothing: the log
// keeps growing, and the next one is tried a little later.
func (c *checkpointer) step() {
	select {
	case <-c.copied:
		// The log can start over only at a moment when all of it is copied,
		// so the writer does the last few pages itself.
		_ = c.writer.BusyTimeout(readerWait)
		_, _, _ = c.writer.WALCheckpoint("main", sqlite3.CHECKPOINT_RESTART)
		_ = c.writer.BusyTimeout(busyTimeout)
		c.copied, c.next = nil, c.pages+logPages/4
	default:
		if c.copied == nil && c.pages >= c.next {
			c.copied = make(chan struct{})
			go copyLog(c.path, c.copied)
		}
	}
}

func copyLog(path string, copied chan<- struct{}) {
	defer close(copied)
	conn, err := openSQLiteConn(path, "&mode=rw", syncPragmas)
	if err != nil {
		return
	}
	defer conn.close()
	// Each pass takes what was written during the last. SQLite syncs only after
	// one that reaches the log's end, which would leave all of it to the writer.
	file, _ := conn.FileControl("main", sqlite3.FCNTL_FILE_POINTER)
	for range 3 {
		_, _, _ = conn.WALCheckpoint("main", sqlite3.CHECKPOINT_PASSIVE)
		_ = file.(vfs.File).Sync(vfs.SYNC_NORMAL)
	}
}

func (c *checkpointer) wait() {
	if c.copied != nil {
		<-c.copied
	}
}
