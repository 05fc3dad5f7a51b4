package web

import (
	"net/http"
	"time"

	"github.com/switchboard/switchboard/internal/session"
)

// cookieLife is the longest that browsers allow. The session's own life ends it sooner.
const cookieLife = 400 * 24 * time.Hour

func (b *Board) signInRoutes() {
	b.open("GET /signin", func(v *visit) error {
		if v.identify() == nil {
			return v.redirect(v.returnTo())
		}
		return v.show(http.StatusOK, page{Template: "signin", Title: "Sign in"})
	})
	// Chat programs fetch a link for its preview, so only the button uses it up.
	b.open("GET "+session.LinkPath+"{token}", func(v *visit) error {
		personID, err := b.Parts.Sessions.Peek(v.Context(), v.PathValue("token"))
		if err != nil {
			return err
		}
		person, err := b.Parts.Owners.Get(v.Context(), personID, struct{}{})
		if err != nil {
			return err
		}
		return v.show(http.StatusOK, page{Template: "signin_link", Title: "Sign in", Data: person})
	})
	b.open("POST "+session.LinkPath+"{token}", func(v *visit) error {
		personID, err := b.Parts.Sessions.Redeem(v.Context(), v.PathValue("token"))
		if err == nil {
			err = v.signIn(personID)
		}
		if err != nil {
			return err
		}
		return v.redirect(v.returnTo())
	})
	b.private("POST /signout", func(v *visit) error {
		if err := b.Parts.Sessions.Revoke(v.Context(), v.Person.ID, session.Ref{ID: v.Session.ID}); err != nil {
			return err
		}
		v.setCookie(sessionCookie, "", 0)
		return v.redirect(v.Root() + "signin")
	})
}

func (v *visit) signIn(personID string) error {
	token, err := v.board.Parts.Sessions.Start(v.Context(), personID, v.UserAgent())
	if err == nil {
		v.setCookie(sessionCookie, token, cookieLife)
	}
	return err
}

// returnTo is the page that asked for the sign-in, once, or else the overview.
func (v *visit) returnTo() string {
	v.setCookie(returnCookie, "", 0)
	return v.onBoard(v.cookie(returnCookie), v.Root())
}
