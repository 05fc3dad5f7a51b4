package docs

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/op"
)

var update = flag.Bool("update", false, "write the generated parts of the references")

const generatedMark = "<!-- The rest is generated from the catalog: go test ./test/docs -run References -update -->\n"

func TestTheReferencesAreTheCatalogs(t *testing.T) {
	catalog, named := op.Catalog(op.Parts{}), &shapes{map[string]bool{}, map[string][]field{}, map[string][]field{}}
	// In this order, since each shape is described where it is first used.
	verbs := verbsReference(catalog, named)
	routes := routesReference(catalog, named)
	for path, generated := range map[string]string{"../../docs/verbs.md": verbs, "../../docs/api.md": routes} {
		page, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		written, _, _ := strings.Cut(string(page), generatedMark)
		switch want := written + generatedMark + generated; {
		case *update:
			if err := os.WriteFile(path, []byte(want), 0o600); err != nil {
				t.Fatal(err)
			}
		case string(page) != want:
			t.Errorf("%s is stale; run: go test ./test/docs -run References -update", path)
		}
	}
}

func verbsReference(catalog []*op.Op, named *shapes) string {
	var page strings.Builder
	groups := slices.Insert(slices.Clone(access.Groups), 1, access.Always)
	page.WriteString("\n| Group | Lets the agent | Verbs |\n|---|---|---|\n")
	for _, g := range groups {
		var links []string
		for _, verb := range g.Verbs {
			links = append(links, fmt.Sprintf("[`%s`](#%[1]s)", verb))
		}
		page.WriteString(row("`"+g.Name+"`", g.Allows, strings.Join(links, ", ")))
	}
	for _, g := range groups {
		fmt.Fprintf(&page, "\n## The %s group\n", g.Name)
		for _, verb := range g.Verbs {
			o := catalog[slices.IndexFunc(catalog, func(o *op.Op) bool { return o.Name == verb })]
			fmt.Fprintf(&page, "\n### %s\n\n%s Returns `%s`.\n", verb, o.Doc, named.result(o))
			if inputs := fieldsOf(o.In, o.ToolInput()); inputs != nil {
				page.WriteString("\n" + named.table(inputs))
			}
		}
	}
	return page.String() + named.describe()
}

func routesReference(catalog []*op.Op, named *shapes) string {
	var page strings.Builder
	for _, subject := range subjects {
		fmt.Fprintf(&page, "\n### %s\n\n| Route | Role | Does | Takes | Returns |\n|---|---|---|---|---|\n", subject.heading)
		var explained strings.Builder
		for _, o := range catalog {
			if subjectOf(o) != subject.heading {
				continue
			}
			inputs := slices.DeleteFunc(fieldsOf(o.In, op.Schema(o.In)), func(f field) bool { return strings.Contains(o.Path, "{"+f.name+"}") })
			var takes []string
			for _, f := range inputs {
				takes = append(takes, "`"+f.label()+"`")
			}
			route, does := "`"+o.Method+" "+o.Path+"`", o.Doc
			// Each input is explained once: with its verb, under Lists, or with the first route that takes it.
			inputs = slices.DeleteFunc(inputs, func(f field) bool {
				return f.meaning() == "" || f.name == "limit" || f.name == "cursor" || strings.Contains(explained.String(), named.line(f))
			})
			if o.IsTool() && !access.IsUnlisted(o.Name) {
				does = fmt.Sprintf("[`%s`](verbs.md#%[1]s)", o.Name)
			} else if len(inputs) > 0 {
				fmt.Fprintf(&explained, "\n%s:\n\n%s", route, named.table(inputs))
			}
			page.WriteString(row(route, string(o.Role), does, strings.Join(takes, ", "), fmt.Sprintf("%d `%s`", o.Status, named.result(o))))
		}
		page.WriteString(explained.String())
	}
	return page.String() + named.describe()
}

// subjects sorts routes under headings. The last whose pattern matches a path has it.
var subjects = []struct{ heading, pattern string }{
	{"Your account", ""},
	{"Teams", "^/(teams|invitations)"},
	{"Endpoints", "^/endpoints"},
	{"Todos", "/(todos|claim|overview)"},
	{"Schedules", "/schedules"},
	{"Webhooks and rules", "/webhooks"},
	{"Events", "^/events"},
	{"Notify hooks", "/hooks"},
	{"Connections", "^/connections"},
	{"Sinks", "/(sinks|notif)"},
	{"Digests", "^/digests"},
}

func subjectOf(o *op.Op) (heading string) {
	for _, subject := range subjects {
		if regexp.MustCompile(subject.pattern).MatchString(o.Path) {
			heading = subject.heading
		}
	}
	return heading
}

func row(cells ...string) string {
	for i, cell := range cells {
		cells[i] = strings.NewReplacer("|", `\|`, "<", `\<`).Replace(cell)
	}
	return "| " + strings.Join(cells, " | ") + " |\n"
}
