package setup

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/alert/connection"
	"github.com/switchboard/switchboard/internal/alert/outbox"
	"github.com/switchboard/switchboard/internal/inbound/routing"
	"github.com/switchboard/switchboard/internal/inbound/source"
	"github.com/switchboard/switchboard/internal/inbound/webhook"
	"github.com/switchboard/switchboard/internal/platform/egress"
	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/report/digest"
	"github.com/switchboard/switchboard/internal/work/hook"
	"github.com/switchboard/switchboard/internal/work/timer"
)

// Site is where a set-up is kept: the server, or a copy for a rehearsal.
type Site struct {
	// Call runs one of the catalog's operations, and makes every change.
	Call func(ctx context.Context, who access.Caller, operation string, args map[string]json.RawMessage) ([]byte, error)

	Connections *connection.Connections
	Outbox      *outbox.Outbox
	Digests     *digest.Digests
	Endpoints   *endpoint.Endpoints
	Webhooks    *webhook.Webhooks
	Hooks       *hook.Hooks
	Schedules   *timer.Schedules
}

// reader keeps the first error of reading a site.
type reader struct {
	Site
	who access.Caller
	all things
	// names is by id and by slug.
	names map[string]string
	err   error
}

// read returns an owner's set-up, with the secrets that a file can give.
func (s Site) read(ctx context.Context, who access.Caller) (*things, error) {
	r := &reader{Site: s, who: who, names: map[string]string{}}
	accounts, err := s.Connections.List(ctx, who, struct{}{})
	r.check(err)
	for _, c := range accounts.Connections {
		t := r.add(connections, nil, c.Name, c.ID, c)
		opened, err := s.Connections.Open(ctx, s.Connections.DB, who.OwnerID(), c.ID)
		if c.HasSecret {
			r.keep(t, "secret", opened.Account.Secret, err)
		}
		if c.HasLogin {
			r.keep(t, "login", opened.Account.Login, err)
		}
	}
	places, err := s.Outbox.List(ctx, who, struct{}{})
	r.check(err)
	for _, sink := range places.Sinks {
		if t := r.add(sinks, nil, sink.Name, sink.ID, sink); sink.HasConfigKey {
			key, err := s.Outbox.ConfigKey(&sink)
			r.keep(t, "options.config_key", key, err)
		}
	}
	reports, err := s.Digests.List(ctx, who, struct{}{})
	r.check(err)
	for _, d := range reports.Digests {
		r.add(digests, nil, d.Name, d.ID, d)
	}
	live, err := s.Endpoints.Owned(ctx, who.OwnerID())
	r.check(err)
	slices.SortFunc(live, func(a, b endpoint.Endpoint) int { return strings.Compare(a.Name, b.Name) })
	for i := 0; i < len(live) && r.err == nil; i++ {
		r.endpoint(ctx, live[i])
	}
	for _, t := range r.all.list {
		for _, field := range naming {
			if t.fields[field] != nil {
				t.fields[field] = swap(t.fields[field], r.names)
			}
		}
	}
	return &r.all, r.err
}

func (r *reader) endpoint(ctx context.Context, e endpoint.Endpoint) {
	e.Verbs = access.Grouped(e.Verbs)
	on, ref := r.add(endpoints, nil, e.Name, e.Slug, e), endpoint.Ref{Endpoint: e.Slug}
	on.mark, r.names[e.ID], r.names[e.Slug] = tokenMark(e.TokenHash()), e.Name, e.Name

	inbound, err := r.Webhooks.List(ctx, r.who, ref)
	r.check(err)
	slices.SortFunc(inbound.Webhooks, func(a, b webhook.Webhook) int { return strings.Compare(a.Name, b.Name) })
	for _, w := range inbound.Webhooks {
		stored, err := r.Webhooks.Find(ctx, r.who, w.ID)
		if !r.check(err) {
			return
		}
		t := r.add(webhooks, on, w.Name, w.ID, struct {
			webhook.Webhook
			routing.Rules
		}{w, stored.Table.Rules()})
		r.names[w.ID] = t.fullName()
		if !w.NeedsSecret && !stored.Source.SecretInURL() {
			plain, err := r.Webhooks.Secret(stored)
			r.keep(t, "signing_secret", plain, err)
		}
	}
	outbound, err := r.Hooks.List(ctx, r.who, ref)
	r.check(err)
	slices.SortFunc(outbound.Hooks, func(a, b hook.Hook) int { return strings.Compare(a.Name, b.Name) })
	for _, h := range outbound.Hooks {
		if h.Event != "" {
			continue // a subscription is its client's state
		}
		if u, err := url.Parse(h.URL); err != nil || !plainPath().MatchString(u.Path) {
			h.URL = egress.RedactPath(h.URL)
		}
		whole, err := r.Hooks.URL(ctx, h.ID)
		r.keep(r.add(hooks, on, h.Name, h.ID, h), hookURL, whole, err)
	}
	timed, err := r.Schedules.List(ctx, r.who, ref)
	r.check(err)
	for _, s := range timed.Schedules {
		r.add(schedules, on, s.Name, s.Name, s)
	}
}

// plainPath is short words, such as /api/v1/wake. Many receivers have a token in their path,
// and plans and exports end up in CI logs and in git, so they show no other.
var plainPath = text.Pattern(`^([/._-][a-z]{0,14}\d?){0,8}$`)

func (r *reader) check(err error) bool {
	r.err = cmp.Or(r.err, err)
	return err == nil
}

func (r *reader) add(k *kind, on *thing, name, id string, view any) *thing {
	shown := encode(view)
	t := &thing{kind: k, name: name, on: on, id: id, mark: markOf(shown), fields: k.pick(shown), secrets: map[string]secretValue{}}
	r.all.add(t)
	return t
}

// keep takes a secret that was lost with its key for an empty one, which any other replaces.
func (r *reader) keep(t *thing, path, plain string, err error) {
	if errors.Is(err, secret.ErrLost) || r.check(err) {
		t.secrets[path] = secretValue{value: plain}
	}
}

// markOf takes a view, or the answer of an operation that has minted a secret.
func markOf(view []byte) string {
	if token := gjson.GetBytes(view, "token"); token.Exists() {
		return tokenMark(secret.Hash(token.Str))
	}
	return gjson.GetBytes(view, "id").Str + " " + gjson.GetBytes(view, "rotated_at").Str
}

func tokenMark(hash []byte) string { return fmt.Sprintf("%.8x", hash) }

// naming is the fields in which a server has ids and slugs, and a file has names.
var naming = []string{"targets", "rules", "default_action", "subscriptions"}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// swap replaces each string in a JSON value that is a key of with.
func swap(value json.RawMessage, with map[string]string) json.RawMessage {
	return jsonString.ReplaceAllFunc(value, func(quoted []byte) []byte {
		if other, found := with[strings.ToLower(gjson.ParseBytes(quoted).Str)]; found {
			return canonical(string(encode(other)))
		}
		return quoted
	})
}

// senderOf returns a webhook's sender, or one with no traits.
func senderOf(t *thing) *source.Source {
	from, _ := source.Lookup(strings.ToLower(strings.TrimSpace(t.text("source_type"))))
	return cmp.Or(from, &source.Source{})
}
