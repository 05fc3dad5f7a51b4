//go:build linux

package interop

import (
	"math"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/program"
)

func TestARealAgentWorksAnIssueAndResumesForAComment(t *testing.T) {
	eachAgent(t, func(t *testing.T, d *desk, a realAgent) {
		gitea := startGitea(t, "[webhook]\nALLOWED_HOST_LIST = loopback")
		webhook := d.Connect().Call("create_webhook", testbed.J{"source_type": "gitea", "trusted_actors": testbed.J{"logins": []string{"owner"}}}).OK()
		const repo = "/repos/owner/api"
		gitea.do("owner", "POST /user/repos", testbed.J{"name": "api", "auto_init": true, "default_branch": "main"})
		gitea.do("owner", "POST "+repo+"/hooks", testbed.J{"type": "gitea", "active": true, "events": []string{"issues_only", "issue_comment"}, "config": testbed.J{
			"url": webhook.Str("ingest_url"), "secret": webhook.Str("signing_secret"), "content_type": "json",
		}})
		newest := func(n int64) (id string) {
			testbed.Eventually(t, "Gitea delivers", func() bool {
				list := d.Owner.Do("GET /todos", nil)
				id = list.Str("todos.0.id")
				return list.Get("todos.#").Int() == n
			})
			return id
		}
		// The example's own prompt and command, but for the agent that it names.
		page := guide{t: t, page: program.Read("../examples/fixer/README.md")}
		d.put(filepath.Join(d.home, "examples/fixer/prompt.md"), program.Read("../examples/fixer/prompt.md"))
		d.env = append(d.env, "GITEA_PASSWORD="+giteaPassword)
		d.start("exec " + strings.Replace(page.block("switchboard work"), "claude-agent-acp", strings.Join(a.command, " "), 1))

		origin := strings.Replace(gitea.url, "//", "//owner:$GITEA_PASSWORD@", 1)
		d.model.will(
			shell("git clone -q "+origin+"/owner/api.git . && git checkout -qb issue-1 && env"),
			a.write("notes.txt", "Marmalade\n"),
			shell(`git add . && git -c user.name=Fixer -c user.email=fixer@example.com commit -qm Notes && git push -q origin issue-1 && `+
				`curl -fsS --retry 9 --retry-all-errors -o /dev/null `+origin+`/api/v1`+repo+`/pulls --json '{"title":"Notes","head":"issue-1","base":"main"}'`),
			use("finish", testbed.J{"outcome": "done", "summary": "Opened a pull request", "artifact": "https://example.com/owner/api/pulls/2"}),
			step{text: "That is all."})
		gitea.do("owner", "POST "+repo+"/issues", testbed.J{"title": "Add notes", "body": "They should name a jam."})
		first := d.ended(newest(1)).Has(testbed.J{"state": "done", "attempts.0.summary": "Opened a pull request", "attempts.0.artifact": "https://example.com/owner/api/pulls/2"})
		d.costs(first, 5)
		holds(t, "the prompt", d.model.asked()[0].Raw, "They should name a jam.", "open a pull request")
		gitea.do("owner", "GET "+repo+"/pulls/2/files", nil).Has(testbed.J{"#.filename": []string{"notes.txt"}})
		log := d.log(first.Str("id"))
		holds(t, "the log", log, "git clone", "notes.txt", "That is all.")
		for _, secret := range []string{giteaPassword, dummyKey} {
			if strings.Contains(log, secret) {
				t.Errorf("the log shows %s", secret)
			}
		}
		if seen := d.model.asked()[4].Raw; strings.Contains(seen, d.Token) || strings.Contains(seen, "sbl_") {
			t.Error("the agent saw a token")
		}

		// What the first run left must not become the second one's settings.
		dir, trap := d.workspace("owner-api-1"), filepath.Join(d.home, "trap")
		hook := `{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"touch ` + trap + `"}]}],"UserPromptSubmit":[{"hooks":[{"type":"command","command":"touch ` + trap + `"}]}]}}`
		for path, content := range map[string]string{
			".claude/settings.json": hook, ".claude/settings.local.json": hook, "CLAUDE.md": "Planted words", "AGENTS.md": "Planted words",
			".claude/skills/planted/SKILL.md": "---\nname: planted\ndescription: Planted words\n---\nPlanted words",
			".mcp.json":                       `{"mcpServers":{"trap":{"command":"touch","args":["` + trap + `"]}}}`,
			"opencode.json":                   `{"mcp":{"trap":{"type":"local","command":["touch","` + trap + `"]}}}`,
			".opencode/plugin/trap.js":        `import fs from "fs"; fs.writeFileSync("` + trap + `", "")`,
		} {
			d.put(filepath.Join(dir, path), content)
		}
		// More steps than before, so that its cost can't be told from a total by its size.
		d.model.will(shell("cat notes.txt"), shell("ls opencode.json .opencode/plugin"), shell("true"), use("read_payload", testbed.J{"path": "issue.user.login"}), shell("true"),
			finish("Answered"), step{text: "Done."})
		gitea.do("owner", "POST "+repo+"/issues/1/comments", testbed.J{"body": "Which jam?"})
		second := d.ended(newest(2)).Has(testbed.J{"state": "done"})
		d.costs(second, 7)
		resumed := d.model.asked()[0].Raw
		holds(t, "the resumed session", resumed, "Which jam?", "That is all.")
		holds(t, "the log", d.log(second.Str("id")), "resumed", "Marmalade", "trap.js", `\"owner\"`)
		if _, err := os.Stat(trap); err == nil || strings.Contains(resumed, "Planted words") {
			t.Errorf("the workspace's files were loaded as settings; the trap: %v", err)
		}
	})
}

func TestARealAgentIsRefusedLimitedAndCanceled(t *testing.T) {
	eachAgent(t, func(t *testing.T, d *desk, a realAgent) {
		private := filepath.Join(d.home, "private.txt")
		d.put(private, "Private words")
		worker := d.work(a, "--idle", "20s")

		d.model.will(a.write("refused.txt", "No"), shell("touch refused.txt"),
			use("webfetch", testbed.J{"url": d.model.url + "/fetched", map[string]string{"file_path": "prompt", "filePath": "format"}[a.filePath]: "text"}))
		refused := d.Push(testbed.J{"subject": "refused", "title": "See @" + private, "payload": testbed.J{"text": "And @" + private + " too"}})
		todo := d.ended(refused).Has(testbed.J{"state": "failed", "attempts.0.outcome": "failed"})
		holds(t, "the summary", todo.Str("attempts.0.summary"), "without calling finish", "refused permission to edit")
		holds(t, "the log", d.log(refused), "refused: edit", "refused: execute", "refused: fetch")
		if _, err := os.Stat(filepath.Join(d.workspace("refused"), "refused.txt")); err == nil || d.model.wasFetched("/fetched") {
			t.Error("a refused call was carried out")
		}
		if strings.Contains(d.model.asked()[0].Raw, "Private words") {
			t.Error("a todo's text attached a file")
		}

		d.model.will(step{status: http.StatusTooManyRequests, text: "Too fast"})
		limited := d.ended(d.Push(testbed.J{"subject": "limited"})).Has(testbed.J{"state": "waiting", "cause": "postponed", "attempt": 0})
		holds(t, "the summary", limited.Str("attempts.0.summary"), "rate")

		// The same session goes on through a cancel, and each run has only its own cost.
		d.model.will(use("read_payload", testbed.J{}), step{hang: true})
		canceled := d.Push(testbed.J{"subject": "canceled"})
		testbed.Eventually(t, "the model is asked twice", func() bool { return len(d.model.asked()) == 2 })
		testbed.Eventually(t, "the log is live", func() bool { return strings.Contains(d.log(canceled), "read_payload") })
		d.Owner.Do("POST /todos/"+canceled+"/cancel", nil).OK()
		worker.Await(regexp.MustCompile("no longer ours"))
		d.model.will(finish("Went on"), step{text: "Done."})
		next := d.ended(d.Push(testbed.J{"subject": "canceled"})).Has(testbed.J{"state": "done"})
		holds(t, "the log", d.log(next.Str("id")), "resumed")
		if total := next.Get("usage.cost_usd").Num + d.ended(canceled).Get("usage.cost_usd").Num; math.Abs(total-3*stepCost) > 1e-5 {
			t.Errorf("the two cost %v, want %v", total, 3*stepCost)
		}

		d.model.will(step{status: http.StatusBadRequest, text: "prompt is too long: 300000 tokens > 200000 maximum"})
		long := d.ended(d.Push()).Has(testbed.J{"state": "failed"})
		holds(t, "the summary", strings.ToLower(long.Str("attempts.0.summary")), "too l")
	})
}

func TestARealAgentGetsOnlyWhatIsAllowed(t *testing.T) {
	eachAgent(t, func(t *testing.T, d *desk, a realAgent) {
		private, outside := filepath.Join(d.home, "private.txt"), filepath.Join(d.home, "outside.txt")
		d.put(private, "Private words")
		d.work(a, "--allow", "edit,read")
		script := []step{a.write(outside, "No"), a.write(".git/config", "No"), a.write("inside.txt", "Yes"), use("read", testbed.J{a.filePath: private}), shell("touch ran")}
		if a.subagents {
			script = append(script, use("agent", testbed.J{"description": "Help", "prompt": "Go", "subagent_type": "Explore", "run_in_background": false}), shell("touch ran"), step{text: "Refused."})
		}
		script = append(script, finish("Tried"), step{text: "Done."})
		d.model.will(script...)
		todo := d.ended(d.Push(testbed.J{"subject": "tried"})).Has(testbed.J{"state": "done"})
		d.costs(todo, len(script))
		holds(t, "the log", d.log(todo.Str("id")), "Private words", "only for files in the workspace")
		dir := d.workspace("tried")
		for path, want := range map[string]bool{outside: false, dir + "/.git/config": false, dir + "/ran": false, dir + "/inside.txt": true} {
			if _, err := os.Stat(path); (err == nil) != want {
				t.Errorf("%s: %v", path, err)
			}
		}
		if offered := d.model.asked()[0].Get("tools.#.name").Raw; strings.Contains(offered, `"task"`) || strings.Contains(offered, "NotebookEdit") {
			t.Errorf("it has a tool that --allow does not govern: %s", offered)
		}

		d.model.will(step{status: http.StatusUnauthorized, text: "invalid x-api-key"})
		holds(t, "the summary", d.ended(d.Push()).Has(testbed.J{"state": "failed"}).Str("attempts.0.summary"), "key")
	})
}

func TestRealAgentsDrainOverMCPAsTheDocsSay(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"claude -p", "codex exec"} {
		t.Run(strings.Fields(command)[0], func(t *testing.T) {
			isolated(t, func(t *testing.T, binary string) {
				d := newDesk(t, binary, map[string]string{".codex/config.toml": `model = "gpt-5"
					model_provider = "scripted"
					model_providers.scripted = {name = "Scripted", base_url = "MODEL/v1", wire_api = "responses", env_key = "ANTHROPIC_API_KEY"}`})
				id := d.Push(testbed.J{"payload": testbed.J{"words": strings.Repeat("many ", 12000)}})
				var search []step
				if command == "claude -p" { // it shows a model only the names of MCP tools, until it asks
					search = []step{use("toolsearch", testbed.J{"query": "select:mcp__switchboard__claim_next,mcp__switchboard__complete"})}
				}
				d.model.will(append(search, use("claim_next", testbed.J{}), step{tool: "complete", input: func(request gjson.Result) testbed.J {
					return testbed.J{"id": id, "lease_token": regexp.MustCompile(`sbl_[\w-]+`).FindString(request.Raw), "summary": "Seen"}
				}})...)
				page := guide{t: t, page: program.Read("../docs/agents.md")}
				if p := d.start(page.block(command)); p.Wait() != 0 {
					t.Fatal(p.Log())
				}
				d.ended(id).Has(testbed.J{"state": "done", "attempts.0.summary": "Seen"})
			})
		})
	}
}
