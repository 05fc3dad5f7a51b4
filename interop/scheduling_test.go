//go:build unix

package interop

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
	"github.com/switchboard/switchboard/test/testbed/program"
)

// slowRun notes its todo in the file runs, and goes on until the test lets it end or the worker stops it.
const slowRun = `
trap 'echo "stopped $SWITCHBOARD_TODO_ID" >> runs; exit 1' TERM
echo "started $SWITCHBOARD_TODO_ID" >> runs
until [ -e "$SWITCHBOARD_TODO_ID" ]; do sleep 0.05; done
echo "ended $SWITCHBOARD_TODO_ID" >> runs`

// The server's clock is the test's, so that the pushes are quick ones however slow the machine is.
func TestRunsOnARealPullRequest(t *testing.T) {
	t.Parallel()
	need(t, "git")
	gitea := startGitea(t, "[webhook]\nALLOWED_HOST_LIST = loopback")
	binary, bed := build(t), testbed.New(t, dbtest.SQLite(t))
	bed.StartAtRealTime() // Gitea's times must not lie in the future
	owner := bed.Start().Owner()
	reviewer := owner.Vend()
	webhook := reviewer.Connect().Call("create_webhook", testbed.J{"source_type": "gitea", "trusted_actors": testbed.J{"logins": []string{"owner"}}}).OK()
	owner.Do("PUT /webhooks/"+webhook.Str("id")+"/rules", testbed.J{"rules": []testbed.J{
		{"expr": `.payload.action == "closed"`, "action": testbed.J{"drop": true, "cancel": true}},
		{"expr": `.kind == "pull_request"`, "action": testbed.J{"queue": "inbox", "debounce": "30s"}},
	}}).OK()

	const repo = "/repos/owner/api"
	gitea.do("owner", "POST /user/repos", testbed.J{"name": "api", "auto_init": true, "default_branch": "main"})
	clone := guide{t: t, env: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}}
	clone.sh("cd; git clone -q " + strings.Replace(gitea.url, "//", "//owner:"+giteaPassword+"@", 1) + "/owner/api.git; cd api; git checkout -qb fix")
	push := func() (commit string) {
		return strings.TrimSpace(clone.sh(`cd ~/api; echo more >> notes; git add notes
			git -c user.name=Owner -c user.email=owner@example.com commit -qm More; git push -q origin fix; git rev-parse HEAD`))
	}
	push()
	testbed.Eventually(t, "Gitea knows the branch", func() bool { return gitea.do("owner", "GET "+repo+"/branches", nil).Get("#").Int() == 2 })
	page := gitea.do("owner", "POST "+repo+"/pulls", testbed.J{"title": "Fix", "head": "fix", "base": "main"}).Str("html_url")
	gitea.do("owner", "POST "+repo+"/hooks", testbed.J{"type": "gitea", "active": true, "events": []string{"pull_request"}, "config": testbed.J{
		"url": webhook.Str("ingest_url"), "secret": webhook.Str("signing_secret"), "content_type": "json",
	}})

	work := exec.Command(binary, "work", "--concurrency", "3", "--", "sh", "-c", slowRun)
	work.Dir = t.TempDir()
	start(t, work, "PATH="+os.Getenv("PATH"), "SWITCHBOARD_MCP_URL="+reviewer.MCPURL(), "SWITCHBOARD_TOKEN="+reviewer.Token)
	runs, want := filepath.Join(work.Dir, "runs"), ""
	program.Check(os.WriteFile(runs, nil, 0o600))
	// next waits for these lines, and fails if any other run has started.
	next := func(format string, ids ...any) {
		t.Helper()
		want += fmt.Sprintf(format, ids...)
		testbed.Eventually(t, want, func() bool { return len(program.Read(runs)) >= len(want) })
		if got := program.Read(runs); got != want {
			t.Fatalf("the runs are:\n%swant:\n%s", got, want)
		}
	}
	waiting := func(path, value string) (todo testbed.Answer) {
		t.Helper()
		testbed.Eventually(t, "a todo waits with "+value, func() bool {
			id := owner.Do("GET /todos?state=waiting", nil).Str("todos.0.id")
			todo = owner.Do("GET /todos/"+id, nil)
			return id != "" && todo.Str(path) == value
		})
		return todo
	}

	var review testbed.Answer
	for range 5 {
		review = waiting("payload.pull_request.head.sha", push())
	}
	review.Has(testbed.J{"cause": "debounce", "subject": "gitea:owner/api#1", "url": page})
	bed.Advance(31 * time.Second)
	next("started %s\n", review.Str("id"))

	gitea.do("owner", "POST "+repo+"/issues/1/comments", testbed.J{"body": "And the tests?"})
	comment := waiting("payload.comment.body", "And the tests?").Has(testbed.J{"cause": "subject"}).Str("id")
	program.Check(os.WriteFile(filepath.Join(work.Dir, review.Str("id")), nil, 0o600))
	next("ended %s\nstarted %s\n", review.Str("id"), comment)

	closed := time.Now()
	gitea.do("owner", "PATCH "+repo+"/pulls/1", testbed.J{"state": "closed"})
	next("stopped %s\n", comment)
	t.Logf("the run stopped %v after the pull request was closed", time.Since(closed))
	owner.Do("GET /todos/"+comment, nil).Has(testbed.J{"state": "canceled", "cause": "withdrawn"})
	owner.Do("GET /todos?state=done", nil).Has(testbed.J{"todos.#.id": []string{review.Str("id")}})
}
