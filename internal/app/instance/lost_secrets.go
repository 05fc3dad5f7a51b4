package instance

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/switchboard/switchboard/internal/inbound/source"
	"github.com/switchboard/switchboard/internal/inbound/webhook"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/secret"
)

// LostSecret is one that went with an encryption key, and has not been made again.
type LostSecret struct {
	Kind string `json:"kind"`
	// Name is a name, or an id if it has none.
	Name  string `json:"name"`
	Owner string `json:"owner"`
	// Effect says what does not work meanwhile.
	Effect string `json:"effect"`
	// Commands are for its owner to run, in this order. They hold nothing that needs quoting.
	Commands []string `json:"commands"`
}

// lostRow has the columns of any kind.
type lostRow struct {
	LostSecret
	isTeam                 bool
	slug, about            string
	forge                  webhook.Link
	queues                 []string
	remind, ignorePresence bool
}

// lostKinds is in the order in which to mend them, since a forge's webhook and a sink need their connection.
var lostKinds = []struct {
	kind, from string
	fields     func(*lostRow) []any
	describe   func(*lostRow) (effect string, commands []string)
}{
	{
		"connection", `x.name FROM connections x JOIN owners o ON o.id = x.owner_id WHERE x.secret = $1`,
		func(r *lostRow) []any { return nil },
		func(r *lostRow) (string, []string) {
			return "what uses it is not sent", []string{"connection rotate " + r.Name}
		},
	},
	{
		"connection", `x.name FROM connections x JOIN owners o ON o.id = x.owner_id WHERE x.login = $1`,
		func(r *lostRow) []any { return nil },
		func(r *lostRow) (string, []string) {
			return "it has no login, so its sinks' alerts wait", []string{"connection rotate " + r.Name + " --ask-login"}
		},
	},
	{
		"sink", `x.name FROM sinks x JOIN owners o ON o.id = x.owner_id WHERE x.config_key = $1`,
		func(r *lostRow) []any { return nil },
		func(r *lostRow) (string, []string) {
			return "its alerts wait", []string{"sink change " + r.Name + " --ask-key"}
		},
	},
	{
		"webhook", `x.id, e.slug, x.source, x.forge FROM webhooks x` + joinEndpoint + `WHERE x.secret = $1`,
		func(r *lostRow) []any { return []any{&r.slug, &r.about, db.JSON(&r.forge)} }, describeLostWebhook,
	},
	{
		"hook", `x.id, e.slug, x.url, x.queues, x.remind, x.ignore_presence FROM notify_hooks x` + joinEndpoint + `WHERE x.sealed_url = $1`,
		func(r *lostRow) []any {
			return []any{&r.slug, &r.about, db.JSON(&r.queues), &r.remind, &r.ignorePresence}
		}, describeLostHook,
	},
}

const joinEndpoint = ` JOIN endpoints e ON e.id = x.endpoint_id JOIN owners o ON o.id = e.owner_id `

func describeLostWebhook(r *lostRow) (string, []string) {
	effect, verb := fmt.Sprintf("deliveries from %s to %s are refused", r.about, r.slug), "rotate"
	if from, known := source.Lookup(r.about); known && from.Dictates {
		verb = "secret"
	} else if r.forge.IsZero() {
		effect += " until the sender has a new secret"
	}
	return effect, []string{"webhook " + verb + " " + r.Name}
}

// describeLostHook leaves the URL to its owner, since only its path is known, and that may hold a token.
func describeLostHook(r *lostRow) (string, []string) {
	add := "hook add URL --endpoint " + r.slug
	if len(r.queues) > 0 {
		add += " --queue " + strings.Join(r.queues, ",")
	}
	if r.remind {
		add += " --remind"
	}
	if r.ignorePresence {
		add += " --ignore-presence"
	}
	effect := "it is disabled"
	if u, err := url.Parse(r.about); err == nil {
		effect = "its receiver at " + u.Host + " is not called"
	}
	return effect, []string{"hook delete " + r.Name, add}
}

// LostSecrets lists every owner's. It only reads.
func LostSecrets(ctx context.Context, q db.Querier) ([]LostSecret, error) {
	all := []LostSecret{}
	for _, k := range lostKinds {
		rows, err := db.All(ctx, q, func(r *lostRow) []any { return append([]any{&r.Owner, &r.isTeam, &r.Name}, k.fields(r)...) },
			`SELECT o.name, o.team_name <> '', `+k.from+` ORDER BY o.name, x.id`, secret.Lost)
		if err != nil {
			return nil, err
		}
		for _, r := range rows {
			r.Kind = k.kind
			r.Effect, r.Commands = k.describe(&r)
			for i := range r.Commands {
				r.Commands[i] = "switchboard " + r.Commands[i]
				if r.isTeam {
					r.Commands[i] += " --team " + r.Owner
				}
			}
			all = append(all, r.LostSecret)
		}
	}
	return all, nil
}
