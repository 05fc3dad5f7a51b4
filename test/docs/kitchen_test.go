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
	// agent is the endpoint that the recipe vended last.
	agent testbed.Endpoint
	env   []string
	// later is the recipe's second block of commands, if it has one.
	later string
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
	k.env = []string{"SWITCHBOARD_URL=" + k.URL, "SWITCHBOARD_API_KEY=" + k.Key, "PATH=" + bin + ":" + os.Getenv("PATH"), "DIR=" + dir}
	scripts := blocks(t, recipe, "sh", strings.Count(recipe, "```sh"))
	k.later = strings.Join(scripts[1:], "")
	k.run(scripts[0])
	return k
}

// run returns the last command's answer.
func (k *kitchen) run(script string) (out string) {
	for command := range strings.Lines(strings.ReplaceAll(script, "\\\n", "")) {
		command = strings.NewReplacer("wh_…", k.webhook.Get("id").Str, "https://gotify.example.com", k.phone.URL, "\n", "").Replace(command)
		if strings.Contains(command, "https://") {
			k.T.Fatalf("this would leave loopback: %s", command)
		}
		out = start(k.bed.T, k.env, "bash", "-c", `cd "$DIR" && `+command+" --json <<< "+typedSecret).finish()
		if made := gjson.Get(out, "webhook"); made.Exists() {
			k.webhook = made
		} else if gjson.Get(out, "ingest_url").Exists() {
			k.webhook = gjson.Parse(out)
		}
		if token := gjson.Get(out, "token"); token.Exists() {
			k.agent = testbed.Endpoint{Owner: k.Owner, Slug: gjson.Get(out, "slug").Str, Token: token.Str}
		}
	}
	return out
}

// claim and finish act for the agent.
func (k kitchen) claim(id string) (token string) {
	return k.Do("POST /todos/"+id+"/claim", nil).OK().Str("lease_token")
}

func (k kitchen) finish(id string) {
	k.claim(id)
	k.Do("POST /todos/"+id+"/complete", nil).OK()
}

// pending checks which todos can be claimed, newest first.
func (k kitchen) pending(ids ...string) {
	k.T.Helper()
	k.Do("GET /todos?state=pending", nil).Has(testbed.J{"todos.#.id": append([]string{}, ids...)})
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
