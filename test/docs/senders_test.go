//go:build unix

package docs

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
)

// signedSenders checks what each of these pages in docs/senders says.
var signedSenders = map[string]func(kitchen){
	"jira": func(k kitchen) {
		fields := J{"summary": "The export hangs", "description": "It stops at 99%."}
		for i := range 500 {
			fields[fmt.Sprint("customfield_", i)] = "enough to crowd a brief"
		}
		send := func(id, event string, more J) delivered {
			body := testbed.With(J{"webhookEvent": event, "issue": J{"id": "10007", "key": "OPS-7", "fields": fields}}, more)
			return k.signed("X-Hub-Signature", "sha256=", body, "X-Atlassian-Webhook-Identifier", id)
		}
		comment := func(author string) J {
			return J{"comment": J{"body": "Still so.", "author": J{"accountId": author}}}
		}
		opened := send("1", "jira:issue_created", J{"user": J{"accountId": "person"}}).goes("inbox")
		k.todo(opened).Has(J{"kind": "jira:issue_created", "subject": "OPS-7", "title": "OPS-7: The export hangs", "brief.issue.fields.description": "It stops at 99%."})
		send("1", "jira:issue_created", nil).Has(J{"todos.0.id": opened, "todos.0.created": false})
		k.todo(send("2", "comment_created", comment("person")).goes("inbox")).
			Has(J{"title": "OPS-7 has a comment: The export hangs", "cause": "subject", "brief.comment.body": "Still so."})
		send("3", "jira:issue_updated", comment("person")).goes("dropped")
		send("4", "comment_created", comment("AGENT_ACCOUNT_ID")).goes("dropped")
		send("5", "jira:issue_created", J{"user": J{"accountId": "AGENT_ACCOUNT_ID"}}).goes("dropped")
		k.takesAtlassiansVector()
	},
	"bitbucket": func(k kitchen) {
		const you, agent, page = "YOUR_ACCOUNT_ID", "AGENT_ACCOUNT_ID", "https://bitbucket.example/acme/api/pull-requests/12"
		send := func(id, event, actor, author string) delivered {
			body := J{"actor": J{"account_id": actor}, "repository": J{"full_name": "acme/api"}, "pullrequest": J{
				"id": 12, "title": "Fix the retry loop", "author": J{"account_id": author},
				"source": J{"commit": J{"hash": "0a1b2c3d4e5f"}}, "links": J{"html": J{"href": page}},
			}}
			if strings.Contains(event, "comment") {
				body["comment"] = J{"content": J{"raw": "Why three?"}}
			}
			return k.signed("X-Hub-Signature", "sha256=", body, "X-Event-Key", event, "X-Request-UUID", id, "X-Hook-UUID", "always the same")
		}
		opened := send("1", "pullrequest:created", you, you).goes("inbox")
		k.todo(opened).Has(J{
			"kind": "pullrequest:created", "subject": "acme/api#12", "title": "PR #12: Fix the retry loop", "url": page,
			"brief.pullrequest.source.commit.hash": "0a1b2c3d4e5f",
		})
		send("1", "pullrequest:created", you, you).Has(J{"todos.0.id": opened, "todos.0.created": false})
		k.todo(send("2", "pullrequest:comment_created", you, agent).goes("inbox")).
			Has(J{"title": "PR #12 has a comment: Fix the retry loop", "cause": "subject", "brief.comment.content.raw": "Why three?"})
		send("3", "pullrequest:comment_updated", you, you).goes("dropped")
		send("4", "pullrequest:comment_created", agent, you).goes("dropped")
		send("5", "pullrequest:comment_created", "stranger", you).goes("quarantined")
		send("6", "pullrequest:comment_created", you, "stranger").goes("quarantined")
		k.takesAtlassiansVector()
	},
	"grafana": func(k kitchen) {
		send := func(status string) delivered {
			return k.signed("X-Grafana-Alerting-Signature", "", J{
				"status": status, "orgId": 1, "groupKey": "{}:{}", "title": "[FIRING:1] DiskFull",
				"alerts": []J{{"status": status, "labels": J{"alertname": "DiskFull"}}},
			})
		}
		k.todo(send("firing").goes("inbox")).Has(J{"kind": "alert", "title": "[FIRING:1] DiskFull", "state": "pending"})
		k.todo(send("firing").goes("inbox")).Has(J{"cause": "subject"})
		send("resolved").goes("dropped")
		tried := start(k.bed.T, k.env, "bash", "-c", "switchboard webhook rules test "+k.webhook.Get("id").Str+` --extract-subject '"org/\(.payload.orgId)"'`).finish()
		if strings.Count(tried, "org/1") != 3 || strings.Count(tried, "[FIRING:1]") != 3 {
			k.T.Errorf("a dry run with a new subject and the saved title says:\n%s", tried)
		}
	},
}

func testSendersPages(t *testing.T, bin string) {
	for name, check := range signedSenders {
		t.Run(name, func(t *testing.T) {
			page := strings.ReplaceAll(read(t, "docs/senders/"+name+".md"), "\n   ", "\n") // its blocks are in a list
			k := cook(t, bin, "endpoints: {agent: {}}")
			k.save("rules.yaml", strings.Join(blocks(t, page, "yaml", strings.Count(page, "```yaml")), ""))
			k.run(strings.Join(blocks(t, page, "sh", strings.Count(page, "```sh")), ""))
			check(k)
		})
	}
}

func (k kitchen) signed(header, prefix string, payload J, headers ...string) delivered {
	body := testbed.Bytes(payload, false)
	mac := hmac.New(sha256.New, []byte(k.webhook.Get("signing_secret").Str))
	mac.Write(body)
	return k.send(body, append(headers, header, fmt.Sprintf("%s%x", prefix, mac.Sum(nil)))...)
}

func (k kitchen) takesAtlassiansVector() {
	const proof = "sha256=a4771c39fbe90f317c7824e83ddef3caae9cb3d976c214ace1f2937e133263c9"
	k.Do("POST /webhooks/"+k.webhook.Get("id").Str+"/rotate", J{"signing_secret": "It's a Secret to Everybody"}).OK()
	k.send([]byte("Hello World!"), "X-Hub-Signature", proof).Has(J{"verified": true})
	testbed.Send(k.T, http.MethodPost, k.webhook.Get("ingest_url").Str, "Hello World?", "X-Hub-Signature", proof).Refused("unauthorized")
}
