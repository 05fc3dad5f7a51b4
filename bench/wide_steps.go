package main

import "slices"

// The tour works as the first seeded endpoint, $e, but in a queue of its own,
// since seeded todos have no payload. $n is new for each pass.
const (
	own        = `"endpoint":"$e"`
	live       = own + `,"queue":"live"`
	theTodo    = `"id":"$todo"`
	leased     = theTodo + `,"lease_token":"$lease"`
	theEvent   = `"id":"$event"`
	theWebhook = `"webhook_id":"$webhook"`
	theHook    = `"hook_id":"$hook"`
	theTeam    = `"team":"$team"`
	named      = `"name":"n$n"`
	allQueues  = `"q0","q1","q2","q3","q4","live"`
	someRules  = `"rules":[{"expr":".payload.action? == \"closed\"","action":{"drop":true}}]`

	// ownerOnly in a note keeps a step from agents.
	ownerOnly = "as the owner"
)

var tourFiles = map[string]string{"secret": "tk_0123456789abcdefghijklmnopqrs", "rules.json": "{" + someRules + "}"}

// furnishing is done once, before the alerts are seeded.
var furnishing = []step{
	{op: "change_endpoint", args: `"endpoint":"e0","queues":[` + allQueues + `],"verbs":["work","webhooks","rules","hooks","notifications","connections","forge"]`},
	{op: "create_connection", args: `"name":"phone","kind":"ntfy","account_key":"$service"`},
	{op: "create_sink", args: `"name":"phone","connection":"phone","options":{"topic":"bench"},"enabled":false`},
}

var arrival = []step{
	{op: "rotate_endpoint_token", args: `"endpoint":"e0"`, keep: "e=slug token=token"},
	{op: "create_sign_in_link", keep: "link=url"},
	{http: "POST $link", quiet: true},
	{cli: "admin user add guest$n", keep: "guest=api_key member=name"},
	{op: "create_team", args: `"name":"Kept $n"`, keep: "kept=slug"},
	{op: "create_webhook", args: own + `,"source_type":"generic","target_queue":"live"`, keep: "inbound ingest=ingest_url"},
	{op: "create_webhook", args: own + `,"source_type":"generic","target_queue":"live"`, keep: "guarded doubtful=ingest_url"},
	{op: "set_webhook_rules", args: `"webhook_id":"$guarded","default_action":{"quarantine":true}`},
}

var departure = []step{
	{op: "delete_webhook", args: `"webhook_id":"$inbound"`},
	{op: "delete_webhook", args: `"webhook_id":"$guarded"`},
}

// pages leaves a todo's and an event's to the sweep of payloads.
var pages = []step{
	{page: "/", shows: "pending in q0"},
	{page: "/todos", shows: "td_"},
	{page: "/todos?$next", shows: "td_"},
	{page: "/todos?state=pending", shows: "PR #"},
	{page: "/todos?state=dead_letter", shows: "td_"},
	{page: "/todos?state=waiting", shows: "PR #"},
	{page: "/todos?subject=$busyInQuery", shows: "PR #"},
	{page: "/subject?subject=$busyInQuery", shows: "td_"},
	{page: "/todos?queue=q1&endpoint=$e", shows: "PR #"},
	{page: "/todos?search=retry+LOOP", shows: "PR #"},
	{page: "/todos?search=absent"},
	{page: "/todos?state=dead_letter&search=absent"},
	{page: "/events", shows: "ev_"},
	{page: "/events?$next", shows: "ev_"},
	{page: "/events?disposition=queued&endpoint=$e", shows: "ev_"},
	{page: "/events?search=absent"},
	{page: "/events?cause=quarantine", shows: "Issue #"},
	{page: "/endpoints", shows: "endpoints/"},
	{page: "/endpoints/$e", shows: "$inbound"},
	{page: "/webhooks/$inbound"},
	{page: "/webhooks/$inbound/rules"},
	{page: "/settings/notifications", shows: "phone"},
	{page: "/settings/notifications/digests", shows: "bench"},
	{page: "/settings/notifications/connections", shows: "phone"},
	{page: "/settings/notifications/log", shows: "Dead letter"},
	{page: "/settings/account"},
	{page: "/t/$kept"},
	{page: "/t/$kept/settings/team", shows: "Kept"},
	{http: "GET $server/metrics", shows: `switchboard_queue_todos{queue="q0",state="done"}`},
	{http: "GET $server/healthz"},
	{http: "GET $server/api/v1/openapi.json"},
}

// Each list leaves the site as it found it, but for finished work.
var operations = slices.Concat(accountSteps, teamSteps, endpointSteps, todoSteps, waitingSteps, scheduleSteps, reviewSteps, webhookSteps, eventSteps, hookSteps, sinkSteps, digestSteps)

var accountSteps = []step{
	{cli: "version"},
	{cli: "health"},
	{cli: "help"},
	{op: "get_me", cli: "whoami"},
	{op: "get_overview", cli: "status", shows: "q0"},
	{op: "create_key", cli: "key add", keep: "key"},
	{op: "list_keys", cli: "key list"},
	{op: "revoke_key", args: `"id":"$key"`, cli: "key revoke $key"},
	{op: "create_sign_in_link", cli: "open", keep: "link=url"},
	{http: "POST $link"},
	{op: "list_sessions", cli: "session list", keep: "session=sessions.0.id"},
	{op: "revoke_session", args: `"id":"$session"`, cli: "session revoke $session"},
	{op: "list_identities", cli: "identity list"},
	{cli: "admin user add u$n"},
	{cli: "admin key add u$n"},
	{cli: "admin user disable u$n"},
	{cli: "admin user enable u$n"},
	{cli: "admin user list"},
}

var (
	invite = step{op: "create_invitation", args: theTeam, cli: "team invite $team", keep: "invitation link=url"}
	join   = step{op: "accept_invitation", args: `"invitation":"$link"`, cli: "team join $link", guest: true}
)

var teamSteps = []step{
	{op: "create_team", args: named, cli: "team create n$n", keep: "team=slug"},
	{op: "list_teams", cli: "team list"},
	{op: "get_team", args: theTeam, cli: "team show $team"},
	invite,
	{op: "list_invitations", args: theTeam, cli: "team invitations $team"},
	{op: "revoke_invitation", args: theTeam + `,"id":"$invitation"`, cli: "team revoke-invitation $invitation --team $team"},
	invite, join,
	{op: "list_members", args: theTeam, cli: "team members $team", shows: "$member"},
	{op: "set_member_role", args: theTeam + `,"member":"$member","role":"admin"`, cli: "team role $member admin --team $team"},
	{op: "remove_member", args: theTeam + `,"member":"$member"`, cli: "team remove $member --team $team"},
	invite, join,
	{cli: "team leave $team", guest: true},
	{op: "delete_team", args: theTeam, cli: "team delete $team"},
}

var endpointSteps = []step{
	{op: "vend_endpoint", args: named, cli: "endpoint vend n$n", keep: "new=slug"},
	{op: "rotate_endpoint_token", args: `"endpoint":"$new"`, cli: "endpoint rotate-token $new"},
	{op: "revoke_endpoint", args: `"endpoint":"$new"`, cli: "endpoint revoke $new"},
	{op: "list_endpoints", cli: "endpoint list"},
	{op: "get_endpoint", args: own, cli: "endpoint show $e"},
	{op: "get_endpoint", args: `"endpoint":"e0"`, note: "by name"},
	{op: "change_endpoint", args: own + `,"queues":[` + allQueues + `,"spare"]`, note: "adding a queue"},
	{op: "change_endpoint", args: own + `,"queues":[` + allQueues + `]`, note: "removing a queue"},
	{op: "change_endpoint", args: own + `,"max_claims_per_hour":10000`, cli: "endpoint change $e --max-claims-per-hour 10000", note: "setting a cap"},
	push,
	{op: "claim", args: theTodo, note: "under a cap"},
	{op: "cancel_todo", args: theTodo},
	{op: "change_endpoint", args: own + `,"max_claims_per_hour":0`},
	{op: "change_endpoint", args: own + `,"max_cost_per_day":1000000`, cli: "endpoint change $e --max-cost-per-day 1000000", note: "setting a budget"},
	push,
	{op: "claim", args: theTodo, keep: "lease=lease_token", note: "under a budget"},
	{op: "complete", args: leased + `,"usage":{"cost_usd":0.01}`, cli: "todo complete $todo --lease-token $lease --cost 0.01", note: "under a budget"},
	{op: "change_endpoint", args: own + `,"max_cost_per_day":0`},
	{cli: "endpoint pause $e"},
	{cli: "endpoint resume $e"},
	{op: "list_oauth_clients", args: own, cli: "endpoint clients $e"},
	{op: "clock_out", args: own, cli: "endpoint clock-out $e"},
	{op: "clock_in", args: own, cli: "endpoint clock-in $e"},
	{op: "presence", args: own, cli: "endpoint presence $e"},
	{op: "get_endpoint_status", args: own, cli: "endpoint status $e"},
	{op: "list_rings", args: own, cli: "endpoint rings $e", keep: "ring=rings.0.id"},
	{op: "ack_doorbell", args: own + `,"ring_id":"$ring"`, cli: "endpoint ack $e $ring"},
}

var (
	push  = step{op: "push_todo", args: live + `,"title":"Work","payload":{"n":1}`, cli: "todo add Work --endpoint $e --queue live", keep: "todo"}
	claim = step{op: "claim", args: theTodo, cli: "todo claim $todo", keep: "lease=lease_token", note: "by id"}
)

var todoSteps = []step{
	push,
	{op: "claim_next", args: live, cli: "todo claim --endpoint $e --queue live", keep: "lease=lease_token", shows: "$todo"},
	{op: "heartbeat", args: leased, cli: "todo heartbeat $todo --lease-token $lease"},
	{op: "heartbeat", args: leased + `,"usage":{"cost_usd":0.01}`, cli: "todo heartbeat $todo --lease-token $lease --cost 0.01", note: "with a cost"},
	{op: "write_log", args: leased + `,"data":"d29ya2luZwo="`},
	{op: "read_log", args: theTodo, cli: "todo logs $todo", shows: "working"},
	{page: "/todos/$todo/log/1", shows: "working"},
	{op: "release", args: leased, cli: "todo release $todo --lease-token $lease"},
	claim,
	{op: "fail", args: leased + `,"retry":false`, cli: "todo fail $todo --lease-token $lease --no-retry"},
	{op: "retry_todo", args: theTodo, cli: "todo retry $todo"},
	claim,
	{op: "complete", args: leased, cli: "todo complete $todo --lease-token $lease"},
	{op: "get_todo", args: theTodo, cli: "todo show $todo"},
	{op: "get_todo_timeline", args: theTodo},
	{op: "read_payload", args: theTodo, cli: "todo payload $todo"},
	{op: "claim_next", args: live, note: "with none", shows: `"empty":true`},
	push,
	{op: "cancel_todo", args: theTodo, cli: "todo cancel $todo"},
	{cli: "work --endpoint $e --queue live --drain -- true", note: "with none"},
	{op: "list_todos", cli: "todo list", shows: "$todo"},
	{op: "list_todos", args: `"state":"dead_letter","limit":200`, note: "200 dead letters", shows: "PR #"},
	{op: "list_todos", args: `"search":"absent"`, note: "searching in vain"},
}

var webhookSteps = []step{
	{op: "create_webhook", args: own + `,"source_type":"github","target_queue":"live","trusted_actors":{"logins":["ann"]}`,
		cli: "webhook add --endpoint $e --source github --queue live --trust ann", keep: "webhook"},
	{op: "list_webhooks", args: own, cli: "webhook list --endpoint $e", shows: "$webhook"},
	{op: "get_webhook", args: theWebhook, cli: "webhook show $webhook"},
	{op: "change_webhook", args: theWebhook + `,"targets":["e1"],"target_queue":"q0"`, cli: "webhook set $webhook --targets e1 --queue q0"},
	{op: "rotate_webhook", args: theWebhook, cli: "webhook rotate $webhook"},
	{cli: "webhook secret $webhook --secret-file $dir/secret"},
	{op: "set_trusted_actors", args: theWebhook + `,"trusted_actors":{"logins":["bo"]}`, cli: "webhook trust $webhook --trust bo"},
	{op: "delete_webhook", args: theWebhook, cli: "webhook delete $webhook"},
	{op: "set_webhook_rules", args: `"webhook_id":"$inbound",` + someRules, cli: "webhook rules set $inbound $dir/rules.json"},
	{op: "list_webhook_rules", args: `"webhook_id":"$inbound"`, cli: "webhook rules get $inbound"},
}

var (
	quarantine      = step{http: "POST $doubtful", args: `{"n":"$n"}`}
	findQuarantined = step{op: "list_webhook_events", args: `"webhook_id":"$guarded","disposition":"quarantined"`, keep: "event=events.0.id", quiet: true}
	claimQuiet      = step{op: "claim_next", args: live, keep: "todo=todo.id event=todo.event_id lease=lease_token", quiet: true}
	endQuiet        = step{op: "complete", args: leased, quiet: true}
)

var eventSteps = []step{
	{http: "POST $ingest", args: `{"n":"$n"}`},
	claimQuiet, endQuiet,
	{op: "list_webhook_events", cli: "event list", shows: "$event"},
	{op: "list_webhook_events", args: `"search":"absent"`, note: "searching in vain"},
	{op: "get_webhook_event", args: theEvent, cli: "event show $event"},
	{op: "get_event_outcome", args: theEvent, shows: "$todo"},
	{op: "read_event_payload", args: theEvent, cli: "event payload $event", shows: "$n"},
	{op: "test_webhook_rules", args: `"webhook_id":"$inbound","event_id":"$event"`, cli: "webhook rules test $inbound --event $event"},
	{op: "replay_event", args: theEvent, cli: "event replay $event"},
	claimQuiet, endQuiet,
	quarantine, findQuarantined,
	{op: "list_webhook_events", args: `"disposition":"quarantined"`, cli: "quarantine list", note: "in quarantine, " + ownerOnly, shows: "$event"},
	{cli: "quarantine show $event"},
	{op: "discard_event", args: theEvent, cli: "quarantine discard $event"},
	quarantine, findQuarantined,
	{op: "release_event", args: theEvent + `,"queue":"live"`, cli: "quarantine release $event --queue live"},
	claimQuiet, endQuiet,
}

var hookSteps = []step{
	{op: "create_notify_hook", args: own + `,"url":"$service/hook"`, cli: "hook add $service/hook --endpoint $e", keep: "hook"},
	{op: "list_notify_hooks", args: own, cli: "hook list --endpoint $e", shows: "$hook"},
	{op: "change_notify_hook", args: theHook + `,"remind":true`, cli: "hook set $hook --remind"},
	{op: "get_notify_hook", args: theHook, cli: "hook show $hook"},
	{op: "rotate_notify_hook", args: theHook, cli: "hook rotate $hook"},
	{op: "disable_notify_hook", args: theHook, cli: "hook disable $hook"},
	{op: "enable_notify_hook", args: theHook, cli: "hook enable $hook"},
	{op: "delete_notify_hook", args: theHook, cli: "hook delete $hook"},
}

var sinkSteps = []step{
	{op: "create_connection", args: named + `,"kind":"ntfy","account_key":"$service"`, cli: "connection add n$n --ntfy $service --secret-file $dir/secret"},
	{op: "list_connections", cli: "connection list", shows: "n$n"},
	{op: "rotate_connection", args: named + `,"secret":"tk_$n"`, cli: "connection rotate n$n --secret-file $dir/secret"},
	{op: "test_connection", args: named, cli: "connection test n$n"},
	{op: "create_sink", args: named + `,"connection":"n$n","options":{"topic":"a"}`, cli: "sink add n$n --connection n$n --topic a --no-test"},
	{op: "set_sink", args: named + `,"connection":"n$n","options":{"topic":"b"}`, cli: "sink set n$n --connection n$n --topic b"},
	{op: "change_sink", args: named + `,"budget":{"per_hour":20}`, cli: "sink change n$n --per-hour 20"},
	{op: "list_sinks", cli: "sink list", shows: "n$n"},
	{op: "test_sink", args: named, cli: "sink test n$n"},
	{op: "notify_owner", args: own + `,"title":"Hello $n"`, cli: "notify Hello$n --endpoint $e"},
	{op: "add_subscription", args: `"sink":"n$n","queues":["live"]`, cli: "subscription add n$n --queue live", keep: "subscription"},
	{op: "list_subscriptions", args: `"sink":"n$n"`, cli: "subscription list n$n", shows: "$subscription"},
	{op: "delete_subscription", args: `"sink":"n$n","id":"$subscription"`, cli: "subscription remove $subscription"},
	{op: "set_sink_subscriptions", args: `"sink":"n$n","subscriptions":[]`, cli: "subscription replace n$n --none"},
	{op: "delete_sink", args: named, cli: "sink delete n$n"},
	{op: "delete_connection", args: named, cli: "connection delete n$n"},
	{op: "list_notifications", cli: "notification list", shows: "phone"},
	{op: "list_notifications", args: `"state":"undeliverable"`, keep: "notification=notifications.0.id", note: "undeliverable"},
	{op: "retry_notification", args: `"id":"$notification"`, cli: "notification retry $notification"},
}

var digestSteps = []step{
	{op: "create_digest", args: named + `,"schedule":"$weekly"`, cli: "digest add n$n --schedule $weekly"},
	{op: "list_digests", cli: "digest list", shows: "n$n"},
	{op: "get_digest", args: named, cli: "digest show n$n"},
	{op: "change_digest", args: named + `,"age_threshold":"2h"`, cli: "digest change n$n --age-threshold 2h"},
	{op: "preview_digest", args: named, cli: "digest preview n$n", shows: "dead letters"},
	{op: "delete_digest", args: named, cli: "digest delete n$n"},
}
