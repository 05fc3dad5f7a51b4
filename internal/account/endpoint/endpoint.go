// Package endpoint keeps each agent's access: its URL, its token, and the
// queues and verbs that it was granted.
package endpoint

import (
	"context"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/switchboard/switchboard/internal/platform/batch"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/money"
	"github.com/switchboard/switchboard/internal/wire"
)

// Endpoint is one agent's access.
type Endpoint struct {
	ID                      string    `json:"id"`
	Slug                    string    `json:"slug"`
	Name                    string    `json:"name"`
	MCPURL                  string    `json:"mcp_url"`
	Queues                  []string  `json:"queues"`
	Verbs                   []string  `json:"verbs"`
	MaxAttempts             int       `json:"max_attempts"`
	MaxClaimsPerHour        int       `json:"max_claims_per_hour,omitempty"`
	MaxSubjectClaimsPerHour int       `json:"max_subject_claims_per_hour"`
	MaxCostPerDay           money.USD `json:"max_cost_per_day,omitempty"`
	Shift                   string    `json:"shift,omitempty"`
	Availability
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	RevokedAt time.Time `json:"revoked_at,omitzero"`

	OwnerID   string `json:"-"`
	tokenHash []byte
	override  override
}

const selectEndpoints = `SELECT id, slug, name, queues, verbs, max_attempts, max_claims_per_hour, max_subject_claims_per_hour, shift, created_at, expires_at, revoked_at,
	max_cost_per_day, owner_id, token_hash, override, override_by_owner, override_at, override_until, ` + AvailabilityColumns + ` FROM endpoints e `

func (e *Endpoint) fields() []any {
	o := &e.override
	return append([]any{&e.ID, &e.Slug, &e.Name, db.JSON(&e.Queues), db.JSON(&e.Verbs), &e.MaxAttempts, &e.MaxClaimsPerHour, &e.MaxSubjectClaimsPerHour, &e.Shift,
		&e.CreatedAt, &e.ExpiresAt, &e.RevokedAt, (*int)(&e.MaxCostPerDay), &e.OwnerID, &e.tokenHash, &o.state, &o.byOwner, &o.at, &o.until}, e.Fields()...)
}

// TokenHash changes with the endpoint's token.
func (e *Endpoint) TokenHash() []byte { return e.tokenHash }

// Ref picks one of an owner's endpoints.
type Ref = wire.EndpointRef

// Config is what Endpoints is made of.
type Config struct {
	DB      *db.DB
	Clock   clockwork.Clock
	BaseURL string
	// PerOwner is how many live endpoints an owner may have.
	PerOwner   int
	Dependents Dependents
}

// Dependents is what the parts that keep things on an endpoint do when it
// changes. Each function runs in the transaction that changes it.
type Dependents struct {
	// UsesQueue names something on the endpoint that needs the queue, or returns "".
	UsesQueue []func(ctx context.Context, tx *db.Tx, endpointID, queue string) (string, error)
	// Changed follows a change of grants, and may change the endpoint further.
	Changed []func(ctx context.Context, tx *db.Tx, e *Endpoint, now time.Time) error
	// Returned follows the end of a pause, a cap or a time out.
	Returned []func(*db.Tx, Return)
	// TokenEnded follows a rotation of its token, and its revocation.
	TokenEnded func(ctx context.Context, tx *db.Tx, endpointID string) error
	// Revoked removes what cannot outlive the endpoint.
	Revoked []func(tx *db.Tx, endpointID string)
}

// Endpoints is the endpoints of one instance.
type Endpoints struct {
	Config
	lookups batch.Lines[struct{}, *lookup]
}

// New returns the endpoints stored in c.DB.
func New(c Config) *Endpoints { return &Endpoints{Config: c} }

func (s *Endpoints) one(ctx context.Context, q db.Querier, where string, args ...any) (Endpoint, error) {
	e, err := db.One(ctx, q, (*Endpoint).fields, selectEndpoints+where, args...)
	e.MCPURL = s.mcpURL(e.Slug)
	return e, err
}

func (s *Endpoints) all(ctx context.Context, q db.Querier, where string, args ...any) ([]Endpoint, error) {
	found, err := db.All(ctx, q, (*Endpoint).fields, selectEndpoints+where, args...)
	for i := range found {
		found[i].MCPURL = s.mcpURL(found[i].Slug)
	}
	return found, err
}

func (s *Endpoints) mcpURL(slug string) string { return s.BaseURL + "/mcp/" + slug }
