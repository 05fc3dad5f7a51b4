package work_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/switchboard/switchboard/internal/platform/upload"
	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
	"github.com/switchboard/switchboard/test/testbed/program"
)

var largest = flag.Bool("largest", false, "give a worker the largest payload of each kind, four at once")

const memoryCap = 100_000_000

// memoryGroup makes a cgroup inside the test's own, in which the kernel kills what goes over the cap.
func memoryGroup(t *testing.T) (dir string) {
	own := regexp.MustCompile(`:memory:(.*)`).FindStringSubmatch(program.Read("/proc/self/cgroup"))
	if own == nil {
		t.Skip("there is no memory cgroup of version 1")
	}
	parent := filepath.Join("/sys/fs/cgroup/memory", own[1])
	if _, err := os.Stat(parent); err != nil { // a container sees its own as the root
		parent = "/sys/fs/cgroup/memory"
	}
	dir, err := os.MkdirTemp(parent, "switchboard-work-")
	if err != nil {
		t.Skip("no memory cgroup can be made:", err)
	}
	t.Cleanup(func() { testbed.Eventually(t, "the cgroup is empty", func() bool { return os.Remove(dir) == nil }) })
	program.Check(os.WriteFile(dir+"/memory.limit_in_bytes", []byte(strconv.Itoa(memoryCap)), 0))
	program.Check(os.WriteFile(dir+"/memory.swappiness", []byte("0"), 0))
	return dir
}

// figure returns the number after a name in one of the kernel's files, or 0.
func figure(path, name string) (n int) {
	_, rest, _ := strings.Cut(program.Read(path), name)
	_, _ = fmt.Sscan(rest, &n)
	return n
}

// capped runs the program, and all that it starts, under the cap. Its output is thrown away.
func (r *rig) capped(args ...string) {
	r.t.Helper()
	group, together, resident := memoryGroup(r.t), 0, 0
	p := r.start(exec.Command("sh", slices.Concat([]string{"-c", `echo $$ >"$0/cgroup.procs" && exec "$@" >/dev/null`, group, binary}, args)...), &syscall.SysProcAttr{})
	for ; !p.HasExited(); time.Sleep(20 * time.Millisecond) {
		together = max(together, figure(group+"/memory.stat", "total_rss"))
		resident = max(resident, 1024*figure(fmt.Sprintf("/proc/%d/status", p.Cmd.Process.Pid), "VmHWM:"))
	}
	r.t.Logf("%v: %d MB of their own in all its processes, and %d MB resident in the first", args[:2], together/1e6, resident/1e6)
	if p.exits(0); !strings.Contains(program.Read(group+"/memory.oom_control"), "oom_kill 0") {
		r.t.Error("a process was killed for its memory")
	}
}

func TestAnyPayloadFitsUnderTheMemoryCap(t *testing.T) {
	size, atOnce := 4<<20, 1
	if *largest {
		size, atOnce = upload.Max, 4
	}
	fill := func(start, unit, end string) func() []byte {
		return func() []byte {
			return slices.Concat([]byte(start), bytes.Repeat([]byte(unit), (size-len(start)-len(end))/len(unit)), []byte(end))
		}
	}
	kinds := map[string]func() []byte{"NULs": fill("", "\x00", "")}
	if *largest {
		kinds["binary"], kinds["deep"], kinds["wide"] = fill("", "\xff\x00", ""), fill("", "[", ""), fill("{", `"k":[0],`, `"z":0}`)
		kinds["one string"], kinds["one number"] = fill(`"`, "\x7f", `"`), fill("0.", "1", "")
	}
	for name, body := range kinds {
		t.Run(name, func(t *testing.T) {
			r := on(t, testbed.New(t, dbtest.Location{Dir: t.TempDir()}))
			var ids []string
			for range atOnce {
				ids = append(ids, r.deliver(body(), "application/octet-stream"))
			}
			// Each command waits for the others, and prints all that it gets.
			script := fmt.Sprintf(`echo >>started; until [ $(wc -l <started) -ge %d ]; do sleep 0.1; done; { tee /dev/fd/3 | wc -c >$SWITCHBOARD_SUMMARY_FILE; } 3>&1`, atOnce)
			r.capped("work", "--concurrency="+strconv.Itoa(atOnce), "--drain", "--", "sh", "-c", script)
			for _, id := range ids {
				if got := r.todo(id).Has(J{"state": "done", "attempt": 1}).Get("attempts.0.summary").Int(); got < int64(size) {
					t.Errorf("the command got %d bytes", got)
				}
			}
			r.asOwner()
			r.capped("todo", "payload", ids[0], "--json")
			if *largest {
				r.capped("todo", "show", ids[0])
			}
		})
	}
}
