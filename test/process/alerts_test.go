//go:build unix

package process_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/program"
)

func TestEachAlertReachesNtfyOnce(t *testing.T) {
	eachMachine(t, func(t *testing.T, m machine) {
		ntfy, first := program.StartNtfy(t, ""), m.serve()
		e := m.vend(first, J{"max_subject_claims_per_hour": 1, "max_cost_per_day": 1})
		e.Owner.Do("POST /connections", J{"name": "push", "kind": "ntfy", "account_key": ntfy.URL}).OK()
		sink := func(name, topic string, filter J) {
			e.Owner.Do("POST /sinks", J{"name": name, "connection": "push", "options": J{"topic": topic}, "subscriptions": []J{filter}}).OK()
		}
		webhook := func(fields J) testbed.Answer {
			return e.Owner.Do("POST /endpoints/"+e.Slug+"/webhooks", testbed.With(J{"source_type": "generic"}, fields)).OK()
		}
		webhook(J{"name": "nightly", "expect_every": "1h"})
		path := strings.TrimPrefix(webhook(J{"name": "busy", "extract": J{"subject": ".payload.about"}}).Str("ingest_url"), first.url)
		sink("phone", "open", J{"min_severity": "normal"})
		sink("tablet", "forbidden", J{"event_types": []string{"owner.notify"}})
		e.Owner.Do("POST /endpoints/"+e.Slug+"/notify", J{"title": "Hello", "severity": "low"}).OK()
		bed := m.bed(t)
		testbed.Eventually(t, "ntfy refuses the tablet's message", func() bool {
			return bed.Count(`SELECT COUNT(*) FROM notifications WHERE state = 'undeliverable'`) == 1
		})
		first.stop()

		// The program's clock cannot be moved, so its records are.
		for sql, by := range map[string]time.Duration{
			`UPDATE uptime SET since = since - $1, taking_since = taking_since - $1, until = until - $1`: 20 * time.Minute,
			`UPDATE expectations SET since = since - $1, due_at = due_at - $1`:                           3 * time.Hour,
		} {
			program.Must(bed.DB.Exec(t.Context(), sql, by.Microseconds()))
		}
		m = m.set("METRICS_TOKEN", testbed.MetricsToken)
		replicas := []*process{m.start()}
		if m.at.URL != "" {
			replicas = append(replicas, m.start())
		}
		for _, p := range replicas {
			p.ready()
		}
		id := testbed.Send(t, http.MethodPost, replicas[0].url+path, J{"about": "build-7"}).OK().Str("todos.0.id")
		agent := replicas[len(replicas)-1].serving(e).Connect()
		token := agent.Call("claim", J{"id": id}).OK().Str("lease_token")
		agent.Call("complete", J{"id": id, "lease_token": token, "usage": J{"cost_usd": 2}}).OK()

		for _, p := range replicas {
			for _, gauge := range []string{"last_downtime_seconds", "webhooks_silent", "sinks_failing"} {
				testbed.Eventually(t, "each replica has noticed: "+gauge, func() bool { return testbed.Metric(t, p.url, "switchboard_"+gauge) > 0 })
			}
		}
		testbed.Eventually(t, "all is sent", func() bool {
			return bed.Count(`SELECT COUNT(*) FROM notifications WHERE state = 'sent'`) >= 5 && bed.Count(`SELECT COUNT(*) FROM notifications WHERE state = 'pending'`) == 0
		})
		for _, p := range replicas {
			p.stop()
		}
		want := []string{
			"Alerts are not getting through · tablet", "Budget reached · " + e.Slug, "No deliveries · nightly", "Possible loop · " + e.Slug, "Switchboard was down for 20m",
		}
		var titles []string
		var shown string
		testbed.Eventually(t, "ntfy has stored them", func() bool {
			shown = testbed.Send(t, http.MethodGet, ntfy.URL+"/open/json?poll=1", nil).OK().Raw
			return strings.Count(shown, "\n") >= len(want)
		})
		for line := range strings.Lines(shown) {
			titles = append(titles, gjson.Get(line, "title").Str)
			t.Logf("%s\n%s", gjson.Get(line, "title").Str, gjson.Get(line, "message").Str)
		}
		slices.Sort(titles)
		if events := bed.Count(`SELECT CAST(SUM(count) AS INTEGER) FROM notifications WHERE state = 'sent'`); !slices.Equal(titles, want) || events != len(want) {
			t.Errorf("ntfy shows %q for %d events, want %q", titles, events, want)
		}
	})
}
