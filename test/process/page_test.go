//go:build unix

package process_test

import (
	"os"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
	"github.com/switchboard/switchboard/test/testbed/program"
)

func (m machine) zeroAPageOf(table string) {
	r := program.Must(db.ReadSQLite(m.file("switchboard.db")))
	page := program.Must(db.Value[int64](m.t.Context(), r, `SELECT rootpage FROM sqlite_schema WHERE name = $1`, table))
	size := program.Must(db.Value[int64](m.t.Context(), r, `PRAGMA page_size`))
	r.Close()
	file := program.Must(os.OpenFile(m.file("switchboard.db"), os.O_WRONLY, 0))
	program.Must(file.WriteAt(make([]byte, size), (page-1)*size))
	program.Check(file.Close())
}

func TestAZeroedPageIsReportedWithTheWayBack(t *testing.T) {
	t.Parallel()
	// No loop reads the last of these, so only the server's own check can find it.
	for _, table := range []string{"events", "todos", "identities"} {
		t.Run(table, func(t *testing.T) {
			t.Parallel()
			m := on(t, dbtest.SQLite(t)).set("METRICS_TOKEN", "opener")
			server := m.serve()
			w := newWebhook(m.vend(server))
			server.deliver(w, "before").OK()
			backup := fileWith(t, m.admin(0, "backup -").Output())
			server.stop()
			m.zeroAPageOf(table)

			server = m.serve()
			testbed.Eventually(t, "the log names the way back", func() bool { return strings.Contains(server.Log(), "admin restore --replace") })
			got := server.get("/healthz").Refused("unavailable")
			if got.Str("field") != "integrity" || !strings.Contains(got.Raw, "admin restore") || strings.Contains(got.Raw, m.at.Dir) {
				t.Errorf("/healthz says %s", got.Raw)
			}
			if page := server.get("/metrics", "Authorization", "Bearer opener").Raw; !strings.Contains(page, `switchboard_healthy{part="integrity"} 0`) {
				t.Error("no gauge shows it")
			}
			m.doctorSays("integrity: the database is damaged", "/healthz answers 503", "admin restore --replace")
			if p := m.set("ADDR", strings.TrimPrefix(server.url, "http://")).run("health"); p.Wait() != 1 || !strings.Contains(p.Log(), "is damaged") {
				t.Errorf("health says %s", p.Log())
			}
			server.Kill()

			m.admin(0, "restore --replace "+backup)
			server = m.serve()
			server.deliver(w, "after").OK()
			server.get("/healthz").OK()
			server.stop()
		})
	}
}
