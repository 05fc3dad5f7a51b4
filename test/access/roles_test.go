package access_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/internal/op"
	"github.com/switchboard/switchboard/test/testbed"
)

var ranks = []string{"outsider", "member", "admin", "owner"}

// leastRole is written out, and not read from the catalog, so that changing who
// may do what takes a change here. "nobody" is for operations that take no team.
var leastRole = map[string]string{
	"nobody": `get_me create_key list_keys revoke_key create_sign_in_link list_sessions revoke_session
		list_identities unlink_identity create_team list_teams accept_invitation`,

	"member": `get_team list_members
		list_endpoints get_endpoint presence list_rings list_webhooks get_webhook list_webhook_rules
		get_overview get_endpoint_status get_subject get_todo_timeline get_event_outcome list_todos get_todo read_log read_payload retry_todo
		cancel_todo retry_todos cancel_todos pause_endpoint list_schedules
		list_webhook_events get_webhook_event read_event_payload release_event discard_event replay_event`,

	// A member may also remove themselves.
	"admin": `set_member_role remove_member create_invitation list_invitations revoke_invitation
		apply_setup confirm_secrets export_setup
		vend_endpoint change_endpoint rotate_endpoint_token revoke_endpoint clock_in clock_out ack_doorbell
		list_oauth_clients disconnect_oauth_client
		prune_history push_todo claim_next claim heartbeat write_log read_diff reply complete fail release move_todo move_todos release_event_to
		create_schedule change_schedule delete_schedule
		create_webhook change_webhook rotate_webhook set_trusted_actors delete_webhook set_webhook_rules test_webhook_rules
		create_notify_hook list_notify_hooks get_notify_hook change_notify_hook rotate_notify_hook delete_notify_hook enable_notify_hook disable_notify_hook
		create_connection list_connections rotate_connection test_connection delete_connection
		create_sink list_sinks set_sink change_sink test_sink delete_sink
		list_subscriptions add_subscription set_sink_subscriptions delete_subscription
		notify_owner list_notifications retry_notification
		create_digest list_digests get_digest change_digest preview_digest delete_digest`,

	"owner": `delete_team`,
}

func roleFor(operation string) string {
	for role, names := range leastRole {
		if slices.Contains(strings.Fields(names), operation) {
			return role
		}
	}
	return ""
}

func TestEveryOperationHasOneLeastRole(t *testing.T) {
	var catalog []*op.Op
	for _, o := range op.Catalog(op.Parts{}) {
		if o.Choices == nil {
			catalog = append(catalog, o)
		}
		catalog = append(catalog, o.Choices...)
	}
	listed := 0
	for _, o := range catalog {
		if roleFor(o.Name) == "" {
			t.Errorf("add %s to leastRole", o.Name)
		}
	}
	for _, names := range leastRole {
		listed += len(strings.Fields(names))
	}
	if listed != len(catalog) {
		t.Errorf("leastRole has %d names, and the catalog %d", listed, len(catalog))
	}
}

func TestEachRoleMayDoWhatTheTableSays(t *testing.T) {
	for rank, role := range ranks {
		t.Run(role, func(t *testing.T) {
			testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
				founder := bed.Start().Owner().NewTeam("Ops")
				x := furnish(founder, "teams")
				// The outsider owns a team too, which must count for nothing here.
				caller := founder.Stranger().NewTeam("Ops").For(founder.Team)
				if rank > 0 {
					caller.Accept(founder.Invite(role).Str("url")).OK()
				}
				allowed := func(o operation) bool { return rank >= slices.Index(ranks, roleFor(o.name)) }
				// What a new sink or digest is to use never decides whose it is.
				makesNew := func(o operation) bool {
					return o.name == "create_sink" || o.name == "create_digest" || o.name == "set_sink" && o.args["name"] != x.sink
				}

				unchanged := frozen(bed)
				for _, o := range operations(x, x) {
					switch {
					case roleFor(o.name) == "nobody":
						do(caller, o.route, o.args).Refused("invalid_argument", "team", "unknown field")
					case rank == 0:
						do(caller, o.route, o.args).Refused("not_found", "no such team")
					case !allowed(o):
						do(caller, o.route, o.args).Refused("forbidden", "the role "+roleFor(o.name))
					}
					// Without the team's name, an id finds it for those who are in it.
					switch {
					case o.open || o.args["team"] != nil:
					case rank == 0 || roleFor(o.name) == "nobody" || makesNew(o):
						if got := do(caller.For(""), o.route, o.args).Refused("not_found"); strings.Contains(got.Message, "team") {
							t.Errorf("%s tells of a team: %s", o.name, got.Message)
						}
					case !allowed(o):
						do(caller.For(""), o.route, o.args).Refused("forbidden", "the role "+roleFor(o.name))
					}
				}
				unchanged()
				if rank == 0 {
					return
				}

				// The founder does the rest, since later rows depend on earlier ones.
				for _, o := range operations(x, x) {
					if o.name == "delete_team" {
						founder.Do("DELETE /endpoints/another", nil).OK()
					}
					switch {
					case roleFor(o.name) == "nobody":
					case allowed(o) && role != "owner" && !o.open && o.args["team"] == nil && !makesNew(o):
						do(caller.For(""), o.route, o.args).OK()
					case allowed(o):
						do(caller, o.route, o.args).OK()
					default:
						do(founder, o.route, o.args).OK()
					}
				}
			})
		})
	}
}

func TestAnAgentCannotNameATeam(t *testing.T) {
	bed := testbed.OnSQLite(t)
	person := bed.Start().Owner()
	team := person.NewTeam("Ops")
	for _, x := range []things{furnish(person, "own"), furnish(team, "teams")} {
		agent, unchanged := x.Connect(), frozen(bed)
		tools := listed(t, agent)
		for _, o := range operations(x, x) {
			if slices.Contains(tools, o.name) {
				agent.Call(o.name, with(o.asTool(), "team", team.Team)).Refused("invalid_argument", "team", "unknown field")
			}
		}
		unchanged()
	}
}
