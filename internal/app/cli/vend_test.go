package cli

import (
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
)

func deliver(t *testing.T, url, secret string) testbed.Answer {
	body := []byte(`{"sender":{"login":"octocat"}}`)
	return testbed.Send(t, http.MethodPost, url, body, testbed.GitHub(secret, "push", body)...)
}

func TestWhatVendPrintsWorksAsPasted(t *testing.T) {
	sh, server := local(t)
	receiver := testbed.NewReceiver(t)
	out := sh.run("endpoint vend reviewer --source github --trust octocat --queue reviews --queue inbox --ttl 7d --hook", receiver.URL).
		prints("Content type  application/json", "Expires").stdout
	find := func(pattern string) string { return regexp.MustCompile(pattern).FindStringSubmatch(out)[1] }

	deliver(t, find(`Payload URL +(\S+)`), find(`Secret +(\S+)`)).Has(testbed.J{"todos.0.queue": "reviews"})
	equal(t, receiver.Nth(1).SignedWith(find(`(whsec_\S+)`)), true)
	agent := testbed.Endpoint{Owner: testbed.Owner{T: t, URL: server.LocalURL}, Slug: find(`"url": ".*/mcp/(.*)"`), Token: find(`"Bearer (.*)"`)}
	agent.Connect().Call("claim_next", nil).Has(testbed.J{"todo.kind": "push"})
}

func TestVendEndsWithCommandsThatAShellReadsAsMeant(t *testing.T) {
	if _, err := exec.LookPath("bash"); err != nil {
		dbtest.Lacks(t, "bash")
	}
	var (
		s screen
		v vendResult
	)
	v.Slug, v.Presence = "night-1", "out"
	const folder = `it's  "$HOME" \`
	drawFirstRun(&s, v, "words", folder)
	_, commands, _ := strings.Cut(s.buf.String(), "\n")
	out, err := exec.Command("bash", "-euc", `words() { printf '%s|' "$@"; }`+"\n"+commands).CombinedOutput()
	equal(t, err, nil)
	equal(t, string(out), "todo|add|Hello, agent|--endpoint|night-1|--data-dir|"+folder+"|"+
		"work|--endpoint|night-1|--data-dir|"+folder+"|--ignore-presence|--|cat|")
}

func TestVendEnvSurvivesAShell(t *testing.T) {
	if _, err := exec.LookPath("bash"); err != nil {
		dbtest.Lacks(t, "bash")
	}
	sh, _ := local(t)
	afterEval := func(exports, names string) string {
		out, err := exec.Command("bash", "-euc", "SWITCHBOARD_HOOK_SECRET=stale\n"+exports+"printenv "+names).CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return string(out)
	}
	exports := sh.run("endpoint vend x --source github --trust-all --env").prints().stdout
	url, secret, _ := strings.Cut(afterEval(exports, "SWITCHBOARD_INGEST_URL SWITCHBOARD_WEBHOOK_SECRET"), "\n")
	deliver(t, url, strings.TrimSpace(secret)).OK()
	equal(t, afterEval(exports, "SWITCHBOARD_HOOK_SECRET"), "\n")

	// A new token leaves the endpoint's other variables as they are.
	rotated := exports + sh.run("endpoint rotate-token x --env").prints().stdout
	const kept = "SWITCHBOARD_MCP_URL SWITCHBOARD_INGEST_URL SWITCHBOARD_WEBHOOK_SECRET"
	equal(t, afterEval(rotated, kept), afterEval(exports, kept))
	if token := afterEval(rotated, "SWITCHBOARD_TOKEN"); !strings.HasPrefix(token, "sbe_") || strings.Contains(exports, strings.TrimSpace(token)) {
		t.Errorf("the token after a rotation is %q", token)
	}

	var (
		s       screen
		awkward vendResult
	)
	awkward.MCPURL = `it's "$HOME" $(false) \`
	drawExports(&s, awkward)
	equal(t, afterEval(s.buf.String(), "SWITCHBOARD_MCP_URL"), awkward.MCPURL+"\n")
}

func TestARefusedVendLeavesNothingLive(t *testing.T) {
	sh, server := local(t)
	sh.run("endpoint vend x --source github").fails(exitRefused, "--trust LOGIN")
	sh.run("endpoint vend x --source", "").fails(exitRefused, "--source")
	sh.run("endpoint vend x --source generic --hook", server.LocalURL).fails(exitRefused, "leads back", "was revoked")
	sh.run("endpoint vend x --source github --trust-all --secret-file -").fails(exitRefused, "is empty")

	sh.run("endpoint list").prints("No endpoints.")
	sh.run("webhook list --endpoint", sh.json("endpoint list --revoked").Get("endpoints.0.slug").Str).prints("No webhooks.")
}

func TestVendNamesAnEndpointThatItCannotUndo(t *testing.T) {
	sh, server := local(t)
	t.Setenv(keyVariable, server.Owner().Key)
	t.Setenv(urlVariable, proxy(t, server.LocalURL, func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodDelete {
			w.WriteHeader(http.StatusBadGateway)
		}
		return r.Method != http.MethodDelete
	}))
	failed := sh.run("endpoint vend x --hook", server.LocalURL)
	failed.fails(exitRefused, "still live", "endpoint revoke "+sh.json("endpoint show").Get("slug").Str)
}

func TestASendersOwnSecretComesFromAFileOrStandardInput(t *testing.T) {
	sh, _ := local(t)
	first, second := strings.Repeat("a", 32), strings.Repeat("b", 32)
	webhook := sh.with(first + "\n").json("endpoint vend x --source github --trust-all --secret-file -").Get("webhook")
	id, url := webhook.Get("id").Str, webhook.Get("ingest_url").Str
	deliver(t, url, first).OK()

	sh.run("webhook rotate --secret-file", sh.file("\uFEFF"+second+"\r\n"), id).prints().hides(second)
	deliver(t, url, second).OK()

	sh.run("webhook rotate --secret-file", sh.file("# for GitHub\n"+second), id).fails(exitRefused, "several lines").hides(second)
	sh.run("webhook rotate --secret-file", second, id).fails(exitRefused, "a file's name").hides(second)
}

func TestVendOffersNoCatForARealSender(t *testing.T) {
	sh, _ := local(t)
	sh.run("endpoint vend reviewer --source github --trust octocat").prints("-- YOUR_AGENT").hides("-- cat")
	sh.run("endpoint vend demo --source generic").prints("curl ", "-- cat")
}
