//go:build unix

package work_test

import (
	"bytes"
	"encoding/base64"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/program"
)

func TestCatShowsTheTodo(t *testing.T) {
	eachDoor(t, func(t *testing.T, r *rig, flags []string) {
		w := r.run(slices.Concat([]string{"work"}, flags, []string{"--", "cat"})...)
		w.says("connected")
		id := r.Owner.Do("POST /endpoints/"+r.Slug+"/todos", `{"title": "hello", "payload": {"n": 1234567890123456789,
			"s": "<a>"}}`).OK().Str("id")
		todo := r.awaitDone(id).Has(J{"attempts.0.relay": true, "attempts.0.summary": nil, "result.exit_code": 0})
		w.signal(syscall.SIGTERM).exits(0)

		out := w.Output()
		got := gjson.Parse(out)
		if strings.Index(out, "\n") != len(out)-1 || strings.Contains(out, "sbl_") || got.Get("id").Str != id || got.Get("title").Str != "hello" ||
			got.Get("payload.n").Raw != "1234567890123456789" || got.Get("payload.s").Str != "<a>" || got.Get("prior_attempts").Raw != "[]" {
			t.Errorf("the command got %s", out)
		}
		if todo.Str("result.output") != out || !strings.Contains(todo.Str("attempts.0.claimant"), program.Must(os.Hostname())) {
			t.Errorf("the todo is %s", todo.Raw)
		}
	})
}

func TestCatCannotSteerTheTerminal(t *testing.T) {
	r := setUp(t)
	const steering = "a\u009b2J\x7f\u202ez"
	r.deliver([]byte(`"`+steering+`"`), "application/json")
	if out := r.drain(`cat`).Output(); strings.ContainsAny(out, "\u009b\x7f\u202e") || gjson.Get(out, "payload").Str != steering {
		t.Errorf("the command got %q", out)
	}
}

func (r *rig) deliver(body []byte, contentType string) string {
	url := r.Connect().Call("create_webhook", J{"source_type": "generic", "target_queue": "inbox"}).OK().Str("ingest_url")
	return testbed.Send(r.t, http.MethodPost, url, body, "Content-Type", contentType).OK().Str("todos.0.id")
}

func TestALargePayloadArrivesWhole(t *testing.T) {
	document := `{"id":1234567890123456789,"text":"` + strings.Repeat("né 日本語 <😀>", 5<<20/20) + `"}`
	prose := strings.Repeat("a line\x00 of 文\n", 30_000)
	blob := bytes.Repeat([]byte{0xff, 0, 'a', 0xe6}, 100_000)
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		r := on(t, bed)
		for _, owner := range []bool{false, true} {
			var flags []string
			if owner {
				flags = r.asOwner()
			}
			ids := []string{r.deliver([]byte(document), "application/json"), r.deliver([]byte(prose), "text/plain"), r.deliver(blob, "application/octet-stream")}
			r.drain(`cat >$SWITCHBOARD_TODO_ID`, flags...)
			got := func(i int, path string) gjson.Result { return gjson.Get(r.file(ids[i]), path) }
			if got(0, "payload").Raw != document || got(0, "payload_truncated").Exists() {
				t.Errorf("of %d bytes of JSON, %d came", len(document), len(got(0, "payload").Raw))
			}
			if got(1, "payload").Str != prose || got(2, "payload_base64").Str != base64.StdEncoding.EncodeToString(blob) {
				t.Error("the text or the bytes differ")
			}
		}
	})
}

func TestTheLeaseIsKeptWhileThePayloadIsFetched(t *testing.T) {
	r := setUp(t)
	p, id := r.proxy(), r.deliver(bytes.Repeat([]byte("a"), 100_000), "text/plain")
	p.on("read_payload", badGateway)
	w := r.work(`wc -c`, "--drain", "--lease", "6s")
	p.await(t, "heartbeat", 2)
	p.on("read_payload", nil)
	w.exits(0)
	r.todo(id).Has(J{"state": "done", "attempt": 1})
}

func TestAPayloadThatCannotBeReadIsNotBlamedOnTheCommand(t *testing.T) {
	r := setUp(t)
	p, id := r.proxy(), r.deliver(bytes.Repeat([]byte("a"), 100_000), "text/plain")
	refuse := func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte(`{"jsonrpc": "2.0", "result": {"isError": true, "_meta": {"switchboard/refusal": {"code": "forbidden", "detail": "not granted"}}}}`))
	}
	p.on("read_payload", refuse)
	r.work(`true`).exits(1).says("switchboard: the worker could not read the payload of " + id + ".*not granted")
	r.todo(id).Has(J{"state": "pending", "attempts.0.summary": "the worker could not read the payload"})

	p.on("release", refuse)
	r.work(`true`).exits(1).says("the report was refused.* verb=release .*not granted")
}

func TestHowACommandEnds(t *testing.T) {
	const toSummary = ` >"$SWITCHBOARD_SUMMARY_FILE"; `
	cases := map[string]J{
		`echo fine` + toSummary:                      {"state": "done", "attempts.0.summary": "fine"},
		`echo private; exit 3`:                       {"state": "failed", "dead_letter": false, "attempts.0.summary": "exit status 3", "result.output": "private\n", "result.exit_code": 3},
		`echo oops >&2; exit 65`:                     {"dead_letter": true, "cause": "failed_for_good", "attempts.0.summary": "exit status 65", "result.output": "oops\n"},
		`kill -9 $$`:                                 {"state": "failed", "dead_letter": false, "attempts.0.summary": "signal: killed", "result.exit_code": nil},
		`printf 'a\0b\377\n'` + toSummary + `exit 1`: {"attempts.0.summary": "ab\uFFFD"},
		`echo` + toSummary + `exit 1`:                {"attempts.0.summary": "exit status 1"},
		`yes 日 | tr -d '\n' | head -c 90000` + toSummary + `exit 1`: {"attempts.0.summary": strings.Repeat("日", 681) + "…"},
		`mkfifo "$SWITCHBOARD_SUMMARY_FILE"; exit 1`:                {"attempts.0.summary": "exit status 1"},
		`ln -s /dev/zero "$SWITCHBOARD_SUMMARY_FILE"; exit 1`:       {"attempts.0.summary": "exit status 1"},
		`head -c 300000 /dev/zero | tr '\0' '\1'`:                   {"state": "done", "result.output": strings.Repeat("\x01", 8192), "result.output_truncated": true},
		`printf 'a\0b\377<'`:                                        {"state": "done", "result.output": "ab\uFFFD<"},
		`yes 日 | tr -d '\n' | head -c 90000`:                        {"result.output": strings.Repeat("日", 2730)},
	}
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		r := on(t, bed)
		for script, want := range cases {
			r.drainTo(r.Push(), want, "sh", "-c", script)
		}
		if left := program.Must(os.ReadDir(r.path("tmp"))); len(left) > 0 {
			t.Errorf("left behind: %v", left)
		}
	})
}

func TestACommandThatReadsNothingAndLeavesChildren(t *testing.T) {
	r := setUp(t)
	id := r.deliver(bytes.Repeat([]byte("a"), 1<<20), "text/plain")
	r.drain(`exec 3<&0; sleep 200 <&3 & echo $! >>pids`)
	r.todo(id).Has(J{"state": "done"})
	if alive(r.lines("pids")[0]) {
		t.Error("the child is still running")
	}
}

func TestAChildThatLeavesTheGroupIsEnded(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux can follow it")
	}
	r := setUp(t)
	r.Push()
	w := r.work(`setsid sh -c '`+strings.ReplaceAll(family, `'`, `'\''`)+`' & wait`, "--lease", "10s")
	r.awaitLines("pids", 3)
	w.Kill()
	r.noOrphans()
}

func TestTheCommandInheritsNoCredential(t *testing.T) {
	r := setUp(t)
	id := r.Push()
	r.set("SWITCHBOARD_API_KEY=k", "SWITCHBOARD_DATABASE_URL=u", "SWITCHBOARD_ANYTHING=x", "SWITCHBOARD_TODO_ID=stale", "MODEL_KEY=kept")
	env := r.drain(`env`).Output()
	if strings.Count(env, "SWITCHBOARD_") != 4 || !strings.Contains(env, "SWITCHBOARD_TODO_ID="+id) || !strings.Contains(env, "MODEL_KEY=kept") {
		t.Errorf("the environment is:\n%s", env)
	}
}

func TestEvenAnUnconfinedCommandCannotReadTheWorkersEnvironment(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux can prevent it")
	}
	r := setUp(t)
	attr := &syscall.SysProcAttr{}
	if os.Getuid() == 0 { // who may read anything
		attr.Credential = &syscall.Credential{Uid: 65534, Gid: 65534}
		for _, dir := range []string{filepath.Dir(r.dir), r.dir, r.path("tmp")} {
			program.Check(os.Chmod(dir, 0o777))
		}
	}
	r.Push()
	const script = `read -r _ _ _ worker _ </proc/$PPID/stat; echo worker=$worker; cat /proc/$PPID/environ /proc/$worker/environ; true`
	w := r.launch(attr, "work", "--drain", "--unconfined", "--", "sh", "-c", script).exits(0)
	if out := w.Output(); strings.Contains(out, r.Token) || !strings.Contains(out, "PATH=") || !strings.Contains(w.Log(), "Permission denied") {
		t.Errorf("the command read %q", out)
	}
}

func TestTheTimeoutFailsTheTodo(t *testing.T) {
	r := setUp(t)
	id := r.Push()
	r.work(`trap 'exit 0' TERM; `+family, "--drain", "--timeout", "2s", "--lease", "10s").exits(1)
	r.todo(id).Has(J{"state": "failed", "dead_letter": false, "attempts.0.summary": "timed out after 2s"})
	if slices.ContainsFunc(r.lines("pids"), alive) {
		t.Error("a process outlived the attempt")
	}
}

func TestAScriptThatAlwaysFailsEndsInOneMessage(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		r := on(t, bed)
		gotify := r.Owner.Phone()
		id := r.Push(J{"title": "doomed"})
		for attempt := range 5 {
			bed.Advance(5 * time.Minute)
			prior := gjson.Get(r.work(`cat; echo private >&2; exit 7`, "--drain").exits(1).Output(), "prior_attempts.#.summary").Array()
			if len(prior) != attempt || attempt > 0 && prior[0].Str != "exit status 7" {
				t.Errorf("attempt %d was told of %v", attempt+1, prior)
			}
		}
		r.todo(id).Has(J{"dead_letter": true, "attempt": 5})
		testbed.Eventually(t, "the message is sent", func() bool {
			bed.Advance(time.Second)
			return r.Owner.Do("GET /notifications", nil).OK().Get("notifications.#.state").Raw == `["sent"]`
		})
		calls, log := gotify.Calls(), r.Owner.Do("GET /notifications", nil).Raw
		if len(calls) != 1 || !strings.Contains(log, `"relay.exhausted"`) || !strings.Contains(calls[0].Raw, "exit status 7") || strings.Contains(calls[0].Raw, "private") {
			t.Errorf("Gotify got %v, and the log is %s", calls, log)
		}
	})
}
