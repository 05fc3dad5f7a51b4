package oauth

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"time"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/account/owner"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/id"
	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/internal/platform/text"
)

const (
	codeLife = 2 * time.Minute
	// maxGrants is per endpoint. Past it, the one that would lapse first ends.
	maxGrants = 50
)

var s256Challenge = text.Pattern(`^[A-Za-z0-9_-]{43}$`)

// Request is a client's request for access, as one person sees it. Its redirect
// is known to be the client's.
type Request struct {
	// Name is what the client calls itself, and Publisher the host of its metadata document, if any.
	Name, Publisher string
	Redirect        Redirect
	// Refusal is set if the request can only be denied.
	Refusal *Refusal
	// Slug is set if it asks for one endpoint, which is then the only choice.
	Slug    string
	Choices []Choice
	// Teams are those that the person may vend an endpoint for.
	Teams []owner.Team

	personID string
	params   url.Values
}

// Choice is an endpoint that the person may give access to.
type Choice struct {
	endpoint.Endpoint
	// Team is the name of its team, if it has one.
	Team string
}

// Read checks the query of an authorization request. After an error, the
// browser must be sent nowhere.
func (p *Provider) Read(ctx context.Context, personID string, params url.Values) (*Request, error) {
	redirect, ok := parseRedirect(params.Get("redirect_uri"))
	if !ok {
		return nil, fault.New(fault.InvalidArgument, "this client's redirect_uri is missing or not allowed: %s", redirectRule)
	}
	c, err := p.identify(ctx, personID, params.Get("client_id"))
	if err != nil {
		return nil, err
	}
	if !slices.Contains(c.Redirects, redirect.key()) {
		return nil, fault.New(fault.InvalidArgument, "this request's redirect_uri is not one of the client's own, so it may be forged; nothing was sent there")
	}
	r := &Request{Name: c.Name, Publisher: c.Publisher, Redirect: redirect, personID: personID, params: params}
	r.Slug, r.Refusal = p.check(params)
	if r.Refusal != nil {
		return r, nil //nolint:nilerr // a refusal is an answer that the client may be sent
	}
	if err := p.findChoices(ctx, r); err != nil {
		return nil, err
	}
	if r.Slug != "" && len(r.Choices) == 0 {
		r.Refusal = &Refusal{invalidTarget, "you manage no live endpoint at this URL; check the URL, and that you are an admin if it is a team's"}
	}
	return r, nil
}

// check passes over scope: the endpoint's verbs are what a token may do.
func (p *Provider) check(params url.Values) (slug string, _ *Refusal) {
	switch refused := checkSingle(params); {
	case refused != nil:
		return "", refused
	case params.Get("response_type") != "code":
		return "", &Refusal{unsupportedResponse, "response_type must be code"}
	case params.Get("code_challenge_method") != "S256" || !s256Challenge().MatchString(params.Get("code_challenge")):
		return "", &Refusal{invalidRequest, "send a PKCE code_challenge, with the code_challenge_method S256"}
	}
	return p.audience(params)
}

// findChoices looks only among what the person manages, so it cannot tell
// another owner's slug from one that does not exist.
func (p *Provider) findChoices(ctx context.Context, r *Request) error {
	teams, err := p.Owners.Teams(ctx, r.personID, struct{}{})
	if err != nil {
		return err
	}
	r.Teams = slices.DeleteFunc(teams.Teams, func(t owner.Team) bool { return !t.Role.Covers(grantingRole) })
	for _, account := range append([]owner.Team{{ID: r.personID}}, r.Teams...) {
		owned, err := p.Endpoints.Owned(ctx, account.ID)
		if err != nil {
			return err
		}
		for _, e := range slices.Backward(owned) {
			if r.Slug == "" || r.Slug == e.Slug {
				r.Choices = append(r.Choices, Choice{e, account.Name})
			}
		}
	}
	return nil
}

// Allow grants a request on one of the person's endpoints, and returns where to send the browser.
func (p *Provider) Allow(ctx context.Context, r *Request, endpointID string) (location string, err error) {
	if r.Refusal != nil {
		return "", fault.New(fault.InvalidArgument, "%s", r.Refusal.Description)
	}
	// The endpoint may have been vended since Read.
	r.Choices = nil
	if err := p.findChoices(ctx, r); err != nil {
		return "", err
	}
	i := slices.IndexFunc(r.Choices, func(c Choice) bool { return c.ID == endpointID })
	if i < 0 {
		return "", fault.Missing("endpoint")
	}
	var teamID string
	if r.Choices[i].Team != "" {
		teamID = r.Choices[i].OwnerID
	}
	now, code := db.Now(p.Clock), secret.NewToken("sbx")
	err = p.DB.Tx(ctx, func(tx *db.Tx) error {
		if _, err := p.Endpoints.Lock(ctx, tx, endpointID); err != nil {
			return err
		}
		// With DESC, PostgreSQL would walk everybody's grants by their expiry.
		tx.Exec(`DELETE FROM oauth_grants WHERE endpoint_id = $1
			AND id NOT IN (SELECT id FROM oauth_grants WHERE endpoint_id = $1 ORDER BY -expires_at, id DESC LIMIT $2)`, endpointID, maxGrants-1)
		tx.Exec(`INSERT INTO oauth_grants (id, endpoint_id, person_id, team_id, audience, client_id, client_name, redirect_uri, code_hash, challenge, created_at, expires_at)
			VALUES ($1, $2, $3, NULLIF($4, ''), $5, $6, $7, $8, $9, $10, $11, $12)`,
			id.New("gr", now), endpointID, r.personID, teamID, r.Slug, r.params.Get("client_id"), r.Name, r.Redirect.URI,
			secret.Hash(code), r.params.Get("code_challenge"), now, now.Add(codeLife))
		return nil
	})
	if err != nil {
		return "", err
	}
	p.steps.WithLabelValues("consent", outcomeOK).Inc()
	return p.answer(r, url.Values{"code": {code}}), nil
}

// Deny returns where to send the browser of a person who turns a request down,
// or goes back from one that was refused. Anyone can register any site, so even
// a refusal goes there only at the press of a button.
func (p *Provider) Deny(r *Request) (location string) {
	refused := cmp.Or(r.Refusal, &Refusal{accessDenied, "the request was turned down"})
	p.steps.WithLabelValues("consent", refused.Code).Inc()
	return p.answer(r, url.Values{"error": {refused.Code}, "error_description": {refused.Description}})
}

// answer names the issuer (RFC 9207), so that a client of several servers cannot mix them up.
func (p *Provider) answer(r *Request, params url.Values) string {
	params.Set("iss", p.BaseURL)
	if r.params.Has("state") {
		params.Set("state", r.params.Get("state"))
	}
	return r.Redirect.with(params)
}
