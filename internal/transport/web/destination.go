package web

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/account/owner"
	paging "github.com/switchboard/switchboard/internal/platform/page"
)

// Toward is the address of a step of a sign-in that ends at the destination.
// That travels in the parameter next, relative to the root, so each tab has its own.
func (v *visit) Toward(step, destination string) string {
	next := strings.TrimPrefix(destination, v.Root())
	if next == "" {
		return v.Root() + step
	}
	return v.Root() + step + "?next=" + url.QueryEscape(next)
}

// destination reads what Toward wrote. It is empty if there is none, or if it is not on the board.
func (v *visit) destination() string {
	if next := strings.TrimPrefix(v.Query("next"), "/"); next != "" {
		return v.onBoard(v.Root()+next, "")
	}
	return ""
}

// invitationAt returns the token of the invitation whose page the destination is, if it is one's.
func (v *visit) invitationAt(destination string) string {
	token, invited := strings.CutPrefix(destination, v.Root()+owner.InvitationPath[1:])
	if !invited {
		return ""
	}
	token, _, _ = strings.Cut(token, "?") // mail programs add to links
	return token
}

// moveIn ends a sign-in at the destination, or else at the person's home.
func (v *visit) moveIn(destination string) error {
	v.setCookie(returnCookie, "", 0)
	if destination == "" {
		v.teamKey, v.Team = "", nil
		v.teamKey = v.homeTeam()
	}
	return v.redirect(cmp.Or(destination, v.Base()))
}

// findHome moves a visit that comes to the root from outside, as by a bookmark,
// into the person's home. The board's own links still reach their personal overview.
func (v *visit) findHome() bool {
	if v.URL.Path != "/" || v.Team != nil || v.Referer() != "" || v.asksForStream() {
		return false
	}
	v.teamKey = v.homeTeam()
	return v.teamKey != ""
}

// homeTeam is the slug of the first team of a person who has no endpoint of their own.
func (v *visit) homeTeam() string {
	if len(v.Teams) == 0 || v.hasEndpoints() {
		return ""
	}
	return v.Teams[0].Slug
}

// hasEndpoints reports whether the owner whose page this is has a live one.
func (v *visit) hasEndpoints() bool {
	return len(read[endpoint.List](v, "list_endpoints", endpoint.ListInput{Request: paging.Request{Limit: 1}}).Endpoints) > 0
}
