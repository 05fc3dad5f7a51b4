package cli

import (
	"log/slog"

	"github.com/jonboulle/clockwork"
	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/client/channel"
	mcpclient "github.com/switchboard/switchboard/internal/client/remote"
)

func channelCommand() *cobra.Command {
	cmd := command("channel", "Relay an endpoint's tools and doorbells to an MCP client over stdio", func(r *run) error {
		endpoint, err := mcpclient.FromEnv()
		if err != nil {
			return err
		}
		log := slog.New(slog.NewTextHandler(r.cmd.ErrOrStderr(), nil))
		if r.json {
			log = slog.New(slog.NewJSONHandler(r.cmd.ErrOrStderr(), nil))
		}
		return channel.Run(channel.Config{
			Endpoint: endpoint, In: r.cmd.InOrStdin(), Out: r.cmd.OutOrStdout(), Log: log, Clock: clockwork.NewRealClock(),
		})
	})
	cmd.Long = cmd.Short + ".\n\n" +
		"The client, such as Claude Code, starts this command, with " + mcpclient.URLVariable + "\n" +
		"and " + mcpclient.TokenVariable + " set. It logs to standard error, and ends when its input does."
	cmd.Flags().Lookup("json").Usage = "log as JSON"
	return cmd
}
