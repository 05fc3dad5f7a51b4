package db

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"

	"github.com/ncruces/go-sqlite3"
)

// The write-ahead log is synced at every commit (and flushed from the drive's
// cache on macOS).
const syncPragmas = `
	PRAGMA journal_mode = WAL;
	PRAGMA synchronous = FULL;
	PRAGMA fullfsync = ON;`

// A connection has 256 MB of memory, and a migration sorts and journals whole
// tables. So until that is done, what does not fit in the cache goes to TMPDIR.
const writerPragmas = syncPragmas + `
	PRAGMA foreign_keys = ON;
	PRAGMA temp_store = FILE;
	PRAGMA cache_size = -8192;
	PRAGMA journal_size_limit = 67108864;`

const readerPragmas = `
	PRAGMA query_only = ON;
	PRAGMA temp_store = MEMORY;
	PRAGMA cache_size = -1024;`

// sqlite sends every write through one connection, so writers never meet a
// locked database, and reads through a few others that never wait for it.
type sqlite struct {
	path    string
	conn    *sqliteConn
	files   *sqliteFiles
	writer  *writer
	log     *checkpointer
	folding folding
	// readers has one entry per reader; it is nil until first needed.
	readers chan *sqliteConn
	reads   *reads
}

// OpenSQLite opens the database file at path, creating and migrating it as needed.
func OpenSQLite(ctx context.Context, path string) (*DB, error) {
	conn, err := openSQLiteFile(ctx, path, writerPragmas)
	if err != nil {
		return nil, err
	}
	files, err := findSQLiteFiles(path, conn)
	if err != nil {
		conn.close()
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	s := &sqlite{path: path, conn: conn, files: files, reads: newReads(), readers: make(chan *sqliteConn, min(max(4, runtime.GOMAXPROCS(0)), 8))}
	for range cap(s.readers) {
		s.readers <- nil
	}
	s.writer = newWriter(s.commit, 0)
	s.log = newCheckpointer(path, conn, s.reads, func() { _ = s.write(context.Background(), nil) })
	d, err := migrated(ctx, &DB{engine: s, sqlite: s}, sqliteDialect)
	if errors.Is(err, sqlite3.IOERR) || errors.Is(err, sqlite3.FULL) {
		return nil, fmt.Errorf("%w; it needs room to write both beside the database and in %s (TMPDIR)", err, os.TempDir())
	} else if err != nil {
		return nil, err
	}
	if err := conn.Exec(`PRAGMA temp_store = MEMORY`); err != nil {
		d.Close()
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	return d, nil
}

// openSQLiteFile makes the first connection to a file, which it creates if need
// be. It leaves one of a newer format, and its log, exactly as they are.
func openSQLiteFile(ctx context.Context, path, pragmas string) (*sqliteConn, error) {
	// SQLite would create the file readable by all.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := file.Close(); err != nil {
		return nil, err
	}
	_, noLog := os.Stat(logPath(path))
	conn, err := openSQLiteConn(path, "", "")
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	format, err := released.of(ctx, &sqliteSession{conn: conn}, sqliteDialect)
	if format == 0 {
		pragmas = shrinkablePragma + pragmas // it must come before the first write
	}
	if err == nil {
		err = conn.execWhenFree(pragmas)
	}
	if err != nil {
		// Closing folds the log into the file and deletes it, which is right only for our own empty one.
		_, _ = conn.Config(sqlite3.DBCONFIG_NO_CKPT_ON_CLOSE, noLog == nil)
		conn.close()
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	return conn, nil
}

func (s *sqlite) query(ctx context.Context, sql string, args []any, next func() []any) (err error) {
	ctx, cancel := bounded(ctx)
	defer cancel()
	if err := s.reads.admit(ctx, sql); err != nil {
		return err
	}
	var conn *sqliteConn
	var open bool
	select {
	case conn, open = <-s.readers:
		if !open {
			return unavailable(errClosed)
		}
	case <-ctx.Done():
		return unavailable(context.Cause(ctx))
	}
	defer func() { s.readers <- conn }()
	if conn == nil {
		// A new connection would make new files in the place of those that are gone.
		if err := s.files.check(); err != nil {
			return err
		}
		if conn, err = openSQLiteConn(s.path, "&mode=rw", readerPragmas); err != nil {
			return unavailable(err)
		}
	}
	ctx, end := s.reads.begin(ctx, sql)
	defer end()
	defer conn.SetInterrupt(conn.SetInterrupt(ctx))
	return conn.run(sql, args, next)
}

func (s *sqlite) transact(ctx context.Context, fn func(session) error) error {
	return s.writer.submit(&job{ctx: ctx, fn: fn})
}

func (s *sqlite) write(ctx context.Context, stmts []*Stmt) error {
	return s.writer.submit(&job{ctx: ctx, stmts: stmts})
}

// commit checks the files before it writes, so as to harm none, and after, so
// that what it acknowledges is where the next start will look.
func (s *sqlite) commit(_ context.Context, group []*job) error {
	if err := s.files.checkUnlessFresh(); err != nil {
		s.rescue()
		return err
	}
	err := s.applyAll(group)
	if err != nil {
		_ = s.conn.run(`ROLLBACK`, nil, nil) // fails if SQLite has already rolled back
	}
	if err := s.files.check(); err != nil {
		s.rescue()
		return err
	}
	s.log.step()
	s.foldIfDue()
	return err
}

// rescue folds the log into the database while both are still open, since a
// deleted log ends with the process. One that was cut would only spread the damage.
func (s *sqlite) rescue() {
	if !s.files.areCut() {
		_, _, _ = s.conn.WALCheckpoint("main", sqlite3.CHECKPOINT_FULL) // the next commit tries again
	}
}

// applyAll returns an error only if the whole transaction is lost, as it is
// when the disk is full.
func (s *sqlite) applyAll(group []*job) error {
	if err := s.conn.run(`BEGIN IMMEDIATE`, nil, nil); err != nil {
		return err
	}
	// A savepoint copies each page that changes under it. Plain statements can
	// be run again, so they go first with none, and get one each only if that fails.
	var shared job
	for _, j := range group {
		shared.stmts = append(shared.stmts, j.stmts...)
	}
	shared.err = (&sqliteSession{conn: s.conn}).run(&shared)
	if shared.err != nil && s.conn.Exec(`ROLLBACK; BEGIN IMMEDIATE`) != nil {
		return shared.err
	}
	// Nor does a job need one while the transaction holds nothing else.
	empty := len(shared.stmts) == 0
	for _, j := range group {
		switch {
		case j.fn == nil && shared.err == nil:
		case j.ctx.Err() != nil:
			j.err = unavailable(j.ctx.Err())
		case empty:
			j.err = (&sqliteSession{conn: s.conn}).run(j)
			empty = j.err != nil
			if empty && s.conn.Exec(`ROLLBACK; BEGIN IMMEDIATE`) != nil {
				return j.err
			}
		default:
			if err := s.apply(j); err != nil {
				return err
			}
		}
	}
	return s.conn.run(`COMMIT`, nil, nil)
}

// apply runs one job behind a savepoint.
func (s *sqlite) apply(j *job) error {
	if err := s.conn.run(`SAVEPOINT job`, nil, nil); err != nil {
		return err
	}
	j.err = (&sqliteSession{conn: s.conn}).run(j)
	if j.err != nil {
		if s.conn.GetAutocommit() {
			return j.err
		}
		if err := s.conn.run(`ROLLBACK TO job`, nil, nil); err != nil {
			return err
		}
	}
	return s.conn.run(`RELEASE job`, nil, nil)
}

// A SQLite file has one server, so there is nobody to signal, and a commit's
// answer cannot be lost.
func (*sqlite) Signal(string)                              {}
func (*sqlite) Listen(ctx context.Context, _ func(string)) { <-ctx.Done() }
func (*sqlite) Doubts() int64                              { return 0 }

func (s *sqlite) Close() {
	s.writer.stop()
	s.log.wait()
	if s.files.check() != nil {
		// Closing would delete whichever log has the name now.
		s.rescue()
		_, _ = s.conn.Config(sqlite3.DBCONFIG_NO_CKPT_ON_CLOSE, true)
	}
	_ = s.files.log.Close()
	conns := []*sqliteConn{s.conn}
	for range cap(s.readers) {
		conns = append(conns, <-s.readers)
	}
	close(s.readers)
	// The writer goes last, so that it folds the log into the file.
	for _, conn := range slices.Backward(conns) {
		if conn != nil {
			conn.close()
		}
	}
}
