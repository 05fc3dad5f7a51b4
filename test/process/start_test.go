//go:build unix

package process_test

import (
	"encoding/base64"
	"encoding/hex"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
	"github.com/switchboard/switchboard/test/testbed/program"
)

const keyVariable = "SWITCHBOARD_SECRET_ENCRYPTION_KEY"

func mode(path string) fs.FileMode { return program.Must(os.Stat(path)).Mode().Perm() }

func TestTheFirstStartNeedsNoSetting(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	m := bare(t).with("HOME=" + home)
	server := m.serve()
	named := server.Await(regexp.MustCompile(`data_dir="?(.*/switchboard)"? `))
	if named == nil || !strings.HasPrefix(named[1], home) {
		t.Fatalf("the log names no data folder under %s", home)
	}
	dir := named[1]
	key, apiKey := program.Read(filepath.Join(dir, "secret.key")), strings.TrimSpace(program.Read(filepath.Join(dir, "api.key")))
	person := server.owner(apiKey).Do("GET /me", nil).OK().Str("id")
	w := newWebhook(server.owner(apiKey).Vend())
	todo := server.deliver(w, "d1").OK().Str("todos.0.id")

	if got := mode(dir); got != 0o700 {
		t.Errorf("the data folder has the mode %o", got)
	}
	for _, file := range program.Must(os.ReadDir(dir)) {
		// SQLite's shared index holds page numbers and no data.
		if got := mode(filepath.Join(dir, file.Name())); got != 0o600 && !strings.HasSuffix(file.Name(), "-shm") {
			t.Errorf("%s has the mode %o", file.Name(), got)
		}
	}
	server.stop()
	for _, secret := range []string{strings.TrimSpace(key), apiKey, w.secret} {
		if strings.Contains(server.Log()+server.Output(), secret) {
			t.Errorf("%q was printed", secret)
		}
	}

	server = m.serve()
	server.owner(apiKey).Do("GET /me", nil).Has(J{"id": person})
	server.deliver(w, "d1").Has(J{"todos.0.id": todo, "todos.0.created": false})
	if program.Read(filepath.Join(dir, "secret.key")) != key || strings.TrimSpace(program.Read(filepath.Join(dir, "api.key"))) != apiKey {
		t.Error("the second start replaced a key")
	}
}

func TestAGivenDataFolderIsMadePrivate(t *testing.T) {
	t.Parallel()
	existing := t.TempDir()
	program.Check(os.Chmod(existing, 0o755))
	for _, dir := range []string{existing, filepath.Join(t.TempDir(), "new", "50% of #1? & é")} {
		m := bare(t).set("DATA_DIR", dir)
		server := m.serve()
		server.deliver(newWebhook(m.vend(server)), "d1").OK()
		server.stop()
		if mode(dir) != 0o700 || program.Read(filepath.Join(dir, "switchboard.db")) == "" {
			t.Errorf("%s has the mode %o, and holds %v", dir, mode(dir), program.Must(os.ReadDir(dir)))
		}
	}
}

func TestABadValueStopsTheStartAndIsNamed(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "data")
	m := bare(t).set("DATA_DIR", dir)
	m.set("RETENTION", "30").refuses(nil, "SWITCHBOARD_RETENTION")
	m.refuses([]string{"--max-webhooks", "many", "--base-url", "example.com"}, "--max-webhooks", "--base-url")
	m.refuses([]string{"--no-such-setting"}, "--no-such-setting")
	m.refuses([]string{"--tls-cert", "missing.pem", "--tls-key", "missing.pem"}, "TLS_CERT", "missing.pem")
	if _, err := os.Stat(dir); err == nil {
		t.Error("a refused start made the data folder")
	}
	m.set("DATA_DIR", binary).refuses(nil, "SWITCHBOARD_DATA_DIR")

	// A flag wins over its variable.
	running := m.set("RETENTION", "30").serve("--retention", "30d")
	bare(t).refuses([]string{"--addr", program.Must(url.Parse(running.url)).Host}, "--addr", "in use")
}

func TestADamagedDatabaseFileStopsTheStartAndIsLeftAlone(t *testing.T) {
	t.Parallel()
	m := on(t, dbtest.SQLite(t))
	file, content := filepath.Join(m.at.Dir, "switchboard.db"), strings.Repeat("not a database\n", 1000)
	program.Check(os.WriteFile(file, []byte(content), 0o600))
	m.refuses(nil, "switchboard.db")
	if program.Read(file) != content {
		t.Error("the file was changed")
	}
}

func TestABadDatabaseURLIsNamedWithoutItsPassword(t *testing.T) {
	t.Parallel()
	m := on(t, dbtest.Postgres(t))
	address := program.Must(url.Parse(m.at.URL))
	address.User = url.UserPassword("no_such_role", "hunter2")
	for _, bad := range []string{address.String(), strings.Replace(address.String(), "hunter2", "hunter2%zz", 1)} {
		if log := m.set("DATABASE_URL", bad).refuses(nil, "SWITCHBOARD_DATABASE_URL"); strings.Contains(log, "hunter2") {
			t.Errorf("the password is in: %s", log)
		}
	}
}

func TestAWrongOrLostKeyFileStopsTheStartAndIsNeverReplaced(t *testing.T) {
	t.Parallel()
	m := on(t, dbtest.SQLite(t))
	server := m.serve()
	w := newWebhook(m.vend(server))
	server.stop()
	file := filepath.Join(m.at.Dir, "secret.key")
	original := program.Read(file)

	m.set("SECRET_ENCRYPTION_KEY", secret.NewKey()).refuses(nil, keyVariable)
	if program.Read(file) != original {
		t.Fatal("a wrong key in the environment replaced the file")
	}
	for _, wrong := range []string{secret.NewKey(), original[:20], ""} {
		program.Check(os.WriteFile(file, []byte(wrong), 0o600))
		m.refuses(nil, "secret.key")
		if program.Read(file) != wrong {
			t.Fatalf("a key file that held %q was replaced", wrong)
		}
	}
	program.Check(os.Remove(file))
	m.refuses(nil, "secret.key", keyVariable)
	if _, err := os.Stat(file); err == nil {
		t.Fatal("a lost key was replaced")
	}

	// The same 32 bytes serve, however they are written.
	inHex := hex.EncodeToString(program.Must(base64.StdEncoding.DecodeString(strings.TrimSpace(original))))
	m.set("SECRET_ENCRYPTION_KEY", inHex).serve().deliver(w, "d1").Has(J{"verified": true})
}

func TestAGivenKeyIsNeededFromThenOnAndIsNotWrittenDown(t *testing.T) {
	eachMachine(t, func(t *testing.T, m machine) {
		given := m.set("SECRET_ENCRYPTION_KEY", secret.NewKey())
		server := given.serve()
		w := newWebhook(m.vend(server))
		server.stop()

		m.set("SECRET_ENCRYPTION_KEY", "").refuses(nil, keyVariable)
		m.set("SECRET_ENCRYPTION_KEY", secret.NewKey()).refuses(nil, keyVariable)
		given.serve().deliver(w, "d1").Has(J{"verified": true})
		if _, err := os.Stat(filepath.Join(m.at.Dir, "secret.key")); err == nil {
			t.Error("there is a key file")
		}
	})
}

func TestPostgreSQLNeedsAKeyAndNoDataFolder(t *testing.T) {
	t.Parallel()
	m := on(t, dbtest.Postgres(t))
	m.set("SECRET_ENCRYPTION_KEY", "").refuses(nil, keyVariable, "required")
	m.serve().stop()
	if files := program.Must(os.ReadDir(m.at.Dir)); len(files) > 0 {
		t.Errorf("the data folder holds %v", files)
	}
}

func TestReplicasStartTogetherOnAnEmptyDatabase(t *testing.T) {
	t.Parallel()
	m := on(t, dbtest.Postgres(t))
	replicas := []*process{m.start(), m.start(), m.start(), m.start(), m.start()}
	w := newWebhook(m.vend(replicas[0].ready()))
	todo := replicas[0].deliver(w, "d1").OK().Str("todos.0.id")
	for _, replica := range replicas {
		replica.ready().deliver(w, "d1").Has(J{"todos.0.id": todo, "todos.0.created": false})
	}
}

func TestOfReplicasThatStartTogetherWithDifferentKeysOneRuns(t *testing.T) {
	t.Parallel()
	m := on(t, dbtest.Postgres(t))
	var replicas []*process
	for range 4 {
		replicas = append(replicas, m.set("SECRET_ENCRYPTION_KEY", secret.NewKey()).start())
	}
	running := 0
	for _, replica := range replicas {
		if replica.Await(program.ReadyLine) != nil {
			running++
		} else if !strings.Contains(replica.Log(), keyVariable) {
			t.Errorf("it stopped for another reason: %s", replica.Log())
		}
	}
	if running != 1 {
		t.Errorf("%d replicas run", running)
	}
}
