package web

import (
	"strings"

	"github.com/switchboard/switchboard/internal/account/owner"
	"github.com/switchboard/switchboard/internal/account/sso"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

// tripCookie ties the provider's answer to the browser that asked for it.
const tripCookie = "oidc"

func (b *Board) ssoRoutes() {
	b.open("POST /oidc/start", func(v *visit) error {
		v.rememberNext()
		return v.visitProvider("")
	})
	b.private("POST /oidc/link", func(v *visit) error { return v.visitProvider(v.Session.ID) })
	b.open("GET "+sso.CallbackPath, func(v *visit) error {
		v.setCookie(tripCookie, "", 0)
		claims, linkingSession, err := b.SSO.Finish(v.Context(), v.cookie(tripCookie), v.URL.Query())
		switch {
		case err != nil:
			return err
		case linkingSession != "":
			return v.linkIdentity(claims, linkingSession)
		}
		return v.signInWith(claims)
	})
}

// HasSSO reports whether the operator has set up single sign-on.
func (v *visit) HasSSO() bool { return v.board.SSO != nil }

// visitProvider takes the id of the session whose person wants to link an identity, if any.
func (v *visit) visitProvider(linkingSession string) error {
	location, ticket, err := v.board.SSO.Begin(linkingSession)
	if err != nil {
		return err
	}
	v.setCookie(tripCookie, ticket, sso.TripLife)
	return v.redirect(location)
}

func (v *visit) linkIdentity(claims owner.Claims, sessionID string) error {
	if v.identify() != nil || v.Session.ID != sessionID {
		return fault.New(fault.Forbidden, "the session that asked for this has ended; sign in and start again")
	}
	if err := v.board.Parts.Owners.Link(v.Context(), v.Person.ID, claims); err != nil {
		return err
	}
	return v.redirect(v.Root() + "settings/account")
}

// signInWith counts one who came from an invitation's page as invited.
func (v *visit) signInWith(claims owner.Claims) error {
	invitation, invited := strings.CutPrefix(v.wanted(), v.Root()+owner.InvitationPath[1:])
	if !invited {
		invitation = ""
	}
	personID, joined, err := v.board.Parts.Owners.Admit(v.Context(), claims, invitation)
	if err == nil {
		err = v.signIn(personID)
	}
	switch {
	case err != nil:
		return err
	case joined != nil:
		return v.moveInto(*joined)
	}
	return v.moveIn()
}
