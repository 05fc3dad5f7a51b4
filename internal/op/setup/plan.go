package setup

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"net/url"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/account/access"
)

// Named is one thing of a set-up.
type Named struct {
	Kind string `json:"kind" enum:"connection,sink,digest,endpoint,webhook,hook,schedule"`
	Name string `json:"name" doc:"For what is on an endpoint, ENDPOINT/NAME."`
}

func named(t *thing) Named { return Named{t.kind.name, t.fullName()} }

// Change is what happens to one thing.
type Change struct {
	Action string `json:"action" enum:"create,update,delete"`
	Named
	Fields   []FieldChange `json:"fields,omitempty"`
	Warnings []string      `json:"warnings,omitempty" doc:"How it ends access, or stops deliveries or alerts."`

	key string
}

// FieldChange is a field's old and new value, or where its secret comes from and goes.
type FieldChange struct {
	Field  string          `json:"field"`
	From   json.RawMessage `json:"from,omitempty"`
	To     json.RawMessage `json:"to,omitempty"`
	Secret Reference       `json:"secret,omitzero"`
	Host   string          `json:"host,omitempty" doc:"Where the secret is sent. With none it stays on this server."`
}

// plan compares two readings of a site, in which each value has its one stored form.
func (r *run) plan(before, after *things) []Change {
	changes := []Change{}
	for _, now := range after.list {
		c, old := Change{Action: "update", Named: named(now), key: now.key()}, before.like(now)
		if old == nil {
			c.Action, old = "create", &thing{kind: now.kind, on: now.on}
		}
		wanted := cmp.Or(r.file.like(now), &thing{})
		for _, field := range now.kind.fields() {
			if r.defaults.same(old, now, field) || wanted.secrets[field].from != (Reference{}) {
				continue
			}
			f := FieldChange{Field: field, To: r.defaults.value(now, field)}
			if c.Action == "update" {
				f.From = r.defaults.value(old, field)
				if warning := warn(now.kind, f); warning != "" {
					c.Warnings = append(c.Warnings, warning)
				}
			}
			c.Fields = append(c.Fields, f)
		}
		for _, path := range slices.Sorted(maps.Keys(wanted.secrets)) {
			from, host := wanted.secrets[path].from, after.hostOf(now)
			switch {
			case old.secrets[path] == now.secrets[path] && before.hostOf(old) == host && r.defaults.same(old, now, path):
			case from != (Reference{}):
				c.Fields = append(c.Fields, FieldChange{Field: path, Secret: from, Host: host})
				if now.kind == webhooks && host == "" && old.secrets[path].value != "" {
					c.Warnings = append(c.Warnings, "stops deliveries in 24 hours, unless the sender has the new secret")
				}
			case r.defaults.same(old, now, path): // only the hidden part of a URL differs
				c.Fields = append(c.Fields, FieldChange{Field: path, To: now.fields[path]})
			}
		}
		if r.unseen[c.key] && wanted.kind != nil && wanted.mints() {
			c.Warnings = append(c.Warnings, "gets a new secret, since the run that made its last one was cut short; that one stops working")
		}
		if c.Action == "create" || len(c.Fields)+len(c.Warnings) > 0 {
			changes = append(changes, c)
		}
	}
	for _, old := range before.list {
		if after.like(old) == nil {
			changes = append(changes, Change{Action: "delete", Named: named(old), Warnings: []string{old.kind.loss}, key: old.key()})
		}
	}
	return changes
}

// hostOf returns where the server sends t's secret, or "".
func (all *things) hostOf(t *thing) string {
	if name := cmp.Or(t.text("connection"), t.forge()); name != "" {
		t = cmp.Or(all.like(&thing{kind: connections, name: name}), t)
	}
	if u, err := url.Parse(cmp.Or(t.text("account_key"), t.text(hookURL))); err == nil {
		return u.Host
	}
	return ""
}

// warn says how a change of a field can end access, or stop deliveries or alerts.
func warn(k *kind, f FieldChange) string {
	from, to := leaves(gjson.ParseBytes(f.From)), leaves(gjson.ParseBytes(f.To))
	if f.Field == "verbs" {
		from, _ = access.CleanVerbs(from) // both were stored
		to, _ = access.CleanVerbs(to)
	}
	loses := slices.ContainsFunc(from, func(v string) bool { return !slices.Contains(to, v) })
	gains := slices.ContainsFunc(to, func(v string) bool { return !slices.Contains(from, v) })
	narrows := len(to) > 0 && (loses || len(from) == 0) // for a list in which nothing stands for everything
	holds := bytes.Contains(f.To, []byte(`"drop":true`)) || bytes.Contains(f.To, []byte(`"quarantine":true`))
	switch field := k.name + " " + f.Field; {
	case field == "endpoint verbs" && loses, field == "endpoint queues" && loses:
		return "ends its agent's access to some " + f.Field
	case field == "webhook trusted_actors" && loses && !bytes.Contains(f.To, []byte(`"allow_all"`)):
		return "may quarantine deliveries that it now takes"
	case field == "webhook events" && narrows, field == "webhook ignore_actors" && gains:
		return "drops deliveries that it now takes, by " + f.Field
	case field == "webhook rules" && holds, field == "webhook default_action" && holds:
		return "may stop deliveries that it now takes, by " + f.Field
	case field == "webhook targets" && loses:
		return "stops deliveries to a target"
	case field == "webhook signature":
		return "stops deliveries, unless the sender signs in the new way"
	case field == "hook queues" && narrows:
		return "stops its calls for some queues"
	case field == "sink enabled" && string(f.To) == "false":
		return "stops its alerts"
	case field == "sink subscriptions":
		return "may stop some of its alerts"
	}
	return ""
}

func leaves(v gjson.Result) (all []string) {
	if v.Type != gjson.JSON {
		return []string{v.String()}
	}
	for _, member := range v.ForEach {
		all = append(all, leaves(member)...)
	}
	return all
}
