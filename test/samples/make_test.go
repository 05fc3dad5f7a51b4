package samples_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/switchboard/switchboard/internal/account/owner"
	"github.com/switchboard/switchboard/internal/platform/id"
	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
	"github.com/switchboard/switchboard/test/testbed/program"
)

var making = flag.Bool("make", false, "write the sample of the present format")

func TestMakeTheNextSample(t *testing.T) {
	if !*making {
		t.Skip("see testdata/README.md")
	}
	files := migrations()
	dir := folder(len(files))
	if len(files) <= releasedFormats {
		t.Fatalf("%s is released, and is never made again", dir)
	}
	made := map[string][]byte{"migration.sha256": []byte(checksum(files[len(files)-1]) + "\n")}

	for _, at := range []dbtest.Location{dbtest.SQLite(t), dbtest.Postgres(t)} {
		fill(t, at, func(known []byte) {
			if at.URL == "" {
				var backup bytes.Buffer
				program.Must(operator(at, "").Backup(t.Context(), &backup))
				made["sqlite.backup"] = backup.Bytes()
			}
			name, content := pack(t, at)
			made[kindOf(at)+".json"], made[name] = known, content
		})
	}
	if t.Failed() {
		return
	}
	program.Check(os.MkdirAll(dir, 0o755))
	for name, content := range made {
		program.Check(os.WriteFile(filepath.Join(dir, name), content, 0o644))
	}
}

var psqlCommand = regexp.MustCompile(`(?m)^\\(un)?restrict .*\n`)

// pack returns the file that unpack reads.
func pack(t *testing.T, at dbtest.Location) (name string, content []byte) {
	if at.URL != "" {
		dump := program.Must(exec.Command("pg_dump", "--inserts", "--no-owner", "--no-privileges", at.URL).Output())
		return "postgres.sql.gz", zipped(psqlCommand.ReplaceAll(dump, nil))
	}
	compact := filepath.Join(t.TempDir(), "sample.db")
	conn := program.Must(sqlite3.Open(filepath.Join(at.Dir, "switchboard.db")))
	program.Check(errors.Join(conn.Exec("VACUUM INTO '"+compact+"'"), conn.Close()))
	return "sqlite.db.gz", zipped(program.Must(os.ReadFile(compact)))
}

func zipped(data []byte) []byte {
	var buf bytes.Buffer
	w := gzip.NewWriter(&buf)
	program.Must(w.Write(data))
	program.Check(w.Close())
	return buf.Bytes()
}

// fill uses every part of the product, and calls keep while the server still runs.
func fill(t *testing.T, at dbtest.Location, keep func(known []byte)) {
	bed, receiver := testbed.New(t, at), testbed.NewReceiver(t)
	pulls, elsewhereOnly := testbed.NewPulls(t), toReceiver(receiver).Dial
	bed.Network.Dial = func(ctx context.Context, network, addr string) (net.Conn, error) {
		if "http://"+addr == pulls.URL {
			return new(net.Dialer).DialContext(ctx, network, addr)
		}
		return elsewhereOnly(ctx, network, addr)
	}
	receiver.Status(http.StatusOK)
	k := known{Key: secret.NewKey()}
	k.APIKey = program.Must((&owner.Owners{DB: bed.DB, Clock: bed.Clock}).Add(t.Context(), "operator")).APIKey
	server := bed.Start(testbed.Settings{"SECRET_ENCRYPTION_KEY": k.Key})
	o := testbed.Owner{T: t, URL: server.LocalURL, Key: k.APIKey}
	site := &testbed.Site{Bed: bed, Owner: o}

	team := o.NewTeam("Platform")
	member := server.Owner()
	member.LinkIdentity()
	member.Accept(team.Invite("member").Str("url")).OK()
	team.Invite("admin")
	o.AsGuest()

	e := site.Vend(J{"max_attempts": 1, "max_cost_per_day": 500})
	second := o.Vend(J{"name": "second", "queues": []string{"inbox", "reviews"}})
	k.Slug, k.Token, k.AccessToken = e.Slug, e.Token, e.Authorize().Access

	o.Do("POST /connections", J{"name": "push", "kind": "apprise", "account_key": elsewhere, "secret": "pover://user@sample", "login": "sample:password"}).OK()
	o.Do("POST /connections", J{"name": "phone", "kind": "gotify", "account_key": elsewhere, "secret": sinkToken}).OK()
	o.Do("POST /sinks", J{"name": "push", "connection": "push", "options": J{"config_key": "sample-key"}}).OK()
	o.Do("POST /sinks", J{"name": "phone", "connection": "phone"}).OK()
	o.Do("POST /digests", J{"name": "morning", "schedule": "TZ=UTC 08:01", "skip_when_quiet": false}).OK()

	// Rows are written directly, since the sample's network leads to no forge.
	forge := o.Do("POST /connections", J{"name": "forge", "kind": "github", "account_key": elsewhere, "secret": "sample-token"}).OK().Str("id")
	program.Must(bed.DB.Exec(t.Context(), `INSERT INTO forge_hooks (webhook_id, owner_id, endpoint_id, connection_id, repo, hook_id)
		SELECT 'wh_deleted', owner_id, 'ep_revoked', id, 'example/api', 1 FROM connections WHERE id = $1`, forge))
	program.Must(bed.DB.Exec(t.Context(), `INSERT INTO forge_failures VALUES ('wh_deleted', 'sample-guid', 1, 1, 'recovered', 1, 1)`))

	program.Must(bed.DB.Exec(t.Context(), `INSERT INTO messages VALUES ('sample-message', $1)`, id.New("ev", bed.Clock.Now())))

	program.Must(bed.DB.Exec(t.Context(), `INSERT INTO downtime_told SELECT owner_id, created_at FROM connections WHERE id = $1`, forge))

	hook := site.Do("POST /hooks", J{"url": elsewhere + "/wake?token=sample"}).OK()
	k.HookSecrets = []string{hook.Str("signing_secret"), o.Do("POST /hooks/"+hook.Str("id")+"/rotate", nil).OK().Str("signing_secret")}

	github := site.Do("POST /webhooks", J{"source_type": "github", "target_queue": "inbox", "trusted_actors": J{"allow_all": true}}).OK()
	webhook := "/webhooks/" + github.Str("id")
	k.SignedPath = strings.TrimPrefix(github.Str("ingest_url"), o.URL)
	k.SigningSecrets = []string{github.Str("signing_secret"), o.Do("POST "+webhook+"/rotate", nil).OK().Str("signing_secret")}
	o.Do("PUT "+webhook+"/rules", J{"rules": []J{
		{"id": "first-only", "expr": `.payload.action == "opened"`, "action": J{"queue": "reviews", "once": true}},
		{"id": "when-quiet", "expr": `.payload.action == "synchronize"`, "action": J{"queue": "reviews", "debounce": "1h", "priority": "high"}},
	}}).OK()
	generic := site.Do("POST /webhooks", J{"source_type": "generic", "target_queue": "inbox", "expect_every": "30d"}).OK()
	k.SecretPath = strings.TrimPrefix(generic.Str("ingest_url"), o.URL)
	o.Do("PATCH /webhooks/"+generic.Str("id"), J{"targets": []string{second.Slug}}).OK()
	guarded := site.Do("POST /webhooks", J{"source_type": "github", "target_queue": "inbox", "trusted_actors": J{"logins": []string{"trusted-account"}}}).OK()

	stream := site.Listen(0)
	body := []byte(`{"action":"opened","number":1,"pull_request":{"number":1,"title":"Ünïcode ✓","user":{"login":"other-account"}},"repository":{"full_name":"example/api"},"sender":{"login":"other-account"}}`)
	for _, w := range []testbed.Answer{github, guarded} {
		testbed.Send(t, http.MethodPost, w.Str("ingest_url"), body, testbed.GitHub(w.Str("signing_secret"), "pull_request", body)...).OK()
	}
	testbed.Send(t, http.MethodPost, github.Str("ingest_url"), body, testbed.GitHub("wrong", "pull_request", body)...).Refused("unauthorized")
	pushed := bytes.Replace(body, []byte(`"opened","number":1,"pull_request":{`), []byte(`"synchronize","number":1,"pull_request":{"updated_at":"2021-03-22T07:00:00Z",`), 1)
	testbed.Send(t, http.MethodPost, github.Str("ingest_url"), pushed, testbed.GitHub(github.Str("signing_secret"), "pull_request", pushed)...).Has(J{"todos.#": 1})
	testbed.Send(t, http.MethodPost, o.URL+k.SecretPath, "").OK()
	k.LargeTodo = testbed.Send(t, http.MethodPost, o.URL+k.SecretPath, largePayload).OK().Str("todos.0.id")
	site.Jump(5 * time.Second)

	for verb, more := range map[string]J{"complete": {"result": J{"ok": true}}, "fail": {}, "heartbeat": {}} {
		more["id"] = e.Push(J{"queue": "inbox", "title": fmt.Sprint("to ", verb), "payload": J{"n": 1}})
		more["lease_token"] = site.Agent.Call("claim", J{"id": more["id"]}).OK().Str("lease_token")
		site.Agent.Call("write_log", J{"id": more["id"], "lease_token": more["lease_token"], "data": []byte("working ✓\n"), "last": verb != "heartbeat"}).OK()
		more["usage"] = J{"cost_usd": 0.25, "input_tokens": 1200, "output_tokens": 300}
		site.Agent.Call(verb, more).OK()
	}
	site.Do("POST /schedules", J{"name": "nightly", "schedule": "TZ=UTC 1 8 * * *", "title": "Update dependencies", "payload": J{"n": 1}}).OK()
	site.Jump(time.Minute, time.Second, time.Second)
	canceled := e.Push(J{"queue": "inbox", "subject": "release"})
	site.Agent.Call("claim", J{"id": canceled}).OK()
	e.Push(J{"queue": "inbox", "subject": "release"})
	o.Do("POST /todos/"+canceled+"/cancel", nil).OK()
	spender := o.Vend(J{"name": "spender", "max_cost_per_day": 1})
	spent := spender.Push()
	o.Do("POST /todos/"+spent+"/claim", nil).OK()
	o.Do("POST /todos/"+spent+"/complete", J{"usage": J{"cost_usd": 1.5}}).OK()
	reviewer := o.Vend(J{"name": "reviewer"})
	reviewed := "/todos/" + pulls.Link(bed, reviewer, "acme/api").Deliver("pull_request", testbed.Opened()).Str("todos.0.id")
	o.Do("GET "+reviewed+"/diff", nil).OK()
	o.Do("POST "+reviewed+"/reply", J{"lease_token": o.Do("POST "+reviewed+"/claim", nil).OK().Str("lease_token"), "body": "Fine."}).OK()
	o.Do("POST "+reviewed+"/complete", nil).OK()
	o.Do("POST /apply", J{"file": "endpoints: {applied: {}}", "receipt": "unconfirmed"}).Has(J{"outcome": "applied"})
	stream.Close()
	o.SignInLink()
	// Only a server that is behind with its rules has such a row. This one's event has been pruned.
	program.Must(bed.DB.Exec(t.Context(), `INSERT INTO unjudged SELECT 'ev_pruned', MIN(id) FROM owners`))
	checkFilled(t, at)
	k.At = bed.Clock.Now()
	keep(append(program.Must(json.MarshalIndent(k, "", "  ")), '\n'))
}
