//go:build unix

package process_test

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
	"github.com/switchboard/switchboard/test/testbed/program"
)

func (m machine) file(name string) string { return filepath.Join(m.at.Dir, name) }

func (m machine) files() map[string]string {
	contents := map[string]string{}
	for _, entry := range program.Must(os.ReadDir(m.at.Dir)) {
		contents[entry.Name()] = program.Read(m.file(entry.Name()))
	}
	delete(contents, "switchboard.db-shm") // any reader may rebuild this index
	return contents
}

// refusesAll checks that nothing works on the data folder, or changes it or a backup of it.
func (m machine) refusesAll(backup string, words ...string) {
	m.t.Helper()
	before, saved := m.files(), program.Read(backup)
	m.refuses(nil, words...)
	for _, line := range []string{"user add a", "user list", "key add a", "backup -", "backup --replace " + backup,
		"copy --to postgres://@/unused?host=" + m.t.TempDir(), "rotate-key --new-key-file " + fileWith(m.t, secret.NewKey())} {
		m.admin(1, line, words...)
	}
	m.set("ADDR", "127.0.0.1:0").doctorSays(words...)
	if !maps.Equal(before, m.files()) || program.Read(backup) != saved {
		m.t.Error("the folder or the backup was changed")
	}
}

func (m machine) doctorSays(words ...string) {
	m.t.Helper()
	p := m.run("doctor", "--timeout", "60s")
	code := p.Wait()
	for _, word := range words {
		if code != 1 || !strings.Contains(p.Output(), word) {
			m.t.Errorf("the doctor exits with %d, and should say %q: %s", code, word, p.Output())
		}
	}
}

func TestAFolderThatLostItsDatabaseIsRefusedUntilARestore(t *testing.T) {
	t.Parallel()
	remove := func(m machine) { program.Check(os.Remove(m.file("switchboard.db"))) }
	for name, c := range map[string]struct {
		key     string
		crashed bool
		lose    func(machine)
	}{
		"removed":                               {lose: remove},
		"removed, with the key in its variable": {key: secret.NewKey(), lose: remove},
		"emptied beside its log":                {crashed: true, lose: func(m machine) { program.Check(os.Truncate(m.file("switchboard.db"), 0)) }},
		"replaced by one with no rows": {lose: func(m machine) {
			remove(m)
			program.Must(m.at.Connect(m.t.Context())).Close()
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := on(t, dbtest.SQLite(t)).set("SECRET_ENCRYPTION_KEY", c.key)
			server, backup := m.serve(), filepath.Join(t.TempDir(), "backup")
			held := m.customer(server)
			m.admin(0, "backup "+backup)
			if c.crashed {
				server.Kill()
			} else {
				server.stop()
			}
			c.lose(m)
			log := program.Read(m.file("switchboard.db-wal"))
			m.refusesAll(backup, "missing or empty", "admin restore", "start anew")
			m.admin(0, "restore "+backup)
			if kept := program.Must(filepath.Glob(m.file("replaced-*/*-wal"))); c.crashed && (len(kept) != 1 || program.Read(kept[0]) != log) {
				t.Error("the restore did not keep the log")
			}
			held.isServedBy(m.serve())
			m.admin(0, "backup --replace "+backup)
		})
	}
}

func TestAFirstStartThatCrashedStartsAgain(t *testing.T) {
	t.Parallel()
	for _, reached := range []func(machine){
		func(m machine) { program.Check(os.WriteFile(m.file("switchboard.db"), nil, 0o600)) },
		func(m machine) { // the first person's key is written before the commit that adds them
			program.Must(m.at.Connect(t.Context())).Close()
			program.Check(os.WriteFile(m.file("api.key"), []byte(secret.NewToken("sbk")), 0o600))
		},
		func(m machine) { // and so is the encryption key
			m.admin(0, "user add second")
			program.Check(os.WriteFile(m.file("secret.key"), []byte(secret.NewKey()), 0o600))
		},
	} {
		m := on(t, dbtest.SQLite(t))
		program.Check(os.WriteFile(m.file("lock"), nil, 0o600))
		reached(m)
		server := m.serve()
		m.run("whoami").exitsCleanly()
		server.stop()
	}
}

func TestABackupOfNobodyRestoresBesideOldKeys(t *testing.T) {
	t.Parallel()
	from, m := on(t, dbtest.Postgres(t)), on(t, dbtest.SQLite(t))
	from.serve().stop()
	m.serve().stop()
	m.admin(0, "restore "+fileWith(t, from.admin(0, "backup -").Output())+" --key-file "+from.keyFile())
	m.serve()
	m.run("whoami").exitsCleanly()
}

func TestAFolderThatACopyLeftBehindIsRefused(t *testing.T) {
	t.Parallel()
	m, to := on(t, dbtest.SQLite(t)), on(t, dbtest.Postgres(t))
	server, backup := m.serve(), filepath.Join(t.TempDir(), "backup")
	held := m.customer(server)
	server.stop()
	m.admin(0, "backup "+backup)
	m.admin(1, "copy --to postgres://@/unused?host="+t.TempDir())
	m.admin(0, "copy --to "+to.at.URL)
	m.refusesAll(backup, "SWITCHBOARD_DATABASE_URL", m.file("copied"))

	// Back to the moment of the copy, and then back with the work that was done since.
	program.Check(os.Rename(m.file("copied"), m.file("elsewhere")))
	m.serve().stop()
	program.Check(os.Rename(m.file("elsewhere"), m.file("copied")))
	to.addUser("later")
	to.admin(0, "backup --replace "+backup)
	m.admin(0, "restore --replace "+backup)
	m.admin(0, "user list", "later")
	held.isServedBy(m.serve())
}

func TestABackupReplacesOnlyOneOfItsOwnInstallation(t *testing.T) {
	eachMachine(t, func(t *testing.T, m machine) {
		m.serve().stop()
		own := filepath.Join(t.TempDir(), "backup")
		m.admin(0, "backup "+own) // on PostgreSQL it holds nobody
		m.addUser("first")
		m.admin(0, "backup --replace "+own)

		// The same key does not make it the same installation.
		other := on(t, dbtest.SQLite(t)).set("SECRET_ENCRYPTION_KEY", program.Read(m.keyFile()))
		other.serve().stop()
		theirs, released := other.admin(0, "backup -").Output(), program.Read("../samples/testdata/format-1/sqlite.backup")
		for content, why := range map[string]string{
			theirs: "another installation", released: "another installation", theirs[:len(theirs)/2]: "cut short",
			"switchboard backup 2\n": "later release", "notes": "not a backup",
		} {
			file := fileWith(t, content)
			if m.admin(1, "backup --replace "+file, why); program.Read(file) != content {
				t.Errorf("it was replaced, where the reason not to is %q", why)
			}
		}
		m.admin(0, "rotate-key --new-key-file "+fileWith(t, secret.NewKey()))
		m.admin(0, "backup --replace "+own)
	})
}

func TestAddingAPersonNeverGuessesTheInstallation(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	bare(t).with("HOME="+home).admin(1, "user add a", "--data-dir")
	if made := program.Must(os.ReadDir(home)); len(made) > 0 {
		t.Errorf("it made %v", made)
	}
	m := on(t, dbtest.SQLite(t))
	m.set("DATABASE_URL", "postgres://@/unused?host="+t.TempDir()).admin(2, "user add a --data-dir "+m.at.Dir, "leave one out")
	m.admin(2, "user add a --database-url=", "is empty")
}
