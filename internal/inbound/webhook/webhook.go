// Package webhook keeps the inbound URLs on endpoints: who may send to each,
// with what proof, and into which queue.
package webhook

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/inbound/routing"
	"github.com/switchboard/switchboard/internal/inbound/source"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/limit"
	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/internal/platform/seen"
)

// Path is where ingest URLs begin. The webhook's id follows and then, for a
// sender that does not sign, its token.
const Path = "/in/"

// Webhook is an inbound URL.
type Webhook struct {
	ID            string                `json:"id"`
	WebhookID     string                `json:"webhook_id" doc:"The same as id."`
	Name          string                `json:"name"`
	Endpoint      string                `json:"endpoint" doc:"The slug of the endpoint that it is on."`
	SourceType    string                `json:"source_type"`
	TargetQueue   string                `json:"target_queue"`
	TrustMode     event.Trust           `json:"trust_mode" enum:"signed,token"`
	IngestURL     string                `json:"ingest_url,omitempty" doc:"For generic the URL is the secret, and is shown only at creation and rotation."`
	NeedsSecret   bool                  `json:"needs_secret,omitempty" doc:"The sender makes the secret, or it was lost. Deliveries are refused until rotate_webhook sets it."`
	TrustedActors *source.TrustedActors `json:"trusted_actors,omitempty"`
	source.Filter
	Options
	Targets   []string  `json:"targets,omitempty" doc:"The slugs of other endpoints that it makes todos on."`
	RuleCount int       `json:"rule_count"`
	CreatedAt time.Time `json:"created_at"`
	RotatedAt time.Time `json:"rotated_at,omitzero"`

	PreviousSecretValidUntil time.Time `json:"previous_secret_valid_until,omitzero" doc:"Present while the secret before the last rotation also works. Another rotation ends one of the two."`

	Forge        Link   `json:"forge,omitzero" doc:"Where it was made through a connection."`
	ForgeProblem string `json:"forge_problem,omitempty" doc:"Why the hook there is not in step yet. The server keeps trying."`
}

// Stored is a webhook as the database has it.
type Stored struct {
	ID, Name, OwnerID, EndpointID string
	// Version rises with every change, to the webhook or to a target's grants.
	Version int
	Queue   string
	Source  *source.Source
	Actors  *source.TrustedActors
	Filter  source.Filter
	Table   *routing.Table
	// Extractor is nil if the webhook has no extract.
	Extractor *routing.Extractor
	// Targets begins with the webhook's own endpoint.
	Targets []routing.Target
	// Forge is zero unless the webhook was made at a forge through a connection.
	Forge Link

	forgeProblem         string
	options              Options
	rules                routing.Rules
	sourceName           string
	secrets              secret.Ring
	createdAt, rotatedAt time.Time
}

const selectWebhooks = `SELECT w.id, w.name, e.owner_id, w.endpoint_id, w.version, w.queue, w.source, w.trusted_actors, w.filter, w.rules,
	w.secret, w.prev_secret, w.prev_secret_until, w.created_at, w.rotated_at, w.forge, w.options, e.id, e.slug, e.name, e.queues
	FROM webhooks w JOIN endpoints e ON e.id = w.endpoint_id `

func (w *Stored) fields() []any {
	w.Targets = make([]routing.Target, 1)
	return append([]any{&w.ID, &w.Name, &w.OwnerID, &w.EndpointID, &w.Version, &w.Queue, &w.sourceName, db.JSON(&w.Actors), db.JSON(&w.Filter), db.JSON(&w.rules),
		&w.secrets.Current, &w.secrets.Previous, &w.secrets.PreviousUntil, &w.createdAt, &w.rotatedAt, db.JSON(&w.Forge), db.JSON(&w.options)}, targetFields(&w.Targets[0])...)
}

// Size is about how many bytes the webhook keeps alive.
func (w *Stored) Size() int {
	const fixed, perName, perTarget = 2 << 10, 128, 2 << 10
	names := len(w.Filter.Events) + len(w.Filter.IgnoreActors)
	if w.Actors != nil {
		names += len(w.Actors.Logins) + len(w.Actors.ActorIDs)
	}
	return fixed + perName*names + perTarget*(len(w.Targets)-1) + w.Table.Size() + w.Extractor.Size()
}

// Slug is that of the webhook's own endpoint.
func (w *Stored) Slug() string { return w.Targets[0].Slug }

// Trust is the weakest proof that the webhook accepts.
func (w *Stored) Trust() event.Trust {
	if w.Source.Signed() {
		return event.Signed
	}
	return event.ByToken
}

// Config is what Webhooks is made of.
type Config struct {
	DB          *db.DB
	Clock       clockwork.Clock
	Box         *secret.Box
	Endpoints   *endpoint.Endpoints
	History     *event.History
	BaseURL     string
	PerEndpoint int
	// LockSink reports whether an owner has a sink, and keeps it from being deleted until q ends.
	LockSink func(ctx context.Context, q db.Querier, ownerID, name string) (bool, error)
}

// Webhooks is the webhooks of one instance.
type Webhooks struct {
	Config
	// Forges is set once it has been made, which takes these Webhooks.
	Forges    Forges
	refused   refusalLog
	heard     heardLog
	compiling limit.Turns
	// saving lets an owner have one proposal on its way to the database.
	saving limit.Turns
}

// New returns the webhooks stored in c.DB.
func New(c Config) *Webhooks { return &Webhooks{Config: c, compiling: limit.Turns{Total: 1}} }

// Load returns a webhook for a delivery to it, whoever owns it.
func (s *Webhooks) Load(ctx context.Context, webhookID string) (*Stored, error) {
	return loadOne(ctx, s.DB, `WHERE w.id = $1`, webhookID)
}

// Find returns a webhook that the caller reaches.
func (s *Webhooks) Find(ctx context.Context, who access.Caller, webhookID string) (*Stored, error) {
	w, err := s.Load(ctx, webhookID)
	if err == nil && !who.Reaches(w.OwnerID, w.EndpointID) {
		return nil, fault.Missing("webhook")
	}
	return w, err
}

func loadOne(ctx context.Context, q db.Querier, where, webhookID string) (*Stored, error) {
	found, err := load(ctx, q, where, webhookID)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, fault.Missing("webhook")
	}
	return &found[0], nil
}

// load reads the targets after the version, so they are never older than it.
func load(ctx context.Context, q db.Querier, where string, arg string) ([]Stored, error) {
	found, err := db.All(ctx, q, (*Stored).fields, selectWebhooks+where, arg)
	if err != nil {
		return nil, err
	}
	for i := range found {
		w := &found[i]
		w.Source, _ = source.Lookup(w.sourceName)
		if w.Source == nil {
			return nil, errors.New("this release does not know the source " + w.sourceName)
		}
		w.Source = w.Source.With(w.options.Signature, w.options.ReplyStatus)
		w.Table, w.Extractor = routing.NewTable(w.rules, w.Queue), routing.NewExtractor(w.options.Extract)
	}
	return found, loadTargets(ctx, q, found)
}

func (s *Webhooks) view(w *Stored) Webhook {
	view := Webhook{
		ID: w.ID, WebhookID: w.ID, Name: w.Name, Endpoint: w.Slug(), SourceType: w.Source.Name, TargetQueue: w.Queue, TrustMode: w.Trust(),
		NeedsSecret: w.secrets.Current == nil || secret.IsLost(w.secrets.Current), TrustedActors: w.Actors, Filter: w.Filter,
		Options: w.options, RuleCount: len(w.rules.Rules),
		CreatedAt: w.createdAt, RotatedAt: w.rotatedAt, Forge: w.Forge, ForgeProblem: w.forgeProblem,
	}
	if w.secrets.Overlaps(s.Clock.Now()) && !w.AwaitsForge() {
		view.PreviousSecretValidUntil = w.secrets.PreviousUntil
	}
	for _, t := range w.Targets[1:] {
		view.Targets = append(view.Targets, t.Slug)
	}
	if !w.Source.SecretInURL() {
		view.IngestURL = s.BaseURL + Path + w.ID
	}
	return view
}

// edit lets change alter a webhook that the caller reaches, and stores it. The
// webhook and its targets' grants are locked meanwhile.
func (s *Webhooks) edit(ctx context.Context, who access.Caller, ref Ref, change func(*db.Tx, *Stored) error) (*Stored, error) {
	w, err := s.Find(ctx, who, ref.WebhookID)
	if err != nil {
		return nil, err
	}
	if err := w.mayChange(who); err != nil {
		return nil, err
	}
	err = s.DB.Tx(ctx, func(tx *db.Tx) error {
		w, err = s.editIn(ctx, tx, w, func(tx *db.Tx, locked *Stored) error {
			if err := seen.Check(ctx, s.view(locked)); err != nil {
				return err
			}
			return change(tx, locked)
		})
		return err
	})
	if err == nil && !w.Forge.IsZero() {
		w.forgeProblem = s.Forges.Sync(ctx, w.ID)
	}
	return w, err
}

// editIn locks endpoints before the webhook, as a change of grants does.
func (s *Webhooks) editIn(ctx context.Context, tx *db.Tx, seen *Stored, change func(*db.Tx, *Stored) error) (*Stored, error) {
	for _, t := range seen.Targets {
		if _, err := s.Endpoints.LockShared(ctx, tx, t.ID); err != nil {
			return nil, err
		}
	}
	w, err := loadOne(ctx, tx, `WHERE w.id = $1 FOR NO KEY UPDATE OF w`, seen.ID)
	if err != nil {
		return nil, err
	}
	events, awaited := w.Filter.Events, w.AwaitsForge()
	if err := change(tx, w); err != nil {
		return nil, err
	}
	if !w.Forge.IsZero() && (!slices.Equal(events, w.Filter.Events) || awaited != w.AwaitsForge()) {
		if err := s.Forges.Changing(tx, w); err != nil {
			return nil, err
		}
	}
	tx.Exec(`UPDATE webhooks SET version = version + 1, queue = $2, trusted_actors = $3, filter = $4, rules = $5,
		secret = $6, prev_secret = $7, prev_secret_until = $8, rotated_at = $9, options = $10 WHERE id = $1`,
		w.ID, w.Queue, db.JSON(&w.Actors), db.JSON(&w.Filter), db.JSON(&w.rules),
		w.secrets.Current, w.secrets.Previous, w.secrets.PreviousUntil, w.rotatedAt, db.JSON(&w.options))
	return w, nil
}
