package interop

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/test/testbed/program"
)

// guide is a page of the docs, followed on this machine and without the package.
type guide struct {
	t            *testing.T
	page, binary string
	env          []string
}

// follow takes pairs of what the page says and what stands for it here.
func follow(t *testing.T, name string, standIns ...string) *guide {
	binary := build(t)
	page := strings.NewReplacer(append(standIns, "sudo switchboardctl", "switchboard")...).Replace(program.Read("../docs/" + name))
	g := &guide{t: t, page: page, binary: binary}
	g.env = append(strings.Fields(g.block("SWITCHBOARD_BASE_URL=")),
		"SWITCHBOARD_DATA_DIR="+t.TempDir(), "PATH="+filepath.Dir(binary)+string(os.PathListSeparator)+os.Getenv("PATH"))
	return g
}

// block returns the first block of code that holds the words.
func (g *guide) block(words string) string {
	g.t.Helper()
	for _, match := range regexp.MustCompile("(?ms)^```\\w+\n(.*?)^```$").FindAllStringSubmatch(g.page, -1) {
		if strings.Contains(match[1], words) {
			return match[1]
		}
	}
	g.t.Fatalf("the page has no block with %q", words)
	return ""
}

func (g *guide) serve() *process {
	p := start(g.t, exec.Command(g.binary, "serve"), g.env...)
	p.await("is ready")
	return p
}

// sh returns what a script prints on its standard output. The script must succeed.
func (g *guide) sh(script string) string {
	g.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Env = g.env
	p := program.Start(g.t, cmd)
	if code := p.Wait(); code != 0 {
		g.t.Fatalf("%s\nexit code %d after:\n%s%s", script, code, p.Output(), p.Log())
	}
	return p.Output()
}

func (g *guide) doctor(env ...string) program.Checkup {
	g.t.Helper()
	cmd := exec.Command(g.binary, "doctor", "--timeout", "60s")
	cmd.Env = slices.Concat(g.env, env)
	return program.Doctor(g.t, cmd)
}

// find returns the pattern's first match in text.
func find(t *testing.T, pattern, text string) string {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if match == nil {
		t.Fatalf("nothing like %s in:\n%s", pattern, text)
	}
	return match[len(match)-1]
}
