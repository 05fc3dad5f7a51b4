package access_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/switchboard/switchboard/internal/client/runtools"
	"github.com/switchboard/switchboard/test/testbed"
)

// toolsByEffect is written out, so that a new tool takes a decision here.
var toolsByEffect = map[string]string{
	"reads idempotent": `list_todos get_todo read_payload presence list_webhooks list_webhook_events get_webhook_event
		list_webhook_rules test_webhook_rules list_notify_hooks list_sinks list_connections`,
	"":                       `claim claim_next heartbeat complete fail release finish clock_in clock_out ack_doorbell create_webhook create_connection`,
	"destructive":            `rotate_webhook`,
	"destructive idempotent": `delete_webhook set_trusted_actors set_webhook_rules delete_notify_hook delete_sink set_sink_subscriptions delete_connection`,
	"reads idempotent open":  `read_diff`,
	"open":                   `notify_owner test_sink create_notify_hook`,
	"destructive open":       `reply rotate_notify_hook set_sink rotate_connection`,
}

func TestEveryToolSaysWhatItDoes(t *testing.T) {
	agent := furnish(testbed.OnSQLite(t).Start().Owner(), "own").Connect()

	runs, err := runtools.Listen()
	if err != nil {
		t.Fatal(err)
	}
	defer runs.Close()
	url, _, _ := runs.Add(&runtools.Run{CanFinish: true, Verbs: func(context.Context) ([]string, error) { return runtools.Names(), nil }})
	run, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: url}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = run.Close() }()

	seen := map[string]bool{}
	for _, session := range []*mcp.ClientSession{agent.Session, run} {
		for tool, err := range session.Tools(t.Context(), nil) {
			if err != nil || tool.Annotations == nil || tool.Annotations.DestructiveHint == nil || tool.Annotations.OpenWorldHint == nil {
				t.Fatalf("%+v leaves a hint out: %v", tool, err)
			}
			var words []string
			for i, set := range []bool{tool.Annotations.ReadOnlyHint, *tool.Annotations.DestructiveHint, tool.Annotations.IdempotentHint, *tool.Annotations.OpenWorldHint} {
				if set {
					words = append(words, []string{"reads", "destructive", "idempotent", "open"}[i])
				}
			}
			if seen[tool.Name] = true; !slices.Contains(strings.Fields(toolsByEffect[strings.Join(words, " ")]), tool.Name) {
				t.Errorf("%s says %q", tool.Name, words)
			}
		}
	}
	for _, names := range toolsByEffect {
		for name := range strings.FieldsSeq(names) {
			if !seen[name] {
				t.Errorf("%s is not offered", name)
			}
		}
	}
}
