package dbtest

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"sync"
	"testing"
)

// emptySQLite is the file that the migrations make.
var emptySQLite = sync.OnceValues(func() ([]byte, error) {
	dir, err := os.MkdirTemp("", "switchboard-empty-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	at := Location{Dir: dir}
	d, err := at.Connect(context.Background())
	if err != nil {
		return nil, err
	}
	d.Close() // which folds the log into the file
	return os.ReadFile(at.file())
})

// Migrated gives a SQLite location that has no database a copy of an empty one,
// which costs much less than to run the migrations for each test.
func (l Location) Migrated(t testing.TB) Location {
	t.Helper()
	_, err := os.Stat(l.file())
	if l.URL != "" || !errors.Is(err, fs.ErrNotExist) {
		return l
	}
	content, err := emptySQLite()
	if err == nil {
		err = os.WriteFile(l.file(), content, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	return l
}
