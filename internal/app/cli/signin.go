package cli

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/account/owner"
	"github.com/switchboard/switchboard/internal/account/session"
	"github.com/switchboard/switchboard/internal/app/config"
	"github.com/switchboard/switchboard/internal/app/instance"
	"github.com/switchboard/switchboard/internal/app/server"
)

func openCommand() *cobra.Command {
	cmd := remote("open [PATH]", "Print a one-time link that signs a browser in to the board", printLink)
	cmd.Example = "  switchboard open\n  switchboard open todos --team ops"
	return cmd
}

func printLink(r *run) error {
	var teamPath string
	if r.server.team != "" {
		team, _, err := fetch[owner.Team](r, "get_team", nil)
		if err != nil {
			return err
		}
		teamPath = "t/" + team.Slug + "/"
	}
	link, _, err := fetch[session.Link](r, "create_sign_in_link", nil)
	if err != nil {
		return err
	}
	base, next := link.URL[:max(0, strings.LastIndex(link.URL, session.LinkPath))], strings.TrimSpace(r.arg)
	if page, whole := strings.CutPrefix(next+"/", base+"/"); whole { // as from an alert, which names its own team
		next = strings.TrimSuffix(page, "/")
	} else if strings.Contains(next, "://") {
		return usageError("PATH must be a page of " + base + ", such as todos")
	} else {
		next = teamPath + strings.TrimLeft(next, "/")
	}
	if next != "" {
		link.URL += "?next=" + url.QueryEscape(next)
	}
	r.note("Open this in a browser. It works once, within 15 minutes.")
	return printValue(r, link, func(s *screen, link session.Link) { s.line("%s", link.URL) })
}

// offerSignIn tells a person who started the server by hand how to reach the
// board. A link is a credential, so it goes to a terminal or nowhere. A
// container's first process gets none: its terminal is copied into a log.
func offerSignIn(ctx context.Context, out io.Writer, s *server.Server, c config.Config) {
	if !isTerminal(out) {
		return
	}
	if c.DatabaseURL != "" {
		fmt.Fprintf(out, "\nTo sign in to the board, get an API key with 'switchboard admin user add NAME', and run:\n  %s=%s %s=sbk_… switchboard open\n\n",
			urlVariable, shellWord(s.LocalURL), keyVariable)
		return
	}
	if os.Getpid() != 1 {
		_, apiKey := instance.Local(c.DataDir)
		if link, err := s.SignInLink(ctx, apiKey); err == nil { // that key may have been revoked
			fmt.Fprintf(out, "\nOpen the board. This link works once, within 15 minutes; 'switchboard open' prints another:\n  %s\n\n", link.URL)
			return
		}
	}
	fmt.Fprint(out, "\nTo sign in to the board, run: switchboard open\n\n")
}

func sessionCommand() *cobra.Command {
	return group("session", "Manage the browsers that are signed in as you",
		personal("list", "List them", func(r *run) error {
			return show(r, "list_sessions", nil, func(s *screen, list session.List) {
				table(s, "sessions", list.Sessions, "ID\tSIGNED IN\tLAST USED\tBROWSER", func(b session.Session) []any {
					return []any{b.ID, b.CreatedAt, b.LastSeenAt, b.Browser}
				})
			})
		}),
		personal("revoke ID", "Sign one out", func(r *run) error {
			return confirm(r, "revoke_session", session.Ref{ID: r.arg}, "Signed out %s.", r.arg)
		}))
}

func identityCommand() *cobra.Command {
	return group("identity", "Manage how you sign in through an identity provider",
		personal("list", "List the identities that sign in as you", func(r *run) error {
			return show(r, "list_identities", nil, func(s *screen, list owner.IdentityList) {
				table(s, "identities", list.Identities, "ID\tISSUER\tSUBJECT\tADDRESS", func(i owner.Identity) []any {
					return []any{i.ID, i.Issuer, i.Subject, i.Email}
				})
			})
		}),
		personal("unlink ID", "Stop one from signing in as you", func(r *run) error {
			return confirm(r, "unlink_identity", owner.Ref{ID: r.arg}, "Unlinked %s.", r.arg)
		}))
}
