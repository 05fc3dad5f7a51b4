package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/wire"
)

func todoClaim() *cobra.Command {
	var in wire.NextInput
	cmd := remote("claim [ID]", "Claim a todo, or else the next pending one; exit 3 if there is none, or claims are blocked", func(r *run) error {
		if r.arg == "" {
			return claimNext(r, in)
		}
		if flag := r.given("endpoint", "queue", "wait", "only-if-in", "fewest-attempts", "only-untried"); flag != "" {
			return usageError("--" + flag + " picks the next todo; leave out either it or the ID")
		}
		return show(r, "claim", wire.ClaimInput{TodoRef: wire.TodoRef{ID: r.arg}, Terms: in.Terms}, func(s *screen, c wire.Claimed) {
			drawWork(s, c.Work, c.Lease)
		})
	})
	addEndpointFlag(cmd, &in.EndpointRef)
	addInlineFlag(cmd, &in.Inline)
	flags := cmd.Flags()
	flags.StringSliceVar(&in.Queues, "queue", nil, "only from these `queues`")
	flags.Var(wait{(*seconds)(&in.WaitSeconds)}, "wait", "if nothing is pending, wait this long, up to 55s")
	flags.BoolVar(&in.FewestAttempts, "fewest-attempts", false, "take the todo that has been tried least, not the next in order")
	flags.BoolVar(&in.OnlyUntried, "only-untried", false, "only a todo that has used no attempt, and has more than one")
	flags.BoolVar(&in.OnlyIfIn, "only-if-in", false, "claim nothing while the endpoint is out")
	flags.Var((*seconds)(&in.LeaseTTLSeconds), "lease", "how long the todo is yours without a heartbeat (default 5m)")
	flags.StringVar(&in.Claimant, "claimant", "", "the worker's `name`, for the attempt's record")
	flags.BoolVar(&in.RequireFence, "require-fence", false, "refuse later calls on this attempt that lack its lease token")
	flags.BoolVar(&in.Relay, "relay", false, "record that a supervisor claims, and starts an agent to do the work")
	return cmd
}

func claimNext(r *run, in wire.NextInput) error {
	if err := r.pickEndpoint(&in.EndpointRef); err != nil {
		return err
	}
	next, raw, err := fetch[wire.Next](r, "claim_next", in)
	if err != nil {
		return err
	}
	err = printJSON(r, raw, func(s *screen, next wire.Next) {
		if next.Todo != nil {
			drawWork(s, *next.Todo, next.Lease)
		}
	})
	switch {
	case err != nil || !next.Empty:
		return err
	case next.BlockedBy != "":
		return fmt.Errorf("%w: %s", errEmpty, oneLine(next.Reason))
	}
	return errEmpty
}

func todoHeartbeat() *cobra.Command {
	var in wire.HeartbeatInput
	cmd := remote("heartbeat ID", "Extend the lease on a claimed todo", func(r *run) error {
		in.ID = r.arg
		return show(r, "heartbeat", in, drawState)
	})
	addLeaseTokenFlag(cmd, &in.LeaseRef)
	addUsageFlags(cmd, &in.Usage)
	cmd.Flags().Var((*seconds)(&in.LeaseTTLSeconds), "lease", "end the lease this long from now (default: as at the claim)")
	return cmd
}

func todoComplete() *cobra.Command {
	var in wire.CompleteInput
	cmd := remote("complete ID", "Mark a claimed todo as done", func(r *run) (err error) {
		in.ID = r.arg
		if in.Result, err = r.jsonValue("result"); err != nil {
			return err
		}
		return show(r, "complete", in, drawState)
	})
	addReportFlags(cmd, &in.LeaseRef, &in.Report)
	addJSONFlags(cmd, "result")
	return cmd
}

func todoFail() *cobra.Command {
	var (
		in      wire.FailInput
		noRetry bool
	)
	cmd := remote("fail ID", "End an attempt that did not work; the todo is retried later", func(r *run) (err error) {
		in.ID, in.Retry = r.arg, new(!noRetry)
		if in.Result, err = r.jsonValue("result"); err != nil {
			return err
		}
		return show(r, "fail", in, drawState)
	})
	addReportFlags(cmd, &in.LeaseRef, &in.Report)
	addJSONFlags(cmd, "result")
	cmd.Flags().BoolVar(&noRetry, "no-retry", false, "make it a dead letter at once")
	return cmd
}

func todoRelease() *cobra.Command {
	var in wire.ReleaseInput
	cmd := remote("release ID", "Give a claimed todo back without using an attempt", func(r *run) error {
		in.ID = r.arg
		return show(r, "release", in, drawState)
	})
	cmd.Flags().Var((*seconds)(&in.DelaySeconds), "delay", "not now: have it wait this long, up to 24h, as for a rate limit")
	addReportFlags(cmd, &in.LeaseRef, &in.Report)
	return cmd
}

func addLeaseTokenFlag(cmd *cobra.Command, lease *wire.LeaseRef) {
	cmd.Flags().StringVar(&lease.LeaseToken, "lease-token", "", "the `token` that the claim printed")
}

func addReportFlags(cmd *cobra.Command, lease *wire.LeaseRef, report *wire.Report) {
	addLeaseTokenFlag(cmd, lease)
	addUsageFlags(cmd, &report.Usage)
	cmd.Flags().StringVar(&report.Summary, "summary", "", "what happened, for the next attempt and for a person")
	cmd.Flags().StringVar(&report.Artifact, "artifact", "", "the https `URL` of the work")
}
