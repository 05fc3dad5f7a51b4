package cli

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/switchboard/switchboard/internal/op"
	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
)

// proxy stands before a server, and shows each request to see first. If that
// returns false, it has answered the request itself.
func proxy(t *testing.T, server string, see func(http.ResponseWriter, *http.Request) bool) string {
	t.Helper()
	target, err := url.Parse(server)
	if err != nil {
		t.Fatal(err)
	}
	forward := httputil.NewSingleHostReverseProxy(target)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if see(w, r) {
			forward.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(front.Close)
	return front.URL
}

func TestEveryOperationHasACommand(t *testing.T) {
	for name, database := range map[string]func(testing.TB) dbtest.Location{"sqlite": dbtest.SQLite, "postgres": dbtest.Postgres} {
		t.Run(name, func(t *testing.T) {
			owner := testbed.New(t, database(t)).Start().Owner()
			var reached sync.Map
			routes := http.NewServeMux()
			for _, o := range op.Catalog(op.Parts{}) {
				routes.HandleFunc(o.Method+" /api/v1"+o.Path, func(http.ResponseWriter, *http.Request) { reached.Store(o.Name, true) })
			}
			t.Setenv(keyVariable, owner.Key)
			t.Setenv(urlVariable, proxy(t, owner.URL, func(_ http.ResponseWriter, r *http.Request) bool {
				routes.ServeHTTP(httptest.NewRecorder(), r)
				return true
			}))

			sh := shell{t: t}
			sh.run("endpoint vend agent").prints("mcpServers")
			for _, part := range []func(shell){tourKeys, tourTodos, tourScheduling, tourWebhooks, tourRouting, tourHooks, tourSchedules, tourAlerts, tourDigests, tourPresence, tourClients(owner), tourSetup, tourEndpoints} {
				part(sh)
			}
			tourReviews(sh, owner)
			tourAccount(sh, owner)
			tourTeams(sh, owner)
			for _, o := range op.Catalog(op.Parts{}) {
				// Only a worker writes a log.
				if _, ok := reached.Load(o.Name); !ok && o.Name != "write_log" {
					t.Errorf("no command calls %s; add one, and add it to the tour", o.Name)
				}
			}
		})
	}
}

func tourKeys(sh shell) {
	sh.run("whoami").prints(sh.id("whoami"), keyVariable)
	sh.run("key add laptop").prints("sbk_")
	key := sh.id("key add")
	sh.run("key list").prints("laptop", key).hides("sbk_")
	sh.run("key revoke", key).prints("Revoked")
	sh.run("key list").prints().hides(key)
}

func tourTodos(sh shell) {
	sh.run("todo list").prints("No todos.")
	id := sh.id("todo add first --key k --payload [1]")
	sh.run("todo add again --key k").prints("nothing was added", id)
	sh.run("todo payload", id).prints("[1]")

	token := sh.json("todo claim --claimant me --relay --require-fence --lease 90").Get("lease_token").Str
	sh.run("todo heartbeat", id).fails(exitRefused, "conflict", "--lease-token")
	sh.run("todo heartbeat --lease 1h --lease-token", token, id).prints("is claimed until")
	sh.run("todo release --summary later --lease-token", token, id).prints("is pending in inbox")
	shownToken := regexp.MustCompile(`sbl_\S+`)
	token = shownToken.FindString(sh.run("todo claim", id).prints("released", "later").stdout)
	sh.run("todo fail --lease-token", token, id).prints("is tried again at")
	sh.run("todo cancel", id).prints("is canceled")
	sh.run("todo retry", id).prints("is pending")
	token = shownToken.FindString(sh.run("todo claim --queue inbox --wait 0").prints(id).stdout)
	sh.run("todo fail --no-retry --lease-token", token, id).prints("dead letter")
	sh.run("todo list --state dead_letter --search FIRST").prints(id, "dead_letter")
	sh.run("status").prints("1 dead letter", "inbox")
	sh.run("todo retry", id).prints()
	token = shownToken.FindString(sh.run("todo claim --wait 5s").prints(id).stdout)
	sh.run(`todo complete --artifact https://example.com/pr --result {"n":12345678901234567891} --lease-token`, token, id).prints("is done")
	equal(sh.t, sh.json("todo logs", id).Get("[run,done]").Raw, "[4,true]")
	sh.run("todo show", id).prints("Timeline", "https://example.com/pr").hides("12345678901234567891")
	sh.run("endpoint status").prints("LAST SEEN")
	sh.run("subject show pr#2").prints("Nothing is known")
	sh.run("todo show --raw", id).prints("12345678901234567891")
	equal(sh.t, sh.json("todo show", id).Get("attempts.0.[claimant,relay]").Raw, `["me",true]`)
	sh.run("prune --older-than 7d --undecided").prints("Removed 0 todos and 0 events")
	sh.run("status").prints("Storage", "KiB")
}

func tourWebhooks(sh shell) {
	added := sh.json("webhook add --source github --trust octocat,hubot")
	id, body := added.Get("id").Str, []byte(`{"sender":{"login":"stranger"}}`)
	testbed.Send(sh.t, http.MethodPost, added.Get("ingest_url").Str, body, testbed.GitHub(added.Get("signing_secret").Str, "push", body)...).OK()
	sh.run("webhook list").prints(id, "octocat, hubot (match both)")
	sh.run("event list").prints("quarantined", "stranger")
	sh.run("event list --disposition queued").prints("No events.")
	sh.run("event payload", sh.json("event list --webhook", id).Get("events.0.id").Str).prints(`"stranger"`)
	sh.run("event show", sh.json("event list --webhook", id).Get("events.0.id").Str).prints("x-github-event", `"login": "stranger"`)
	sh.run("webhook trust --trust hubot --trust-match sender", id).prints("hubot (match sender)")
	sh.run("webhook trust --trust-all", id).prints("everyone")
	sh.run("webhook rotate", id).prints("Secret", "works until")
	sh.run("webhook rotate", id).prints("from before the last rotation has ended")
	sh.run("webhook delete", id).prints("Deleted")
	sh.run("webhook list").prints("No webhooks.")
}

func tourHooks(sh shell) {
	added := sh.json("hook add --queue inbox --remind --ignore-presence", testbed.NewReceiver(sh.t).URL+"/?token=hidden")
	equal(sh.t, added.Get("[queues,remind,ignore_presence]").Raw, `[["inbox"],true,true]`)
	id := added.Get("id").Str
	equal(sh.t, sh.json("hook set --name runner --remind=false --queue=", id).Get("[name,queues,remind,ignore_presence]").Raw, `["runner",[],false,true]`)
	sh.run("hook disable", id).prints("disabled (operator)")
	sh.run("hook list").prints(id, "disabled").hides("hidden")
	sh.run("hook enable", id).prints("is enabled")
	sh.run("hook rotate", id).prints("whsec_", "signs until")
	sh.run("hook rotate --keep-previous", id).prints("that the last rotation made has ended")
	sh.run("hook show", id).prints("runner", "Old secret until")
	sh.run("hook delete", id).prints("Deleted")
	sh.run("hook list").prints("No hooks.")
}

func tourAlerts(sh shell) {
	phone := newGotify(sh.t)
	sh.run("notify hello").prints("Nobody is told")
	sh.with("Awrong").run("connection add home --gotify", phone.URL).prints("gotify", phone.URL).hides("Awrong")
	sh.run("connection test home").fails(exitRefused, "http_401", "rotate")
	sh.run("sink add phone --connection home --no-test").prints("30/h, 10/min")
	sh.run("sink test phone").fails(exitRefused, "http_401")
	sh.run("notify hello --severity high").prints("Queued for 1 sink")
	refused := sh.awaitNotification("undeliverable")
	sh.run("notification list --sink phone").prints(refused, "http_401", "owner.notify", "high", "hello")
	sh.run("notification retry", refused).prints("is pending")
	equal(sh.t, sh.awaitNotification("undeliverable"), refused)

	sh.with(goodToken).run("connection rotate home").prints("Rotated").hides(goodToken)
	sh.run("connection test home").prints("No message was sent")
	sh.run("connection list").prints("home", phone.URL).hides(goodToken)
	equal(sh.t, sh.awaitNotification("sent"), refused)
	sh.run("sink test phone").prints("was sent")
	sh.run("sink change phone --per-hour 60 --disable").prints("60/h, 10/min", "disabled")
	sh.run("sink set tablet --connection home --priority low=0").prints("low=0")
	sh.run("sink list").prints("phone", "disabled", "tablet", "enabled")

	webhook := sh.id("webhook add --source generic")
	added := sh.json("subscription add phone --event todo.dead_lettered,queue.stalled --queue inbox --endpoint agent --min-severity high --excerpt --webhook", webhook)
	equal(sh.t, added.Get("[event_types,queues,endpoint_ids.#,webhook_ids.0,min_severity,include_excerpt]").Raw,
		`[["todo.dead_lettered","queue.stalled"],["inbox"],1,"`+webhook+`","high",true]`)
	sh.run("subscription list phone").prints(added.Get("id").Str, "todo.dead_lettered, queue.stalled", "all")
	sh.run("subscription remove", added.Get("id").Str).prints("from phone").hides("its last")
	equal(sh.t, sh.json("subscription replace phone --min-severity normal").Get("subscriptions.#.min_severity").Raw, `["normal"]`)
	sh.run("subscription replace phone --queue", "").fails(exitUsage, "--queue is empty")
	sh.run("subscription replace phone --none").prints("No subscriptions.")

	sh.run("sink delete phone").prints("Deleted")
	sh.run("connection delete home").fails(exitRefused, "tablet")
	sh.run("sink delete tablet").prints()
	sh.run("connection delete home").prints("Deleted")
}

func tourEndpoints(sh shell) {
	sh.run("endpoint change --queue inbox,reviews --verbs work,list_webhooks --max-attempts 7").prints("inbox, reviews", "work, list_webhooks")
	equal(sh.t, sh.json("endpoint show agent").Get("max_attempts").Int(), 7)
	sh.run("endpoint rotate-token agent").prints("Bearer sbe_")
	sh.run("endpoint revoke agent").prints("Revoked agent-")
	sh.run("endpoint list").prints("No endpoints.")
	sh.run("endpoint list --revoked").prints("revoked")
}

func TestTheOnlyLiveEndpointIsTheDefault(t *testing.T) {
	sh, _ := local(t)
	sh.run("todo add x").fails(exitRefused, "endpoint vend")
	one, two := sh.json("endpoint vend one").Get("slug").Str, sh.json("endpoint vend two").Get("slug").Str
	sh.run("todo add x").fails(exitUsage, "--endpoint", one, two)
	sh.run("endpoint show").fails(exitUsage, "as the argument")
	buried := sh.id("todo add x --endpoint one")
	sh.run("todo add y --endpoint one").prints()

	sh.run("endpoint revoke one").prints()
	sh.run("todo add x").prints(two)
	sh.run("todo add x --endpoint", "").fails(exitUsage, "--endpoint is empty")

	// It is no default for a move.
	sh.run("todo retry", buried).fails(exitRefused, "--to")
	sh.run("todo retry --state dead_letter").prints("Retried 0 todos.", "Skipped 2 on "+one)
	sh.run("todo retry --to two", buried).prints(two)
	sh.run("todo retry --state dead_letter --to two").prints("Retried 1 todo.")
	sh.run("todo list --total --endpoint two").prints("3 in all.")
}

func TestListsFollowCursors(t *testing.T) {
	sh, _ := local(t)
	vended := sh.json("endpoint vend agent --source generic")
	const total = largestPage + 3
	for range total {
		testbed.Send(t, http.MethodPost, vended.Get("webhook.ingest_url").Str, "work").OK()
	}
	all := sh.json("todo list --all")
	equal(t, all.Get("[todos.#,next_cursor]").Raw, "[503]")
	equal(t, sh.json("event list --all").Get("events.#").Int(), total)

	head := sh.json("todo list --limit 501")
	equal(t, head.Get("todos.#").Int(), 501)
	rest := sh.json("todo list --cursor", head.Get("next_cursor").Str)
	equal(t, rest.Get("todos.#.id").Raw, all.Get("[todos.501.id,todos.502.id]").Raw)

	first := sh.run("todo list").prints()
	equal(t, strings.Count(first.stdout, "\n"), 1+defaultLimit)
	equal(t, strings.Contains(first.stderr, "--all"), true)
}

func TestAdminWorksBesideARunningServer(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		sh, server := shell{t: t}, bed.Start()
		at := []string{"--data-dir", bed.At.Dir}
		if bed.At.URL != "" {
			at = []string{"--database-url", bed.At.URL}
		}
		added := sh.json("admin user add ops", at...)
		second := sh.json("admin key add OPS", at...)
		for _, key := range []string{added.Get("api_key").Str, second.Get("api_key").Str} {
			testbed.Owner{T: t, URL: server.LocalURL, Key: key}.Do("GET /me", nil).Has(testbed.J{"id": added.Get("id").Str, "name": "ops"})
		}
		sh.run("admin user add builds", at...).prints(keyVariable, "sbk_")
		sh.run("admin user list", at...).prints("ops", "builds").hides("sbk_")
		sh.run("admin user disable builds", at...).prints("shut out")
		sh.run("admin user list", at...).prints("builds (disabled)")
		sh.run("admin user enable builds", at...).prints("come in again")
		sh.run("admin user add ops", at...).fails(exitRefused, "admin key add")
		sh.run("admin key add nobody", at...).fails(exitRefused, "admin user list")
	})
}

func TestAdminMakesNoDatabaseForAMistypedFolder(t *testing.T) {
	shell{t: t}.run("admin user list --data-dir", t.TempDir()+"/typo").fails(exitRefused, "--data-dir")
}

func tourReviews(sh shell, owner testbed.Owner) {
	id := testbed.NewPulls(sh.t).Link(nil, owner.Vend(), "acme/api").Deliver("pull_request", testbed.Opened()).Str("todos.0.id")
	sh.run("todo diff " + id).prints("diff --git a/a b/a")
	token := owner.Do("POST /todos/"+id+"/claim", nil).OK().Str("lease_token")
	sh.run("todo reply " + id + " --body Fine. --lease-token " + token).prints("https://example.com/comment/")
}
