package web

import (
	"net/http"
	"slices"

	"github.com/switchboard/switchboard/internal/account/owner"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

type joinData struct {
	owner.Invitation
	// Next leads back to this page after a sign-in.
	Next string
	// Joined is set if the visitor is in the team already.
	Joined *owner.Team
}

// showInvitation does not use it up, since chat programs fetch a link for its preview.
func showInvitation(v *visit) error {
	invitation, err := v.board.Parts.Owners.Invitation(v.Context(), v.PathValue("token"))
	if err != nil {
		return err
	}
	if err := v.identify(); err != nil && !fault.Is(err, fault.Unauthorized) {
		return err
	}
	data := joinData{Invitation: invitation, Next: v.URL.Path}
	if i := slices.IndexFunc(v.Teams, invitation.IsFor); i >= 0 {
		data.Joined = &v.Teams[i]
	}
	return v.show(http.StatusOK, page{Template: "join", Title: "Join a team", Data: data})
}

func acceptInvitation(v *visit) error {
	const maxForm = 16 << 10 // anyone can send it, and it holds only a name
	if err := v.readForm(http.MaxBytesReader(v.w, v.Body, maxForm)); err != nil {
		return err
	}
	var team owner.Team
	err := v.identify()
	switch {
	case err == nil:
		team, err = call[owner.Team](v, "accept_invitation", owner.AcceptInput{Invitation: v.PathValue("token")})
	case fault.Is(err, fault.Unauthorized) && v.PostForm.Has("name"):
		team, err = v.board.Parts.Owners.AcceptAsNew(v.Context(), v.PathValue("token"), v.PostForm.Get("name"))
		if err == nil {
			err = v.signIn(team.PersonID)
		}
	}
	if err != nil {
		return err
	}
	return v.moveInto(team)
}

// moveInto goes to the overview of a team that was just joined. The way back to
// its invitation now leads nowhere.
func (v *visit) moveInto(team owner.Team) error {
	v.setCookie(returnCookie, "", 0)
	v.teamKey = team.Slug
	return v.redirect(v.Base())
}
