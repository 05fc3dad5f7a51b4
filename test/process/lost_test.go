//go:build unix

package process_test

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
	"github.com/switchboard/switchboard/test/testbed/program"
)

// saysItIsLost checks the health, the log and the doctor of a server whose database is gone.
func (m machine) saysItIsLost(server *process, cause string) {
	m.t.Helper()
	if got := server.get("/healthz"); got.Status != http.StatusServiceUnavailable {
		m.t.Fatalf("/healthz answers %d", got.Status)
	}
	testbed.Eventually(m.t, "the log names "+cause+" and the way back", func() bool {
		return strings.Contains(server.Log(), cause) && strings.Contains(server.Log(), "admin restore")
	})
	m.set("ADDR", strings.TrimPrefix(server.url, "http://")).doctorSays("under the running server", "admin restore")
}

func TestNoDeliveryIsAcknowledgedIntoFilesThatAreGone(t *testing.T) {
	t.Parallel()
	const file = "switchboard.db"
	for name, c := range map[string]struct {
		cause string
		lose  func(m machine) error
		// back is nil if only a backup helps.
		back func(m machine) error
	}{
		"the folder is removed": {file + " is gone", func(m machine) error { return os.RemoveAll(m.at.Dir) }, nil},
		"the folder is replaced": {file + " is another file", func(m machine) error {
			program.Check(os.Rename(m.at.Dir, m.at.Dir+".old"))
			return os.CopyFS(m.at.Dir, os.DirFS(m.at.Dir+".old"))
		}, func(machine) error { return nil }},
		"the file is renamed": {file + " is gone", func(m machine) error { return os.Rename(m.file(file), m.file("old")) },
			func(m machine) error { return os.Rename(m.file("old"), m.file(file)) }},
		"the file is emptied":  {file + " was cut short", func(m machine) error { return os.Truncate(m.file(file), 0) }, nil},
		"the log is emptied":   {file + "-wal was cut short", func(m machine) error { return os.Truncate(m.file(file+"-wal"), 0) }, nil},
		"the log is removed":   {file + "-wal is gone", func(m machine) error { return os.Remove(m.file(file + "-wal")) }, func(machine) error { return nil }},
		"the index is removed": {file + "-shm is gone", func(m machine) error { return os.Remove(m.file(file + "-shm")) }, func(machine) error { return nil }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := on(t, dbtest.Location{Dir: filepath.Join(t.TempDir(), "data")})
			server := m.serve()
			w := newWebhook(m.vend(server))
			todo := server.deliver(w, "before").OK().Str("todos.0.id")
			backup, key := fileWith(t, m.admin(0, "backup -").Output()), fileWith(t, program.Read(m.keyFile()))
			program.Check(c.lose(m))
			if got := server.deliver(w, "after"); got.Status != http.StatusServiceUnavailable {
				t.Fatalf("the next delivery got %d", got.Status)
			}
			m.saysItIsLost(server, c.cause)
			server.Kill()
			if c.back == nil {
				m.admin(0, "restore --replace "+backup+" --key-file "+key)
			} else {
				program.Check(c.back(m))
			}
			m.serve().deliver(w, "before").Has(J{"todos.0.id": todo, "todos.0.created": false})
		})
	}
}

func TestAServerGoesOnOnceItsFolderHasItsNameBack(t *testing.T) {
	t.Parallel()
	m := on(t, dbtest.Location{Dir: filepath.Join(t.TempDir(), "data")})
	server := m.serve()
	w := newWebhook(m.vend(server))
	program.Check(os.Rename(m.at.Dir, m.at.Dir+".old"))
	server.deliver(w, "d1").Refused("unavailable")
	program.Check(os.Rename(m.at.Dir+".old", m.at.Dir))
	testbed.Eventually(t, "it takes deliveries", func() bool { return server.deliver(w, "d1").Status == http.StatusAccepted })
	server.Kill()
	m.serve().deliver(w, "d1").Has(J{"todos.0.created": false})
}

func TestAPostgreSQLDatabaseThatIsGoneIsUnhealthy(t *testing.T) {
	t.Parallel()
	for cause, sql := range map[string]string{
		"lacks the tables todos": `DROP TABLE todos CASCADE`,
		"was emptied":            `TRUNCATE instance, owners CASCADE`,
		"does not exist":         `DROP DATABASE NAME WITH (FORCE)`,
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			m := on(t, dbtest.Postgres(t))
			server := m.serve()
			w := newWebhook(m.vend(server))
			backup := fileWith(t, m.admin(0, "backup -").Output())
			whole, name, at := strings.Contains(sql, "NAME"), program.Must(url.Parse(m.at.URL)).Path[1:], m.at.URL
			if whole {
				at = dbtest.Postgres(t).URL
			}
			conn := program.Must(pgx.Connect(t.Context(), at))
			defer func() { _ = conn.Close(t.Context()) }()
			program.Must(conn.Exec(t.Context(), strings.Replace(sql, "NAME", name, 1)))
			if whole {
				defer func() {
					program.Must(conn.Exec(t.Context(), `CREATE DATABASE `+name))
					m.admin(0, "restore "+backup)
					testbed.Eventually(t, "it serves the restored database", func() bool { return server.deliver(w, "later").Status == http.StatusAccepted })
				}()
			}
			m.saysItIsLost(server, cause)
			server.deliver(w, "after").Refused("unavailable")
		})
	}
}
