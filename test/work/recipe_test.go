//go:build unix

package work_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed/dbtest"
	"github.com/switchboard/switchboard/test/testbed/program"
)

// The stand-ins keep GitHub's reviews in a file, one page to a line.
const (
	fakeGH = `#!/bin/sh
case "$*" in
"api user --jq .login") echo review-bot ;;
"api --paginate repos/acme/api/pulls/482/reviews") [ ! -e github-down ] && echo '[]' && cat reviews ;;
"pr diff 482 --repo acme/api") [ -n "$GH_TOKEN" ] && echo '+see @notes.txt' ;;
"pr review 482 --repo acme/api --comment --body-file -")
	[ -e dropped ] || jq -cRs '[{user: {login: "review-bot"}, state: "COMMENTED", body: ., html_url: "https://example.com/review/1"}]' >>reviews ;;
*) exit 1 ;;
esac`
	fakeClaude = `#!/bin/sh
cat >prompt; env >environment; printf '[%s]' "$@" >arguments
echo run >>runs
[ ! -e expired ] || { echo Invalid API key; exit 3; }
[ -e lazy ] || echo Fine.`
)

func TestTheReviewScript(t *testing.T) {
	if _, err := exec.LookPath("jq"); err != nil {
		dbtest.Lacks(t, "jq")
	}
	r := setUp(t)
	program.Check(os.WriteFile(r.path("gh"), []byte(fakeGH), 0o700))
	program.Check(os.WriteFile(r.path("claude"), []byte(fakeClaude), 0o700))
	r.set("PATH="+r.dir+":"+os.Getenv("PATH"), "GH_TOKEN=forge-key", "GITHUB_TOKEN=forge-key")
	const hostile = "$(touch pwned) `touch pwned`"
	sha := strings.Repeat("a1", 20)
	program.Check(os.WriteFile(r.path("reviews"), []byte(`[{"user": {"login": "stranger"}, "body": "<!-- switchboard-review `+sha+` -->"}, {"user": null, "body": null},
		{"user": {"login": "review-bot"}, "body": "<!-- switchboard-review `+sha+` --> is quoted in the review of another commit"}]`), 0o600))
	pull := func(repo string) J {
		return J{"repository": J{"full_name": repo}, "pull_request": J{"number": 482, "title": hostile, "head": J{"sha": sha}}}
	}
	review := func(payload any, runs int, want J) {
		t.Helper()
		id := r.Push(J{"title": hostile, "payload": payload})
		r.drainTo(id, want, program.Must(filepath.Abs("../../examples/workers/review-pr")))
		if got := len(r.lines("runs")); got != runs {
			t.Errorf("the model has run %d times, want %d", got, runs)
		}
	}
	for _, payload := range []any{"text", J{"zen": "ping"}, J{"repository": "x", "pull_request": 1}, pull("acme/api" + hostile), pull("acme/api\n")} {
		review(payload, 0, J{"cause": "failed_for_good"})
	}
	r.touch("github-down")
	review(pull("acme/api"), 0, J{"state": "failed", "dead_letter": false})
	program.Check(os.Rename(r.path("github-down"), r.path("lazy")))
	review(pull("acme/api"), 1, J{"state": "failed", "attempts.0.summary": "claude wrote no review of acme/api#482"})
	program.Check(os.Rename(r.path("lazy"), r.path("expired")))
	review(pull("acme/api"), 2, J{"state": "failed", "attempts.0.summary": "claude exited with status 3"})
	program.Check(os.Rename(r.path("expired"), r.path("dropped")))
	review(pull("acme/api"), 3, J{"state": "failed", "attempts.0.summary": "gh exited with status 0, and no review was posted on acme/api#482"})
	program.Check(os.Remove(r.path("dropped")))
	review(pull("acme/api"), 4, J{"state": "done", "attempts.0.summary": "reviewed: https://example.com/review/1"})
	review(pull("acme/api"), 4, J{"state": "done", "attempts.0.summary": "already reviewed: https://example.com/review/1"})
	if got := r.file("arguments"); got != "[-p][--strict-mcp-config][--tools][]" || strings.Contains(r.file("environment"), "forge-key") {
		t.Errorf("the model has tools, or GitHub's token: %s", got)
	}
	if !strings.Contains(r.file("prompt"), "+see (at)notes.txt") || !strings.Contains(r.file("reviews"), "Fine.") {
		t.Errorf("the prompt is %q, and the reviews are %s", r.file("prompt"), r.file("reviews"))
	}
	if _, err := os.Stat(r.path("pwned")); err == nil || strings.Contains(r.file("prompt"), "pwned") {
		t.Error("the payload's text reached a shell or the prompt")
	}
}

func TestTheCronScriptHoldsOffAfterAFailure(t *testing.T) {
	if _, err := exec.LookPath("flock"); err != nil {
		dbtest.Lacks(t, "flock")
	}
	dir := t.TempDir()
	script := strings.NewReplacer("/run/", dir+"/", "/etc/switchboard/", dir+"/", "PATH=", "PATH="+dir+":").Replace(program.Read("../../examples/workers/drain"))
	program.Check(os.WriteFile(dir+"/runuser", []byte("#!/bin/sh\necho run >>"+dir+"/runs; exit $STATUS\n"), 0o700))
	cron := func(status string, code, runs int) {
		t.Helper()
		program.Check(os.WriteFile(dir+"/reviewer.env", []byte("STATUS="+status+"\n"), 0o600))
		cmd := exec.Command("sh", "-c", script)
		out, _ := cmd.CombinedOutput() // the code is checked
		if got := strings.Count(program.Read(dir+"/runs"), "run"); got != runs || cmd.ProcessState.ExitCode() != code {
			t.Fatalf("%d runs and %v, want %d and exit %d\n%s", got, cmd.ProcessState, runs, code, out)
		}
	}
	cron("0", 0, 1)
	cron("1", 1, 2)
	cron("0", 0, 2)
	program.Check(os.Chtimes(dir+"/switchboard-reviewer.failed", time.Time{}, time.Now().Add(-2*time.Hour)))
	cron("0", 0, 3)
}

func TestTheUnitGivesUpWhileReleasesAreFree(t *testing.T) {
	section, _, _ := strings.Cut(program.Read("../../examples/workers/reviewer.service"), "[Service]")
	if !strings.Contains(section, "\nStartLimitIntervalSec=1h\nStartLimitBurst=3\n") {
		t.Errorf("no limit on starts in:\n%s", section)
	}
}
