package cli

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/program"
)

func tourSetup(sh shell) {
	sh.with(sh.run("export").prints("endpoints:", "agent:").stdout).run("apply - --dry-run").prints("No changes.")
	sh.with("endpoints: {second: {}}").run("apply -").prints("+ create endpoint second", "sbe_", "Kept", "endpoint agent")
	sh.run("endpoint revoke second").prints()
}

const oneEndpoint = `endpoints:
  Review Bot:
    webhooks:
      api:
        source_type: gitea # ours
        signing_secret: {file: secret.txt}
        trusted_actors: &us {logins: [octocat]}
      docs: {source_type: github, trusted_actors: *us}
      alerts: {source_type: generic}
`

func (sh shell) setup(text string) (file, folder string) {
	file = sh.file(text)
	program.Check(os.WriteFile(filepath.Join(filepath.Dir(file), "secret.txt"), []byte("\uFEFFa-secret-of-my-very-own\r\n"), 0o600))
	return file, filepath.Dir(file)
}

func TestApplyWritesSecretsForAWorker(t *testing.T) {
	sh, _ := local(t)
	file, folder := sh.setup(oneEndpoint)
	out := filepath.Join(folder, "agent.env")
	sh.run("apply --secrets-out", filepath.Join(folder, "no", "such"), file).fails(exitRefused, "--secrets-out")
	sh.run("apply --secrets-out", file, file).fails(exitRefused, "the set-up itself")
	sh.run("apply --dry-run", file).prints("the file secret.txt goes to this server alone", "4 to create").hides("my-very-own")
	made := sh.run("apply --secrets-out", out, file).prints("Created 4", out)
	written := program.Read(out)
	for _, line := range regexp.MustCompile(`(?m)^(SWITCHBOARD_(?:MCP_URL|TOKEN|WEBHOOK_SECRET|INGEST_URL_REVIEW_BOT_ALERTS))=(.+)$`).FindAllStringSubmatch(written, -1) {
		if t.Setenv(line[1], line[2]); line[1] != "SWITCHBOARD_MCP_URL" {
			made.hides(line[2])
		}
	}
	if runtime.GOOS != "windows" {
		equal(t, program.Must(os.Stat(out)).Mode().Perm(), 0o600)
	}
	testbed.Send(t, http.MethodPost, os.Getenv("SWITCHBOARD_INGEST_URL_REVIEW_BOT_ALERTS"), "{}").OK()
	testbed.Send(t, http.MethodPost, os.Getenv("SWITCHBOARD_MCP_URL"), `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"list_todos"}}`,
		"Authorization", "Bearer "+os.Getenv("SWITCHBOARD_TOKEN"), "Accept", "application/json, text/event-stream").Has(testbed.J{"result.structuredContent.todos.#": 1})

	saved, _ := sh.setup("\uFEFF" + strings.ReplaceAll(oneEndpoint, "\n", "\r\n"))
	equal(t, sh.json("apply --secrets-out", out, saved).Get("changes").Raw, "[]")
	equal(t, program.Read(out), written)

	sh.with("endpoints: {a: {}, b: {}}").run("apply - --secrets-out", filepath.Join(folder, "{endpoint}.env")).prints("b.env").hides("sbe_")
	equal(t, strings.Count(program.Read(filepath.Join(folder, "b.env")), "\nSWITCHBOARD_TOKEN=sbe_"), 1)
}

func TestApplyGivesNoTwoSecretsOneVariable(t *testing.T) {
	sh, _ := local(t)
	folder := t.TempDir()
	for file, out := range map[string]string{
		"endpoints: {a-b: {}, a_b: {}}": "all.env",
		"endpoints: {审查: {}, 修复: {}}":   "all.env",
		"endpoints: {a b: {}, a-b: {}}": "{endpoint}.env",
		"endpoints: {a: {webhooks: {b-c: {source_type: generic}}}, a-b: {webhooks: {c: {source_type: generic}}}}": "all.env",
	} {
		sh.with(file).run("apply - --secrets-out", filepath.Join(folder, out)).fails(exitRefused, "would share their variables")
	}
	sh.run("endpoint list").prints("No endpoints.")
	sh.with("endpoints: {审查: {}, 修复: {}}").run("apply - --secrets-out", filepath.Join(folder, "{endpoint}.env")).prints("修复.env")
}

func TestApplyReadsNoFileOutsideItsFolder(t *testing.T) {
	sh, _ := local(t)
	outside := sh.file("not-for-the-server-to-have")
	for name, cause := range map[string]string{outside: "must be beneath", "../file": "must be beneath", "link": "can't be read", "none": "can't be read"} {
		file, folder := sh.setup(strings.Replace(oneEndpoint, "secret.txt", "'"+name+"'", 1) + "    shift: never\n")
		_ = os.Symlink(outside, filepath.Join(folder, "link")) // where that is not allowed, the link is missing
		sh.run("apply", file).fails(exitRefused, "nothing has changed", "line 6: the file", cause, "line 10: endpoint Review Bot: shift")
	}
	sh.run("endpoint list").prints("No endpoints.")
}

func TestApplyMintsAgainWhenItsAnswerWasLost(t *testing.T) {
	sh, server := local(t)
	owner := server.Owner()
	var lost atomic.Bool
	t.Setenv(keyVariable, owner.Key)
	t.Setenv(urlVariable, proxy(t, owner.URL, func(w http.ResponseWriter, r *http.Request) bool {
		if lost.Swap(true) {
			return true
		}
		owner.Do("POST /apply", program.Must(io.ReadAll(r.Body))).OK()
		w.WriteHeader(http.StatusBadGateway)
		return false
	}))
	sh = sh.with("endpoints: {agent: {}}")
	sh.run("apply -").fails(exitRefused, "502")
	sh.run("apply -").prints("cut short", "sbe_")
	sh.run("apply -").prints("No changes.").hides("sbe_")
}

func TestApplySaysThatAnotherRunReplacedItsSecrets(t *testing.T) {
	sh, server := local(t)
	owner := server.Owner()
	const file = "endpoints: {agent: {}}"
	t.Setenv(keyVariable, owner.Key)
	t.Setenv(urlVariable, proxy(t, owner.URL, func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodDelete {
			owner.Do("POST /apply", testbed.J{"file": file, "receipt": "other"}).OK()
		}
		return true
	}))
	first := sh.with(file).run("apply -")
	first.check(exitRefused, first.stderr, []string{"has replaced 1 of these 1"})
}
