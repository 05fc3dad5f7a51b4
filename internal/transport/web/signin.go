package web

import (
	"net/http"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/account/session"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

// cookieLife is the longest that browsers allow. The session's own life ends it sooner.
const cookieLife = 400 * 24 * time.Hour

func (b *Board) signInRoutes() {
	b.open("GET /signin", func(v *visit) error {
		if v.identify() == nil {
			return v.moveIn()
		}
		v.rememberNext()
		return v.show(http.StatusOK, page{Template: "signin", Title: "Sign in"})
	})
	// Chat programs fetch a link for its preview, so only the button uses it up.
	b.open("GET "+session.LinkPath+"{token}", showLink)
	b.open("POST "+session.LinkPath+"{token}", func(v *visit) error {
		personID, err := b.Parts.Sessions.Redeem(v.Context(), v.PathValue("token"))
		if err == nil {
			err = v.signIn(personID)
		}
		if err != nil {
			return err
		}
		return v.moveIn()
	})
	b.open("POST /signout", signOut)
	if b.SSO != nil {
		b.ssoRoutes()
	}
}

func showLink(v *visit) error {
	personID, err := v.board.Parts.Sessions.Peek(v.Context(), v.PathValue("token"))
	if err != nil {
		return err
	}
	person, err := v.board.Parts.Owners.Get(v.Context(), personID, struct{}{})
	if err != nil {
		return err
	}
	_ = v.identify() // only to warn one who is signed in as somebody else
	return v.show(http.StatusOK, page{Template: "signin_link", Title: "Sign in", Data: person})
}

// signOut also works in a tab whose session has ended.
func signOut(v *visit) error {
	sessions := v.board.Parts.Sessions
	current, err := sessions.Authenticate(v.Context(), v.cookie(sessionCookie))
	if err == nil {
		err = sessions.Revoke(v.Context(), current.PersonID, session.Ref{ID: current.ID})
	}
	if err != nil && !fault.Is(err, fault.Unauthorized) {
		return err
	}
	v.setCookie(sessionCookie, "", 0)
	return v.redirect(v.Root() + "signin")
}

func (v *visit) signIn(personID string) error {
	token, err := v.board.Parts.Sessions.Start(v.Context(), personID, v.UserAgent(), v.cookie(sessionCookie))
	if err == nil {
		v.setCookie(sessionCookie, token, cookieLife)
	}
	return err
}

// wanted is the page to go to after signing in: the one in the parameter next,
// which is relative to the root, else the one that asked for the sign-in.
func (v *visit) wanted() string {
	if next := v.Query("next"); next != "" {
		return v.onBoard(v.Root()+strings.TrimPrefix(next, "/"), v.Root())
	}
	return v.onBoard(v.cookie(returnCookie), v.Root())
}

// rememberNext keeps the parameter next for a sign-in that ends on another page.
func (v *visit) rememberNext() {
	if v.Query("next") != "" {
		v.setCookie(returnCookie, v.wanted(), returnLife)
	}
}

// moveIn goes to the wanted page, once.
func (v *visit) moveIn() error {
	v.setCookie(returnCookie, "", 0)
	return v.redirect(v.wanted())
}
