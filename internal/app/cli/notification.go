package cli

import (
	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/alert/outbox"
)

func notificationCommand() *cobra.Command {
	return group("notification", "See what your sinks were sent, and send it again",
		notificationList(),
		remote("retry ID", "Send an undeliverable or unconfirmed notification again", func(r *run) error {
			return show(r, "retry_notification", outbox.NotificationRef{ID: r.arg}, func(s *screen, n outbox.Notification) {
				s.line("%s is %s for %s.", n.ID, notificationState(n), n.Sink)
			})
		}))
}

func notificationList() *cobra.Command {
	var in outbox.LogInput
	pages := &pager{operation: "list_notifications", plural: "notifications", request: &in.Request}
	cmd := listCommand("List notifications, newest first", pages, &in, func(s *screen, log outbox.Log) {
		table(s, "notifications", log.Notifications, "ID\tSINK\tSTATE\tTRIES\tERROR\tEVENT\tSEVERITY\tCOUNT\tCREATED\tTITLE", func(n outbox.Notification) []any {
			return []any{n.ID, n.Sink, notificationState(n), n.Attempts, n.LastError, n.Type, n.Severity, n.Count, n.CreatedAt, brief(n.Title)}
		})
	})
	cmd.Flags().StringVar(&in.Sink, "sink", "", "only those of the sink with this `name`")
	cmd.Flags().StringVar(&in.State, "state", "", "only those in this `state`: pending, sent, undeliverable, or partial for those not confirmed")
	return cmd
}

func notificationState(n outbox.Notification) string {
	switch {
	case n.State == "partial":
		// The word would promise that some of it arrived.
		return "not confirmed"
	case n.Quiet:
		return "pending (quiet hours)"
	case n.State == "pending" && n.Deferred:
		return "pending (deferred)"
	}
	return n.State
}
