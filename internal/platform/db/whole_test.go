package db

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

func TestAnOlderSnapshotIsLoadedAndThenMigrated(t *testing.T) {
	first := &fstest.MapFile{Data: []byte(`
		CREATE TABLE parents (id TEXT PRIMARY KEY);
		CREATE TABLE children (parent TEXT REFERENCES parents, note BLOB);`)}
	older := formats{fstest.MapFS{"migrations/1.sql": first}}
	later := formats{fstest.MapFS{"migrations/1.sql": first, "migrations/2.sql": {Data: []byte(`
		ALTER TABLE children RENAME note TO remark;
		CREATE TABLE added (parent TEXT REFERENCES parents);
		INSERT INTO added SELECT parent FROM children WHERE remark = x'';`)}}}
	ctx := t.Context()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	open := func(f formats) *Whole {
		w, err := WholeSQLite(ctx, filepath.Join(t.TempDir(), "db"))
		check(err)
		t.Cleanup(w.Close)
		w.formats = f
		return w
	}
	from, to := open(older), open(later)
	check(from.Change(ctx, func(tx *Tx) error {
		return tx.script(ctx, `INSERT INTO parents VALUES ('p'); INSERT INTO children VALUES ('p', x''), ('p', NULL)`)
	}))
	check(from.Read(ctx, func(_ Querier, s Snapshot) error { return to.Load(ctx, s, nil, func(*Tx) error { return nil }) }))
	check(to.Read(ctx, func(_ Querier, s Snapshot) error {
		const want = `2 [{parents [id] 1 [TEXT]} {added [parent] 1 [TEXT]} {children [parent remark] 2 [TEXT BLOB]}]`
		if got := fmt.Sprint(s.Format, s.Tables); got != want {
			t.Errorf("got %s", got)
		}
		if open(older).Load(ctx, s, nil, nil) == nil {
			t.Error("an older release loads it")
		}
		return nil
	}))
}

func TestADanglingReferenceIsFoundBeforeItIsBackedUp(t *testing.T) {
	ctx := t.Context()
	w, err := WholeSQLite(ctx, filepath.Join(t.TempDir(), "db"))
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	if err := w.Change(ctx, func(*Tx) error { return nil }); err != nil {
		t.Fatal(err)
	}
	if err := w.conn.(*sqliteConn).Exec(`PRAGMA foreign_keys = OFF; INSERT INTO doorbells (endpoint_id, owed) VALUES ('gone', '')`); err != nil {
		t.Fatal(err)
	}
	if err := w.Read(ctx, func(Querier, Snapshot) error { return nil }); !strings.Contains(fmt.Sprint(err), "doorbells refers to a row that is gone") {
		t.Errorf("got %v", err)
	}
}

func TestTheMigrationsTextNamesEveryTable(t *testing.T) {
	want := append(tableNames(must(released.tables(t.Context(), released.latest()))), "schema_version")
	if got := latestTables(); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("got %v, want %v", got, want)
	}
}
