// Package session signs people in to the board: one-time links, and the
// sessions that they lead to. Both are stored only as hashes.
package session

import (
	"context"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/id"
	"github.com/switchboard/switchboard/internal/platform/secret"
)

const (
	// Life is how long a session lasts without being used.
	Life = 30 * 24 * time.Hour
	// seenEvery spares most requests a write.
	seenEvery = time.Hour
	// maxSessions is per person. Past it, the one that was used longest ago ends.
	maxSessions = 50
)

// Sessions is the sessions of one instance.
type Sessions struct {
	DB      *db.DB
	Clock   clockwork.Clock
	BaseURL string
}

// Proof is who somebody has shown that they are. KeyID is the API key that this
// goes back to, if any. A link or a session hands it on, and lasts only while that key does.
type Proof struct{ PersonID, KeyID string }

// keyLives is checked at each use, which also ends what was begun just as its key was revoked.
const keyLives = `(key_id = '' OR EXISTS (SELECT 1 FROM api_keys k WHERE k.id = key_id))`

func (p *Proof) fields() []any { return []any{&p.PersonID, &p.KeyID} }

// Session is one browser that is signed in.
type Session struct {
	ID         string    `json:"id"`
	Browser    string    `json:"browser" doc:"Such as Firefox on Linux, going by what it said."`
	CreatedAt  time.Time `json:"created_at"`
	LastSeenAt time.Time `json:"last_seen_at" doc:"To the hour."`

	Proof `json:"-"`
}

const selectSessions = `SELECT id, browser, created_at, last_seen_at, person_id, key_id FROM sessions WHERE last_seen_at > $1 AND ` + keyLives + ` AND `

func (s *Session) fields() []any {
	return []any{&s.ID, &s.Browser, &s.CreatedAt, &s.LastSeenAt, &s.PersonID, &s.KeyID}
}

// Start signs a person in, and returns the token for their cookie. It ends the
// session whose token that cookie had, which nobody could otherwise sign out.
func (s *Sessions) Start(ctx context.Context, who Proof, userAgent, replaced string) (token string, err error) {
	now, token := db.Now(s.Clock), secret.NewToken("sbc")
	return token, s.DB.Tx(ctx, func(tx *db.Tx) error {
		tx.Exec(`DELETE FROM sessions WHERE hash = $1`, secret.Hash(replaced))
		tx.Exec(`DELETE FROM sessions WHERE person_id = $1
			AND id NOT IN (SELECT id FROM sessions WHERE person_id = $1 ORDER BY last_seen_at DESC, id DESC LIMIT $2)`, who.PersonID, maxSessions-1)
		tx.Exec(`INSERT INTO sessions (id, person_id, key_id, hash, browser, created_at, last_seen_at) VALUES ($1, $2, $3, $4, $5, $6, $6)`,
			id.New("ss", now), who.PersonID, who.KeyID, secret.Hash(token), browserName(userAgent), now)
		return nil
	})
}

// Authenticate returns the live session with the token, or an unauthorized fault.
func (s *Sessions) Authenticate(ctx context.Context, token string) (Session, error) {
	now := db.Now(s.Clock)
	found, err := db.One(ctx, s.DB, (*Session).fields, selectSessions+`hash = $2`, now.Add(-Life), secret.Hash(token))
	if err == nil && now.Sub(found.LastSeenAt) >= seenEvery {
		// The board must stay readable on a full disk.
		_, _ = s.DB.Exec(ctx, `UPDATE sessions SET last_seen_at = $2 WHERE id = $1`, found.ID, now)
	}
	return found, db.Or(err, fault.New(fault.Unauthorized, "you are signed out; sign in again"))
}

// List is all of a person's sessions.
type List struct {
	Sessions []Session `json:"sessions"`
}

// List returns the person's sessions, newest first.
func (s *Sessions) List(ctx context.Context, personID string, _ struct{}) (List, error) {
	found, err := db.All(ctx, s.DB, (*Session).fields, selectSessions+`person_id = $2 ORDER BY id DESC`, s.Clock.Now().Add(-Life), personID)
	return List{found}, err
}

// Ref picks a session.
type Ref struct {
	ID string `json:"id"`
}

// Revoke signs a browser out. It also ends the person's unused links, since
// that browser could have made one to get back in.
func (s *Sessions) Revoke(ctx context.Context, personID string, in Ref) error {
	return s.DB.Tx(ctx, func(tx *db.Tx) error {
		EndLinks(tx, personID)
		_, err := db.Value[string](ctx, tx, `DELETE FROM sessions WHERE id = $1 AND person_id = $2 RETURNING id`, in.ID, personID)
		return db.Or(err, fault.Missing("session"))
	})
}

// Prune removes the sessions and links that have ended.
func (s *Sessions) Prune(ctx context.Context) error {
	return s.DB.Tx(ctx, func(tx *db.Tx) error {
		tx.Exec(`DELETE FROM sessions WHERE last_seen_at <= $1`, s.Clock.Now().Add(-Life))
		tx.Exec(`DELETE FROM sign_in_links WHERE expires_at <= $1`, s.Clock.Now())
		return nil
	})
}
