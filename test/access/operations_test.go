package access_test

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

var (
	leaseVerbs    = []string{"heartbeat", "complete", "fail", "release", "reply"}
	presenceVerbs = []string{"presence", "clock_in", "clock_out", "ack_doorbell"}
	everyGroup    = []string{"work", "webhooks", "rules", "hooks", "notifications", "connections", "forge"}
)

// toolsFor is what an endpoint with these verbs lists.
func toolsFor(verbs ...string) []string {
	return slices.Sorted(slices.Values(slices.Concat(verbs, presenceVerbs)))
}

// things is an endpoint with one of everything that an operation can name.
type things struct {
	testbed.Endpoint
	// ref picks the endpoint: its slug, its id or its name.
	ref                  string
	key                  string
	pending, done        string
	claimed              map[string]J // by the verb that it is for
	webhook, event, hook string
	hookURL, ring        string
	schedule             string
	grants               [2]string
	// held is events in quarantine, one for each call that ends it.
	held [3]string
	// These belong to the endpoint's owner. No sink uses the spare connection.
	connection, spare, sink, notification string
	subscriptions                         [2]string
	digest, cairn                         string
	// These are the person's. offer is the link of an invitation to a stranger's team.
	session, identity, team, offer string
	members, invitations           [2]string
}

// furnish makes an endpoint's things. Its hook hears of a queue that stays
// empty, its sink only of what its agent says, and its digest and schedule are not due for
// most of a day, so nothing changes in the background.
func furnish(o testbed.Owner, name string) things {
	o.T.Helper()
	e := o.Vend(J{"name": name, "queues": []string{"inbox", "quiet"}, "verbs": everyGroup})
	x := things{Endpoint: e, ref: e.Slug, claimed: map[string]J{}, hookURL: testbed.NewReceiver(o.T).URL}
	x.furnishAccount(o, name)
	for _, verb := range leaseVerbs {
		var id string
		if verb == "reply" {
			id = testbed.NewPulls(o.T).Link(nil, e, "acme/api").Deliver("pull_request", testbed.Opened()).Str("todos.0.id")
		} else {
			id = e.Push()
		}
		x.claimed[verb] = J{"id": id, "lease_token": o.Do("POST /todos/"+id+"/claim", nil).OK().Str("lease_token")}
	}
	x.done = e.Push()
	o.Do("POST /todos/"+x.done+"/cancel", nil).OK()
	x.pending = e.Push(J{"payload": J{"for": name}})

	webhook := o.Do("POST /endpoints/"+e.Slug+"/webhooks", J{"source_type": "github", "target_queue": "inbox", "trusted_actors": J{"allow_all": true}}).OK()
	x.webhook = webhook.Str("id")
	deliver := func() (eventID string) {
		body := []byte(`{"action":"opened","sender":{"login":"octocat"}}`)
		testbed.Send(o.T, http.MethodPost, webhook.Str("ingest_url"), body, testbed.GitHub(webhook.Str("signing_secret"), "issues", body)...).OK()
		return o.Do("GET /events?webhook_id="+x.webhook, nil).OK().Str("events.0.id")
	}
	x.event = deliver()
	o.Do("PUT /webhooks/"+x.webhook+"/rules", J{"default_action": J{"quarantine": true}}).OK()
	for i := range x.held {
		x.held[i] = deliver()
	}
	x.hook = o.Do("POST /endpoints/"+e.Slug+"/hooks", J{"url": x.hookURL, "queues": []string{"quiet"}}).OK().Str("id")

	x.connection = o.Do("POST /connections", x.newConnection(name)).OK().Str("id")
	x.spare = o.Do("POST /connections", x.newConnection(name+"-spare")).OK().Str("id")
	said := J{"event_types": []string{"owner.notify"}, "endpoint_ids": []string{e.ID}}
	sink := o.Do("POST /sinks", J{"name": name, "connection": name, "subscriptions": []J{said, said}}).OK()
	x.sink, x.subscriptions = sink.Str("id"), [2]string{sink.Str("subscriptions.0.id"), sink.Str("subscriptions.1.id")}
	// The receiver's 202 is not how Gotify answers, so this ends as one that can be retried.
	o.Do("POST /endpoints/"+e.Slug+"/notify", J{"title": "hello"}).Has(J{"sinks": 1})
	testbed.Eventually(o.T, "the message is undeliverable", func() bool {
		x.notification = o.Do("GET /notifications?state=undeliverable&sink="+x.sink, nil).OK().Str("notifications.0.id")
		return x.notification != ""
	})
	x.cairn = o.Do("POST /connections", with(x.newConnection(name+"-cairn"), "kind", "cairn")).OK().Str("id")
	x.digest = o.Do("POST /digests", J{"name": name, "schedule": testbed.Monday.Add(-time.Hour).Format("15:04")}).OK().Str("id")
	x.schedule = o.Do("POST /endpoints/"+e.Slug+"/schedules", J{"name": name, "schedule": "0 7 * * *", "title": "daily"}).OK().Str("name")
	x.ring = ringOnce(e)
	x.grants = [2]string{e.Authorize().GrantID, e.Authorize().GrantID}
	return x
}

// furnishAccount makes a team unless o acts for one.
func (x *things) furnishAccount(o testbed.Owner, name string) {
	o.T.Helper()
	person := o.For("")
	x.key = person.Do("POST /keys", J{"name": name}).OK().Str("id")
	person.AsGuest()
	x.session, x.identity = person.Do("GET /sessions", nil).OK().Str("sessions.0.id"), person.LinkIdentity()
	if o.Team == "" {
		o = person.NewTeam(name)
	}
	x.team, x.offer = o.Team, o.Stranger().NewTeam("elsewhere").Invite("member").Str("url")
	for i := range 2 {
		x.members[i], x.invitations[i] = o.Recruit("member").ID(), o.Invite("member").Str("id")
	}
}

// ringOnce has a client attach to an endpoint with pending work, and leave again.
func ringOnce(e testbed.Endpoint) (ringID string) {
	t := e.Owner.T
	t.Helper()
	_, hangUp := openStream(e)
	testbed.Eventually(t, "the doorbell rings", func() bool {
		ringID = e.Owner.Do("GET /endpoints/"+e.Slug+"/rings", nil).OK().Str("rings.0.id")
		return ringID != ""
	})
	hangUp()
	testbed.Eventually(t, "the client is gone", func() bool {
		metrics := testbed.Send(t, http.MethodGet, e.Owner.URL+"/metrics", nil, "Authorization", "Bearer "+testbed.MetricsToken)
		return strings.Contains(metrics.Raw, "switchboard_doorbell_clients 0")
	})
	return ringID
}

func (x things) newConnection(name string) J {
	return J{"name": name, "kind": "gotify", "account_key": x.hookURL, "secret": "token"}
}

// ids is all that a list of somebody else's must not show.
func (x things) ids() []string {
	return []string{x.ID, x.Slug, x.key, x.pending, x.done, x.webhook, x.event, x.held[0], x.hook, x.connection, x.spare, x.sink, x.subscriptions[0], x.notification,
		x.ring, x.digest, x.cairn, x.session, x.identity, x.team, x.members[0], x.invitations[0], x.grants[0]}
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
	endpoints, webhooks := []string{x.ref}, []string{x.webhook}
	rules := []J{{"name": "all", "expr": "$params.on", "action": J{"queue": "inbox", "latest": true, "work_order": true}}}
	return []operation{
		{"get_me", "GET /me", nil, true},
		{"create_key", "POST /keys", nil, true},
		{"list_keys", "GET /keys", nil, true},
		{"revoke_key", "DELETE /keys/{id}", J{"id": x.key}, false},
		{"create_sign_in_link", "POST /sign_in_links", nil, true},
		{"list_sessions", "GET /sessions", nil, true},
		{"revoke_session", "DELETE /sessions/{id}", J{"id": x.session}, false},
		{"list_identities", "GET /identities", nil, true},
		{"unlink_identity", "DELETE /identities/{id}", J{"id": x.identity}, false},

		{"clock_out", "POST /endpoints/{endpoint}/clock_out", J{"endpoint": x.ref, "for": "1h"}, false},
		{"presence", "GET /endpoints/{endpoint}/presence", J{"endpoint": x.ref}, false},
		{"clock_in", "POST /endpoints/{endpoint}/clock_in", J{"endpoint": x.ref}, false},
		{"list_rings", "GET /endpoints/{endpoint}/rings", J{"endpoint": x.ref}, false},
		{"ack_doorbell", "POST /endpoints/{endpoint}/rings/{ring_id}/ack", J{"endpoint": x.ref, "ring_id": x.ring}, false},
		{"ack_doorbell", "POST /endpoints/{endpoint}/rings/{ring_id}/ack", J{"endpoint": own.ref, "ring_id": x.ring}, false},

		{"list_todos", "GET /todos", nil, true},
		{"list_todos", "GET /todos", J{"queue": "inbox", "state": "pending"}, true},
		{"list_todos", "GET /todos", J{"endpoint": x.ref}, false},
		{"apply_setup", "POST /apply", J{"file": J{"endpoints": J{"applied": J{}}}, "dry_run": true}, true},
		{"confirm_secrets", "DELETE /apply/receipts/{receipt}", J{"receipt": "none"}, true},
		{"export_setup", "GET /export", nil, true},
		{"prune_history", "POST /prune", J{"older_than": "1s", "undecided": true}, true},
		{"get_subject", "GET /subject", J{"subject": "github:acme/api#1"}, true},
		{"get_endpoint_status", "GET /endpoints/{endpoint}/status", J{"endpoint": x.ref}, false},
		{"get_overview", "GET /overview", nil, true},
		{"get_todo_timeline", "GET /todos/{id}/timeline", J{"id": x.done}, false},
		{"get_todo", "GET /todos/{id}", J{"id": x.pending}, false},
		{"read_payload", "GET /todos/{id}/payload", J{"id": x.pending}, false},
		{"claim", "POST /todos/{id}/claim", J{"id": x.pending}, false},
		{"claim_next", "POST /endpoints/{endpoint}/claim", J{"endpoint": x.ref}, false},
		{"heartbeat", "POST /todos/{id}/heartbeat", x.claimed["heartbeat"], false},
		{"write_log", "POST /todos/{id}/log", with(x.claimed["heartbeat"], "data", []byte("working\n")), false},
		{"read_log", "GET /todos/{id}/log", J{"id": x.claimed["heartbeat"]["id"]}, false},
		{"read_diff", "GET /todos/{id}/diff", J{"id": x.claimed["reply"]["id"]}, false},
		{"reply", "POST /todos/{id}/reply", with(x.claimed["reply"], "body", "Fine."), false},
		{"complete", "POST /todos/{id}/complete", x.claimed["complete"], false},
		{"fail", "POST /todos/{id}/fail", x.claimed["fail"], false},
		{"release", "POST /todos/{id}/release", x.claimed["release"], false},
		{"push_todo", "POST /endpoints/{endpoint}/todos", J{"endpoint": x.ref, "title": "work"}, false},
		{"retry_todo", "POST /todos/{id}/retry", J{"id": x.done}, false},
		{"cancel_todo", "POST /todos/{id}/cancel", J{"id": x.pending}, false},
		{"move_todo", "POST /todos/{id}/retry", J{"id": x.pending, "endpoint": own.ref}, false},
		{"move_todo", "POST /todos/{id}/retry", J{"id": own.claimed["complete"]["id"], "endpoint": x.ref}, false},

		{"retry_todos", "POST /todos/retry", J{"state": "dead_letter", "endpoint": x.ref}, false},
		{"retry_todos", "POST /todos/retry", J{"state": "dead_letter"}, true},
		{"move_todos", "POST /todos/retry", J{"state": "dead_letter", "endpoint": own.ref, "to_endpoint": x.ref}, false},
		{"move_todos", "POST /todos/retry", J{"state": "dead_letter", "endpoint": x.ref, "to_endpoint": own.ref}, false},
		{"cancel_todos", "POST /todos/cancel", J{"state": "pending", "endpoint": x.ref, "search": "no such title"}, false},
		{"cancel_todos", "POST /todos/cancel", J{"state": "dead_letter"}, true},

		{"create_schedule", "POST /endpoints/{endpoint}/schedules", J{"endpoint": x.ref, "name": "brief", "schedule": "07:00", "title": "work"}, false},
		{"list_schedules", "GET /endpoints/{endpoint}/schedules", J{"endpoint": x.ref}, false},
		{"change_schedule", "PATCH /endpoints/{endpoint}/schedules/{name}", J{"endpoint": x.ref, "name": x.schedule, "title": "other"}, false},
		{"change_schedule", "PATCH /endpoints/{endpoint}/schedules/{name}", J{"endpoint": own.ref, "name": x.schedule, "priority": "low"}, false},
		{"delete_schedule", "DELETE /endpoints/{endpoint}/schedules/{name}", J{"endpoint": x.ref, "name": "brief"}, false},
		{"delete_schedule", "DELETE /endpoints/{endpoint}/schedules/{name}", J{"endpoint": own.ref, "name": x.schedule}, false},

		{"create_webhook", "POST /endpoints/{endpoint}/webhooks", J{"endpoint": x.ref, "source_type": "standard", "target_queue": "inbox"}, false},
		{"list_webhooks", "GET /endpoints/{endpoint}/webhooks", J{"endpoint": x.ref}, false},
		{"list_webhook_events", "GET /events", J{"endpoint": x.ref}, false},
		{"list_webhook_events", "GET /events", J{"webhook_id": x.webhook}, false},
		{"list_webhook_events", "GET /events", J{"webhook_id": x.webhook, "endpoint": own.ref}, false},
		{"list_webhook_events", "GET /events", J{"webhook_id": own.webhook, "endpoint": x.ref}, false},
		{"list_webhook_events", "GET /events", nil, true},
		{"get_event_outcome", "GET /events/{id}/outcome", J{"id": x.held[0]}, false},
		{"get_webhook_event", "GET /events/{id}", J{"id": x.event}, false},
		{"read_event_payload", "GET /events/{id}/payload", J{"id": x.event}, false},
		{"rotate_webhook", "POST /webhooks/{webhook_id}/rotate", J{"webhook_id": x.webhook}, false},
		{"set_trusted_actors", "PUT /webhooks/{webhook_id}/trusted_actors", J{"webhook_id": x.webhook, "trusted_actors": trust}, false},
		{"get_webhook", "GET /webhooks/{webhook_id}", J{"webhook_id": x.webhook}, false},
		{"change_webhook", "PATCH /webhooks/{webhook_id}", J{"webhook_id": x.webhook, "events": []string{"issues"}, "targets": []string{own.ref}}, false},
		{"change_webhook", "PATCH /webhooks/{webhook_id}", J{"webhook_id": own.webhook, "targets": endpoints}, false},

		{"set_webhook_rules", "PUT /webhooks/{webhook_id}/rules", J{"webhook_id": x.webhook, "rules": rules, "params": J{"on": true}}, false},
		{"list_webhook_rules", "GET /webhooks/{webhook_id}/rules", J{"webhook_id": x.webhook}, false},
		{"test_webhook_rules", "POST /webhooks/{webhook_id}/rules/test", J{"webhook_id": x.webhook, "rules": []J{}}, false},
		{"test_webhook_rules", "POST /webhooks/{webhook_id}/rules/test", J{"webhook_id": x.webhook, "kind": "issues", "payload": J{}}, false},
		{"test_webhook_rules", "POST /webhooks/{webhook_id}/rules/test", J{"webhook_id": own.webhook, "event_id": x.event}, false},

		{"list_webhook_events", "GET /events", J{"disposition": "quarantined"}, true},
		{"list_webhook_events", "GET /events", J{"disposition": "quarantined", "webhook_id": x.webhook}, false},
		{"release_event", "POST /events/{id}/release", J{"id": x.held[0], "trust": true}, false},
		{"release_event_to", "POST /events/{id}/release", J{"id": own.held[1], "endpoint": x.ref}, false},
		{"discard_event", "POST /events/{id}/discard", J{"id": x.held[2]}, false},
		{"replay_event", "POST /events/{id}/replay", J{"id": x.event}, false},

		{"create_notify_hook", "POST /endpoints/{endpoint}/hooks", J{"endpoint": x.ref, "url": own.hookURL, "queues": []string{"quiet"}}, false},
		{"change_notify_hook", "PATCH /hooks/{hook_id}", J{"hook_id": x.hook, "remind": true}, false},
		{"disable_notify_hook", "POST /hooks/{hook_id}/disable", J{"hook_id": x.hook}, false},
		{"list_notify_hooks", "GET /endpoints/{endpoint}/hooks", J{"endpoint": x.ref}, false},
		{"get_notify_hook", "GET /hooks/{hook_id}", J{"hook_id": x.hook}, false},
		{"rotate_notify_hook", "POST /hooks/{hook_id}/rotate", J{"hook_id": x.hook}, false},
		{"enable_notify_hook", "POST /hooks/{hook_id}/enable", J{"hook_id": x.hook}, false},
		{"delete_notify_hook", "DELETE /hooks/{hook_id}", J{"hook_id": x.hook}, false},

		{"create_connection", "POST /connections", own.newConnection("brief"), true},
		{"list_connections", "GET /connections", nil, true},
		{"delete_connection", "DELETE /connections/{name}", J{"name": "brief"}, true},
		{"retry_notification", "POST /notifications/{id}/retry", J{"id": x.notification}, false},
		{"rotate_connection", "POST /connections/{name}/rotate", J{"name": x.connection, "secret": "another"}, false},
		{"test_connection", "POST /connections/{name}/test", J{"name": x.connection}, false},
		{"delete_connection", "DELETE /connections/{name}", J{"name": x.spare}, false},

		{"list_notifications", "GET /notifications", nil, true},
		{"list_notifications", "GET /notifications", J{"sink": x.sink}, false},
		{"notify_owner", "POST /endpoints/{endpoint}/notify", J{"endpoint": x.ref, "title": "look"}, false},
		{"notify_owner", "POST /endpoints/{endpoint}/notify", J{"endpoint": x.ref, "title": "look", "todo_id": own.pending}, false},
		{"notify_owner", "POST /endpoints/{endpoint}/notify", J{"endpoint": own.ref, "title": "look", "todo_id": x.pending}, false},

		{"create_digest", "POST /digests", J{"name": "a", "schedule": "09:00", "cairn_connection": x.cairn}, false},
		{"list_digests", "GET /digests", nil, true},
		{"get_digest", "GET /digests/{name}", J{"name": x.digest}, false},
		{"preview_digest", "POST /digests/{name}/preview", J{"name": x.digest}, false},
		{"change_digest", "PATCH /digests/{name}", J{"name": x.digest, "queues": []string{"inbox"}}, false},
		{"change_digest", "PATCH /digests/{name}", J{"name": own.digest, "sinks": []string{x.sink}}, false},
		{"change_digest", "PATCH /digests/{name}", J{"name": own.digest, "cairn_connection": x.cairn}, false},
		{"delete_digest", "DELETE /digests/{name}", J{"name": x.digest}, false},

		{"create_sink", "POST /sinks", J{"name": "a", "connection": x.connection}, false},
		{"create_sink", "POST /sinks", J{"name": "b", "connection": own.connection, "subscriptions": []J{{"endpoint_ids": endpoints}}}, false},
		{"create_sink", "POST /sinks", J{"name": "c", "connection": own.connection, "subscriptions": []J{{"webhook_ids": webhooks}}}, false},
		{"list_sinks", "GET /sinks", nil, true},
		{"set_sink", "PUT /sinks/{name}", J{"name": "d", "connection": x.connection}, false},
		{"set_sink", "PUT /sinks/{name}", J{"name": x.sink, "connection": own.connection}, false},
		{"set_sink", "PUT /sinks/{name}", J{"name": own.sink, "connection": x.connection}, false},
		{"change_sink", "PATCH /sinks/{name}", J{"name": x.sink, "connection": own.connection}, false},
		{"change_sink", "PATCH /sinks/{name}", J{"name": own.sink, "connection": x.connection}, false},
		{"test_sink", "POST /sinks/{name}/test", J{"name": x.sink}, false},
		{"list_subscriptions", "GET /sinks/{sink}/subscriptions", J{"sink": x.sink}, false},
		{"add_subscription", "POST /sinks/{sink}/subscriptions", J{"sink": x.sink}, false},
		{"add_subscription", "POST /sinks/{sink}/subscriptions", J{"sink": own.sink, "endpoint_ids": endpoints}, false},
		{"add_subscription", "POST /sinks/{sink}/subscriptions", J{"sink": own.sink, "webhook_ids": webhooks}, false},
		{"delete_subscription", "DELETE /sinks/{sink}/subscriptions/{id}", J{"sink": x.sink, "id": own.subscriptions[0]}, false},
		{"delete_subscription", "DELETE /sinks/{sink}/subscriptions/{id}", J{"sink": own.sink, "id": x.subscriptions[1]}, false},
		{"set_sink_subscriptions", "PUT /sinks/{sink}/subscriptions", J{"sink": x.sink, "subscriptions": []J{}}, false},
		{"set_sink_subscriptions", "PUT /sinks/{sink}/subscriptions", J{"sink": own.sink, "subscriptions": []J{{"endpoint_ids": endpoints}}}, false},
		{"set_sink_subscriptions", "PUT /sinks/{sink}/subscriptions", J{"sink": own.sink, "subscriptions": []J{{"webhook_ids": webhooks}}}, false},
		{"delete_sink", "DELETE /sinks/{name}", J{"name": x.sink}, false},
		{"delete_webhook", "DELETE /webhooks/{webhook_id}", J{"webhook_id": x.webhook}, false},

		{"vend_endpoint", "POST /endpoints", J{"name": "another"}, true},
		{"list_endpoints", "GET /endpoints", J{"revoked": true}, true},
		{"get_endpoint", "GET /endpoints/{endpoint}", J{"endpoint": x.ref}, false},
		{"change_endpoint", "PATCH /endpoints/{endpoint}", J{"endpoint": x.ref, "max_attempts": 9}, false},
		{"change_endpoint", "PATCH /endpoints/{endpoint}", J{"endpoint": x.ref, "shift": "09:00-17:00", "max_claims_per_hour": 1, "paused": true}, false},
		{"pause_endpoint", "PATCH /endpoints/{endpoint}", J{"endpoint": x.ref, "paused": true}, false},
		{"list_oauth_clients", "GET /endpoints/{endpoint}/clients", J{"endpoint": x.ref}, false},
		{"disconnect_oauth_client", "DELETE /endpoints/{endpoint}/clients/{id}", J{"endpoint": own.ref, "id": x.grants[0]}, false},
		{"disconnect_oauth_client", "DELETE /endpoints/{endpoint}/clients/{id}", J{"endpoint": x.ref, "id": x.grants[1]}, false},
		{"rotate_endpoint_token", "POST /endpoints/{endpoint}/token", J{"endpoint": x.ref}, false},
		{"revoke_endpoint", "DELETE /endpoints/{endpoint}", J{"endpoint": x.ref}, false},

		{"create_team", "POST /teams", J{"name": "another"}, true},
		{"list_teams", "GET /teams", nil, true},
		{"accept_invitation", "POST /invitations/accept", J{"invitation": own.offer}, true},
		{"get_team", "GET /teams/{team}", J{"team": x.team}, false},
		{"list_members", "GET /teams/{team}/members", J{"team": x.team}, false},
		{"set_member_role", "PATCH /teams/{team}/members/{member}", J{"team": x.team, "member": x.members[0], "role": "admin"}, false},
		{"set_member_role", "PATCH /teams/{team}/members/{member}", J{"team": own.team, "member": x.members[1], "role": "admin"}, false},
		{"remove_member", "DELETE /teams/{team}/members/{member}", J{"team": x.team, "member": x.members[0]}, false},
		{"remove_member", "DELETE /teams/{team}/members/{member}", J{"team": own.team, "member": x.members[1]}, false},
		{"create_invitation", "POST /teams/{team}/invitations", J{"team": x.team}, false},
		{"list_invitations", "GET /teams/{team}/invitations", J{"team": x.team}, false},
		{"revoke_invitation", "DELETE /teams/{team}/invitations/{id}", J{"team": x.team, "id": x.invitations[0]}, false},
		{"revoke_invitation", "DELETE /teams/{team}/invitations/{id}", J{"team": own.team, "id": x.invitations[1]}, false},
		{"delete_team", "DELETE /teams/{team}", J{"team": x.team}, false},
	}
}

// isOwnerWide reports whether it is about what all of an owner's agents share.
func (o operation) isOwnerWide() bool {
	return strings.Contains(o.route, " /sinks") || strings.Contains(o.route, " /connections")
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
