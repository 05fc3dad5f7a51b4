//go:build unix

package work_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed/dbtest"
	"github.com/switchboard/switchboard/test/testbed/program"
)

func TestTheCronScriptHoldsOffAfterAFailure(t *testing.T) {
	if _, err := exec.LookPath("flock"); err != nil {
		dbtest.Lacks(t, "flock")
	}
	dir := t.TempDir()
	script := strings.NewReplacer("/run/", dir+"/", "/etc/switchboard/", dir+"/", "PATH=", "PATH="+dir+":").Replace(program.Read("../../examples/workers/drain"))
	program.Write(dir+"/runuser", "#!/bin/sh\necho run >>"+dir+"/runs; exit $STATUS\n")
	cron := func(status string, code, runs int) {
		t.Helper()
		program.Check(os.WriteFile(dir+"/reviewer.env", []byte("STATUS="+status+"\n"), 0o600))
		cmd := exec.Command("sh", "-c", script)
		out, _ := cmd.CombinedOutput() // the code is checked
		if got := strings.Count(program.Read(dir+"/runs"), "run"); got != runs || cmd.ProcessState.ExitCode() != code {
			t.Fatalf("%d runs and %v, want %d and exit %d\n%s", got, cmd.ProcessState, runs, code, out)
		}
	}
	cron("0", 0, 1)
	cron("1", 1, 2)
	cron("0", 0, 2)
	program.Check(os.Chtimes(dir+"/switchboard-reviewer.failed", time.Time{}, time.Now().Add(-2*time.Hour)))
	cron("0", 0, 3)
}

func TestTheUnitGivesUpWhileReleasesAreFree(t *testing.T) {
	section, _, _ := strings.Cut(program.Read("../../examples/workers/reviewer.service"), "[Service]")
	if !strings.Contains(section, "\nStartLimitIntervalSec=1h\nStartLimitBurst=3\n") {
		t.Errorf("no limit on starts in:\n%s", section)
	}
}
