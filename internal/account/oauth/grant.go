package oauth

import (
	"context"
	"time"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/account/owner"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

// grantingRole is what a person needs in a team to give access to its endpoints, for as long as that lasts.
const grantingRole = owner.AsAdmin

// Grant is one person's consent for one client on one endpoint.
type Grant struct {
	ID          string    `json:"id"`
	Name        string    `json:"name" doc:"As the client described itself."`
	Place       string    `json:"place" doc:"The host that was given the access, with its scheme if that is an app's."`
	RedirectURI string    `json:"redirect_uri"`
	GrantedBy   string    `json:"granted_by" doc:"The name of the person who allowed it."`
	CreatedAt   time.Time `json:"created_at"`
	LastUsedAt  time.Time `json:"last_used_at,omitzero" doc:"Its last MCP call, to the minute."`
	Suspended   string    `json:"suspended,omitempty" doc:"Why its calls are refused, if they are: the person who allowed it could no longer do so."`

	endpointID, teamID, audience, clientID, challenge string
	// role is the person's in the team, now.
	role      owner.Role
	person    owner.Admission
	expiresAt time.Time
	// generation counts the pairs of tokens that were issued, and received is the last that was used.
	generation, received            int
	refreshHash, previousHash, salt []byte
	issuedAt                        time.Time
}

var grantColumns = `g.id, g.client_name, g.redirect_uri, (SELECT name FROM owners WHERE id = g.person_id), g.created_at, g.last_used_at,
	g.endpoint_id, COALESCE(g.team_id, ''), g.audience, g.client_id, g.challenge,
	COALESCE((SELECT role FROM members WHERE team_id = g.team_id AND person_id = g.person_id), ''),
	g.expires_at, g.generation, g.received, g.refresh_hash, g.previous_hash, g.salt, g.issued_at, ` + owner.AdmissionOf("g.person_id")

var selectGrants = `SELECT ` + grantColumns + ` FROM oauth_grants g `

func (g *Grant) fields() []any {
	return append([]any{&g.ID, &g.Name, &g.RedirectURI, &g.GrantedBy, &g.CreatedAt, &g.LastUsedAt, &g.endpointID, &g.teamID, &g.audience, &g.clientID, &g.challenge,
		&g.role, &g.expiresAt, &g.generation, &g.received, &g.refreshHash, &g.previousHash, &g.salt, &g.issuedAt}, g.person.Fields()...)
}

// inForce reports whether g has not lapsed, and its person could still give it.
func (p *Provider) inForce(g *Grant, now time.Time) bool {
	return now.Before(g.expiresAt) && p.suspension(g) == ""
}

// suspension says why g's person could no longer give it, if that is so.
func (p *Provider) suspension(g *Grant) string {
	switch {
	case p.Owners.Admits(g.person) != nil:
		return g.GrantedBy + " is shut out of this server"
	case g.teamID != "" && !g.role.Covers(grantingRole): // leaving the team deletes the grant
		return g.GrantedBy + " is no longer an admin"
	}
	return ""
}

// InForce returns those of the grants that still are.
func (p *Provider) InForce(ctx context.Context, grantIDs []string) (live []string, err error) {
	grants, err := db.All(ctx, p.DB, (*Grant).fields, selectGrants+`WHERE g.id = ANY($1)`, grantIDs)
	for i := range grants {
		if p.inForce(&grants[i], p.Clock.Now()) {
			live = append(live, grants[i].ID)
		}
	}
	return live, err
}

// covers reports whether the grant is good at the MCP URL with the slug. One for
// the URL without a slug is also good at its endpoint's own, which lies under that.
func (g *Grant) covers(slug string, e endpoint.Endpoint) bool {
	return slug == g.audience || slug == e.Slug
}

func (g *Grant) redirect() Redirect {
	r, _ := parseRedirect(g.RedirectURI) // it was checked at the consent
	return r
}

// GrantList is all the clients that have access to an endpoint.
type GrantList struct {
	Clients []Grant `json:"clients"`
}

// List returns an endpoint's grants, newest first.
func (p *Provider) List(ctx context.Context, who access.Caller, ref endpoint.Ref) (GrantList, error) {
	e, err := p.Endpoints.Get(ctx, who, ref)
	if err != nil {
		return GrantList{}, err
	}
	grants, err := db.All(ctx, p.DB, (*Grant).fields, selectGrants+`WHERE endpoint_id = $1 AND expires_at > $2 ORDER BY id DESC`, e.ID, p.Clock.Now())
	for i := range grants {
		grants[i].Place, grants[i].Suspended = grants[i].redirect().Place(), p.suspension(&grants[i])
	}
	return GrantList{grants}, err
}

// GrantRef picks one of an endpoint's grants.
type GrantRef struct {
	endpoint.Ref
	ID string `json:"id"`
}

// Disconnect ends a grant, and its tokens with it.
func (p *Provider) Disconnect(ctx context.Context, who access.Caller, in GrantRef) error {
	e, err := p.Endpoints.Get(ctx, who, in.Ref)
	if err != nil {
		return err
	}
	ended, err := p.DB.Exec(ctx, `DELETE FROM oauth_grants WHERE id = $1 AND endpoint_id = $2`, in.ID, e.ID)
	if err == nil && ended == 0 {
		return fault.Missing("client")
	}
	return err
}

// Prune removes the grants that have lapsed, and the codes that nobody came for.
func (p *Provider) Prune(ctx context.Context) error {
	const batch = 200
	// The outer test spares a grant that is refreshed meanwhile.
	return p.DB.DeleteInBatches(ctx, batch, `DELETE FROM oauth_grants WHERE expires_at <= $1
		AND id IN (SELECT id FROM oauth_grants WHERE expires_at <= $1 LIMIT $2)`, p.Clock.Now())
}
