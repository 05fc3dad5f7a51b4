//go:build unix

package process_test

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
	"github.com/switchboard/switchboard/test/testbed/program"
)

// admin runs an admin command, and checks its exit code and that it says each of the words.
func (m machine) admin(code int, line string, words ...string) *process {
	m.t.Helper()
	p := m.run(strings.Fields("admin " + line)...)
	if got := p.Wait(); got != code {
		m.t.Fatalf("%s: exit code %d: %s", line, got, p.Log())
	}
	for _, word := range words {
		if said := p.Output() + p.Log(); !strings.Contains(said, word) {
			m.t.Errorf("%s: %q is not in: %s", line, word, said)
		}
	}
	return p
}

// keyFile returns a file with the machine's encryption key.
func (m machine) keyFile() string {
	if m.key == "" {
		return filepath.Join(m.at.Dir, "secret.key")
	}
	return fileWith(m.t, m.key+"\r\n")
}

func fileWith(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	program.Check(os.WriteFile(path, []byte(content), 0o600))
	return path
}

// customer is what users hold of a server: a token, a webhook's secret and a hook's.
type customer struct {
	testbed.Endpoint
	webhook    webhook
	receiver   *testbed.Receiver
	hookSecret string
}

func (m machine) customer(server *process) customer {
	c := customer{Endpoint: m.vend(server), receiver: testbed.NewReceiver(m.t)}
	c.webhook = newWebhook(c.Endpoint)
	c.hookSecret = c.Owner.Do("POST /endpoints/"+c.Slug+"/hooks", J{"url": c.receiver.URL}).OK().Str("signing_secret")
	return c
}

// isServedBy takes a delivery all the way to done, with nothing but what it held before.
func (c customer) isServedBy(server *process) {
	server.T.Helper()
	todo := server.deliver(c.webhook, secret.NewToken("d")).Has(J{"verified": true}).Str("todos.0.id")
	c.hears(todo, 0)
	agent := server.serving(c.Endpoint).Connect()
	agent.Call("complete", J{"id": todo, "lease_token": agent.Call("claim", J{"id": todo}).OK().Str("lease_token")}).OK()
	server.owner(c.Owner.Key).Do("GET /todos/"+todo, nil).Has(J{"state": "done"})
}

func (c customer) hears(text string, after int) {
	for n := after + 1; ; n++ {
		if call := c.receiver.Nth(n); strings.Contains(call.Raw, text) && call.SignedWith(c.hookSecret) {
			return
		}
	}
}

func TestABackupOfABusyServerRestoresIntoEitherDatabase(t *testing.T) {
	eachMachine(t, func(t *testing.T, m machine) {
		server := m.serve()
		c, busy := m.customer(server), newWebhook(server.owner(m.addUser("busy").Get("api_key").Str).Vend())
		server.deliver(c.webhook, "waiting").OK()
		var acknowledged atomic.Int64
		stopped := make(chan struct{})
		go func() {
			defer close(stopped)
			for server.deliver(busy, fmt.Sprint(acknowledged.Load())).Status == 202 {
				acknowledged.Add(1)
			}
		}()
		testbed.Eventually(t, "deliveries flow", func() bool { return acknowledged.Load() > 20 })
		before, file := int(acknowledged.Load()), filepath.Join(t.TempDir(), "backup")
		m.admin(0, "backup "+file, "encryption key")
		server.stop()
		<-stopped
		if mode(file) != 0o600 || strings.Contains(program.Read(file), strings.TrimSpace(program.Read(m.keyFile()))) {
			t.Errorf("the backup has the mode %o, or holds the key", mode(file))
		}

		for name, empty := range map[string]func(testing.TB) dbtest.Location{"sqlite": dbtest.SQLite, "postgres": dbtest.Postgres} {
			t.Run("into "+name, func(t *testing.T) {
				to, heard := on(t, empty(t)), len(c.receiver.Calls())
				to.serve().stop() // as a package does once it is installed
				to.admin(1, "restore "+file, "not the key of this backup")
				to.admin(0, "restore "+file+" --key-file "+m.keyFile())
				bed := to.bed(t)
				if todos := bed.Count(`SELECT COUNT(*) FROM todos`); todos <= before || todos != bed.Count(`SELECT COUNT(*) FROM events`) {
					t.Errorf("%d todos, after %d deliveries, or not one for each event", todos, before)
				}
				if to.key != "" {
					to = to.set("SECRET_ENCRYPTION_KEY", program.Read(m.keyFile()))
				}
				restored := to.serve()
				c.hears("backlog", heard)
				c.isServedBy(restored)
				if to.key == "" {
					to.run("whoami").exitsCleanly()
				}
			})
		}
	})
}

func TestARestoreThatFailsLeavesNothingAndOverwritesNothing(t *testing.T) {
	eachMachine(t, func(t *testing.T, m machine) {
		from := on(t, dbtest.SQLite(t))
		server := from.serve()
		c := from.customer(server)
		// More than one block, so that rows are written before the damage is met.
		c.Push(J{"payload": incompressible(2 << 20)})
		whole := from.admin(0, "backup -", "Backed up", "from "+from.at.Dir).Output()
		good, key := fileWith(t, whole), " --key-file "+from.keyFile()
		from.admin(1, "backup "+good, "exists")
		from.admin(1, "backup --replace "+from.keyFile(), "not a backup")
		from.admin(1, "restore --replace "+good, "server is running")
		from.refuses(nil, "server is running")

		m.admin(1, "restore "+fileWith(t, whole[:len(whole)-9])+key, "cut short")
		m.admin(1, "restore "+from.keyFile()+key, "not a backup")
		m.admin(1, "backup -")
		m.admin(0, "restore "+good+key)
		if m.admin(1, "restore "+good+key, "holds data"); m.at.URL != "" {
			m.admin(1, "restore --replace "+good+key, "holds data")
			return
		}
		m.addUser("later")
		m.admin(1, "restore --replace "+fileWith(t, whole[:len(whole)/2]), "cut short")
		m.admin(0, "user list", "later")
		m.admin(0, "restore --replace "+good, "replaced-")
		m.admin(0, "user list --data-dir "+program.Must(filepath.Glob(m.at.Dir + "/replaced-*"))[0], "later")

		killed := on(t, dbtest.SQLite(t))
		cmd := exec.Command(binary, strings.Fields("admin restore -"+key)...)
		cmd.Env = killed.env
		pipe := program.Must(cmd.StdinPipe())
		p := launch(t, cmd)
		program.Must(io.WriteString(pipe, whole[:len(whole)-9]))
		testbed.Eventually(t, "the restore has begun", func() bool { return len(program.Must(filepath.Glob(killed.at.Dir+"/restoring.db"))) > 0 })
		p.Kill()
		killed.refuses(nil, "has not finished")
		killed.admin(0, "restore "+good+key)
		killed.serve()
	})
}

func incompressible(size int) string {
	var s strings.Builder
	for s.Len() < size {
		s.WriteString(secret.NewKey())
	}
	return s.String()
}

func TestACopyMovesAStoppedServerToPostgreSQL(t *testing.T) {
	t.Parallel()
	m, to := on(t, dbtest.SQLite(t)), on(t, dbtest.Location{URL: program.StartPgBouncer(t, dbtest.Postgres(t).URL).URL})
	server, line := m.serve(), "copy --to "+to.at.URL
	c := m.customer(server)
	m.admin(1, line, "server is running")
	server.stop()
	m.set("SECRET_ENCRYPTION_KEY", secret.NewKey()).admin(1, line, "not the key")

	screen, terminal, err := pty.Open()
	program.Check(err)
	cmd := exec.Command(binary, strings.Fields("admin "+line)...)
	cmd.Env, cmd.Stdout, cmd.Stderr = m.env, terminal, terminal
	program.Check(cmd.Start())
	_ = terminal.Close()
	shown, _ := io.ReadAll(screen) // ends in an error on Linux
	if cmd.Wait() != nil || !bytes.Contains(shown, []byte("#] 100%")) || !bytes.Contains(shown, []byte("api.key")) {
		t.Fatalf("the terminal shows: %s", shown)
	}
	other := on(t, dbtest.SQLite(t))
	other.addUser("other")
	other.admin(1, line, "holds data")
	to = to.set("SECRET_ENCRYPTION_KEY", program.Read(m.keyFile()))
	moved := to.serve()
	c.isServedBy(moved)
	moved.owner(strings.TrimSpace(program.Read(m.at.Dir+"/api.key"))).Do("GET /me", nil).OK()
	if log := to.admin(0, "backup "+t.TempDir(), "switchboard-20").Log(); log != "" {
		t.Errorf("with no terminal it drew %q", log)
	}
	to.admin(1, "copy --to "+dbtest.Postgres(t).URL, "server is running")
}

func TestANewKeyKeepsEverySecretWorking(t *testing.T) {
	eachMachine(t, func(t *testing.T, m machine) {
		server, line, next := m.serve(), "rotate-key", m.keyFile()
		c, old := m.customer(server), program.Read(m.keyFile())
		if m.key != "" {
			m.admin(2, line, "--new-key-file")
			next = filepath.Join(t.TempDir(), "new.key")
			line += " --new-key-file " + next
		}
		m.admin(1, line, "server is running")
		server.stop()
		m.admin(0, line, "Sealed 3 secrets")
		m.set("SECRET_ENCRYPTION_KEY", old).refuses(nil, "not the key")
		if m.key != "" {
			m.admin(0, line, "already")
			c.isServedBy(m.set("SECRET_ENCRYPTION_KEY", program.Read(next)).serve())
			return
		}
		if kept := program.Must(filepath.Glob(next + ".until-*")); len(kept) != 1 || program.Read(kept[0]) != old || mode(next) != 0o600 {
			t.Errorf("the old key is not kept in %v, or the new one is not private", kept)
		}
		// What a crash leaves just after the commit, and then what one leaves just before it.
		program.Check(os.Rename(next, next+".next"))
		program.Check(os.WriteFile(next, []byte(old), 0o600))
		m.serve().stop()
		program.Check(os.WriteFile(next+".next", []byte(secret.NewKey()), 0o600))
		c.isServedBy(m.serve())
	})
}

func TestAReplicaThatMissedARotationStoresNoSecretAndStops(t *testing.T) {
	t.Parallel()
	m := on(t, dbtest.Postgres(t))
	bed := m.bed(t)
	stale := m.standIn(bed) // its beat stands still with its clock
	e := stale.Owner().Vend()
	hook := e.Owner.Do("POST /endpoints/"+e.Slug+"/hooks", J{"url": testbed.NewReceiver(t).URL}).OK().Str("id")
	url := testbed.NewReceiver(t).URL
	e.Owner.Do("POST /connections", J{"name": "open", "kind": "apprise", "account_key": url}).OK()
	m.admin(0, "rotate-key --new-key-file "+fileWith(t, secret.NewKey()))

	for route, body := range map[string]J{
		"/endpoints/" + e.Slug + "/webhooks": {"source_type": "standard"},
		"/endpoints/" + e.Slug + "/hooks":    {"url": url},
		"/hooks/" + hook + "/rotate":         {},
		"/connections":                       {"name": "new", "kind": "ntfy", "account_key": url, "secret": "tk_0123456789"},
		"/connections/open/rotate":           {"secret": "pover://user@token"},
		"/sinks":                             {"name": "new", "connection": "open", "options": J{"config_key": "key"}},
	} {
		e.Owner.Do("POST "+route, body).Refused("internal")
	}
	bed.Clock.Advance(time.Second)
	if err := stale.Step(t.Context()); err == nil || !strings.Contains(err.Error(), "has been rotated") {
		t.Errorf("it goes on: %v", err)
	}
}

func TestADatabaseOfANewerReleaseIsRefusedUntouched(t *testing.T) {
	eachMachine(t, func(t *testing.T, m machine) {
		m.serve().stop()
		backup, other := fileWith(t, m.admin(0, "backup -").Output()), "postgres://@/unused?host="+t.TempDir()
		refusedAll := func(m machine, state func() string) {
			before := state()
			m.refuses(nil, "newer")
			for _, line := range []string{"user add a", "user list", "user disable a", "user enable a", "key add a", "backup -",
				"restore --replace " + backup, "copy --to " + other, "rotate-key --new-key-file " + fileWith(t, secret.NewKey())} {
				if m.admin(1, line, "newer"); state() != before {
					t.Fatalf("%s, or the start before it, changed the database", line)
				}
			}
		}
		d := program.Must(m.at.Connect(t.Context()))
		program.Must(d.Exec(t.Context(), `UPDATE schema_version SET version = 999`))
		if m.at.URL != "" {
			defer d.Close()
			// Any write gives a row a new xmin, and a new table a row in pg_class.
			refusedAll(m, func() string {
				return fmt.Sprint(program.Must(db.Values[string](t.Context(), d, `SELECT relname || xmin ||
					query_to_xml('SELECT xmin, * FROM ' || relname, true, false, '') FROM pg_class
					WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace ORDER BY relname`)))
			})
			return
		}
		// After a crash the newer format may be only in the log.
		crashed := on(t, dbtest.SQLite(t))
		program.Check(os.CopyFS(crashed.at.Dir, os.DirFS(m.at.Dir)))
		d.Close()
		for _, m := range []machine{m, crashed} {
			file := filepath.Join(m.at.Dir, "switchboard.db")
			refusedAll(m, func() string { return program.Read(file) + program.Read(file+"-wal") + program.Read(m.keyFile()) })
		}
	})
}
