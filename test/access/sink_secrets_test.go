package access_test

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/test/testbed"
)

// useEverySink gives each kind of sink its secret, has it fail, and puts secrets
// where they do not belong. It returns all that the server answered.
func useEverySink(bed *testbed.Bed, owner testbed.Owner, kept secrets) (answers []byte) {
	e := owner.Vend(J{"verbs": everyGroup})
	agent := e.Connect()
	seen := func(a testbed.Answer) testbed.Answer {
		answers = fmt.Append(answers, a.Raw, a.Message, a.Header)
		return a
	}
	mint := func(what string) string { return kept.keep(what, secret.NewToken("s")) }

	// One server refuses and repeats what it was sent; the other hangs up.
	refusing, rude := testbed.NewReceiver(bed.T), testbed.NewReceiver(bed.T)
	refusing.Handle(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, fmt.Sprint(r.URL, r.Header, refusing.Calls()), http.StatusForbidden)
	})
	rude.Handle(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	for i, url := range []string{refusing.URL, rude.URL} {
		for _, c := range []struct {
			name, kind, prefix string
			options            J
		}{
			{"gotify", "gotify", "", J{}},
			{"ntfy", "ntfy", "", J{"topic": "alerts"}},
			{"urls", "apprise", "pover://user@", J{}},
			{"keyed", "apprise", "pover://user@", J{"config_key": mint("a configuration key")}},
		} {
			name := fmt.Sprint(c.name, "-", i)
			seen(agent.Call("create_connection", J{"name": name, "kind": c.kind, "account_key": url, "secret": c.prefix + mint("an old secret of "+name)})).OK()
			seen(agent.Call("rotate_connection", J{"name": name, "secret": c.prefix + mint("the secret of "+name)})).OK()
			if c.kind == "apprise" {
				seen(agent.Call("rotate_connection", J{"name": name, "login": "user:" + mint("the login of "+name)})).OK()
			}
			seen(agent.Call("set_sink", J{"name": name, "connection": name, "options": c.options})).OK()
			seen(owner.Do("PATCH /sinks/"+name, J{"enabled": true})).OK()
			seen(agent.Call("test_sink", J{"name": name})).Has(J{"ok": false})
			seen(owner.Do("POST /connections/"+name+"/test", nil)).Has(J{"ok": false})
		}
	}
	agent.Call("notify_owner", J{"title": "look"}).Has(J{"sinks": 8})
	testbed.Eventually(bed.T, "every sink has failed", func() bool {
		return !strings.Contains(seen(agent.Call("list_sinks", nil)).Get(`sinks.#.[last_error]`).Raw, "[]")
	})

	stray := mint("a misplaced secret")
	for _, fields := range []J{
		{"kind": stray},
		{"account_key": refusing.URL + "/message?token=" + stray},
		{"account_key": strings.Replace(refusing.URL, "//", "//user:"+stray+"@", 1)},
		{"account_key": "pover://user@" + stray},
		{"account_key": refusing.URL + "/notify/" + stray},
		{"kind": "gotify", "secret": "Bearer " + stray},
		{"secret": stray},
		{"login": stray},
		{"secret": stray + "://x"},
		{"secret": "json://127.0.0.1/" + stray},
		{"secret": "slack://" + stray + "?template=" + stray},
		{"secret": "slack://a/b/c?" + stray + "=1"},
		{"secret": "slack://a/b/c?" + stray},
		{"secret": "slack://%zz" + stray},
		{"secret": []string{stray}},
	} {
		body := J{"name": "wrong", "kind": "apprise", "account_key": refusing.URL}
		for name, value := range fields {
			body = with(body, name, value)
		}
		if a := seen(agent.Call("create_connection", body)); a.Code != "invalid_argument" && a.Code != "forbidden_scheme" {
			bed.T.Errorf("%v gets %s: %s", fields, a.Code, a.Message)
		}
	}
	seen(owner.Do("PATCH /sinks/keyed-0", J{"options": J{"config_key": stray + "/"}})).Refused("invalid_argument")
	seen(owner.Do("PATCH /sinks/gotify-0", J{"options": J{"config_key": stray}})).Refused("invalid_argument")
	seen(owner.Do("POST /connections", `{"secret":"`+stray)).Refused("invalid_argument")
	return answers
}

// useCairn has a digest published to a server that refuses it, and repeats the
// token. It returns all that the server answered.
func useCairn(bed *testbed.Bed, owner testbed.Owner, kept secrets) (answers []byte) {
	do := func(route string, body any) testbed.Answer {
		a := owner.Do(route, body)
		answers = fmt.Append(answers, a.Raw, a.Message, a.Header)
		return a
	}
	mint := func(what string) string { return kept.keep(what, secret.NewToken("s")) }
	cairn := testbed.NewReceiver(bed.T)
	cairn.Handle(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, fmt.Sprint(r.Header), http.StatusForbidden)
	})

	connection := J{"name": "cairn", "kind": "cairn", "account_key": cairn.URL}
	do("POST /connections", with(connection, "secret", "Bearer "+mint("a misplaced Cairn token"))).Refused("invalid_argument")
	do("POST /connections", with(connection, "secret", mint("an old Cairn token"))).OK()
	do("POST /connections/cairn/rotate", J{"secret": mint("a Cairn token")}).OK()
	do("POST /connections/cairn/test", nil).Has(J{"ok": false})
	soon := bed.Clock.Now().UTC().Add(2 * time.Minute).Format("15:04")
	do("POST /digests", J{"name": "report", "schedule": soon, "cairn_connection": "cairn", "skip_when_quiet": false}).OK()
	do("POST /digests/report/preview", nil).OK()
	bed.Advance(2 * time.Minute)
	testbed.Eventually(bed.T, "Cairn has refused the digest", func() bool {
		bed.Advance(time.Second)
		return do("GET /digests/report", nil).Str("last_run.cairn_error") == "http_403"
	})
	return answers
}
