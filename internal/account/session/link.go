package session

import (
	"context"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/secret"
)

const (
	// LinkPath is where a sign-in link begins. Its token follows.
	LinkPath = "/signin/"
	linkLife = 15 * time.Minute
	// maxLinks is per person. Past it, the oldest ends.
	maxLinks = 10
)

// Link signs in whoever uses it, once.
type Link struct {
	URL       string    `json:"url" doc:"Shown only now. Opening it does not use it up; pressing its button does."`
	ExpiresAt time.Time `json:"expires_at"`
}

// NewLink returns a link that signs in as the person.
func (s *Sessions) NewLink(ctx context.Context, who Proof) (Link, error) {
	token := secret.NewToken("sbo")
	link := Link{s.BaseURL + LinkPath + token, db.Now(s.Clock).Add(linkLife)}
	return link, s.DB.Tx(ctx, func(tx *db.Tx) error {
		tx.Exec(`DELETE FROM sign_in_links WHERE person_id = $1
			AND hash NOT IN (SELECT hash FROM sign_in_links WHERE person_id = $1 ORDER BY expires_at DESC LIMIT $2)`, who.PersonID, maxLinks-1)
		tx.Exec(`INSERT INTO sign_in_links (hash, person_id, key_id, expires_at) VALUES ($1, $2, $3, $4)`,
			secret.Hash(token), who.PersonID, who.KeyID, link.ExpiresAt)
		return nil
	})
}

// EndLinks ends all of a person's unused links, as part of tx.
func EndLinks(tx *db.Tx, personID string) {
	tx.Exec(`DELETE FROM sign_in_links WHERE person_id = $1`, personID)
}

const liveLink = `hash = $1 AND expires_at > $2 AND ` + keyLives

var errSpent = fault.New(fault.NotFound, "this link has been used, or is over 15 minutes old; for a new one, run: switchboard open")

// Peek returns whom a link's token would sign in, and does not use it up.
func (s *Sessions) Peek(ctx context.Context, token string) (personID string, err error) {
	personID, err = db.Value[string](ctx, s.DB, `SELECT person_id FROM sign_in_links WHERE `+liveLink, secret.Hash(token), s.Clock.Now())
	return personID, db.Or(err, errSpent)
}

// Redeem uses a link's token up, and returns whom it signs in.
func (s *Sessions) Redeem(ctx context.Context, token string) (who Proof, err error) {
	err = s.DB.Tx(ctx, func(tx *db.Tx) (err error) {
		who, err = db.One(ctx, tx, (*Proof).fields,
			`DELETE FROM sign_in_links WHERE `+liveLink+` RETURNING person_id, key_id`, secret.Hash(token), s.Clock.Now())
		return err
	})
	return who, db.Or(err, errSpent)
}
