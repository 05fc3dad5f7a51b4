package webhook

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/account/owner"
	"github.com/switchboard/switchboard/internal/inbound/routing"
	"github.com/switchboard/switchboard/internal/inbound/source"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/id"
)

// CreateInput describes a new webhook.
type CreateInput struct {
	endpoint.Ref
	Settings
}

// Settings is a new webhook apart from its endpoint.
type Settings struct {
	Name          string                `json:"name,omitempty" doc:"Unique on the endpoint. The default is made from source_type."`
	SourceType    string                `json:"source_type" doc:"Who sends: github, gitea (and Forgejo), gitlab, stripe, slack, linear, sentry, shopify, cairn, standard (Standard Webhooks and Svix), hmac (any other that signs its body), or generic (anything else; the URL is the secret)."`
	TargetQueue   string                `json:"target_queue,omitempty" doc:"A granted queue. May be left out if there is only one."`
	SigningSecret string                `json:"signing_secret,omitempty" writeOnly:"true" doc:"The sender's own secret. If left out, one is made; for stripe, slack, linear, sentry and shopify, give it later to rotate_webhook."`
	TrustedActors *source.TrustedActors `json:"trusted_actors,omitempty" doc:"Required for github, gitea, gitlab and cairn. Deliveries from anyone else are quarantined."`
	Forge         Link                  `json:"forge,omitzero" doc:"For github and gitea: also make the hook at the forge, and keep it in step. With no events it is sent issues, pull requests, comments and reviews."`
	source.Filter
	Options
}

// Defaults is what a new webhook gets, where that is not an empty value.
var Defaults = Options{ReplyStatus: http.StatusAccepted}

// Check refuses settings that no endpoint could take.
func (s *Webhooks) Check(who access.Caller, in Settings) error {
	return s.apply(in, &Stored{OwnerID: who.OwnerID()})
}

func (s *Webhooks) apply(in Settings, w *Stored) (err error) {
	w.Source, _ = source.Lookup(strings.ToLower(in.SourceType))
	if w.Source == nil {
		return fault.Invalid("source_type", "must be one of: %s", strings.Join(source.Names(), ", "))
	}
	if w.Actors, err = w.Source.CheckActors(in.TrustedActors); err != nil {
		return err
	}
	if w.Forge, err = in.Forge.Clean(); err != nil {
		return err
	}
	if w.Filter, err = w.Source.CheckFilter(in.Filter); err != nil {
		return err
	}
	proposed, err := s.ProposeOptions(w, in.Options)
	if err == nil {
		*w = *proposed
	}
	return err
}

// Create adds a webhook to an endpoint.
func (s *Webhooks) Create(ctx context.Context, who access.Caller, in CreateInput) (shown Revealed, err error) {
	e, err := s.Endpoints.Get(ctx, who, in.Ref)
	if err != nil {
		return shown, err
	}
	now := db.Now(s.Clock)
	w := &Stored{ID: id.New("wh", now), OwnerID: who.OwnerID(), EndpointID: e.ID, Targets: []routing.Target{targetOf(e)}, createdAt: now}
	if err := s.apply(in.Settings, w); err != nil {
		return shown, err
	}
	if err := w.mayChange(who); err != nil {
		return shown, err
	}
	insert := func(tx *db.Tx) error {
		if e, err = s.Endpoints.Lock(ctx, tx, e.ID); err != nil {
			return err
		}
		if w.Queue, err = e.Queue("target_queue", in.TargetQueue); err != nil {
			return err
		}
		others, err := w.otherNames(ctx, tx)
		if err != nil {
			return err
		}
		if w.Name, err = endpoint.FreeName(in.Name, w.Source.Name, others); err != nil {
			return err
		}
		if shown, err = s.setSecret(tx, w, in.SigningSecret); err != nil {
			return err
		}
		if used := len(others); used >= s.PerEndpoint {
			return fault.New(fault.CeilingExceeded, "this endpoint has %d webhooks; delete one, or have the operator raise SWITCHBOARD_MAX_WEBHOOKS", used)
		}
		tx.Exec(`INSERT INTO webhooks (id, endpoint_id, version, source, queue, trusted_actors, filter, rules, secret, created_at, forge, name, options)
			VALUES ($1, $2, 1, $3, $4, $5, $6, '{}', $7, $8, $9, $10, $11)`,
			w.ID, e.ID, w.Source.Name, w.Queue, db.JSON(&w.Actors), db.JSON(&w.Filter), w.secrets.Current, now, db.JSON(&w.Forge), w.Name, db.JSON(&w.options))
		w.storeExpectation(tx, now)
		return nil
	}
	if w.Forge.IsZero() {
		err = s.DB.Tx(ctx, insert)
		return shown, err
	}
	// The owner's lock keeps the connection from being deleted.
	err = owner.Locked(ctx, s.DB, w.OwnerID, func(tx *db.Tx) error {
		if err := s.Forges.Adding(ctx, tx, w); err != nil {
			return err
		}
		return insert(tx)
	})
	if err != nil {
		return Revealed{}, err
	}
	return shown, s.Forges.Make(ctx, w)
}

// otherNames returns those of the endpoint's other webhooks.
func (w *Stored) otherNames(ctx context.Context, tx *db.Tx) ([]string, error) {
	return db.Values[string](ctx, tx, `SELECT name FROM webhooks WHERE endpoint_id = $1 AND id <> $2`, w.EndpointID, w.ID)
}

// List is all of an endpoint's webhooks.
type List struct {
	Webhooks []Webhook `json:"webhooks"`
	FedBy    []Feeder  `json:"fed_by,omitempty" doc:"For its owner: other endpoints' webhooks that also make todos on it."`
}

// Feeder is a webhook of another endpoint.
type Feeder struct {
	WebhookID  string `json:"webhook_id"`
	Name       string `json:"name"`
	SourceType string `json:"source_type"`
	Endpoint   string `json:"endpoint" doc:"The slug of the endpoint that it is on."`
}

// List returns an endpoint's webhooks, oldest first.
func (s *Webhooks) List(ctx context.Context, who access.Caller, ref endpoint.Ref) (List, error) {
	e, err := s.Endpoints.Get(ctx, who, ref)
	if err != nil {
		return List{}, err
	}
	found, err := load(ctx, s.DB, `WHERE `+feeding+` ORDER BY w.id || ''`, e.ID)
	list := List{Webhooks: []Webhook{}}
	for _, w := range found {
		if w.EndpointID == e.ID {
			list.Webhooks = append(list.Webhooks, s.view(&w))
		} else if who.IsOwner() {
			list.FedBy = append(list.FedBy, Feeder{w.ID, w.Name, w.Source.Name, w.Slug()})
		}
	}
	return list, err
}

// Ref picks a webhook.
type Ref struct {
	WebhookID string `json:"webhook_id" doc:"The webhook's id."`
}

// Get returns one webhook.
func (s *Webhooks) Get(ctx context.Context, who access.Caller, in Ref) (Webhook, error) {
	w, err := s.Find(ctx, who, in.WebhookID)
	if err == nil && !w.Forge.IsZero() {
		w.forgeProblem = s.Forges.Problem(ctx, w.ID)
	}
	return s.shown(w, err)
}

func (s *Webhooks) shown(w *Stored, err error) (Webhook, error) {
	if err != nil {
		return Webhook{}, err
	}
	return s.view(w), nil
}

// ChangeInput is new settings for a webhook. What is left out stays as it is,
// and an empty list clears one.
type ChangeInput struct {
	Ref
	Name        string `json:"name,omitempty" doc:"A new name. Its URL stays."`
	TargetQueue string `json:"target_queue,omitempty" doc:"A queue of the webhook's own endpoint."`
	source.Filter
	Options
	Targets []string `json:"targets,omitzero" maxItems:"16" doc:"Your other endpoints that it makes todos on. Each gets one for every delivery to a queue that it drains, unless a rule says otherwise."`
}

// Change takes effect with the next delivery.
func (s *Webhooks) Change(ctx context.Context, who access.Caller, in ChangeInput) (Webhook, error) {
	others, err := s.pickTargets(ctx, who, in.Targets)
	if err != nil {
		return Webhook{}, err
	}
	if in.Signature != nil || in.Extract != nil {
		seen, err := s.Find(ctx, who, in.WebhookID)
		if err == nil {
			_, err = s.ProposeOptions(seen, in.Options)
		}
		if err != nil {
			return Webhook{}, err
		}
	}
	return s.shown(s.edit(ctx, who, in.Ref, func(tx *db.Tx, w *Stored) (err error) {
		if err := w.setOptions(in.Options); err != nil {
			return err
		}
		if in.ExpectEvery != nil {
			w.storeExpectation(tx, db.Now(s.Clock))
		}
		if in.Name != "" {
			others, err := w.otherNames(ctx, tx)
			if err != nil {
				return err
			}
			if w.Name, err = endpoint.FreeName(in.Name, "", others); err != nil {
				return err
			}
			tx.Exec(`UPDATE webhooks SET name = $2 WHERE id = $1`, w.ID, w.Name)
		}
		own := endpoint.Endpoint{Queues: w.Targets[0].Queues}
		if w.Queue, err = own.Queue("target_queue", cmp.Or(in.TargetQueue, w.Queue)); err != nil {
			return err
		}
		if in.Events != nil {
			w.Filter.Events = in.Events
		}
		if in.IgnoreActors != nil {
			w.Filter.IgnoreActors = in.IgnoreActors
		}
		w.Filter, err = w.Source.CheckFilter(w.Filter)
		if err != nil || in.Targets == nil {
			return err
		}
		return setTargets(tx, w, others)
	}))
}

// TrustInput replaces whom a webhook trusts.
type TrustInput struct {
	Ref
	TrustedActors source.TrustedActors `json:"trusted_actors" doc:"Replaces the list. It releases nothing from quarantine."`
}

// SetTrustedActors takes effect with the next delivery. It releases nothing.
func (s *Webhooks) SetTrustedActors(ctx context.Context, who access.Caller, in TrustInput) (Webhook, error) {
	return s.shown(s.edit(ctx, who, in.Ref, func(_ *db.Tx, w *Stored) (err error) {
		w.Actors, err = w.Source.CheckActors(&in.TrustedActors)
		return err
	}))
}

// Trust adds actors to those that w trusts, as part of tx.
func (s *Webhooks) Trust(ctx context.Context, tx *db.Tx, w *Stored, names []string) error {
	_, err := s.editIn(ctx, tx, w, func(_ *db.Tx, w *Stored) (err error) {
		w.Actors, err = w.Source.WithTrusted(w.Actors, names)
		return err
	})
	return err
}

const deleteWebhook = `DELETE FROM webhooks WHERE id = $1`

// Deleted is the result of Delete.
type Deleted struct {
	Deleted      bool   `json:"deleted"`
	ForgeProblem string `json:"forge_problem,omitempty" doc:"Why its hook is still at the forge. The server keeps trying."`
}

// Delete closes the URL at once. Its events and todos stay.
func (s *Webhooks) Delete(ctx context.Context, who access.Caller, in Ref) (Deleted, error) {
	w, err := s.Find(ctx, who, in.WebhookID)
	if err != nil {
		return Deleted{}, err
	}
	if err := w.mayChange(who); err != nil {
		return Deleted{}, err
	}
	err = s.DB.Tx(ctx, func(tx *db.Tx) error {
		tx.Exec(deleteWebhook, w.ID)
		s.Forges.Deleting(tx, w.ID)
		return nil
	})
	if err != nil || w.Forge.IsZero() {
		return Deleted{Deleted: true}, err
	}
	return Deleted{true, s.Forges.Sync(ctx, w.ID)}, nil
}
