package db

import (
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"
)

// readerWait is how long the writer waits for readers to leave the log.
const readerWait = 10 * time.Millisecond

// logBounds is what happens as the write-ahead log grows, by its length in pages.
type logBounds struct {
	// fold is when it is folded into the database. In a long log a busy page is copied once, not once per commit.
	fold int
	// If readers keep it from starting over, slow ones are held back from hold
	// on, and from stop on a read that has run for longRead is stopped.
	hold, stop int
	longRead   time.Duration
}

// With pages of 4 KiB, these are 32, 48 and 256 MiB.
var usualBounds = logBounds{fold: 8192, hold: 12288, stop: 65536, longRead: 2 * time.Second}

// checkpointer folds the log into the database beside the writer. SQLite's own
// way is to do it inside a commit, which stops all writes for a third of the
// time under load. Only the writer calls step and wait.
type checkpointer struct {
	path   string
	writer *sqliteConn
	reads  *reads
	bounds logBounds
	// nudge has the writer take a step, even if it has nothing to commit.
	nudge func()
	// pages is the log's length, and next the length at which to start.
	pages, next int
	// copied is closed when the copying that is under way ends. It is nil if there is none.
	copied chan struct{}
}

func newCheckpointer(path string, writer *sqliteConn, reads *reads, nudge func()) *checkpointer {
	c := &checkpointer{path: path, writer: writer, reads: reads, bounds: usualBounds, nudge: nudge, next: usualBounds.fold}
	writer.WALHook(func(_ *sqlite3.Conn, _ string, pages int) error {
		if pages < c.pages {
			c.next = c.bounds.fold // the log has started over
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
		c.copied, c.next = nil, c.pages+c.bounds.fold/4
	default:
		if c.copied == nil && c.pages >= c.next {
			c.copied = make(chan struct{})
			go c.fold(c.pages, c.copied)
		}
	}
}

// fold runs beside the writer. It copies what it can before it holds any reader back.
func (c *checkpointer) fold(pages int, copied chan<- struct{}) {
	copyLog(c.path)
	if pages < c.bounds.hold {
		close(copied)
		return
	}
	release := c.reads.hold(c.bounds.longRead, pages >= c.bounds.stop)
	defer release()
	copyLog(c.path)
	close(copied)
	c.nudge()
}

func copyLog(path string) {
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
