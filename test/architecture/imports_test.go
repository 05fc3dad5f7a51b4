package architecture

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

var drivers = []string{"github.com/jackc", "github.com/ncruces/go-sqlite3"}

// layerOf is a package's place in layers, or -1 for one that is not the product's.
func layerOf(pkg string) int {
	return slices.IndexFunc(layers, func(layer string) bool { return within(pkg, layer) })
}

func TestImportsFollowTheLayers(t *testing.T) {
	for _, f := range files(t) {
		for _, imported := range f.imports() {
			if rule := brokenRule(f.pkg, imported); rule != "" {
				t.Errorf("internal/%s imports %s, but %s", f.name, imported, rule)
			}
		}
	}
}

func brokenRule(pkg, imported string) string {
	switch {
	case layerOf(imported) > layerOf(pkg):
		return "a layer imports only those below it"
	case within(pkg, "client") && layerOf(imported) >= 0 && !within(imported, "platform", "wire", "client"):
		return "a client imports only platform and wire"
	case within(pkg, "transport") && within(imported, "platform/db"):
		return "a transport reaches the database only through operations"
	case within(imported, drivers...) && pkg != "platform/db":
		return "only platform/db imports a driver"
	}
	return ""
}

func TestNothingUnwantedComesInIndirectly(t *testing.T) {
	// The test cache does not see what the go command reads.
	files(t)
	if _, err := os.Stat(root + "/go.mod"); err != nil {
		t.Fatal(err)
	}
	for pattern, unwanted := range map[string][]string{
		"./internal/client/...": append([]string{"platform/db", "github.com/itchyny/gojq"}, drivers...),
		"./internal/work/queue": {"alert", "inbound/webhook", "inbound/source"},
		"./cmd/switchboard":     {"github.com/modelcontextprotocol/go-sdk"},
	} {
		list := exec.CommandContext(t.Context(), "go", "list", "-C", root, "-buildvcs=false", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, pattern)
		list.Stderr = t.Output()
		out, err := list.Output()
		if err != nil || len(out) == 0 {
			t.Fatalf("list %s: %v", pattern, err)
		}
		for line := range strings.Lines(strings.ReplaceAll(string(out), internal, "")) {
			names := strings.Fields(line)
			for _, imported := range names[1:] {
				if within(imported, unwanted...) && !within(names[0], unwanted...) {
					t.Errorf("%s must not depend on %s, which %s imports", pattern, imported, names[0])
				}
			}
		}
	}
}
