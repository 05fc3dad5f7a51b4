package web

import (
	"net/http"
	"net/url"

	"github.com/switchboard/switchboard/internal/account/owner"
	"github.com/switchboard/switchboard/internal/account/session"
	"github.com/switchboard/switchboard/internal/account/sso"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

// questionPath is where a person says which account an identity is for.
const questionPath = "oidc/account"

func (b *Board) ssoRoutes() {
	b.open("POST /oidc/start", func(v *visit) error { return v.visitProvider("", v.destination()) })
	b.private("POST /oidc/link", func(v *visit) error { return v.visitProvider(v.Session.ID, v.Root()+"settings/account") })
	b.open("GET "+sso.CallbackPath, onTrip(comeBack))
	b.open("GET /oidc/account", onTrip(askWhichAccount))
	b.open("POST /oidc/account", onTrip(takeAnswer))
}

// HasSSO reports whether the operator has set up single sign-on.
func (v *visit) HasSSO() bool { return v.board.SSO != nil }

// visitProvider takes the id of the session whose person wants to link an identity, if any.
func (v *visit) visitProvider(linkingSession, destination string) error {
	d, err := v.board.SSO.Begin(linkingSession)
	if err != nil {
		return v.showSignIn(destination, err)
	}
	v.setCookie(returnCookie, "", 0) // the trip has it now, and it may be long
	v.dropOldTrips(cookiePiece - v.keep(trip{d.State, d.Ticket, destination}))
	return v.redirect(d.Location)
}

// onTrip serves a step after the provider, to one who may be signed in.
// A failure spends the ticket, and keeps the destination.
func onTrip(step func(*visit, trip) error) func(*visit) error {
	return func(v *visit) error {
		v.signedIn()
		t := v.trip()
		err := step(v, t)
		if err == nil {
			return nil
		}
		t.ticket = ""
		v.keep(t)
		return v.showSignIn(t.destination, err)
	}
}

func comeBack(v *visit, t trip) error {
	ctx, owners := v.Context(), v.board.Parts.Owners
	claims, linkingSession, err := v.board.SSO.Finish(ctx, t.ticket, v.URL.Query())
	if err != nil {
		return err
	}
	holder, err := owners.SignsInAs(ctx, claims)
	switch linking := linkingSession != ""; {
	case err != nil:
		return err
	case linking && (v.Person.ID == "" || v.Session.ID != linkingSession):
		return fault.New(fault.Forbidden, "the session that asked for this has ended; sign in and start again")
	case linking && holder.ID == "":
		return v.arrive(t, owners.Link(ctx, v.Person.ID, claims))
	case !linking && holder.ID != "":
		if err := owners.Readmit(ctx, holder.ID, claims); err != nil {
			return err
		}
		return v.arrive(t, v.signIn(session.Proof{PersonID: holder.ID}))
	case !linking:
		if err := owners.MayEnrol(ctx, claims, v.invitationAt(t.destination)); err != nil {
			return err
		}
	}
	t.ticket = v.board.SSO.Hold(claims)
	v.keep(t)
	return v.redirect(v.Root() + questionPath + "?state=" + url.QueryEscape(t.state))
}

// arrive ends the trip, unless its last step failed.
func (v *visit) arrive(t trip, err error) error {
	if err != nil {
		return err
	}
	v.setCookie(t.purpose(), "", 0)
	return v.moveIn(t.destination)
}

// question is about an identity that is not the visitor's yet. An address or a
// name can't tell whether its person has an account, so they are asked.
type question struct {
	owner.Claims
	// Holder is whom it signs in as now, if anybody.
	Holder      owner.Owner
	Destination string
}

func (v *visit) question(t trip) (q question, err error) {
	q.Destination = t.destination
	if q.Claims, err = v.board.SSO.Resume(t.ticket); err != nil {
		return q, err
	}
	q.Holder, err = v.board.Parts.Owners.SignsInAs(v.Context(), q.Claims)
	return q, err
}

func askWhichAccount(v *visit, t trip) error {
	q, err := v.question(t)
	switch {
	case err != nil:
		return err
	case q.Holder.ID != "" && v.Person.ID == "": // only a fresh answer from the provider signs in to an account that exists
		return fault.New(fault.Conflict, "%s has been connected to an account meanwhile; sign in again", q.Label())
	case q.Holder.ID != "" && q.Holder.ID == v.Person.ID: // as by another tab
		return v.arrive(t, nil)
	}
	return v.show(http.StatusOK, page{Template: "signin_account", Title: "Single sign-on", Data: q})
}

// takeAnswer asks again unless the page showed things as they still are.
func takeAnswer(v *visit, t trip) error {
	if err := v.readOpenForm(); err != nil {
		return err
	}
	ctx, owners := v.Context(), v.board.Parts.Owners
	q, err := v.question(t)
	switch {
	case err != nil || v.PostForm.Get("to") != v.Person.ID || v.PostForm.Get("from") != q.Holder.ID:
		return v.redirect(v.Here())
	case v.Person.ID != "" && q.Holder.ID != "":
		return v.arrive(t, owners.Relink(ctx, v.Person.ID, q.Claims, q.Holder))
	case v.Person.ID != "":
		return v.arrive(t, owners.Link(ctx, v.Person.ID, q.Claims))
	}
	personID, joined, err := owners.Enrol(ctx, q.Claims, v.invitationAt(t.destination))
	if err != nil {
		return err
	}
	if joined != nil {
		t.destination = v.overviewOf(*joined)
	}
	return v.arrive(t, v.signIn(session.Proof{PersonID: personID}))
}
