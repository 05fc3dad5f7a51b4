package db

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/ext/serdes"
)

// scratch is a database in memory, for one caller to try changes on.
type scratch struct {
	mu   sync.Mutex
	conn *sqliteConn
}

// OpenScratch returns an empty database of the latest format, which ends with Close.
func OpenScratch() (*DB, error) {
	image, err := emptyImage()
	if err != nil {
		return nil, err
	}
	conn, err := sqlite3.Open(":memory:")
	if err != nil {
		return nil, err
	}
	if err := errors.Join(serdes.Deserialize(conn, "main", image), conn.Exec(`PRAGMA foreign_keys = ON; PRAGMA temp_store = MEMORY`)); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return &DB{engine: &scratch{conn: &sqliteConn{conn, map[string]*prepared{}}}, dialect: sqliteDialect}, nil
}

// emptyImage is made once, since migrating takes far longer than copying.
var emptyImage = sync.OnceValues(func() ([]byte, error) {
	conn, err := sqlite3.Open(":memory:")
	if err != nil {
		return nil, err
	}
	s := &sqliteSession{conn: &sqliteConn{conn, map[string]*prepared{}}}
	defer s.conn.close()
	if err := released.migrate(context.Background(), s, sqliteDialect, released.latest()); err != nil {
		return nil, err
	}
	return serdes.Serialize(conn, "main")
})

// CopyRows adds those rows of a table in from that meet a condition to a scratch
// database. It checks no reference, since a row may name one that is not copied.
func (d *DB) CopyRows(ctx context.Context, from *DB, table, where string, args ...any) error {
	columns, err := Values[string](ctx, d, `SELECT name FROM pragma_table_info($1) ORDER BY cid`, table)
	if err != nil {
		return err
	}
	t := Table{Name: table, Columns: columns}
	rows, err := All(ctx, from, func(row *[]any) []any {
		*row = make([]any, len(columns))
		places := make([]any, len(columns))
		for i := range places {
			places[i] = &(*row)[i]
		}
		return places
	}, t.selectAll()+" WHERE "+where, args...)
	if err != nil {
		return err
	}
	insert := `INSERT INTO ` + table + ` (` + t.quoted() + `) VALUES (?` + strings.Repeat(`, ?`, len(columns)-1) + `)`
	conn := d.engine.(*scratch).conn
	s := &sqliteSession{conn: conn, err: conn.Exec(`PRAGMA foreign_keys = OFF`)}
	for _, row := range rows {
		s.exec(Statement(insert, row...))
	}
	return errors.Join(s.err, conn.Exec(`PRAGMA foreign_keys = ON`))
}

func (s *scratch) query(ctx context.Context, sql string, args []any, next func() []any) error {
	if ctx.Err() != nil {
		return unavailable(ctx.Err())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.conn.run(sql, args, next)
}

func (s *scratch) transact(ctx context.Context, fn func(session) error) error {
	return s.commit(ctx, &job{fn: fn})
}

func (s *scratch) write(ctx context.Context, stmts []*Stmt) error {
	return s.commit(ctx, &job{stmts: stmts})
}

func (s *scratch) commit(ctx context.Context, j *job) error {
	if ctx.Err() != nil {
		return unavailable(ctx.Err())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.conn.within(ctx, true, func(bulkSession) error { return (&sqliteSession{conn: s.conn}).run(j) })
}

func (*scratch) Signal(string)                              {}
func (*scratch) Listen(ctx context.Context, _ func(string)) { <-ctx.Done() }
func (*scratch) Doubts() int64                              { return 0 }
func (*scratch) Intact(context.Context) error               { return nil }
func (s *scratch) Close()                                   { s.conn.close() }
