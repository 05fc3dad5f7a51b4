package access

import (
	"slices"
	"strings"

	"github.com/switchboard/switchboard/internal/platform/fault"
)

// Group is a set of verbs that can be granted by one name.
type Group struct {
	Name  string
	Verbs []string
	// Allows tells the person who grants it what an agent can then do.
	Allows string
}

// Groups holds every verb that can be granted. Only the first is granted by default: the others
// let an agent choose who can send it work, where the server calls out to, what
// its owner is told, and what is posted at a forge.
var Groups = []Group{
	{"work", []string{"list_todos", "get_todo", "claim", "claim_next", "heartbeat", "complete", "fail", "release", "read_payload"},
		"Claim todos in its queues, read their payloads and finish them."},
	{"webhooks", []string{"create_webhook", "list_webhooks", "rotate_webhook", "delete_webhook", "set_trusted_actors",
		"list_webhook_events", "get_webhook_event"},
		"Choose who can send it work, and read what they sent."},
	{"rules", []string{"list_webhook_rules", "set_webhook_rules", "test_webhook_rules"},
		"Reroute or drop the deliveries to its webhooks."},
	{"hooks", []string{"create_notify_hook", "list_notify_hooks", "rotate_notify_hook", "delete_notify_hook"},
		"Have this server call URLs that it chooses."},
	{"notifications", []string{"list_sinks", "set_sink", "delete_sink", "test_sink", "set_sink_subscriptions", "notify_owner"},
		"Message you, and redirect or silence all your alerts."},
	{"connections", []string{"list_connections", "create_connection", "rotate_connection", "delete_connection"},
		"Add, replace and delete the credentials that your alerts are sent with."},
	{"forge", []string{"read_diff", "reply"},
		"Read the diff of a todo's pull request, and comment on its subject as the user whose token you connected."},
}

// Always is the verbs that every endpoint has.
var Always = Group{"presence", []string{"presence", "clock_in", "clock_out", "ack_doorbell"},
	"Mute its own doorbells and hooks for a while, and answer a doorbell."}

// comesWith is the verbs that are never granted or listed, since only programs call
// them and models would pay for reading them. Each is allowed with the verb that it names.
var comesWith = map[string]string{"write_log": "heartbeat"}

// IsUnlisted reports whether the operation is such a verb.
func IsUnlisted(name string) bool { return comesWith[name] != "" }

// IsVerb reports whether an agent can have the operation as a tool.
func IsVerb(name string) bool {
	return IsUnlisted(name) || slices.Contains(Always.Verbs, name) || slices.ContainsFunc(Groups, func(g Group) bool { return slices.Contains(g.Verbs, name) })
}

// CleanVerbs expands groups, and returns the verbs in the order of Groups.
func CleanVerbs(names []string) ([]string, error) {
	given := map[string]bool{}
	for _, name := range names {
		given[strings.ToLower(name)] = true
	}
	verbs, groups := []string{}, []string{}
	for _, group := range Groups {
		for _, verb := range group.Verbs {
			if given[verb] || given[group.Name] {
				verbs = append(verbs, verb)
			}
		}
		groups = append(groups, group.Name)
	}
	for _, name := range names {
		if lower := strings.ToLower(name); !IsVerb(lower) && !slices.Contains(groups, lower) {
			return nil, fault.Invalid("verbs", "%.64q is neither a verb nor one of the groups: %s", name, strings.Join(groups, ", "))
		}
	}
	return verbs, nil
}

// Grouped puts a group's name in place of its verbs where all of them are granted.
func Grouped(verbs []string) []string {
	groups := []string{}
	rest := slices.Clone(verbs)
	for _, g := range Groups {
		others := slices.DeleteFunc(slices.Clone(rest), func(verb string) bool { return slices.Contains(g.Verbs, verb) })
		if len(rest)-len(others) == len(g.Verbs) {
			groups, rest = append(groups, g.Name), others
		}
	}
	return append(groups, rest...)
}
