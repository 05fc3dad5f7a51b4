package web

import (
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
		return v.showLive("/settings/account", accountPage)
	})
	b.page("/settings/team", teamPage)
	b.private("POST /teams", createTeam)
}

type accountData struct {
	Sessions []session.Session
	owner.WaysIn
}

func accountPage(v *visit) page {
	return page{Template: "account", Title: "Account", Section: "settings", Data: accountData{
		Sessions: read[session.List](v, "list_sessions", struct{}{}).Sessions,
		WaysIn: owner.WaysIn{
			Keys:       read[owner.KeyList](v, "list_keys", struct{}{}).Keys,
			Identities: read[owner.IdentityList](v, "list_identities", struct{}{}).Identities,
			Issuer:     v.board.Parts.Owners.Issuer,
		},
	}}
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
	owner.MemberList
	Invitations []owner.Invitation
	// Grantable is the roles that the visitor may give.
	Grantable []owner.Role
	// Deletable is set if the visitor may delete the team, and it has no live endpoint.
	Deletable bool
}

func teamPage(v *visit) page {
	if v.Team == nil {
		v.fail(fault.New(fault.NotFound, "choose a team first, under Settings → Account"))
		return page{}
	}
	data := teamData{
		MemberList: read[owner.MemberList](v, "list_members", struct{}{}),
		Grantable:  v.Team.Role.AndBelow(), Deletable: v.Can("delete_team") && !v.hasEndpoints(),
	}
	if v.Can("list_invitations") {
		data.Invitations = read[owner.InvitationList](v, "list_invitations", struct{}{}).Invitations
	}
	return page{Template: "team", Title: v.Team.Name, Section: "settings", Data: data}
}

// CLIExports is the lines that point a shell's CLI at this server, with a key.
func (v *visit) CLIExports(apiKey string) string {
	return "export SWITCHBOARD_URL='" + strings.ReplaceAll(v.board.BaseURL, "'", "%27") + "'\nexport SWITCHBOARD_API_KEY=" + apiKey
}
