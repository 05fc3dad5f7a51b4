package cli

import (
	"cmp"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/work/queue"
)

// followEvery is how often --follow asks for more, once it has all there is.
const followEvery = 300 * time.Millisecond

func todoLogs() *cobra.Command {
	var (
		in     queue.ReadLogInput
		follow bool
	)
	cmd := remote("logs ID", "Print an attempt's output", func(r *run) error {
		in.ID = r.arg
		if follow {
			return followLog(r, in)
		}
		var all strings.Builder
		last, err := readLog(r, &in, func(part queue.LogPart) error {
			_, err := all.WriteString(part.Data)
			return err
		})
		if err != nil {
			return err
		}
		last.Data = all.String()
		if last.Run == 0 {
			r.note("%s has had no attempt.", in.ID)
		} else if last.Data == "" {
			r.note("That attempt has no output. 'switchboard work' sends it, and other workers may not.")
		}
		return printLog(r, last)
	})
	cmd.Flags().Var((*count)(&in.Attempt), "attempt", "the latest attempt with this number (default: the latest of all)")
	cmd.Flags().Var((*count)(&in.Run), "run", "the attempt with this run, as 'todo show' gives it, where a number was used again")
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "print more as it comes, until the attempt ends; wait for one if there is none yet")
	return cmd
}

func followLog(r *run, in queue.ReadLogInput) error {
	for first := true; ; first = false {
		last, err := readLog(r, &in, func(part queue.LogPart) error { return printLog(r, part) })
		if err != nil || last.Done {
			return err
		}
		if first && last.Run == 0 {
			r.note("Waiting for %s to be claimed.", in.ID)
		}
		select {
		case <-time.After(followEvery):
		case <-r.cmd.Context().Done():
			return r.cmd.Context().Err()
		}
	}
}

// readLog hands over each part that there is now, and returns the last answer.
// It moves in along, and keeps it to one attempt.
func readLog(r *run, in *queue.ReadLogInput, take func(queue.LogPart) error) (queue.LogPart, error) {
	for {
		part, _, err := fetch[queue.LogPart](r, "read_log", in)
		in.Run = cmp.Or(in.Run, part.Run)
		if err != nil || part.NextOffset == in.Offset && !part.Done {
			return part, err
		}
		in.Offset = part.NextOffset
		if err := take(part); err != nil || part.Done {
			return part, err
		}
	}
}

func printLog(r *run, part queue.LogPart) error {
	if r.json {
		return printValue(r, part, nil)
	}
	_, err := io.WriteString(r.cmd.OutOrStdout(), text.Output(part.Data))
	return err
}
