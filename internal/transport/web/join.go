package web

import (
	"cmp"
	"slices"

	"github.com/switchboard/switchboard/internal/account/owner"
	"github.com/switchboard/switchboard/internal/account/session"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

// offerCookie holds the seal of the key that the invitation's page showed.
const offerCookie = "offer"

type joinData struct {
	owner.Invitation
	// Joined is set if the visitor is in the team already.
	Joined *owner.Team
	// Offer is for a visitor who is not signed in.
	Offer   owner.Offer
	Problem *fault.Error
}

// showInvitation does not use it up, since chat programs fetch a link for its preview.
func showInvitation(v *visit) error { return v.showInvitation(nil) }

// showInvitation offers the same key again after a refusal or a reload, since it may have been saved already.
func (v *visit) showInvitation(failure error) error {
	owners, token := v.board.Parts.Owners, v.PathValue("token")
	invitation, err := owners.Invitation(v.Context(), token)
	if err != nil {
		return err
	}
	if err := v.identify(); err != nil && !fault.Is(err, fault.Unauthorized) {
		return err
	}
	status, problem := v.outcome(failure)
	data := joinData{Invitation: invitation, Problem: problem}
	if v.Person.ID == "" {
		data.Offer = owners.OfferKey(token, cmp.Or(v.PostForm.Get("seal"), v.cookie(offerCookie)))
		v.setCookie(offerCookie, data.Offer.Seal, returnLife)
	}
	if i := slices.IndexFunc(v.Teams, invitation.IsFor); i >= 0 {
		data.Joined = &v.Teams[i]
	}
	return v.show(status, page{Template: "join", Title: "Join a team", Data: data})
}

func acceptInvitation(v *visit) error {
	if err := v.readOpenForm(); err != nil {
		return err
	}
	var team owner.Team
	err := v.identify()
	switch asNew := v.PostForm.Has("name"); {
	case err == nil && asNew:
		err = fault.New(fault.Conflict, "this browser has signed in meanwhile, so no account was made")
	case err == nil:
		team, err = call[owner.Team](v, "accept_invitation", owner.AcceptInput{Invitation: v.PathValue("token")})
	case fault.Is(err, fault.Unauthorized) && asNew:
		taken := owner.Offer{APIKey: v.PostForm.Get("key"), Seal: v.PostForm.Get("seal")}
		team, err = v.board.Parts.Owners.AcceptAsNew(v.Context(), v.PathValue("token"), v.PostForm.Get("name"), taken)
		if err == nil {
			err = v.signIn(session.Proof{PersonID: team.PersonID}) // not by the key, so that one who did not keep it can replace it
		}
	}
	if err != nil {
		return v.showInvitation(err)
	}
	v.setCookie(offerCookie, "", 0)
	return v.moveIn(v.overviewOf(team))
}

func (v *visit) overviewOf(team owner.Team) string {
	return v.Root() + teamPrefix[1:] + team.Slug + "/"
}
