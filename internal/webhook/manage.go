package webhook

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/db"
	"github.com/switchboard/switchboard/internal/endpoint"
	"github.com/switchboard/switchboard/internal/event"
	"github.com/switchboard/switchboard/internal/fault"
	"github.com/switchboard/switchboard/internal/id"
	"github.com/switchboard/switchboard/internal/secret"
	"github.com/switchboard/switchboard/internal/source"
)

// CreateInput describes a new webhook.
type CreateInput struct {
	endpoint.Ref
	SourceType    string                `json:"source_type" doc:"Who sends: github, standard (Standard Webhooks and Svix), or generic (anything else; the URL is the secret)."`
	TargetQueue   string                `json:"target_queue,omitempty" doc:"A granted queue. May be left out if there is only one."`
	SigningSecret string                `json:"signing_secret,omitempty" doc:"The sender's own secret. If left out, one is made."`
	TrustedActors *source.TrustedActors `json:"trusted_actors,omitempty" doc:"Required for github. Deliveries from anyone else are held in quarantine."`
}

// Create adds a webhook to an endpoint.
func (s *Webhooks) Create(ctx context.Context, who endpoint.Caller, in CreateInput) (shown Revealed, err error) {
	e, err := s.endpoints.Get(ctx, who, in.Ref)
	if err != nil {
		return shown, err
	}
	now := db.Now(s.clock)
	w := &Stored{ID: id.New("wh", now), createdAt: now}
	var known bool
	if w.Source, known = source.Lookup(strings.ToLower(in.SourceType)); !known {
		return shown, fault.Invalid("source_type", "must be one of: %s", strings.Join(source.Names(), ", "))
	}
	if w.Actors, err = w.Source.CheckActors(in.TrustedActors); err != nil {
		return shown, err
	}
	err = s.db.Tx(ctx, func(tx *db.Tx) error {
		if e, err = s.endpoints.Lock(ctx, tx, e.ID); err != nil {
			return err
		}
		if w.Queue, err = e.Queue("target_queue", in.TargetQueue); err != nil {
			return err
		}
		if w.secrets.Current, shown, err = s.newSecret(w, in.SigningSecret); err != nil {
			return err
		}
		used, err := db.Value[int](ctx, tx, `SELECT COUNT(*) FROM webhooks WHERE endpoint_id = $1`, e.ID)
		if err != nil {
			return err
		}
		if used >= s.perEndpoint {
			return fault.New(fault.CeilingExceeded, "this endpoint has %d webhooks; delete one, or have the operator raise SWITCHBOARD_MAX_WEBHOOKS", used)
		}
		tx.Exec(`INSERT INTO webhooks (id, endpoint_id, version, source, queue, trusted_actors, secret, created_at)
			VALUES ($1, $2, 1, $3, $4, $5, $6, $7)`, w.ID, e.ID, w.Source.Name, w.Queue, db.JSON(&w.Actors), w.secrets.Current, now)
		return nil
	})
	return shown, err
}

// List is all of an endpoint's webhooks.
type List struct {
	Webhooks []Webhook `json:"webhooks"`
}

// List returns an endpoint's webhooks, oldest first.
func (s *Webhooks) List(ctx context.Context, who endpoint.Caller, ref endpoint.Ref) (List, error) {
	e, err := s.endpoints.Get(ctx, who, ref)
	if err != nil {
		return List{}, err
	}
	found, err := load(ctx, s.db, `WHERE w.endpoint_id = $1 ORDER BY w.id`, e.ID)
	list := List{make([]Webhook, len(found))}
	for i := range found {
		list.Webhooks[i] = s.view(&found[i])
	}
	return list, err
}

// Ref picks a webhook.
type Ref struct {
	WebhookID string `json:"webhook_id"`
}

// RotateInput asks for a new secret.
type RotateInput struct {
	Ref
	SigningSecret string `json:"signing_secret,omitempty" doc:"The sender's own new secret. If left out, one is made."`
}

// Rotated is the result of Rotate.
type Rotated struct {
	Revealed
	PreviousSecretValidUntil time.Time `json:"previous_secret_valid_until,omitzero" doc:"Or until the next rotation."`
}

// Rotate replaces a webhook's secret. The old one stays good for a day, so
// that nothing is refused while the sender is being changed.
func (s *Webhooks) Rotate(ctx context.Context, who endpoint.Caller, in RotateInput) (Rotated, error) {
	w, err := s.Find(ctx, who, in.WebhookID)
	if err != nil {
		return Rotated{}, err
	}
	// A repeat of the call must not push out the secret that the sender still uses.
	if current, err := s.box.Open(w.ID, w.secrets.Current); err == nil && current == in.SigningSecret {
		return Rotated{Revealed{Webhook: s.view(w)}, w.secrets.PreviousUntil}, nil
	}
	w.rotatedAt = db.Now(s.clock)
	until := w.rotatedAt.Add(secret.Overlap)
	stored, shown, err := s.newSecret(w, in.SigningSecret)
	if err != nil {
		return Rotated{}, err
	}
	return Rotated{shown, until},
		s.change(ctx, `prev_secret = secret, secret = $2, prev_secret_until = $3, rotated_at = $4`, w.ID, stored, until, w.rotatedAt)
}

// TrustInput replaces whom a webhook trusts.
type TrustInput struct {
	Ref
	TrustedActors source.TrustedActors `json:"trusted_actors"`
}

// SetTrustedActors takes effect with the next delivery.
func (s *Webhooks) SetTrustedActors(ctx context.Context, who endpoint.Caller, in TrustInput) (Webhook, error) {
	w, err := s.Find(ctx, who, in.WebhookID)
	if err != nil {
		return Webhook{}, err
	}
	if w.Actors, err = w.Source.CheckActors(&in.TrustedActors); err != nil {
		return Webhook{}, err
	}
	return s.view(w), s.change(ctx, `trusted_actors = $2`, w.ID, db.JSON(&w.Actors))
}

func (s *Webhooks) change(ctx context.Context, set string, args ...any) error {
	changed, err := s.db.Exec(ctx, `UPDATE webhooks SET version = version + 1, `+set+` WHERE id = $1`, args...)
	if err == nil && changed == 0 {
		return fault.Missing("webhook")
	}
	return err
}

// Delete closes the URL at once. Its events and todos stay.
func (s *Webhooks) Delete(ctx context.Context, who endpoint.Caller, in Ref) error {
	w, err := s.Find(ctx, who, in.WebhookID)
	if err != nil {
		return err
	}
	_, err = s.db.Exec(ctx, `DELETE FROM webhooks WHERE id = $1`, w.ID)
	return err
}

// EventsInput picks a page of deliveries.
type EventsInput struct {
	endpoint.Ref
	event.Filter
}

// Events returns what a webhook, or all of an endpoint's, has taken.
func (s *Webhooks) Events(ctx context.Context, who endpoint.Caller, in EventsInput) (event.List, error) {
	var unknown error
	if in.WebhookID != "" {
		w, err := s.Find(ctx, who, in.WebhookID)
		switch {
		case err == nil:
			in.Endpoint = cmp.Or(in.Endpoint, w.EndpointID)
		case fault.Is(err, fault.NotFound):
			unknown = err // unless it was deleted, and its events are still here
		default:
			return event.List{}, err
		}
	}
	if who.Agent == nil && in.Endpoint == "" {
		return event.List{}, cmp.Or[error](unknown, fault.Invalid("endpoint", "name an endpoint or a webhook_id"))
	}
	e, err := s.endpoints.Get(ctx, who, in.Ref)
	if err != nil {
		return event.List{}, err
	}
	list, err := s.history.List(ctx, who, e.ID, in.Filter)
	if err == nil && len(list.Events) == 0 {
		err = unknown
	}
	return list, err
}
