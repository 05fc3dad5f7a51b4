package samples_test

import (
	"encoding/json"
	"flag"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
	"github.com/switchboard/switchboard/test/testbed/program"
)

var release = flag.String("release", "", "write the busy sample with this `binary`, which has format 1")

func TestMakeTheBusySample(t *testing.T) {
	if *release == "" {
		t.Skip("see testdata/README.md")
	}
	made := map[string][]byte{}
	for _, at := range []dbtest.Location{dbtest.SQLite(t), dbtest.Postgres(t)} {
		b := busy{known: known{Key: secret.NewKey()}, Todos: map[string]string{}, Leases: map[string]string{}}
		released := func(args ...string) *exec.Cmd {
			cmd := exec.Command(*release, args...)
			cmd.Env = []string{"HOME=" + t.TempDir(), "SWITCHBOARD_ADDR=127.0.0.1:0", "SWITCHBOARD_DATA_DIR=" + at.Dir,
				"SWITCHBOARD_DATABASE_URL=" + at.URL, "SWITCHBOARD_SECRET_ENCRYPTION_KEY=" + b.Key}
			return cmd
		}
		server := program.Start(t, released("serve"))
		b.owner = testbed.Owner{T: t, URL: server.Ready()}
		b.APIKey = gjson.GetBytes(program.Must(released("admin", "user", "add", "sample", "--json").Output()), "api_key").Str
		b.owner.Key = b.APIKey
		fillBusy(&b)
		b.At = time.Now().UTC()
		server.Signal(os.Interrupt)
		server.Wait()

		made[kindOf(at)+".json"] = append(program.Must(json.MarshalIndent(b, "", "  ")), '\n')
		if at.URL == "" {
			made["sqlite.backup"] = program.Must(released("admin", "backup", "-").Output())
		}
		name, content := pack(t, at)
		made[name] = content
	}
	program.Check(os.MkdirAll(busyFolder, 0o755))
	for name, content := range made {
		program.Check(os.WriteFile(filepath.Join(busyFolder, name), content, 0o644))
	}
}

func fillBusy(b *busy) {
	o := b.owner
	e := o.Vend(J{"queues": []string{"inbox", "reviews"}, "max_attempts": 1})
	b.Slug = e.Slug
	webhook := func(fields J) (made testbed.Answer, path string) {
		made = o.Do("POST /endpoints/"+e.Slug+"/webhooks", testbed.With(J{"target_queue": "inbox"}, fields)).OK()
		return made, program.Must(url.Parse(made.Str("ingest_url"))).Path
	}
	github, path := webhook(J{"source_type": "github", "trusted_actors": J{"allow_all": true}})
	b.SignedPath, b.SigningSecrets = path, []string{github.Str("signing_secret")}
	o.Do("PUT /webhooks/"+github.Str("id")+"/rules", J{"rules": []J{{"expr": `.payload.action == "labeled"`, "action": J{"queue": "reviews"}}}}).OK()
	_, b.SecretPath = webhook(J{"source_type": "generic"})
	_, b.OtherSecretPath = webhook(J{"source_type": "generic"})

	for i, names := range [][]string{
		{"running 1", "running 2", "after both"},
		{"inbox 1", "inbox 2"},
		{"before the retry", "retrying", "behind the retry"},
		{"passed over", "out of turn"},
		{"done", "canceled", "dead", "after the finished"},
		{"lapsing 1", "lapsing 2"},
	} {
		for _, name := range names {
			b.pull(name, i+1, "edited")
		}
	}
	b.pull("reviews 1", 2, "labeled")
	b.pull("reviews 2", 2, "labeled")
	b.pull("in another queue", 4, "labeled")
	b.alert("private 1", b.SecretPath)
	b.alert("other webhook", b.OtherSecretPath)
	b.alert("private 2", b.SecretPath)
	b.Todos["no subject 1"], b.Todos["no subject 2"] = e.Push(), e.Push()

	b.run("done")
	b.do("cancel", "canceled", nil).OK()
	b.claim("dead")
	b.end("fail", "dead")
	o.Do("PATCH /endpoints/"+e.Slug, J{"max_attempts": 5}).OK()
	for _, name := range []string{"running 1", "running 2", "out of turn", "lapsing 1", "lapsing 2", "retrying"} {
		b.claim(name)
	}
	b.end("fail", "retrying")
}
