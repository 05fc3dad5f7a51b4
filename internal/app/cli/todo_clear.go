package cli

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/wire"
	"github.com/switchboard/switchboard/internal/work/queue"
)

func todoRetry() *cobra.Command {
	var in queue.MoveAllInput
	cmd := remote("retry [ID]", "Run a finished todo again or start a waiting one now, or retry every dead letter that matches", func(r *run) error {
		if err := r.filled("to", "to-queue"); err != nil {
			return err
		}
		if r.arg == "" {
			return r.onEveryMatch("retry_todos", in.Match, in, "Retried")
		}
		if err := r.refuseFilters("state", "subject", "search", "at-most"); err != nil {
			return err
		}
		one := queue.MoveInput{TodoRef: wire.TodoRef{ID: r.arg}, Endpoint: cmp.Or(in.ToEndpoint, in.Endpoint), Queue: cmp.Or(in.ToQueue, in.Queue)}
		err := show(r, "retry_todo", one, drawState)
		if one.Endpoint == "" && fault.InvalidField(err) == "endpoint" {
			return errors.New("the todo's own endpoint is revoked; name another to run it on, with --to")
		}
		return err
	})
	cmd.Example = "  switchboard todo retry td_…\n  switchboard todo retry --state dead_letter --queue reviews\n  switchboard todo retry --state dead_letter --endpoint old --to new"
	addMatchFlags(cmd, &in.Match, "dead_letter")
	cmd.Flags().StringVar(&in.ToEndpoint, "to", "", "move them to the endpoint with this `slug` or name")
	cmd.Flags().StringVar(&in.ToQueue, "to-queue", "", "move them to this `queue`")
	cmd.Flag("endpoint").Usage += ". With an ID, the same as --to"
	cmd.Flag("queue").Usage += ". With an ID, the same as --to-queue"
	return cmd
}

func todoCancel() *cobra.Command {
	var in queue.Match
	cmd := remote("cancel [ID]", "Cancel an open todo or dismiss a dead letter, or do that to every todo that matches", func(r *run) error {
		if r.arg == "" {
			return r.onEveryMatch("cancel_todos", in, in, "Canceled")
		}
		if err := r.refuseFilters(append(matchFlags, "at-most")...); err != nil {
			return err
		}
		return show(r, "cancel_todo", wire.TodoRef{ID: r.arg}, drawState)
	})
	cmd.Example = "  switchboard todo cancel td_…\n  switchboard todo cancel --state waiting --subject 'github:acme/api#482'"
	addMatchFlags(cmd, &in, "pending, waiting, claimed, failed (which includes dead letters) or dead_letter")
	return cmd
}

var matchFlags = []string{"state", "endpoint", "queue", "subject", "search"}

func addMatchFlags(cmd *cobra.Command, in *queue.Match, states string) {
	flags := cmd.Flags()
	flags.StringVar((*string)(&in.State), "state", "", "in place of an ID, all in this `state`: "+states)
	flags.StringVar(&in.Endpoint, "endpoint", "", "only those of the endpoint with this `slug` or name")
	flags.StringVar(&in.Queue, "queue", "", "only those in this `queue`")
	flags.StringVar(&in.Subject, "subject", "", "only those with this `subject`")
	flags.StringVar(&in.Search, "search", "", searchUsage)
	flags.IntVar(&in.AtMost, "at-most", 0, "change none if more than this `number` match")
}

func (r *run) refuseFilters(flags ...string) error {
	if flag := r.given(flags...); flag != "" {
		return usageError("--" + flag + " picks many todos; leave out either it or the ID")
	}
	return nil
}

// onEveryMatch asks for a state and refuses an empty filter, so that an unset
// shell variable cannot turn a call on a few todos into one on all of them.
func (r *run) onEveryMatch(operation string, match queue.Match, in any, did string) error {
	if err := r.filled(matchFlags...); err != nil {
		return err
	}
	if r.given("at-most") != "" && match.AtMost < 1 {
		return usageError("--at-most must be 1 or more")
	}
	if match.State == "" {
		return usageError("give an ID or, for many todos, their --state, such as --state dead_letter")
	}
	return show(r, operation, in, func(s *screen, n queue.Count) {
		s.line("%s %s %s.", did, n.Count, text.Noun(n.Count, "todo"))
		if n.Skipped > 0 {
			s.line("Skipped %s on %s, since the endpoint is revoked or lacks the queue. Pick them with --endpoint, and say where with --to or --to-queue.", n.Skipped, n.SkippedOn)
		}
	})
}
