package cli

import (
	"os"

	"github.com/spf13/cobra"

	mcpclient "github.com/switchboard/switchboard/internal/client/remote"
	"github.com/switchboard/switchboard/internal/client/runtools"
	"github.com/switchboard/switchboard/internal/wire"
)

func notifyCommand() *cobra.Command {
	var in wire.NotifyInput
	var load settingsLoader
	cmd := command("notify TITLE", "Send the owner a one-line message: from a command under 'work', or as an endpoint's agent would", func(r *run) error {
		in.Title = r.arg
		raw, err := notify(r, load, in)
		if err != nil {
			return err
		}
		return printJSON(r, raw, func(s *screen, n wire.Notified) {
			switch n.Sinks {
			case 0:
				s.line("Nobody is told: no enabled sink takes this message. See 'switchboard sink list'.")
			case 1:
				s.line("Queued for 1 sink.")
			default:
				s.line("Queued for %s sinks.", n.Sinks)
			}
		})
	})
	load = addDataDirFlag(cmd)
	addTeamFlag(cmd)
	addEndpointFlag(cmd, &in.EndpointRef)
	cmd.Flags().StringVar(&in.Severity, "severity", "", "the `severity`: low, normal (the default) or high")
	cmd.Flags().StringVar(&in.TodoID, "todo", "", "link to the endpoint's todo with this `id`")
	return cmd
}

// notify goes through the worker if this is inside a run, unless it was given a key of its own.
func notify(r *run, load settingsLoader, in wire.NotifyInput) (raw []byte, err error) {
	if url := os.Getenv(runtools.URLVariable); url != "" && os.Getenv(keyVariable) == "" {
		if flag := r.given("endpoint", "team"); flag != "" {
			return nil, usageError("--" + flag + " can't be chosen inside a run, whose message is about its own todo")
		}
		return (&mcpclient.Endpoint{URL: url}).Call(r.cmd.Context(), "notify_owner", in)
	}
	if r.server, err = r.connect(load); err != nil {
		return nil, err
	}
	if err := r.pickEndpoint(&in.EndpointRef); err != nil {
		return nil, err
	}
	return r.server.call(r.cmd.Context(), "notify_owner", in)
}
