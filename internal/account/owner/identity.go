package owner

import (
	"cmp"
	"context"
	"slices"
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

// Label is what the person knows the identity by.
func (c Claims) Label() string { return text.Line(cmp.Or(c.Email, c.Username, c.Subject), maxAddress) }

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
	found, err := listIdentities(ctx, o.DB, personID)
	return IdentityList{found}, err
}

func listIdentities(ctx context.Context, q db.Querier, personID string) ([]Identity, error) {
	return db.All(ctx, q, func(i *Identity) []any { return []any{&i.ID, &i.Issuer, &i.Subject, &i.Email, &i.CreatedAt} },
		`SELECT id, issuer, subject, email, created_at FROM identities WHERE person_id = $1 ORDER BY id`, personID)
}

// Unlink stops an identity from signing in as the person, unless it is their last way in.
func (o *Owners) Unlink(ctx context.Context, personID string, in Ref) error {
	return o.withWaysIn(ctx, personID, func(tx *db.Tx, ways WaysIn) error {
		if !slices.ContainsFunc(ways.Identities, func(i Identity) bool { return i.ID == in.ID }) {
			return fault.Missing("identity")
		}
		if ways.Only(in.ID) {
			return fault.New(fault.Conflict, "this is your only way to sign in; create an API key first, and keep it")
		}
		tx.Exec(`DELETE FROM identities WHERE id = $1`, in.ID)
		return nil
	})
}

// SignsInAs returns the person whom an identity is linked to, or the zero Owner.
func (o *Owners) SignsInAs(ctx context.Context, c Claims) (Owner, error) {
	person, err := db.One(ctx, o.DB, (*Owner).fields,
		selectOwners+`AND id = (SELECT person_id FROM identities WHERE issuer = $1 AND subject = $2)`, c.Issuer, c.Subject)
	return person, db.Or(err, nil)
}

// Link lets an identity sign in as a person who has shown that they are both.
func (o *Owners) Link(ctx context.Context, personID string, c Claims) error {
	return o.DB.Tx(ctx, func(tx *db.Tx) error { return o.link(ctx, tx, personID, c) })
}

// Relink is Link for an identity that signs in as somebody else, who loses it and
// keeps all else. It may be their last way in, so the caller has asked first.
func (o *Owners) Relink(ctx context.Context, personID string, c Claims, from Owner) error {
	if o.Admits(from.Admission) != nil {
		return fault.New(fault.Forbidden, "this identity belongs to an account that is shut out; ask this server's operator")
	}
	return Locked(ctx, o.DB, from.ID, func(tx *db.Tx) error {
		tx.Exec(`DELETE FROM identities WHERE issuer = $1 AND subject = $2 AND person_id = $3`, c.Issuer, c.Subject, from.ID)
		return o.link(ctx, tx, personID, c)
	})
}

func (o *Owners) link(ctx context.Context, tx *db.Tx, personID string, c Claims) error {
	now := db.Now(o.Clock)
	_, err := db.Value[string](ctx, tx, `INSERT INTO identities (id, person_id, issuer, subject, email, created_at)
		VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING RETURNING id`,
		id.New("id", now), personID, c.Issuer, c.Subject, text.Line(c.Email, maxAddress), now)
	return db.Or(err, fault.New(fault.Conflict, "this identity or this account is connected already; disconnect it first, under Settings → Account"))
}

// listedAs is the identity's address, if that is verified and on the operator's list.
func (o *Owners) listedAs(c Claims) string {
	if c.Verified && o.Listed(c.Email) && c.Email == text.Line(c.Email, maxAddress) {
		return c.Email
	}
	return ""
}

// Enrol makes an account for a new identity, if its address is on the operator's
// list, or else if invitation is a live one's token, which is then used up for the team that is returned.
func (o *Owners) Enrol(ctx context.Context, c Claims, invitation string) (personID string, joined *Team, err error) {
	if err := o.MayEnrol(ctx, c, invitation); err != nil {
		return "", nil, err
	}
	if o.listedAs(c) == "" {
		team, err := o.acceptAs(ctx, invitation, func(tx *db.Tx, by string) (string, error) { return o.enrol(ctx, tx, c, by) })
		return team.PersonID, &team, err
	}
	err = o.DB.Tx(ctx, func(tx *db.Tx) (err error) {
		personID, err = o.enrol(ctx, tx, c, "")
		return err
	})
	return personID, nil, err
}

// MayEnrol returns what Enrol would refuse with, and changes nothing.
func (o *Owners) MayEnrol(ctx context.Context, c Claims, invitation string) error {
	if o.listedAs(c) != "" {
		return nil
	}
	if invitation != "" {
		_, err := o.Invitation(ctx, invitation)
		return err
	}
	why := "is not on this server's list"
	if !c.Verified {
		why = "has not been verified by the identity provider"
	}
	return fault.New(fault.Forbidden, "your address (%s) %s. Ask for an invitation; or if you have an account, "+
		"sign in another way and connect single sign-on under Settings → Account", cmp.Or(text.Line(c.Email, maxAddress), "none given"), why)
}

// Readmit checks the present address of a person whom the list let in, and stores it.
func (o *Owners) Readmit(ctx context.Context, personID string, c Claims) error {
	listedAs := o.listedAs(c)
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
func (o *Owners) enrol(ctx context.Context, tx *db.Tx, c Claims, invitedBy string) (personID string, err error) {
	name, _, _ := strings.Cut(cmp.Or(c.Username, c.Email), "@")
	person, err := o.addPerson(ctx, tx, name, invitedBy)
	if fault.Is(err, fault.Conflict) || fault.Is(err, fault.InvalidArgument) {
		person, err = o.addPerson(ctx, tx, id.Slug(name, "person"), invitedBy)
	}
	if err != nil {
		return "", err
	}
	tx.Exec(`UPDATE owners SET listed_as = $2 WHERE id = $1`, person.ID, o.listedAs(c))
	return person.ID, o.link(ctx, tx, person.ID, c)
}
