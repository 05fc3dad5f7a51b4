package setup_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/dbtest"
	"github.com/switchboard/switchboard/test/testbed/program"
)

const whole = `
connections:
  push: {kind: ntfy, account_key: "SERVICE", secret: {env: NTFY_TOKEN}}
sinks:
  phone: {kind: ntfy, connection: push, options: {topic: agents}}
digests:
  morning: {schedule: "TZ=Europe/Berlin Mon-Fri 09:00"}
endpoints:
  janitor:
  reviewer:
    max_cost_per_day: 20
    webhooks:
      api:
        source_type: github
        signing_secret: {env: WEBHOOK}
        trusted_actors: {logins: [octocat, hubot]}
        events: [pull_request]
        rules:
          - {expr: .payload.action == "closed", action: {drop: true, cancel: true}}
        default_action: {queue: inbox, debounce: 30s}
      alerts: {source_type: generic}
    hooks:
      runner: {url: "SERVICE/wake"}
    schedules:
      nightly: {schedule: "0 3 * * *", title: Update dependencies, payload: null}
`

func TestAFileMakesWhatWorks(t *testing.T) {
	each(t, func(t *testing.T, bed *testbed.Bed, p person) {
		p.Owner = p.NewTeam("Platform")
		plan := p.try(whole, J{"dry_run": true}).Has(J{
			"outcome": "planned", "shown": nil, "changes.#.name": names("push", "phone", "morning", "janitor", "reviewer", "reviewer/alerts", "reviewer/api", "reviewer/runner", "reviewer/nightly"),
			"changes.0.fields.2": J{"field": "secret", "secret": J{"env": "NTFY_TOKEN"}, "host": strings.TrimPrefix(p.service.URL, "http://")},
		})
		if p.export() != "{}\n" {
			t.Fatalf("a dry run made %s", p.export())
		}
		made := p.apply(whole).Has(J{"changes": plan.Get("changes").Value()})
		p.For("").Do("GET /endpoints", nil).Has(J{"endpoints.#": 0})
		body := testbed.Bytes(J{"action": "closed", "sender": J{"login": "octocat"}, "pull_request": J{"user": J{"login": "octocat"}}}, true)
		testbed.Send(t, http.MethodPost, made.Str(`shown.#(name=="reviewer/api").ingest_url`), body, testbed.GitHub(secretOf+"x", "pull_request", body)...).Has(J{"dropped": true})
		testbed.Send(t, http.MethodPost, made.Str(`shown.#(name=="reviewer/alerts").ingest_url`), "{}").Has(J{"todos.#": 1})
		agent := testbed.Endpoint{Owner: p.Owner, Slug: p.Do("GET /endpoints/reviewer", nil).Str("slug"), Token: made.Str(`shown.#(name=="reviewer").token`)}

		// State and secrets that are left out stay, and so does what is not named.
		p.Do("PATCH /endpoints/reviewer", J{"paused": true}).OK()
		p.Vend(J{"name": "by hand"})
		p.apply(strings.NewReplacer("max_cost_per_day: 20", "verbs: [list_todos]", ", hubot", "", "signing_secret: {env: WEBHOOK}", "", "/wake", "/up").Replace(whole)).Has(J{
			"shown": nil, "kept": []J{{"kind": "endpoint", "name": "by hand"}},
			"changes.#.fields.#.field": [][]string{{"verbs", "max_cost_per_day"}, {"trusted_actors"}, {"url"}},
			"changes.#.warnings.#":     []int{1, 1},
		})
		p.Do("GET /endpoints/reviewer", nil).Has(J{"paused": true, "max_cost_per_day": nil})
		p.apply(whole).Has(J{"changes.1.fields.#.field": names("trusted_actors")})
		agent.Connect().Call("list_todos", nil).Has(J{"todos.#": 1})
		for _, secret := range []string{secretOf, agent.Token} {
			if strings.Contains(bed.Logs(), secret) {
				t.Error("the log holds a secret")
			}
		}
	})
}

func TestEveryMistakeIsListedByItsLine(t *testing.T) {
	each(t, func(_ *testing.T, _ *testbed.Bed, p person) {
		p.apply(whole)
		p.refuses(`connections:
  push: {kind: ntfy, account_key: "SERVICE/moved"}
  typed: {kind: gotify, account_key: "SERVICE", secret: Atyped}
sinks:
  follows: {connection: typed}
  lost: {connection: nowhere}
endpoints:
  new:
    max_attempts: 0
    shift: someday
    paused: true
    webhooks:
      a:
        source_type: github
        rules:
          - {expr: ".a ==", action: {drop: true}}
          - {expr: .payload.b, action: {queue: elsewhere}}
          - {expr: .payload.c, action: {dorp: true}}
      A: {source_type: generic}
    hooks:
      one: {url: "SERVICE"}
      two: {url: "SERVICE"}
    schedules:
      nightly: {schedule: "0 25 * * *"}
  reviewer:
    queues: [other]
`, nil,
			"2 account_key: can't be changed", "3 never goes in the file", "6 no such connection", "9 max_attempts", "10 shift", "11 unknown key \"paused\"",
			"13 trusted_actors", "16 rules[0].expr", "17 no target drains", "18 unknown key \"dorp\"", "19 also on line 13", "22 SWITCHBOARD_NOTIFY_HOOK_MAX",
			"24 has no title", "24 schedule", "26 in use by the webhook reviewer/")
		p.refuses("", prune, "0 is empty")
		p.refuses("endpoints: {a: {max_cost_per_day: 1.000}}", nil, "1 may have thousands")
		p.refuses(whole, J{"secrets": []J{{"env": "NTFY_TOKEN", "missing": "is not set"}}}, "3 the variable NTFY_TOKEN is not set", "15 WEBHOOK is not among")
	}, testbed.Settings{"NOTIFY_HOOK_MAX": "1"})
}

func TestAHookKeepsAURLThatIsLeftOut(t *testing.T) {
	each(t, func(_ *testing.T, _ *testbed.Bed, p person) {
		p.refuses("endpoints: {a: {hooks: {b: {remind: true}}}}", nil, "1 url")
		p.apply("endpoints: {a: {hooks: {b: {url: {env: URL}}}}}")
		p.apply("endpoints:\n  a:\n    hooks:\n      b:").Has(J{"changes.#": 0})
		p.apply("endpoints: {a: {hooks: {b: {remind: true}}}}").Has(J{"changes.#.fields.#.field": [][]string{{"remind"}}})
		p.apply("endpoints: {a: {hooks: {b: {url: {env: URL}, remind: true}}}}").Has(J{"changes.#": 0})
	})
}

func TestATokenInAHooksPathStaysSecret(t *testing.T) {
	each(t, func(t *testing.T, _ *testbed.Bed, p person) {
		const file = "endpoints: {a: {hooks: {b: {url: {env: WORDS}}, c: {url: {env: WORDS}}}}}"
		words := J{"secrets": []J{{"env": "WORDS", "value": p.service.URL + "/open-sesame"}}}
		p.apply(`endpoints: {a: {hooks: {b: {url: "SERVICE/open-sesame"}}}}`)
		if exported := p.export(); !strings.Contains(exported, "/open-sesame") {
			t.Errorf("a plain URL is not in\n%s", exported)
		}
		p.Do("POST /endpoints/a/hooks", J{"name": "by-hand", "url": p.service.URL + "/services/" + secretOf}).OK()
		plan := p.apply(file, words).Has(J{"changes.#.name": names("a/b", "a/c")})
		p.apply(file, words).Has(J{"changes.#": 0})
		if shown := plan.Raw + p.export() + p.Do("GET /endpoints/a/hooks", nil).OK().Raw; strings.Contains(shown, "sesame") {
			t.Errorf("a URL that was given as a secret is in\n%s", shown)
		}
		p.apply(`endpoints: {a: {hooks: {by-hand: {url: "SERVICE/wake"}}}}`).Has(J{"changes.0.fields.0.from": p.service.URL + "/redacted"})
	})
}

func TestNothingIsRemovedThatWorkNeeds(t *testing.T) {
	each(t, func(_ *testing.T, _ *testbed.Bed, p person) {
		p.apply(whole)
		todo := p.Do("POST /endpoints/janitor/todos", J{"title": "open"}).OK().Str("id")
		p.refuses("{}", prune, "0 can't remove the endpoint janitor: it has open todos")
		p.refuses("endpoints: {janitor: {queues: [other]}}", nil, "1 in use by open todos")
		p.refuses("endpoints: {janitor: {webhooks: {a: {source_type: generic, targets: [reviewer]}}}}", prune, "1 no such endpoint")
		p.Do("POST /todos/"+todo+"/cancel", nil).OK()
		p.apply("{}", prune).Has(J{"changes.#": 9, `changes.#(action=="delete")#.warnings.0|#`: 9})
		p.Do("GET /export", nil).Has(J{"file": "{}\n"})
	})
}

func TestASecretThatNobodyGotIsMintedAgain(t *testing.T) {
	each(t, func(t *testing.T, bed *testbed.Bed, p person) {
		lost := p.apply(whole, J{"receipt": "lost"})
		// One is replaced by hand meanwhile, and for another the server stopped before it knew the secret.
		p.Do("POST /endpoints/janitor/token", nil).OK()
		program.Must(bed.DB.Exec(t.Context(), `UPDATE unseen_secrets SET mark = '' WHERE thing = 'hook reviewer/runner'`))
		again := p.apply(whole, J{"receipt": "kept"}).Has(J{"shown.#.name": names("reviewer", "reviewer/alerts", "reviewer/runner"), "changes.#": 3})
		mcp := again.Str("shown.0.mcp_url")
		testbed.Send(t, http.MethodPost, mcp, "{}", "Authorization", "Bearer "+lost.Str("shown.1.token")).Refused("unauthorized")

		p.stranger().Do("DELETE /apply/receipts/kept", nil).OK()
		p.Do("DELETE /apply/receipts/lost", nil).Has(J{"secrets": 1}) // the janitor's
		p.try(whole, J{"dry_run": true}).Has(J{"changes.#": 3})
		p.Do("DELETE /apply/receipts/kept", nil).Has(J{"secrets": 3})
		p.apply(whole, J{"receipt": "third"}).Has(J{"changes.#": 0, "shown": nil})
		testbed.Endpoint{Owner: p.Owner, Slug: mcp[strings.LastIndex(mcp, "/")+1:], Token: again.Str("shown.0.token")}.Connect().Call("list_todos", nil).OK()
	})
}

func TestASecretThatIsConfirmedDuringAnotherRunStays(t *testing.T) {
	each(t, func(_ *testing.T, bed *testbed.Bed, p person) {
		first := p.apply("endpoints: {a: {}}", J{"receipt": "first"})
		// The second run has made its plan when it asks the forge.
		forge := testbed.NewGitHubHooks(bed, secretOf+"x")
		forge.Intercept = func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
			p.Do("DELETE /apply/receipts/first", nil)
			serve.ServeHTTP(w, r)
		}
		p.try(`connections: {hub: {kind: github, account_key: "`+forge.URL+`", secret: {env: TOKEN}}}
endpoints: {a: {webhooks: {b: {source_type: github, trusted_actors: {allow_all: true}, forge: {connection: hub, repo: acme/api}}}}}`,
			J{"receipt": "second"}).Has(J{"outcome": "stopped", "shown": nil})
		testbed.Endpoint{Owner: p.Owner, Slug: p.Do("GET /endpoints/a", nil).Str("slug"), Token: first.Str("shown.0.token")}.Connect().Call("list_todos", nil).OK()
	})
}

func TestAForgeIsChangedOnlyByARunThatWasChecked(t *testing.T) {
	each(t, func(t *testing.T, bed *testbed.Bed, p person) {
		forge := testbed.NewGitHubHooks(bed, secretOf+"x")
		file := `connections: {hub: {kind: github, account_key: "` + forge.URL + `", secret: {env: TOKEN}}}
endpoints:
  reviewer:
    webhooks: {api: {source_type: github, trusted_actors: {allow_all: true}, forge: {connection: Hub, repo: acme/api.git}}}`
		if p.try(file, J{"dry_run": true}).Has(J{"outcome": "planned"}); forge.Calls > 0 {
			t.Error("a dry run sent the token")
		}
		if p.refuses(file+"\n    shift: never", nil, "5 shift"); forge.Calls > 0 {
			t.Error("a file with a mistake sent the token")
		}
		p.refuses(strings.Replace(file, "TOKEN", "OTHER", 1), nil, "0 was sent to "+strings.TrimPrefix(forge.URL, "http://"), "4 GitHub")

		// This token may read hooks and not write them, which only the real call shows.
		forge.Intercept = func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
			if r.Method == http.MethodGet {
				serve.ServeHTTP(w, r)
			} else {
				w.WriteHeader(http.StatusForbidden)
			}
		}
		p.try(file).Has(J{"outcome": "stopped", "changes.#.name": names("hub", "reviewer"), "shown.#.name": names("reviewer"), "mistakes.#.line": []int{4}})
		forge.Intercept = nil
		p.apply(file).Has(J{"changes.#.name": names("reviewer/api")})
		if p.try(file, J{"prune": true, "dry_run": true, "file": "{}"}).Has(J{"changes.#": 3}); !forge.Hook.Exists() {
			t.Error("the forge has no hook")
		}
		p.apply(file).Has(J{"changes.#": 0})
		if p.apply("{}", prune); forge.Hook.Exists() {
			t.Error("the hook outlived its webhook")
		}
	})
}

func TestTheServedSchemaKnowsAFile(t *testing.T) {
	server := testbed.New(t, dbtest.SQLite(t)).Start()
	served := testbed.Send(t, http.MethodGet, server.LocalURL+"/api/v1/setup.schema.json", nil).OK()
	compiler := jsonschema.NewCompiler()
	program.Check(compiler.AddResource("setup.json", program.Must(jsonschema.UnmarshalJSON(strings.NewReader(served.Raw)))))
	schema := program.Must(compiler.Compile("setup.json"))
	for file, valid := range map[string]bool{
		whole: true, strings.Replace(whole, `"SERVICE/wake"`, "{file: url.txt}", 1): true,
		strings.Replace(whole, "{env: WEBHOOK}", "typed", 1): false, strings.Replace(whole, "events", "event", 1): false,
	} {
		var doc any
		program.Check(yaml.Unmarshal([]byte(file), &doc))
		if err := schema.Validate(doc); valid != (err == nil) {
			t.Errorf("%s\ngave %v", file, err)
		}
	}
}
