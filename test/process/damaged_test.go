//go:build unix

package process_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
	"github.com/switchboard/switchboard/test/testbed/program"
)

func TestABackupNamesDamagedPayloadsAndSparesTheOlderOne(t *testing.T) {
	eachMachine(t, func(t *testing.T, m machine) {
		server, folder := m.serve(), t.TempDir()
		c, latest := m.customer(server), filepath.Join(folder, "latest.backup")
		c.Push(J{"payload": "EUR-100"})
		c.Push(J{"payload": incompressible(300 << 10)})
		c.Push(J{"payload": "sound"})
		m.admin(0, "backup "+latest)
		good, d := program.Read(latest), m.at.Open(t)
		events := program.Must(db.Values[string](t.Context(), d, `SELECT id FROM events ORDER BY id`))
		for i, rows := range []string{`events WHERE id = $1`, `event_chunks WHERE event_id = $1 AND seq = 1`} {
			content := program.Must(db.Value[[]byte](t.Context(), d, `SELECT content FROM `+rows, events[i]))
			content[len(content)-2] ^= 8
			program.Must(d.Exec(t.Context(), `UPDATE `+strings.Replace(rows, " WHERE", " SET content = $2 WHERE", 1), events[i], content))
		}

		p := m.admin(1, "backup --replace "+latest, "damaged", events[0], events[1])
		beside := program.Must(filepath.Glob(folder + "/latest-*.backup"))
		if program.Read(latest) != good || len(beside) != 1 || strings.Contains(p.Log(), events[2]) {
			t.Fatalf("the older backup was replaced, %v was written beside it, or a sound event is named: %s", beside, p.Log())
		}
		fresh := filepath.Join(folder, "fresh")
		m.admin(1, "backup --json "+fresh, `"damaged_events"`, events[0])
		for _, file := range []string{beside[0], fresh, fileWith(t, m.admin(1, "backup -", events[0]).Output())} {
			to := on(t, dbtest.SQLite(t))
			to.admin(0, "restore "+file+" --key-file "+m.keyFile(), "todos: 3")
		}
	})
}
