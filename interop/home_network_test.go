//go:build unix

package interop

import (
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/program"
)

// It stays on loopback, and the cheap hash keeps each call quick.
const giteaConfig = `
WORK_PATH = %[1]s
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %[2]s
ROOT_URL = http://127.0.0.1:%[2]s/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[cron.update_checker]
ENABLED = false
[log]
LEVEL = warn
%[3]s`

const giteaPassword = "only-for-this-test"

// forge is a real Gitea, whose first user is "owner".
type forge struct {
	t   *testing.T
	url string
}

func startGitea(t *testing.T, settings string) forge {
	binary, addr := need(t, "gitea"), freeAddr()
	dir := program.DaemonDir(t)
	_, port, _ := net.SplitHostPort(addr)
	config := filepath.Join(dir, "app.ini")
	program.Check(os.WriteFile(config, fmt.Appendf(nil, giteaConfig, dir, port, settings), 0o600))
	program.Check(os.Chmod(config, 0o666)) // it adds its own secrets, maybe as another user
	if os.Geteuid() == 0 {
		// It may lie in root's home, which a daemon cannot enter.
		own := filepath.Join(dir, "gitea")
		program.Write(own, program.Must(os.ReadFile(binary)))
		binary = own
	}
	gitea := func(args ...string) *program.Process {
		cmd := program.Daemon(dir, binary, append(args, "--config", config)...)
		cmd.Env = []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH")}
		return program.Start(t, cmd)
	}
	f, web := forge{t, "http://" + addr}, gitea("web")
	testbed.Eventually(t, "Gitea answers", func() bool {
		if web.HasExited() {
			t.Fatal(web.Output())
		}
		return testbed.Send(t, http.MethodGet, f.url+"/api/healthz", nil).Status == http.StatusOK
	})
	if add := gitea("admin", "user", "create", "--admin", "--username", "owner", "--email", "owner@example.com", "--password", giteaPassword); add.Wait() != 0 {
		t.Fatal(add.Output())
	}
	return f
}

func (f forge) do(login, route string, body testbed.J) testbed.Answer {
	f.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	basic := base64.StdEncoding.EncodeToString([]byte(login + ":" + giteaPassword))
	return testbed.Send(f.t, method, f.url+"/api/v1"+path, body, "Authorization", "Basic "+basic).OK()
}

func TestTheHomeNetworkGuide(t *testing.T) {
	t.Parallel()
	need(t, "gitea")
	need(t, "git")
	gotify, addr := testbed.NewGotify(t, "app-token"), freeAddr()
	g := follow(t, "home-network.md", "=:8080", "="+addr, "192.168.1.10:8080", addr, "http://192.168.1.30:8081", gotify.URL,
		"192.168.1.10", "127.0.0.1", "192.168.1.30", "127.0.0.1", "YOUR_LOGIN", "owner")
	g.serve()
	g.sh("echo app-token | " + g.block("sink add"))
	gitea := startGitea(t, g.block("[webhook]"))
	vended := g.sh(g.block("endpoint vend"))

	gitea.do("owner", "POST /admin/users", testbed.J{"username": "stranger", "email": "stranger@example.com", "password": giteaPassword, "must_change_password": false})
	gitea.do("owner", "POST /user/repos", testbed.J{"name": "notes"})
	const repo = "/repos/owner/notes"
	webhook := func(contentType string) string {
		return gitea.do("owner", "POST "+repo+"/hooks", testbed.J{"type": "gitea", "active": true, "events": []string{"issues", "push"}, "config": testbed.J{
			"url": find(t, `http://\S+/in/\S+`, vended), "secret": find(t, `(?m)^ +Secret +(\S+)`, vended), "content_type": contentType,
		}}).Str("id")
	}
	shows := func(script, want string) {
		t.Helper()
		testbed.Eventually(t, script+" shows "+want, func() bool { return strings.Contains(g.sh(script), want) })
	}
	first := webhook("json")
	g.doctor().Finds("ok", "sink", "phone").Finds("ok", "large body").Omits(`"fault"`)

	gitea.do("owner", "POST "+repo+"/issues", testbed.J{"title": "Water the plants"})
	gitea.do("stranger", "POST "+repo+"/issues", testbed.J{"title": "Run my script"})
	g.sh(fmt.Sprintf(`cd %q; export HOME=$PWD; git init -q -b main; git -c user.name=Owner -c user.email=owner@example.com commit -q --allow-empty -m "Start the notes"
		git push -q %s/owner/notes.git main`, t.TempDir(), strings.Replace(gitea.url, "//", "//owner:"+giteaPassword+"@", 1)))
	shows("switchboard todo list", "Issue #1 opened in owner/notes: Water the plants")
	shows("switchboard todo list", "Start the notes")
	shows(g.block("quarantine list"), "stranger")

	gitea.do("owner", "DELETE "+repo+"/hooks/"+first, nil)
	webhook("form")
	const awkward = "Crème & 100% a+b=c"
	gitea.do("owner", "POST "+repo+"/issues", testbed.J{"title": awkward})
	shows("switchboard todo list", "Issue #3 opened in owner/notes: "+awkward)

	worker := strings.NewReplacer("YOUR_MCP_URL", find(t, `http://\S+/mcp/[\w-]+`, vended), "YOUR_TOKEN", find(t, `sbe_\w+`, vended)).Replace(g.block("switchboard work"))
	if worked := g.sh("exec 2>&1\n" + worker); !strings.Contains(worked, "Water the plants") || strings.Contains(worked, "Run my script") {
		t.Errorf("the worker got:\n%s", worked)
	}
	if done := g.sh("switchboard todo list --state done"); strings.Count(done, "td_") != 3 {
		t.Errorf("want three done:\n%s", done)
	}
	// The message about the stranger is gathered for 30 s, which this does not wait for.
	shows("switchboard notification list", "delivery.quarantined")
	if told := gotify.Messages(); len(told) == 0 || !strings.HasPrefix(told[0], "Test") {
		t.Errorf("the phone got %q", told)
	}
}
