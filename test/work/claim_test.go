//go:build unix

package work_test

import (
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/program"
)

func TestOneClaimWaitsHoweverManySlotsAreFree(t *testing.T) {
	r := setUp(t)
	p := r.proxy()
	w := r.work(`true`, "--concurrency", "16")
	p.await(t, "claim_next", 2) // the first does not wait
	r.awaitDone(r.Push())
	p.await(t, "claim_next", 3)
	w.signal(syscall.SIGTERM).exits(0)
	claims := p.callsOf("claim_next")
	if in := claims[2].Get("arguments"); len(claims) != 3 || in.Get("wait_seconds").Int() < 45 || !in.Get("require_fence").Bool() {
		t.Errorf("the claims were %v", claims)
	}
}

func TestNothingIsClaimedWithoutASlot(t *testing.T) {
	r := setUp(t, J{"queues": []string{"inbox", "other"}})
	other := r.Push(J{"queue": "other"})
	for range 5 {
		r.Push(J{"queue": "inbox"})
	}
	p := r.proxy()
	w := r.work(gated, "--concurrency", "3", "--queue", "inbox", "--drain")
	r.awaitLines("started", 3)
	if n := len(p.callsOf("claim_next")); n != 3 {
		t.Errorf("%d claims for 3 slots", n)
	}
	r.touch("go")
	w.exits(0)
	r.Owner.Do("GET /todos?state=done", nil).Has(J{"todos.#": 5})
	r.todo(other).Has(J{"state": "pending"})
}

func TestAServerThatDoesNotWaitCausesNoSpin(t *testing.T) {
	r := setUp(t)
	p := r.proxy()
	p.on("claim_next", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte(`{"jsonrpc": "2.0", "result": {"structuredContent": {"empty": true}}}`))
	})
	r.work(`true`)
	p.await(t, "claim_next", 3)
	r.todo(r.Push()) // time enough for a loop to go round many times
	if n := len(p.callsOf("claim_next")); n > 5 {
		t.Errorf("%d claims", n)
	}
}

func TestItRestsWhileTheEndpointIsOut(t *testing.T) {
	eachDoor(t, func(t *testing.T, r *rig, flags []string) {
		agent := r.Connect()
		agent.Call("clock_out", nil).OK()
		first := r.Push()
		r.drain(`true`, flags...).says("claims are blocked.* held=out reason=.")
		r.todo(first).Has(J{"state": "pending"})
		r.drain(`true`, append(flags, "--ignore-presence")...)
		r.todo(first).Has(J{"state": "done"})

		second, w := r.Push(), r.work(`true`, flags...)
		w.says("claims are blocked")
		r.todo(second).Has(J{"state": "pending"})
		agent.Call("clock_in", nil).OK()
		r.awaitDone(second)
		if n := strings.Count(w.Log(), "claims are blocked"); n != 1 {
			t.Errorf("it said so %d times", n)
		}
	})
}

func TestAPauseHoldsEvenAWorkerThatIgnoresPresence(t *testing.T) {
	r := setUp(t)
	id := r.Push()
	r.Owner.Do("PATCH /endpoints/"+r.Slug, J{"paused": true}).OK()
	r.work(`true`, "--ignore-presence").says("held=paused")
	r.Owner.Do("PATCH /endpoints/"+r.Slug, J{"paused": false}).OK()
	r.awaitDone(id)
}

func TestFailuresInARowMakeItBackOff(t *testing.T) {
	r := setUp(t)
	r.failedOnce(8)
	w := r.work(`echo $SWITCHBOARD_TODO_ID >>ran; [ -e mended ]`)
	w.says("backing off")
	if n := len(r.lines("ran")); n != 3 {
		t.Errorf("%d runs before the rest", n)
	}
	r.touch("mended")
	r.awaitLines("ran", 8)
	w.signal(syscall.SIGTERM).exits(0)
	r.Owner.Do("GET /todos?state=done", nil).Has(J{"todos.#": 5})
}

func TestAfterThreeFailuresInARowADrainTakesOnlyUntriedTodos(t *testing.T) {
	r := setUp(t)
	tried := r.failedOnce(4)
	for range 8 {
		r.Push()
	}
	r.work(`false`, "--drain").exits(1).says("failed 9 times in a row")
	r.Owner.Do("GET /todos?state=pending", nil).Has(J{"todos.#": 3})
	r.todo(tried[3]).Has(J{"attempt": 1})
}

func TestADrainFailsOnlyIfNoRunSucceeded(t *testing.T) {
	r := setUp(t)
	r.Push()
	r.work(`grep -q good`, "--drain").exits(1).says("no run of it succeeded")
	r.Push()
	r.Push(J{"title": "good"})
	r.drain(`grep -q good`)
}

func TestADrainGetsPastTodosThatAlwaysFail(t *testing.T) {
	r := setUp(t)
	r.failedOnce(4)
	good := r.Push(J{"title": "good"})
	r.work(`grep -q good`, "--drain").exits(1)
	r.todo(good).Has(J{"state": "done"})
}

// failedOnce adds n todos that have each used an attempt, and are pending again.
func (r *rig) failedOnce(n int, fields ...J) (ids []string) {
	agent := r.Connect()
	for range n {
		id := r.Push(fields...)
		agent.Call("claim", J{"id": id}).OK()
		agent.Call("fail", J{"id": id}).OK()
		r.bed.Advance(time.Second)
		ids = append(ids, id)
	}
	r.bed.Advance(time.Minute)
	testbed.Eventually(r.t, "they are pending again", func() bool { return r.todo(ids[n-1]).Str("state") == "pending" })
	return ids
}

func TestAProbeGetsPastTodosThatAlwaysFail(t *testing.T) {
	r := setUp(t)
	r.failedOnce(4)
	good := r.Push(J{"title": "good"})
	r.work(`echo $SWITCHBOARD_TODO_ID >>ran; grep -q good`)
	r.awaitLines("ran", 4)
	if ran := r.lines("ran"); ran[3] != good {
		t.Errorf("the runs were %v, and the good todo is %s", ran, good)
	}
}

func TestFewestAttemptsGoesByAttemptsThenAgeAcrossQueues(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		r := on(t, bed, J{"queues": []string{"inbox", "other"}})
		tried := append(r.failedOnce(1, J{"queue": "inbox"}), r.failedOnce(2, J{"queue": "other"})...)
		var fresh []string
		for _, queue := range []string{"other", "inbox", "other"} {
			fresh = append(fresh, r.Push(J{"queue": queue}))
			bed.Advance(time.Second)
		}
		agent := r.Connect()
		agent.Call("claim_next", nil).Has(J{"todo.id": tried[0]})
		for _, id := range append(fresh, tried[1:]...) {
			agent.Call("claim_next", J{"fewest_attempts": true}).Has(J{"todo.id": id})
		}
		agent.Call("claim_next", J{"fewest_attempts": true}).Has(J{"empty": true})
	})
}

func TestBadTodosAreNoReasonToBackOff(t *testing.T) {
	r := setUp(t)
	for range 5 {
		r.Push()
	}
	if strings.Contains(r.drain(`exit 65`).Log(), "backing off") {
		t.Error("it backed off")
	}
}

func TestADrainGivesUpOnAServerThatIsDown(t *testing.T) {
	r := setUp(t)
	r.proxy().on("claim_next", badGateway)
	r.work(`true`, "--drain").exits(1).says("switchboard: .*status 502")
}

func TestMistakesEndItBeforeAnyClaim(t *testing.T) {
	r := setUp(t)
	narrow := r.Owner.Vend(J{"name": "narrow", "verbs": []string{"claim_next", "heartbeat"}})
	todos, base := []string{r.Push(), narrow.Push()}, r.env
	owner := []string{"SWITCHBOARD_URL=" + r.Owner.URL, "SWITCHBOARD_API_KEY=" + r.Owner.Key}
	for _, c := range []struct {
		args string
		env  []string
		code int
		says string
	}{
		{"", nil, 2, "COMMAND is missing"},
		{"-- no-such-program", nil, 1, "no-such-program"},
		{"--concurrency 0 -- cat", nil, 2, "above zero"},
		{"--lease 2d -- cat", nil, 2, "24h"},
		{"--queue= -- cat", nil, 2, "--queue is empty"},
		{"--queue nowhere -- cat", nil, 1, "queue"},
		{"--drain --listen 127.0.0.1:0 -- cat", nil, 2, "drain"},
		{"--listen 127.0.0.1:0 -- cat", nil, 1, "SWITCHBOARD_HOOK_SECRET"},
		{"--listen 127.0.0.1:0 -- cat", []string{"SWITCHBOARD_HOOK_SECRET=short"}, 1, "whsec_"},
		{"-- cat", []string{"SWITCHBOARD_TOKEN=", "SWITCHBOARD_MCP_URL="}, 1, "SWITCHBOARD_MCP_URL.*--endpoint"},
		{"-- cat", []string{"SWITCHBOARD_TOKEN=" + narrow.Token}, 1, "does not take the token"},
		{"-- cat", []string{"SWITCHBOARD_TOKEN=" + r.MCPURL(), "SWITCHBOARD_MCP_URL=" + r.Token}, 1, "must be an http"},
		{"-- cat", []string{"SWITCHBOARD_MCP_URL=" + r.Owner.URL}, 1, "SWITCHBOARD_MCP_URL"},
		{"-- cat", []string{"SWITCHBOARD_TOKEN= " + narrow.Token + "\n", "SWITCHBOARD_MCP_URL=" + narrow.MCPURL() + "/ "}, 1, "complete, fail, release, read_payload"},
		{"--endpoint nobody -- cat", owner, 1, "no such endpoint"},
		{"--endpoint a/b -- cat", owner, 2, "slug"},
	} {
		r.env = slices.Concat(base, c.env)
		r.run(append([]string{"work"}, strings.Fields(c.args)...)...).exits(c.code).says(c.says)
	}
	for _, id := range todos {
		r.todo(id).Has(J{"state": "pending", "attempts.#": 0})
	}
}

func TestACommandThatCannotStartCostsNoAttempt(t *testing.T) {
	r := setUp(t)
	id := r.Push()
	start := func(content string) *process {
		program.Write(r.path("script"), content)
		return r.run("work", "--", "./script").exits(1)
	}
	for content, hint := range map[string]string{
		"echo hi\n": "#!/bin/sh", "": "#!/bin/sh", "#!\n": "#!/bin/sh",
		"#!/no/such/shell -e\n": `"/no/such/shell"`, "#!/bin/sh\r\n": `"/bin/sh\\r"`, "#! sh\n": `"sh"`,
	} {
		start(content).says("nothing was claimed.*" + hint)
	}
	r.todo(id).Has(J{"attempts.#": 0})

	start("not a program\x00").says("can't start the command.*exec format error.*#!")
	r.set("TMPDIR=" + r.path("nowhere"))
	start("#!/bin/sh\n").says("nothing was claimed.*temporary folder")
	r.todo(id).Has(J{"state": "pending", "attempt": 0, "attempts.#": 1})
}

func TestEveryNamedQueueIsServed(t *testing.T) {
	for _, flags := range [][]string{{"--queue", "urgent", "--queue", "routine"}, {"--queue", "urgent, routine"}} {
		t.Run(strings.Join(flags, " "), func(t *testing.T) {
			r := setUp(t, J{"queues": []string{"urgent", "routine", "other"}})
			urgent, routine, other := r.Push(J{"queue": "urgent"}), r.Push(J{"queue": "routine"}), r.Push(J{"queue": "other"})
			r.drain("true", flags...)
			r.todo(urgent).Has(J{"state": "done"})
			r.todo(routine).Has(J{"state": "done"})
			r.todo(other).Has(J{"state": "pending"})
		})
	}
}
