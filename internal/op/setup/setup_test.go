package setup

import (
	"reflect"
	"slices"
	"testing"

	"github.com/danielgtaylor/huma/v2"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/alert/connection"
	"github.com/switchboard/switchboard/internal/alert/outbox"
	"github.com/switchboard/switchboard/internal/inbound/webhook"
	"github.com/switchboard/switchboard/internal/platform/schema"
	"github.com/switchboard/switchboard/internal/report/digest"
	"github.com/switchboard/switchboard/internal/work/hook"
	"github.com/switchboard/switchboard/internal/work/timer"
)

// A field that is added to an operation is in the file at once. This says if it would not work there.
func TestEveryFieldCanBeExportedAndUnset(t *testing.T) {
	known := defaultsOf(Site{Outbox: &outbox.Outbox{}})
	for k, views := range map[*kind][]any{
		connections: {connection.Connection{}}, sinks: {outbox.Sink{}}, digests: {digest.Digest{}}, endpoints: {endpoint.Endpoint{}},
		webhooks: {webhook.Webhook{}, webhook.Routing{}}, hooks: {hook.Hook{}}, schedules: {timer.Schedule{}},
	} {
		for field, s := range k.schema().Properties {
			if _, isSection := s.AdditionalProperties.(*huma.Schema); !isSection && !slices.Contains(k.fields(), field) {
				t.Errorf("a file may have a %s's %s, but no operation is given it", k.name, field)
			}
		}
		for _, field := range k.fields() {
			if k.schema().Properties[field].WriteOnly {
				continue
			}
			if !slices.ContainsFunc(views, func(view any) bool { return schema.Of(reflect.TypeOf(view)).Properties[field] != nil }) {
				t.Errorf("a %s does not show its %s; add it to the view, or tag it writeOnly and read it in site.go", k.name, field)
			}
			// A sink's kind is its connection's.
			if known[k][field] == nil && !slices.Contains(k.schema().Required, field) && field != k.queue && field != "kind" && field != hookURL {
				t.Errorf("nothing unsets a %s's %s; make it nullable, or add it to its package's Defaults", k.name, field)
			}
		}
	}
}

func FuzzReadFile(f *testing.F) {
	f.Add("endpoints:\n  a:\n    hooks: {b: {url: {env: U}}}\n    webhooks: {c: {rules: [a, {expr: b}], signing_secret: {}}}")
	f.Add(`{"sinks": {"a": {"options": {"config_key": {"file": "k", "env": "K"}}, "budget": null}, " A": {}}}`)
	known := defaultsOf(Site{Outbox: &outbox.Outbox{}})
	f.Fuzz(func(t *testing.T, text string) {
		read := readFile(text)
		if read.JSON == nil && len(read.Mistakes) == 0 {
			t.Error("nothing was read, and no mistake is listed")
		}
		for _, thing := range read.list {
			for _, field := range thing.kind.fields() {
				encode(known.value(thing, field)) // panics if it is not JSON
			}
		}
	})
}
