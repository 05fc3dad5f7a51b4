//go:build unix

package process_test

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/switchboard/switchboard/internal/db/dbtest"
	"github.com/switchboard/switchboard/internal/testbed"
	"github.com/switchboard/switchboard/internal/testbed/program"
)

// behindPgBouncer returns an empty database that is reached through a pooler
// in transaction mode. Its few connections are handed out in turn, so nothing
// that belongs to a session can work by luck.
func behindPgBouncer(t *testing.T) dbtest.Location {
	at := dbtest.Postgres(t)
	onPath, _ := exec.LookPath("pgbouncer")
	onDebian, _ := exec.LookPath("/usr/sbin/pgbouncer")
	pgbouncer := cmp.Or(onPath, onDebian)
	if pgbouncer == "" {
		dbtest.Lacks(t, "PgBouncer")
	}
	// It cannot pick a free port, so it listens on a socket in a private folder.
	// The test's own folder may be too deep for one, and is closed to other users.
	dir := program.Must(os.MkdirTemp("", "pgbouncer-"))
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	direct := program.Must(pgx.ParseConfig(at.URL))
	target := fmt.Sprintf("host=%s port=%d dbname=%s user=%s", direct.Host, direct.Port, direct.Database, direct.User)
	if direct.Password != "" {
		target += " password='" + strings.ReplaceAll(direct.Password, "'", "''") + "'"
	}
	settings := filepath.Join(dir, "pgbouncer.ini")
	program.Check(os.WriteFile(settings, fmt.Appendf(nil, `[databases]
pooled = %s
[pgbouncer]
unix_socket_dir = %s
auth_type = any
pool_mode = transaction
default_pool_size = 3
server_round_robin = 1
`, target, dir), 0o644))

	cmd := exec.Command(pgbouncer, settings)
	if os.Geteuid() == 0 { // it refuses to run as root
		program.Check(os.Chown(dir, program.Must(strconv.Atoi(program.Must(user.Lookup("nobody")).Uid)), -1))
		cmd.Args = append(cmd.Args, "--user", "nobody")
	}
	if pooler := launch(t, cmd); pooler.Await(regexp.MustCompile(`process up`)) == nil {
		t.Fatalf("PgBouncer did not start:\n%s", pooler.Log())
	}
	at.URL = "postgres://anyone@/pooled?port=6432&host=" + url.QueryEscape(dir)
	return at
}

func TestEverythingWorksBehindPgBouncer(t *testing.T) {
	t.Parallel()
	m := on(t, behindPgBouncer(t))
	front, back := m.start(), m.start()
	e := m.vend(front.ready())
	w, agent, receiver := newWebhook(e), back.ready().serving(e).Connect(), testbed.NewReceiver(t)
	secret := agent.Call("create_notify_hook", J{"url": receiver.URL}).OK().Str("signing_secret")

	// No signal passes the pooler, so only polling can end this wait with work.
	claim := back.waitingClaim(e, "inbox")
	agent.Call("claim_next", nil).Has(J{"empty": true})
	id := front.deliver(w, "first").OK().Str("todos.0.id")
	claimed := <-claim
	if claimed.Get("todo.id").Str != id {
		t.Fatalf("the waiting claim got %q", claimed.Raw)
	}
	if call := receiver.Nth(1); !call.SignedWith(secret) || call.Str("todo_id") != id {
		t.Errorf("the hook got %s", call.Raw)
	}

	// A lease lapses, and whichever replica notices announces it.
	agent.Call("release", J{"id": id, "lease_token": claimed.Get("lease_token").Str}).OK()
	receiver.Nth(2).Has(J{"reason": "requeued", "attempt": 0})
	agent.Call("claim", J{"id": id, "lease_ttl_seconds": 1}).OK()
	receiver.Nth(3).Has(J{"reason": "requeued", "attempt": 1})
	token := agent.Call("claim", J{"id": id}).OK().Str("lease_token")
	agent.Call("complete", J{"id": id, "lease_token": token}).Has(J{"state": "done"})

	// Far more clients than connections, each with a delivery, its repeat and a claim.
	const workers, each = 16, 5
	var answers [workers][each][4]testbed.Answer
	var working sync.WaitGroup
	for i := range workers {
		working.Go(func() {
			for j := range each {
				a, delivery := &answers[i][j], fmt.Sprint(i, "-", j)
				a[0], a[1] = front.deliver(w, delivery), back.deliver(w, delivery)
				a[2] = agent.Call("claim_next", J{"wait_seconds": 55})
				a[3] = agent.Call("complete", J{"id": a[2].Str("todo.id"), "lease_token": a[2].Str("lease_token")})
			}
		})
	}
	working.Wait()
	for _, run := range answers {
		for _, a := range run {
			a[0].Has(J{"todos.0.created": true})
			a[1].Has(J{"todos.0.created": false, "todos.0.id": a[0].Str("todos.0.id")})
			a[2].Has(J{"empty": false})
			a[3].Has(J{"state": "done", "attempt": 1})
		}
	}
	agent.Call("list_todos", J{"state": "done", "limit": 100}).Has(J{"todos.#": workers*each + 1})

	e.Push(J{"payload": strings.Repeat("large ", 100_000)})
	e.Owner.Do("DELETE /endpoints/"+e.Slug, nil).OK()
	back.deliver(w, "too late").Refused("not_found")
	e.Owner.Do("GET /todos?state=failed", nil).Has(J{"todos.#": 1, "todos.0.dead_letter": true})
	for _, server := range []*process{front, back} {
		server.get("/healthz").OK()
		server.stop()
		if strings.Contains(server.Log(), "level=ERROR") {
			t.Error("a server logged an error")
		}
	}
}
