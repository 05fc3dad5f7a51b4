//go:build unix

package doctor_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
	"github.com/switchboard/switchboard/test/testbed/program"
)

func TestPostgresIsCheckedWithoutExtensions(t *testing.T) {
	t.Parallel()
	s := start(testbed.New(t, dbtest.Postgres(t)))
	e := s.server.Owner().Vend()
	e.Push()
	s.doctor().Finds("ok", "integrity").Finds("ok", "health")
	shell := program.Must(pgx.Connect(t.Context(), s.At.URL))
	defer func() { _ = shell.Close(t.Context()) }()
	run := func(sql string) { program.Must(shell.Exec(t.Context(), sql)) }

	// An index that was not kept up for a while lacks a row.
	const ready = `UPDATE pg_index SET indisready = NOT indisready WHERE indexrelid = 'spare'::regclass`
	run(`CREATE INDEX spare ON replicas (beat DESC)`)
	run(ready)
	run(`INSERT INTO replicas (id, beat) VALUES ('missed', 7)`)
	run(ready)
	s.doctor().Finds("fault", "integrity", "the index spare has", "REINDEX")
	run(`DROP INDEX spare`)

	// A page of zeros reads as one whose rows are gone.
	run(`SET session_replication_role = replica; DELETE FROM owners`)
	s.doctor().Finds("fault", "integrity", "refers to a row that is gone", "admin restore")
}

func TestDamageThatACallMeetsOnPostgresFailsHealth(t *testing.T) {
	t.Parallel()
	s := start(testbed.New(t, dbtest.Postgres(t)))
	owner := s.server.Owner()
	shell := program.Must(pgx.Connect(t.Context(), s.At.URL))
	defer func() { _ = shell.Close(t.Context()) }()
	program.Must(shell.Exec(t.Context(), `CREATE FUNCTION bad() RETURNS trigger LANGUAGE plpgsql AS
		$$ BEGIN RAISE 'invalid page in block 3 of relation base/5/6' USING ERRCODE = 'data_corrupted'; END $$;
		CREATE TRIGGER bad BEFORE INSERT ON endpoints EXECUTE FUNCTION bad()`))
	owner.Do("POST /endpoints", J{"name": "new"}).Refused("unavailable")
	if got := testbed.Send(t, http.MethodGet, s.server.LocalURL+"/healthz", nil).Refused("unavailable"); strings.Contains(got.Raw, "base/5") {
		t.Errorf("/healthz shows a path: %s", got.Raw)
	}
	s.doctor().Finds("fault", "health", "the database is damaged", "admin restore")
}

func TestAFileThatIsCutShortIsFoundWithNoServer(t *testing.T) {
	t.Parallel()
	at := dbtest.SQLite(t).Migrated(t)
	path := filepath.Join(at.Dir, "switchboard.db")
	program.Check(os.Truncate(path, program.Must(os.Stat(path)).Size()/2))
	doctor(t, Settings{"DATA_DIR": at.Dir}).Finds("fault", "database", "admin restore --replace")
}
