package architecture

import (
	"go/ast"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"testing"
)

var (
	creates = regexp.MustCompile(`CREATE TABLE (\w+)`)
	writes  = regexp.MustCompile(`\b(?:INSERT\s+INTO|UPDATE|DELETE\s+FROM)\s+([a-z_]+)`)
)

// This sees only statements that name their table. Restoring a backup and
// changing the encryption key do not: they go through every package's tables.
func TestEachTableIsWrittenByOnePackage(t *testing.T) {
	writers := map[string][]string{}
	for _, f := range files(t) {
		for n := range ast.Preorder(f.File) {
			for _, m := range writes.FindAllStringSubmatch(literal(n), -1) {
				writers[m[1]] = append(writers[m[1]], f.pkg)
			}
			call, ok := n.(*ast.CallExpr)
			if ok && f.uses(call.Fun, "platform/db", "NewInsert", "NewUpdate") {
				table := literal(call.Args[0])
				writers[table] = append(writers[table], f.pkg)
			}
		}
	}
	for _, table := range tables(t) {
		packages := slices.Compact(slices.Sorted(slices.Values(writers[table])))
		if len(packages) != 1 {
			t.Errorf("the table %s is written by %v, want one package", table, packages)
		}
	}
}

func tables(t *testing.T) (all []string) {
	t.Helper()
	folder := os.DirFS(root + "/internal/platform/db/migrations")
	names, _ := fs.Glob(folder, "*.sql") // fails only for a bad pattern
	for _, name := range names {
		sql, err := fs.ReadFile(folder, name)
		if err != nil {
			t.Fatal(err)
		}
		for _, m := range creates.FindAllSubmatch(sql, -1) {
			all = append(all, string(m[1]))
		}
	}
	if len(all) == 0 {
		t.Fatal("the migrations create no table")
	}
	return all
}
