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

// migrated is the PostgreSQL database that EachMigrated copies. The last test that could use it drops it.
var migrated struct {
	sync.Mutex
	users int
	name  string
}

// EachMigrated is Each with databases that have their tables already.
func EachMigrated(t *testing.T, test func(*testing.T, Location)) {
	t.Helper()
	migrated.Lock()
	migrated.users++
	migrated.Unlock()
	t.Cleanup(func() {
		migrated.Lock()
		defer migrated.Unlock()
		if migrated.users--; migrated.users == 0 && migrated.name != "" {
			defer func() { migrated.name = "" }()
			drop(t, migrated.name)
		}
	})
	each(t, func(t testing.TB) Location { return copyOf(t, migratedName(t)) }, func(t *testing.T, at Location) { test(t, at.Migrated(t)) })
}

func migratedName(t testing.TB) string {
	t.Helper()
	migrated.Lock()
	defer migrated.Unlock()
	if migrated.name == "" {
		var at Location
		migrated.name, at.URL = create(t, "template1")
		d, err := at.Connect(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		d.Close() // a database that is in use can't be copied
	}
	return migrated.name
}
