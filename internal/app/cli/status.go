package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/report/overview"
	forges "github.com/switchboard/switchboard/internal/work/forge"
)

func statusCommand() *cobra.Command {
	return remote("status", "Show what needs attention, what each agent is doing and has cost, and what is stored", func(r *run) error {
		return show(r, "get_overview", struct{}{}, drawOverview)
	})
}

func drawOverview(s *screen, o overview.Overview) {
	switch {
	case o.NextStep == overview.Vend:
		s.line("There is no endpoint yet. Make one: switchboard endpoint vend demo --source generic")
	case o.NextStep == overview.Send:
		s.line("No todo is pending yet. Send a delivery, or add one: switchboard todo add --endpoint %s Hello", o.Endpoint)
	case o.NextStep == overview.Work:
		s.line("Nothing has been claimed yet. Start a worker: switchboard work --endpoint %s -- YOUR_AGENT", o.Endpoint)
	case len(o.Attention) == 0:
		s.line("Nothing needs attention.")
	}
	if len(o.Attention) > 0 {
		s.heading("Needs attention")
	}
	for _, item := range o.Attention {
		s.line("  %s: %s", item.Title, item.Detail+text.Prefixed(", until ", cell(item.Until))+text.Prefixed(". Subject: ", item.Subject))
	}
	if len(o.Quiet) > 0 {
		s.heading("Quiet hours")
	}
	for _, q := range o.Quiet {
		s.line("  %s: %s held until %s%s", q.Sink, text.Plural(q.Held, "alert"), cell(q.Until), text.Prefixed("; ", stillSent(q.Except)))
	}
	drawAgents(s, o)
	drawForges(s, o.Forges)
	if o.Storage.TotalBytes > 0 {
		s.heading("Storage")
		s.line("  %s", o.Storage.String())
	}
}

func drawForges(s *screen, hooks []forges.HookStatus) {
	hooks = slices.DeleteFunc(hooks, func(h forges.HookStatus) bool { return h.Deleted || !h.Recovers })
	if len(hooks) == 0 {
		return
	}
	s.heading("Failed deliveries from GitHub in the last 7 days")
	table(s, "", hooks, "REPO\tWEBHOOK\tRECOVERED\tMISSING\tGIVEN UP\tLAST LOOKED", func(h forges.HookStatus) []any {
		return []any{h.Repo, h.WebhookID, h.Recovered, h.Missing, h.GivenUp, h.LookedAt}
	})
}
