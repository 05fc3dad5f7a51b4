// Package endpoint keeps each agent's access: its URL, its token, and the
// queues and verbs that it was granted. It also says who may reach what.
package endpoint

import (
	"cmp"
	"context"
	"crypto/subtle"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/switchboard/switchboard/internal/account/owner"
	"github.com/switchboard/switchboard/internal/platform/batch"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/page"
	"github.com/switchboard/switchboard/internal/platform/secret"
)

// Endpoint is one agent's access.
type Endpoint struct {
	ID               string   `json:"id"`
	Slug             string   `json:"slug"`
	Name             string   `json:"name"`
	MCPURL           string   `json:"mcp_url"`
	Queues           []string `json:"queues"`
	Verbs            []string `json:"verbs"`
	MaxAttempts      int      `json:"max_attempts"`
	MaxClaimsPerHour int      `json:"max_claims_per_hour,omitempty"`
	Shift            string   `json:"shift,omitempty"`
	Standing
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	RevokedAt time.Time `json:"revoked_at,omitzero"`

	OwnerID   string `json:"-"`
	tokenHash []byte
	override  override
}

const selectEndpoints = `SELECT id, slug, name, queues, verbs, max_attempts, max_claims_per_hour, shift, created_at, expires_at, revoked_at,
	owner_id, token_hash, override, override_by_owner, override_at, override_until, ` + StandingColumns + ` FROM endpoints e `

func (e *Endpoint) fields() []any {
	o := &e.override
	return append([]any{&e.ID, &e.Slug, &e.Name, db.JSON(&e.Queues), db.JSON(&e.Verbs), &e.MaxAttempts, &e.MaxClaimsPerHour, &e.Shift,
		&e.CreatedAt, &e.ExpiresAt, &e.RevokedAt, &e.OwnerID, &e.tokenHash, &o.state, &o.byOwner, &o.at, &o.until}, e.Fields()...)
}

// Caller is who asks for an operation: an owner, or an agent on one of that
// owner's endpoints.
type Caller struct {
	OwnerID string
	// Agent is nil for the owner.
	Agent *Endpoint
	// Team is set if a person acts for the owner, which is that team.
	Team *owner.Team
	// Recheck, if set, fails once the API key or access token that was shown, or the role behind it, has ended.
	Recheck func(context.Context) error
}

// Reaches reports whether the caller may see what belongs to an endpoint. If
// not, the answer is the same as for an unknown id.
func (c Caller) Reaches(ownerID, endpointID string) bool {
	return ownerID == c.OwnerID && (c.Agent == nil || c.Agent.ID == endpointID)
}

// Manages reports whether a person may see the owner's hooks and sinks, as a team's member may not.
func (c Caller) Manages() bool { return c.Team == nil || c.Team.Role.Covers(owner.AsAdmin) }

// Ref picks one of an owner's endpoints. An agent always gets its own.
type Ref struct {
	Endpoint string `json:"endpoint,omitempty" doc:"The endpoint's slug, or its name if no other live one shares it."`
}

// Dependent is a part that keeps things on endpoints.
type Dependent interface {
	// UsesQueue names something on the endpoint that needs the queue, or returns "".
	UsesQueue(ctx context.Context, tx *db.Tx, endpointID, queue string) (string, error)
	// Revoked removes what cannot outlive the endpoint.
	Revoked(tx *db.Tx, endpointID string)
}

// Endpoints is the endpoints of one instance.
type Endpoints struct {
	db         *db.DB
	clock      clockwork.Clock
	baseURL    string
	perOwner   int
	dependents []Dependent
	onChange   []func(context.Context, *db.Tx, *Endpoint) error
	onReturn   []func(*db.Tx, Return)
	onTokenEnd []func(*db.Tx, string)
	lookups    batch.Lines[struct{}, *lookup]
}

// New returns the endpoints stored in d. An owner may have perOwner live ones.
func New(d *db.DB, clock clockwork.Clock, baseURL string, perOwner int) *Endpoints {
	return &Endpoints{db: d, clock: clock, baseURL: baseURL, perOwner: perOwner}
}

// Attach has d consulted on changes. Call it before any operation runs.
func (s *Endpoints) Attach(d Dependent) { s.dependents = append(s.dependents, d) }

// Authenticate returns the agent that holds the token for the slug. It reads
// the database each time, so a change of grants takes effect at once.
func (s *Endpoints) Authenticate(ctx context.Context, slug, token string) (Caller, error) {
	return s.authenticate(ctx, strings.ToLower(slug), secret.Hash(token))
}

// Admit returns the agent of an endpoint, for a caller that has shown its right
// in another way. Unless the endpoint is live, it returns db.ErrNoRows.
func (s *Endpoints) Admit(ctx context.Context, endpointID string) (Caller, error) {
	e, err := s.one(ctx, s.db, `WHERE id = $1`, endpointID)
	if err != nil || s.checkLive(e) != nil {
		return Caller{}, cmp.Or(err, db.ErrNoRows)
	}
	return Caller{OwnerID: e.OwnerID, Agent: &e}, nil
}

// Refresh authenticates a caller again, for a call that has waited.
func (s *Endpoints) Refresh(ctx context.Context, who Caller) (Caller, error) {
	if who.Recheck != nil {
		if err := who.Recheck(ctx); err != nil {
			return who, err
		}
	}
	if who.Agent == nil {
		return who, nil
	}
	fresh, err := s.authenticate(ctx, who.Agent.Slug, who.Agent.tokenHash)
	fresh.Recheck = who.Recheck
	if fault.Is(err, fault.Unauthorized) { // not a code that a tool may answer
		err = fault.New(fault.Forbidden, "this endpoint's token was rotated or revoked during the call; ask its owner for a new one")
	}
	return fresh, err
}

func (s *Endpoints) authenticate(ctx context.Context, slug string, hash []byte) (Caller, error) {
	asked := lookup{slug: slug}
	if err := s.lookups.Do(ctx, struct{}{}, &asked, s.lookUp); err != nil {
		return Caller{}, err
	}
	e := asked.found
	if subtle.ConstantTimeCompare(e.tokenHash, hash) != 1 || s.checkLive(e) != nil {
		return Caller{}, fault.New(fault.Unauthorized,
			"send this endpoint's token as \"Authorization: Bearer sbe_…\"; it may have been rotated or revoked")
	}
	return Caller{OwnerID: e.OwnerID, Agent: &e}, nil
}

// lookup asks for an endpoint by its slug. found stays zero if there is none.
type lookup struct {
	slug  string
	found Endpoint
}

func (s *Endpoints) lookUp(ctx context.Context, asked []*lookup) error {
	slugs := make([]string, len(asked))
	for i, l := range asked {
		slugs[i] = l.slug
	}
	found, err := s.all(ctx, s.db, `WHERE slug = ANY($1)`, slugs)
	for _, l := range asked {
		if i := slices.IndexFunc(found, func(e Endpoint) bool { return e.Slug == l.slug }); i >= 0 {
			l.found = found[i]
		}
	}
	return err
}

// Get returns the endpoint that ref picks, even if it is revoked.
func (s *Endpoints) Get(ctx context.Context, who Caller, ref Ref) (Endpoint, error) {
	if who.Agent != nil {
		return *who.Agent, nil
	}
	key := strings.ToLower(ref.Endpoint)
	// A slug has no underscore. With both in one query, or the owner, PostgreSQL reads all the owner's endpoints.
	where := `WHERE slug = $1`
	if strings.Contains(key, "_") {
		where = `WHERE id = $1`
	}
	e, err := s.one(ctx, s.db, where, key)
	if err == nil && e.OwnerID != who.OwnerID {
		e, err = Endpoint{}, db.ErrNoRows
	}
	if !errors.Is(err, db.ErrNoRows) {
		return e, err
	}
	named, err := s.all(ctx, s.db, `WHERE owner_id = $1 AND revoked_at IS NULL AND lower(name) = lower($2) LIMIT 2`,
		who.OwnerID, ref.Endpoint)
	switch {
	case err != nil:
		return e, err
	case len(named) == 0:
		return e, fault.Missing("endpoint")
	case len(named) > 1:
		return e, fault.Invalid("endpoint", "more than one has this name; use a slug, such as %s or %s", named[0].Slug, named[1].Slug)
	}
	return named[0], nil
}

// Load returns endpoints by their ids, whoever owns them.
func (s *Endpoints) Load(ctx context.Context, ids []string) ([]Endpoint, error) {
	return s.all(ctx, s.db, `WHERE id = ANY($1)`, ids)
}

// Owned returns an owner's live endpoints, oldest first.
func (s *Endpoints) Owned(ctx context.Context, ownerID string) ([]Endpoint, error) {
	return s.all(ctx, s.db, `WHERE owner_id = $1 AND revoked_at IS NULL ORDER BY id`, ownerID)
}

// Live is Get for an endpoint that must not be revoked.
func (s *Endpoints) Live(ctx context.Context, who Caller, ref Ref) (Endpoint, error) {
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

// Hold is a Lock that others may share: it only keeps the endpoint as it is.
func (s *Endpoints) Hold(ctx context.Context, tx *db.Tx, endpointID string) (Endpoint, error) {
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
	if !e.RevokedAt.IsZero() || !e.ExpiresAt.IsZero() && !s.clock.Now().Before(e.ExpiresAt) {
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
func (s *Endpoints) List(ctx context.Context, who Caller, in ListInput) (List, error) {
	before, _, err := in.Before()
	if err != nil {
		return List{}, err
	}
	found, err := s.all(ctx, s.db, `WHERE owner_id = $1 AND id < $2 AND ($3 OR revoked_at IS NULL) ORDER BY id DESC LIMIT $4`,
		who.OwnerID, before, in.Revoked, in.Fetch())
	found, next := page.Merge(in.Request, found, func(e Endpoint) string { return e.ID })
	return List{found, next}, err
}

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

func (s *Endpoints) mcpURL(slug string) string { return s.baseURL + "/mcp/" + slug }
