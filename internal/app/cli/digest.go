package cli

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/report/digest"
)

func digestCommand() *cobra.Command {
	add := digestEdit("add NAME", "Schedule a report of what waits and what went wrong", "create_digest")
	add.Example = `  switchboard digest add morning --schedule "Mon-Fri 09:00"`
	_ = add.MarkFlagRequired("schedule") // fails only for a flag that is not there
	change := digestEdit("change NAME", "Change the settings that you give; an empty value clears a list or --cairn", "change_digest")
	change.MarkFlagsOneRequired("schedule", "queues", "sinks", cairn, "cairn-ttl", "age-threshold", "send-when-quiet")

	return group("digest", "Manage scheduled reports on your queues",
		add,
		remote("list", "List your digests, with how each one's last run went", func(r *run) error {
			return show(r, "list_digests", struct{}{}, func(s *screen, list digest.List) {
				table(s, "digests", list.Digests, "NAME\tSCHEDULE\tNEXT\tQUEUES\tSINKS\tLAST RUN", func(d digest.Digest) []any {
					return []any{d.Name, d.Schedule, inOwnZone(d.NextRuns[0]), orAll(d.Queues), digestSinks(d), lastRun(d.LastRun)}
				})
			})
		}),
		remote("show NAME", "Show a digest, with its next three times", func(r *run) error {
			return showDigest(r, "get_digest", digest.Ref{Name: r.arg})
		}),
		change, digestPreview(),
		remote("delete NAME", "Delete a digest", func(r *run) error {
			return confirm(r, "delete_digest", digest.Ref{Name: r.arg}, "Deleted %s.", r.arg)
		}))
}

func digestEdit(use, short, operation string) *cobra.Command {
	var (
		in            digest.Input
		connection    string
		sendWhenQuiet bool
	)
	cmd := remote(use, short, func(r *run) error {
		if err := r.filled("schedule", "cairn-ttl", "age-threshold"); err != nil {
			return err
		}
		in.Name, in.Schedule = r.arg, r.zoned(in.Schedule)
		if r.given(cairn) != "" {
			in.CairnConnection = &connection
		}
		if r.given("send-when-quiet") != "" {
			in.SkipWhenQuiet = new(!sendWhenQuiet)
		}
		return showDigest(r, operation, in)
	})
	flags := cmd.Flags()
	flags.StringVar(&in.Schedule, "schedule", "", "the `times` to send it, such as 'Mon-Fri 09:00,17:00'; in your zone unless they start with TZ=")
	flags.StringSliceVar(&in.Queues, "queues", nil, "only these `queues`, on any of your endpoints (a new digest takes all)")
	flags.StringSliceVar(&in.Sinks, "sinks", nil, "send it only to these `sinks` (a new digest goes to all)")
	flags.StringVar(&connection, cairn, "", "publish it through this Cairn `connection`, and send the sinks its summary and link")
	flags.StringVar(&in.CairnTTL, "cairn-ttl", "", "the `time` for which Cairn keeps it, up to 30d (a new digest gets 7d)")
	flags.StringVar(&in.AgeThreshold, "age-threshold", "", "work that has waited for longer than this `time` needs attention (a new digest gets 1h)")
	flags.BoolVar(&sendWhenQuiet, "send-when-quiet", false, "send it even if nothing needs attention; --send-when-quiet=false undoes that")
	return cmd
}

func digestPreview() *cobra.Command {
	var markdown bool
	cmd := remote("preview NAME", "Print the report that would be sent now, and send nothing", func(r *run) error {
		return show(r, "preview_digest", digest.Ref{Name: r.arg}, func(s *screen, p digest.Preview) {
			if p.Quiet {
				r.note("Nothing needs attention, so this would be sent only with --send-when-quiet.")
			}
			if markdown {
				s.text(p.Markdown)
			} else {
				s.text(p.Text)
			}
		})
	})
	cmd.Flags().BoolVar(&markdown, "markdown", false, "print what Cairn would get")
	return cmd
}

// showDigest reads the sinks first, so that no failure can follow a change and hide it.
func showDigest(r *run, operation string, in any) error {
	sinks, err := r.sinks()
	if err != nil {
		return err
	}
	return show(r, operation, in, func(s *screen, d digest.Digest) {
		drawDigest(s, d)
		if len(sinks) == 0 {
			s.line("\nYou have no sink, so nobody is told. Add one with 'switchboard sink add'.")
		} else if len(d.GoesTo) == 0 {
			s.line("\nIts sinks are disabled, so nobody is told. See 'switchboard sink list'.")
		}
	})
}

func digestSinks(d digest.Digest) string {
	if len(d.GoesTo) < max(len(d.Sinks), 1) {
		return cell(orAll(d.Sinks)) + " (enabled: " + cmp.Or(cell(d.GoesTo), "none") + ")"
	}
	return cell(orAll(d.Sinks))
}

func drawDigest(s *screen, d digest.Digest) {
	var onCairn, link string
	if d.CairnConnection != "" {
		onCairn = d.CairnConnection + ", kept for " + d.CairnTTL
	}
	if d.LastRun != nil {
		link = d.LastRun.CairnURL
	}
	s.heading("Digest " + d.Name)
	s.fields("Schedule", d.Schedule, "Queues", orAll(d.Queues), "Sinks", digestSinks(d), "Cairn", onCairn, "Age threshold", d.AgeThreshold,
		"Sent when quiet", yesOrNo(!d.SkipWhenQuiet), "Last run", lastRun(d.LastRun), "Last report", link)
	drawNextRuns(s, d.NextRuns)
}

func drawNextRuns(s *screen, runs []time.Time) {
	zone, _ := ownZone()
	s.heading("Next, in " + zone.String())
	for _, at := range runs {
		s.line("  %s", inOwnZone(at))
	}
}

func lastRun(run *digest.Run) string {
	if run == nil {
		return "none yet"
	}
	outcome := run.Outcome
	switch outcome {
	case "quiet":
		outcome = "quiet, so not sent"
	case "no_sink":
		outcome = "not sent, for want of a sink"
	}
	if run.CairnError != "" {
		outcome += "; Cairn failed (" + run.CairnError + ")"
	}
	return inOwnZone(run.At) + ": " + outcome
}

func inOwnZone(t time.Time) string {
	zone, _ := ownZone()
	return t.In(zone).Format("Mon 2006-01-02 15:04 MST")
}
