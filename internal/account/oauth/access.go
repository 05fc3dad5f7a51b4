package oauth

import (
	"context"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/secret"
)

// usedEvery spares most calls a write.
const usedEvery = time.Minute

var (
	errBadToken = fault.New(fault.Unauthorized, "this access token has ended, or is for another URL; refresh it, or authorize again")
	// errEnded has a code that a tool may answer.
	errEnded = fault.New(fault.Forbidden, "the access token ended during the call; call again")
)

// IsAccessToken tells an access token from an endpoint's own, without a query.
func IsAccessToken(token string) bool { return strings.HasPrefix(token, accessPrefix) }

// accessToken is an access token, with its grant.
type accessToken struct {
	Grant
	of int // its generation
}

// Authenticate returns the agent that an access token stands for, at the MCP URL
// with the slug, which may be empty. site is the origin of the client's web pages, if it has any.
func (p *Provider) Authenticate(ctx context.Context, slug, token string) (who access.Caller, site string, err error) {
	hash := secret.Hash(token)
	a, err := p.findAccess(ctx, hash)
	if err == nil {
		who, err = p.Endpoints.Admit(ctx, a.endpointID)
	}
	if err == nil && !a.covers(strings.ToLower(slug), endpoint.Of(who)) {
		err = errBadToken
	}
	if err != nil {
		return access.Caller{}, "", db.Or(err, errBadToken)
	}
	if now := db.Now(p.Clock); a.of > a.received || now.Sub(a.LastUsedAt) >= usedEvery {
		// Reading must go on with a full disk.
		_, _ = p.DB.Exec(ctx, `UPDATE oauth_grants SET last_used_at = $2, received = CASE WHEN received < $3 THEN $3 ELSE received END WHERE id = $1`, a.ID, now, a.of)
	}
	who = who.Through(a.ID).While(func(ctx context.Context) error {
		_, err := p.findAccess(ctx, hash)
		return db.Or(err, errEnded)
	})
	if r := a.redirect(); r.Web() {
		site = comparableURL("https://" + r.Place())
	}
	return who, site, nil
}

// findAccess reads the database each time, so a disconnection or a change of
// role takes effect at once. For a token that is not good it returns db.ErrNoRows.
func (p *Provider) findAccess(ctx context.Context, hash []byte) (accessToken, error) {
	now := p.Clock.Now()
	a, err := db.One(ctx, p.DB, func(a *accessToken) []any { return append(a.fields(), &a.of) },
		`SELECT `+grantColumns+`, t.generation FROM oauth_tokens t JOIN oauth_grants g ON g.id = t.grant_id WHERE t.hash = $1 AND t.expires_at > $2`, hash, now)
	if err == nil && !p.inForce(&a.Grant, now) {
		err = db.ErrNoRows
	}
	return a, err
}
