//go:build unix

package work_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/program"
)

// agent starts a worker for a fake agent of a kind.
func (r *rig) agent(kind string, flags ...string) *process {
	program.Check(os.WriteFile(r.path("prompt.md"), []byte("\uFEFFBe {{brief}}.\r\n"), 0o600))
	r.set("GORACE=atexit_sleep_ms=0")
	return r.run(slices.Concat([]string{"work", "--acp", "--prompt", "prompt.md"}, flags, []string{"--", program.Must(os.Executable()), fakeAgentArg, kind})...)
}

func (r *rig) log(id string) string { return r.Owner.Do("GET /todos/"+id+"/log", nil).OK().Str("data") }

func (r *rig) holds(text string, words ...string) {
	r.t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			r.t.Errorf("%q is not in:\n%.3000s", word, text)
		}
	}
}

func TestHowAnAgentsRunEnds(t *testing.T) {
	t.Parallel()
	done, failed, postponed := J{"state": "done"}, J{"state": "failed", "attempt": 1}, J{"state": "waiting", "cause": "postponed", "attempt": 0}
	for steps, c := range map[string]struct {
		want    J
		summary string
	}{
		"finish DONE":                               {done, "Its own words"},
		"stop end_turn; finish done":                {done, "Its own words"},
		"finish done; crash":                        {done, "Its own words"},
		"print A banner; finish done":               {done, "Its own words"},
		"flood; finish done":                        {done, "Its own words"},
		"finish failed":                             {failed, "Its own words"},
		"finish later":                              {postponed, "Its own words"},
		"finish maybe":                              {failed, "twice without calling finish"},
		"stop end_turn; stop end_turn; finish done": {failed, "twice without calling finish"},
		"ask edit":                                  {failed, "refused permission to edit"},
		"stop refusal; finish done":                 {failed, "the model refused"},
		"crash":                                     {failed, "crashed: it exited before its turn was over (exit status 9)"},
		"hang":                                      {failed, "hung"},
		"print Rubbish; hang":                       {failed, "not the Agent Client Protocol"},
		"error Prompt is too long":                  {failed, "Prompt is too long"},
		"error Context limit reached at 200,429 tokens": {failed, "gave an error"},
		"error Disk quota exceeded":                     {failed, "gave an error"},
		"error HTTP 429":                                {postponed, "rate or usage limit"},
		"error Weekly limit reached":                    {postponed, "rate or usage limit"},
		"error Your usage limit is spent":               {postponed, "rate or usage limit"},
	} {
		t.Run(steps, func(t *testing.T) {
			r, flags := setUp(t), []string{"--drain"}
			if strings.HasSuffix(steps, "hang") {
				flags = append(flags, "--idle", "5s")
			}
			id := r.Push(J{"title": steps})
			r.agent("http", flags...).Wait()
			r.holds(r.todo(id).Has(c.want).Str("attempts.0.summary"), c.summary)
		})
	}
}

func TestAnAgentThatCannotStartUsesNoAttempt(t *testing.T) {
	r := setUp(t)
	id := r.Push(J{"title": "finish done"})
	r.holds(r.agent("exits").exits(1).Log(), "nothing was claimed", "exit status 3")
	r.holds(r.agent("deaf", "--idle", "1s").exits(1).Log(), "nothing was claimed", "silent")
	r.todo(id).Has(J{"state": "pending", "attempts.#": 0})
	r.holds(r.agent("signed-out", "--drain").exits(1).Log(), "can't promise")
	r.holds(r.todo(id).Str("attempts.0.summary"), "asks to sign in")
}

func TestAnAgentsToolsAreForItsOwnTodo(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"http", "stdio"} {
		t.Run(kind, func(t *testing.T) {
			eachDoor(t, func(t *testing.T, r *rig, flags []string) {
				r.set("MODEL_API_KEY=open-sesame")
				other := r.Push(J{"payload": J{"word": "Theirs"}, "not_before": "2099-01-01T00:00:00Z"})
				id := r.Push(J{"payload": J{"word": "Mine"}, "title": `call read_payload {"id":"` + other + `"}; call notify_owner {"title":"Hi"}; ` +
					`say $MODEL_API_KEY; ask fetch; ask execute; cost 0.5; finish done`})
				r.agent(kind, append(flags, "--drain", "--allow", "Fetch")...).exits(0)
				r.todo(id).Has(J{"state": "done", "usage": J{"cost_usd": 0.5, "input_tokens": 15, "output_tokens": 2}})
				r.holds(r.log(id), "[finish read_payload]", "Mine", "notify_owner is not granted", "\n***\n", "refused: execute")
				r.holds(r.file("answers"), "fetch:yes\nexecute:no\n")
				r.holds(r.file("prompts"), "Be {{brief}}.\n\n", `"brief":{"word":"Mine"}`)
			})
		})
	}
}

func TestASubjectKeepsItsSessionUntilThatFails(t *testing.T) {
	r := setUp(t)
	var ids []string
	for _, todo := range []J{
		{"subject": "a", "title": "cost 1; finish done"},
		{"subject": "b", "title": "finish done"},
		{"subject": "a", "title": "cost 3; touch forgotten; finish done"},
		{"subject": "a", "title": "finish done"},
	} {
		ids = append(ids, r.Push(todo))
		r.agent("http", "--drain").exits(0)
	}
	if s := r.lines("sessions"); len(s) != 4 || s[2] != s[0] || s[1] == s[0] || slices.Contains(s[:3], s[3]) {
		t.Errorf("the sessions are %v", s)
	}
	r.todo(ids[1]).Has(J{"usage.cost_usd": nil})
	r.todo(ids[2]).Has(J{"usage.cost_usd": 3})
	if log := r.log(ids[2]); strings.Contains(log, "Replayed") {
		t.Errorf("the log repeats an earlier run: %s", log)
	}
	r.holds(r.log(ids[3]), "a new one starts")
	r.holds(r.file("prompts"), `"history":[{"id":"`+ids[0])
	for _, note := range program.Must(filepath.Glob(r.path(".cache/switchboard/workspaces/*.note"))) {
		if strings.Contains(program.Read(note), "session-") {
			t.Errorf("%s shows a session's id", note)
		}
	}
}

func TestASessionOutlastsTroubleThatANewOneHasToo(t *testing.T) {
	r := setUp(t)
	r.Push(J{"subject": "a", "title": "finish done"})
	r.agent("http", "--drain").exits(0)
	id := r.Push(J{"subject": "a", "title": "error The model is down"})
	r.agent("http", "--drain").exits(1)
	r.Owner.Do("POST /todos/"+id+"/cancel", nil).OK()
	r.Push(J{"subject": "a", "title": "finish done"})
	r.agent("http", "--drain").exits(0)
	if s := r.lines("sessions"); len(s) != 4 || s[3] != s[0] {
		t.Errorf("the sessions are %v", s)
	}
}

func TestACanceledAgentIsAskedToStopAndKeepsItsLogAndCost(t *testing.T) {
	r := setUp(t)
	id := r.Push(J{"title": "say Begun; wait; say Stopping; cost 2; stop cancelled"})
	worker := r.agent("http", "--lease", "20s")
	testbed.Eventually(t, "the log is live", func() bool { return r.todo(id).Str("state") == "claimed" && strings.Contains(r.log(id), "Begun") })
	r.Owner.Do("POST /todos/"+id+"/cancel", nil).OK()
	worker.says("no longer ours")
	r.todo(id).Has(J{"state": "canceled", "usage.cost_usd": 2})
	r.Owner.Do("GET /todos/"+id+"/log", nil).Has(J{"data": "Begun\nStopping\n", "done": true})
}

func TestASilentAgentIsAskedToStopAndKeepsItsCost(t *testing.T) {
	r := setUp(t)
	r.set("COLOURED=\x1b[31mRed\x1b[0m")
	id := r.Push(J{"title": "say $COLOURED; wait; cost 2; stop cancelled"})
	r.agent("http", "--drain", "--idle", "5s").exits(1)
	r.holds(r.todo(id).Has(J{"state": "failed", "usage.cost_usd": 2}).Str("attempts.0.summary"), "hung")
	r.holds("\n"+r.log(id), "\nRed\n")
}

func TestFlagsOfAnAgentAreChecked(t *testing.T) {
	r := setUp(t)
	r.holds(r.work("true", "--acp").exits(2).Log(), "needs --prompt")
	r.holds(r.work("true", "--allow", "edit").exits(2).Log(), "goes with --acp")
	r.holds(r.agent("http", "--allow", "edit,all").exits(2).Log(), `"all" is no kind`, "edit, execute, fetch")
	r.holds(r.agent("http", "--workspace", "prompt.md/x").exits(1).Log(), "--workspace")
}
