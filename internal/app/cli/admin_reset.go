package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/app/config"
	"github.com/switchboard/switchboard/internal/app/instance"
)

func resetKeyCommand() *cobra.Command {
	var sure bool
	cmd := onInstance("reset-key", "Replace an encryption key that is lost: keep all the work, and list the secrets to make again",
		func(ctx context.Context, r *run, o instance.Operator) (done instance.Reset, err error) {
			given, err := r.newKey()
			switch {
			case err != nil:
				return done, err
			case !sure:
				return done, usageError("this gives up, for good, the secrets of all webhooks, hooks, connections and sinks; if the key cannot be found, add --give-up-secrets")
			case given == nil && o.Config.DatabaseURL != "" && o.Config.EncryptionKey == "":
				return done, errNoPlaceForKey
			}
			return o.ResetKey(ctx, given)
		}, drawReset)
	cmd.Flags().BoolVar(&sure, "give-up-secrets", false, "confirm that the key cannot be found")
	cmd.Flags().String(newKeyFlag, "", "`file` that holds the new key, and is made if it does not exist (default: the key's variable, or else the data folder's)")
	return cmd
}

func drawReset(s *screen, _ config.Config, r instance.Reset) {
	if r.Already {
		s.line("The key from %s fits the database, so nothing was changed.", r.KeyFrom)
	} else {
		s.line("All the work is kept, and the new key is in %s. Keep a copy of it somewhere else, and make a new backup.", r.KeyFrom)
	}
	if r.SetVariable {
		s.line("Put it in %s before you start a server.", instance.KeyVariable)
	}
	if len(r.Lost) == 0 {
		s.line("There is no secret to make again.")
		return
	}
	s.line("Start the server, and have each owner run their commands in this order. 'switchboard doctor' lists what is left.")
	for _, lost := range r.Lost {
		s.line("\nThe %s %s of %s: %s.", lost.Kind, lost.Name, lost.Owner, lost.Effect)
		for _, command := range lost.Commands {
			s.line("  %s", command)
		}
	}
}
