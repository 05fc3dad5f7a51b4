package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/app/config"
	"github.com/switchboard/switchboard/internal/app/instance"
	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/work/room"
)

func pruneCommand() *cobra.Command {
	var in room.PruneInput
	cmd := remote("prune", "Make room: remove finished todos, their logs and events before the retention does", func(r *run) error {
		return show(r, "prune_history", in, func(s *screen, p room.Pruned) {
			s.line("Removed %s and %s. Storage: %s.", text.Plural(p.Todos, "todo"), text.Plural(p.Events, "event"), p.Storage.String())
			if p.Storage.NearlyFull() {
				s.line("For more room, give a shorter age, add --undecided, or cancel open work first with 'switchboard todo cancel'.")
			}
		})
	})
	cmd.Example = "  switchboard prune --older-than 7d"
	cmd.Flags().StringVar(&in.OlderThan, "older-than", "", "only what finished or arrived more than this `long` ago, such as 7d")
	cmd.Flags().BoolVar(&in.Undecided, "undecided", false, "remove dead letters and deliveries in quarantine too")
	_ = cmd.MarkFlagRequired("older-than") // fails only for an unknown name
	return cmd
}

func compactCommand() *cobra.Command {
	return onInstance("compact", "Rewrite a stopped server's SQLite file, so that it shrinks now and after each prune",
		func(ctx context.Context, _ *run, o instance.Operator) (instance.Compacted, error) {
			return o.Compact(ctx)
		},
		func(s *screen, _ config.Config, c instance.Compacted) {
			s.line("The file went from %s to %s, and shrinks by itself from now on.", c.Before.String(), c.After.String())
		})
}
