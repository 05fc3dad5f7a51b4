package db

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"
)

// Table describes one table of a Snapshot.
type Table struct {
	Name    string   `json:"name"`
	Columns []string `json:"columns"`
	Rows    int      `json:"rows"`
	// types is each column's type as SQLite was told it.
	types []string
}

// quoted is the columns for a statement. Some of their names are keywords.
func (t Table) quoted() string { return `"` + strings.Join(t.Columns, `", "`) + `"` }

func (t Table) selectAll() string { return `SELECT ` + t.quoted() + ` FROM ` + t.Name }

func tableNames(tables []Table) (all []string) {
	for _, t := range tables {
		all = append(all, t.Name)
	}
	return all
}

// tables returns a format's tables, each after those that it refers to. They are
// read from a scratch database, so none can be forgotten, and tables that other
// programs keep beside ours are left alone.
func (f formats) tables(ctx context.Context, format int) (ordered []Table, err error) {
	scratch, err := sqlite3.Open(":memory:")
	if err != nil {
		return nil, err
	}
	s := &sqliteSession{conn: &sqliteConn{scratch, map[string]*prepared{}}}
	defer s.conn.close()
	if err := f.migrate(ctx, s, sqliteDialect, format); err != nil {
		return nil, err
	}
	// The session keeps its first error.
	ask := func(sql string, args ...any) []string {
		values, _ := Values[string](ctx, s, sql, args...)
		return values
	}
	left := ask(`SELECT name FROM sqlite_schema WHERE type = 'table' AND name <> 'schema_version' AND name NOT LIKE 'sqlite%' ORDER BY name`)
	for len(left) > 0 {
		i := slices.IndexFunc(left, func(name string) bool {
			return len(ask(`SELECT "table" FROM pragma_foreign_key_list($1) WHERE "table" <> $1 AND "table" = ANY($2)`, name, left)) == 0
		})
		if i < 0 {
			return nil, fmt.Errorf("the tables %v refer to each other in a circle", left)
		}
		ordered = append(ordered, Table{
			Name:    left[i],
			Columns: ask(`SELECT name FROM pragma_table_info($1) ORDER BY cid`, left[i]),
			types:   ask(`SELECT type FROM pragma_table_info($1) ORDER BY cid`, left[i]),
		})
		left = slices.Delete(left, i, i+1)
	}
	return ordered, s.err
}

func countRows(ctx context.Context, q Querier, table string) (int, error) {
	return Value[int](ctx, q, `SELECT COUNT(*) FROM `+table)
}

// count fills in each table's Rows.
func count(ctx context.Context, q Querier, tables []Table) (err error) {
	for i := 0; err == nil && i < len(tables); i++ {
		tables[i].Rows, err = countRows(ctx, q, tables[i].Name)
	}
	return err
}
