package access_test

import (
	"bytes"
	"path/filepath"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/ncruces/go-sqlite3"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/test/testbed"
)

// stored returns every value in every row of every table, by table.
func stored(bed *testbed.Bed) map[string][][]byte {
	t := bed.T
	t.Helper()
	tables, read := `SELECT name FROM sqlite_schema WHERE type = 'table'`, readSQLite
	if bed.At.URL != "" {
		tables, read = `SELECT CAST(tablename AS TEXT) FROM pg_tables WHERE schemaname = current_schema()`, readPostgres
	}
	names, err := db.Values[string](t.Context(), bed.DB, tables)
	if err != nil {
		t.Fatal(err)
	}
	values := map[string][][]byte{}
	for _, name := range names {
		values[name] = nil
	}
	if err := read(bed, names, func(table string, value []byte) { values[table] = append(values[table], value) }); err != nil {
		t.Fatal(err)
	}
	return values
}

func readSQLite(bed *testbed.Bed, tables []string, found func(string, []byte)) error {
	conn, err := sqlite3.OpenFlags(sqliteFile(bed), sqlite3.OPEN_READONLY)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	for _, table := range tables {
		rows, _, err := conn.Prepare(`SELECT * FROM ` + table)
		if err != nil {
			return err
		}
		for rows.Step() {
			for i := range rows.ColumnCount() {
				found(table, rows.ColumnBlob(i, nil))
			}
		}
		if err := rows.Close(); err != nil {
			return err
		}
	}
	return nil
}

func sqliteFile(bed *testbed.Bed) string { return filepath.Join(bed.At.Dir, "switchboard.db") }

func readPostgres(bed *testbed.Bed, tables []string, found func(string, []byte)) error {
	ctx := bed.T.Context()
	conn, err := pgx.Connect(ctx, bed.At.URL)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	for _, table := range tables {
		// pgx asks for bytea in binary, so a raw value is the bytes themselves.
		rows, _ := conn.Query(ctx, `SELECT * FROM `+table)
		for rows.Next() {
			for _, value := range rows.RawValues() {
				found(table, slices.Clone(value))
			}
		}
		if err := rows.Err(); err != nil {
			return err
		}
	}
	return nil
}

// frozen returns a check that no table has changed since this call.
func frozen(bed *testbed.Bed) (check func()) {
	bed.T.Helper()
	before := stored(bed)
	return func() {
		bed.T.Helper()
		for table, after := range stored(bed) {
			if !slices.EqualFunc(before[table], after, bytes.Equal) {
				bed.T.Errorf("the table %s has changed", table)
			}
		}
	}
}
