package db

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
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
	// lock keeps other writers off the tables until the transaction ends.
	lock(ctx context.Context, tables []Table) error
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

// View calls fn with a Querier that sees one moment, and holds up no writer.
func (w *Whole) View(ctx context.Context, fn func(Querier) error) error {
	return w.view(ctx, func(s bulkSession, _ int) error { return fn(s) })
}

// Read is View with the contents at that moment.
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
			if read++; !yield(row, nil) {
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
		if err := s.lock(ctx, tables); err != nil {
			return err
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

// Load replaces the database with a snapshot of any format so far, checks the
// count of each table, migrates it and calls finish, all in one transaction.
// If the database has tables already, mayDrop is asked first.
func (w *Whole) Load(ctx context.Context, from Snapshot, mayDrop func(Querier, []Table) error, finish func(*Tx) error) error {
	tables, err := w.formats.match(ctx, from)
	if err != nil {
		return err
	}
	return w.alone(ctx, func(s bulkSession, present []Table) error {
		if err := drop(ctx, s, present, mayDrop); err != nil {
			return err
		}
		if err := w.formats.migrate(ctx, s, w.dialect, from.Format); err != nil {
			return err
		}
		return loadAll(ctx, s, tables, from.Rows)
	}, finish)
}

// Loadable checks that this release knows the snapshot's format and tables.
func (s Snapshot) Loadable(ctx context.Context) error {
	_, err := released.match(ctx, s)
	return err
}

// match returns our own description of each of the snapshot's tables, in its
// order, so that no name in a statement comes from a file.
func (f formats) match(ctx context.Context, from Snapshot) (matched []Table, err error) {
	if err := f.know(from.Format); err != nil {
		return nil, err
	}
	ours, err := f.tables(ctx, from.Format)
	if err != nil {
		return nil, err
	}
	for _, theirs := range from.Tables {
		if i := slices.IndexFunc(ours, func(t Table) bool { return t.Name == theirs.Name && slices.Equal(t.Columns, theirs.Columns) }); i >= 0 {
			ours[i].Rows = theirs.Rows
			matched, ours = append(matched, ours[i]), slices.Delete(ours, i, i+1)
		}
	}
	if len(ours) > 0 || len(matched) == 0 || len(matched) != len(from.Tables) {
		return nil, fmt.Errorf("its tables are not those of format %d", from.Format)
	}
	return matched, nil
}

func drop(ctx context.Context, s bulkSession, tables []Table, mayDrop func(Querier, []Table) error) error {
	if len(tables) == 0 {
		return nil
	}
	if err := count(ctx, s, tables); err != nil {
		return err
	}
	if err := mayDrop(s, tables); err != nil {
		return err
	}
	all := append(tableNames(tables), "schema_version")
	slices.Reverse(all)
	return s.script(ctx, `DROP TABLE `+strings.Join(all, `; DROP TABLE `))
}

func loadAll(ctx context.Context, s bulkSession, tables []Table, rows iter.Seq2[[]any, error]) error {
	next, stop := iter.Pull2(rows)
	defer stop()
	for _, t := range tables {
		// The source's own error is kept, since PostgreSQL would hand back only its text.
		var failed error
		left := t.Rows
		err := s.load(ctx, t, func() (row []any, _ error) {
			if left--; left >= 0 {
				row, failed, _ = next()
			}
			return row, errors.Join(failed, ctx.Err())
		})
		if failed != nil {
			return failed
		} else if err != nil {
			return fmt.Errorf("write %s: %w", t.Name, err)
		}
		if stored, err := countRows(ctx, s, t.Name); err != nil {
			return err
		} else if stored != t.Rows {
			return fmt.Errorf("%s should have %d rows, and has %d", t.Name, t.Rows, stored)
		}
	}
	// A source makes its last checks when it is asked for more.
	_, err, more := next()
	if err == nil && more {
		err = errors.New("there are more rows than were counted")
	}
	return err
}
