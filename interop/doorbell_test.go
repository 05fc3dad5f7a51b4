package interop

import (
	_ "embed"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	keys "github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
)

//go:embed agent.mjs
var agentScript string

func TestADoorbellCrossesReplicasAndNginx(t *testing.T) {
	t.Parallel()
	in := install(t, dbtest.Postgres(t))
	_, taker := in.serve("127.0.0.1:0")
	_, ringer := in.serve("127.0.0.1:0")
	e, ingest := in.vend(taker)
	agent := startAgent(t, startNginx(t, ringer), e)
	workOff(agent, deliver(t, ingest)) // which may be rung because the stream has just opened
	if reason := workOff(agent, deliver(t, ingest)); reason != "ready" {
		t.Errorf("rung for the reason %s", reason)
	}
}

func TestDoorbellsComeOverStdioThroughARestart(t *testing.T) {
	t.Parallel()
	in := install(t, dbtest.SQLite(t))
	server, url := in.serve("127.0.0.1:0")
	e, ingest := in.vend(url)
	agent := startAgent(t, url, e, "CHANNEL_PROGRAM="+in.program)
	workOff(agent, deliver(t, ingest))
	server.kill()
	agent.await("no doorbells for now")
	in.serve(strings.TrimPrefix(url, "http://"))
	workOff(agent, deliver(t, ingest))
	if reason := workOff(agent, deliver(t, ingest)); reason != "ready" {
		t.Errorf("rung for the reason %s", reason)
	}
}

// installation is the built program and one database.
type installation struct {
	t       *testing.T
	program string
	env     []string
}

func install(t *testing.T, at dbtest.Location) installation {
	npmDir(t) // skip before the build
	return installation{t, build(t), []string{
		"SWITCHBOARD_DATA_DIR=" + at.Dir, "SWITCHBOARD_DATABASE_URL=" + at.URL, "SWITCHBOARD_SECRET_ENCRYPTION_KEY=" + keys.NewKey(),
	}}
}

func (in installation) serve(addr string) (_ *process, url string) {
	server := start(in.t, exec.Command(in.program, "serve", "--addr", addr), in.env...)
	return server, server.await(`switchboard is ready.* url=(\S+)`)
}

func (in installation) vend(url string) (_ testbed.Endpoint, ingestURL string) {
	key := start(in.t, exec.Command(in.program, "admin", "user", "add", "tester", "--json"), in.env...).await(`"api_key": ?"(.+?)"`)
	e := testbed.Owner{T: in.t, URL: url, Key: key}.Vend()
	return e, e.Owner.Do("POST /endpoints/"+e.Slug+"/webhooks", testbed.J{"source_type": "generic"}).OK().Str("ingest_url")
}

func deliver(t *testing.T, ingestURL string) (todoID string) {
	return testbed.Send(t, http.MethodPost, ingestURL, `{"n":1}`).OK().Str("todos.0.id")
}

func startAgent(t *testing.T, url string, e testbed.Endpoint, env ...string) *process {
	node := exec.Command(need(t, "node"), "--input-type=module", "--eval", agentScript)
	node.Dir = npmDir(t)
	agent := start(t, node, append(env, "SWITCHBOARD_MCP_URL="+url+"/mcp/"+e.Slug, "SWITCHBOARD_TOKEN="+e.Token)...)
	hello := gjson.Parse(agent.await(`^\{.*`))
	if hello.Get("capabilities.experimental.claude/channel").Raw != "{}" || !hello.Get(`tools.#(=="ack_doorbell")`).Exists() {
		t.Fatalf("the agent says %s", hello)
	}
	return agent
}

// workOff waits for the agent to finish a todo, and returns why it was rung.
func workOff(agent *process, todoID string) (reason string) {
	agent.t.Helper()
	did := gjson.Parse(agent.await(`^\{.*`))
	if did.Get("meta.todo_id").Str != todoID || did.Get("payload.n").Int() != 1 || did.Get("state").Str != "done" {
		agent.t.Fatalf("for %s the agent says %s", todoID, did)
	}
	return did.Get("meta.reason").Str
}
