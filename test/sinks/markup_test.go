package sinks_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

const markup = "<!channel> <https://example.com/x|Board> [Board](https://example.com/x) @everyone <@U1> <b>&lt;!here&gt; ||`*a*`|| _b_ ~c~"

// acts matches what Slack, Discord or an HTML reader would not show as it is.
var acts = regexp.MustCompile("[<>@|`*~]|\\]\\(|&\\w+;| _")

func TestMarkupStaysTextThroughApprise(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		apprise, calls := newApprise(t), 0
		r.add("chat", "apprise", apprise.URL, "", J{"config_key": "ops"})
		r.Do("PUT /sinks/chat/subscriptions", J{"subscriptions": []J{{"include_excerpt": true}}}).OK()
		next := func(words ...string) {
			t.Helper()
			calls++
			body := apprise.nth(calls).body
			r.settle()
			all := body.Get("title").Str + "\n" + body.Get("body").Str
			if found := acts.FindAllString(all, -1); found != nil {
				t.Errorf("%q is markup in:\n%s", found, all)
			}
			for _, word := range append(words, "!channel", "everyone", "example.com/x") {
				if !strings.Contains(all, word) {
					t.Errorf("%q is missing from:\n%s", word, all)
				}
			}
		}

		webhook := r.Do("POST /endpoints/"+r.endpoint.Slug+"/webhooks", J{"source_type": "github", "trusted_actors": J{"allow_all": true}}).OK()
		user := J{"login": "octocat"}
		body := testbed.Bytes(J{"action": "opened", "sender": user, "issue": J{
			"number": 1, "title": markup, "body": markup, "user": user, "html_url": "https://example.com/<!here>?a=1&b=[c](d)",
		}}, true)
		ingest := r.URL + strings.TrimPrefix(webhook.Str("ingest_url"), board)
		id := testbed.Send(t, http.MethodPost, ingest, body, testbed.GitHub(webhook.Str("signing_secret"), "issues", body)...).OK().Str("todos.0.id")
		token := r.Do("POST /todos/"+id+"/claim", nil).OK().Str("lease_token")
		r.Do("POST /todos/"+id+"/fail", J{"lease_token": token, "summary": markup, "artifact": "https://example.com/@everyone/a_b"}).OK()
		next("Board: "+board+"/todos/"+id, "Last summary:", "Excerpt:",
			"Artifact: https://example.com/%40everyone/a_b", "Origin: https://example.com/%3C!here%3E?a=1&b=%5Bc%5D(d)")

		r.say(markup, "high")
		next("says:")

		r.Do("PATCH /sinks/chat", J{"budget": J{"per_minute": 1}}).OK()
		r.say("1 "+markup, "high")
		r.say("2 "+markup, "high")
		r.bed.Advance(time.Minute)
		next("2 messages from agents")

		r.Do("POST /digests", J{"name": "daily", "schedule": r.bed.Clock.Now().UTC().Add(2 * time.Minute).Format("15:04")}).OK()
		r.bed.Advance(3 * time.Minute)
		next("Latest dead letters", board+"/todos/"+id)
	})
}
