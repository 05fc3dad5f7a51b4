package cli

import (
	"encoding/json"

	"github.com/jonboulle/clockwork"
	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/instance"
	"github.com/switchboard/switchboard/internal/owner"
)

func adminCommand() *cobra.Command {
	admin, user := &cobra.Command{Use: "admin"}, &cobra.Command{Use: "user"}
	load := addSettings(admin.PersistentFlags(), "DATA_DIR", "DATABASE_URL")
	add := &cobra.Command{Use: "add NAME", Args: cobra.ExactArgs(1), RunE: func(cmd *cobra.Command, args []string) error {
		c, err := load()
		if err != nil {
			return err
		}
		clock := clockwork.NewRealClock()
		d, err := instance.Open(cmd.Context(), c, clock)
		if err != nil {
			return err
		}
		defer d.Close()
		added, err := owner.New(d, clock).Add(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		return json.NewEncoder(cmd.OutOrStdout()).Encode(added)
	}}
	add.Flags().Bool("json", false, "print JSON")
	user.AddCommand(add)
	admin.AddCommand(user)
	return admin
}
