//go:build unix

package db

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func openWithOneRow(t *testing.T, path string) *DB {
	t.Helper()
	d, err := OpenSQLite(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := d.Exec(t.Context(), `INSERT INTO replicas (id, beat) VALUES ('first', 0)`); err != nil {
		t.Fatal(err)
	}
	return d
}

func TestTheDatabaseMayBeALinkToAnotherDisk(t *testing.T) {
	link, target := filepath.Join(t.TempDir(), "link.db"), filepath.Join(t.TempDir(), "real.db")
	if err := os.Symlink(target, link); err != nil {
		t.Fatal(err)
	}
	d := openWithOneRow(t, link)
	defer d.Close()
	r, err := ReadSQLite(link)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	if n, err := Value[int](t.Context(), r, `SELECT COUNT(*) FROM replicas`); n != 1 {
		t.Errorf("a reader misses what is in the log: %d rows (%v)", n, err)
	}
	if err := os.Remove(link); err != nil {
		t.Fatal(err)
	}
	if err := d.Intact(t.Context()); !errors.Is(err, ErrLost) {
		t.Errorf("with the link gone: %v", err)
	}
}

func TestACommitRightAfterALossIsNotAcknowledged(t *testing.T) {
	losses := map[string]func(string) error{"removed": os.Remove, "emptied": func(path string) error { return os.Truncate(path, 0) }}
	for how, lose := range losses {
		for _, suffix := range []string{"", "-wal"} {
			t.Run(how+suffix, func(t *testing.T) {
				path := filepath.Join(t.TempDir(), "db")
				openWithOneRow(t, path).Close() // the file now has content to lose
				d, err := OpenSQLite(t.Context(), path)
				if err != nil {
					t.Fatal(err)
				}
				defer d.Close()
				const beat = `UPDATE replicas SET beat = beat + 1`
				if _, err := d.Exec(t.Context(), beat); err != nil {
					t.Fatal(err)
				}
				if err := lose(path + suffix); err != nil {
					t.Fatal(err)
				}
				for range 2 {
					if _, err := d.Exec(t.Context(), beat); !errors.Is(err, ErrLost) {
						t.Errorf("got %v", err)
					}
				}
			})
		}
	}
}
