package db

import (
	"bytes"
	"path/filepath"
	"testing"

	"github.com/ncruces/go-sqlite3"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A group that outgrows the cache has pages in the log before it fails. The
// next commit takes their place, and may be another process's.
func TestAGroupThatStartsOverSparesACommitThatCameBetween(t *testing.T) {
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "switchboard.db")
	d, other := must(OpenSQLite(ctx, path)), must(OpenSQLite(ctx, path))
	defer d.Close()
	defer other.Close()
	must(d.Exec(ctx, `CREATE TABLE things (id INTEGER PRIMARY KEY, content BLOB)`))
	// With an empty log the rollback has nothing to read there.
	must(Value[int](ctx, other, `PRAGMA wal_checkpoint(TRUNCATE)`))
	const insert = `INSERT INTO things VALUES ($1, $2)`
	theirs, begun := bytes.Repeat([]byte("theirs"), 500_000), 0
	var between error
	// SQLite asks this as it reads each statement, so after the one before has run.
	err := d.engine.(*sqlite).conn.SetAuthorizer(func(action sqlite3.AuthorizerActionCode, verb, _, _, _ string) sqlite3.AuthorizerReturnCode {
		if action == sqlite3.AUTH_TRANSACTION && verb == "BEGIN" {
			if begun++; begun == 2 {
				between = other.Write(ctx, Statement(insert, -1, theirs))
			}
		}
		return sqlite3.AUTH_OK
	})
	if err != nil {
		t.Fatal(err)
	}
	var group []*Stmt
	for id := range 84 {
		group = append(group, Statement(insert, id, bytes.Repeat([]byte("ours"), 25_000)))
	}
	if err := d.Write(ctx, append(group, Statement(insert, 0, nil))...); err == nil || begun != 2 || between != nil {
		t.Fatalf("the group began %d times and ended with %v, and the commit between with %v", begun, err, between)
	}

	fresh := must(ReadSQLite(path))
	defer fresh.Close()
	if verdict, err := Value[string](ctx, fresh, `PRAGMA integrity_check`); verdict != "ok" {
		t.Errorf("the file is damaged: %s %v", verdict, err)
	}
	if got, err := Values[[]byte](ctx, fresh, `SELECT content FROM things`); len(got) != 1 || !bytes.Equal(got[0], theirs) {
		t.Errorf("the commit between is not what is stored: %d rows, %v", len(got), err)
	}
}
