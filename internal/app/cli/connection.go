package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/alert/connection"
	"github.com/switchboard/switchboard/internal/alert/outbox"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

// Each kind of connection is also the flag that takes its server's URL.
const (
	gotify  = "gotify"
	ntfy    = "ntfy"
	apprise = "apprise"
	github  = "github"
	gitea   = "gitea"
)

var kinds = []string{gotify, ntfy, apprise, cairn, github, gitea}

// connectionSecrets is what each kind of connection holds.
var connectionSecrets = map[string]question{
	gotify:  {what: "the Gotify application's token"},
	ntfy:    {what: "the ntfy token", optional: true},
	apprise: {what: "the Apprise URLs", optional: true},
	cairn:   {what: "the Cairn token"},
	github:  {what: "the GitHub token"},
	gitea:   {what: "the Gitea or Forgejo token"},
}

func connectionCommand() *cobra.Command {
	return group("connection", "Manage the servers and secrets that sinks, digests and webhooks use",
		connectionAdd(), connectionRotate(),
		remote("list", "List your connections, without their secrets", func(r *run) error {
			return show(r, "list_connections", struct{}{}, func(s *screen, list connection.List) {
				table(s, "connections", list.Connections, "NAME\tKIND\tSECRET\tCREATED\tROTATED\tSERVER", func(c connection.Connection) []any {
					return []any{c.Name, c.Kind, yesOrNo(c.HasSecret || c.HasLogin), c.CreatedAt, c.RotatedAt, c.AccountKey}
				})
			})
		}),
		remote("test NAME", "Check a connection's server and token without sending anything", func(r *run) error {
			return showTrial(r, "test_connection", connection.Ref{Name: r.arg}, "The server of %s answers as it should. No message was sent.")
		}),
		remote("delete NAME", "Delete a connection that no sink, digest or webhook uses", func(r *run) error {
			return confirm(r, "delete_connection", connection.Ref{Name: r.arg}, "Deleted %s.", r.arg)
		}))
}

func connectionAdd() *cobra.Command {
	cmd := remote("add NAME", "Store a server's URL and secret, for sinks, digests or webhooks to use", func(r *run) (err error) {
		in := r.namedServer()
		if in.Login, err = r.login(); err != nil {
			return err
		}
		if in.Secret, err = r.ask(connectionSecrets[in.Kind]); err != nil {
			return err
		}
		return show(r, "create_connection", in, func(s *screen, c connection.Connection) {
			s.heading("Connection " + c.Name)
			s.fields("Kind", c.Kind, "Server", c.AccountKey, "Secret", yesOrNo(c.HasSecret), "Login", yesOrNo(c.HasLogin))
			switch c.Kind {
			case github, gitea:
				s.line("\nTo use it: %s", s.server.suggest("webhook add --source "+c.Kind+" --repo OWNER/REPO --connection "+c.Name+" --trust YOUR_LOGIN"))
			case cairn:
				s.line("\nTo use it: %s", s.server.suggest("digest add NAME --schedule TIMES --cairn "+c.Name))
			default:
				s.line("\nTo use it: %s", s.server.suggest("sink add NAME --connection "+c.Name))
			}
		})
	})
	cmd.Flags().String(cairn, "", "the `URL` of a Cairn server, for digests")
	cmd.Flags().String(github, "", "the `URL` of GitHub, such as https://github.com, for webhooks")
	cmd.Flags().String(gitea, "", "the `URL` of a Gitea or Forgejo server, for webhooks")
	addServerFlags(cmd, cairn, github, gitea)
	return cmd
}

func connectionRotate() *cobra.Command {
	cmd := remote("rotate NAME", "Replace a connection's secret or login; its sinks go on with the new one", func(r *run) error {
		c, err := r.findConnection(r.arg)
		if err != nil {
			return err
		}
		in := connection.RotateInput{Ref: connection.Ref{Name: c.ID}, RemoveLogin: r.isSet(noLogin)}
		if in.Login, err = r.login(); err != nil {
			return err
		}
		if in.Login == "" && !in.RemoveLogin || r.given(secretFile) != "" {
			secret, err := r.ask(question{what: connectionSecrets[c.Kind].what})
			if err != nil {
				return err
			}
			in.Secret = &secret
		}
		return show(r, "rotate_connection", in, func(s *screen, c connection.Connection) {
			s.line("Rotated %s. To check it: %s", c.Name, s.server.suggest("connection test "+c.Name))
		})
	})
	addAnswerFlag(cmd)
	addLoginFlags(cmd)
	cmd.Flags().Bool(noLogin, false, "Apprise: remove the login")
	cmd.MarkFlagsMutuallyExclusive(askLogin, loginFile, noLogin)
	return cmd
}

// addServerFlags goes with namedServer. Exactly one of them, or of the flags
// called instead, must be given.
func addServerFlags(cmd *cobra.Command, instead ...string) {
	cmd.Flags().String(gotify, "", "the `URL` of a Gotify server")
	cmd.Flags().String(ntfy, "", "the `URL` of an ntfy server")
	cmd.Flags().String(apprise, "", "the `URL` of an Apprise API server")
	addAnswerFlag(cmd)
	addLoginFlags(cmd)
	choices := append([]string{gotify, ntfy, apprise}, instead...)
	cmd.MarkFlagsOneRequired(choices...)
	cmd.MarkFlagsMutuallyExclusive(choices...)
}

// namedServer is the connection that the command line describes, without its secret.
func (r *run) namedServer() connection.CreateInput {
	kind := r.given(kinds...)
	return connection.CreateInput{Name: r.arg, Kind: kind, AccountKey: strings.TrimRight(strings.TrimSpace(r.cmd.Flag(kind).Value.String()), "/")}
}

func (r *run) findConnection(nameOrID string) (connection.Connection, error) {
	list, _, err := fetch[connection.List](r, "list_connections", nil)
	if err != nil {
		return connection.Connection{}, err
	}
	for _, c := range list.Connections {
		if refersTo(nameOrID, c.Name, c.ID) {
			return c, nil
		}
	}
	return connection.Connection{}, fault.Missing("connection")
}

func refersTo(nameOrID, name, id string) bool {
	nameOrID = strings.ToLower(strings.TrimSpace(nameOrID))
	return nameOrID == name || nameOrID == id
}

// showTrial runs a test. To the API a failed one is an answer, and to a shell a failure.
func showTrial(r *run, operation string, in any, passed string) error {
	trial, raw, err := fetch[outbox.Trial](r, operation, in)
	if err != nil {
		return err
	}
	err = printJSON(r, raw, func(s *screen, _ outbox.Trial) {
		if trial.OK {
			s.line(passed, r.arg)
		}
	})
	if err != nil || trial.OK {
		return err
	}
	return fmt.Errorf("the test failed (%s): %s", oneLine(trial.Error), oneLine(trial.Detail))
}

func yesOrNo(b bool) string {
	if b {
		return "yes"
	}
	return "no"
}
