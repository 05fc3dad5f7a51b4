package program

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// Checkup is the report of one run of the doctor.
type Checkup struct {
	Raw string
	t   *testing.T
}

// Doctor runs cmd with --json, and checks that its exit code goes with its report.
func Doctor(t *testing.T, cmd *exec.Cmd) Checkup {
	t.Helper()
	cmd.Args = append(cmd.Args, "--json")
	p := Start(t, cmd)
	code := p.Wait()
	if faults := gjson.Get(p.Output(), "faults"); !faults.Exists() || int64(code) != min(faults.Int(), 1) {
		t.Fatalf("exit code %d after %s%s", code, p.Output(), p.Log())
	}
	return Checkup{p.Output() + p.Log(), t}
}

// Finds checks that one finding of the check has the status and all the words.
func (c Checkup) Finds(status, check string, words ...string) Checkup {
	c.t.Helper()
	if !slices.ContainsFunc(gjson.Get(c.Raw, "findings").Array(), func(f gjson.Result) bool {
		said := f.Get("subject").Str + " " + f.Get("detail").Str + " " + f.Get("advice").Str
		return f.Get("status").Str == status && f.Get("check").Str == check && (status != "fault" || f.Get("advice").Str != "") &&
			!slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(said, word) })
	}) {
		c.t.Errorf("no %s of the %s with %q in %s", status, check, words, c.Raw)
	}
	return c
}

// Omits checks that none of the words is anywhere in the output.
func (c Checkup) Omits(words ...string) Checkup {
	c.t.Helper()
	for _, word := range words {
		if strings.Contains(c.Raw, word) {
			c.t.Errorf("%q is in %s", word, c.Raw)
		}
	}
	return c
}
