package db

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ncruces/go-sqlite3"
)

// The cache holds the pages of the indexes that a load fills in no order.
// A load may end in a migration, which needs files as writerPragmas says.
const wholePragmas = `
	PRAGMA synchronous = FULL;
	PRAGMA fullfsync = ON;
	PRAGMA foreign_keys = ON;
	PRAGMA temp_store = FILE;
	PRAGMA cache_size = -32768;`

// WholeSQLite opens the database file at path, or creates a blank one. A blank
// one has no write-ahead log, so once it is loaded the file alone holds it all.
func WholeSQLite(ctx context.Context, path string) (*Whole, error) {
	conn, err := openSQLiteFile(ctx, path, wholePragmas)
	if err != nil {
		return nil, err
	}
	return &Whole{conn, sqliteDialect, released}, nil
}

func (c *sqliteConn) within(_ context.Context, writes bool, fn func(bulkSession) error) error {
	s, begin := &sqliteSession{conn: c}, `BEGIN`
	if writes {
		begin = `BEGIN IMMEDIATE`
	}
	if err := c.Exec(begin); err != nil {
		return err
	}
	err := fn(s)
	if err == nil {
		s.exec(Statement(`COMMIT`))
		err = s.err
	}
	if err != nil {
		_ = c.Exec(`ROLLBACK`) // fails if SQLite has already rolled back
	}
	return err
}

func (t *sqliteSession) read(_ context.Context, table Table, each func([]any) error) error {
	stmt, _, err := t.conn.Prepare(table.selectAll())
	if err != nil {
		return err
	}
	defer func() { _ = stmt.Close() }() // repeats the error of Step
	row := make([]any, len(table.Columns))
	for stmt.Step() {
		for i, declared := range table.types {
			switch {
			case stmt.ColumnType(i) == sqlite3.NULL:
				row[i] = nil
			case declared == "TEXT":
				row[i] = stmt.ColumnText(i)
			case declared == "BLOB":
				row[i] = stmt.ColumnBlob(i, []byte{})
			case declared == "BOOLEAN":
				row[i] = stmt.ColumnBool(i)
			case declared == "INTEGER", declared == "BIGINT":
				row[i] = stmt.ColumnInt64(i)
			default:
				return fmt.Errorf("a snapshot cannot hold a %s", declared)
			}
		}
		if err := each(row); err != nil {
			return err
		}
	}
	return stmt.Err()
}

func (t *sqliteSession) load(_ context.Context, table Table, next func() ([]any, error)) error {
	stmt, _, err := t.conn.Prepare(`INSERT OR FAIL INTO ` + table.Name + ` (` + table.quoted() + `) VALUES (?` + strings.Repeat(`, ?`, len(table.Columns)-1) + `)`)
	if err != nil {
		return err
	}
	defer func() { _ = stmt.Close() }()
	for {
		row, err := next()
		if row == nil || err != nil {
			return err
		}
		for i, value := range row {
			err = errors.Join(err, bind(stmt, i+1, value))
		}
		if err := errors.Join(err, stmt.Exec()); err != nil {
			return err
		}
	}
}
