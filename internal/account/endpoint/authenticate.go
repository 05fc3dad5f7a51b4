package endpoint

import (
	"cmp"
	"context"
	"crypto/subtle"
	"slices"
	"strings"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/secret"
)

// Grant implements access.Agent.
func (e *Endpoint) Grant() access.Grant {
	return access.Grant{OwnerID: e.OwnerID, EndpointID: e.ID, Queues: e.Queues, Verbs: e.Verbs}
}

// Of returns an agent's endpoint as it was when the agent was authenticated,
// which saves each call a read. For any other caller it is the zero Endpoint.
func Of(who access.Caller) Endpoint {
	if e, ok := who.Agent().(*Endpoint); ok {
		return *e
	}
	return Endpoint{}
}

// Authenticate returns the agent that holds the token for the slug. It reads
// the database each time, so a change of grants takes effect at once.
func (s *Endpoints) Authenticate(ctx context.Context, slug, token string) (access.Caller, error) {
	return s.authenticate(ctx, strings.ToLower(slug), secret.Hash(token))
}

// Admit returns the agent of an endpoint, for a caller that has shown its right
// in another way. Unless the endpoint is live, it returns db.ErrNoRows.
func (s *Endpoints) Admit(ctx context.Context, endpointID string) (access.Caller, error) {
	e, err := s.one(ctx, s.DB, `WHERE id = $1`, endpointID)
	if err != nil || s.checkLive(e) != nil {
		return access.Caller{}, cmp.Or(err, db.ErrNoRows)
	}
	return access.AsAgent(&e), nil
}

// Refresh authenticates a caller again, for a call that has waited.
func (s *Endpoints) Refresh(ctx context.Context, who access.Caller) (access.Caller, error) {
	if err := who.Recheck(ctx); err != nil || who.IsOwner() {
		return who, err
	}
	fresh, err := s.authenticate(ctx, Of(who).Slug, Of(who).tokenHash)
	if fault.Is(err, fault.Unauthorized) { // not a code that a tool may answer
		err = fault.New(fault.Forbidden, "this endpoint's token was rotated or revoked during the call; ask its owner for a new one")
	}
	return fresh.Through(who.OAuthGrant()).While(who.Recheck), err
}

// StillAdmits reports whether the endpoint has the token that it had when its agent was authenticated.
func (e *Endpoint) StillAdmits(who access.Caller) bool {
	return subtle.ConstantTimeCompare(e.tokenHash, Of(who).tokenHash) == 1
}

func (s *Endpoints) authenticate(ctx context.Context, slug string, hash []byte) (access.Caller, error) {
	asked := lookup{slug: slug}
	if err := s.lookups.Do(ctx, struct{}{}, &asked, s.lookUp); err != nil {
		return access.Caller{}, err
	}
	e := asked.found
	if subtle.ConstantTimeCompare(e.tokenHash, hash) != 1 || s.checkLive(e) != nil {
		return access.Caller{}, fault.New(fault.Unauthorized,
			"send this endpoint's token as \"Authorization: Bearer sbe_…\"; it may have been rotated or revoked")
	}
	return access.AsAgent(&e), nil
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
	found, err := s.all(ctx, s.DB, `WHERE slug = ANY($1)`, slugs)
	for _, l := range asked {
		if i := slices.IndexFunc(found, func(e Endpoint) bool { return e.Slug == l.slug }); i >= 0 {
			l.found = found[i]
		}
	}
	return err
}
