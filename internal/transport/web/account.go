package web

import (
	"net/http"
	"slices"
	"strings"

	"github.com/switchboard/switchboard/internal/account/owner"
	"github.com/switchboard/switchboard/internal/account/session"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

func (b *Board) accountRoutes() {
	b.private("GET /settings", func(v *visit) error {
		if v.Can("list_sinks") {
			return v.redirect(v.Base() + "settings/notifications")
		}
		return v.redirect(v.Base() + "settings/team")
	})
	b.private("GET /settings/account", func(v *visit) error {
		if v.Team != nil {
			return v.redirect(v.Root() + "settings/account")
		}
		return showAccount(v)
	})
	b.page("/settings/team", teamPage)
	b.private("POST /teams", createTeam)
}

type accountData struct {
	Sessions   []session.Session
	Keys       []owner.Key
	Identities []owner.Identity
	// CanLink is set if there is a provider, and the person has no identity there.
	CanLink bool
	// Stranded is set if nothing could sign the person in again.
	Stranded bool
}

func showAccount(v *visit) error {
	sessions := read[session.List](v, "list_sessions", struct{}{})
	keys := read[owner.KeyList](v, "list_keys", struct{}{})
	linked := read[owner.IdentityList](v, "list_identities", struct{}{})
	hasIdentity := v.HasSSO() && slices.ContainsFunc(linked.Identities, func(i owner.Identity) bool { return i.Issuer == v.board.SSO.Issuer() })
	return v.show(http.StatusOK, page{Template: "account", Title: "Account", Section: "settings", Data: accountData{
		Sessions: sessions.Sessions, Keys: keys.Keys, Identities: linked.Identities,
		CanLink: v.HasSSO() && !hasIdentity, Stranded: len(keys.Keys) == 0 && !hasIdentity,
	}})
}

// createTeam goes on to the new team's page, which a form cannot name beforehand.
func createTeam(v *visit) error {
	team, err := call[owner.Team](v, "create_team", owner.TeamInput{Name: v.PostForm.Get("name")})
	if err != nil {
		return err
	}
	v.teamKey = team.Slug
	return v.redirect(v.Base() + "settings/team")
}

type teamData struct {
	Members     []owner.Member
	Invitations []owner.Invitation
	// Grantable is the roles that the visitor may give.
	Grantable []owner.Role
}

func teamPage(v *visit) page {
	if v.Team == nil {
		v.fail(fault.New(fault.NotFound, "choose a team first, under Settings → Account"))
		return page{}
	}
	data := teamData{Members: read[owner.MemberList](v, "list_members", struct{}{}).Members, Grantable: v.Team.Role.AndBelow()}
	if v.Can("list_invitations") {
		data.Invitations = read[owner.InvitationList](v, "list_invitations", struct{}{}).Invitations
	}
	return page{Template: "team", Title: v.Team.Name, Section: "settings", Live: true, Data: data}
}

// CLIExports is the lines that point a shell's CLI at this server, with a key.
func (v *visit) CLIExports(apiKey string) string {
	return "export SWITCHBOARD_URL='" + strings.ReplaceAll(v.board.BaseURL, "'", "%27") + "'\nexport SWITCHBOARD_API_KEY=" + apiKey
}
