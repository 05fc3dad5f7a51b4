package samples_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/ncruces/go-sqlite3"

	"github.com/switchboard/switchboard/internal/app/instance"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
	"github.com/switchboard/switchboard/test/testbed/program"
)

// busyFolder is a format 1 database in which several todos share each subject.
const busyFolder = "testdata/busy-format-1"

// busy is what its users hold. Todos and their lease tokens go by the names that fillBusy gives them.
type busy struct {
	known
	OtherSecretPath string
	Todos, Leases   map[string]string

	owner testbed.Owner
}

// pull delivers an event about a pull request, and names its todo. A labeled one goes to reviews.
func (b *busy) pull(name string, number int, action string) {
	b.owner.T.Helper()
	by := J{"login": "other-account"}
	body := testbed.Bytes(J{"action": action, "sender": by, "repository": J{"full_name": "example/api"}, "pull_request": J{"number": number, "title": name, "user": by}}, true)
	b.Todos[name] = testbed.Send(b.owner.T, http.MethodPost, b.owner.URL+b.SignedPath, body, testbed.GitHub(b.SigningSecrets[0], "pull_request", body)...).
		Has(J{"todos.#": 1}).Str("todos.0.id")
}

// alert delivers to a generic webhook, always with the same subject.
func (b *busy) alert(name, path string) {
	b.owner.T.Helper()
	b.Todos[name] = testbed.Send(b.owner.T, http.MethodPost, b.owner.URL+path, J{"ruleId": 1, "ruleName": name, "state": "alerting", "evalMatches": []J{}}).
		Has(J{"todos.#": 1}).Str("todos.0.id")
}

func (b *busy) do(verb, name string, body J) testbed.Answer {
	b.owner.T.Helper()
	return b.owner.Do("POST /todos/"+b.Todos[name]+"/"+verb, body)
}

func (b *busy) claim(name string) {
	b.owner.T.Helper()
	b.Leases[name] = b.do("claim", name, J{"lease_ttl_seconds": 3600}).OK().Str("lease_token")
}

func (b *busy) end(verb, name string) {
	b.owner.T.Helper()
	b.do(verb, name, J{"lease_token": b.Leases[name]}).OK()
}

// run claims and completes each in turn.
func (b *busy) run(names ...string) {
	b.owner.T.Helper()
	for _, name := range names {
		b.claim(name)
		b.end("complete", name)
	}
}

// are checks that each of the todos has the state.
func (b *busy) are(state string, names ...string) {
	b.owner.T.Helper()
	for _, name := range names {
		got := b.owner.Do("GET /todos/"+b.Todos[name], nil).OK()
		if got.Str("state") != state || state == "waiting" && got.Str("cause") != "subject" {
			b.owner.T.Fatalf("%q is %s (%s), want %s", name, got.Str("state"), got.Str("cause"), state)
		}
	}
}

func busyOf(kind string) (b busy) {
	program.Check(json.Unmarshal([]byte(program.Read(busyFolder+"/"+kind+".json")), &b))
	return b
}

func TestTodosOfFormat1TakeTurns(t *testing.T) {
	t.Parallel()
	t.Run("in place", func(t *testing.T) {
		dbtest.Each(t, func(t *testing.T, at dbtest.Location) {
			unpack(t, busyFolder, at)
			takeTurns(t, at, busyOf(kindOf(at)))
		})
	})
	t.Run("from a backup", func(t *testing.T) {
		dbtest.Each(t, func(t *testing.T, at dbtest.Location) {
			b := busyOf("sqlite")
			program.Must(operator(at, b.Key).Restore(t.Context(), strings.NewReader(program.Read(busyFolder+"/sqlite.backup")), instance.Key{}, false))
			takeTurns(t, at, b)
		})
	})
}

func takeTurns(t *testing.T, at dbtest.Location, b busy) {
	bed := testbed.New(t, at)
	bed.Clock = clockwork.NewFakeClockAt(b.At)
	b.owner = testbed.Owner{T: t, URL: bed.Start(testbed.Settings{"SECRET_ENCRYPTION_KEY": b.Key}).LocalURL, Key: b.APIKey}

	b.owner.Do("GET /endpoints/"+b.Slug, nil).Has(J{"max_subject_claims_per_hour": 0})
	for i, n := range []int{3, 4, 3, 3, 4, 2} {
		subject := fmt.Sprint("github:example/api%23", i+1)
		b.owner.Do("GET /todos?subject="+subject, nil).Has(J{"todos.#": n})
	}
	b.are("pending", "no subject 1", "no subject 2")
	b.run("no subject 2", "no subject 1")

	// Two that are running both finish, and the next waits for both.
	b.are("claimed", "running 1", "running 2")
	b.end("complete", "running 1")
	b.are("waiting", "after both")
	b.do("heartbeat", "running 2", J{"lease_token": b.Leases["running 2"]}).OK()
	b.end("complete", "running 2")
	b.run("after both")

	// Each queue has its order, only a running todo blocks across them, and a new delivery joins the same line.
	b.pull("inbox 3", 2, "edited")
	b.are("pending", "inbox 1", "reviews 1")
	b.are("waiting", "inbox 2", "inbox 3", "reviews 2")
	b.claim("reviews 1")
	b.are("waiting", "inbox 1", "reviews 2")
	b.end("complete", "reviews 1")
	b.run("inbox 1")
	b.are("waiting", "inbox 3")
	b.run("reviews 2", "inbox 2", "inbox 3")

	// One that was claimed out of turn holds up the older ones.
	b.are("waiting", "passed over", "in another queue")
	b.end("complete", "out of turn")
	b.are("pending", "passed over", "in another queue")
	b.run("in another queue", "passed over")

	// One that is finished has its subject too, so a retry joins at the back.
	b.do("retry", "done", nil).OK()
	b.do("retry", "canceled", nil).OK()
	b.do("retry", "dead", nil).OK()
	b.are("waiting", "done", "canceled", "dead")
	b.run("after the finished", "done", "canceled", "dead")

	// A private subject is its webhook's.
	b.alert("private 3", b.SecretPath)
	b.claim("private 1")
	b.are("waiting", "private 2", "private 3")
	b.run("other webhook")
	b.end("complete", "private 1")
	b.run("private 2", "private 3")

	// One that waits for a retry keeps its place.
	b.run("before the retry")
	b.are("waiting", "behind the retry")
	bed.Advance(2 * time.Minute)
	b.run("retrying", "behind the retry")

	// Two leases that lapse come back one at a time.
	bed.Advance(time.Hour)
	b.are("waiting", "lapsing 2")
	b.run("lapsing 1", "lapsing 2")

	b.are("done", slices.Collect(maps.Keys(b.Todos))...)
}

// SQLite has 256 MB of memory. Long titles stand in for the many todos that would fill it.
func TestAMigrationDoesNotNeedItsTablesToFitInMemory(t *testing.T) {
	if testing.Short() {
		t.Skip("it writes a few hundred MB")
	}
	t.Parallel()
	at := dbtest.SQLite(t)
	unpack(t, busyFolder, at)
	conn := program.Must(sqlite3.Open(filepath.Join(at.Dir, "switchboard.db")))
	program.Check(errors.Join(conn.Exec(`PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; UPDATE todos SET title = hex(zeroblob(3000000))`), conn.Close()))
	if n := program.Must(db.Value[int](t.Context(), at.Open(t), `SELECT COUNT(*) FROM todos WHERE subject = ''`)); n != 2 {
		t.Errorf("%d todos have no subject", n)
	}
}
