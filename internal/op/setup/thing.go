package setup

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/platform/text"
)

// fields is JSON by name, as an operation takes it.
type fields = map[string]json.RawMessage

// hookURL may hold a token, so a file can give it as it does a secret.
const hookURL = "url"

// thing is a connection, an endpoint and so on, as a file or a server has it.
type thing struct {
	kind *kind
	name string
	// on is the endpoint of a webhook, a hook or a schedule.
	on *thing
	// fields holds no secret, and names other things by their names.
	fields fields
	// secrets is by path, such as options.config_key.
	secrets map[string]secretValue

	// path is where it stands in a file.
	path string
	// id is what an operation picks a stored one by, and mark tells its minted secret from any other.
	id, mark string
}

type secretValue struct {
	// from is zero for a stored one.
	from  Reference
	value string
}

// fullName is such as reviewer, or reviewer/api.
func (t *thing) fullName() string {
	if t.on == nil {
		return t.name
	}
	return t.on.name + "/" + t.name
}

// key is the same for a thing in a file and on a server.
func (t *thing) key() string {
	key := endpoint.NameKey(t.name)
	if t.on != nil {
		key = endpoint.NameKey(t.on.name) + "/" + key
	}
	return t.kind.name + " " + key
}

func (t *thing) text(field string) string { return gjson.ParseBytes(t.fields[field]).Str }

// forge names the connection by which a webhook has a hook at a forge, or is "".
func (t *thing) forge() string { return gjson.GetBytes(t.fields["forge"], "connection").Str }

// things is a set-up, with each endpoint before what is on it.
type things struct {
	list  []*thing
	byKey map[string]*thing
}

func (all *things) add(t *thing) {
	if all.byKey == nil {
		all.byKey = map[string]*thing{}
	}
	all.list, all.byKey[t.key()] = append(all.list, t), t
}

// like returns the thing of t's kind and name, or nil.
func (all *things) like(t *thing) *thing { return all.byKey[t.key()] }

func (all *things) of(kinds ...*kind) []*thing {
	return slices.DeleteFunc(slices.Clone(all.list), func(t *thing) bool { return !slices.Contains(kinds, t.kind) })
}

// defaults is each kind's, on one server. A secret has none, nor has a text that can't be empty.
type defaults map[*kind]fields

func defaultsOf(site Site) defaults {
	all := defaults{}
	for _, k := range slices.Concat(atTop, onEndpoint) {
		all[k] = fields{}
		for _, name := range k.fields() {
			if value := blank(k.schema().Properties[name]); value != "" {
				all[k][name] = json.RawMessage(value)
			}
		}
		if k.defaults != nil {
			maps.Copy(all[k], k.pick(k.defaults(site)))
		}
	}
	return all
}

// blank is the value that clears a field, or "".
func blank(s *huma.Schema) string {
	switch {
	case s.WriteOnly || s.AnyOf != nil:
		return ""
	case s.Nullable || s.Default != nil:
		return "null"
	}
	return map[string]string{huma.TypeArray: "[]", huma.TypeObject: "{}", "": "{}", huma.TypeBoolean: "false"}[s.Type]
}

// of returns what a field of t is if it is left out, or nil.
func (d defaults) of(t *thing, field string) json.RawMessage {
	if field == t.kind.queue {
		return json.RawMessage(cmp.Or(gjson.GetBytes(d.value(t.on, "queues"), "0").Raw, `""`))
	}
	return d[t.kind][field]
}

// value returns a field of t with its default filled in, also for a member that it leaves out.
func (d defaults) value(t *thing, field string) json.RawMessage {
	given, fallback := t.fields[field], d.of(t, field)
	if given == nil {
		return fallback
	}
	if gjson.ParseBytes(given).IsObject() && gjson.ParseBytes(fallback).IsObject() {
		for name, member := range gjson.ParseBytes(fallback).ForEach {
			if !gjson.GetBytes(given, name.Str).Exists() {
				given = withMember(given, name.Str, json.RawMessage(member.Raw))
			}
		}
	}
	return given
}

func (d defaults) same(a, b *thing, field string) bool {
	return bytes.Equal(d.value(a, field), d.value(b, field))
}

// pick returns the part of a view that a file can hold.
func (k *kind) pick(view any) fields {
	picked := fields{}
	for name, value := range gjson.ParseBytes(encode(view)).ForEach {
		if s := k.schema().Properties[name.Str]; s != nil {
			picked[name.Str] = within(s, value)
		}
	}
	return picked
}

// within keeps the order of members, and leaves out those that s lacks and empty lists.
func within(s *huma.Schema, v gjson.Result) json.RawMessage {
	switch {
	case s.Items != nil:
		items := []json.RawMessage{}
		for _, item := range v.Array() {
			items = append(items, within(s.Items, item))
		}
		return encode(items)
	case s.Properties != nil && v.IsObject():
		var kept object
		for name, member := range v.ForEach {
			if field := s.Properties[name.Str]; field != nil && member.Raw != "[]" {
				kept.add(name.Str, within(field, member))
			}
		}
		return kept.json()
	}
	return canonical(v.Raw)
}

// canonical writes each string in one way. Numbers keep their digits.
func canonical(raw string) json.RawMessage {
	value := jsontext.Value(raw)
	_ = value.Format(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) // it came out of a JSON document
	return json.RawMessage(value)
}

// object is a JSON object whose members keep their order.
type object []string

func (o *object) add(name string, value json.RawMessage) {
	*o = append(*o, string(encode(name))+":"+string(value))
}

func (o object) json() json.RawMessage { return json.RawMessage("{" + strings.Join(o, ",") + "}") }

// withMember returns an object with another value at a path, or with none for nil.
func withMember(doc json.RawMessage, path string, value json.RawMessage) json.RawMessage {
	first, rest, deeper := strings.Cut(path, ".")
	if deeper {
		value = withMember(json.RawMessage(gjson.GetBytes(doc, first).Raw), rest, value)
	}
	var changed object
	for name, member := range gjson.ParseBytes(doc).ForEach {
		if name.Str != first {
			changed.add(name.Str, json.RawMessage(member.Raw))
		}
	}
	if value != nil {
		changed.add(first, value)
	}
	return changed.json()
}

// put is withMember for fields.
func put(f fields, path string, value json.RawMessage) {
	first, rest, deeper := strings.Cut(path, ".")
	if deeper {
		value = withMember(f[first], rest, value)
	}
	if f[first] = value; value == nil {
		delete(f, first)
	}
}

// root is the field that a path such as rules[2].expr starts with.
func root(path string) string { return path[:strings.IndexAny(path+".", ".[")] }

// encode is given only plain data and JSON that has been checked, so it cannot fail.
func encode(v any) json.RawMessage {
	line, err := text.JSONLine(v)
	if err != nil {
		panic(err)
	}
	return bytes.TrimSpace(line)
}

// clone returns a copy that a run may change.
func (all *things) clone() *things {
	copied := &things{}
	for _, t := range all.list {
		c := *t
		c.fields, c.secrets = maps.Clone(t.fields), maps.Clone(t.secrets)
		if t.on != nil {
			c.on = copied.like(t.on)
		}
		copied.add(&c)
	}
	return copied
}
