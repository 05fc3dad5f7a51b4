package setup

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/alert/sink"
	"github.com/switchboard/switchboard/internal/inbound/rulefile"
	"github.com/switchboard/switchboard/internal/inbound/webhook"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

// run makes one site match a file. A rehearsal goes on after a refusal, so as
// to find every mistake. The real run stops at the first.
type run struct {
	*Setups
	site     Site
	who      access.Caller
	file     *file
	defaults defaults
	have     *things
	prune    bool
	// unseen has the keys of things whose minted secret nobody got.
	unseen map[string]bool

	// planned has the keys of all that the real run may touch. It is nil in a rehearsal.
	planned map[string]bool
	receipt string
	shown   []Shown
	// unmade is the things that a rehearsal could not create.
	unmade []*thing
	// err has stopped the run.
	err error
}

// converge goes in an order in which each thing finds what it names, and nothing
// that is removed is still needed. So each step leaves a set-up that works.
func (r *run) converge(ctx context.Context) {
	r.remove(ctx, digests, hooks, schedules) // nothing needs these, and they make room
	for _, k := range []*kind{connections, sinks, endpoints, webhooks, hooks, schedules, digests} {
		for _, t := range r.file.of(k) {
			r.make(ctx, t)
			switch k {
			case sinks: // its subscriptions name endpoints and webhooks
				r.change(ctx, t, k.changes[0])
			case endpoints: // what is on it may be moving from one queue to another
				r.widen(ctx, t, changeEndpoint, "queues")
			case webhooks: // and its rules from one target to another
				r.widen(ctx, t, changeWebhook, "targets")
				fallthrough
			default:
				r.change(ctx, t, k.changes...)
			}
		}
	}
	for _, t := range r.file.of(sinks) {
		r.change(ctx, t, subscribe)
	}
	r.remove(ctx, webhooks, endpoints, sinks, connections)
	for _, t := range r.file.of(endpoints) {
		r.change(ctx, t, changeEndpoint)
	}
}

func (r *run) skips(t *thing) bool {
	return r.err != nil || len(r.file.Mistakes) >= rulefile.MaxMistakes || r.planned != nil && !r.planned[t.key()]
}

// make creates a thing that is missing. For one whose secret nobody got, it mints another.
func (r *run) make(ctx context.Context, t *thing) {
	stored := r.have.like(t)
	switch {
	case r.skips(t):
	case stored != nil:
		r.checkFixed(t, stored)
		if r.unseen[t.key()] && t.mints() && r.takeOver(ctx, t) {
			r.reveal(ctx, t, t.kind.mint, r.pick(stored, t.kind.mint))
		}
	case t.on != nil && r.have.like(t.on) == nil:
		r.unmade = append(r.unmade, t)
	default:
		r.create(ctx, t)
	}
}

func (r *run) create(ctx context.Context, t *thing) {
	stored := &thing{kind: t.kind, name: t.name, id: t.name, fields: fields{}, secrets: map[string]secretValue{}}
	args := r.args(t, stored, t.kind.create)
	args["name"] = encode(t.name)
	if t.on != nil {
		stored.on = r.have.like(t.on)
		args["endpoint"] = encode(stored.on.id)
	}
	if queue := t.kind.queue; queue != "" {
		args[queue] = r.defaults.value(t, queue)
	}
	made := r.reveal(ctx, t, t.kind.create.name, args)
	if !made.Exists() {
		r.unmade = append(r.unmade, t)
		return
	}
	if t.kind != schedules {
		stored.id = made.Get("id").Str
	}
	r.record(t, stored, t.kind.create)
	r.have.add(stored)
}

// change calls those of the operations that have a field which differs.
func (r *run) change(ctx context.Context, t *thing, operations ...operation) {
	stored := r.have.like(t)
	for _, o := range operations {
		if stored == nil || r.skips(t) || !slices.ContainsFunc(o.fields, func(field string) bool { return r.differs(t, stored, field) }) {
			continue
		}
		args := r.args(t, stored, o)
		maps.Copy(args, r.pick(stored, o.name))
		r.call(ctx, t, o.name, args)
		r.record(t, stored, o)
	}
}

// widen adds the file's entries to a list, and takes none away yet.
func (r *run) widen(ctx context.Context, t *thing, o operation, field string) {
	stored := r.have.like(t)
	if stored == nil || r.skips(t) {
		return
	}
	var old, wanted []string
	_, _ = json.Unmarshal(r.defaults.value(stored, field), &old), json.Unmarshal(r.defaults.value(t, field), &wanted) // both are lists of text
	added := slices.DeleteFunc(wanted, func(name string) bool {
		return slices.ContainsFunc(old, func(has string) bool { return strings.EqualFold(has, name) })
	})
	if len(added) > 0 {
		args := r.pick(stored, o.name)
		stored.fields[field] = encode(append(old, added...))
		args[field] = stored.fields[field]
		r.call(ctx, t, o.name, args)
	}
}

func (r *run) remove(ctx context.Context, kinds ...*kind) {
	for _, k := range kinds {
		for _, t := range r.have.of(k) {
			// What is on an endpoint goes with it. But a hook at a forge would go only later, when its connection may be gone.
			withEndpoint := t.on != nil && r.file.like(t.on) == nil && t.forge() == ""
			if !r.prune || r.skips(t) || r.file.like(t) != nil || withEndpoint {
				continue
			}
			var err error
			if k == endpoints {
				err = r.checkIdle(ctx, r.who, t.id)
			}
			if err == nil {
				_, err = r.site.Call(ctx, r.who, k.remove, r.pick(t, k.remove))
			}
			if err != nil {
				r.refuse(t, err)
			}
		}
	}
}

// pick returns the fields by which an operation finds a stored thing.
func (*run) pick(stored *thing, operation string) fields {
	args := fields{stored.kind.ref: encode(stored.id)}
	if operation == subscribe.name {
		args = fields{"sink": encode(stored.id)}
	} else if stored.kind == schedules {
		args["endpoint"] = encode(stored.on.id)
	}
	return args
}

// differs goes by the text, so it may hold for two ways to write one value. The
// operation then stores what was there, and the plan shows no change.
func (r *run) differs(t, stored *thing, field string) bool {
	for path, s := range t.secrets {
		// A URL that has become a secret must no longer be shown.
		if root(path) == field && (s.value != stored.secrets[path].value || s.from != (Reference{}) && s.value == stored.text(path)) {
			return true
		}
	}
	return field != hookURL && r.defaults.value(t, field) != nil && !r.defaults.same(t, stored, field)
}

// args holds what the file gives for an operation, and the default for what it leaves out and is set.
func (r *run) args(t, stored *thing, o operation) fields {
	args := fields{}
	for _, field := range o.fields {
		if t.fields[field] != nil || stored.fields[field] != nil && r.differs(t, stored, field) {
			put(args, field, r.defaults.value(t, field))
		}
	}
	for path, s := range t.secrets {
		if slices.Contains(o.fields, root(path)) {
			put(args, path, encode(s.value))
		}
	}
	if t.secrets[hookURL].from != (Reference{}) {
		args["hide_path"] = encode(true)
	}
	if o.name == subscribe.name {
		ids := map[string]string{}
		for _, w := range r.have.of(webhooks) {
			ids[strings.ToLower(w.fullName())] = w.id
		}
		args["subscriptions"] = swap(r.defaults.value(t, "subscriptions"), ids)
	}
	return args
}

// record notes that an operation has given a stored thing the file's values.
func (r *run) record(t, stored *thing, o operation) {
	for _, field := range o.fields {
		put(stored.fields, field, r.defaults.value(t, field))
	}
	for path, s := range t.secrets {
		if slices.Contains(o.fields, root(path)) {
			stored.secrets[path] = s
		}
	}
}

// checkFixed refuses another value for a field that no operation changes.
func (r *run) checkFixed(t, stored *thing) {
	for _, field := range t.kind.fields() {
		if t.kind.isFixed(field) && !strings.EqualFold(r.fixedForm(t, field), r.fixedForm(stored, field)) {
			r.refuse(t, fault.Invalid(field, "can't be changed from %s; give the %s a new name, and --prune removes the old one", r.defaults.value(stored, field), t.kind.name))
		}
	}
}

// fixedForm is the same for all the ways to write a fixed field.
func (r *run) fixedForm(t *thing, field string) string {
	written := strings.TrimSpace(t.text(field))
	switch field {
	case "kind":
		if known, err := sink.Lookup(written); err == nil {
			return known.Name
		}
	case "account_key":
		return strings.TrimRight(written, "/")
	case "source_type":
		return senderOf(t).Name
	case "forge":
		var link webhook.Link
		_ = json.Unmarshal(t.fields[field], &link) // none is the zero value
		link, _ = link.Clean()                     // a wrong one differs all the same
		return string(encode(link))
	}
	return string(r.defaults.value(t, field))
}

// call returns an operation's answer, which does not exist if it was refused.
func (r *run) call(ctx context.Context, t *thing, operation string, args fields) gjson.Result {
	for tried := []string{}; ; {
		answer, err := r.site.Call(ctx, r.who, operation, maps.Clone(args))
		if err == nil {
			return gjson.ParseBytes(answer)
		}
		field := r.refuse(t, err)
		if r.err != nil || slices.Contains(tried, field) || !setAside(args, field) {
			return gjson.Result{}
		}
		tried = append(tried, field)
	}
}
