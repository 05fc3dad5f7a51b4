package main

import (
	"context"
	"errors"
	"fmt"
	"html"
	"maps"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// untimed is what a tour leaves out, and why.
var untimed = map[string]string{
	"API unlink_identity":         "needs an identity provider",
	"CLI identity unlink":         "needs an identity provider",
	"API disconnect_oauth_client": "needs a client that a person has let in",
	"CLI endpoint disconnect":     "needs a client that a person has let in",
	"Board /settings":             "only redirects",
	"CLI serve":                   "runs until it is stopped",
	"CLI admin backup":            "reads the whole database; docs/backups.md has its time",
	"CLI admin restore":           "needs the server stopped",
	"CLI admin copy":              "needs the server stopped",
	"CLI admin rotate-key":        "needs the server stopped",
	"CLI admin reset-key":         "needs the server stopped",
	"CLI admin compact":           "needs the server stopped",
	"API prune_history":           "takes as long as what it removes; see the suite large",
	"CLI prune":                   "takes as long as what it removes; see the suite large",
	"CLI doctor":                  "sends 25 MiB, and waits on every hook and sink",
	"API apply_setup":             "takes the whole set-up; see the suite apply",
	"CLI apply":                   "takes the whole set-up; see the suite apply",
	"API confirm_secrets":         "is a part of apply",
	"API export_setup":            "reads the whole set-up; see the suite apply",
	"Board /export":               "reads the whole set-up; see the suite apply",
	"CLI export":                  "reads the whole set-up; see the suite apply",
	"CLI completion":              "prints a fixed script",
	"CLI channel":                 "runs until it is stopped",
}

// offer is what the server says that it has.
type offer struct {
	// routes gives each operation's method and path.
	routes map[string]string
	tools  []string
}

func (t *tour) routes(ctx context.Context) (map[string]string, error) {
	doc, err := send(ctx, t.client, http.MethodGet, t.fill("$server/api/v1/openapi.json"), "")
	routes := map[string]string{}
	for path, methods := range gjson.Get(doc, "paths").Map() {
		for method, operation := range methods.Map() {
			routes[operation.Get("operationId").Str] = strings.ToUpper(method) + " " + path
		}
	}
	return routes, err
}

func (t *tour) tools(ctx context.Context) (names []string, err error) {
	answer, err := t.rpc(ctx, "tools/list", map[string]any{})
	for _, name := range gjson.Get(answer, "result.tools.#.name").Array() {
		names = append(names, name.Str)
	}
	if err == nil && len(names) == 0 {
		err = fmt.Errorf("tools/list answered %.300s", answer)
	}
	return names, err
}

// commands returns those under one, from their help.
func (t *tour) commands(ctx context.Context, under string) (names []string, err error) {
	help, err := t.execute(ctx, step{cli: under + " --help"})
	_, list, isGroup := strings.Cut(help, "Available Commands:\n")
	if err != nil || !isGroup {
		return []string{under}, err
	}
	list, _, _ = strings.Cut(list, "\n\n")
	for line := range strings.Lines(list) {
		more, err := t.commands(ctx, strings.TrimSpace(under+" "+strings.Fields(line)[0]))
		if err != nil {
			return nil, err
		}
		names = append(names, more...)
	}
	return names, nil
}

var (
	link     = regexp.MustCompile(`<a [^>]*href="/?([^":?#]*)["?#]`)
	nextLink = regexp.MustCompile(`rel="next" href="[^"?]*\?([^"]+)"`)
	teamPath = regexp.MustCompile(`^/t/[^/]+`)
	variable = regexp.MustCompile(`\$\w+`)
)

// noteLinks finds the board's pages, of which the server has no list.
func (t *tour) noteLinks(page string) {
	for _, m := range link.FindAllStringSubmatch(page, -1) {
		t.links[path.Clean("/"+teamPath.ReplaceAllString("/"+m[1], ""))] = true
	}
	if m := nextLink.FindStringSubmatch(page); m != nil {
		t.values["next"] = html.UnescapeString(m[1])
	}
}

// checkCovered fails if a route, a tool, a command or a linked page is neither timed nor excused.
func (t *tour) checkCovered(ctx context.Context) error {
	commands, err := t.commands(ctx, "")
	if err != nil {
		return err
	}
	var missing []string
	timed := slices.Collect(maps.Keys(t.times))
	for transport, names := range map[string][]string{
		byAPI: slices.Collect(maps.Keys(t.offered.routes)), byMCP: t.offered.tools, byCLI: commands, byBoard: slices.Collect(maps.Keys(t.links)),
	} {
		for _, name := range names {
			if untimed[transport+" "+name] == "" && !slices.ContainsFunc(timed, func(s stop) bool { return s.transport == transport && s.covers(name) }) {
				missing = append(missing, transport+" "+name)
			}
		}
	}
	if slices.Sort(missing); len(missing) > 0 {
		return errors.New("neither timed nor excused: " + strings.Join(missing, ", "))
	}
	return nil
}

// covers lets a page's values stand for any, and passes over its team and its query.
func (s stop) covers(name string) bool {
	pattern, _, _ := strings.Cut(variable.ReplaceAllString(teamPath.ReplaceAllString(s.name, ""), "*"), "?")
	matched, _ := path.Match(pattern, name) // no name has a bracket
	return matched
}
