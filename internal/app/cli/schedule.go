package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/work/timer"
)

func scheduleCommand() *cobra.Command {
	add := scheduleEdit("add NAME", "Have a todo added at set times", "create_schedule")
	add.Example = `  switchboard schedule add nightly --schedule "0 3 * * *" --title "Update dependencies"
  switchboard schedule add triage --schedule "Mon-Fri 09:00" --title "Triage new issues"`
	_ = add.MarkFlagRequired("schedule") // fails only for a flag that is not there
	_ = add.MarkFlagRequired("title")
	change := scheduleEdit("change NAME", "Change the settings that you give; --payload null removes the payload", "change_schedule")
	change.MarkFlagsOneRequired("schedule", "title", "queue", "priority", "payload", "payload-file")
	return group("schedule", "Manage the schedules that add todos at set times", add, scheduleList(), change, scheduleDelete())
}

func scheduleEdit(use, short, operation string) *cobra.Command {
	var in timer.Input
	cmd := remote(use, short, func(r *run) (err error) {
		if err := r.filled("schedule", "title", "queue", "priority"); err != nil {
			return err
		}
		if in.Payload, err = r.jsonValue("payload"); err != nil {
			return err
		}
		if err := r.pickEndpoint(&in.Ref.Ref); err != nil {
			return err
		}
		in.Name, in.Schedule = r.arg, r.zoned(in.Schedule)
		return show(r, operation, in, drawSchedule)
	})
	addEndpointFlag(cmd, &in.Ref.Ref)
	addJSONFlags(cmd, "payload")
	flags := cmd.Flags()
	flags.StringVar(&in.Schedule, "schedule", "", "the `times`, such as 'Mon-Fri 09:00' or the cron line '0 3 * * *'; in your zone unless they start with TZ=")
	flags.StringVar(&in.Title, "title", "", "its todos' `title`")
	flags.StringVar(&in.Queue, "queue", "", "its todos' `queue` (a new schedule gets the endpoint's first)")
	flags.StringVar((*string)(&in.Priority), "priority", "", "its todos' `priority`: "+strings.Join(in.Priority.Values(), ", "))
	return cmd
}

func scheduleList() *cobra.Command {
	var ref endpoint.Ref
	return withEndpoint("list", "List an endpoint's schedules, with each one's next time and last todo", &ref, func(r *run) error {
		return show(r, "list_schedules", ref, func(s *screen, list timer.List) {
			table(s, "schedules", list.Schedules, "NAME\tSCHEDULE\tNEXT\tQUEUE\tPRIORITY\tLAST TODO\tTITLE", func(t timer.Schedule) []any {
				return []any{t.Name, t.Schedule, inOwnZone(t.NextRuns[0]), t.Queue, string(t.Priority), t.LastRun.TodoID, brief(t.Title)}
			})
		})
	})
}

func scheduleDelete() *cobra.Command {
	var ref timer.Ref
	return withEndpoint("delete NAME", "Delete a schedule; its todos stay", &ref.Ref, func(r *run) error {
		ref.Name = r.arg
		return confirm(r, "delete_schedule", ref, "Deleted %s.", r.arg)
	})
}

func drawSchedule(s *screen, t timer.Schedule) {
	s.heading("Schedule " + t.Name)
	s.fields("Times", t.Schedule, "Title", t.Title, "Queue", t.Queue, "Priority", string(t.Priority), "Subject", t.Subject,
		"Payload", brief(string(t.Payload)), "Last todo", t.LastRun.TodoID)
	drawNextRuns(s, t.NextRuns)
}
