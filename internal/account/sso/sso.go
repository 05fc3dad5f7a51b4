// Package sso asks an OpenID Connect provider who a person is. Whether they
// then get in is for package owner to say.
package sso

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/jonboulle/clockwork"
	"golang.org/x/oauth2"
	"golang.org/x/sync/singleflight"

	"github.com/switchboard/switchboard/internal/account/owner"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/internal/platform/text"
)

const (
	// CallbackPath is where the provider sends the browser back to.
	CallbackPath = "/oidc/callback"
	// tripLife is how long a person may spend at the provider, and then over what to do with its answer.
	tripLife = 15 * time.Minute

	sealedAs   = "oidc trip"
	heldAs     = "oidc claims"
	maxSubject = 255
)

// Settings names a provider. The zero value is none.
type Settings struct {
	Issuer, ClientID, ClientSecret string
	Allow                          Allow
}

// Provider is the operator's identity provider. It is first called when
// somebody signs in, so one that is down stops nothing else.
type Provider struct {
	settings Settings
	callback string
	box      *secret.Box
	clock    clockwork.Clock
	// client is not the guarded one: the operator chose the address, which is often private.
	client *http.Client

	discovered  atomic.Pointer[oidc.Provider]
	discovering singleflight.Group
}

// New returns the provider that s names.
func New(s Settings, baseURL string, box *secret.Box, clock clockwork.Clock) *Provider {
	return &Provider{settings: s, callback: baseURL + CallbackPath, box: box, clock: clock, client: &http.Client{Timeout: 10 * time.Second}}
}

// trip is one visit to the provider. The browser carries it, sealed, so it may
// end on any replica, and one that is abandoned leaves nothing behind.
type trip struct {
	State, Nonce, Verifier string
	Ends                   time.Time
	Note                   string
}

// Departure is the start of a trip.
type Departure struct {
	// Location is where to send the browser.
	Location string
	// State comes back in the callback's query, and tells a browser's trips apart.
	State string
	// Ticket is what the browser must bring back to Finish, in a cookie.
	Ticket string
}

// Begin starts a trip. Finish returns the note unchanged.
func (p *Provider) Begin(note string) (Departure, error) {
	provider, err := p.discover()
	if err != nil {
		return Departure{}, err
	}
	t := trip{rand.Text(), rand.Text(), oauth2.GenerateVerifier(), p.clock.Now().Add(tripLife), note}
	location := p.oauth(provider).AuthCodeURL(t.State, oidc.Nonce(t.Nonce), oauth2.S256ChallengeOption(t.Verifier))
	return Departure{location, t.State, p.box.SealJSON(sealedAs, t)}, nil
}

var errStale = fault.New(fault.Forbidden, "this sign-in is over, or began in another browser or over 15 minutes ago; start again")

// Finish takes the callback's query, and returns whom the provider vouches for.
func (p *Provider) Finish(ctx context.Context, ticket string, query url.Values) (_ owner.Claims, note string, _ error) {
	var t trip
	if !p.box.OpenJSON(sealedAs, ticket, &t) || !p.clock.Now().Before(t.Ends) ||
		subtle.ConstantTimeCompare([]byte(t.State), []byte(query.Get("state"))) != 1 {
		return owner.Claims{}, "", errStale
	}
	if query.Has("error") {
		return owner.Claims{}, "", fault.New(fault.Forbidden, "the identity provider did not sign you in (%s); start again", text.Line(query.Get("error"), 60))
	}
	provider, err := p.discover()
	if err != nil {
		return owner.Claims{}, "", err
	}
	claims, err := p.redeem(oidc.ClientContext(ctx, p.client), provider, t, query.Get("code"))
	if err != nil {
		return owner.Claims{}, "", failed("the identity provider's answer could not be used", err)
	}
	return claims, t.Note, nil
}

// held is the provider's answer, while the person says which account it is for.
type held struct {
	Claims owner.Claims
	Ends   time.Time
}

// Hold seals what Finish returned, for the browser to bring to Resume in a cookie.
func (p *Provider) Hold(c owner.Claims) (ticket string) {
	return p.box.SealJSON(heldAs, held{c, p.clock.Now().Add(tripLife)})
}

// Resume returns the claims that Hold was given.
func (p *Provider) Resume(ticket string) (owner.Claims, error) {
	var h held
	if !p.box.OpenJSON(heldAs, ticket, &h) || !p.clock.Now().Before(h.Ends) {
		return owner.Claims{}, errStale
	}
	return h.Claims, nil
}

// profile is what an ID token or the userinfo endpoint says of a person.
type profile struct {
	Email    string `json:"email"`
	Verified any    `json:"email_verified"` // some providers send a string
	Username string `json:"preferred_username"`
}

func (p *Provider) redeem(ctx context.Context, provider *oidc.Provider, t trip, code string) (owner.Claims, error) {
	token, err := p.oauth(provider).Exchange(ctx, code, oauth2.VerifierOption(t.Verifier))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// Its text may repeat the code or the client's secret.
		return owner.Claims{}, fmt.Errorf("the token endpoint answered %d %s", refusal.Response.StatusCode, text.Line(refusal.ErrorCode, 60))
	} else if err != nil {
		return owner.Claims{}, err
	}
	raw, _ := token.Extra("id_token").(string)
	idToken, err := provider.Verifier(&oidc.Config{ClientID: p.settings.ClientID, Now: p.clock.Now}).Verify(ctx, raw)
	switch {
	case err != nil:
		return owner.Claims{}, err
	case idToken.Nonce != t.Nonce:
		return owner.Claims{}, errors.New("the ID token has another nonce")
	case idToken.Subject == "" || len(idToken.Subject) > maxSubject || text.Clean(idToken.Subject) != idToken.Subject:
		return owner.Claims{}, errors.New("the ID token's subject is empty, too long or not text")
	}
	var about profile
	if err := idToken.Claims(&about); err != nil {
		return owner.Claims{}, err
	}
	// A provider may keep the address out of the ID token.
	if (about.Email == "" || about.Verified == nil) && provider.UserInfoEndpoint() != "" {
		var more profile
		info, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(token))
		if err == nil && info.Subject == idToken.Subject && info.Claims(&more) == nil && more.Email != "" {
			about = profile{more.Email, more.Verified, cmp.Or(about.Username, more.Username)}
		}
	}
	return owner.Claims{
		Issuer: p.settings.Issuer, Subject: idToken.Subject, Username: about.Username,
		Email: about.Email, Verified: about.Verified == true || about.Verified == "true",
	}, nil
}

func (p *Provider) discover() (*oidc.Provider, error) {
	if provider := p.discovered.Load(); provider != nil {
		return provider, nil
	}
	_, err, _ := p.discovering.Do("", func() (any, error) {
		provider, err := oidc.NewProvider(oidc.ClientContext(context.Background(), p.client), p.settings.Issuer)
		if err == nil {
			p.discovered.Store(provider)
		}
		return nil, err
	})
	if err != nil {
		return nil, failed("the identity provider does not answer as it should", err)
	}
	return p.discovered.Load(), nil
}

func (p *Provider) oauth(provider *oidc.Provider) *oauth2.Config {
	return &oauth2.Config{
		ClientID: p.settings.ClientID, ClientSecret: p.settings.ClientSecret, Endpoint: provider.Endpoint(),
		RedirectURL: p.callback, Scopes: []string{oidc.ScopeOpenID, "email", "profile"},
	}
}

func failed(what string, cause error) error {
	return &fault.Error{
		Code: fault.Unavailable, Message: what + "; try again, or use a link from: switchboard open. The server's log has the cause",
		Cause: errors.New("single sign-on: " + text.Line(cause.Error(), 300)),
	}
}
