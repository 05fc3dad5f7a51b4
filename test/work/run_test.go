//go:build unix

package work_test

import (
	"cmp"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/program"
)

func TestACommandReports(t *testing.T) {
	r := setUp(t)
	r.set("GH_TOKEN=open-sesame")
	const script = `. ./$SWITCHBOARD_TODO_ID`
	push := func(report, then string) string {
		id := r.Push()
		program.Check(os.WriteFile(r.path(id), []byte("cat >$SWITCHBOARD_REPORT_FILE <<END\n"+report+"\nEND\n"+then), 0o600))
		return id
	}
	whole := push(`{"summary": "Used $GH_TOKEN", "artifact": "https://example.com/1", "result": {"n": 1}, "usage": {"cost_usd": 0.5}, "delay_seconds": 9}`, "")
	slip := push(`{"summary": "Kept", "artifact": "example.com"}`, "")
	broken := push(`{"summary": `, "echo Private; exit 65")
	large := push(`{"result": "`+strings.Repeat("x", 200<<10)+`", "usage": {"cost_usd": 2}}`, "")
	later, asked := push(``, "exit 75"), push(`{"delay_seconds": 90, "usage": {"output_tokens": 7}}`, "exit 75")
	r.drain(script)
	r.todo(whole).Has(J{"state": "done", "attempts.0.summary": "Used ***", "attempts.0.artifact": "https://example.com/1", "result": J{"n": 1}, "usage.cost_usd": 0.5})
	r.todo(slip).Has(J{"state": "done", "attempts.0.summary": "Kept", "attempts.0.artifact": nil})
	r.holds(r.log(slip), "artifact: must be an https URL")
	r.todo(large).Has(J{"state": "done", "usage.cost_usd": 2})
	r.todo(broken).Has(J{"dead_letter": true, "attempts.0.summary": "exit status 65"})
	r.holds(r.log(broken), "Private", "not one JSON object")
	for id, wait := range map[string]time.Duration{later: 5 * time.Minute, asked: 90 * time.Second} {
		todo := r.todo(id).Has(J{"state": "waiting", "cause": "postponed", "attempt": 0})
		if got := todo.Get("not_before").Time().Sub(r.bed.Clock.Now()); got != wait {
			t.Errorf("it waits %v, want %v", got, wait)
		}
	}
	r.todo(asked).Has(J{"usage.output_tokens": 7})
}

func TestMaskingCostsNoReport(t *testing.T) {
	r := setUp(t)
	r.set("DB_PASSWORD=123456", "AUTH_URL=https://example.com")
	id := r.Push()
	r.drain(`echo '{"summary": "At 123456", "artifact": "https:\/\/example.com/1", "usage": {"cost_usd": 0.123456}, "result": ["123456"]}' >$SWITCHBOARD_REPORT_FILE`)
	r.todo(id).Has(J{"state": "done", "attempts.0.summary": "At ***", "attempts.0.artifact": nil, "usage.cost_usd": 0.123456, "result": []string{"***"}})
	id = r.Push(J{"title": `call finish {"outcome":"done","summary":"At 123456","artifact":"https://example.com/1"}; finish done`})
	r.agent("http", "--drain").exits(0)
	r.holds(r.log(id), "artifact: must be")
	id = r.Push(J{"title": `call finish {"outcome":"done","summary":"At 123456","artifact":"https://example.org/123456"}`})
	r.agent("http", "--drain").exits(0)
	r.todo(id).Has(J{"state": "done", "attempts.0.summary": "At ***", "attempts.0.artifact": "https://example.org/***"})
}

func TestALogIsLiveMaskedAndOutlastsItsWorker(t *testing.T) {
	eachDoor(t, func(t *testing.T, r *rig, flags []string) {
		r.set("GH_TOKEN=open-sesame")
		id := r.Push()
		worker := r.work(`printf 'out open-'; sleep 0.1; echo sesame; sleep 0.1; echo err >&2; `+gated, flags...)
		worker.says("claimed")
		follower := r.run("todo", "logs", id, "--follow")
		if flags == nil {
			follower.Kill() // a token reads no log
		}
		testbed.Eventually(t, "the log is live", func() bool { return r.log(id) == "out ***\nerr\n" })
		if flags != nil {
			testbed.Eventually(t, "it is followed", func() bool { return follower.Output() == "out ***\nerr\n" })
		}
		worker.signal(syscall.SIGKILL)
		r.bed.Advance(time.Hour)
		r.todo(id).Has(J{"attempts.0.outcome": "lease_expired"})
		r.Owner.Do("GET /todos/"+id+"/log", nil).Has(J{"data": "out ***\nerr\n", "done": true})
		if flags != nil {
			follower.exits(0)
		}
	})
}

func TestAFloodKeepsItsTwoEnds(t *testing.T) {
	r := setUp(t)
	id := r.Push()
	cmd := exec.Command(binary, "work", "--drain", "--", "sh", "-c", "echo First; yes | head -c 30000000; echo Last")
	cmd.Stdout = io.Discard
	r.start(cmd, &syscall.SysProcAttr{}).exits(0)
	var parts []string
	for part := (testbed.Answer{}); !part.Get("done").Bool(); parts = append(parts, part.Str("data")) {
		part = r.Owner.Do("GET /todos/"+id+"/log?offset="+cmp.Or(part.Str("next_offset"), "0"), nil).OK()
	}
	if log := strings.Join(parts, ""); !strings.HasPrefix(log, "First\ny\n") || !strings.HasSuffix(log, "y\nLast\n") || len(log) < 4<<20 || len(log) > 4<<20+200 {
		t.Errorf("the log has %d bytes", len(log))
	}
}

func TestAServerThatTakesNoLogHoldsUpNoReport(t *testing.T) {
	r := setUp(t)
	r.proxy().on("write_log", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	id := r.Push()
	r.work("echo Words", "--lease", "8s")
	r.awaitDone(id)
}

func TestConcurrentRunsNameTheirLines(t *testing.T) {
	r := setUp(t)
	ids := []string{r.Push(), r.Push()}
	worker := r.work(`printf 'begun '; `+gated+`echo $SWITCHBOARD_TODO_ID; printf end >&2`, "--concurrency", "2", "--drain")
	r.awaitLines("started", 2)
	r.touch("go")
	worker.exits(0)
	for _, id := range ids {
		r.holds(worker.Output(), id+" | begun "+id+"\n")
		r.holds(worker.Log(), id+" | end\n")
		r.holds("\n"+r.log(id), "begun ")
	}
}

func TestEachSubjectHasItsOwnWorkspace(t *testing.T) {
	r := setUp(t)
	program.Write(r.path("count"), "#!/bin/sh\necho >>runs; wc -l <runs >$SWITCHBOARD_SUMMARY_FILE\n")
	want := map[string]string{}
	for _, c := range []struct {
		todo J
		runs string
	}{{J{"subject": "../x"}, "1"}, {J{"subject": "../X"}, "1"}, {J{"subject": "../x"}, "2"}, {J{"subject": "../x", "parallel": true}, "1"}, {J{}, "1"}, {J{}, "1"}} {
		want[r.Push(c.todo)] = c.runs
	}
	// Two senders who name one subject are strangers to each other.
	for range 2 {
		url := r.Owner.Do("POST /endpoints/"+r.Slug+"/webhooks", J{"source_type": "generic"}).OK().Str("ingest_url")
		id := testbed.Send(t, http.MethodPost, url, J{"ruleName": "Disk", "ruleId": 1, "state": "ok"}).OK().Str("todos.0.id")
		r.holds(r.todo(id).Str("subject"), ":")
		want[id] = "1"
	}
	r.run("work", "--drain", "--workspace", "spaces", "--", "./count").exits(0)
	for id, runs := range want {
		r.todo(id).Has(J{"attempts.0.summary": runs})
	}
	r.holds(r.work("true", "--workspace", ".local/share/switchboard/spaces").exits(1).Log(), "is to be hidden")
}

func TestACommandNotifiesItsOwnerWithNoToken(t *testing.T) {
	eachDoor(t, func(t *testing.T, r *rig, flags []string) {
		r.Owner.Do("PATCH /endpoints/"+r.Slug, J{"verbs": []string{"work", "notify_owner"}}).OK()
		id := r.Push()
		r.drain(binary+` notify "Look at this" --severity HIGH`, flags...)
		r.holds(r.log(id), "Nobody is told")
		r.Owner.Do("PATCH /endpoints/"+r.Slug, J{"verbs": []string{"work"}}).OK()
		id = r.Push()
		r.drain(binary+` notify Again; SWITCHBOARD_RUN_URL=${SWITCHBOARD_RUN_URL}x `+binary+` notify Guessed; true`, flags...)
		r.holds(r.log(id), "notify_owner is not granted", "404")
	})
}
