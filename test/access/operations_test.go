package access_test

import (
	"net/http"

	"github.com/switchboard/switchboard/internal/testbed"
)

var leaseVerbs = []string{"heartbeat", "complete", "fail", "release"}

// things is an endpoint with one of everything that an operation can name.
type things struct {
	testbed.Endpoint
	// ref picks the endpoint: its slug, its id or its name.
	ref                  string
	key                  string
	pending, done        string
	claimed              map[string]J // by the verb that it is for
	webhook, event, hook string
	hookURL              string
}

// furnish makes an endpoint's things. Its hook hears of a queue that stays
// empty, so nothing changes in the background.
func furnish(o testbed.Owner, name string) things {
	o.T.Helper()
	e := o.Vend(J{"name": name, "queues": []string{"inbox", "quiet"}})
	x := things{Endpoint: e, ref: e.Slug, claimed: map[string]J{}, hookURL: testbed.NewReceiver(o.T).URL}
	x.key = o.Do("POST /keys", J{"name": name}).OK().Str("id")
	for _, verb := range leaseVerbs {
		id := e.Push()
		x.claimed[verb] = J{"id": id, "lease_token": o.Do("POST /todos/"+id+"/claim", nil).OK().Str("lease_token")}
	}
	x.done = e.Push()
	o.Do("POST /todos/"+x.done+"/cancel", nil).OK()
	x.pending = e.Push(J{"payload": J{"for": name}})

	webhook := o.Do("POST /endpoints/"+e.Slug+"/webhooks", J{"source_type": "github", "target_queue": "inbox", "trusted_actors": J{"allow_all": true}}).OK()
	x.webhook = webhook.Str("id")
	body := []byte(`{"action":"opened","sender":{"login":"octocat"}}`)
	testbed.Send(o.T, http.MethodPost, webhook.Str("ingest_url"), body, testbed.GitHub(webhook.Str("signing_secret"), "issues", body)...).OK()
	x.event = o.Do("GET /events?webhook_id="+x.webhook, nil).OK().Str("events.0.id")
	x.hook = o.Do("POST /endpoints/"+e.Slug+"/hooks", J{"url": x.hookURL, "queues": []string{"quiet"}}).OK().Str("id")
	return x
}

// ids is all that a list of somebody else's must not show.
func (x things) ids() []string {
	return []string{x.ID, x.Slug, x.key, x.pending, x.done, x.webhook, x.event, x.hook}
}

// operation is one way to call a verb or a route.
type operation struct {
	name, route string
	args        J
	// open is set if the arguments name nothing that belongs to anyone.
	open bool
}

// operations returns every operation, with arguments that name x's things. For
// x's owner, all succeed in this order. Where a call names two things, there is
// a row for each, in which the other is the caller's own.
func operations(x, own things) []operation {
	trust := J{"logins": []string{"octocat"}}
	return []operation{
		{"get_me", "GET /me", nil, true},
		{"create_key", "POST /keys", nil, true},
		{"list_keys", "GET /keys", nil, true},
		{"revoke_key", "DELETE /keys/{id}", J{"id": x.key}, false},

		{"list_todos", "GET /todos", nil, true},
		{"list_todos", "GET /todos", J{"queue": "inbox", "state": "pending"}, true},
		{"list_todos", "GET /todos", J{"endpoint": x.ref}, false},
		{"get_todo", "GET /todos/{id}", J{"id": x.pending}, false},
		{"read_payload", "GET /todos/{id}/payload", J{"id": x.pending}, false},
		{"claim", "POST /todos/{id}/claim", J{"id": x.pending}, false},
		{"claim_next", "POST /endpoints/{endpoint}/claim", J{"endpoint": x.ref}, false},
		{"heartbeat", "POST /todos/{id}/heartbeat", x.claimed["heartbeat"], false},
		{"complete", "POST /todos/{id}/complete", x.claimed["complete"], false},
		{"fail", "POST /todos/{id}/fail", x.claimed["fail"], false},
		{"release", "POST /todos/{id}/release", x.claimed["release"], false},
		{"push_todo", "POST /endpoints/{endpoint}/todos", J{"endpoint": x.ref, "title": "work"}, false},
		{"retry_todo", "POST /todos/{id}/retry", J{"id": x.done}, false},
		{"cancel_todo", "POST /todos/{id}/cancel", J{"id": x.pending}, false},
		{"retry_todo", "POST /todos/{id}/retry", J{"id": x.pending, "endpoint": own.ref}, false},
		{"retry_todo", "POST /todos/{id}/retry", J{"id": own.claimed["complete"]["id"], "endpoint": x.ref}, false},

		{"create_webhook", "POST /endpoints/{endpoint}/webhooks", J{"endpoint": x.ref, "source_type": "standard", "target_queue": "inbox"}, false},
		{"list_webhooks", "GET /endpoints/{endpoint}/webhooks", J{"endpoint": x.ref}, false},
		{"list_webhook_events", "GET /events", J{"endpoint": x.ref}, false},
		{"list_webhook_events", "GET /events", J{"webhook_id": x.webhook}, false},
		{"list_webhook_events", "GET /events", J{"webhook_id": x.webhook, "endpoint": own.ref}, false},
		{"list_webhook_events", "GET /events", J{"webhook_id": own.webhook, "endpoint": x.ref}, false},
		{"get_webhook_event", "GET /events/{id}", J{"id": x.event}, false},
		{"read_event_payload", "GET /events/{id}/payload", J{"id": x.event}, false},
		{"rotate_webhook", "POST /webhooks/{webhook_id}/rotate", J{"webhook_id": x.webhook}, false},
		{"set_trusted_actors", "PUT /webhooks/{webhook_id}/trusted_actors", J{"webhook_id": x.webhook, "trusted_actors": trust}, false},
		{"delete_webhook", "DELETE /webhooks/{webhook_id}", J{"webhook_id": x.webhook}, false},

		{"create_notify_hook", "POST /endpoints/{endpoint}/hooks", J{"endpoint": x.ref, "url": own.hookURL, "queues": []string{"quiet"}}, false},
		{"disable_notify_hook", "POST /hooks/{hook_id}/disable", J{"hook_id": x.hook}, false},
		{"list_notify_hooks", "GET /endpoints/{endpoint}/hooks", J{"endpoint": x.ref}, false},
		{"rotate_notify_hook", "POST /hooks/{hook_id}/rotate", J{"hook_id": x.hook}, false},
		{"enable_notify_hook", "POST /hooks/{hook_id}/enable", J{"hook_id": x.hook}, false},
		{"delete_notify_hook", "DELETE /hooks/{hook_id}", J{"hook_id": x.hook}, false},

		{"vend_endpoint", "POST /endpoints", J{"name": "another"}, true},
		{"list_endpoints", "GET /endpoints", J{"revoked": true}, true},
		{"get_endpoint", "GET /endpoints/{endpoint}", J{"endpoint": x.ref}, false},
		{"change_endpoint", "PATCH /endpoints/{endpoint}", J{"endpoint": x.ref, "max_attempts": 9}, false},
		{"rotate_endpoint_token", "POST /endpoints/{endpoint}/token", J{"endpoint": x.ref}, false},
		{"revoke_endpoint", "DELETE /endpoints/{endpoint}", J{"endpoint": x.ref}, false},
	}
}

// asTool is the arguments without the endpoint, which an agent cannot choose.
func (o operation) asTool() J {
	args := J{}
	for name, value := range o.args {
		if name != "endpoint" {
			args[name] = value
		}
	}
	return args
}
