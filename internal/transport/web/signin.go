package web

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/account/owner"
	"github.com/switchboard/switchboard/internal/account/session"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

// cookieLife is the longest that browsers allow. The session's own life ends it sooner.
const cookieLife = 400 * 24 * time.Hour

func (b *Board) signInRoutes() {
	b.open("GET /signin", func(v *visit) error {
		if v.signedIn() {
			return v.moveIn(v.destination())
		}
		return v.showSignIn(v.destination(), nil)
	})
	b.open("POST /signin", signInWithKey)
	// Chat programs fetch a link for its preview, so only the button uses it up.
	b.open("GET "+session.LinkPath+"{token}", showLink)
	b.open("POST "+session.LinkPath+"{token}", signInWithLink)
	b.open("POST /signout", signOut)
	if b.SSO != nil {
		b.ssoRoutes()
	}
}

// signedIn is identify for a page that anyone may see. One who is shut out counts as signed out.
func (v *visit) signedIn() bool {
	if v.cookie(sessionCookie) == "" || v.identify() != nil {
		v.Person = owner.Owner{}
	}
	return v.Person.ID != ""
}

type signInData struct {
	Destination string
	// Invited is set if the destination is an invitation, and Connecting if it is the question after a single sign-on.
	Invited, Connecting bool
	Problem             *fault.Error
}

// showSignIn is also where every failed sign-in ends, so that the next try has the same destination.
func (v *visit) showSignIn(destination string, failure error) error {
	if destination != "" && v.Person.ID == "" {
		v.setCookie(returnCookie, destination, returnLife)
		v.dropOldTrips(maxCookie - len(url.QueryEscape(destination)))
	}
	status, problem := v.outcome(failure)
	return v.show(status, page{Template: "signin", Title: "Sign in", Data: signInData{
		Destination: destination, Problem: problem,
		Invited: v.invitationAt(destination) != "", Connecting: strings.HasPrefix(destination, v.Root()+questionPath),
	}})
}

// outcome is the status of a page that shows its form again after a failure, and what it says.
func (v *visit) outcome(failure error) (status int, problem *fault.Error) {
	if failure == nil {
		return http.StatusOK, nil
	}
	problem = fault.Public(v.board.Log, "board", failure)
	if v.scripted() && problem.Status() < http.StatusInternalServerError {
		return http.StatusOK, problem
	}
	return problem.Status(), problem
}

func signInWithKey(v *visit) error {
	if err := v.readOpenForm(); err != nil {
		return err
	}
	var who session.Proof
	name, key := v.PostForm.Get("name"), v.PostForm.Get("key")
	err := v.board.Door.Check(v.Request, key, func() (err error) {
		who, err = v.board.Parts.Owners.AuthenticateNamed(v.Context(), name, key)
		return err
	})
	if err == nil {
		err = v.signIn(who)
	}
	if err != nil {
		return v.showSignIn(v.destination(), err)
	}
	return v.moveIn(v.destination())
}

func showLink(v *visit) error {
	personID, err := v.board.Parts.Sessions.Peek(v.Context(), v.PathValue("token"))
	if err != nil {
		return v.refuseLink(err)
	}
	person, err := v.board.Parts.Owners.Get(v.Context(), personID, struct{}{})
	if err != nil {
		return err
	}
	v.signedIn() // only to warn one who is signed in as somebody else
	return v.show(http.StatusOK, page{Template: "signin_link", Title: "Sign in", Data: person})
}

func signInWithLink(v *visit) error {
	who, err := v.board.Parts.Sessions.Redeem(v.Context(), v.PathValue("token"))
	if err == nil {
		err = v.signIn(who)
	}
	if err != nil {
		return v.refuseLink(err)
	}
	return v.moveIn(v.linkDestination())
}

func (v *visit) refuseLink(err error) error {
	v.board.Door.Refused(v.Request)
	v.signedIn()
	return v.showSignIn(v.linkDestination(), err)
}

// linkDestination is the link's own, or else that of the last tab that was asked to sign in.
func (v *visit) linkDestination() string {
	return cmp.Or(v.destination(), v.onBoard(v.cookie(returnCookie), ""))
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
	v.dropOldTrips(0) // or this browser's next person could take an identity that a question still holds
	return v.redirect(v.Root() + "signin")
}

// signIn starts a session, and makes the visit that person's.
func (v *visit) signIn(who session.Proof) error {
	ctx, parts := v.Context(), v.board.Parts
	person, err := parts.Owners.Get(ctx, who.PersonID, struct{}{})
	if err != nil {
		return err
	}
	teams, err := parts.Owners.Teams(ctx, who.PersonID, struct{}{})
	if err != nil {
		return err
	}
	token, err := parts.Sessions.Start(ctx, who, v.UserAgent(), v.cookie(sessionCookie))
	if err == nil {
		v.Person, v.Teams = person, teams.Teams
		v.setCookie(sessionCookie, token, cookieLife)
	}
	return err
}
