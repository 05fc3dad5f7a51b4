package db

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
)

// Whole is one connection for work on a whole database. Unlike a DB, it does
// not migrate when it opens, and its transactions have no time limit.
type Whole struct {
	conn    bulkConn
	dialect dialect
	formats formats
}

type bulkConn interface {
	// within runs fn in a transaction, which sees one moment unless it writes.
	within(ctx context.Context, writes bool, fn func(bulkSession) error) error
	close()
}

type bulkSession interface {
	session
	read(ctx context.Context, t Table, each func([]any) error) error
	// load inserts rows until next returns none.
	load(ctx context.Context, t Table, next func() ([]any, error)) error
}

// Snapshot is a database's contents at one moment, in a form that both kinds share.
type Snapshot struct {
	Format int `json:"format"`
	// Tables is in an order that satisfies foreign keys.
	Tables []Table `json:"tables"`
	// Rows gives each table's rows in turn, once. A value is nil, or a bool, an
	// int64, a string or a []byte. Each row is valid until the next is asked for.
	Rows iter.Seq2[[]any, error] `json:"-"`
}

// Total is the number of rows in all tables.
func (s Snapshot) Total() (rows int) {
	for _, t := range s.Tables {
		rows += t.Rows
	}
	return rows
}

// Close ends the connection.
func (w *Whole) Close() { w.conn.close() }

// ErrBlank is for a database that has none of our tables.
var ErrBlank = errors.New("the database is blank: no server has run on it")

// query makes a Whole a Querier. Each query has a transaction of its own.
func (w *Whole) query(ctx context.Context, sql string, args []any, next func() []any) error {
	return w.view(ctx, func(s bulkSession, _ int) error { return s.query(ctx, sql, args, next) })
}

// Read calls fn with a Querier that sees one moment, and the contents at that
// moment. It holds up no writer.
func (w *Whole) Read(ctx context.Context, fn func(Querier, Snapshot) error) error {
	return w.view(ctx, func(s bulkSession, format int) error {
		tables, err := w.formats.tables(ctx, format)
		if err != nil {
			return err
		}
		err = count(ctx, s, tables)
		if err == nil && !w.dialect.Postgres {
			err = checkReferences(ctx, s)
		}
		if err != nil {
			return err
		}
		return fn(s, Snapshot{format, tables, func(yield func([]any, error) bool) {
			if err := readAll(ctx, s, tables, yield); err != nil && !errors.Is(err, errEnough) {
				yield(nil, err)
			}
		}})
	})
}

func (w *Whole) view(ctx context.Context, fn func(s bulkSession, format int) error) error {
	return w.conn.within(ctx, false, func(s bulkSession) error {
		switch format, err := w.formats.of(ctx, s, w.dialect); {
		case err != nil:
			return err
		case format == 0:
			return ErrBlank
		default:
			return fn(s, format)
		}
	})
}

var errEnough = errors.New("no more rows are wanted")

func readAll(ctx context.Context, s bulkSession, tables []Table, yield func([]any, error) bool) error {
	for _, t := range tables {
		read := 0
		err := s.read(ctx, t, func(row []any) error {
			read++
			if !yield(row, nil) {
				return errEnough
			}
			return ctx.Err()
		})
		if err != nil {
			return fmt.Errorf("read %s: %w", t.Name, err)
		}
		if read != t.Rows {
			return fmt.Errorf("%w: %s counts %d rows and gives %d", ErrDamaged, t.Name, t.Rows, read)
		}
	}
	return nil
}

// Change migrates the database and runs fn, in one transaction that every other writer waits for.
func (w *Whole) Change(ctx context.Context, fn func(*Tx) error) error {
	return w.alone(ctx, func(bulkSession, []Table) error { return nil }, fn)
}

// alone locks the tables that there are, calls before, migrates, and calls after.
func (w *Whole) alone(ctx context.Context, before func(bulkSession, []Table) error, after func(*Tx) error) error {
	return w.conn.within(ctx, true, func(s bulkSession) error {
		if err := s.script(ctx, w.dialect.lock); err != nil {
			return err
		}
		format, err := w.formats.of(ctx, s, w.dialect)
		if err != nil {
			return err
		}
		tables, err := w.formats.tables(ctx, format)
		if err != nil {
			return err
		}
		if w.dialect.Postgres && len(tables) > 0 { // on SQLite, a transaction that writes is alone already
			if err := s.script(ctx, `LOCK `+strings.Join(tableNames(tables), ", ")+` IN EXCLUSIVE MODE`); err != nil {
				return err
			}
		}
		if err := before(s, tables); err != nil {
			return err
		}
		if err := w.formats.migrate(ctx, s, w.dialect, w.formats.latest()); err != nil {
			return err
		}
		return after(&Tx{session: s})
	})
}
