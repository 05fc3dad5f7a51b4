package owner

import (
	"cmp"
	"context"
	"path"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/id"
	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/internal/platform/text"
)

const (
	// InvitationPath is where an invitation's link begins. Its token follows.
	InvitationPath = "/join/"
	invitationLife = 7 * 24 * time.Hour
	maxInvitations = 100
)

// Invitation lets whoever has its link join a team, once.
type Invitation struct {
	ID        string    `json:"id"`
	Team      string    `json:"team" doc:"The team's name."`
	Role      Role      `json:"role" enum:"member,admin,owner"`
	Note      string    `json:"note,omitempty"`
	InvitedBy string    `json:"invited_by" doc:"A person's name."`
	ExpiresAt time.Time `json:"expires_at"`

	teamID string
	maker  Admission
}

const selectInvitations = `SELECT i.id, t.team_name, i.role, i.note, p.name, i.expires_at, i.team_id, p.listed_as, p.disabled
	FROM invitations i JOIN owners t ON t.id = i.team_id JOIN owners p ON p.id = i.invited_by WHERE i.expires_at > $1 AND `

func (i *Invitation) fields() []any {
	return append([]any{&i.ID, &i.Team, &i.Role, &i.Note, &i.InvitedBy, &i.ExpiresAt, &i.teamID}, i.maker.Fields()...)
}

// IsFor reports whether it leads into the team.
func (i Invitation) IsFor(t Team) bool { return i.teamID == t.ID }

// InviteInput describes a new invitation.
type InviteInput struct {
	Role Role   `json:"role,omitempty" enum:"member,admin,owner" doc:"The default is member. It may be no more than your own."`
	Note string `json:"note,omitempty" maxLength:"100" doc:"Whom it is for, to tell invitations apart."`
}

// Invited is an invitation with the one sight of its link.
type Invited struct {
	Invitation
	URL string `json:"url" doc:"Shown only now. It works once, and makes an account for a person who has none."`
}

// Invite makes a link that lasts seven days.
func (o *Owners) Invite(ctx context.Context, t Team, in InviteInput) (made Invited, err error) {
	now, token, role := db.Now(o.Clock), secret.NewToken("sbi"), cmp.Or(in.Role, AsMember)
	err = o.inTeam(ctx, t, AsAdmin, func(tx *db.Tx, t Team) error {
		if err := t.Needs(role); err != nil {
			return err
		}
		tx.Exec(`DELETE FROM invitations WHERE team_id = $1 AND expires_at <= $2`, t.ID, now)
		open, err := db.Value[int](ctx, tx, `SELECT COUNT(*) FROM invitations WHERE team_id = $1`, t.ID)
		if err != nil {
			return err
		}
		if open >= maxInvitations {
			return fault.New(fault.CeilingExceeded, "the team has %d open invitations; revoke one first", open)
		}
		tx.Exec(`INSERT INTO invitations (id, team_id, invited_by, role, note, hash, expires_at) VALUES ($1, $2, $3, $4, $5, $6, $7)`,
			id.New("iv", now), t.ID, t.PersonID, role, text.Line(in.Note, maxName), secret.Hash(token), now.Add(invitationLife))
		made.Invitation, err = o.invitation(ctx, tx, token)
		return err
	})
	made.URL = o.BaseURL + InvitationPath + token
	return made, err
}

// InvitationList is a team's invitations that can still be used.
type InvitationList struct {
	Invitations []Invitation `json:"invitations"`
}

// Invitations returns them oldest first.
func (o *Owners) Invitations(ctx context.Context, t Team, _ struct{}) (InvitationList, error) {
	found, err := db.All(ctx, o.DB, (*Invitation).fields, selectInvitations+`i.team_id = $2 ORDER BY i.id`, o.Clock.Now(), t.ID)
	return InvitationList{found}, err
}

// RevokeInvitation ends a link at once.
func (o *Owners) RevokeInvitation(ctx context.Context, t Team, in Ref) error {
	removed, err := o.DB.Exec(ctx, `DELETE FROM invitations WHERE id = $1 AND team_id = $2`, in.ID, t.ID)
	if err == nil && removed == 0 {
		return fault.Missing("invitation")
	}
	return err
}

var errSpentInvitation = fault.New(fault.NotFound, "this invitation has been used, has been revoked or is over 7 days old; ask for a new one")

// Invitation returns the one that a link's token stands for, and does not use it up.
func (o *Owners) Invitation(ctx context.Context, token string) (Invitation, error) {
	return o.invitation(ctx, o.DB, token)
}

func (o *Owners) invitation(ctx context.Context, q db.Querier, token string) (Invitation, error) {
	found, err := db.One(ctx, q, (*Invitation).fields, selectInvitations+`i.hash = $2`, o.Clock.Now(), secret.Hash(token))
	// A person who is shut out could otherwise come back by their own invitation.
	if err == nil && o.Admits(found.maker) != nil {
		return Invitation{}, errSpentInvitation
	}
	return found, db.Or(err, errSpentInvitation)
}

// AcceptInput is an invitation as its link gives it.
type AcceptInput struct {
	Invitation string `json:"invitation" doc:"The link, or the token at its end."`
}

// Accept puts a person who has an account in the invitation's team.
func (o *Owners) Accept(ctx context.Context, personID string, in AcceptInput) (Team, error) {
	link, _, _ := strings.Cut(in.Invitation, "?") // mail programs add to links
	return o.acceptAs(ctx, path.Base(link), func(*db.Tx, string) (string, error) { return personID, nil })
}

// Offer is the key that a newcomer's account will have. They see it before the
// account is made, so that a password manager finds it in the form beside their name.
type Offer struct {
	APIKey string
	// Seal shows that the key was minted here, for this invitation. One that a
	// person chose could be guessed, and a fast hash would not protect it.
	Seal string
}

func offerUse(token string) string { return "key offered with " + token }

// OfferKey returns the offer that has the seal, or else a new one. It stores nothing.
func (o *Owners) OfferKey(token, seal string) Offer {
	var apiKey string
	if !o.Box.OpenJSON(offerUse(token), seal, &apiKey) {
		apiKey = secret.NewToken(keyPrefix)
		seal = o.Box.SealJSON(offerUse(token), apiKey)
	}
	return Offer{apiKey, seal}
}

// AcceptAsNew makes an account with the name and the offered key, and puts it in the invitation's team.
func (o *Owners) AcceptAsNew(ctx context.Context, token, name string, taken Offer) (Team, error) {
	return o.acceptAs(ctx, token, func(tx *db.Tx, invitedBy string) (string, error) {
		offer := o.OfferKey(token, taken.Seal)
		if offer.APIKey != strings.TrimSpace(taken.APIKey) {
			return "", fault.New(fault.InvalidArgument, "a key cannot be chosen; keep the one that is shown here, and try again")
		}
		person, err := o.addPerson(ctx, tx, name, invitedBy)
		if err == nil {
			o.store(tx, person.ID, "sign-in", offer.APIKey)
		}
		return person.ID, err
	})
}

// acceptAs uses an invitation up for the person that who returns. who may make
// their account with addPerson, which then stands or falls with the invitation.
func (o *Owners) acceptAs(ctx context.Context, token string, who func(tx *db.Tx, invitedBy string) (personID string, err error)) (joined Team, err error) {
	invitation, err := o.Invitation(ctx, token)
	if err != nil {
		return Team{}, err
	}
	err = Locked(ctx, o.DB, invitation.teamID, func(tx *db.Tx) error {
		if _, err := db.Value[string](ctx, tx, `DELETE FROM invitations WHERE id = $1 RETURNING id`, invitation.ID); err != nil {
			return db.Or(err, errSpentInvitation)
		}
		personID, err := who(tx, invitation.InvitedBy)
		if err != nil {
			return err
		}
		if err := o.join(ctx, tx, invitation.teamID, personID, invitation.Role); err != nil {
			return err
		}
		joined, err = db.One(ctx, tx, (*Team).fields, selectTeams+`WHERE m.team_id = $1 AND m.person_id = $2`, invitation.teamID, personID)
		return err
	})
	return joined, err
}
