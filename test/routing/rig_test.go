// Package routing_test follows deliveries through filters, trust, rules and
// quarantine, to the agents, hooks and sinks that hear of them.
package routing_test

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/switchboard/switchboard/internal/platform/signature"
	"github.com/switchboard/switchboard/test/testbed"
)

type J = testbed.J

const (
	teammate = "maintainer"
	// faulty passes every check at save, and faults on any pull request.
	faulty        = `.payload.number | ascii_downcase`
	pastRetention = 31 * 24 * time.Hour
)

// rig is one server on SQLite, or two replicas on PostgreSQL. It has an endpoint
// with every verb, and on that a GitHub webhook that trusts the teammate.
// Changes go to the front server and deliveries to the back one, so every test
// also shows that a change counts at once on another replica.
type rig struct {
	*testbed.Bed
	front, back *testbed.Server
	owner       testbed.Owner
	endpoint    testbed.Endpoint
	agent       testbed.Agent
	webhook
}

type webhook struct{ id, path, secret string }

func each(t *testing.T, test func(*testing.T, *rig), settings ...testbed.Settings) {
	t.Helper()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		r := &rig{Bed: bed, front: bed.Start(settings...)}
		if r.back = r.front; bed.At.URL != "" {
			r.back = bed.Start(settings...)
		}
		r.owner = r.front.Owner()
		r.endpoint = r.owner.Vend(J{
			"queues": []string{"inbox", "reviews"}, "verbs": []string{"work", "webhooks", "rules", "hooks", "notifications", "connections"},
		})
		r.agent = r.endpoint.Connect()
		r.newWebhook(J{"source_type": "github", "trusted_actors": J{"logins": []string{teammate}}})
		test(t, r)
	})
}

// newWebhook makes another webhook the one that the rig's helpers use.
func (r *rig) newWebhook(fields J) {
	r.T.Helper()
	made := r.agent.Call("create_webhook", with(J{"target_queue": "inbox"}, fields)).OK()
	u, err := url.Parse(made.Str("ingest_url"))
	if err != nil {
		r.T.Fatal(err)
	}
	r.webhook = webhook{made.Str("id"), u.Path, made.Str("signing_secret")}
}

var with = testbed.With[J]

func rule(id, expr string, action J) J { return J{"id": id, "expr": expr, "action": action} }

// call calls a verb about the webhook.
func (r *rig) call(verb string, args J) testbed.Answer {
	return r.agent.Call(verb, with(J{"webhook_id": r.id}, args))
}

func (r *rig) setRules(rules ...J) {
	r.T.Helper()
	r.call("set_webhook_rules", J{"rules": append([]J{}, rules...)}).OK()
}

// always leaves one rule, which takes everything.
func (r *rig) always(action J) {
	r.T.Helper()
	r.setRules(rule("all", "true", action))
}

func (r *rig) change(fields J) testbed.Answer { return r.owner.Do("PATCH /webhooks/"+r.id, fields) }

// target vends an endpoint, and adds it to the webhook's targets.
func (r *rig) target(name string, queues ...string) testbed.Endpoint {
	r.T.Helper()
	e := r.owner.Vend(J{"name": name, "queues": queues})
	others, _ := r.change(nil).OK().Get("targets").Value().([]any)
	r.change(J{"targets": append(others, e.Slug)}).OK()
	return e
}

// delivery is a GitHub event. Its id is fresh each time, unless one is set.
type delivery struct{ kind, body, id string }

func (d delivery) as(id string) delivery {
	d.id = id
	return d
}

// pr is the teammate's own pull request.
func pr(action string, number int) delivery {
	return delivery{kind: "pull_request", body: fmt.Sprintf(`{"action":%q,"number":%d,"repository":{"full_name":"acme/api"},"sender":{"login":%q},
		"pull_request":{"number":%[2]d,"id":1234567890123456789,"title":"Fix the retry loop","body":"a+b = 100%% & more","user":{"login":%[3]q}}}`,
		action, number, teammate)}
}

func (r *rig) sendTo(s *testbed.Server, d delivery, more ...string) testbed.Answer {
	headers := testbed.GitHub(r.secret, d.kind, []byte(d.body))
	if d.id != "" {
		headers = append(headers, "X-GitHub-Delivery", d.id)
	}
	return testbed.Send(r.T, http.MethodPost, s.LocalURL+r.path, d.body, append(headers, more...)...)
}

func (r *rig) send(d delivery, headers ...string) testbed.Answer {
	return r.sendTo(r.back, d, headers...)
}

// Receipts, for Has.
var (
	dropped = J{"todos": []J{}, "dropped": true, "quarantined": nil}
	held    = J{"todos": []J{}, "quarantined": true, "dropped": nil}
)

func queuedIn(queues ...string) J {
	return J{"todos.#.queue": queues, "todos.0.created": true, "dropped": nil, "quarantined": nil}
}

// lastEvent is the webhook's newest, as its owner sees it.
func (r *rig) lastEvent() testbed.Answer {
	r.T.Helper()
	list := r.owner.Do("GET /events?limit=1&webhook_id="+r.id, nil).OK()
	list.Result = list.Get("events.0")
	return list
}

// hold sends a delivery that must end in quarantine, and returns its event's id.
func (r *rig) hold(d delivery) string {
	r.T.Helper()
	r.send(d).Has(held)
	return r.lastEvent().Str("id")
}

// act releases, discards or replays an event.
func (r *rig) act(verb, eventID string, args ...J) testbed.Answer {
	return r.owner.Do("POST /events/"+eventID+"/"+verb, with(J{}, args...))
}

func (r *rig) todo(id string) testbed.Answer { return r.owner.Do("GET /todos/"+id, nil) }

// endpointsOf returns the slugs that a receipt's todos are on.
func (r *rig) endpointsOf(receipt testbed.Answer) (slugs []string) {
	r.T.Helper()
	for _, id := range receipt.OK().Get("todos.#.id").Array() {
		slugs = append(slugs, r.todo(id.Str).OK().Str("endpoint"))
	}
	return slugs
}

// rows checks how many there are in a table, which may be followed by a condition.
func (r *rig) rows(want int, from string) {
	r.T.Helper()
	if got := r.Count(`SELECT COUNT(*) FROM ` + from); got != want {
		r.T.Errorf("%d rows in %s, want %d", got, from, want)
	}
}

// race makes n calls at once, spread over the replicas.
func (r *rig) race(n int, call func(i int, s *testbed.Server) testbed.Answer) []testbed.Answer {
	answers := make([]testbed.Answer, n)
	testbed.Together(n, func(i int) { answers[i] = call(i, []*testbed.Server{r.front, r.back}[i%2]) })
	return answers
}

func (r *rig) hook() *testbed.Receiver {
	r.T.Helper()
	receiver := testbed.NewReceiver(r.T)
	r.agent.Call("create_notify_hook", J{"url": receiver.URL, "remind": true}).OK()
	return receiver
}

// sink adds a Gotify sink. Without event types it takes them all.
func (r *rig) sink(name string, eventTypes ...string) *testbed.Receiver {
	r.T.Helper()
	receiver := testbed.NewReceiver(r.T)
	receiver.Handle(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write([]byte(`{"id":1,"appid":1}`))
	})
	r.owner.Do("POST /connections", J{"name": name, "kind": "gotify", "account_key": receiver.URL, "secret": "token"}).OK()
	fields := J{"name": name, "connection": name}
	if eventTypes != nil {
		fields["subscriptions"] = []J{{"event_types": eventTypes}}
	}
	r.owner.Do("POST /sinks", fields).OK()
	return receiver
}

// heardOnly stops the servers, which finishes whatever is on its way, and counts a hook's calls.
func (r *rig) heardOnly(want int, hook *testbed.Receiver) {
	r.T.Helper()
	r.front.Stop()
	r.back.Stop()
	if calls := hook.Calls(); len(calls) != want {
		r.T.Errorf("the hook was called %d times, want %d", len(calls), want)
	}
}

// standardProof returns the headers that sign a body as Standard Webhooks, if the webhook has a secret.
func (r *rig) standardProof(id, body string) (headers []string) {
	r.T.Helper()
	h := http.Header{}
	if r.secret == "" {
		return nil
	}
	if err := signature.Sign(h, []string{r.secret}, id, r.Clock.Now(), []byte(body)); err != nil {
		r.T.Fatal(err)
	}
	for name := range h {
		headers = append(headers, name, h.Get(name))
	}
	return headers
}
