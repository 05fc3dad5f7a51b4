//go:build unix

package docs

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
)

// typedSecret answers any command that asks for one.
const typedSecret = "whsec_0123456789abcdef0123456789abcdef"

// kitchen is a server on which one recipe's commands have been run.
type kitchen struct {
	testbed.Owner
	bed     *testbed.Bed
	phone   *testbed.Receiver
	webhook gjson.Result
}

// cook runs a recipe with the switchboard in the folder bin.
func cook(t *testing.T, bin, recipe string) kitchen {
	k := kitchen{bed: testbed.New(t, dbtest.SQLite(t)), phone: testbed.NewReceiver(t)}
	k.Owner = k.bed.Start().Owner()
	k.phone.Status(http.StatusOK)
	dir := t.TempDir()
	if strings.Contains(recipe, "```yaml") {
		if err := os.WriteFile(filepath.Join(dir, "rules.yaml"), []byte(blocks(t, recipe, "yaml", 1)[0]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	env := []string{"SWITCHBOARD_URL=" + k.URL, "SWITCHBOARD_API_KEY=" + k.Key, "PATH=" + bin + ":" + os.Getenv("PATH"), "DIR=" + dir}
	for command := range strings.Lines(strings.ReplaceAll(blocks(t, recipe, "sh", 1)[0], "\\\n", "")) {
		command = strings.NewReplacer("wh_…", k.webhook.Get("id").Str, "https://gotify.example.com", k.phone.URL, "\n", "").Replace(command)
		if strings.Contains(command, "https://") {
			t.Fatalf("this would leave loopback: %s", command)
		}
		out := start(t, env, "bash", "-c", `cd "$DIR" && `+command+" --json <<< "+typedSecret).finish()
		if made := gjson.Get(out, "webhook"); made.Exists() {
			k.webhook = made
		}
	}
	return k
}

// delivered is the answer to a delivery.
type delivered struct {
	testbed.Answer
	t testing.TB
}

func (k kitchen) send(body []byte, headers ...string) delivered {
	return delivered{testbed.Send(k.T, http.MethodPost, k.webhook.Get("ingest_url").Str, body, headers...).OK(), k.T}
}

// goes checks for one todo in the queue, or for "dropped" or "quarantined". It returns the todo's id.
func (d delivered) goes(where string) string {
	d.t.Helper()
	if where == "dropped" || where == "quarantined" {
		d.Has(testbed.J{"todos.#": 0, where: true})
	} else {
		d.Has(testbed.J{"todos.#": 1, "todos.0.queue": where, "todos.0.created": true})
	}
	return d.Str("todos.0.id")
}

func (k kitchen) todo(id string) testbed.Answer { return k.Do("GET /todos/"+id, nil).OK() }

// release lets the newest delivery out of quarantine.
func (k kitchen) release() testbed.Answer {
	return k.Do("POST /events/"+k.Do("GET /events?disposition=quarantined", nil).Str("events.0.id")+"/release", nil).OK()
}
