package interop

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
)

// TestTheForgeVerbsAtGitea checks what Gitea does and a stand-in would not think of.
func TestTheForgeVerbsAtGitea(t *testing.T) {
	t.Parallel()
	need(t, "git")
	gitea, bed := startGitea(t, "[webhook]\nALLOWED_HOST_LIST = loopback"), testbed.New(t, dbtest.SQLite(t))
	bed.StartAtRealTime() // Gitea's times must not lie in the future
	e := bed.Start().Owner().Vend(testbed.J{"verbs": []string{"work", "forge"}})
	const repo = "/repos/owner/api"
	gitea.do("owner", "POST /user/repos", testbed.J{"name": "api", "auto_init": true, "default_branch": "main"})
	gitea.do("owner", "POST "+repo+"/issues", testbed.J{"title": "Another subject"})
	token := gitea.do("owner", "POST /users/owner/tokens", testbed.J{"name": "review", "scopes": []string{"write:repository", "write:issue", "read:user"}}).Str("sha1")
	e.Owner.Do("POST /connections", testbed.J{"name": "gitea", "kind": "gitea", "account_key": gitea.url, "secret": token}).OK()
	e.Owner.Do("POST /endpoints/"+e.Slug+"/webhooks", testbed.J{
		"source_type": "gitea", "target_queue": "inbox", "trusted_actors": testbed.J{"logins": []string{"owner", "fork"}},
		"events": []string{"pull_request.opened", "issue_comment"}, "forge": testbed.J{"connection": "gitea", "repo": "owner/api"},
	}).OK()

	// The pull request comes from a fork, and has a file that git takes for text despite a late NUL.
	gitea.do("owner", "POST /orgs", testbed.J{"username": "fork"})
	gitea.do("owner", "POST "+repo+"/forks", testbed.J{"organization": "fork"})
	shell := guide{t: t, env: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}}
	shell.sh(`cd; git clone -q ` + strings.Replace(gitea.url, "//", "//owner:"+giteaPassword+"@", 1) + `/fork/api.git; cd api
		{ seq 3000; printf 'last words\n# \000\n'; } >script; printf 'a\000' >image; git add -A
		git -c user.name=Owner -c user.email=owner@example.com commit -qm Step; git push -q origin HEAD:topic`)
	testbed.Eventually(t, "Gitea knows the branch", func() bool {
		return strings.Contains(gitea.do("owner", "GET /repos/fork/api/branches", nil).Raw, `"topic"`)
	})
	gitea.do("owner", "POST "+repo+"/pulls", testbed.J{"base": "main", "head": "fork:topic", "title": "Add a thing"})
	testbed.Eventually(t, "Gitea delivers", func() bool { return e.Owner.Do("GET /todos", nil).Get("todos.0").Exists() })
	agent, id := e.Connect(), e.Owner.Do("GET /todos", nil).Str("todos.0.id")
	first := agent.Call("read_diff", testbed.J{"id": id}).OK()
	diff := first.Str("data") + agent.Call("read_diff", testbed.J{"id": id, "offset": first.Get("next_offset").Int()}).OK().Str("data")
	if !strings.Contains(diff, "+last words") || !strings.Contains(diff, "Binary files /dev/null and b/image differ") {
		t.Errorf("the diff is %.400q", diff)
	}

	// Gitea answers an edit that changes nothing in another way, and acts on a keyword once the pull request is merged.
	lease := agent.Call("claim", testbed.J{"id": id}).OK().Str("lease_token")
	for _, body := range []string{"Same", "Same", "Closes #1", "_fixes: owner/api#1_", "clo\\\nses #1", "resolves #  \n1", fmt.Sprintf("closes %s/owner/api/issues/1", gitea.url), "Like #1"} {
		agent.Call("reply", testbed.J{"id": id, "lease_token": lease, "body": body}).OK()
		if gitea.do("owner", "GET "+repo+"/issues/1/timeline", nil).Get(`#(ref_action=="closes")`).Exists() {
			t.Errorf("%q would close the issue", body)
		}
	}
	gitea.do("owner", "GET "+repo+"/issues/1/timeline", nil).Has(testbed.J{"@reverse.0.ref_comment.id": gitea.do("owner", "GET "+repo+"/issues/2/comments", nil).Get("0.id").Int()})
	testbed.Eventually(t, "the last edit is delivered", func() bool { return e.Owner.Do("GET /events", nil).Get("events.#").Int() >= 8 })
	e.Owner.Do("GET /todos", nil).Has(testbed.J{"todos.#": 1})
}
