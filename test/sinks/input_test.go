package sinks_test

import (
	"maps"
	"strings"
	"testing"
)

func TestInputAsPeoplePasteIt(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		gotify, apprise := newGotify(t), newApprise(t)
		r.connect(" Phone ", "Gotify", " "+strings.Replace(gotify.URL, "http", "HTTP", 1)+"//\n", "\tfirst\r\n").
			Has(J{"name": "phone", "kind": "gotify", "account_key": gotify.URL})
		r.Do("POST /sinks", J{"name": "Phone", "kind": "GOTIFY", "connection": " PHONE\n"}).Has(J{"name": "phone", "connection": "phone"})
		r.test("PHONE").Has(J{"ok": true})
		r.Do("POST /connections/Phone/rotate", J{"secret": " second\n"}).OK()
		r.probe("Phone").Has(J{"ok": true})

		r.add("chat", "apprise", apprise.URL+"/", " \n", J{"config_key": " tagged\n", "tag": " night "})
		r.test("chat").Has(J{"ok": true})

		webhook := r.agent.Call("create_webhook", J{"source_type": "generic"}).OK().Str("id")
		r.Do("POST /sinks/phone/subscriptions", J{"queues": []string{" Inbox"}, "endpoint_ids": []string{r.endpoint.Slug + "\n"}, "webhook_ids": []string{" " + webhook}}).
			Has(J{"queues": []string{"inbox"}, "endpoint_ids": []string{r.endpoint.ID}, "webhook_ids": []string{webhook}})
	})
}

// A sink as it is listed has no key, and a script may send its options back.
func TestListedOptionsCanBeSentBack(t *testing.T) {
	r := onSQLite(t)
	listed := r.add("chat", "apprise", newApprise(t).URL, "", J{"config_key": "tagged", "tag": "night", "types": J{"low": "success"}})
	r.Do("PUT /sinks/chat", J{"options": listed.Get("options").Value(), "budget": listed.Get("budget").Value()}).Has(J{"options": listed.Get("options").Value()})
	r.test("chat").Has(J{"ok": true})
}

func TestBadInputIsNamedAndStoresNothing(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		url := newGotify(t).URL
		r.add("gotify", "gotify", url, "first", nil)
		r.add("ntfy", "ntfy", url, "tk_a", J{"topic": "open"})
		r.add("apprise", "apprise", url, "", J{"config_key": "ops"})
		r.add("urls", "apprise", url, "pover://user@token", nil)
		const connection, sink = "POST /connections", "POST /sinks"
		valid := map[string]J{
			connection: {"name": "new", "kind": "gotify", "account_key": url, "secret": "first"},
			sink:       {"name": "new", "connection": "gotify"},
		}
		before := r.settings()
		for _, c := range []struct {
			route  string
			fields J
			named  string
		}{
			{connection, J{"name": "my phone"}, "name"},
			{connection, J{"name": r.endpoint.ID}, "name"},
			{connection, J{"kind": "pushover"}, "apprise, gotify, ntfy"},
			{connection, J{"account_key": strings.TrimPrefix(url, "http://")}, "account_key"},
			{connection, J{"account_key": url + "/message/"}, "/message"},
			{connection, J{"account_key": url + "/#/applications"}, "account_key"},
			{connection, J{"account_key": r.URL}, "this server"},
			{connection, J{"secret": " "}, "secret"},
			{connection, J{"secret": "fir\nst"}, "secret"},
			{connection, J{"secret": "“first”"}, "secret"},
			{connection, J{"secret": strings.Repeat("x", 2000)}, "secret"},
			{connection, J{"kind": "apprise", "secret": "", "account_key": url + "/notify/ops"}, "config_key"},
			{connection, J{"kind": "apprise", "secret": "ops"}, "secret"},
			{connection, J{"kind": "apprise", "secret": ","}, "secret"},
			{"POST /connections/gotify/rotate", nil, "secret"},
			{"POST /connections/ntfy/rotate", J{"secret": " "}, "secret"},
			{"POST /connections/urls/rotate", J{"secret": ", ,"}, "secret"},
			{"POST /connections/gotify/rotate", J{"secret": "second", "account_key": url}, "account_key"},
			{sink, J{"name": "my phone"}, "name"},
			{sink, J{"connection": nil}, "connection"},
			{sink, J{"kind": "ntfy"}, "kind"},
			{sink, J{"options": J{"topic": "open"}}, "options.topic"},
			{sink, J{"options": J{"priorities": J{"high": 11}}}, "0 to 10"},
			{sink, J{"options": J{"priorities": J{"urgent": 1}}}, "urgent"},
			{sink, J{"connection": "ntfy"}, "options.topic"},
			{sink, J{"connection": "ntfy", "options": J{"topic": "a/b"}}, "options.topic"},
			{sink, J{"connection": "ntfy", "options": J{"topic": "a", "priorities": J{"low": 0}}}, "1 to 5"},
			{sink, J{"connection": "apprise"}, "options.config_key"},
			{sink, J{"connection": "apprise", "options": J{"config_key": "../add/ops"}}, "options.config_key"},
			{sink, J{"connection": "apprise", "options": J{"config_key": strings.Repeat("k", 129)}}, "options.config_key"},
			{sink, J{"connection": "urls", "options": J{"tag": "all"}}, "options.tag"},
			{sink, J{"connection": "urls", "options": J{"types": J{"low": "loud"}}}, "options.types.low"},
			{sink, J{"budget": J{"per_hour": 0}}, "budget.per_hour"},
			{sink, J{"subscriptions": []J{{"event_types": []string{"todo.dead"}}}}, "event_types"},
			{sink, J{"subscriptions": []J{{"event_types": []string{""}}}}, "event_types"},
			{sink, J{"subscriptions": []J{{"min_severity": "urgent"}}}, "min_severity"},
			{sink, J{"subscriptions": []J{{"queues": []string{`a","b`}}}}, "queues"},
			{"PATCH /sinks/ntfy", J{"enabled": false, "options": J{}}, "options.topic"},
			{"PUT /sinks/gotify/subscriptions", nil, "subscriptions"},
			{"PUT /sinks/gotify/subscriptions", J{"subscriptions": nil}, "subscriptions"},
		} {
			body := J{}
			maps.Copy(body, valid[c.route])
			maps.Copy(body, c.fields)
			if a := r.Do(c.route, body); a.Code != "invalid_argument" || !strings.Contains(a.Message, c.named) {
				t.Errorf("%s %.200v: %d %s: %s", c.route, c.fields, a.Status, a.Code, a.Message)
			}
		}
		r.connect("new", "apprise", url, "json://127.0.0.1").Refused("forbidden_scheme", `"json"`)
		r.agent.Call("rotate_connection", J{"name": "urls", "secret": "slack://a/b/c?template=x"}).Refused("forbidden_scheme", `"template"`)
		if after := r.settings(); after != before {
			t.Errorf("it was\n%s\nand is\n%s", before, after)
		}
	})
}
