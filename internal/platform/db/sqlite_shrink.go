package db

import (
	"cmp"
	"context"
	"os"
	"sync/atomic"
	"time"

	"github.com/ncruces/go-sqlite3"
)

// A new file is made with auto_vacuum = INCREMENTAL. SQLite then keeps a map of
// which page refers to which, and so can move pages from the file's end into its gaps.
const shrinkablePragma = `PRAGMA auto_vacuum = INCREMENTAL;`

const (
	// shrinkStep is how long the writer moves pages before others have their turn. It is
	// a time and not a count, since a page costs more the more pages are unused.
	shrinkStep = 5 * time.Millisecond
	// tightLog is how many pages the log may have on a disk with little room.
	tightLog = 512
)

// Space is what a SQLite database takes on its disk, in bytes.
type Space struct {
	// Size is that of the file once the log is folded into it. Unused is the part of that which holds nothing.
	Size, Unused, Log int64
	// Shrinks is false for a file from format 1 that Convert has not rewritten.
	Shrinks bool
}

// SpaceOf reads a SQLite database's header. It leaves Log at zero.
func SpaceOf(ctx context.Context, q Querier) (_ Space, err error) {
	ask := func(pragma string) int64 {
		n, failure := Value[int64](ctx, q, `PRAGMA `+pragma)
		err = cmp.Or(err, failure)
		return n
	}
	const incremental = 2
	pages, unused, pageSize := ask("page_count"), ask("freelist_count"), ask("page_size")
	s := Space{Size: pages * pageSize, Unused: unused * pageSize, Shrinks: ask("auto_vacuum") == incremental}
	return s, err
}

// File is the file of a SQLite database, for the one process that looks after its size.
type File struct {
	db *DB
	s  *sqlite
}

// File returns nil on PostgreSQL. From this call on, d takes it for damage if
// the file gets smaller other than through the result. Call it before d is shared.
func (d *DB) File(ctx context.Context) (*File, error) {
	if d.sqlite == nil {
		return nil, nil
	}
	space, err := SpaceOf(ctx, d.sqlite)
	if err != nil {
		return nil, err
	}
	// A server that crashed may have left the end of its shrinking in the log.
	d.sqlite.files.adopt(space.Size)
	return &File{d, d.sqlite}, nil
}

// Path is the database's name.
func (f *File) Path() string { return f.s.path }

// Space returns what the database takes now.
func (f *File) Space(ctx context.Context) (Space, error) {
	space, err := SpaceOf(ctx, f.s)
	space.Log = f.LogSize()
	return space, err
}

// LogSize is also the most that the file can grow by when the log is folded into it.
func (f *File) LogSize() int64 {
	log, err := os.Stat(f.s.files.log.Name())
	if err != nil {
		return 0 // the next commit reports a log that is gone
	}
	return log.Size()
}

// Shrink gives the unused pages back to the disk if they come to at least
// worthwhile bytes. Other writes go on between its steps.
func (f *File) Shrink(ctx context.Context, worthwhile func(Space) int64) error {
	space, err := f.Space(ctx)
	for more := space.Shrinks && space.Unused >= worthwhile(space); more && err == nil; more = space.Unused > 0 {
		rest := f.db.Yield()
		err = f.db.Tx(ctx, func(*Tx) (err error) {
			space, err = f.s.movePages(ctx)
			return err
		})
		rest(ctx)
	}
	if err != nil || !f.s.files.isShrinking() {
		return err
	}
	return f.Fold(ctx)
}

// movePages is for the writer, inside its transaction.
func (s *sqlite) movePages(ctx context.Context) (space Space, err error) {
	writer := &sqliteSession{conn: s.conn}
	for began := time.Now(); ; {
		_ = writer.query(ctx, `PRAGMA incremental_vacuum(32)`, nil, func() []any { return nil }) // the session keeps its error
		if space, err = SpaceOf(ctx, writer); err != nil {
			return space, err
		}
		if space.Unused == 0 || time.Since(began) >= shrinkStep {
			s.files.mayShrinkTo(space.Size)
			return space, nil
		}
	}
}

// Fold copies the log into the file and empties it, which is when a file gets
// smaller. A reader that is in the way leaves that to the next call.
func (f *File) Fold(ctx context.Context) error {
	if err := f.s.files.check(); err != nil {
		return err
	}
	copyLog(f.s.path) // so that little is left for the writer
	return f.db.Tx(ctx, func(*Tx) error {
		f.s.folding.now = true
		return nil
	})
}

// SetTight has the log kept to about 2 MiB, in place of 32, which slows writes down.
func (f *File) SetTight(tight bool) { f.s.folding.tight.Store(tight) }

// folding says when the writer is to empty the log. All but tight is the writer's own.
type folding struct {
	tight atomic.Bool
	now   bool
	// failedAt is the log's length when a reader was last in the way.
	failedAt int
}

// foldIfDue runs between commits.
func (s *sqlite) foldIfDue() {
	f := &s.folding
	f.failedAt = min(f.failedAt, s.log.pages)
	if !f.now && (!f.tight.Load() || s.log.pages < f.failedAt+tightLog) {
		return
	}
	_ = s.conn.BusyTimeout(readerWait)
	_, _, err := s.conn.WALCheckpoint("main", sqlite3.CHECKPOINT_TRUNCATE)
	_ = s.conn.BusyTimeout(busyTimeout)
	if f.now, f.failedAt = false, s.log.pages; err == nil {
		f.failedAt = 0
		s.files.hasShrunk()
	}
}

// Convert rewrites a file so that it shrinks, and leaves out its unused pages. It is
// one transaction, so a crash or a full disk leaves the file as it was. It needs room for
// a copy of what is in use both beside the file and in TMPDIR, and nothing else may write meanwhile.
func (f *File) Convert(ctx context.Context) error {
	conn, err := openSQLiteConn(f.s.path, "&mode=rw", syncPragmas+`PRAGMA temp_store = FILE;`)
	if err != nil {
		return err
	}
	f.s.files.mayShrinkTo(0)
	conn.SetInterrupt(ctx)
	err = conn.Exec(shrinkablePragma + `VACUUM`)
	conn.close()
	// After a failure, too, the log is long.
	return cmp.Or(err, f.Fold(context.WithoutCancel(ctx)))
}
