//go:build unix

package program

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/switchboard/switchboard/test/testbed/dbtest"
)

// PgBouncer is a pooler in transaction mode. Its few connections are handed out
// in turn, so nothing that belongs to a session can work by luck.
type PgBouncer struct {
	// URL leads through it to the database.
	URL string

	path, dir string
	process   *Process
}

// StartPgBouncer puts one in front of a database until the test ends.
func StartPgBouncer(t *testing.T, databaseURL string) *PgBouncer {
	t.Helper()
	onPath, _ := exec.LookPath("pgbouncer")
	onDebian, _ := exec.LookPath("/usr/sbin/pgbouncer")
	b := &PgBouncer{path: cmp.Or(onPath, onDebian), dir: DaemonDir(t)}
	if b.path == "" {
		dbtest.Lacks(t, "PgBouncer")
	}
	direct := Must(pgx.ParseConfig(databaseURL))
	target := fmt.Sprintf("host=%s port=%d dbname=%s user=%s", direct.Host, direct.Port, direct.Database, direct.User)
	if direct.Password != "" {
		target += " password='" + strings.ReplaceAll(direct.Password, "'", "''") + "'"
	}
	// It cannot pick a free port, so it listens on a socket.
	Check(os.WriteFile(filepath.Join(b.dir, "pgbouncer.ini"), fmt.Appendf(nil, `[databases]
pooled = %s
[pgbouncer]
unix_socket_dir = %s
auth_type = any
pool_mode = transaction
default_pool_size = 3
server_round_robin = 1
server_login_retry = 1
`, target, b.dir), 0o644))
	b.URL = "postgres://anyone@/pooled?port=6432&host=" + url.QueryEscape(b.dir)
	b.start(t)
	return b
}

func (b *PgBouncer) start(t *testing.T) {
	t.Helper()
	b.process = Start(t, Daemon(b.dir, b.path, "pgbouncer.ini"))
	if b.process.Await(regexp.MustCompile(`process up`)) == nil {
		t.Fatalf("PgBouncer did not start:\n%s", b.process.Log())
	}
}

// Crash kills it, and starts it again at the same URL.
func (b *PgBouncer) Crash() {
	b.process.Kill()
	b.start(b.process.T)
}
