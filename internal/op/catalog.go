package op

import (
	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/account/oauth"
	"github.com/switchboard/switchboard/internal/account/owner"
	"github.com/switchboard/switchboard/internal/account/session"
	"github.com/switchboard/switchboard/internal/alert/connection"
	"github.com/switchboard/switchboard/internal/alert/outbox"
	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/inbound/webhook"
	"github.com/switchboard/switchboard/internal/op/setup"
	"github.com/switchboard/switchboard/internal/report/digest"
	"github.com/switchboard/switchboard/internal/report/overview"
	"github.com/switchboard/switchboard/internal/report/timeline"
	"github.com/switchboard/switchboard/internal/work/alerter"
	"github.com/switchboard/switchboard/internal/work/doorbell"
	"github.com/switchboard/switchboard/internal/work/forge"
	"github.com/switchboard/switchboard/internal/work/hook"
	"github.com/switchboard/switchboard/internal/work/intake"
	"github.com/switchboard/switchboard/internal/work/queue"
	"github.com/switchboard/switchboard/internal/work/room"
	"github.com/switchboard/switchboard/internal/work/timer"
)

// Parts is what the operations belong to. The zero value gives a catalog that
// can be read but not called.
type Parts struct {
	Owners      *owner.Owners
	Sessions    *session.Sessions
	Endpoints   *endpoint.Endpoints
	OAuth       *oauth.Provider
	Queue       *queue.Queue
	ForgeVerbs  *forge.Verbs
	Alerter     *alerter.Alerter
	Intake      *intake.Intake
	Schedules   *timer.Schedules
	Webhooks    *webhook.Webhooks
	History     *event.History
	Hooks       *hook.Hooks
	Doorbells   *doorbell.Doorbells
	Connections *connection.Connections
	ForgeHooks  *forge.Keeper
	Outbox      *outbox.Outbox
	Digests     *digest.Digests
	Room        *room.Room
	Overviews   *overview.Overviews
	Setups      *setup.Setups
	Timelines   *timeline.Timelines
}

// Catalog returns every operation.
func Catalog(p Parts) []*Op {
	ops := []*Op{
		define("get_me", "GET /me", byOwner(p.Owners.Get),
			"Show whose API key this is.").personal(),
		define("create_key", "POST /keys", byOwner(p.Owners.CreateKey),
			"Create another API key.").creates().personal(),
		define("list_keys", "GET /keys", byOwner(p.Owners.ListKeys),
			"List your API keys.").personal(),
		define("revoke_key", "DELETE /keys/{id}", byOwner(deletes(p.Owners.RevokeKey)),
			"Revoke an API key, unless it is your last way in. The browsers that it signed in are signed out.").personal(),
		define("create_sign_in_link", "POST /sign_in_links", byProof(p.Sessions.NewLink),
			"Get a link that signs a browser in to the board as you. It works once, within 15 minutes.").personal(),
		define("list_sessions", "GET /sessions", byOwner(p.Sessions.List),
			"List the browsers that are signed in as you.").personal(),
		define("revoke_session", "DELETE /sessions/{id}", byOwner(deletes(p.Sessions.Revoke)),
			"Sign a browser out.").personal(),
		define("list_identities", "GET /identities", byOwner(p.Owners.Identities),
			"List the identities that sign in as you through a provider.").personal(),
		define("unlink_identity", "DELETE /identities/{id}", byOwner(deletes(p.Owners.Unlink)),
			"Stop an identity from signing in as you, unless it is your last way in. Its sessions stay.").personal(),

		define("create_team", "POST /teams", byOwner(p.Owners.CreateTeam),
			"Create a team, with you as its owner.").creates().personal(),
		define("list_teams", "GET /teams", byOwner(p.Owners.ListTeams),
			"List the teams that you are in.").personal(),
		define("accept_invitation", "POST /invitations/accept", byOwner(p.Owners.Accept),
			"Join a team with an invitation.").personal(),
		define("get_team", "GET /teams/{team}", byTeam(p.Owners.GetTeam),
			"Show a team, and your role in it.").members(),
		define("delete_team", "DELETE /teams/{team}", byTeam(deletes(p.Owners.DeleteTeam)),
			"Delete a team that has no live endpoint, with its sinks, connections and digests.").teamOwners(),
		define("list_members", "GET /teams/{team}/members", byTeam(p.Owners.Members),
			"List a team's people.").members(),
		define("set_member_role", "PATCH /teams/{team}/members/{member}", byTeam(p.Owners.SetRole),
			"Change a member's role. Only an owner makes or unmakes an owner."),
		define("remove_member", "DELETE /teams/{team}/members/{member}", byTeam(deletes(p.Owners.RemoveMember)),
			"Take a person out of a team, at once. Anyone but its last owner may take themselves out.").members(),
		define("create_invitation", "POST /teams/{team}/invitations", byTeam(p.Owners.Invite),
			"Get a link that lets one person join a team, within 7 days.").creates(),
		define("list_invitations", "GET /teams/{team}/invitations", byTeam(p.Owners.Invitations),
			"List a team's invitations that can still be used."),
		define("revoke_invitation", "DELETE /teams/{team}/invitations/{id}", byTeam(deletes(p.Owners.RevokeInvitation)),
			"Revoke an invitation."),

		define("apply_setup", "POST /apply", p.Setups.Apply,
			"Make your set-up match a file. Read outcome: a file with mistakes is answered with a list of them, and changes nothing."),
		define("confirm_secrets", "DELETE /apply/receipts/{receipt}", p.Setups.Confirm,
			"Say that you have kept the secrets that a run with this receipt minted."),
		define("export_setup", "GET /export", p.Setups.Export,
			"Write your set-up as a file, with no secret in it."),

		define("vend_endpoint", "POST /endpoints", p.vend,
			"Create an endpoint: one agent's MCP URL and token, and perhaps its first webhook.").creates(),
		define("list_endpoints", "GET /endpoints", p.Endpoints.List,
			"List your endpoints, newest first.").members(),
		define("get_endpoint", "GET /endpoints/{endpoint}", p.Endpoints.Get,
			"Show an endpoint.").members(),
		define("change_endpoint", "PATCH /endpoints/{endpoint}", p.Endpoints.Change,
			"Change an endpoint's grants, shift, hourly caps or budget, or pause it, at once. A queue that open work, a webhook, a rule or a schedule uses cannot be removed.").
			orIfOnly("paused", define("pause_endpoint", "", p.Endpoints.Pause,
				"A team's member may call it with paused: true alone.").members()),
		define("rotate_endpoint_token", "POST /endpoints/{endpoint}/token", p.Endpoints.RotateToken,
			"Replace an endpoint's token, and disconnect its OAuth clients. Its work, webhooks and hooks stay."),
		define("list_oauth_clients", "GET /endpoints/{endpoint}/clients", p.OAuth.List,
			"List the MCP clients that were given access to an endpoint through OAuth, newest first."),
		define("disconnect_oauth_client", "DELETE /endpoints/{endpoint}/clients/{id}", deletes(p.OAuth.Disconnect),
			"End an OAuth client's access, at once."),
		define("revoke_endpoint", "DELETE /endpoints/{endpoint}", p.Queue.Revoke,
			"Revoke an endpoint. Its webhooks, hooks and schedules go, and its open work becomes dead letters."),

		define("presence", "GET /endpoints/{endpoint}/presence", p.Endpoints.Presence,
			"Say whether the endpoint is in or out, why, and until when.").members(),
		define("clock_in", "POST /endpoints/{endpoint}/clock_in", p.Endpoints.ClockIn,
			"Take doorbells and hooks again, and hear of the work that waited."),
		define("clock_out", "POST /endpoints/{endpoint}/clock_out", p.Endpoints.ClockOut,
			"Mute the endpoint's doorbells and hooks until clock_in or its next shift. Work still arrives, and can be claimed."),
		define("ack_doorbell", "POST /endpoints/{endpoint}/rings/{ring_id}/ack", p.Doorbells.Ack,
			"Say that a doorbell was heard, when you claim nothing in answer. Its work stays pending, and is rung again later."),
		define("list_rings", "GET /endpoints/{endpoint}/rings", p.Doorbells.List,
			"List an endpoint's doorbells, newest first, with what came of each.").members(),

		define("get_overview", "GET /overview", p.Overviews.Get,
			"Show what needs attention, what each agent is doing and has cost, and each queue's depth.").members(),
		define("get_endpoint_status", "GET /endpoints/{endpoint}/status", p.Overviews.Agent,
			"Show what one endpoint's agent is doing and has cost, as its row in the overview does.").members(),
		define("prune_history", "POST /prune", p.Room.Prune,
			"Make room: remove finished todos, their logs and events that are older than a given age. Open work stays."),
		define("push_todo", "POST /endpoints/{endpoint}/todos", p.Intake.Push,
			"Add a todo without a webhook.").creates().large(),
		define("list_todos", "GET /todos", p.Queue.List,
			"List todos, newest first, without their payloads. To get work, use claim_next.").members(),
		define("get_todo", "GET /todos/{id}", p.Queue.Get,
			"Show a todo with its attempts and its payload or brief, without claiming it.").members(),
		define("get_todo_timeline", "GET /todos/{id}/timeline", p.Timelines.OfTodo,
			"Show what happened to a todo, in order: its delivery, what decided it, its hints, attempts and alerts.").members(),
		define("get_subject", "GET /subject", p.Timelines.OfSubject,
			"Show a subject's deliveries and runs in order, on all your endpoints, with their cost and its origin.").members(),
		define("read_payload", "GET /todos/{id}/payload", p.Queue.ReadPayload,
			"Read what a todo's brief leaves out: the JSON at a path, or the whole payload in parts.").members(),
		define("claim_next", "POST /endpoints/{endpoint}/claim", p.Queue.ClaimNext,
			"Claim the next pending todo: the highest priority, then the oldest. End it with complete, fail or release, and call again until empty is true."),
		define("claim", "POST /todos/{id}/claim", p.Queue.Claim,
			"Claim one pending todo by its id. End it with complete, fail or release."),
		define("heartbeat", "POST /todos/{id}/heartbeat", p.Queue.Heartbeat,
			"Extend the lease on a claimed todo. A conflict means that it is no longer yours: stop working on it."),
		define("write_log", "POST /todos/{id}/log", p.Queue.WriteLog,
			"Add a part to an attempt's output. The first and last 2 MiB are kept. Over MCP it comes with heartbeat, and is not listed."),
		define("read_log", "GET /todos/{id}/log", p.Queue.ReadLog,
			"Read an attempt's output in parts, also while it runs.").members(),
		define("complete", "POST /todos/{id}/complete", p.Queue.Complete,
			"Mark a claimed todo as done."),
		define("fail", "POST /todos/{id}/fail", p.Queue.Fail,
			"End an attempt that did not work. The todo is retried later, until its attempts run out and it becomes a dead letter."),
		define("release", "POST /todos/{id}/release", p.Queue.Release,
			"Give a claimed todo back without using an attempt. After five times this counts as a failure. With delay_seconds, as for a rate limit, it waits that long and never counts."),
		define("read_diff", "GET /todos/{id}/diff", p.ForgeVerbs.ReadDiff,
			"Read the diff of a todo's pull request in pages, at the commit that its delivery names."),
		define("reply", "POST /todos/{id}/reply", p.ForgeVerbs.Reply,
			"Comment on a claimed todo's pull request or issue. A todo has one reply: another call replaces its text."),
		define("retry_todo", "POST /todos/{id}/retry", p.Queue.Retry,
			"Run a finished todo again, or start a waiting one now, with a fresh budget of attempts.").members().
			or(define("move_todo", "", p.Queue.Move,
				"With endpoint or queue it takes an admin, and a todo that moves loses its work order.")),
		define("cancel_todo", "POST /todos/{id}/cancel", p.Queue.Cancel,
			"Cancel an open todo, or dismiss a dead letter.").members(),
		define("retry_todos", "POST /todos/retry", p.Queue.RetryAll,
			"Retry every dead letter that matches.").members().
			or(define("move_todos", "", p.Queue.MoveAll,
				"With to_endpoint or to_queue it takes an admin, and a todo that moves loses its work order.")),
		define("cancel_todos", "POST /todos/cancel", p.Queue.CancelAll,
			"Cancel every open todo that matches, and dismiss every dead letter that does.").members(),

		define("create_schedule", "POST /endpoints/{endpoint}/schedules", p.Schedules.Create,
			"Have a todo added at set times. A newer one takes the place of one that has not started.").creates(),
		define("list_schedules", "GET /endpoints/{endpoint}/schedules", p.Schedules.List,
			"List an endpoint's schedules, with their next three times and their last todo.").members(),
		define("change_schedule", "PATCH /endpoints/{endpoint}/schedules/{name}", p.Schedules.Change,
			"Change a schedule. The todos that it has added stay as they are."),
		define("delete_schedule", "DELETE /endpoints/{endpoint}/schedules/{name}", deletes(p.Schedules.Delete),
			"Delete a schedule. Its todos stay."),

		define("create_webhook", "POST /endpoints/{endpoint}/webhooks", p.Webhooks.Create,
			"Create a URL whose deliveries become todos. Its secret is shown only once.").creates(),
		define("list_webhooks", "GET /endpoints/{endpoint}/webhooks", p.Webhooks.List,
			"List the endpoint's webhooks.").members(),
		define("get_webhook", "GET /webhooks/{webhook_id}", p.Webhooks.Get,
			"Show a webhook.").members(),
		define("change_webhook", "PATCH /webhooks/{webhook_id}", p.Webhooks.Change,
			"Change a webhook's name, its queue, the events and actors that it passes over, how it reads and answers its sender, or the other endpoints that it feeds."),
		define("rotate_webhook", "POST /webhooks/{webhook_id}/rotate", p.Webhooks.Rotate,
			"Set or replace a webhook's secret, or its URL if that is the secret. The one that it replaces works for 24 more hours, and any older one ends at once."),
		define("set_trusted_actors", "PUT /webhooks/{webhook_id}/trusted_actors", p.Webhooks.SetTrustedActors,
			"Replace whose deliveries a webhook lets through. Those from anyone else are quarantined."),
		define("delete_webhook", "DELETE /webhooks/{webhook_id}", p.Webhooks.Delete,
			"Delete a webhook. Its events and todos stay."),
		define("list_webhook_events", "GET /events", p.Webhooks.Events,
			"List the deliveries that webhooks took, newest first, each with what decided it, and the latest that they refused. Only an owner sees those in quarantine or from untrusted actors.").members(),
		define("get_webhook_event", "GET /events/{id}", p.History.Get,
			"Show a delivery with its headers and payload.").members(),
		define("get_event_outcome", "GET /events/{id}/outcome", p.Timelines.OfEvent,
			"Show the todos that a delivery made or, for one in quarantine, whom a release with trust would trust.").members(),
		define("read_event_payload", "GET /events/{id}/payload", p.History.ReadPayload,
			"Read a delivery's payload in parts.").members(),
		define("release_event", "POST /events/{id}/release", p.Intake.Release,
			"Let a delivery out of quarantine, and perhaps trust its actors from now on. The rules run, and hints fire.").members().
			or(define("release_event_to", "", p.Intake.ReleaseTo,
				"With endpoint or queue it takes an admin, and skips the rules.")),
		define("discard_event", "POST /events/{id}/discard", p.Intake.Discard,
			"Take a delivery out of quarantine without passing it on.").members(),
		define("replay_event", "POST /events/{id}/replay", p.Intake.Replay,
			"Run a stored delivery through the webhook's present filters and rules, which makes new todos.").members(),

		define("list_webhook_rules", "GET /webhooks/{webhook_id}/rules", p.Webhooks.Rules,
			"Show a webhook's rules, and the endpoints and queues that they can send to.").members(),
		define("set_webhook_rules", "PUT /webhooks/{webhook_id}/rules", p.Webhooks.SetRules,
			"Replace a webhook's rules, default action or params. What is left out is kept. Try them with test_webhook_rules first."),
		define("test_webhook_rules", "POST /webhooks/{webhook_id}/rules/test", p.Intake.DryRun,
			"Show what the saved rules, or the ones given, do with a payload or with the latest deliveries. Nothing is stored or sent.").reads().large(),

		define("create_notify_hook", "POST /endpoints/{endpoint}/hooks", p.Hooks.Create,
			"Have a URL called with a signed POST whenever a todo is ready. Its secret is shown only once.").creates(),
		define("list_notify_hooks", "GET /endpoints/{endpoint}/hooks", p.Hooks.List,
			"List the endpoint's notify hooks, with how each one's last delivery went."),
		define("get_notify_hook", "GET /hooks/{hook_id}", p.Hooks.Get,
			"Show a notify hook."),
		define("change_notify_hook", "PATCH /hooks/{hook_id}", p.Hooks.Change,
			"Change a hook's name, URL, queues or reminders. It keeps its secret, and gets a catch-up if work is pending."),
		define("rotate_notify_hook", "POST /hooks/{hook_id}/rotate", p.Hooks.Rotate,
			"Replace a hook's secret. The one that it replaces also signs for 24 hours, and any older one ends at once. This also enables the hook, unless its owner disabled it."),
		define("delete_notify_hook", "DELETE /hooks/{hook_id}", deletes(p.Hooks.Delete),
			"Delete a notify hook."),
		define("enable_notify_hook", "POST /hooks/{hook_id}/enable", p.Hooks.Enable,
			"Start a hook again, whatever stopped it. It gets a catch-up if work is pending."),
		define("disable_notify_hook", "POST /hooks/{hook_id}/disable", p.Hooks.Disable,
			"Stop a hook until you enable it."),

		define("create_connection", "POST /connections", p.Connections.Create,
			"Store a server's URL and secret, for sinks, digests or webhooks to use. The secret is never returned.").creates(),
		define("list_connections", "GET /connections", p.Connections.List,
			"List the owner's connections, without their secrets."),
		define("rotate_connection", "POST /connections/{name}/rotate", p.Connections.Rotate,
			"Replace a connection's secret or login. Its sinks use the new one from their next message."),
		define("test_connection", "POST /connections/{name}/test", p.Outbox.TestConnection,
			"Check a connection's server and token without sending anything."),
		define("delete_connection", "DELETE /connections/{name}", deletes(p.Connections.Delete),
			"Delete a connection that no sink, digest or webhook uses."),

		define("create_sink", "POST /sinks", p.Outbox.Create,
			"Add a place where you are told of dead letters and other events, perhaps with its connection and a test. A refusal or a failed test keeps nothing.").creates(),
		define("list_sinks", "GET /sinks", p.Outbox.List,
			"List the places where the owner is told, with their subscriptions."),
		define("set_sink", "PUT /sinks/{name}", p.Outbox.Set,
			"Change the sink with this name, or create it with a subscription to every event."),
		define("change_sink", "PATCH /sinks/{name}", p.Outbox.Change,
			"Change a sink. What it has not sent is tried at once."),
		define("test_sink", "POST /sinks/{name}/test", p.Outbox.Test,
			"Send a test message now, and say how it went. At most 6 a minute."),
		define("delete_sink", "DELETE /sinks/{name}", deletes(p.Outbox.Delete),
			"Delete a sink that no rule or digest names, with what it has not sent. Its connection stays."),
		define("list_subscriptions", "GET /sinks/{sink}/subscriptions", p.Outbox.Subscriptions,
			"List which events a sink takes."),
		define("add_subscription", "POST /sinks/{sink}/subscriptions", p.Outbox.Subscribe,
			"Have a sink take more events, or other ones. A new sink takes them all until its subscription is replaced.").creates(),
		define("set_sink_subscriptions", "PUT /sinks/{sink}/subscriptions", p.Outbox.ReplaceSubscriptions,
			"Replace which events a sink takes."),
		define("delete_subscription", "DELETE /sinks/{sink}/subscriptions/{id}", deletes(p.Outbox.Unsubscribe),
			"Remove one of a sink's subscriptions."),
		define("notify_owner", "POST /endpoints/{endpoint}/notify", p.Alerter.NotifyOwner,
			"Send the owner a one-line message, which may reach their phone. No reply comes back."),
		define("list_notifications", "GET /notifications", p.Outbox.Notifications,
			"List what sinks were sent and are yet to be, newest first."),
		define("retry_notification", "POST /notifications/{id}/retry", p.Outbox.Retry,
			"Send an undeliverable or unconfirmed notification again."),

		define("create_digest", "POST /digests", p.Digests.Create,
			"Schedule a report of what waits and what went wrong.").creates(),
		define("list_digests", "GET /digests", p.Digests.List,
			"List your digests, with their next three times and how the last one went."),
		define("get_digest", "GET /digests/{name}", p.Digests.Get,
			"Show a digest."),
		define("change_digest", "PATCH /digests/{name}", p.Digests.Change,
			"Change a digest. Its next report still covers everything since its last."),
		define("preview_digest", "POST /digests/{name}/preview", p.Digests.Preview,
			"Build the report that would be sent now, and send nothing.").reads(),
		define("delete_digest", "DELETE /digests/{name}", deletes(p.Digests.Delete),
			"Delete a digest."),
	}
	for _, o := range ops {
		o.owners = p.Owners
		for _, choice := range o.Choices {
			choice.owners = p.Owners
		}
	}
	return ops
}
