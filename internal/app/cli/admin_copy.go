package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/app/config"
	"github.com/switchboard/switchboard/internal/app/instance"
)

func copyCommand() *cobra.Command {
	var to string
	cmd := onInstance("copy", "Copy a stopped server's database into an empty one on PostgreSQL",
		func(ctx context.Context, _ *run, o instance.Operator) (instance.Contents, error) {
			url, err := config.ParseDatabaseURL(strings.TrimSpace(to))
			if err != nil {
				return instance.Contents{}, usageError("--to must start with postgres://")
			}
			return o.Copy(ctx, url)
		}, drawCopied)
	cmd.Flags().StringVar(&to, "to", "", "postgres:// `URL` of the empty database; its password may be in PGPASSWORD")
	_ = cmd.MarkFlagRequired("to")
	return cmd
}

func drawCopied(s *screen, c config.Config, copied instance.Contents) {
	s.line("Copied %s. Each of the %s tables has the same count in both.", summarize(copied), len(copied.Tables))
	if c.DatabaseURL == "" {
		s.line("The old folder keeps its data, and from now on refuses a server or a backup.")
	} else {
		s.line("The source is unchanged, and a server that is started on it again will not see the copy's work.")
	}
	s.heading("Start the server with:")
	key := "the same as now"
	if copied.KeyFrom != instance.KeyVariable {
		key = "what is in " + cmp.Or(copied.KeyFrom, "the output of: openssl rand -base64 32")
	}
	s.fields("SWITCHBOARD_DATABASE_URL", "the URL that you gave to --to", instance.KeyVariable, key)
	if c.DatabaseURL == "" {
		s.heading("Every API key still works. Give the CLI:")
		s.fields(urlVariable, "the server's URL", keyVariable, "what is in "+instance.APIKeyPath(c.DataDir))
	}
}
