//go:build linux

// Package packaging_test checks what a release ships: the archive, the Debian
// package and the example alerts.
package packaging_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

const root = "../../"

// run returns the output of a command that must succeed. It sees none of a
// developer's own settings, and neither it nor the Go tool leaves loopback.
func run(t *testing.T, dir string, argv ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = dir, []string{"GOPROXY=off", "no_proxy=*"}
	for _, entry := range os.Environ() {
		if !strings.HasPrefix(entry, "SWITCHBOARD_") && !strings.HasPrefix(entry, "GOPROXY=") && !strings.HasPrefix(entry, "no_proxy=") {
			cmd.Env = append(cmd.Env, entry)
		}
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", argv, err, out)
	}
	return string(out)
}

func holds(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q is not in:\n%.3000s", word, text)
		}
	}
}
