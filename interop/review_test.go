//go:build linux

package interop

import (
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/program"
)

// TestTheReadmesReviewer follows the README's section on reviews, with Gitea in GitHub's place.
func TestTheReadmesReviewer(t *testing.T) {
	isolated(t, func(t *testing.T, binary string) {
		d, gitea := newDesk(t, binary, realAgents["claude"].lax), startGitea(t, "[webhook]\nALLOWED_HOST_LIST = loopback")
		const repo = "/repos/owner/api"
		gitea.do("owner", "POST /user/repos", testbed.J{"name": "api", "private": true})
		token := gitea.do("owner", "POST /users/owner/tokens", testbed.J{"name": "review", "scopes": []string{"write:repository", "write:issue", "read:user"}}).Str("sha1")
		d.env = slices.DeleteFunc(d.env, func(v string) bool { return strings.HasPrefix(v, "SWITCHBOARD_") })
		d.env = append(d.env, "SWITCHBOARD_URL="+d.Owner.URL, "SWITCHBOARD_API_KEY="+d.Owner.Key)
		d.put(filepath.Join(d.home, "examples/reviewer/prompt.md"), program.Read("../examples/reviewer/prompt.md"))
		standIns := strings.NewReplacer("https://github.com", gitea.url, "github", "gitea", "acme/api", "owner/api", "octocat", "owner")
		readme := guide{t: t, env: d.env, page: standIns.Replace(program.Read("../README.md"))}
		readme.sh("echo " + token + " | " + readme.block("connection add"))

		clone := t.TempDir()
		git := func(script string) string { return readme.sh("cd " + clone + "\n" + script) }
		git(`git init -q -b main; git config user.name Owner; git config user.email owner@example.com
			git remote add origin ` + strings.Replace(gitea.url, "//", "//owner:"+giteaPassword+"@", 1) + `/owner/api.git
			save() { git add -A; git commit -qm Step; }
			mkdir -p src/deep; seq 50 >src/deep/kept; echo old >gone; echo run >tool; echo file >swap; save; git push -q origin main
			git checkout -qb topic; echo draft >src/new; save
			git checkout -q main; echo merged >merged; save; git checkout -q topic; git merge -q --no-edit main
			echo "trusted words" >src/new; sed -i s/^25$/quarter/ src/deep/kept; rm gone swap; mkdir swap; printf x >swap/in; chmod +x tool; save
			git checkout -q main; echo ahead >ahead; save; git push -q origin main topic`)
		want := regexp.MustCompile(`(?m)^index .*\n`).ReplaceAllString(git("git diff --no-renames main...topic"), "")
		testbed.Eventually(t, "Gitea knows the branch", func() bool { return strings.Contains(gitea.do("owner", "GET "+repo+"/branches", nil).Raw, `"topic"`) })
		gitea.do("owner", "POST "+repo+"/pulls", testbed.J{"base": "main", "head": "topic", "title": "Add a thing"})
		todos := func(n int64) {
			t.Helper()
			testbed.Eventually(t, "Gitea delivers", func() bool { return d.Owner.Do("GET /todos", nil).Get("todos.#").Int() == n })
		}
		todos(1)
		id := d.Owner.Do("GET /todos", nil).Str("todos.0.id")
		git("git checkout -qB topic main; echo later words >later; git add -A; git commit -qm Later; git push -qf origin topic")

		// Git leaves out a count of 1.
		got := regexp.MustCompile(`(\d),1 `).ReplaceAllString(readme.sh("switchboard todo diff "+id), "$1 ")
		if got != want {
			t.Errorf("the diff is:\n%s\nand git's:\n%s", got, want)
		}

		comments := func() testbed.Answer { return gitea.do("owner", "GET "+repo+"/issues/1/comments", nil) }
		d.model.will(use("read_diff", testbed.J{}), use("reply", testbed.J{"body": "First words"}), step{hang: true})
		worker := d.start("echo $$ >pid; exec " + readme.block("examples/reviewer"))
		testbed.Eventually(t, "the agent has posted", func() bool { return len(d.model.asked()) == 3 })
		seen := d.model.asked()[2].Raw
		holds(t, "what the model read", seen, "+trusted words", "issuecomment-")
		for _, hidden := range []string{"later words", token, "sbl_"} {
			if strings.Contains(seen, hidden) {
				t.Errorf("the model read %q", hidden)
			}
		}
		program.Check(syscall.Kill(program.Must(strconv.Atoi(strings.TrimSpace(program.Read(filepath.Join(d.home, "pid"))))), syscall.SIGKILL))
		worker.Wait()
		// This is how a server that died with it would have left the record.
		program.Check(d.bed.DB.Tx(t.Context(), func(tx *db.Tx) error {
			tx.Exec(`UPDATE reviews SET comment_id = 0, author_id = 0, url = '', posted_at = NULL`)
			return nil
		}))
		d.bed.Advance(10 * time.Minute)
		d.bed.Advance(time.Minute)

		d.model.will(use("reply", testbed.J{"body": "Second words for @owner, and " + dummyKey}), finish("Reviewed"), step{text: "Done."})
		d.start("exec " + strings.Replace(readme.block("examples/reviewer"), "--acp", "--drain --acp", 1)).Wait()
		d.Owner.Do("GET /todos/"+id, nil).Has(testbed.J{"state": "done", "attempts.#.outcome": []string{"lease_expired", "completed"}})
		review := comments().Has(testbed.J{"#": 1})
		holds(t, "the review", review.Str("0.body"), "An agent wrote this", "> Second words for @\u2060owner, and ***")

		// The token is the trusted owner's own, whose other comments are still work.
		gitea.do("owner", "POST "+repo+"/issues/1/comments", testbed.J{"body": "Thanks"})
		gitea.do("owner", "DELETE "+repo+"/issues/comments/"+review.Str("0.id"), nil)
		testbed.Eventually(t, "its posting, editing and deletion are dropped", func() bool {
			return len(d.Owner.Do("GET /events", nil).Get(`events.#(trace.0.stage=="reply")#`).Array()) == 3
		})
		todos(2)
	})
}
