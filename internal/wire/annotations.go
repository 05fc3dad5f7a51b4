package wire

import protocol "github.com/mark3labs/mcp-go/mcp"

// effect is what a call of a tool may do.
type effect struct {
	// destructive is set if it may delete or replace what is there.
	destructive bool
	// idempotent is set if the same call again changes nothing more.
	idempotent bool
	// openWorld is set if it has the server call somebody else's.
	openWorld bool
}

// effects has each tool that does more than read, or move work along, on the server itself.
var effects = map[string]effect{
	"read_diff": {openWorld: true},
	"reply":     {openWorld: true, destructive: true},

	"rotate_webhook": {destructive: true}, "delete_webhook": replaces, "set_trusted_actors": replaces, "set_webhook_rules": replaces,

	"create_notify_hook": {openWorld: true}, "rotate_notify_hook": {openWorld: true, destructive: true}, "delete_notify_hook": replaces,

	"notify_owner": {openWorld: true}, "test_sink": {openWorld: true},
	// After either, what a sink has missed is sent.
	"set_sink": {openWorld: true, destructive: true}, "rotate_connection": {openWorld: true, destructive: true},
	"delete_sink": replaces, "set_sink_subscriptions": replaces, "delete_connection": replaces,
}

var replaces = effect{destructive: true, idempotent: true}

// Annotations returns a tool's, whether the server or a worker offers it. MCP clients go by
// them when they decide whether to ask a person first, and assume the worst of one left out.
func Annotations(tool string, readOnly bool) protocol.ToolAnnotation {
	e := effects[tool]
	return protocol.ToolAnnotation{
		ReadOnlyHint: &readOnly, DestructiveHint: &e.destructive, IdempotentHint: new(e.idempotent || readOnly), OpenWorldHint: &e.openWorld,
	}
}
