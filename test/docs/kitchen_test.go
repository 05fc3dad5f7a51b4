//go:build unix

package docs

import (
	"net/http"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
	"github.com/switchboard/switchboard/test/testbed/program"
)

// typedSecret is in each variable and file that a set-up names.
const typedSecret = "whsec_0123456789abcdef0123456789abcdef"

// kitchen is a server on which one file has been applied.
type kitchen struct {
	testbed.Owner
	bed     *testbed.Bed
	phone   *testbed.Receiver
	forge   *testbed.GitHubHooks
	webhook gjson.Result
	// agent is the endpoint that the file names first.
	agent testbed.Endpoint
	env   []string
	dir   string
	// later is the recipe's commands, if it has any.
	later string
}

// cook applies a file with the switchboard in the folder bin. Each address in it becomes a stand-in's.
func cook(t *testing.T, bin, file string) kitchen {
	k := kitchen{bed: testbed.New(t, dbtest.SQLite(t)), phone: testbed.NewReceiver(t)}
	k.forge = testbed.NewGitHubHooks(k.bed, typedSecret)
	k.Owner = k.bed.Start().Owner()
	k.phone.Status(http.StatusOK)
	k.dir = t.TempDir()
	file = strings.ReplaceAll(regexp.MustCompile(`https://\w+\.example\.com`).ReplaceAllString(file, k.phone.URL), "https://github.com", k.forge.URL)
	if strings.Contains(file, "https://") {
		t.Fatalf("this would leave loopback: %s", file)
	}
	k.save("switchboard.yaml", file)
	k.save("webhook-secret.txt", typedSecret)
	k.env = []string{"SWITCHBOARD_URL=" + k.URL, "SWITCHBOARD_API_KEY=" + k.Key, "PATH=" + bin + ":" + os.Getenv("PATH"), "DIR=" + k.dir}
	for _, name := range regexp.MustCompile(`env: (\w+)`).FindAllStringSubmatch(file, -1) {
		k.env = append(k.env, name[1]+"="+typedSecret)
	}
	shown := gjson.Get(k.run("switchboard apply switchboard.yaml"), "shown")
	k.webhook = shown.Get(`#(kind=="webhook")`)
	agent := shown.Get(`#(kind=="endpoint")`)
	k.agent = testbed.Endpoint{Owner: k.Owner, Slug: path.Base(agent.Get("mcp_url").Str), Token: agent.Get("token").Str}
	return k
}

func (k *kitchen) save(name, text string) {
	program.Check(os.WriteFile(filepath.Join(k.dir, name), []byte(text), 0o600))
}

// run returns the last command's answer.
func (k *kitchen) run(script string) (out string) {
	for command := range strings.Lines(strings.ReplaceAll(script, "\\\n", "")) {
		command = strings.ReplaceAll(strings.TrimSpace(command), "wh_…", k.webhook.Get("id").Str)
		if strings.Contains(command, "https://") {
			k.T.Fatalf("this would leave loopback: %s", command)
		}
		out = start(k.bed.T, k.env, "bash", "-c", `cd "$DIR" && `+command+" --json").finish()
		if gjson.Get(out, "ingest_url").Exists() {
			k.webhook = gjson.Parse(out)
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
