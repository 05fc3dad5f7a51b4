package cli

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/client/guard"
	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
)

// TestMain keeps a developer's own settings, and so their server, out of the tests.
func TestMain(m *testing.M) {
	// A worker starts its own program again as the guard of its command.
	if guard.Is() {
		os.Exit(Main())
	}
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(name, "SWITCHBOARD_") && !strings.HasPrefix(name, "SWITCHBOARD_TEST_") {
			_ = os.Unsetenv(name)
		}
	}
	os.Exit(m.Run())
}

// shell runs command lines as a person would.
type shell struct {
	t     *testing.T
	stdin string
}

// local starts a server on SQLite, which the shell finds through its data folder.
func local(t *testing.T) (shell, *testbed.Server) {
	t.Helper()
	at := dbtest.SQLite(t)
	t.Setenv("SWITCHBOARD_DATA_DIR", at.Dir)
	return shell{t: t}, testbed.New(t, at).Start()
}

func (sh shell) with(stdin string) shell {
	sh.stdin = stdin
	return sh
}

type outcome struct {
	t              *testing.T
	line           string
	code           int
	stdout, stderr string
}

// run splits line at spaces, and adds each of more as one argument.
func (sh shell) run(line string, more ...string) outcome {
	var stdout, stderr bytes.Buffer
	code := execute(sh.t.Context(), append(strings.Fields(line), more...), strings.NewReader(sh.stdin), &stdout, &stderr)
	return outcome{sh.t, line, code, stdout.String(), stderr.String()}
}

// json runs a command that must succeed, with --json.
func (sh shell) json(line string, more ...string) gjson.Result {
	sh.t.Helper()
	o := sh.run(line, append(more, "--json")...).prints()
	if !gjson.Valid(o.stdout) || o.stderr != "" {
		sh.t.Fatalf("%s: want JSON alone, got %q and %q", line, o.stdout, o.stderr)
	}
	return gjson.Parse(o.stdout)
}

func (sh shell) id(line string, more ...string) string {
	sh.t.Helper()
	return sh.json(line, more...).Get("id").Str
}

func (sh shell) file(content string) string {
	sh.t.Helper()
	path := filepath.Join(sh.t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		sh.t.Fatal(err)
	}
	return path
}

// prints wants success, with each of the words on standard output.
func (o outcome) prints(words ...string) outcome {
	o.t.Helper()
	return o.check(exitDone, o.stdout, words)
}

// fails wants the exit code, no data, and each of the words on standard error.
func (o outcome) fails(code int, words ...string) outcome {
	o.t.Helper()
	equal(o.t, o.stdout, "")
	return o.check(code, o.stderr, words)
}

func (o outcome) check(code int, stream string, words []string) outcome {
	o.t.Helper()
	if o.code != code {
		o.t.Fatalf("%s: exit %d, want %d\n%.2000s%s", o.line, o.code, code, o.stdout, o.stderr)
	}
	for _, word := range words {
		if !strings.Contains(stream, word) {
			o.t.Errorf("%s: %q is not in:\n%.2000s", o.line, word, stream)
		}
	}
	return o
}

func (o outcome) hides(secret string) {
	o.t.Helper()
	if strings.Contains(o.stdout+o.stderr, secret) {
		o.t.Errorf("%s: shows %q in:\n%s%s", o.line, secret, o.stdout, o.stderr)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %.300v, want %.300v", got, want)
	}
}
