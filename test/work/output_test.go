//go:build unix

package work_test

import (
	"bytes"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/program"
)

// piped starts a worker whose standard output is a pipe that is not read yet. A shell gives it redirect.
func (r *rig) piped(redirect string, args ...string) (*process, *os.File) {
	reader, writer, err := os.Pipe()
	program.Check(err)
	defer writer.Close()
	r.t.Cleanup(func() { _ = reader.Close() })
	cmd := exec.Command("sh", slices.Concat([]string{"-c", `exec "$@" ` + redirect, "sh", binary, "work"}, args)...)
	cmd.Stdout = writer
	return r.start(cmd, &syscall.SysProcAttr{}), reader
}

func TestOutputThatNobodyReadsHoldsNothingUp(t *testing.T) {
	t.Parallel()
	for name, redirect := range map[string]string{"stdout": "", "both": "2>&1"} {
		t.Run(name, func(t *testing.T) {
			r := setUp(t)
			id := r.Push()
			w, _ := r.piped(redirect, "--timeout", "2s", "--drain", "--", "sh", "-c", `head -c 4400000 /dev/zero; sleep 200`)
			w.exits(1)
			r.todo(id).Has(J{"attempts.0.summary": "timed out after 2s"})
			if redirect == "" {
				w.says("the end of the output was not read.* bytes=")
			}
		})
	}
}

func TestSignalsGetPastAnAgentsUnreadTranscript(t *testing.T) {
	r := setUp(t)
	r.set("WORDS="+strings.Repeat("x", 100_000), "GORACE=atexit_sleep_ms=0")
	program.Check(os.WriteFile(r.path("prompt.md"), []byte("Work."), 0o600))
	done := r.Push(J{"title": "say $WORDS; say $WORDS; finish done"})
	w, _ := r.piped("2>&1", "--acp", "--prompt", "prompt.md", "--grace", "0", "--", program.Must(os.Executable()), fakeAgentArg, "http")
	r.awaitDone(done)
	hung := r.Push(J{"title": "hang"})
	testbed.Eventually(t, "the agent has its second prompt", func() bool { return strings.Count(r.file("prompts"), "<todo>") == 2 })
	w.signal(syscall.SIGTERM).exits(0)
	r.todo(hung).Has(J{"state": "pending", "attempt": 0})
}

func TestALateReaderGetsAllOrIsToldWhatItMissed(t *testing.T) {
	t.Parallel()
	for _, size := range []int{1_000_000, 5_000_000} {
		t.Run(strconv.Itoa(size), func(t *testing.T) {
			r := setUp(t)
			id := r.Push()
			_, reader := r.piped("", "--", "sh", "-c", `head -c `+strconv.Itoa(size)+` /dev/zero`)
			r.awaitDone(id)
			program.Check(reader.SetReadDeadline(time.Now().Add(time.Minute)))
			var got []byte
			marker, told := regexp.MustCompile(`\[(\d+) bytes left out.*\n`), 0
			for piece := make([]byte, 1<<16); bytes.Count(got, []byte{0})+told < size; {
				n := program.Must(reader.Read(piece))
				got = append(got, piece[:n]...)
				if match := marker.FindSubmatch(got[max(len(got)-100, 0):]); match != nil {
					told = program.Must(strconv.Atoi(string(match[1])))
				}
			}
			if read := bytes.Count(got, []byte{0}); read+told != size || read < min(size, 4<<20) {
				t.Errorf("%d bytes came, and %d were said to be left out", read, told)
			}
		})
	}
}
