//go:build unix

package work_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
	"github.com/switchboard/switchboard/test/testbed/program"
)

func TestKillingMidTaskLosesNothing(t *testing.T) {
	t.Parallel()
	pid := func(r *rig, file string) int { return program.Must(strconv.Atoi(r.lines(file)[0])) }
	for name, c := range map[string]struct {
		victim  func(*rig, *process) int
		outcome string
	}{
		"the worker":         {func(_ *rig, w *process) int { return w.Cmd.Process.Pid }, "lease_expired"},
		"the worker's group": {func(_ *rig, w *process) int { return -w.Cmd.Process.Pid }, "lease_expired"},
		"the command":        {func(r *rig, _ *process) int { return pid(r, "pids") }, "failed"},
		"the guard":          {func(r *rig, _ *process) int { return pid(r, "guard") }, "failed"},
	} {
		t.Run(name, func(t *testing.T) {
			testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
				r := on(t, bed)
				id, w := r.Push(), r.work(`echo $PPID >guard; `+family, "--drain", "--lease", "8s")
				r.awaitLines("pids", 3)
				program.Check(syscall.Kill(c.victim(r, w), syscall.SIGKILL))
				r.noOrphans()
				testbed.Eventually(t, "the worker and the guard end", func() bool { return w.HasExited() && !alive(r.lines("guard")[0]) })
				if left := program.Must(os.ReadDir(r.path("tmp"))); len(left) > 0 && name != "the guard" {
					t.Errorf("left behind: %v", left)
				}
				bed.Advance(time.Minute)
				r.drain(`true`)
				r.todo(id).Has(J{"state": "done", "attempts.#.outcome": []string{c.outcome, "completed"}})
			})
		})
	}
}

func TestAStoppedWorkersCommandIsEnded(t *testing.T) {
	r := setUp(t)
	id, w := r.Push(), r.work(`[ -e pids ] && exit; `+family, "--lease", "5s")
	r.awaitLines("pids", 3)
	w.signal(syscall.SIGSTOP)
	r.noOrphans()
	r.bed.Advance(time.Minute)
	w.signal(syscall.SIGCONT).says("the command was ended.*suspended")
	r.awaitDone(id).Has(J{"attempts.#.outcome": []string{"lease_expired", "completed"}})
}

func TestCancelingEndsTheCommand(t *testing.T) {
	eachDoor(t, func(_ *testing.T, r *rig, flags []string) {
		id, w := r.Push(), r.work(`[ -e pids ] && exit; `+family, append(flags, "--lease", "6s")...)
		r.awaitLines("pids", 3)
		r.Owner.Do("POST /todos/"+id+"/cancel", nil).OK()
		r.noOrphans()
		w.says("no longer ours")
		r.awaitDone(r.Push())
	})
}

func TestRevokingEndsTheCommandAndTheWorker(t *testing.T) {
	eachDoor(t, func(_ *testing.T, r *rig, flags []string) {
		r.Push()
		w := r.work(family, append(flags, "--lease", "6s")...)
		r.awaitLines("pids", 3)
		r.Owner.Do("DELETE /endpoints/"+r.Slug, nil).OK()
		w.exits(1)
		r.noOrphans()
	})
}

func TestAReportWhoseAnswerIsLostIsRepeated(t *testing.T) {
	r := setUp(t)
	p, id := r.proxy(), r.Push()
	p.on("fail", func(_ http.ResponseWriter, request *http.Request) {
		p.on("fail", nil)
		p.server.ServeHTTP(httptest.NewRecorder(), request)
		panic(http.ErrAbortHandler)
	})
	r.work(`exit 1`, "--drain").exits(1).says("msg=failed")
	r.todo(id).Has(J{"attempts.#.outcome": []string{"failed"}})
}

func TestAKilledServerIsRiddenOut(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, at dbtest.Location) {
		host := newRig(t, testbed.Endpoint{})
		host.set("SWITCHBOARD_DATA_DIR="+at.Dir, "SWITCHBOARD_DATABASE_URL="+at.URL, "SWITCHBOARD_SECRET_ENCRYPTION_KEY="+secret.NewKey())
		server := host.run("serve", "--addr", "127.0.0.1:0")
		url := server.Ready()
		key := gjson.Get(host.run("admin", "user", "add", "tester", "--json").exits(0).Output(), "api_key").Str
		r := newRig(t, testbed.Owner{T: t, URL: url, Key: key}.Vend())

		id, w := r.Push(), r.work(gated+`echo $SWITCHBOARD_TODO_ID >>finished`, "--concurrency", "2")
		r.awaitLines("started", 1)
		server.Kill()
		w.says("can't claim")
		r.touch("go")
		r.awaitLines("finished", 1)
		host.run("serve", "--addr", strings.TrimPrefix(url, "http://")).Ready()
		testbed.Client.CloseIdleConnections()

		r.awaitDone(id).Has(J{"attempts.#.outcome": []string{"completed"}})
		r.awaitDone(r.Push())
		w.signal(syscall.SIGTERM).exits(0)
	})
}

func TestSIGTERMLetsCommandsFinish(t *testing.T) {
	r := setUp(t)
	id, w := r.Push(), r.work(gated, "--concurrency", "2", "--grace", "5m")
	r.awaitLines("started", 1)
	program.Check(syscall.Kill(-w.Cmd.Process.Pid, syscall.SIGINT)) // as Ctrl-C does
	w.says("stopping once")
	later := r.Push()
	r.touch("go")
	w.exits(0)
	r.todo(id).Has(J{"state": "done"})
	r.todo(later).Has(J{"state": "pending", "attempt": 0})
}

func TestSIGHUPLetsCommandsFinish(t *testing.T) {
	if signal.Ignored(syscall.SIGHUP) { // the tests run under nohup, which the worker must not inherit
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	r := setUp(t)
	id, w := r.Push(), r.work(gated)
	r.awaitLines("started", 1)
	w.signal(syscall.SIGHUP).says("stopping once")
	r.touch("go")
	w.exits(0)
	r.todo(id).Has(J{"state": "done", "attempt": 1})
}

func TestUnderNohupSIGHUPChangesNothing(t *testing.T) {
	r := setUp(t)
	w := r.start(exec.Command("nohup", binary, "work", "--", "true"), &syscall.SysProcAttr{})
	w.says("connected")
	w.signal(syscall.SIGHUP)
	r.awaitDone(r.Push())
	r.awaitDone(r.Push())
}

func TestAClosedOutputCostsNoAttempt(t *testing.T) {
	r := setUp(t)
	reader, writer, err := os.Pipe()
	program.Check(err)
	defer writer.Close()
	program.Check(reader.Close())
	// The inner shell lives to speak only if it has inherited an ignored SIGPIPE.
	id, cmd := r.Push(), exec.Command(binary, "work", "--drain", "--", "sh", "-c", `echo one; sh -c 'kill -PIPE $$; echo ignored'; true`)
	cmd.Stdout = writer
	r.start(cmd, &syscall.SysProcAttr{}).exits(0)
	r.todo(id).Has(J{"state": "done", "attempt": 1, "result.output": "one\n"})
}

func TestASecondSignalOrTheEndOfTheGraceReleases(t *testing.T) {
	t.Parallel()
	for _, grace := range []string{"5m", "1s", "0"} {
		t.Run(grace, func(t *testing.T) {
			r := setUp(t)
			id, w := r.Push(), r.work(family, "--grace", grace, "--lease", "8s")
			r.awaitLines("pids", 3)
			w.signal(syscall.SIGTERM).says("stopping once")
			if grace == "5m" {
				w.signal(syscall.SIGTERM)
			}
			w.exits(0)
			r.todo(id).Has(J{"state": "pending", "attempt": 0, "attempts.#.outcome": []string{"released"}})
			if slices.ContainsFunc(r.lines("pids"), alive) {
				t.Error("a process outlived the worker")
			}
		})
	}
}

func TestATodoThatIsLeasedDuringAShutdownGoesBack(t *testing.T) {
	r := setUp(t)
	p := r.proxy()
	held, release := p.hold("claim_next")
	id := r.Push()
	w := r.work(`echo ran`)
	<-held
	w.signal(syscall.SIGTERM)
	testbed.Eventually(t, "the claim is called off", func() bool {
		return slices.ContainsFunc(p.callsOf(""), func(call gjson.Result) bool { return call.Get("requestId").Exists() })
	})
	release()
	if w.exits(0).Output() != "" {
		t.Error("the command ran")
	}
	r.todo(id).Has(J{"state": "pending", "attempt": 0, "attempts.#.outcome": []string{"released"}})
}

func TestAShutdownThatRacesATodoStrandsNothing(t *testing.T) {
	eachDoor(t, func(t *testing.T, r *rig, flags []string) {
		for range 10 {
			w := r.work(`true`, flags...)
			w.says("connected")
			go func() { _ = w.Cmd.Process.Signal(syscall.SIGTERM) }() // exits shows whether it arrived
			id := r.Push()
			w.exits(0)
			if state := r.todo(id).Str("state"); state == "claimed" {
				t.Fatal("the todo is leased to nobody")
			} else if state == "pending" {
				r.Owner.Do("POST /todos/"+id+"/cancel", nil).OK()
			}
		}
	})
}
