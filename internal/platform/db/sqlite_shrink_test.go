//go:build unix

package db

import (
	"context"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func always(Space) int64 { return 1 }

// withGaps returns a database that held rows of 64 KiB, and has kept every tenth.
func withGaps(t testing.TB, path string, rows int) (*DB, *File) {
	ctx := t.Context()
	d := must(OpenSQLite(ctx, path))
	f := must(d.File(ctx))
	must(d.Exec(ctx, `CREATE TABLE things (id INTEGER PRIMARY KEY, content BLOB)`))
	for from := 0; from < rows; from += 100 {
		must(d.Exec(ctx, `WITH RECURSIVE n (i) AS (SELECT $1 UNION ALL SELECT i + 1 FROM n LIMIT 100) INSERT INTO things SELECT i, zeroblob(65536) FROM n`, from))
	}
	must(d.Exec(ctx, `DELETE FROM things WHERE id % 10 <> 9`))
	if err := f.Fold(ctx); err != nil {
		t.Fatal(err)
	}
	return d, f
}

func sizeOf(path string) int64 { return must(os.Stat(path)).Size() }

// checkWhole writes, which checks the files, and reads all that withGaps kept of 100 rows.
func checkWhole(t *testing.T, d *DB) {
	t.Helper()
	if _, err := d.Exec(t.Context(), `UPDATE things SET id = id`); err != nil {
		t.Fatal(err)
	}
	verdict, kept := must(Value[string](t.Context(), d, `PRAGMA integrity_check`)), must(Value[int](t.Context(), d, `SELECT SUM(length(content)) FROM things`))
	if verdict != "ok" || kept != 10<<16 {
		t.Errorf("the file is %s, and holds %d bytes", verdict, kept)
	}
}

func TestShrinkingIsNotTakenForALossButACutStillIs(t *testing.T) {
	for how, cut := range map[string]func(path string, older []byte) error{
		"by a page":         func(path string, _ []byte) error { return os.Truncate(path, sizeOf(path)-4096) },
		"by a smaller copy": func(path string, older []byte) error { return os.WriteFile(path, older, 0o600) },
	} {
		t.Run(how, func(t *testing.T) {
			ctx, path := t.Context(), filepath.Join(t.TempDir(), "db")
			must(OpenSQLite(ctx, path)).Close()
			older := must(os.ReadFile(path))
			d, f := withGaps(t, path, 100)
			defer d.Close()
			command, before := must(OpenSQLite(ctx, path)), sizeOf(path)
			defer command.Close()
			if err := f.Shrink(ctx, always); err != nil || sizeOf(path) > before/4 || f.LogSize() > 0 {
				t.Fatalf("the file went from %d to %d bytes, with a log of %d: %v", before, sizeOf(path), f.LogSize(), err)
			}
			checkWhole(t, d)
			checkWhole(t, command)

			if err := errors.Join(cut(path, older), d.Intact(ctx)); !errors.Is(err, ErrLost) {
				t.Errorf("after the cut: %v", err)
			}
			if err := command.Intact(ctx); how == "by a page" && !errors.Is(err, ErrLost) {
				t.Errorf("another process, after the cut: %v", err)
			}
		})
	}
}

func TestAStartFinishesTheShrinkingThatACrashCutOff(t *testing.T) {
	ctx, path, crashed := t.Context(), filepath.Join(t.TempDir(), "db"), filepath.Join(t.TempDir(), "db")
	d, _ := withGaps(t, path, 100)
	defer d.Close()
	must(Values[int](ctx, &sqliteSession{conn: d.sqlite.conn}, `PRAGMA incremental_vacuum`))
	for _, suffix := range []string{"", "-wal"} {
		if err := os.WriteFile(crashed+suffix, must(os.ReadFile(path+suffix)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	again := must(OpenSQLite(ctx, crashed))
	defer again.Close()
	if err := must(again.File(ctx)).Shrink(ctx, always); err != nil || sizeOf(crashed) > sizeOf(path)/4 {
		t.Fatalf("%d of %d bytes are left: %v", sizeOf(crashed), sizeOf(path), err)
	}
	checkWhole(t, again)
}

func TestAnOlderFileShrinksOnceItIsConverted(t *testing.T) {
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "db")
	must(openSQLiteConn(path, "", syncPragmas)).close() // which settles that it has no map of its pages
	d, f := withGaps(t, path, 100)
	defer d.Close()
	before := sizeOf(path)
	stopped, stop := context.WithCancel(ctx)
	stop()
	if f.Convert(stopped) == nil || f.Shrink(ctx, always) != nil || sizeOf(path) != before || must(f.Space(ctx)).Shrinks {
		t.Fatalf("a conversion that was stopped left %d of %d bytes", sizeOf(path), before)
	}
	if err := f.Convert(ctx); err != nil || sizeOf(path) > before/4 {
		t.Fatalf("%d of %d bytes are left: %v", sizeOf(path), before, err)
	}
	checkWhole(t, d)
	before = sizeOf(path)
	must(d.Exec(ctx, `DELETE FROM things`))
	if err := f.Shrink(ctx, always); err != nil || sizeOf(path) > before-10<<16 {
		t.Fatalf("%d of %d bytes are left: %v", sizeOf(path), before, err)
	}
}

var shrinkMiB = flag.Int("shrink-mib", 100, "the size of the file in BenchmarkShrink")

// BenchmarkShrink reports how long another write had to wait, at worst.
func BenchmarkShrink(b *testing.B) {
	d, f := withGaps(b, filepath.Join(b.TempDir(), "db"), *shrinkMiB*16)
	defer d.Close()
	done, longest := make(chan error), time.Duration(0)
	b.ResetTimer()
	go func() { done <- f.Shrink(b.Context(), always) }()
	for {
		select {
		case err := <-done:
			if err != nil {
				b.Fatal(err)
			}
			b.ReportMetric(float64(longest.Milliseconds()), "longest-write-ms")
			return
		case <-time.After(5 * time.Millisecond):
			began := time.Now()
			must(d.Exec(b.Context(), `DELETE FROM replicas`))
			longest = max(longest, time.Since(began))
		}
	}
}
