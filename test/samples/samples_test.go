// Package samples_test opens what earlier releases wrote, as an upgrade does.
package samples_test

import (
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jonboulle/clockwork"

	"github.com/switchboard/switchboard/internal/app/config"
	"github.com/switchboard/switchboard/internal/app/instance"
	"github.com/switchboard/switchboard/internal/op"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/egress"
	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
	"github.com/switchboard/switchboard/test/testbed/program"
)

type J = testbed.J

const (
	// releasedFormats is how many formats users may have stored. A later one can still change.
	releasedFormats = 1
	// elsewhere is where the samples' hooks and sinks are. toReceiver takes its calls.
	elsewhere = "http://127.0.0.1:9000"
	sinkToken = "AsampleToken123"
)

var largePayload = `"` + strings.Repeat("more than one chunk ", 60_000) + `"`

// known is what a sample's users hold.
type known struct {
	At                                time.Time
	Key, APIKey                       string
	Slug, Token, AccessToken          string
	SignedPath, SecretPath, LargeTodo string
	SigningSecrets, HookSecrets       []string
}

func toReceiver(r *testbed.Receiver) egress.Config {
	return egress.Config{Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, strings.TrimPrefix(r.URL, "http://"))
	}}
}

func migrations() []string {
	return program.Must(filepath.Glob("../../internal/platform/db/migrations/*.sql"))
}

func folder(format int) string { return fmt.Sprint("testdata/format-", format) }

// checksum is the same in a checkout with Windows line ends.
func checksum(file string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.ReplaceAll(program.Read(file), "\r\n", "\n"))))
}

func TestEachMigrationHasASampleAndIsAsItWasReleased(t *testing.T) {
	for i, file := range migrations() {
		switch want := strings.TrimSpace(program.Read(folder(i+1) + "/migration.sha256")); want {
		case "":
			t.Errorf("%s has no sample; see testdata/README.md", file)
		case checksum(file):
		default:
			if i < releasedFormats {
				t.Errorf("%s has been edited, which no existing database would learn of; add a migration instead", file)
			} else {
				t.Errorf("%s has changed since its sample was made; see testdata/README.md", file)
			}
		}
	}
}

func operator(at dbtest.Location, key string) instance.Operator {
	return instance.Operator{
		Config: config.Config{DataDir: at.Dir, DatabaseURL: at.URL, EncryptionKey: key},
		Clock:  clockwork.NewFakeClockAt(testbed.Monday), Note: func(string) {}, Progress: func(int, int) {},
	}
}

func kindOf(at dbtest.Location) string {
	if at.URL == "" {
		return "sqlite"
	}
	return "postgres"
}

func knownOf(dir, kind string) (k known) {
	program.Check(json.Unmarshal([]byte(program.Read(dir+"/"+kind+".json")), &k))
	return k
}

func unzipped(path string) []byte {
	return program.Must(io.ReadAll(program.Must(gzip.NewReader(strings.NewReader(program.Read(path))))))
}

// unpack puts a stored database in place.
func unpack(t *testing.T, dir string, at dbtest.Location) known {
	if at.URL == "" {
		program.Check(os.WriteFile(filepath.Join(at.Dir, "switchboard.db"), unzipped(dir+"/sqlite.db.gz"), 0o600))
		return knownOf(dir, "sqlite")
	}
	conn := program.Must(pgx.Connect(t.Context(), at.URL))
	defer func() { _ = conn.Close(t.Context()) }()
	program.Must(conn.Exec(t.Context(), string(unzipped(dir+"/postgres.sql.gz"))))
	return knownOf(dir, "postgres")
}

func eachSample(t *testing.T, test func(t *testing.T, dir string, at dbtest.Location)) {
	t.Parallel()
	for format := range migrations() {
		t.Run(fmt.Sprint("format ", format+1), func(t *testing.T) {
			dbtest.Each(t, func(t *testing.T, at dbtest.Location) { test(t, folder(format+1), at) })
		})
	}
}

func TestAStoredDatabaseIsReadWhole(t *testing.T) {
	eachSample(t, func(t *testing.T, dir string, at dbtest.Location) {
		k := unpack(t, dir, at)
		checkFilled(t, at)
		useWhole(t, at, k)
	})
}

func TestAStoredBackupRestoresIntoEitherDatabase(t *testing.T) {
	eachSample(t, func(t *testing.T, dir string, at dbtest.Location) {
		k := knownOf(dir, "sqlite")
		program.Must(operator(at, k.Key).Restore(t.Context(), strings.NewReader(program.Read(dir+"/sqlite.backup")), instance.Key{}, false))
		useWhole(t, at, k)
	})
}

// notSealed is every binary column that no key bears on: hashes and content.
var notSealed = strings.Fields(`api_keys.hash attempts.result attempts.token_hash endpoints.token_hash event_chunks.content log_blocks.content
	events.content events.dedup_key events.headers events.query invitations.hash oauth_grants.code_hash oauth_grants.family_hash
	oauth_grants.previous_hash oauth_grants.refresh_hash oauth_grants.salt oauth_tokens.hash sessions.hash sign_in_links.hash todos.query`)

func TestANewKeyResealsEverySealedColumn(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, at dbtest.Location) {
		k := unpack(t, folder(len(migrations())), at)
		d, next := at.Open(t), secret.NewKey()
		program.Must(d.Exec(t.Context(), `DELETE FROM replicas`))
		binary := `SELECT t.name || '.' || c.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' AND c.type = 'BLOB'`
		if at.URL != "" {
			binary = `SELECT table_name || '.' || column_name FROM information_schema.columns WHERE table_schema = current_schema() AND data_type = 'bytea'`
		}
		values := func(column string) [][]byte {
			table, _, _ := strings.Cut(column, ".")
			return program.Must(db.Values[[]byte](t.Context(), d, `SELECT `+column+` FROM `+table+` WHERE length(`+column+`) NOT IN (0, 32)`))
		}
		before := map[string][][]byte{}
		for _, column := range program.Must(db.Values[string](t.Context(), d, binary)) {
			if !slices.Contains(notSealed, column) {
				before[column] = values(column)
			}
		}
		program.Must(operator(at, k.Key).RotateKey(t.Context(), func() (instance.Key, error) { return instance.ParseKey(next, "the test") }))
		for column, old := range before {
			kept := func(v []byte) bool {
				return slices.ContainsFunc(old, func(o []byte) bool { return slices.Equal(o, v) })
			}
			if len(old) == 0 || slices.ContainsFunc(values(column), kept) {
				t.Errorf("%s was not resealed; add it to its package's Sealed and to the sample, or to notSealed", column)
			}
		}
		k.Key = next
		useWhole(t, at, k)
	})
}

func checkFilled(t *testing.T, at dbtest.Location) {
	tables := program.Must(operator(at, "").Backup(t.Context(), io.Discard)).Tables
	if at.URL != "" {
		const all = `SELECT CAST(tablename AS TEXT) FROM pg_tables WHERE schemaname = current_schema() AND tablename <> 'schema_version'`
		present := program.Must(db.Values[string](t.Context(), at.Open(t), all)) // opening migrates it, which may add tables
		if saved := program.Must(operator(at, "").Backup(t.Context(), io.Discard)).Tables; len(present) != len(saved) {
			t.Errorf("PostgreSQL has the tables %v, and a backup has %v", present, saved)
		}
	}
	for table, rows := range tables {
		if rows == 0 {
			t.Errorf("the table %s has no rows", table)
		}
	}
}

// useWhole starts a server on a sample, reads all of it, and uses each secret.
func useWhole(t *testing.T, at dbtest.Location, k known) {
	bed, receiver := testbed.New(t, at), testbed.NewReceiver(t)
	bed.Clock, bed.Network = clockwork.NewFakeClockAt(k.At), toReceiver(receiver)
	o := testbed.Owner{T: t, URL: bed.Start(testbed.Settings{"SECRET_ENCRYPTION_KEY": k.Key}).LocalURL, Key: k.APIKey}

	box := program.Must(secret.NewBox(k.Key))
	for _, c := range instance.Sealed {
		for _, id := range program.Must(db.Values[string](t.Context(), bed.DB, `SELECT id FROM `+c.Table+` WHERE `+c.Name+` IS NOT NULL`)) {
			stored := program.Must(db.Value[[]byte](t.Context(), bed.DB, `SELECT `+c.Name+` FROM `+c.Table+` WHERE id = $1`, id))
			program.Must(c.Reseal(box, box, id, stored))
		}
	}
	readAll(t, bed, o)
	if got := o.Do("GET /todos/"+k.LargeTodo+"/payload?offset=1199980", nil).OK().Raw; !strings.Contains(got, "than one chunk") {
		t.Errorf("the large payload ends in %.200s", got)
	}

	for _, token := range []string{k.Token, k.AccessToken} {
		testbed.Endpoint{Owner: o, Slug: k.Slug, Token: token}.Connect().Call("get_todo", J{"id": k.LargeTodo}).Has(J{"state": "pending"})
	}
	for _, signing := range k.SigningSecrets {
		body := []byte(`{"sender":{"login":"other-account"}}`)
		testbed.Send(t, http.MethodPost, o.URL+k.SignedPath, body, testbed.GitHub(signing, "push", body)...).Has(J{"verified": true})
	}
	testbed.Send(t, http.MethodPost, o.URL+k.SecretPath, "work").Has(J{"todos.#": 2})
	if call := receiver.Nth(1); !call.SignedWith(k.HookSecrets[0]) || !call.SignedWith(k.HookSecrets[1]) {
		t.Error("the hook's call is not signed with both of its secrets")
	}
	o.Do("POST /sinks/phone/test", nil).OK()
	if !slices.ContainsFunc(receiver.Calls(), func(c testbed.Call) bool { return c.Header.Get("X-Gotify-Key") == sinkToken }) {
		t.Error("the sink was not sent its token")
	}
}

// readAll calls each route that reads, for every row that its path can name.
func readAll(t *testing.T, bed *testbed.Bed, o testbed.Owner) {
	named := map[string]string{
		"teams": `SELECT name FROM owners WHERE team_name <> ''`, "endpoints": `SELECT slug FROM endpoints`, "todos": `SELECT id FROM todos`,
		"hooks":    `SELECT id FROM notify_hooks WHERE event = ''`,
		"webhooks": `SELECT id FROM webhooks`, "events": `SELECT id FROM events WHERE origin_id <> endpoint_id`, "sinks": `SELECT name FROM sinks`, "digests": `SELECT name FROM digests`,
	}
	for _, operation := range op.Catalog(op.Parts{}) {
		if operation.Method != http.MethodGet || operation.Name == "read_diff" { // that reads the forge, and nothing stored
			continue
		}
		if operation.Name == "get_subject" {
			for _, subject := range program.Must(db.Values[string](t.Context(), bed.DB, `SELECT DISTINCT subject FROM todos WHERE subject <> ''`)) {
				o.Do("GET "+operation.Path+"?subject="+url.QueryEscape(subject), nil).Has(J{"subject": subject})
			}
			continue
		}
		parts := strings.Split(operation.Path, "/")
		if len(parts) == 2 {
			o.Do("GET "+operation.Path, nil).OK()
			continue
		}
		for _, parts[2] = range program.Must(db.Values[string](t.Context(), bed.DB, named[parts[1]])) {
			o.Do("GET "+strings.Join(parts, "/"), nil).OK()
		}
	}
}
