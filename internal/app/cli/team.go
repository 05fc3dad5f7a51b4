package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/account/owner"
	"github.com/switchboard/switchboard/internal/platform/id"
)

func teamCommand() *cobra.Command {
	return group("team", "Share endpoints, work and alerts with other people",
		personal("create NAME", "Create a team, with you as its owner", func(r *run) error {
			return show(r, "create_team", owner.TeamInput{Name: r.arg}, drawTeam)
		}),
		personal("list", "List the teams that you are in", func(r *run) error {
			return show(r, "list_teams", nil, func(s *screen, list owner.TeamList) {
				table(s, "teams", list.Teams, "SLUG\tROLE\tNAME", func(t owner.Team) []any { return []any{t.Slug, t.Role, t.Name} })
			})
		}),
		onTeam("show [TEAM]", "Show a team, and your role in it", func(r *run) error { return show(r, "get_team", nil, drawTeam) }),
		onTeam("delete TEAM", "Delete a team that has no live endpoint", func(r *run) error {
			return confirm(r, "delete_team", nil, "Deleted %s.", r.arg)
		}),
		onTeam("members [TEAM]", "List a team's people", func(r *run) error {
			return show(r, "list_members", nil, func(s *screen, list owner.MemberList) {
				table(s, "members", list.Members, "ID\tROLE\tJOINED\tNAME", func(m owner.Member) []any { return []any{m.ID, m.Role, m.JoinedAt, m.Name} })
			})
		}),
		onTeam("role MEMBER ROLE", "Make somebody a member, an admin or an owner", func(r *run) error {
			in := owner.RoleInput{MemberRef: owner.MemberRef{Member: r.arg}, Role: owner.Role(r.args[1])}
			return show(r, "set_member_role", in, func(s *screen, m owner.Member) { s.line("%s is now %s in %s.", m.Name, m.Role, r.server.team) })
		}),
		onTeam("remove MEMBER", "Take somebody out of a team", func(r *run) error {
			return confirm(r, "remove_member", owner.MemberRef{Member: r.arg}, "Removed %s from %s. Endpoint tokens that they have seen work until you rotate them.", r.arg, r.server.team)
		}),
		onTeam("leave TEAM", "Take yourself out of a team", leaveTeam),
		teamInvite(),
		onTeam("invitations [TEAM]", "List the invitations that can still be used", func(r *run) error {
			return show(r, "list_invitations", nil, func(s *screen, list owner.InvitationList) {
				table(s, "invitations", list.Invitations, "ID\tROLE\tEXPIRES\tBY\tNOTE", func(i owner.Invitation) []any {
					return []any{i.ID, i.Role, i.ExpiresAt, i.InvitedBy, i.Note}
				})
			})
		}),
		onTeam("revoke-invitation ID", "Revoke an invitation", func(r *run) error {
			return confirm(r, "revoke_invitation", owner.Ref{ID: r.arg}, "Revoked %s.", r.arg)
		}),
		personal("join LINK", "Join a team with an invitation", func(r *run) error {
			return show(r, "accept_invitation", owner.AcceptInput{Invitation: r.arg}, drawTeam)
		}))
}

// onTeam makes a command on a team itself: the one in its argument TEAM, else
// in --team or its variable, else the person's only one.
func onTeam(use, short string, do func(*run) error) *cobra.Command {
	return remote(use, short, func(r *run) (err error) {
		if strings.Contains(use, "TEAM") && r.arg != "" {
			if r.given("team") != "" {
				return usageError("name the team once: as the argument, or with --team")
			}
			r.server.team = r.arg
		}
		if r.server.team == "" {
			if r.server.team, err = onlyTeam(r); err != nil {
				return err
			}
		}
		return do(r)
	})
}

// findTeam acts for the team that owns the id in the first argument, since a command may
// pick from a list before it names that id. Those on todos and events never do, and
// can take several teams' at once, so the server finds each one's.
func (r *run) findTeam() error {
	key := strings.ToLower(strings.TrimSpace(r.arg))
	if r.server.team != "" || !id.Is(key) || strings.HasPrefix(key, "td_") || strings.HasPrefix(key, "ev_") {
		return nil
	}
	found, _, err := fetch[owner.TeamList](r, "list_teams", owner.TeamsInput{Owning: key})
	if len(found.Teams) == 1 {
		r.server.team = found.Teams[0].Slug
	}
	return err
}

func onlyTeam(r *run) (slug string, _ error) {
	list, _, err := fetch[owner.TeamList](r, "list_teams", nil)
	if err != nil {
		return "", err
	}
	var slugs []string
	for _, t := range list.Teams {
		slugs = append(slugs, t.Slug)
	}
	switch len(slugs) {
	case 0:
		return "", errors.New("you are in no team; make one with 'switchboard team create NAME'")
	case 1:
		return slugs[0], nil
	}
	return "", usageError("say which team with --team: " + strings.Join(slugs, ", "))
}

func leaveTeam(r *run) error {
	me, _, err := fetch[owner.Owner](r, "get_me", nil)
	if err != nil {
		return err
	}
	return confirm(r, "remove_member", owner.MemberRef{Member: me.ID}, "You left %s.", r.arg)
}

func teamInvite() *cobra.Command {
	var in owner.InviteInput
	cmd := onTeam("invite [TEAM]", "Print a link that lets one person join, within 7 days", func(r *run) error {
		return show(r, "create_invitation", in, func(s *screen, i owner.Invited) {
			s.heading("Invitation " + i.ID + ". Its link is shown only now, and works once.")
			s.fields("Team", i.Team, "Role", i.Role, "Note", i.Note, "Expires", i.ExpiresAt, "Link", i.URL)
		})
	})
	cmd.Flags().StringVar((*string)(&in.Role), "role", "member", "member, admin or owner")
	cmd.Flags().StringVar(&in.Note, "note", "", "whom it is for, to tell invitations apart")
	return cmd
}

func drawTeam(s *screen, t owner.Team) {
	s.heading("Team " + t.Slug)
	s.fields("Name", t.Name, "Your role", t.Role, "Created", t.CreatedAt)
	s.line("\nTo act for it, add --team %s to a command, or set %s.", t.Slug, teamVariable)
}
