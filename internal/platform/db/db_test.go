package db_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
	"github.com/switchboard/switchboard/test/testbed/slow"
)

const addReplica = `INSERT INTO replicas (id, beat) VALUES ($1, $2)`

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestABadWriteFailsAloneAndWhole(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, at dbtest.Location) {
		d, ctx := at.Open(t), t.Context()
		must(d.Exec(ctx, addReplica, "taken", 0))
		var wg sync.WaitGroup
		for i := range 200 {
			wg.Go(func() {
				stmts := []*db.Stmt{db.Statement(addReplica, strconv.Itoa(i), 1)}
				bad := i%10 == 0
				if bad {
					stmts = append(stmts, db.Statement(addReplica, "taken", 1))
				}
				if err := d.Write(ctx, stmts...); (err != nil) != bad || !bad && stmts[0].Changed != 1 {
					t.Errorf("write %d: changed %d, error %v", i, stmts[0].Changed, err)
				}
			})
		}
		wg.Wait()
		if n := must(db.Value[int](ctx, d, `SELECT COUNT(*) FROM replicas WHERE beat = 1`)); n != 180 {
			t.Errorf("%d rows stored, want 180", n)
		}
	})
}

func TestMergedInsertsEachLearnWhetherTheyWereStored(t *testing.T) {
	insert := db.NewInsert("owners", "id, name, created_at", "wanted", `WHERE input.wanted = 1 ON CONFLICT DO NOTHING`)
	dbtest.Each(t, func(t *testing.T, at dbtest.Location) {
		d, ctx := at.Open(t), t.Context()
		rows := make([]*db.Stmt, 300)
		var wg sync.WaitGroup
		for i := range rows {
			// Of each three with one name, one is not wanted and one comes second.
			name := strconv.Itoa(i % 100)
			rows[i] = insert.Row(strconv.Itoa(i), name, time.Now(), min(i%3, 1)).Contending([]byte(name))
			wg.Go(func() {
				if err := d.Write(ctx, rows[i]); err != nil {
					t.Error(err)
				}
			})
		}
		wg.Wait()
		stored := must(db.Values[string](ctx, d, `SELECT id FROM owners`))
		for i, row := range rows {
			if is := slices.Contains(stored, strconv.Itoa(i)); is != (row.Changed == 1) || is && i%3 == 0 {
				t.Errorf("row %d: stored %v, changed %d", i, is, row.Changed)
			}
		}
		if len(stored) != 100 {
			t.Errorf("%d rows stored, want 100", len(stored))
		}
	})
}

func TestTheSQLiteLogStaysShortUnderSteadyWrites(t *testing.T) {
	slow.Test(t, "it needs megabytes of data")
	at := dbtest.SQLite(t)
	d, blob := at.Open(t), make([]byte, 1<<20)
	const writes = 160
	for i := range writes {
		must(d.Exec(t.Context(), `INSERT INTO event_chunks (event_id, seq, content) VALUES ('e', $1, $2)`, i, blob))
	}
	if size := must(os.Stat(filepath.Join(at.Dir, "switchboard.db-wal"))).Size(); size >= writes<<20 {
		t.Errorf("the log holds all %d MiB", size>>20)
	}
	if n := must(db.Value[int](t.Context(), d, `SELECT SUM(length(content)) FROM event_chunks`)); n != writes<<20 {
		t.Errorf("%d bytes stored", n)
	}
}

// The first transaction is larger than the cache, so it reaches the log before it fails.
func TestARolledBackSpillNeverLandsOnAnotherProcessesCommit(t *testing.T) {
	at, ctx := dbtest.SQLite(t), t.Context()
	server, admin := at.Open(t), at.Open(t)
	const addChunk = `INSERT INTO event_chunks (event_id, seq, content) VALUES ('e', $1, $2)`
	if err := server.Write(ctx, db.Statement(addChunk, 1, make([]byte, 10<<20)), db.Statement(addChunk, 1, []byte{1})); err == nil {
		t.Fatal("a repeated key was stored")
	}
	must(admin.Exec(ctx, addChunk, 2, slices.Repeat([]byte{7}, 12<<20)))
	must(server.Exec(ctx, addChunk, 3, []byte{1}))
	fresh := at.Open(t)
	if got := must(db.Value[[]byte](ctx, fresh, `SELECT content FROM event_chunks WHERE seq = 2`)); !slices.Equal(got, slices.Repeat([]byte{7}, 12<<20)) {
		t.Error("the other process's commit is damaged")
	}
	if got := must(db.Value[string](ctx, fresh, `PRAGMA integrity_check`)); got != "ok" {
		t.Error(got)
	}
}

func TestARolledBackTransactionLeavesNothing(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, at dbtest.Location) {
		d, ctx := at.Open(t), t.Context()
		refusal := errors.New("no")
		err := d.Tx(ctx, func(tx *db.Tx) error {
			tx.Exec(addReplica, "a", 1)
			tx.AfterCommit(func() { t.Error("AfterCommit ran") })
			if n, err := db.Value[int](ctx, tx, `SELECT COUNT(*) FROM replicas`); err != nil || n != 1 {
				t.Errorf("the transaction sees %d rows, %v", n, err)
			}
			return refusal
		})
		if n := must(db.Value[int](ctx, d, `SELECT COUNT(*) FROM replicas`)); n != 0 || !errors.Is(err, refusal) {
			t.Errorf("%d rows, error %v", n, err)
		}
	})
}

func TestACallerThatLeavesStillLearnsOfItsCommit(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, at dbtest.Location) {
		ctx, leave := context.WithCancel(t.Context())
		defer leave()
		committed := false
		err := at.Open(t).Tx(ctx, func(tx *db.Tx) error {
			leave()
			tx.Exec(addReplica, "a", 1)
			tx.AfterCommit(func() { committed = true })
			return nil
		})
		if err != nil || !committed {
			t.Errorf("committed %v, error %v", committed, err)
		}
	})
}

func TestAFrozenTransactionLosesItsLocks(t *testing.T) {
	t.Parallel()
	at := dbtest.Postgres(t)
	frozen, other, ctx := at.Open(t), at.Open(t), t.Context()
	must(other.Exec(ctx, addReplica, "a", 1))
	err := frozen.Tx(ctx, func(tx *db.Tx) error {
		must(db.Value[int](ctx, tx, `UPDATE replicas SET beat = 2 RETURNING beat`))
		must(other.Exec(ctx, `UPDATE replicas SET beat = beat + 10`)) // waits for the lock
		return nil
	})
	if beat := must(db.Value[int](ctx, other, `SELECT beat FROM replicas`)); err == nil || beat != 11 {
		t.Errorf("beat %d, error %v", beat, err)
	}
}

func TestValuesComeBackAsTheyWent(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, at dbtest.Location) {
		d, ctx := at.Open(t), t.Context()
		when := time.Date(2031, 3, 4, 5, 6, 7, 8000, time.FixedZone("east", 5*3600))
		list := []string{"a", `"b"`}
		must(d.Exec(ctx, `INSERT INTO owners (id, name, created_at) VALUES ($1, $2, $3)`, "x", db.JSON(&list), when))
		type row struct {
			list        []string
			when, never time.Time
		}
		got := must(db.One(ctx, d, func(r *row) []any { return []any{db.JSON(&r.list), &r.when, &r.never} },
			`SELECT name, created_at, NULLIF(created_at, created_at) FROM owners WHERE id = ANY($1)`, []string{"x", "y"}))
		if !slices.Equal(got.list, list) || !got.when.Equal(when) || got.when.Location() != time.UTC || !got.never.IsZero() {
			t.Errorf("got %+v", got)
		}
	})
}

func TestProcessesThatStartTogetherAllMigrate(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, at dbtest.Location) {
		var wg sync.WaitGroup
		for range 6 {
			wg.Go(func() {
				d, err := at.Connect(t.Context())
				if err != nil {
					t.Error(err)
					return
				}
				defer d.Close()
				if _, err := db.Value[int](t.Context(), d, `SELECT version FROM schema_version`); err != nil {
					t.Error(err)
				}
			})
		}
		wg.Wait()
	})
}

func TestANewerFormatIsRefused(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, at dbtest.Location) {
		must(at.Open(t).Exec(t.Context(), `UPDATE schema_version SET version = 999`))
		if _, err := at.Connect(t.Context()); err == nil || !strings.Contains(err.Error(), "upgrade") {
			t.Errorf("got %v", err)
		}
	})
}

func TestSQLiteFilesArePrivateInAnyFolder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "my data #1 & 100%")
	if err := os.Mkdir(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	must(dbtest.Location{Dir: dir}.Open(t).Exec(t.Context(), addReplica, "a", 1))
	for _, name := range []string{"switchboard.db", "switchboard.db-wal"} {
		if mode := must(os.Stat(filepath.Join(dir, name))).Mode().Perm(); mode != 0o600 {
			t.Errorf("%s has mode %o", name, mode)
		}
	}
}

func TestASignalReachesTheOtherReplica(t *testing.T) {
	at := dbtest.Postgres(t)
	a, b := at.Open(t), at.Open(t)
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	got := ""
	var wg sync.WaitGroup
	wg.Go(func() { a.Listen(ctx, func(string) { t.Error("a replica heard itself") }) })
	wg.Go(func() { b.Listen(ctx, func(key string) { got = key; cancel() }) })
	// A signal that is sent before the listener connects is lost.
	for tick := time.Tick(10 * time.Millisecond); ctx.Err() == nil; <-tick {
		a.Signal("one two")
	}
	wg.Wait()
	if got != "one two" {
		t.Errorf("heard %q", got)
	}
}
