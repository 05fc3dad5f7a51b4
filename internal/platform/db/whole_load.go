package db

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
)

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
			left--
			if left >= 0 {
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
	// Reading once past the last row has the snapshot run its final checks, and shows up extra rows.
	_, err, more := next()
	if err == nil && more {
		err = errors.New("there are more rows than were counted")
	}
	return err
}
