package owner

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/id"
	"github.com/switchboard/switchboard/internal/platform/text"
)

const maxAddress = 254

// Claims is what an identity provider says of somebody. Only Issuer and Subject
// tell who it is: an address or a name can pass to another person.
type Claims struct {
	Issuer, Subject string
	Username, Email string
	// Verified is set if the provider vouches for Email.
	Verified bool
}

// Identity lets a person sign in through a provider.
type Identity struct {
	ID        string    `json:"id"`
	Issuer    string    `json:"issuer"`
	Subject   string    `json:"subject"`
	Email     string    `json:"email,omitempty" doc:"As of the last sign-in."`
	CreatedAt time.Time `json:"created_at"`
}

// IdentityList is all of a person's identities: at most one for each issuer.
type IdentityList struct {
	Identities []Identity `json:"identities"`
}

// Identities returns the person's, oldest first.
func (o *Owners) Identities(ctx context.Context, personID string, _ struct{}) (IdentityList, error) {
	found, err := db.All(ctx, o.DB, func(i *Identity) []any { return []any{&i.ID, &i.Issuer, &i.Subject, &i.Email, &i.CreatedAt} },
		`SELECT id, issuer, subject, email, created_at FROM identities WHERE person_id = $1 ORDER BY id`, personID)
	return IdentityList{found}, err
}

// Unlink stops an identity from signing in as the person.
func (o *Owners) Unlink(ctx context.Context, personID string, in Ref) error {
	removed, err := o.DB.Exec(ctx, `DELETE FROM identities WHERE id = $1 AND person_id = $2`, in.ID, personID)
	if err == nil && removed == 0 {
		return fault.Missing("identity")
	}
	return err
}

// Link lets an identity sign in as a person who has shown that they are both.
func (o *Owners) Link(ctx context.Context, personID string, c Claims) error {
	return o.DB.Tx(ctx, func(tx *db.Tx) error { return o.link(ctx, tx, personID, c) })
}

func (o *Owners) link(ctx context.Context, tx *db.Tx, personID string, c Claims) error {
	now := db.Now(o.Clock)
	_, err := db.Value[string](ctx, tx, `INSERT INTO identities (id, person_id, issuer, subject, email, created_at)
		VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING RETURNING id`,
		id.New("id", now), personID, c.Issuer, c.Subject, text.Line(c.Email, maxAddress), now)
	return db.Or(err, fault.New(fault.Conflict, "this identity or this account is linked already; unlink it first, under Settings → Account"))
}

// Admit returns the person whom an identity signs in. A new one gets an account
// if its verified address is on the operator's list, or else if invitation is a
// live one's token, which is then used up for the team that is returned.
func (o *Owners) Admit(ctx context.Context, c Claims, invitation string) (personID string, joined *Team, err error) {
	listedAs := ""
	if c.Verified && o.Listed(c.Email) && c.Email == text.Line(c.Email, maxAddress) {
		listedAs = c.Email
	}
	personID, err = db.Value[string](ctx, o.DB, `SELECT person_id FROM identities WHERE issuer = $1 AND subject = $2`, c.Issuer, c.Subject)
	switch {
	case err == nil:
		return personID, nil, o.readmit(ctx, personID, c, listedAs)
	case !errors.Is(err, db.ErrNoRows):
		return "", nil, err
	case listedAs != "":
		err = o.DB.Tx(ctx, func(tx *db.Tx) (err error) {
			personID, err = o.enrol(ctx, tx, c, listedAs, "")
			return err
		})
		return personID, nil, err
	case invitation != "":
		team, err := o.acceptAs(ctx, invitation, func(tx *db.Tx, by string) (string, error) { return o.enrol(ctx, tx, c, "", by) })
		return team.PersonID, &team, err
	}
	why := "is not on this server's list"
	if !c.Verified {
		why = "has not been verified by the identity provider"
	}
	return "", nil, fault.New(fault.Forbidden, "your address (%s) %s. Ask for an invitation; or if you have an account, "+
		"sign in with a link and connect single sign-on under Settings → Account", cmp.Or(text.Line(c.Email, maxAddress), "none given"), why)
}

// readmit checks the present address of a person whom the list let in, and stores it.
func (o *Owners) readmit(ctx context.Context, personID string, c Claims, listedAs string) error {
	return o.DB.Tx(ctx, func(tx *db.Tx) error {
		byList, err := db.Value[bool](ctx, tx, `SELECT listed_as <> '' FROM owners WHERE id = $1`, personID)
		switch {
		case err != nil:
			return err
		case byList && listedAs == "":
			return errUnlisted
		case byList:
			tx.Exec(`UPDATE owners SET listed_as = $2 WHERE id = $1`, personID, listedAs)
		}
		tx.Exec(`UPDATE identities SET email = $3 WHERE issuer = $1 AND subject = $2`, c.Issuer, c.Subject, text.Line(c.Email, maxAddress))
		return nil
	})
}

// enrol always makes a new account. A name that is taken gets a random ending.
func (o *Owners) enrol(ctx context.Context, tx *db.Tx, c Claims, listedAs, invitedBy string) (personID string, err error) {
	name, _, _ := strings.Cut(cmp.Or(c.Username, c.Email), "@")
	person, err := o.addPerson(ctx, tx, name, invitedBy)
	if fault.Is(err, fault.Conflict) || fault.Is(err, fault.InvalidArgument) {
		person, err = o.addPerson(ctx, tx, id.Slug(name, "person"), invitedBy)
	}
	if err != nil {
		return "", err
	}
	tx.Exec(`UPDATE owners SET listed_as = $2 WHERE id = $1`, person.ID, listedAs)
	return person.ID, o.link(ctx, tx, person.ID, c)
}
