package endpoint

import (
	"context"
	"errors"
	"strings"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/page"
)

// Get returns the endpoint that ref picks, even if it is revoked.
func (s *Endpoints) Get(ctx context.Context, who access.Caller, ref Ref) (Endpoint, error) {
	if who.Agent() != nil {
		return Of(who), nil
	}
	return s.OfOwner(ctx, who.OwnerID(), ref)
}

// OfOwner is Get among all of an owner's endpoints, for a setting that is the owner's whoever changes it.
func (s *Endpoints) OfOwner(ctx context.Context, ownerID string, ref Ref) (Endpoint, error) {
	key := strings.ToLower(ref.Endpoint)
	// A slug has no underscore. With both in one query, or the owner, PostgreSQL reads all the owner's endpoints.
	where := `WHERE slug = $1`
	if strings.Contains(key, "_") {
		where = `WHERE id = $1`
	}
	e, err := s.one(ctx, s.DB, where, key)
	if err == nil && e.OwnerID != ownerID {
		e, err = Endpoint{}, db.ErrNoRows
	}
	if !errors.Is(err, db.ErrNoRows) {
		return e, err
	}
	e, err = s.one(ctx, s.DB, `WHERE owner_id = $1 AND revoked_at IS NULL AND lower(name) = lower($2) LIMIT 1`, ownerID, ref.Endpoint)
	return e, db.Or(err, fault.Missing("endpoint"))
}

// Load returns endpoints by their ids, whoever owns them.
func (s *Endpoints) Load(ctx context.Context, ids []string) ([]Endpoint, error) {
	return s.all(ctx, s.DB, `WHERE id = ANY($1)`, ids)
}

// Owned returns an owner's live endpoints, oldest first.
func (s *Endpoints) Owned(ctx context.Context, ownerID string) ([]Endpoint, error) {
	return s.all(ctx, s.DB, `WHERE owner_id = $1 AND revoked_at IS NULL ORDER BY id`, ownerID)
}

// Outlines is Owned with only their names, queues, limits, ages and availability, for a page that may read a thousand each second.
func (s *Endpoints) Outlines(ctx context.Context, ownerID string) ([]Endpoint, error) {
	return db.All(ctx, s.DB, func(e *Endpoint) []any {
		return append([]any{&e.ID, &e.Slug, &e.Name, db.JSON(&e.Queues), &e.MaxClaimsPerHour, (*int)(&e.MaxCostPerDay), &e.CreatedAt}, e.Fields()...)
	}, `SELECT id, slug, name, queues, max_claims_per_hour, max_cost_per_day, created_at, `+AvailabilityColumns+`
		FROM endpoints e WHERE owner_id = $1 AND revoked_at IS NULL ORDER BY id`, ownerID)
}

// Live is Get for an endpoint that must not be revoked.
func (s *Endpoints) Live(ctx context.Context, who access.Caller, ref Ref) (Endpoint, error) {
	e, err := s.Get(ctx, who, ref)
	if err != nil {
		return e, err
	}
	return e, s.checkLive(e)
}

// Lock returns a live endpoint, and keeps everyone else from changing it or
// adding to it until tx ends.
func (s *Endpoints) Lock(ctx context.Context, tx *db.Tx, endpointID string) (Endpoint, error) {
	return s.locked(ctx, tx, endpointID, `WHERE id = $1 FOR NO KEY UPDATE`)
}

// LockShared is a Lock that others may share: it only keeps the endpoint as it is.
func (s *Endpoints) LockShared(ctx context.Context, tx *db.Tx, endpointID string) (Endpoint, error) {
	return s.locked(ctx, tx, endpointID, `WHERE id = $1 FOR SHARE`)
}

func (s *Endpoints) locked(ctx context.Context, tx *db.Tx, endpointID, where string) (Endpoint, error) {
	e, err := s.one(ctx, tx, where, endpointID)
	if err != nil {
		return e, db.Or(err, fault.Missing("endpoint"))
	}
	return e, s.checkLive(e)
}

func (s *Endpoints) checkLive(e Endpoint) error {
	if !e.RevokedAt.IsZero() || !e.ExpiresAt.IsZero() && !s.Clock.Now().Before(e.ExpiresAt) {
		return fault.New(fault.Conflict, "the endpoint %s is revoked; use another, or vend a new one", e.Slug)
	}
	return nil
}

// ListInput picks a page of endpoints.
type ListInput struct {
	Revoked bool `json:"revoked,omitempty" doc:"Include revoked endpoints."`
	page.Request
}

// List is a page of endpoints.
type List struct {
	Endpoints []Endpoint `json:"endpoints"`
	page.Next
}

// List returns the owner's endpoints, newest first.
func (s *Endpoints) List(ctx context.Context, who access.Caller, in ListInput) (List, error) {
	before, _, err := in.Before()
	if err != nil {
		return List{}, err
	}
	found, err := s.all(ctx, s.DB, `WHERE owner_id = $1 AND id < $2 AND ($3 OR revoked_at IS NULL) ORDER BY id DESC LIMIT $4`,
		who.OwnerID(), before, in.Revoked, in.Fetch())
	found, next := page.Merge(in.Request, found, func(e Endpoint) string { return e.ID })
	return List{found, next}, err
}

// IDs returns all of an owner's endpoints, revoked ones too. A query on their
// history should take these with ANY: given a join, PostgreSQL may plan to read
// everybody's history while that is short, and keep the plan.
func IDs(ctx context.Context, q db.Querier, ownerID string) ([]string, error) {
	return db.Values[string](ctx, q, `SELECT id FROM endpoints WHERE owner_id = $1`, ownerID)
}
