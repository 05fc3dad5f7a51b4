// Package architecture checks the code against the rules of docs/architecture.md.
package architecture

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const (
	root     = "../.."
	internal = "github.com/switchboard/switchboard/internal/"
)

// layers is the folders of internal/, lowest first.
var layers = []string{"platform", "wire", "account", "inbound", "alert", "work", "report", "op", "transport", "client", "app"}

// file is one file of the product. Its names are paths from internal/.
type file struct {
	name, pkg string
	*ast.File
}

// files parses the product's files for every operating system. Reading them
// also shows the test cache what these tests depend on.
func files(t *testing.T) (all []file) {
	t.Helper()
	tree := os.DirFS(root + "/internal")
	err := fs.WalkDir(tree, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), root+"/internal/"+name, nil, parser.SkipObjectResolution)
		all = append(all, file{name, path.Dir(name), parsed})
		return err
	})
	if err != nil || len(all) == 0 {
		t.Fatalf("read %d files: %v", len(all), err)
	}
	return all
}

// imports names the product's own packages by their paths from internal/.
func (f file) imports() (all []string) {
	for _, spec := range f.Imports {
		all = append(all, strings.TrimPrefix(literal(spec.Path), internal))
	}
	return all
}

// uses reports whether an expression is one of the given names of a package,
// under whatever name the file imports that package.
func (f file) uses(n ast.Node, pkg string, names ...string) bool {
	selector, ok := n.(*ast.SelectorExpr)
	if !ok || !slices.Contains(names, selector.Sel.Name) {
		return false
	}
	i := slices.Index(f.imports(), pkg)
	if i < 0 {
		return false
	}
	local := path.Base(pkg)
	if f.Imports[i].Name != nil {
		local = f.Imports[i].Name.Name
	}
	qualifier, ok := selector.X.(*ast.Ident)
	return ok && qualifier.Name == local
}

// literal is the value of a string literal, and is empty for anything else.
func literal(n ast.Node) string {
	lit, ok := n.(*ast.BasicLit)
	if !ok || lit.Kind != token.STRING {
		return ""
	}
	value, _ := strconv.Unquote(lit.Value) // the parser has accepted it
	return value
}

// within reports whether name is one of the paths, or is under one.
func within(name string, paths ...string) bool {
	return slices.ContainsFunc(paths, func(p string) bool { return strings.HasPrefix(name+"/", p+"/") })
}

func TestTheDiagramShowsTheTree(t *testing.T) {
	page, err := os.ReadFile(root + "/docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	_, diagram, _ := strings.Cut(string(page), "```\n"+layers[0])
	diagram, _, _ = strings.Cut(layers[0]+diagram, "```")

	var order, drawn []string
	for line := range strings.Lines(diagram) {
		words := strings.Fields(line)
		if len(words) > 0 && line[0] != ' ' {
			order, words = append(order, strings.TrimSuffix(words[0], "/")), words[1:]
		}
		for _, pkg := range words {
			drawn = append(drawn, order[len(order)-1]+"/"+pkg)
		}
	}
	if !slices.Equal(order, layers) {
		t.Errorf("the diagram's layers are %v, want %v", order, layers)
	}
	drawn = append(drawn, order...)

	// The diagram goes two folders deep.
	var present []string
	for _, f := range files(t) {
		folders := strings.Split(f.pkg, "/")
		present = append(present, folders[0], path.Join(folders[:min(2, len(folders))]...))
	}
	slices.Sort(present)
	for _, folder := range slices.Compact(present) {
		if !slices.Contains(drawn, folder) {
			t.Errorf("internal/%s is not in the diagram of docs/architecture.md", folder)
		}
	}
	for _, folder := range drawn {
		if !slices.Contains(present, folder) {
			t.Errorf("the diagram of docs/architecture.md has %s, which is not in internal/", folder)
		}
	}
}
