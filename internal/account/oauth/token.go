package oauth

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/internal/platform/text"
)

const (
	accessPrefix = "sba_"
	accessLife   = time.Hour
	// grantLife is how long a grant lasts without a refresh.
	grantLife = 90 * 24 * time.Hour
	// overlap is how long a refresh may be repeated although its answer is in use,
	// as by a client whose calls all found their token ended at once.
	overlap = 30 * time.Second
)

var (
	pkceVerifier = text.Pattern(`^[A-Za-z0-9._~-]{43,128}$`)

	errBadGrant = &Refusal{invalidGrant, "the code or refresh token is unknown, has ended, or does not go with the other parameters; authorize again"}
	errReused   = &Refusal{invalidGrant, "the code or refresh token had been used before, so a copy may be about and the access has ended; authorize again"}
)

// tokens is the answer of the token endpoint.
type tokens struct {
	Access    string `json:"access_token"`
	Type      string `json:"token_type"`
	ExpiresIn int    `json:"expires_in"`
	Refresh   string `json:"refresh_token"`

	repeated bool
}

// derive makes a pair of tokens from what was shown for it and the grant's salt.
// So the same pair can be given twice although only hashes are stored, and
// neither a spent token nor a copy of the database is enough to work it out.
//
// Every refresh token of a grant begins with the same secret, its family. That
// finds the grant from a token of any age, with no row for each.
func derive(family, shown string, salt []byte) *tokens {
	part := func(purpose string) string {
		mac := hmac.New(sha256.New, []byte(shown))
		mac.Write(salt)
		mac.Write([]byte(purpose))
		return hex.EncodeToString(mac.Sum(nil)[:24])
	}
	return &tokens{Access: accessPrefix + part("access"), Refresh: family + "." + part("refresh"), Type: "Bearer", ExpiresIn: int(accessLife.Seconds())}
}

func familyOf(refreshToken string) string {
	family, _, _ := strings.Cut(refreshToken, ".")
	return family
}

// exchange trades a code for the first tokens. A second use ends the grant, but
// only with the verifier: whoever has merely seen the code can do no harm with it.
func (p *Provider) exchange(ctx context.Context, params url.Values) (*tokens, error) {
	code, verifier := params.Get("code"), params.Get("code_verifier")
	if code == "" || !pkceVerifier().MatchString(verifier) {
		return nil, &Refusal{invalidRequest, "send the code, and its code_verifier of 43 to 128 characters"}
	}
	return p.redeem(ctx, params, `WHERE code_hash = $1`, code, func(tx *db.Tx, g *Grant) (*tokens, *Refusal) {
		switch {
		case oauth2.S256ChallengeFromVerifier(verifier) != g.challenge,
			params.Has("redirect_uri") && params.Get("redirect_uri") != g.RedirectURI: // OAuth 2.1 lets a client leave it out
			return nil, errBadGrant
		case g.generation > 0:
			return nil, errReused
		}
		return p.issue(tx, g, secret.NewToken("sbr"), rand.Text()), nil
	})
}

// refresh trades a refresh token for the next pair. The one before it is good for
// the overlap, and after that while its answer may have been lost. Any other ends the grant.
func (p *Provider) refresh(ctx context.Context, params url.Values) (*tokens, error) {
	shown := params.Get("refresh_token")
	if shown == "" {
		return nil, &Refusal{invalidRequest, "send the refresh_token"}
	}
	family, hash := familyOf(shown), secret.Hash(shown)
	return p.redeem(ctx, params, `WHERE family_hash = $1`, family, func(tx *db.Tx, g *Grant) (*tokens, *Refusal) {
		previous, age := bytes.Equal(hash, g.previousHash), p.Clock.Since(g.issuedAt)
		switch {
		case bytes.Equal(hash, g.refreshHash):
			return p.issue(tx, g, family, shown), nil
		case previous && age < overlap:
			same := derive(family, shown, g.salt)
			same.ExpiresIn, same.repeated = int((accessLife - age).Seconds()), true
			return same, nil
		case previous && g.received < g.generation:
			// The unused pair ends, so that if a thief has it, its use gives them away.
			tx.Exec(`DELETE FROM oauth_tokens WHERE grant_id = $1`, g.ID)
			next := p.issue(tx, g, family, shown)
			next.repeated = true
			return next, nil
		}
		return nil, errReused
	})
}

// redeem finds the grant that a secret belongs to, checks the client and the
// resource, and has decide answer under the grant's lock.
func (p *Provider) redeem(ctx context.Context, params url.Values, where, key string, decide func(*db.Tx, *Grant) (*tokens, *Refusal)) (*tokens, error) {
	if params.Get("client_id") == "" {
		return nil, &Refusal{invalidRequest, "send the client_id"}
	}
	slug, refused := p.audience(params)
	if refused != nil {
		return nil, refused
	}
	// A read comes first, so that strangers' guesses never wait in line with writers.
	g, err := db.One(ctx, p.DB, (*Grant).fields, selectGrants+where, secret.Hash(key))
	if err != nil {
		return nil, db.Or(err, errBadGrant)
	}
	switch who, err := p.Endpoints.Admit(ctx, g.endpointID); {
	case err != nil:
		return nil, db.Or(err, errBadGrant)
	case params.Get("client_id") != g.clientID || !p.inForce(&g, p.Clock.Now()):
		return nil, errBadGrant
	case params.Get("resource") != "" && !g.covers(slug, endpoint.Of(who)):
		return nil, &Refusal{invalidTarget, "resource is not the one that was authorized"}
	}
	var issued *tokens
	err = p.DB.Tx(ctx, func(tx *db.Tx) error {
		g, err := db.One(ctx, tx, (*Grant).fields, selectGrants+`WHERE id = $1 FOR UPDATE`, g.ID)
		if err != nil {
			return db.Or(err, errBadGrant)
		}
		issued, refused = decide(tx, &g)
		if refused == errReused {
			tx.Exec(`DELETE FROM oauth_grants WHERE id = $1`, g.ID)
			tx.AfterCommit(func() {
				p.Log.Warn("an OAuth client was disconnected, because its code or refresh token was used twice", "grant", g.ID, "endpoint", g.endpointID)
			})
		}
		return nil
	})
	if err == nil && refused != nil {
		err = refused
	}
	return issued, err
}

// issue stores the grant's next pair. The access token before it runs out its
// time, since calls with it may be under way.
func (p *Provider) issue(tx *db.Tx, g *Grant, family, shown string) *tokens {
	now, salt := db.Now(p.Clock), []byte(rand.Text())
	next := derive(family, shown, salt)
	tx.Exec(`UPDATE oauth_grants SET generation = generation + 1, family_hash = $2, previous_hash = $3, refresh_hash = $4, salt = $5,
		issued_at = $6, expires_at = $7 WHERE id = $1`, g.ID, secret.Hash(family), secret.Hash(shown), secret.Hash(next.Refresh), salt, now, now.Add(grantLife))
	tx.Exec(`DELETE FROM oauth_tokens WHERE grant_id = $1 AND generation < $2`, g.ID, g.generation)
	tx.Exec(`INSERT INTO oauth_tokens (hash, grant_id, generation, expires_at) VALUES ($1, $2, $3, $4)`,
		secret.Hash(next.Access), g.ID, g.generation+1, now.Add(accessLife))
	return next
}

// revoke ends the whole grant of either kind of token (RFC 7009). Having the
// token is enough, and one that is unknown is no error.
func (p *Provider) revoke(ctx context.Context, params url.Values) error {
	token := params.Get("token")
	if token == "" {
		return &Refusal{invalidRequest, "send the token"}
	}
	grantID, err := db.Value[string](ctx, p.DB, `SELECT grant_id FROM oauth_tokens WHERE hash = $1
		UNION ALL SELECT id FROM oauth_grants WHERE family_hash = $2`, secret.Hash(token), secret.Hash(familyOf(token)))
	if err == nil {
		_, err = p.DB.Exec(ctx, `DELETE FROM oauth_grants WHERE id = $1`, grantID)
	}
	return db.Or(err, nil)
}
