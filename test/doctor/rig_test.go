//go:build unix

// Package doctor_test runs the built doctor against whole servers, with one thing wrong at a time.
package doctor_test

import (
	"maps"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	// The test cache sees only imports, and must notice a change to the program.
	_ "github.com/switchboard/switchboard/internal/app/cli"
	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
	"github.com/switchboard/switchboard/test/testbed/program"
)

type (
	J        = testbed.J
	Settings = testbed.Settings
)

var binary string

func TestMain(m *testing.M) { program.Main(m, &binary) }

// site is a running server, and the settings that the doctor is given for it.
type site struct {
	*testbed.Bed
	server   *testbed.Server
	settings Settings
}

func start(bed *testbed.Bed, more ...Settings) *site {
	bed.StartAtRealTime() // the doctor dates its probes by its own clock
	s := &site{Bed: bed, settings: Settings{
		"DATA_DIR": bed.At.Dir, "DATABASE_URL": bed.At.URL, "SECRET_ENCRYPTION_KEY": secret.NewKey(),
		"PUSH_ALLOW_HTTP": "true", "NOTIFY_HOOK_ALLOW_CIDRS": "127.0.0.1/32",
	}}
	for _, m := range more {
		maps.Copy(s.settings, m)
	}
	s.server = bed.Start(s.settings)
	s.settings["ADDR"] = strings.TrimPrefix(s.server.LocalURL, "http://")
	return s
}

func onSQLite(t *testing.T, more ...Settings) *site {
	return start(testbed.New(t, dbtest.SQLite(t)), more...)
}

func (s *site) doctor(changed ...Settings) program.Checkup {
	s.T.Helper()
	return doctor(s.T, append([]Settings{s.settings}, changed...)...)
}

// doctor's default address is a port that cannot be connected to, so that it calls nothing but what a test set up.
func doctor(t *testing.T, settings ...Settings) program.Checkup {
	t.Helper()
	return program.Doctor(t, command(t, settings...))
}

func command(t *testing.T, settings ...Settings) *exec.Cmd {
	cmd := exec.Command(binary, "doctor", "--timeout", "60s")
	cmd.Env = []string{"HOME=" + t.TempDir(), "TMPDIR=" + os.TempDir(), "SWITCHBOARD_ADDR=127.0.0.1:0"}
	for _, s := range settings {
		for name, value := range s {
			cmd.Env = append(cmd.Env, "SWITCHBOARD_"+name+"="+value)
		}
	}
	return cmd
}

func faultsOf(c program.Checkup) (checks []string) {
	for _, f := range gjson.Get(c.Raw, `findings.#(status=="fault")#.check`).Array() {
		checks = append(checks, f.Str)
	}
	return checks
}
