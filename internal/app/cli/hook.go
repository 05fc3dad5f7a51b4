package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/work/hook"
)

func hookCommand() *cobra.Command {
	return group("hook", "Manage the notify hooks that wake agents",
		hookAdd(), hookList(), hookSet(), hookRotate(),
		remote("show ID", "Show a hook", func(r *run) error { return show(r, "get_notify_hook", hook.Ref{HookID: r.arg}, drawHook) }),
		remote("enable ID", "Start a hook again, whatever stopped it", func(r *run) error {
			return show(r, "enable_notify_hook", hook.Ref{HookID: r.arg}, drawHookState)
		}),
		remote("disable ID", "Stop a hook until you enable it", func(r *run) error {
			return show(r, "disable_notify_hook", hook.Ref{HookID: r.arg}, drawHookState)
		}),
		remote("delete ID", "Delete a hook", func(r *run) error {
			return confirm(r, "delete_notify_hook", hook.Ref{HookID: r.arg}, "Deleted %s.", r.arg)
		}))
}

func hookAdd() *cobra.Command {
	var in hook.CreateInput
	cmd := withEndpoint("add URL", "Have a URL called with a signed POST whenever a todo is ready", &in.Ref, func(r *run) error {
		in.URL = r.arg
		return show(r, "create_notify_hook", in, drawNewHook)
	})
	cmd.Flags().StringVar(&in.Name, "name", "", "its `name` on the endpoint (default: hook)")
	cmd.Flags().StringSliceVar(&in.Queues, "queue", nil, "only for these `queues` (default: all that the endpoint may drain)")
	cmd.Flags().BoolVar(&in.HidePath, "hide-path", false, "never show the URL's path, which holds a token")
	cmd.Flags().BoolVar(&in.Remind, "remind", false, "call it again when work has waited 5 min, 20 min, 1 h and 6 h with nothing claimed")
	cmd.Flags().BoolVar(&in.IgnorePresence, "ignore-presence", false, "call it even while the endpoint is out")
	return cmd
}

func hookSet() *cobra.Command {
	var in hook.ChangeInput
	cmd := remote("set ID", "Change a hook; it keeps its secret", func(r *run) error {
		if err := r.filled("name", "url"); err != nil {
			return err
		}
		in.HookID = r.arg
		if r.given("remind") == "" {
			in.Remind = nil
		}
		if r.given("ignore-presence") == "" {
			in.IgnorePresence = nil
		}
		return show(r, "change_notify_hook", in, drawHook)
	})
	cmd.Flags().StringVar(&in.Name, "name", "", "a new `name`")
	cmd.Flags().StringVar(&in.URL, "url", "", "the `URL` to call")
	cmd.Flags().StringSliceVar(&in.Queues, "queue", nil, "only for these `queues`; an empty value is all")
	cmd.Flags().BoolVar(&in.HidePath, "hide-path", false, "never show this URL's path, which holds a token")
	in.Remind = cmd.Flags().Bool("remind", false, "call it again while work waits; --remind=false stops that")
	in.IgnorePresence = cmd.Flags().Bool("ignore-presence", false, "call it even while the endpoint is out")
	cmd.MarkFlagsOneRequired("name", "url", "hide-path", "queue", "remind", "ignore-presence")
	return cmd
}

func hookRotate() *cobra.Command {
	var in hook.RotateInput
	cmd := remote("rotate ID", "Replace a hook's secret; that one also signs for 24 hours, and any older one ends", func(r *run) error {
		in.HookID = r.arg
		err := r.mayEndPrevious(func() (time.Time, error) {
			h, _, err := fetch[hook.Hook](r, "get_notify_hook", in.Ref)
			return h.PreviousSecretValidUntil, err
		})
		if err != nil {
			return err
		}
		return show(r, "rotate_notify_hook", in, func(s *screen, h hook.Rotated) {
			drawNewHook(s, h.Created)
			s.line("")
			drawOldSecrets(s, h.Rotated, h.PreviousSecretValidUntil, "also signs")
		})
	})
	addRotationFlag(cmd, &in.Rotation)
	return cmd
}

func hookList() *cobra.Command {
	var ref endpoint.Ref
	return withEndpoint("list", "List an endpoint's hooks, with how each one's last delivery went", &ref, func(r *run) error {
		return show(r, "list_notify_hooks", ref, func(s *screen, list hook.List) {
			table(s, "hooks", list.Hooks, "ID\tNAME\tSTATE\tQUEUES\tLAST CALL\tSTATUS\tERROR\tFAILURES\tURL", func(h hook.Hook) []any {
				return []any{h.ID, h.Name, hookState(h), orAll(h.Queues), h.LastAttemptAt, h.LastStatus, h.LastError, h.ConsecutiveFailures, h.URL}
			})
		})
	})
}

func drawHook(s *screen, h hook.Hook) {
	s.heading("Notify hook " + h.ID)
	s.fields("Name", h.Name, "URL", h.URL, "Queues", orAll(h.Queues), "State", hookState(h), "Old secret until", h.PreviousSecretValidUntil)
}

func drawNewHook(s *screen, h hook.Created) {
	s.heading("Notify hook " + h.ID + ". Give the receiver the secret, which is shown only now.")
	s.fields("Name", h.Name, "URL", h.URL, "Secret", h.SigningSecret, "Queues", orAll(h.Queues), "State", hookState(h.Hook))
}

func drawHookState(s *screen, h hook.Hook) { s.line("%s is %s.", h.ID, hookState(h)) }

func hookState(h hook.Hook) string {
	switch {
	case !h.Enabled:
		return "disabled (" + cell(h.DisabledReason) + ")"
	case h.HasNoQueue():
		return "never called (its queues were removed)"
	case h.PausedUntil != nil:
		return "paused until " + cell(h.PausedUntil)
	case h.Event != "":
		return "subscribed to " + h.Event + " until " + cell(h.RefreshBefore)
	}
	return "enabled"
}
