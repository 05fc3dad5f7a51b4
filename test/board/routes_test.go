// Package board_test checks the board over plain HTTP, as a browser without the script uses it.
package board_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/internal/account/oauth"
	"github.com/switchboard/switchboard/internal/account/owner"
	"github.com/switchboard/switchboard/internal/account/session"
	"github.com/switchboard/switchboard/internal/account/sso"
	"github.com/switchboard/switchboard/test/testbed"
)

// roles is in rising order.
var roles = []string{"member", "admin", "owner"}

// request is one way to use a route that needs a sign-in. In its target and
// its form, $name stands for one of somebody's things.
type request struct {
	pattern, target, form string
	// least is the lowest role in a team that gets status.
	least  string
	status int
}

func get(pattern, target, least string) request {
	return request{"GET " + pattern, target, "", least, http.StatusOK}
}

func post(pattern, target, form, least string, status int) request {
	return request{"POST " + pattern, target, form, least, status}
}

// do is an operation that leads back to its page, and show one that has a result to show.
func do(operation, form, least string) request {
	return post("/do/{operation}", "/do/"+operation, form, least, http.StatusSeeOther)
}

func show(operation, form, least string) request {
	return post("/do/{operation}", "/do/"+operation, form, least, http.StatusOK)
}

const (
	anyConsent = "/oauth/authorize?${authorize}&resource=${server}/mcp"
	consent    = anyConsent + "/$endpoint"
	someRules  = "text=rules: []"
)

// requests covers every route that needs a sign-in, and every operation that a
// page offers. For the owner of the things, all succeed in this order.
var requests = []request{
	get("/{$}", "/", "member"),
	get("/todos", "/todos", "member"),
	get("/todos", "/todos?queue=inbox&state=pending", "member"),
	get("/todos", "/todos?subject=work&state=waiting", "member"),
	get("/todos", "/todos?search=work", "member"),
	get("/todos", "/todos?search=$todo", "member"),
	get("/todos", "/todos?endpoint=$endpoint", "member"),
	get("/todos/{id}", "/todos/$todo", "member"),
	get("/todos/{id}", "/todos/$dead", "member"),
	get("/todos/{id}/payload", "/todos/$todo/payload", "member"),
	get("/todos/{id}/log/{run}", "/todos/$dead/log/1", "member"),
	get("/subject", "/subject?subject=work", "member"),
	get("/events", "/events", "member"),
	get("/events", "/events?cause=quarantine", "member"),
	get("/events", "/events?search=work", "member"),
	get("/events", "/events?search=$event", "member"),
	get("/events", "/events?endpoint=$endpoint", "member"),
	get("/events", "/events?webhook_id=$webhook", "member"),
	get("/events/{id}", "/events/$event", "member"),
	get("/events/{id}", "/events/$held", "member"),
	get("/events/{id}/payload", "/events/$held/payload", "member"),
	get("/endpoints", "/endpoints", "member"),
	get("/endpoints", "/endpoints?revoked=1", "member"),
	get("/endpoints", "/endpoints?name=$endpoint", "member"),
	get("/export", "/export", "admin"),
	get("/endpoints/{slug}", "/endpoints/$endpoint", "member"),
	get("/endpoints/{slug}", "/endpoints/$endpoint_id", "member"),
	get("/webhooks/{id}", "/webhooks/$webhook", "member"),
	get("/webhooks/{id}/rules", "/webhooks/$webhook/rules", "member"),
	{"GET /settings", "/settings", "", "member", http.StatusSeeOther},
	get("/settings/account", "/settings/account", "member"),
	get("/settings/team", "/settings/team", "member"),
	get("/settings/notifications", "/settings/notifications", "admin"),
	get("/settings/notifications/digests", "/settings/notifications/digests", "admin"),
	get("/settings/notifications/connections", "/settings/notifications/connections", "admin"),
	get("/settings/notifications/log", "/settings/notifications/log", "admin"),
	get("/settings/notifications/log", "/settings/notifications/log?sink=$sink", "admin"),
	get("/oauth/authorize", anyConsent, "member"),
	get("/oauth/authorize", consent, "admin"),
	post("/oauth/authorize", anyConsent, "_decision=allow&_endpoint=$endpoint_id", "admin", http.StatusSeeOther),
	post("/oauth/authorize", consent, "_decision=allow&_endpoint=$endpoint_id", "admin", http.StatusSeeOther),

	post("/events/review", "/events/review", "id=$held", "member", http.StatusOK),
	post("/events/release", "/events/release", "id=$held", "member", http.StatusOK),
	do("discard_event", "_each=id&id=$unwanted", "member"),
	show("replay_event", "id=$event", "member"),
	post("/todos/move", "/todos/move", "state=dead_letter&endpoint=$endpoint", "admin", http.StatusOK),
	show("retry_todos", "state=dead_letter&search=nothing&to_endpoint=$endpoint", "admin"),
	do("retry_todo", "_each=id&id=$dead", "member"),
	do("cancel_todo", "id=$todo", "member"),
	show("retry_todos", "state=dead_letter&endpoint=$endpoint", "member"),
	show("cancel_todos", "state=waiting&endpoint=$endpoint", "member"),
	do("prune_history", "older_than=7d&undecided=true", "admin"),
	do("push_todo", "endpoint=$endpoint&title=more", "admin"),
	do("create_schedule", "endpoint=$endpoint&name=second&title=more&schedule=0 3 * * *&payload=", "admin"),
	do("change_schedule", "endpoint=$endpoint&name=second&priority=high", "admin"),
	do("delete_schedule", "endpoint=$endpoint&name=second", "admin"),

	post("/webhooks/{id}/rules/test", "/webhooks/$webhook/rules/test", someRules, "admin", http.StatusOK),
	post("/webhooks/{id}/rules", "/webhooks/$webhook/rules", someRules, "admin", http.StatusSeeOther),
	show("create_webhook", "endpoint=$endpoint&source_type=generic&target_queue=inbox", "admin"),
	do("change_webhook", "webhook_id=$webhook&target_queue=inbox", "admin"),
	do("set_trusted_actors", "webhook_id=$webhook&trusted_actors.allow_all=true", "admin"),
	show("rotate_webhook", "webhook_id=$webhook", "admin"),
	do("delete_webhook", "webhook_id=$webhook", "admin"),
	show("create_notify_hook", "endpoint=$endpoint&url=${receiver}/more", "admin"),
	do("change_notify_hook", "hook_id=$hook&remind=false", "admin"),
	do("disable_notify_hook", "hook_id=$hook", "admin"),
	do("enable_notify_hook", "hook_id=$hook", "admin"),
	show("rotate_notify_hook", "hook_id=$hook", "admin"),
	do("delete_notify_hook", "hook_id=$hook", "admin"),

	post("/settings/notifications/sinks", "/settings/notifications/sinks", "name=second&_via=$connection", "admin", http.StatusSeeOther),
	do("create_connection", "name=third&kind=ntfy&account_key=${receiver}", "admin"),
	show("test_connection", "name=$connection", "admin"),
	do("retry_notification", "id=$notification", "admin"),
	do("rotate_connection", "name=$connection&secret=another", "admin"),
	do("delete_connection", "name=$spare", "admin"),
	show("test_sink", "name=$sink", "admin"),
	do("change_sink", "name=$sink&enabled=true", "admin"),
	do("add_subscription", "sink=$sink&min_severity=high", "admin"),
	do("delete_subscription", "sink=$sink&id=$subscription", "admin"),
	do("create_digest", "name=second&schedule=09:00", "admin"),
	show("preview_digest", "name=$digest", "admin"),
	do("change_digest", "name=$digest&schedule=10:00", "admin"),
	do("delete_digest", "name=$digest", "admin"),
	do("delete_sink", "name=$sink", "admin"),

	do("clock_out", "endpoint=$endpoint", "admin"),
	do("clock_in", "endpoint=$endpoint", "admin"),
	do("change_endpoint", "endpoint=$endpoint&paused=true", "member"),
	do("change_endpoint", "endpoint=$endpoint&paused=false", "admin"),
	do("disconnect_oauth_client", "endpoint=$endpoint&id=$grant", "admin"),
	show("rotate_endpoint_token", "endpoint=$endpoint", "admin"),
	show("vend_endpoint", "name=another", "admin"),
	do("revoke_endpoint", "endpoint=another", "admin"), // a team with a live one cannot be deleted
	do("revoke_endpoint", "endpoint=$endpoint", "admin"),

	post("/teams", "/teams", "name=another", "member", http.StatusSeeOther),
	show("create_key", "name=another", "member"),
	do("revoke_key", "id=$key", "member"),
	show("create_sign_in_link", "", "member"),
	do("revoke_session", "id=$session", "member"),
	do("unlink_identity", "id=$identity", "member"),
	show("create_invitation", "team=$team&role=member", "admin"),
	show("create_invitation", "team=$team&role=owner", "owner"),
	do("revoke_invitation", "team=$team&id=$invitation", "admin"),
	do("set_member_role", "team=$team&member=$member&role=admin", "admin"),
	do("set_member_role", "team=$team&member=$member&role=owner", "owner"),
	do("remove_member", "team=$team&member=$leaver", "admin"),
	do("delete_team", "team=$team", "owner"),
}

// elsewhere is the routes that no table can walk, and where each is tested.
var elsewhere = map[string]string{
	"open /": "it is the answer to an unknown path", "open GET /assets/{name}": "interop",
	"open GET /signin": "test/signin", "open POST /signin": "test/signin", "open POST /signout": "test/signin",
	"open GET /signin/{token}": "test/signin", "open POST /signin/{token}": "test/signin",
	"open GET /join/{token}": "test/teams", "open POST /join/{token}": "test/teams",
	"open POST /oidc/start": "test/signin", "open GET /oidc/callback": "test/signin", "private POST /oidc/link": "test/signin",
	"open GET /oidc/account": "test/signin", "open POST /oidc/account": "test/signin",
}

func (r request) String() string { return r.method() + " " + r.target + " " + r.form }

func (r request) method() string { return strings.Fields(r.pattern)[0] }

func (r request) allows(role string) bool {
	return slices.Index(roles, role) >= slices.Index(roles, r.least)
}

// namesAThing is false if the request means the same from anyone. ${name} is nobody's.
func (r request) namesAThing() bool { return regexp.MustCompile(`\$\w`).MatchString(r.target + r.form) }

// send makes the request under a base, which is empty or a team's.
func (r request) send(g *testbed.Guest, base string, x things) testbed.Answer {
	form, err := url.ParseQuery(x.expand(r.form))
	if err != nil {
		g.T.Fatal(err)
	}
	return g.Send(r.method(), base+x.expand(r.target), form.Encode())
}

// under leaves a team's base for what the board does outside it.
func (r request) under(base string) string {
	if r.target == "/settings/account" || r.target == "/do/delete_team" || r.isConsent() {
		return ""
	}
	return base
}

func (r request) isConsent() bool { return strings.HasSuffix(r.pattern, oauth.AuthorizePath) }

// succeeded also reads a redirect, which is how an OAuth client is refused.
func (r request) succeeded(a testbed.Answer) bool {
	location := a.Header.Get("Location")
	return a.Status == r.status && !strings.Contains(location, "error=") && !strings.HasPrefix(location, "/signin")
}

const webDir = "../../internal/transport/web"

// registered reads the board's routes from its source, as "open PATTERN" or "private PATTERN".
func registered(t *testing.T) map[string]bool {
	t.Helper()
	constants := map[string]string{
		"AuthorizePath": oauth.AuthorizePath, "InvitationPath": owner.InvitationPath, "LinkPath": session.LinkPath, "CallbackPath": sso.CallbackPath,
	}
	var text func(ast.Expr) string
	text = func(e ast.Expr) string {
		switch e := e.(type) {
		case *ast.BasicLit:
			return strings.Trim(e.Value, "\"`")
		case *ast.BinaryExpr:
			return text(e.X) + text(e.Y)
		case *ast.SelectorExpr:
			return constants[e.Sel.Name]
		}
		return "?"
	}
	kinds := map[string]string{"open": "open ", "private": "private ", "page": "private GET ", "Handle": "raw ", "HandleFunc": "raw "}
	routes := map[string]bool{}
	names, _ := filepath.Glob(webDir + "/*.go")
	for _, name := range names {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		ast.Inspect(file, func(n ast.Node) bool {
			if f, ok := n.(*ast.FuncDecl); ok && kinds[f.Name.Name] != "" {
				return false // these pass their caller's pattern on
			}
			if call, ok := n.(*ast.CallExpr); ok && len(call.Args) == 2 {
				if method, ok := call.Fun.(*ast.SelectorExpr); ok && kinds[method.Sel.Name] != "" {
					routes[kinds[method.Sel.Name]+text(call.Args[0])] = true
				}
			}
			return true
		})
	}
	return routes
}

func TestEveryRouteAndEveryFormHasARow(t *testing.T) {
	routes, rows, targets := registered(t), maps.Clone(elsewhere), map[string]bool{}
	for _, r := range requests {
		rows["private "+r.pattern], targets[r.target] = "", true
	}
	for route := range routes {
		if _, ok := rows[route]; !ok {
			t.Errorf("the board has the route %q: add it to requests", route)
		}
	}
	for row := range rows {
		if !routes[row] {
			t.Errorf("the board has no route %q", row)
		}
	}
	templates, _ := filepath.Glob(webDir + "/templates/*.html")
	for _, name := range templates {
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		for _, action := range regexp.MustCompile(`do/\w+"`).FindAllString(string(text), -1) {
			if action = strings.TrimSuffix(action, `"`); !targets["/"+action] {
				t.Errorf("%s posts to %s: add it to requests", filepath.Base(name), action)
			}
		}
	}
}
