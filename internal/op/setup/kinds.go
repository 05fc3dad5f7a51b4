package setup

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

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

// kind is one sort of thing in a file. Its fields are those of its operations' inputs.
// For a new field to work, the thing's view must show it under the same name, and a
// change must be able to clear it: with an empty value, with null, or with its default.
type kind struct {
	name string
	// ref is the field by which a change picks one, which takes its id.
	ref    string
	create operation
	// changes are called in this order, each if one of its fields differs.
	changes []operation
	remove  string
	// mint replaces the secret that create made.
	mint string
	// required is what create needs besides what its schema says.
	required []string
	// queue is the field that defaults to its endpoint's first queue.
	queue string
	// defaults is an input that holds those which are not empty.
	defaults func(Site) any
	// loss is what its removal means.
	loss string
}

var (
	connections = &kind{
		name: "connection", ref: "name", remove: "delete_connection",
		create:  takes[connection.CreateInput]("create_connection"),
		changes: []operation{takes[connection.RotateInput]("rotate_connection")},
		loss:    "its secret is gone for good",
	}
	sinks = &kind{
		name: "sink", ref: "name", remove: "delete_sink", required: []string{"connection"},
		create:   takes[outbox.SinkInput]("create_sink"),
		changes:  []operation{takes[outbox.SinkInput]("change_sink"), subscribe},
		defaults: func(s Site) any { return s.Outbox.Defaults() },
		loss:     "stops its alerts",
	}
	digests = &kind{
		name: "digest", ref: "name", remove: "delete_digest", required: []string{"schedule"},
		create:   takes[digest.Input]("create_digest"),
		changes:  []operation{takes[digest.Input]("change_digest")},
		defaults: func(Site) any { return digest.Defaults },
		loss:     "stops its reports",
	}
	endpoints = &kind{
		name: "endpoint", ref: "endpoint", remove: "revoke_endpoint", mint: "rotate_endpoint_token",
		create:   takes[endpoint.VendInput]("vend_endpoint"),
		changes:  []operation{changeEndpoint},
		defaults: func(Site) any { return endpoint.Defaults },
		loss:     "ends its agent's access for good",
	}
	webhooks = &kind{
		name: "webhook", ref: "webhook_id", remove: "delete_webhook", mint: "rotate_webhook", queue: "target_queue",
		create: takes[webhook.CreateInput]("create_webhook"),
		// Trust and rules come first, so that new events never meet the old ones.
		changes: []operation{
			takes[webhook.TrustInput]("set_trusted_actors"), takes[webhook.RulesInput]("set_webhook_rules"),
			changeWebhook, takes[webhook.RotateInput]("rotate_webhook"),
		},
		defaults: func(Site) any { return webhook.Defaults },
		loss:     "stops deliveries, since its URL closes",
	}
	hooks = &kind{
		name: "hook", ref: "hook_id", remove: "delete_notify_hook", mint: "rotate_notify_hook",
		create:  takes[hook.CreateInput]("create_notify_hook"),
		changes: []operation{takes[hook.ChangeInput]("change_notify_hook")},
		loss:    "stops its calls",
	}
	schedules = &kind{
		name: "schedule", ref: "name", remove: "delete_schedule", required: []string{"schedule", "title"}, queue: "queue",
		create:   takes[timer.Input]("create_schedule"),
		changes:  []operation{takes[timer.Input]("change_schedule")},
		defaults: func(Site) any { return timer.Defaults },
		loss:     "stops its todos",
	}

	changeEndpoint = takes[endpoint.ChangeInput]("change_endpoint")
	changeWebhook  = takes[webhook.ChangeInput]("change_webhook")
	subscribe      = takes[outbox.ReplaceInput]("set_sink_subscriptions")

	atTop      = []*kind{connections, sinks, digests, endpoints}
	onEndpoint = []*kind{webhooks, hooks, schedules}
)

// notInFile is the fields that pick a thing, those that are state, and those that are an action.
var notInFile = []string{"name", "endpoint", "sink", "webhook_id", "hook_id", "ttl", "paused", "remove_login", "hide_path", "keep_previous"}

// operation is one of the catalog's.
type operation struct {
	name string
	in   reflect.Type
	// fields is those of its input that a file has, in the order of the type.
	fields []string
}

func takes[In any](name string) operation {
	return operation{name, reflect.TypeFor[In](), fieldsOf(reflect.TypeFor[In]())}
}

func fieldsOf(t reflect.Type) (names []string) {
	for f := range t.Fields() {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); f.Anonymous && name == "" {
			names = append(names, fieldsOf(f.Type)...)
		} else if name != "" && name != "-" && !slices.Contains(notInFile, name) {
			names = append(names, name)
		}
	}
	return names
}

func (k *kind) plural() string { return k.name + "s" }

func (k *kind) operations() []operation { return append([]operation{k.create}, k.changes...) }

// fields lists the kind's fields in the order of an export.
func (k *kind) fields() (names []string) {
	for _, o := range k.operations() {
		for _, name := range o.fields {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// isFixed reports whether no operation changes the field.
func (k *kind) isFixed(field string) bool {
	return !slices.ContainsFunc(k.changes, func(o operation) bool { return slices.Contains(o.fields, field) })
}

// schema describes one thing of the kind, with an endpoint's own things in it.
func (k *kind) schema() *huma.Schema { return fileSchema().of[k] }

type schemas struct {
	whole *huma.Schema
	of    map[*kind]*huma.Schema
}

var fileSchema = sync.OnceValue(func() schemas {
	all := schemas{of: map[*kind]*huma.Schema{}}
	for _, k := range slices.Concat(atTop, onEndpoint) {
		s := closed(nil)
		for _, o := range slices.Backward(k.operations()) {
			input := schema.Of(o.in, notInFile...)
			maps.Copy(s.Properties, input.Properties)
			s.Required = append(input.Required, k.required...) // create comes last
		}
		// A hook's URL is kept if it is left out, as any secret is. Its operation asks a new one for it.
		s.Required = slices.DeleteFunc(s.Required, func(field string) bool { return field == hookURL })
		// A name with nothing under it is a thing with all its defaults.
		s.Nullable = len(s.Required) == 0
		referToSecrets(s)
		all.of[k] = s
	}
	url := all.of[hooks].Properties[hookURL]
	all.of[hooks].Properties[hookURL] = &huma.Schema{Description: url.Description, AnyOf: []*huma.Schema{url, reference("")}}
	all.whole = closed(nil)
	for parent, kinds := range map[*huma.Schema][]*kind{all.whole: atTop, all.of[endpoints]: onEndpoint} {
		for _, k := range kinds {
			parent.Properties[k.plural()] = &huma.Schema{Type: huma.TypeObject, Description: "Each key is a name.", AdditionalProperties: all.of[k]}
		}
	}
	return all
})

func closed(properties map[string]*huma.Schema) *huma.Schema {
	s := &huma.Schema{Type: huma.TypeObject, AdditionalProperties: false, Properties: map[string]*huma.Schema{}}
	maps.Copy(s.Properties, properties)
	return s
}

// referToSecrets puts a reference in the place of each field that is tagged writeOnly.
func referToSecrets(s *huma.Schema) {
	for name, field := range s.Properties {
		if field.WriteOnly {
			s.Properties[name] = reference(field.Description)
		} else {
			referToSecrets(field)
		}
		// Any JSON includes null, and Huma would list an empty type beside it.
		if field.Type == "" && field.Nullable {
			s.Properties[name] = &huma.Schema{Description: field.Description, Default: json.RawMessage("null")}
		}
	}
}

func reference(doc string) *huma.Schema {
	s := closed(schema.Of(reflect.TypeFor[Reference]()).Properties)
	s.Description, s.WriteOnly, s.MinProperties, s.MaxProperties = doc, true, new(1), new(1)
	return s
}

// Schema is the JSON Schema of a file, for editors.
func Schema() ([]byte, error) {
	whole := *fileSchema().whole
	whole.Title, whole.Extensions = "A Switchboard set-up", map[string]any{"$schema": "https://json-schema.org/draft/2020-12/schema"}
	return json.Marshal(&whole)
}
