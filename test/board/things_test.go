package board_test

import (
	"maps"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/internal/platform/id"
	"github.com/switchboard/switchboard/test/testbed"
)

type J = testbed.J

const baseURL = "http://switchboard.lan"

// eachSite gives the replicas one base URL, as a deployment does. No request goes to it.
func eachSite(t *testing.T, test func(*testing.T, *testbed.Site)) {
	t.Helper()
	testbed.EachSite(t, test, testbed.Settings{"BASE_URL": baseURL})
}

// things is one of everything that a request can name.
type things struct {
	// name is in its names, titles and payloads.
	name string
	// ids has its ids and slugs, and shared the rest of what requests need.
	ids, shared map[string]string
}

func (x things) expand(text string) string {
	return os.Expand(text, func(key string) string { return x.ids[key] + x.shared[key] })
}

// blank takes the ids out of an answer, which may repeat what it was asked for.
func (x things) blank(a testbed.Answer) string {
	text := http.StatusText(a.Status) + " " + a.Header.Get("Content-Type") + " " + a.Header.Get("Location") + "\n" + a.Raw
	for key, id := range x.ids {
		text = strings.ReplaceAll(text, id, "$"+key)
	}
	return text
}

// unknown is ids of the same forms that were never given out.
func (x things) unknown() things {
	x.ids = maps.Clone(x.ids)
	for key, given := range x.ids {
		if prefix, _, ok := strings.Cut(given, "_"); ok {
			x.ids[key] = id.New(prefix, testbed.Monday)
		} else {
			x.ids[key] = id.Slug(x.name, "")
		}
	}
	return x
}

// furnish makes the things of o, who may act for a team, and the keys and
// sessions of person. Nothing of it changes in the background.
func furnish(o, person testbed.Owner, name string) things {
	o.T.Helper()
	made := func(route string, body J) string { o.T.Helper(); return o.Do(route, body).OK().Str("id") }
	receiver := testbed.NewReceiver(o.T).URL
	e := o.Vend(J{"name": name, "queues": []string{"inbox", "quiet", name}, "max_attempts": 1})
	on := "POST /endpoints/" + e.Slug
	work := J{"title": "work of " + name, "payload": name}
	ids := map[string]string{"endpoint": e.Slug, "endpoint_id": e.ID, "todo": e.Push(work), "dead": e.Push(work, J{"queue": name})}
	o.Do("POST /todos/"+ids["dead"]+"/fail", J{"lease_token": o.Do("POST /todos/"+ids["dead"]+"/claim", nil).OK().Str("lease_token")}).OK()

	webhook := o.Do(on+"/webhooks", J{"source_type": "github", "target_queue": "inbox", "trusted_actors": J{"logins": []string{"octocat"}}}).OK()
	ids["webhook"] = webhook.Str("id")
	ingest := o.URL + strings.TrimPrefix(webhook.Str("ingest_url"), baseURL)
	for key, login := range map[string]string{"event": "octocat", "held": "outsider", "unwanted": "outsider"} {
		by := J{"login": login}
		body := testbed.Bytes(J{"action": "opened", "sender": by, "issue": J{"number": 1, "title": key + " work of " + name, "user": by}}, true)
		testbed.Send(o.T, http.MethodPost, ingest, body, testbed.GitHub(webhook.Str("signing_secret"), "issues", body)...).OK()
		ids[key] = o.Do("GET /events?search="+key+"+work", nil).Has(J{"events.#": 1}).Str("events.0.id")
	}
	testbed.Send(o.T, http.MethodPost, ingest, "{}").Refused("unauthorized")
	ids["hook"] = made(on+"/hooks", J{"url": receiver + "/" + name, "queues": []string{"quiet"}})

	for _, key := range []string{"connection", "spare"} {
		ids[key] = made("POST /connections", J{"name": name + "-" + key, "kind": "gotify", "account_key": receiver, "secret": "token"})
	}
	sink := o.Do("POST /sinks", J{"name": name, "connection": ids["connection"], "subscriptions": []J{{"event_types": []string{"owner.notify"}}}}).OK()
	ids["sink"], ids["subscription"] = sink.Str("id"), sink.Str("subscriptions.0.id")
	// The receiver's 202 is not how Gotify answers, so this ends as one that can be retried.
	o.Do(on+"/notify", J{"title": "word of " + name}).OK()
	testbed.Eventually(o.T, "the message is undeliverable", func() bool {
		ids["notification"] = o.Do("GET /notifications?state=undeliverable", nil).OK().Str("notifications.0.id")
		return ids["notification"] != ""
	})
	ids["digest"] = made("POST /digests", J{"name": name, "schedule": "03:00"})
	made(on+"/schedules", J{"name": name, "schedule": "03:00", "title": "chore of " + name, "payload": name})
	ids["grant"] = e.Authorize().GrantID

	team := o
	if o.Team == "" {
		team = o.NewTeam(name)
	}
	ids["team"], ids["invitation"] = team.Team, team.Invite("member").Str("id")
	ids["member"], ids["leaver"] = team.Recruit("member").ID(), team.Recruit("member").ID()

	person = person.For("")
	flow := person.AsGuest().Flow("/mcp")
	flow.Query.Del("resource")
	ids["session"] = person.Do("GET /sessions", nil).Has(J{"sessions.#": 1}).Str("sessions.0.id")
	ids["key"], ids["identity"] = person.Do("POST /keys", J{"name": name}).OK().Str("id"), person.LinkIdentity()
	return things{name, ids, map[string]string{"receiver": receiver, "server": baseURL, "authorize": flow.Query.Encode()}}
}

// baseOf is what the paths of an owner's pages begin with.
func baseOf(o testbed.Owner) string {
	if o.Team == "" {
		return ""
	}
	return "/t/" + o.Team
}
