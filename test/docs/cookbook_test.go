//go:build unix

package docs

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/program"
	"github.com/switchboard/switchboard/test/testbed/slow"
)

type J = testbed.J

// claims checks what the text under each of the cookbook's headings says.
var claims = map[string]func(kitchen){
	"Review each pull request": func(k kitchen) {
		k.pull("opened", "octocat", 1, false).goes("inbox")
		k.pull("closed", "octocat", 1, false).goes("dropped")
		k.pull("opened", "agent_login", 2, false).goes("dropped")
		k.pull("opened", "stranger", 3, false).goes("quarantined")
		k.release().Has(J{"todos.0.queue": "inbox"})
	},
	"One review for five quick pushes": func(k kitchen) {
		fivePushes := func() (last string) {
			for range 5 {
				last = k.pushed(0).goes("inbox")
				k.bed.Advance(110 * time.Second)
				k.pending()
			}
			k.bed.Advance(11 * time.Second)
			return last
		}
		review := fivePushes()
		k.pending(review)
		k.Do("POST /todos/"+review+"/claim", J{"lease_ttl_seconds": 900}).OK()
		next := fivePushes()
		k.Do("POST /todos/"+review+"/complete", nil).OK()
		k.finish(next)
		k.pending()
	},
	"Answer a comment beside a push": func(k kitchen) {
		comment, review := k.comment("octocat", 1).goes("inbox"), k.pushed(0).goes("inbox")
		k.comment("agent_login", 1).goes("dropped")
		k.bed.Advance(121 * time.Second)
		k.pending(comment)
		k.finish(comment)
		k.pending(review)
	},
	"Stop when the pull request closes": func(k kitchen) {
		running := k.pull("opened", "octocat", 1, false).goes("inbox")
		k.bed.Advance(121 * time.Second)
		k.claim(running)
		next := k.pushed(0).goes("inbox")
		k.pull("closed", "stranger", 1, false).goes("quarantined")
		k.todo(running).Has(J{"state": "claimed"})
		k.pull("closed", "octocat", 1, false).goes("dropped")
		k.todo(running).Has(J{"state": "canceled", "cause": "withdrawn"})
		k.todo(next).Has(J{"state": "canceled", "cause": "withdrawn"})
		k.pull("reopened", "octocat", 1, false).goes("inbox")
	},
	"Drop a late delivery": func(k kitchen) {
		newest := k.pushed(time.Minute).goes("inbox")
		k.pushed(time.Hour).goes("dropped")
		k.finish(newest)
		k.pushed(2 * time.Minute).goes("dropped")
	},
	"Wait out a rate limit": func(k kitchen) {
		review := k.pull("opened", "octocat", 1, false).goes("inbox")
		for range 2 { // only a first claim can do without its token
			k.run(strings.NewReplacer("td_…", review, "sbl_…", k.claim(review)).Replace(k.later))
			k.bed.Advance(39 * time.Minute)
			k.todo(review).Has(J{"state": "waiting", "cause": "postponed"})
			k.bed.Advance(2 * time.Minute)
			k.todo(review).Has(J{"state": "pending", "attempt": 0})
		}
	},
	"Stop a bot's loop": func(k kitchen) {
		k.comment("agent_login", 1).goes("dropped")
		for range 5 {
			k.finish(k.comment("octocat", 1).goes("inbox"))
		}
		k.todo(k.comment("octocat", 1).goes("inbox")).Has(J{"state": "waiting", "cause": "subject_cap"})
		k.pending(k.comment("octocat", 2).goes("inbox"))
		if status := k.run("switchboard status"); !strings.Contains(status, "github:acme/api#1") {
			k.T.Errorf("status says %s", status)
		}
	},
	"Put urgent work first": func(k kitchen) {
		k.issue("labeled", 1, "bug").goes("inbox")
		urgent := k.issue("labeled", 2, "outage").goes("inbox")
		k.agent.Connect().Call("claim_next", nil).Has(J{"todo.id": urgent})
	},
	"Run a nightly job": func(k kitchen) {
		k.bed.Advance(18 * time.Hour)
		k.pending()
		for _, wait := range []time.Duration{time.Hour, 24 * time.Hour} {
			k.bed.Advance(wait)
			k.Do("GET /todos?state=pending", nil).Has(J{"todos.#.title": []string{"Update the dependencies"}})
		}
		k.Do("GET /todos?state=canceled", nil).Has(J{"todos.#.cause": []string{"superseded"}})
	},
	"Clear dead letters": func(k kitchen) {
		var dead []string
		for number := 1; number <= 3; number++ {
			id := k.issue("opened", number, "").goes("inbox")
			k.claim(id)
			k.Do("POST /todos/"+id+"/fail", J{"retry": false}).Has(J{"dead_letter": true})
			dead = append(dead, id)
		}
		k.run(k.later)
		k.todo(dead[0]).Has(J{"state": "canceled", "cause": "dismissed"})
		k.pending(dead[2], dead[1])
	},
	"Skip drafts and bots": func(k kitchen) {
		k.pull("opened", "octocat", 1, true).goes("dropped")
		k.pull("ready_for_review", "octocat", 1, false).goes("inbox")
		k.pull("opened", "octocat", 2, false).goes("inbox")
		k.pull("opened", "dependabot[bot]", 3, false).goes("dropped")
		k.pull("opened", "renovate[bot]", 4, false).goes("dropped")
	},
	"Route by label": func(k kitchen) {
		for label, where := range map[string]string{"security": "urgent", "outage": "urgent", "bug": "bugs", "question": "dropped"} {
			k.issue("labeled", 1, label).goes(where)
		}
		k.issue("unlabeled", 1, "bug").goes("dropped")
	},
	"Route by changed path": func(k kitchen) {
		for _, how := range []string{"added", "modified", "removed"} {
			k.push("main", commit("modified", "go.mod"), commit(how, "docs/api.md")).goes("docs")
		}
		k.push("main", commit("added", "internal/docs/a.go")).goes("dropped")
		k.push("draft", commit("added", "docs/api.md")).goes("dropped")
		k.push("main").goes("dropped")
	},
	"Triage each issue once": func(k kitchen) {
		first := k.issue("opened", 1, "").goes("triage")
		k.issue("edited", 1, "").goes("dropped")
		k.finish(first)
		k.issue("reopened", 1, "").goes("dropped")
		k.issue("edited", 2, "").goes("triage")
	},
	"Two agents on one webhook": func(k kitchen) {
		review, task := k.pull("opened", "octocat", 1, false).goes("reviews"), k.issue("labeled", 2, "agent").goes("tasks")
		k.issue("labeled", 2, "bug").goes("dropped")
		k.Do("GET /todos?endpoint=reviewer", nil).Has(J{"todos.#": 1, "todos.0.id": review})
		k.Do("GET /todos?endpoint=coder", nil).Has(J{"todos.#": 1, "todos.0.id": task})
		k.todo(task).Has(J{"work_order.rule_id": "build", "work_order.actor": "octocat"})
	},
	"Page a person on a critical alert": func(k kitchen) {
		warned := k.alert("Slow", "firing", "warning").goes("alerts")
		k.alert("Slow", "firing", "warning").goes("alerts")
		k.todo(warned).Has(J{"cause": "superseded"})
		k.alert("Gone", "resolved", "critical").goes("dropped")
		k.alert("DiskFull", "firing", "critical").goes("alerts")
		k.Do("GET /notifications", nil).Has(J{"notifications.#": 1})
		k.bed.Advance(time.Second)
		page := k.phone.Nth(1)
		if page.Get("priority").Int() != 8 || !strings.Contains(page.Str("message"), "DiskFull") {
			k.T.Errorf("the phone got %s", page.Raw)
		}
	},
	"Follow up a failed payment": func(k kitchen) {
		k.invoice("payment_failed", "in_1", 4900).goes("billing")
		k.invoice("payment_failed", "in_1", 4900).goes("dropped")
		k.invoice("paid", "in_2", 4900).goes("dropped")
		k.invoice("payment_failed", "in_3", 100000).goes("quarantined")
		k.release().Has(J{"todos.0.queue": "billing"})
		k.invoice("payment_failed", "in_3", 100000).goes("quarantined")
		k.release().Has(J{"todos.#": 0})
	},
}

const anySetup = `endpoints:
  agent:
    queues: [inbox]
    webhooks:
      api:
        source_type: github
        trusted_actors: {logins: [octocat]}`

func TestTheCookbook(t *testing.T) {
	slow.Test(t, "it builds and runs programs")
	t.Parallel()
	program.Need(t, "bash")
	bin := t.TempDir()
	program.Must(program.Build(root, bin))
	recipes := strings.Split(read(t, "docs/cookbook.md"), "\n## ")[1:]
	if len(recipes) != len(claims) {
		t.Errorf("the page has %d recipes, and the test knows %d", len(recipes), len(claims))
	}
	for _, recipe := range recipes {
		heading, _, _ := strings.Cut(recipe, "\n")
		t.Run(heading, func(t *testing.T) {
			if claims[heading] == nil {
				t.Fatal("nothing checks this recipe")
			}
			// A recipe that is only commands works with any set-up.
			files := append(blocks(t, recipe, "yaml", strings.Count(recipe, "```yaml")), anySetup)
			k := cook(t, bin, files[0])
			k.later = strings.Join(blocks(t, recipe, "sh", strings.Count(recipe, "```sh")), "")
			claims[heading](k)
		})
	}

	t.Run("the senders' pages", func(t *testing.T) { testSendersPages(t, bin) })
	t.Run("the fixer", func(t *testing.T) {
		k := cook(t, bin, read(t, "examples/fixer/switchboard.yaml"))
		k.issue("opened", 1, "").goes("inbox")
		k.comment("agent_login", 1).goes("dropped")
		k.comment("octocat", 1).goes("inbox")
	})
	t.Run("the reviewer", func(t *testing.T) {
		k := cook(t, bin, read(t, "examples/reviewer/switchboard.yaml"))
		k.forge.Target = k.URL
		by := J{"login": "octocat"}
		k.forge.Happen("first", J{"action": "opened", "sender": by, "repository": J{"full_name": "acme/api"}, "pull_request": J{"number": 1, "user": by}})
		k.agent.Connect().Call("claim_next", nil).Has(J{"todo.subject": "github:acme/api#1"})
	})
	t.Run("the file in its own guide", func(t *testing.T) {
		k := cook(t, bin, blocks(t, read(t, "docs/apply.md"), "yaml", 1)[0])
		k.pull("opened", "octocat", 1, false).goes("inbox")
		k.pull("closed", "octocat", 1, false).goes("dropped")
	})
	t.Run("the file in the routing guide", func(t *testing.T) {
		rules := blocks(t, read(t, "docs/routing.md"), "yaml", 1)[0]
		k := cook(t, bin, strings.Replace(anySetup, "inbox", "reviews", 1)+strings.ReplaceAll("\n"+rules, "\n", "\n        "))
		k.pull("opened", "octocat", 1, true).goes("dropped")
		k.pull("opened", "octocat", 2, false).goes("reviews")
		k.issue("opened", 3, "").goes("dropped")
	})
}

func (k kitchen) github(event, login string, payload J) delivered {
	payload["sender"], payload["repository"] = J{"login": login}, J{"full_name": "acme/api"}
	body := testbed.Bytes(payload, true)
	return k.send(body, testbed.GitHub(cmp.Or(k.webhook.Get("signing_secret").Str, typedSecret), event, body)...)
}

func (k kitchen) pull(action, login string, number int, draft bool) delivered {
	return k.github("pull_request", login, J{"action": action, "pull_request": J{
		"number": number, "draft": draft, "user": J{"login": login}, "base": J{"ref": "main"},
	}})
}

// pushed is a push to the first pull request, which happened some time ago.
func (k kitchen) pushed(ago time.Duration) delivered {
	return k.github("pull_request", "octocat", J{"action": "synchronize", "pull_request": J{
		"number": 1, "user": J{"login": "octocat"}, "updated_at": k.bed.Clock.Now().Add(-ago),
	}})
}

func (k kitchen) comment(login string, number int) delivered {
	return k.github("issue_comment", login, J{
		"action": "created", "issue": J{"number": number, "user": J{"login": "octocat"}}, "comment": J{"user": J{"login": login}},
	})
}

func (k kitchen) issue(action string, number int, label string) delivered {
	payload := J{"action": action, "issue": J{"number": number, "user": J{"login": "octocat"}}}
	if label != "" {
		payload["label"] = J{"name": label}
	}
	return k.github("issues", "octocat", payload)
}

func commit(how, path string) J {
	c := J{"author": J{"username": "octocat"}, "added": []string{}, "modified": []string{}, "removed": []string{}}
	c[how] = []string{path}
	return c
}

func (k kitchen) push(branch string, commits ...J) delivered {
	return k.github("push", "octocat", J{"ref": "refs/heads/" + branch, "commits": append([]J{}, commits...)})
}

func (k kitchen) alert(name, status, severity string) delivered {
	labels := J{"alertname": name, "severity": severity}
	return k.send(testbed.Bytes(J{"groupKey": name, "status": status, "commonLabels": labels, "alerts": []J{{"status": status, "labels": labels}}}, true))
}

func (k kitchen) invoice(what, id string, amount int) delivered {
	body := testbed.Bytes(J{"id": "evt_" + rand.Text(), "type": "invoice." + what, "data": J{"object": J{"id": id, "amount_due": amount}}}, true)
	now, mac := k.bed.Clock.Now().Unix(), hmac.New(sha256.New, []byte(typedSecret))
	fmt.Fprintf(mac, "%d.%s", now, body)
	return k.send(body, "Stripe-Signature", fmt.Sprintf("t=%d,v1=%x", now, mac.Sum(nil)))
}
