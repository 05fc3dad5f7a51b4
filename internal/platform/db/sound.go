package db

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// Sound reads all of a database of the latest format, and returns an ErrDamaged
// for the first fault in its pages, its indexes or its references.
func (r *Reader) Sound(ctx context.Context) (err error) {
	if p, ok := r.Querier.(*postgres); ok {
		err = p.sound(ctx)
	} else if err = checkSQLite(ctx, r, `PRAGMA integrity_check(1)`); err == nil {
		err = checkReferences(ctx, r)
	}
	if isDamage(err) {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return err
}

// checkReferences is for SQLite, whose own shell lets a person delete a row that others refer to.
func checkReferences(ctx context.Context, q Querier) error {
	table, err := Value[string](ctx, q, `SELECT "table" FROM pragma_foreign_key_check LIMIT 1`)
	if err == nil {
		err = fmt.Errorf("%w: %s refers to a row that is gone, so no copy of it could be restored; "+
			"in the sqlite3 shell, PRAGMA foreign_key_check names the rows to delete", ErrDamaged, table)
	}
	return Or(err, nil)
}

// PostgreSQL has no check of its own without an extension, and takes a table's page of
// zeros for an empty one. So these queries write others, each with the name of what it
// checks: one that counts the rows whose parent is gone, and one that walks an index.
const (
	orphanCounts = `SELECT CAST(CAST(conrelid AS regclass) AS TEXT), format(
			'SELECT COUNT(*) FROM %s c WHERE (%s) IS NOT NULL AND NOT EXISTS (SELECT 1 FROM %s p WHERE (%s) = (%2$s))', CAST(conrelid AS regclass),
			(SELECT string_agg(format('c.%I', attname), ', ' ORDER BY array_position(conkey, attnum)) FROM pg_attribute WHERE attrelid = conrelid AND attnum = ANY(conkey)),
			CAST(confrelid AS regclass),
			(SELECT string_agg(format('p.%I', attname), ', ' ORDER BY array_position(confkey, attnum)) FROM pg_attribute WHERE attrelid = confrelid AND attnum = ANY(confkey)))
		FROM pg_constraint WHERE contype = 'f' AND conrelid IN (SELECT to_regclass(unnest(CAST($1 AS TEXT[])))) ORDER BY 1`
	indexCounts = `SELECT CAST(CAST(indexrelid AS regclass) AS TEXT), format(
			'SELECT COUNT(*) FROM (SELECT 1 FROM %s WHERE %s ORDER BY %s) AS walked', CAST(indrelid AS regclass), COALESCE(pg_get_expr(indpred, indrelid), 'TRUE'),
			(SELECT string_agg(pg_get_indexdef(indexrelid, n, FALSE) || CASE WHEN indoption[n - 1] & 1 = 1 THEN ' DESC' ELSE '' END, ', ' ORDER BY n)
				FROM generate_series(1, indnkeyatts) AS n))
		FROM pg_index WHERE indrelid IN (SELECT to_regclass(unnest(CAST($1 AS TEXT[])))) ORDER BY 1`

	byTables  = `SET LOCAL enable_seqscan = on; SET LOCAL enable_sort = on; SET LOCAL enable_indexscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL jit = off`
	byIndexes = `SET LOCAL enable_seqscan = off; SET LOCAL enable_sort = off; SET LOCAL enable_indexscan = on`
)

type counter struct{ Name, SQL string }

func (p *postgres) sound(ctx context.Context) error {
	missing, err := missingTables(ctx, p)
	if err != nil {
		return err
	} else if missing != "" {
		return fmt.Errorf("%w: it lacks the tables %s", ErrDamaged, missing)
	}
	fields := func(c *counter) []any { return []any{&c.Name, &c.SQL} }
	references, err := All(ctx, p, fields, orphanCounts, latestTables())
	indexes, err2 := All(ctx, p, fields, indexCounts, latestTables())
	if err := errors.Join(err, err2); err != nil {
		return err
	}
	return pgx.BeginTxFunc(ctx, p.pool, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) error {
		for _, c := range references {
			if orphans, err := c.count(ctx, tx, byTables); err != nil {
				return err
			} else if orphans > 0 {
				return fmt.Errorf("%w: %s refers to a row that is gone, in %d of its own", ErrDamaged, c.Name, orphans)
			}
		}
		for _, c := range indexes {
			stored, err := c.count(ctx, tx, byTables)
			if err != nil {
				return err
			}
			if indexed, err := c.count(ctx, tx, byIndexes); err != nil {
				return err
			} else if indexed != stored {
				return fmt.Errorf("%w: the index %s has %d rows, and its table %d", ErrDamaged, c.Name, indexed, stored)
			}
		}
		return nil
	})
}

// count names no statement, so that each is planned under the settings.
func (c counter) count(ctx context.Context, tx pgx.Tx, settings string) (n int64, err error) {
	if _, err := tx.Exec(ctx, settings); err != nil {
		return 0, err
	}
	err = tx.QueryRow(ctx, c.SQL, pgx.QueryExecModeSimpleProtocol).Scan(&n)
	return n, err
}
