package work_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/program"
)

// standby returns the id of the guard that waits with a worker's claim. busy are those that have a command.
func (p *process) standby(busy ...string) (pid string) {
	p.T.Helper()
	p.says("connected") // so the guards that only try a mechanism are gone
	testbed.Eventually(p.T, "a guard stands by", func() bool {
		for _, stat := range program.Must(filepath.Glob("/proc/[0-9]*/stat")) {
			_, rest, _ := strings.Cut(program.Read(stat), ") ")
			pid = filepath.Base(filepath.Dir(stat))
			if slices.Contains(busy, pid) {
				continue
			}
			if fields := strings.Fields(rest); len(fields) > 1 && fields[1] == strconv.Itoa(p.Cmd.Process.Pid) && program.Read("/proc/"+pid+"/cmdline") == "switchboard-guard\x00" {
				return true
			}
		}
		return false
	})
	return pid
}

func TestAGuardThatStoodByHidesWhatIsThereNow(t *testing.T) {
	eachSystem(t, func(t *testing.T, h *home) {
		h.sh("mkdir -p srv/data srv/disk")
		h.useToken()
		w := h.work(`echo $PPID; cat srv/data/key srv/disk/linked; true`, "--data-dir", "srv/data")
		guard := w.standby()
		h.sh(`cd srv; rmdir data; mkdir data; echo secret | tee data/key >disk/linked; ln -s ../disk/linked data`)
		h.push()
		w.says("msg=completed")
		if out := w.signal(syscall.SIGTERM).exits(0).Output(); out != guard+"\n" {
			t.Errorf("guard %s stood by, and the command printed %q", guard, out)
		}
	})
}

func TestARunCannotReachIntoTheGuardThatStandsByForTheNext(t *testing.T) {
	eachSystem(t, func(t *testing.T, h *home) {
		h.sh("mkfifo next")
		h.useToken()
		w := h.work(`read -r guard <next; for part in cmdline environ mem fd/0 fd/3 root/; do (: </proc/$guard/$part) && echo $part; done; true`, "--concurrency", "2")
		first := w.standby()
		h.push()
		h.sh("echo " + w.standby(first) + " >next")
		w.says("msg=completed")
		if out := w.signal(syscall.SIGTERM).exits(0).Output(); !strings.HasSuffix(out, " | cmdline\n") || strings.Count(out, "\n") != 1 {
			t.Errorf("the command could open %q", out)
		}
	})
}

// The mounts are in a namespace of the test's own.
func TestACommandSeesAMountThatCameWhileItsGuardStoodBy(t *testing.T) {
	t.Parallel()
	needNamespaces(t, os.Getuid())
	h := newHome(t, os.Getuid())
	h.sh("mkdir view; mkfifo go")
	script := `(read -r _ <go; mount --bind .local view; switchboard todo add --endpoint demo job >/dev/null) &
		exec switchboard work --endpoint demo -- sh -c 'ls view/share; cat view/share/switchboard/api.key; true'`
	w := h.start(exec.Command("unshare", "--map-root-user", "--mount", "sh", "-ec", script), &syscall.SysProcAttr{})
	w.standby()
	h.sh("echo >go")
	w.says("msg=completed")
	if out := w.signal(syscall.SIGTERM).exits(0).Output(); out != "switchboard\n" {
		t.Errorf("the command printed %q", out)
	}
}

func TestAGuardThatDiedWhileItStoodByCostsNoAttempt(t *testing.T) {
	r := setUp(t)
	w := r.work(`echo $SWITCHBOARD_TODO_ID "${PWD%/*}"`, "--workspace", r.path("not UTF-8 \xe9"))
	guard := w.standby()
	program.Check(syscall.Kill(program.Must(strconv.Atoi(guard)), syscall.SIGKILL))
	testbed.Eventually(t, "all its threads are gone", func() bool { return !alive(guard) && len(program.Must(os.ReadDir("/proc/"+guard+"/task"))) == 1 })
	id := r.Push()
	r.awaitDone(id).Has(J{"attempts.#": 1})

	guard = w.standby()
	testbed.Eventually(t, "the output is passed on", func() bool { return w.Output() == fmt.Sprintln(id, r.path("not UTF-8 \xe9")) })
	w.Kill()
	testbed.Eventually(t, "the next guard ends with its worker", func() bool { return !alive(guard) })
}
