//go:build unix

package doctor_test

import (
	"crypto/sha256"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
	"github.com/switchboard/switchboard/test/testbed/program"
)

func TestKeyAndFormat(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		s := start(bed)
		other := secret.NewKey()
		s.doctor(Settings{"SECRET_ENCRYPTION_KEY": other}).Finds("fault", "key", "not the key").Finds("skipped", "server", "answers 200").Omits(other)
		s.doctor(Settings{"SECRET_ENCRYPTION_KEY": ""}).Finds("fault", "key", "SWITCHBOARD_SECRET_ENCRYPTION_KEY")
		if _, err := os.Stat(filepath.Join(bed.At.Dir, "secret.key")); err == nil {
			t.Error("it made a key")
		}
		s.server.Stop()
		program.Must(bed.DB.Exec(t.Context(), `UPDATE schema_version SET version = 99`))
		s.doctor().Finds("fault", "database", "(99) is newer", "Upgrade")
	})
}

func files(dir string) map[string][sha256.Size]byte {
	sums := map[string][sha256.Size]byte{}
	for _, entry := range program.Must(os.ReadDir(dir)) {
		sums[entry.Name()] = sha256.Sum256([]byte(program.Read(filepath.Join(dir, entry.Name()))))
	}
	return sums
}

func TestAStoppedServersFolderIsLeftAsItIs(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		dir := t.TempDir()
		serve := exec.Command(binary, "serve", "--data-dir", dir, "--addr", "127.0.0.1:0")
		serve.Env = []string{}
		server := program.Start(t, serve)
		server.Ready()
		// It finds the port and the generated key by itself.
		if c := doctor(t, Settings{"DATA_DIR": dir}).Finds("ok", "large body"); faultsOf(c) != nil {
			t.Errorf("a new server has faults: %s", c.Raw)
		}
		server.Signal(signal)
		server.Wait()

		before := files(dir)
		doctor(t, Settings{"DATA_DIR": dir}).Finds("fault", "server", "Start it").Finds("ok", "key", "secret.key").Finds("warning", "sink", "nobody is told")
		after := files(dir)
		// SQLite's index of its log is rebuilt by whoever comes first after a crash.
		const index = "switchboard.db-shm"
		if _, crashed := before[index]; crashed {
			before[index] = after[index]
		}
		if !maps.Equal(before, after) {
			t.Errorf("after %v, %v became %v or changed", signal, slices.Sorted(maps.Keys(before)), slices.Sorted(maps.Keys(after)))
		}
	}
}

func TestADamagedAndExposedFile(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	path := filepath.Join(dir, "switchboard.db")
	program.Check(os.WriteFile(path, []byte(strings.Repeat("not a database", 999)), 0o600))
	program.Check(os.Chmod(path, 0o644))
	program.Check(os.Chmod(dir, 0o755))
	doctor(t, Settings{"DATA_DIR": dir}).Finds("fault", "database", "restore a backup").Finds("warning", "data folder", "chmod 600 "+path)
	if os.Geteuid() == 0 {
		program.Check(os.Chown(dir, 65534, 65534))
		doctor(t, Settings{"DATA_DIR": dir}).Finds("fault", "data folder", "chown 65534 "+path)
	}
}

func TestPostgres(t *testing.T) {
	t.Parallel()
	at := dbtest.Postgres(t)
	for range 2 { // the first run has not migrated it
		doctor(t, Settings{"DATABASE_URL": at.URL}).Finds("fault", "database", "no Switchboard data")
	}
	doctor(t, Settings{"DATABASE_URL": "postgres://u:hunter2@127.0.0.1:0/x"}).Finds("fault", "database", "SWITCHBOARD_DATABASE_URL").Omits("hunter2")
	absent := program.Must(url.Parse(at.URL))
	name := absent.Path[1:]
	absent.Path += "_absent"
	doctor(t, Settings{"DATABASE_URL": absent.String()}).Finds("fault", "database", "does not exist")

	d := at.Open(t)
	doctor(t, Settings{"DATABASE_URL": at.URL}).Finds("ok", "database", "PostgreSQL").Finds("skipped", "key", "never started").Omits("takes no writes")
	program.Must(d.Exec(t.Context(), `ALTER DATABASE `+name+` SET synchronous_commit = off`))
	program.Must(d.Exec(t.Context(), `ALTER DATABASE `+name+` SET default_transaction_read_only = on`))
	doctor(t, Settings{"DATABASE_URL": at.URL}).Finds("fault", "database", "synchronous_commit is off").Finds("fault", "database", "takes no writes")
}

func TestBehindPgBouncer(t *testing.T) {
	t.Parallel()
	s := start(testbed.New(t, dbtest.Postgres(t)))
	s.doctor(Settings{"DATABASE_URL": program.StartPgBouncer(t, s.At.URL).URL}).
		Finds("ok", "database").Finds("ok", "key").Finds("ok", "base URL").Finds("ok", "hook")
}

func TestARowThatOthersReferToWasDeletedByHand(t *testing.T) {
	t.Parallel()
	s := onSQLite(t)
	s.server.Owner()
	shell := program.Must(sqlite3.Open(filepath.Join(s.At.Dir, "switchboard.db")))
	defer shell.Close()
	program.Check(shell.Exec(`PRAGMA busy_timeout = 60000; PRAGMA foreign_keys = OFF; DELETE FROM owners WHERE id = (SELECT MAX(id) FROM owners)`))
	s.doctor().Finds("fault", "integrity", "api_keys refers to a row that is gone", "foreign_key_check")
}
