// Package webhook keeps the inbound URLs on endpoints: who may send to each,
// with what proof, and into which queue.
package webhook

import (
	"context"
	"errors"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/switchboard/switchboard/internal/db"
	"github.com/switchboard/switchboard/internal/endpoint"
	"github.com/switchboard/switchboard/internal/event"
	"github.com/switchboard/switchboard/internal/fault"
	"github.com/switchboard/switchboard/internal/secret"
	"github.com/switchboard/switchboard/internal/source"
)

// Path is where ingest URLs begin. The webhook's id follows and then, for a
// sender that does not sign, its token.
const Path = "/in/"

// Webhook is an inbound URL.
type Webhook struct {
	ID            string                `json:"id"`
	WebhookID     string                `json:"webhook_id" doc:"The same as id."`
	SourceType    string                `json:"source_type"`
	TargetQueue   string                `json:"target_queue"`
	TrustMode     event.Trust           `json:"trust_mode" enum:"signed,token"`
	IngestURL     string                `json:"ingest_url,omitempty" doc:"With trust_mode token the URL is the secret, and is shown only at creation and rotation."`
	TrustedActors *source.TrustedActors `json:"trusted_actors,omitempty"`
	CreatedAt     time.Time             `json:"created_at"`
	RotatedAt     time.Time             `json:"rotated_at,omitzero"`
}

// Stored is a webhook as the database has it.
type Stored struct {
	ID, OwnerID, EndpointID string
	// Slug is the endpoint's.
	Slug string
	// Version rises with every change.
	Version int
	Queue   string
	Source  *source.Source
	Actors  *source.TrustedActors

	sourceName           string
	secrets              secret.Ring
	createdAt, rotatedAt time.Time
}

const selectWebhooks = `SELECT w.id, e.owner_id, w.endpoint_id, e.slug, w.version, w.queue, w.source, w.trusted_actors,
	w.secret, w.prev_secret, w.prev_secret_until, w.created_at, w.rotated_at
	FROM webhooks w JOIN endpoints e ON e.id = w.endpoint_id `

func (w *Stored) fields() []any {
	return []any{&w.ID, &w.OwnerID, &w.EndpointID, &w.Slug, &w.Version, &w.Queue, &w.sourceName, db.JSON(&w.Actors),
		&w.secrets.Current, &w.secrets.Previous, &w.secrets.PreviousUntil, &w.createdAt, &w.rotatedAt}
}

// Trust is the ground on which the webhook's deliveries are believed.
func (w *Stored) Trust() event.Trust {
	if w.Source.Signed() {
		return event.Signed
	}
	return event.ByToken
}

// Webhooks is the webhooks of one instance.
type Webhooks struct {
	db          *db.DB
	clock       clockwork.Clock
	box         *secret.Box
	endpoints   *endpoint.Endpoints
	history     *event.History
	baseURL     string
	perEndpoint int
}

// New returns the webhooks stored in d. An endpoint may have perEndpoint of them.
func New(d *db.DB, clock clockwork.Clock, box *secret.Box, endpoints *endpoint.Endpoints, history *event.History, baseURL string, perEndpoint int) *Webhooks {
	s := &Webhooks{d, clock, box, endpoints, history, baseURL, perEndpoint}
	endpoints.Attach(s)
	return s
}

// Load returns a webhook for a delivery to it, whoever owns it.
func (s *Webhooks) Load(ctx context.Context, webhookID string) (*Stored, error) {
	found, err := load(ctx, s.db, `WHERE w.id = $1`, webhookID)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, fault.Missing("webhook")
	}
	return &found[0], nil
}

// Find returns a webhook that the caller reaches.
func (s *Webhooks) Find(ctx context.Context, who endpoint.Caller, webhookID string) (*Stored, error) {
	w, err := s.Load(ctx, webhookID)
	if err == nil && !who.Reaches(w.OwnerID, w.EndpointID) {
		return nil, fault.Missing("webhook")
	}
	return w, err
}

func load(ctx context.Context, q db.Querier, where string, arg string) ([]Stored, error) {
	found, err := db.All(ctx, q, (*Stored).fields, selectWebhooks+where, arg)
	if err != nil {
		return nil, err
	}
	for i := range found {
		var known bool
		if found[i].Source, known = source.Lookup(found[i].sourceName); !known {
			return nil, errors.New("this release does not know the source " + found[i].sourceName)
		}
	}
	return found, nil
}

func (s *Webhooks) view(w *Stored) Webhook {
	view := Webhook{
		ID: w.ID, WebhookID: w.ID, SourceType: w.Source.Name, TargetQueue: w.Queue, TrustMode: w.Trust(),
		TrustedActors: w.Actors, CreatedAt: w.createdAt, RotatedAt: w.rotatedAt,
	}
	if w.Source.Signed() {
		view.IngestURL = s.baseURL + Path + w.ID
	}
	return view
}

// UsesQueue implements endpoint.Dependent.
func (s *Webhooks) UsesQueue(ctx context.Context, tx *db.Tx, endpointID, queue string) (string, error) {
	webhookID, err := db.Value[string](ctx, tx, `SELECT id FROM webhooks WHERE endpoint_id = $1 AND queue = $2 LIMIT 1`, endpointID, queue)
	if err != nil {
		return "", db.Or(err, nil)
	}
	return "the webhook " + webhookID + "; delete it first", nil
}

// Revoked implements endpoint.Dependent.
func (s *Webhooks) Revoked(tx *db.Tx, endpointID string) {
	tx.Exec(`DELETE FROM webhooks WHERE endpoint_id = $1`, endpointID)
}
