package setup_test

import (
	"flag"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
)

var rounds = flag.Uint64("rounds", 5, "how many set-ups to try on each database")

// dice makes valid set-ups from few names, so that two in a row have much in common.
type dice struct{ *rand.Rand }

func one[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// some keeps each of the optional fields, or not.
func (d dice) some(always J, names []string, values ...any) J {
	for i, name := range names {
		if d.IntN(2) == 0 {
			always[name] = values[i]
		}
	}
	return always
}

func names(all ...string) []string { return append([]string{}, all...) }

func (d dice) setup() string {
	queues := map[string][]string{}
	agents := []string{"Review Bot", "fixer", "no"}[:1+d.IntN(3)]
	for i, name := range agents {
		// No two share a queue, since a target can't give up one that another's webhook feeds.
		own := []string{"inbox", "ops", "007"}[i]
		queues[name] = one(d, names(own), names(own+"-B", own), names(own+"-c", own+"-B"))
	}
	endpoints, filters := J{}, []J{{"event_types": names("queue.stalled"), "min_severity": "HIGH"}}
	sink := one(d, "phone", "pager")
	for _, name := range agents {
		queue, other := one(d, queues[name]...), one(d, agents...)
		routed := func(w J) J {
			action := J{"queue": queue, "debounce": one(d, "90s", "1m"), "notify": sink}
			if other != name {
				w["targets"], action = names(other), J{"queue": queues[other][0], "endpoints": names(other)}
			}
			return d.some(w, names("target_queue", "rules", "default_action", "params"), queue,
				[]J{{"expr": ".payload.a == \"x: #1\"\nor .payload.b", "action": J{"drop": true}}, {"name": "no", "expr": "true", "action": action}},
				one(d, J{"quarantine": true}, action), J{"rules": []any{1.5, "1.10", nil, "<é>"}})
		}
		webhooks := d.some(J{}, names("api", "pay", "jira", "alerts"),
			routed(d.some(J{"source_type": "GitHub", "trusted_actors": one(d, J{"allow_all": true}, J{"logins": names("Octocat"), "match": "sender"})},
				names("events", "ignore_actors", "signing_secret"), names("push", "issues.opened"), names("bot"), J{"env": one(d, "KEY", "OTHER")})),
			routed(J{"source_type": "stripe", "signing_secret": J{"env": "KEY"}}),
			routed(d.some(J{"source_type": "hmac", "signature": d.some(J{"header": "x-signature"}, names("encoding"), "base64")},
				names("extract", "reply_status"), J{one(d, "id", "title"): ".payload.key"}, one(d, 200, 202))),
			routed(d.some(J{"source_type": "generic"}, names("expect_every"), one(d, "26 hours", "7d"))))
		if webhooks["alerts"] != nil {
			filters = append(filters, J{"webhook_ids": names(name + "/alerts"), "endpoint_ids": names(name)})
		}
		hook := d.some(J{"url": one[any](d, "SERVICE/a", "SERVICE/b", J{"env": "URL"})}, names("queues", "remind", "ignore_presence"), names(queue), true, true)
		timed := d.some(J{"schedule": one(d, "0 3 * * *", "tz=Europe/Berlin mon-fri 9:00"), "title": one(d, "Update #1", "null")},
			names("queue", "priority", "payload"), queue, "low", one[any](d, J{"z": 1, "a": names()}, "text"))
		endpoints[name] = d.some(J{"queues": queues[name], "webhooks": webhooks},
			names("verbs", "max_attempts", "max_claims_per_hour", "max_subject_claims_per_hour", "max_cost_per_day", "shift", "hooks", "schedules"),
			one(d, names("hooks", "claim"), names()), 1+d.IntN(9), d.IntN(2), d.IntN(2), one[any](d, 0.25, "$20"), "mon-fri 09:00-17:00",
			J{one(d, "runner", "spare"): hook}, J{one(d, "nightly", "1.10"): timed})
	}
	service := one(d, J{"connection": "push", "options": d.some(J{"topic": "0123"}, names("priorities"), J{"low": 1})},
		J{"connection": "relay", "options": J{"config_key": J{"env": "KEY"}}})
	file := d.some(J{
		"connections": J{
			"push":  J{"kind": one(d, "ntfy", "NTFY"), "account_key": one(d, "SERVICE", "SERVICE/"), "secret": J{"env": one(d, "KEY", "OTHER")}},
			"relay": J{"kind": "apprise", "account_key": "SERVICE", "login": J{"env": "LOGIN"}},
			"notes": J{"kind": "cairn", "account_key": "SERVICE", "secret": J{"env": "KEY"}},
		},
		"sinks": J{sink: d.some(service, names("enabled", "budget", "subscriptions", "quiet_hours", "quiet_except"),
			false, one(d, J{"per_hour": 5}, J{"per_minute": 2}), filters[:d.IntN(len(filters)+1)], "22:00-07:00", "High")},
		"endpoints": endpoints,
	}, names("digests"), J{"morning": d.some(J{"schedule": one(d, "09:00", "Mon 8:30")},
		names("queues", "sinks", "cairn_connection", "cairn_ttl", "age_threshold", "skip_when_quiet"), names("inbox"), names(sink), "notes", "48h", 600, false)})
	return string(testbed.Bytes(file, true))
}

// One person applies each set-up over the last, so that every field is also changed and unset.
func TestApplyingTwiceChangesNothingAndAnExportMakesTheSameAgain(t *testing.T) {
	each(t, func(t *testing.T, bed *testbed.Bed, p person) {
		for round := range *rounds {
			seed := round*2 + uint64(min(len(bed.At.URL), 1)) // each database has its own
			file := dice{rand.New(rand.NewPCG(seed, 0))}.setup()
			p.apply(file, prune)
			exported := p.export()
			if strings.Count(exported, "expr:") != strings.Count(file, `"expr"`) {
				t.Fatalf("seed %d: the rules of %s are not those of\n%s", seed, file, exported)
			}
			if again := p.apply(file, prune); again.Get("changes.#").Int() > 0 || again.Get("shown").Exists() || p.export() != exported {
				t.Fatalf("seed %d: the second run gave %s", seed, again.Raw)
			}
			for from, text := range map[string]string{"its export": exported, "the file alone": file} {
				fresh := p.stranger()
				fresh.apply(text)
				if got := fresh.export(); got != exported {
					t.Fatalf("seed %d: from nothing, %s gave\n%s\nwant\n%s", seed, from, got, exported)
				}
			}
		}
	})
}
