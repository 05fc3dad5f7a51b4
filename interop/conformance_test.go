package interop

import (
	"context"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
)

// Why a scenario does not apply, as the words that it must stop with. So one
// that stops for any other reason, or begins to apply, fails the test.
const (
	applies      = ""
	needsFixture = `(?i)tool '(test_\w+|json_schema_2020_12_tool)' not found`
	notOffered   = `-32601: (logging|completions|resources|prompts) not supported`
	needsSession = `provides session ID`
)

var scenarios = map[string][]string{
	applies: {"server-initialize", "ping", "tools-list", "dns-rebinding-protection"},
	needsFixture: {
		"tools-call-simple-text", "tools-call-image", "tools-call-audio", "tools-call-embedded-resource", "tools-call-mixed-content",
		"tools-call-error", "tools-call-with-progress", "tools-call-sampling", "tools-call-elicitation",
		"json-schema-2020-12", "elicitation-sep1034-defaults", "elicitation-sep1330-enums",
	},
	notOffered: {
		"logging-set-level", "tools-call-with-logging", "completion-complete",
		"resources-list", "resources-read-text", "resources-read-binary", "resources-templates-read", "resources-subscribe", "resources-unsubscribe",
		"prompts-list", "prompts-get-simple", "prompts-get-with-args", "prompts-get-embedded-resource", "prompts-get-with-image",
	},
	needsSession: {"server-sse-polling", "server-sse-multiple-streams"},
}

func TestTheConformanceSuite(t *testing.T) {
	t.Parallel()
	results := runConformance(t)
	for reason, names := range scenarios {
		for _, name := range names {
			checks := results[name]
			delete(results, name)
			others := checks.Get(`#(status!="INFO")#|#(status!="SUCCESS")#`).Array()
			if reason == applies && (len(others) > 0 || !checks.Get(`#(status=="SUCCESS")`).Exists()) || reason != applies && len(others) == 0 {
				t.Errorf("%s: %s", name, checks)
			}
			for _, check := range others {
				if !regexp.MustCompile(reason).MatchString(check.Get("errorMessage").Str + " " + check.Get("description").Str) {
					t.Errorf("%s: %s", name, check)
				}
			}
		}
	}
	for name := range results {
		t.Errorf("%s is not accounted for", name)
	}
}

// runConformance returns each scenario's checks, for an endpoint with every verb.
func runConformance(t *testing.T) map[string]gjson.Result {
	suite, node := filepath.Join(npmDir(t), "node_modules/@modelcontextprotocol/conformance/dist/index.js"), need(t, "node")
	if exec.Command(node, "--eval", "process.exit(parseInt(process.versions.node) < 22 ? 1 : 0)").Run() != nil {
		dbtest.Lacks(t, "Node 22")
	}
	e := testbed.New(t, dbtest.SQLite(t)).Start().Owner().
		Vend(testbed.J{"verbs": []string{"work", "webhooks", "rules", "hooks", "notifications", "connections"}})
	// The suite cannot send a token.
	target, _ := url.Parse(e.Owner.URL)
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.Out.Host = r.In.Host
		r.Out.Header.Set("Authorization", "Bearer "+e.Token)
	}})
	defer proxy.Close()

	ctx, cancel := context.WithTimeout(t.Context(), 3*testbed.Patience)
	defer cancel()
	dir := t.TempDir()
	cmd := exec.CommandContext(ctx, node, suite, "server", "--url", proxy.URL+"/mcp/"+e.Slug, "--suite", "all", "--output-dir", dir)
	cmd.Env = []string{} // no proxy
	// Its exit code counts the scenarios that do not apply.
	if out, err := cmd.CombinedOutput(); !strings.Contains(string(out), "SUMMARY") {
		t.Fatalf("%v: %s", err, out)
	}
	results := map[string]gjson.Result{}
	files, _ := filepath.Glob(filepath.Join(dir, "*", "checks.json"))
	for _, file := range files {
		checks, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		results[resultFolder.ReplaceAllString(filepath.Base(filepath.Dir(file)), "$1")] = gjson.ParseBytes(checks)
	}
	return results
}

var resultFolder = regexp.MustCompile(`^server-(.+)-\d{4}-\d\d-\d\dT.*`)
