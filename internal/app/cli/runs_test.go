package cli

import (
	"os"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
)

// writeLog sends a part as a worker would, since no command does.
func (sh shell) writeLog(id, token string, offset int, data string, last bool) {
	sh.t.Helper()
	owner := testbed.Owner{T: sh.t, URL: os.Getenv(urlVariable), Key: os.Getenv(keyVariable)}
	owner.Do("POST /todos/"+id+"/log", testbed.J{"lease_token": token, "offset": offset, "data": []byte(data), "last": last}).OK()
}

func remoteShell(t *testing.T) shell {
	sh, server := local(t)
	t.Setenv(urlVariable, server.LocalURL)
	t.Setenv(keyVariable, server.Owner().Key)
	sh.run("endpoint vend agent --max-cost-per-day $20.5").prints()
	return sh
}

func TestLogsAreFollowedFromBeforeTheFirstClaim(t *testing.T) {
	sh := remoteShell(t)
	id := sh.id("todo add work")
	sh.run("todo logs", id).prints()
	followed := make(chan outcome)
	go func() { followed <- sh.run("todo logs --follow", id) }()
	token := sh.json("todo claim", id).Get("lease_token").Str
	sh.writeLog(id, token, 0, "\x1b[31mone\x1b[0m\n", false)
	sh.run("todo logs", id).prints("one\n")
	sh.writeLog(id, token, 13, "\x1b]0;two\n", true)
	equal(t, (<-followed).prints().stdout, "one\n\uFFFD]0;two\n")
	equal(t, sh.json("todo logs", id).Get("data").Str, "\x1b[31mone\x1b[0m\n\x1b]0;two\n")

	sh.run("todo release", id).prints()
	sh.writeLog(id, sh.json("todo claim", id).Get("lease_token").Str, 0, "again\n", true)
	equal(t, sh.run("todo logs --attempt 1", id).prints().stdout, "again\n")
	sh.run("todo logs --run 1 --follow", id).prints("one\n")
	sh.run("todo logs --attempt 2", id).fails(exitRefused, "no such attempt")
}

func TestCostsAndBudgetsAsPeopleTypeThem(t *testing.T) {
	sh := remoteShell(t)
	sh.run("endpoint show").prints("$20.50 a day")
	id := sh.id("todo add work")
	sh.run("todo claim", id).prints()
	sh.run("todo show", id).prints("unknown").hides("$0")
	sh.run("status").prints("$20.50", "unknown for 1 run")
	sh.run("todo heartbeat --cost 0.5 --input-tokens 1200 --output-tokens 0", id).prints()
	sh.run("todo heartbeat --cost 0,5", id).fails(exitUsage, "--cost", "20.50")
	sh.run("todo complete --cost $21 --output-tokens 30", id).prints()
	sh.run("todo show", id).prints("$21.00", "1200 in, 30 out")
	sh.run("status").prints("is at its daily budget", "$21.00")
	sh.run("endpoint presence").prints("at its daily budget")
	sh.run("todo claim").fails(exitEmpty, "budget of $20.50")
	sh.run("endpoint change --max-attempts 2").prints("at its budget")
	removed := sh.run("endpoint change --max-cost-per-day 0").prints("live")
	removed.check(exitDone, removed.stderr, []string{"no budget", "'$20'"})
}

func TestAnAgentsWorkIsShownInWords(t *testing.T) {
	sh := remoteShell(t)
	id := sh.id("todo add work --subject pr#1 --payload", `{"body":"first\nsecond","n":7}`)
	sh.run("status").prints("not listening", "never", "1 in inbox for", "nobody is listening", "······· runs")
	sh.run("todo claim", id).prints()
	sh.run("todo fail --summary broke", id).prints()
	sh.run("todo show", id).prints("Outcome\n  broke")
	sh.run("todo retry", id).prints()
	token := sh.json("todo claim", id).Get("lease_token").Str
	sh.writeLog(id, token, 0, "linking\n", false)
	sh.run("status").prints("working", "Running  "+id, "unknown for 2 runs")
	sh.run("todo complete --cost 2 --lease-token", token, id).prints()
	sh.run("todo show", id).hides("Outcome\n")
	sh.run("todo show", id).prints("Body:\n    first\n    second", "The end of its log\n  linking", "--raw").hides(`"n": 7`)
	sh.run("todo show --raw", id).prints(`"n": 7`)
	sh.run("status").prints("······? cost")
	sh.run("subject show pr#1").prints("$2.00, and unknown for 1 run", "failed: broke", "by its owner ($2.00)")
}
