package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/platform/money"
	"github.com/switchboard/switchboard/internal/platform/page"
)

func endpointCommand() *cobra.Command {
	return group("endpoint", "Manage each agent's access",
		endpointVend(), endpointList(), endpointShow(), endpointStatus(), endpointChange(),
		endpointPause("pause", "Stop an endpoint's claims, doorbells and hooks; work still arrives", true),
		endpointPause("resume", "End a pause", false),
		endpointPresence(),
		endpointClock("clock-in", "Make an endpoint in, and tell it of the work that waited", "clock_in",
			"outside its shift, stay in for this `time`, up to 8h (default 1h)"),
		endpointClock("clock-out", "Mute an endpoint's doorbells and hooks until you clock it in, or its shift's next edge", "clock_out",
			"come back after this `time`, such as 30m or 14d (default: at the shift's next edge)"),
		endpointRings(), endpointAck(), endpointClients(), endpointDisconnect(), endpointRotateToken(),
		remote("revoke ENDPOINT", "Revoke an endpoint; its open work becomes dead letters", func(r *run) error {
			return show(r, "revoke_endpoint", endpoint.Ref{Endpoint: r.arg}, func(s *screen, e endpoint.Endpoint) {
				s.line("Revoked %s.", e.Slug)
			})
		}))
}

func endpointRotateToken() *cobra.Command {
	var env, yes bool
	cmd := remote("rotate-token ENDPOINT", "Replace an endpoint's token and disconnect its OAuth clients; its work, webhooks and hooks stay", func(r *run) error {
		if !yes {
			if err := r.mayEndToken(); err != nil {
				return err
			}
		}
		return show(r, "rotate_endpoint_token", endpoint.Ref{Endpoint: r.arg}, func(s *screen, v endpoint.Vended) {
			if env {
				drawExport(s, "MCP_URL", v.MCPURL)
				drawExport(s, "TOKEN", v.Token)
				return
			}
			s.line("The old token of %s no longer works.", v.Slug)
			drawMCPConfig(s, v)
		})
	})
	addEnvFlag(cmd, &env)
	cmd.Flags().BoolVar(&yes, "yes", false, "do not ask first at a terminal")
	return cmd
}

func endpointList() *cobra.Command {
	var in endpoint.ListInput
	pages := &pager{operation: "list_endpoints", plural: "endpoints", request: &in.Request}
	cmd := listCommand("List your endpoints, newest first", pages, &in, func(s *screen, list endpoint.List) {
		table(s, "endpoints", list.Endpoints, "SLUG\tSTATE\tQUEUES\tVERBS\tCREATED\tNAME", func(e endpoint.Endpoint) []any {
			return []any{e.Slug, endpointState(e), e.Queues, grouped(e.Verbs), e.CreatedAt, e.Name}
		})
	})
	cmd.Flags().BoolVar(&in.Revoked, "revoked", false, "include revoked endpoints")
	return cmd
}

func endpointShow() *cobra.Command {
	return onEndpoint("show", "Show an endpoint", func(r *run, ref endpoint.Ref) error {
		return show(r, "get_endpoint", ref, drawEndpoint)
	})
}

func endpointChange() *cobra.Command {
	var in endpoint.ChangeInput
	cmd := onEndpoint("change", "Replace an endpoint's queues, verbs, number of attempts, shift, hourly caps or budget", func(r *run, ref endpoint.Ref) error {
		in.Ref = ref
		r.settleGrants(&in.Grants)
		return show(r, "change_endpoint", in, drawEndpoint)
	})
	addGrantFlags(cmd, &in.Grants)
	cmd.MarkFlagsOneRequired("queue", "verbs", "max-attempts", "shift", "max-claims-per-hour", "max-subject-claims-per-hour", "max-cost-per-day")
	return cmd
}

// addGrantFlags goes with settleGrants.
func addGrantFlags(cmd *cobra.Command, g *endpoint.Grants) {
	cmd.Flags().StringSliceVar(&g.Queues, "queue", nil, "the `queues` that it may drain (a new endpoint gets inbox)")
	cmd.Flags().StringSliceVar(&g.Verbs, "verbs", nil, "`verbs`, or the groups work, webhooks, rules, hooks, notifications and connections (a new endpoint gets work)")
	cmd.Flags().Var((*count)(&g.MaxAttempts), "max-attempts", "attempts before a todo is a dead letter (a new endpoint gets 5)")
	g.Shift = cmd.Flags().String("shift", "", "the `hours` when it is in, such as 'Mon-Fri 09:00-17:00'; in your zone unless they start with TZ=. Empty is always")
	g.MaxClaimsPerHour = cmd.Flags().Int("max-claims-per-hour", 0, "the greatest `number` of claims in any 60 minutes; 0 is no cap")
	g.MaxSubjectClaimsPerHour = cmd.Flags().Int("max-subject-claims-per-hour", 0,
		"the greatest `number` of runs that webhooks may start on one subject in any 60 minutes; 0 is no cap (a new endpoint gets 30)")
	cmd.Flags().Var(&dollars{set: func(amount float64) { g.MaxCostPerDay = new(money.FromDollars(amount)) }}, "max-cost-per-day",
		"the most that its runs may cost in any 24 hours, such as 20 or 20.50; 0 is no budget")
}

// settleGrants leaves out the grants whose flags were not given, since an empty one clears.
func (r *run) settleGrants(g *endpoint.Grants) {
	*g.Shift = r.zoned(*g.Shift)
	if g.MaxCostPerDay != nil && *g.MaxCostPerDay == 0 {
		r.note("A --max-cost-per-day of 0 is no budget. If you typed $20 or the like, the shell made it 0: write 20 or '$20'.")
	}
	if r.given("shift") == "" {
		g.Shift = nil
	}
	if r.given("max-claims-per-hour") == "" {
		g.MaxClaimsPerHour = nil
	}
	if r.given("max-subject-claims-per-hour") == "" {
		g.MaxSubjectClaimsPerHour = nil
	}
}

// onEndpoint makes a command whose one argument is an endpoint, and may be left out.
func onEndpoint(name, short string, do func(*run, endpoint.Ref) error) *cobra.Command {
	return remote(name+" [ENDPOINT]", short, func(r *run) error {
		ref := endpoint.Ref{Endpoint: r.arg}
		if err := r.pickEndpoint(&ref); err != nil {
			return err
		}
		return do(r, ref)
	})
}

// withEndpoint makes a command that takes --endpoint, and fills ref before do runs.
func withEndpoint(use, short string, ref *endpoint.Ref, do func(*run) error) *cobra.Command {
	cmd := remote(use, short, func(r *run) error {
		if err := r.pickEndpoint(ref); err != nil {
			return err
		}
		return do(r)
	})
	addEndpointFlag(cmd, ref)
	return cmd
}

// addEndpointFlag goes with pickEndpoint.
func addEndpointFlag(cmd *cobra.Command, ref *endpoint.Ref) {
	cmd.Flags().StringVar(&ref.Endpoint, "endpoint", "", "the endpoint's `slug` or name (default: your only live one)")
}

// pickEndpoint fills an empty ref with the owner's only live endpoint.
func (r *run) pickEndpoint(ref *endpoint.Ref) error {
	if ref.Endpoint != "" {
		return nil
	}
	if r.given("endpoint") != "" {
		return usageError("--endpoint is empty")
	}
	const suggested = 5
	list, _, err := fetch[endpoint.List](r, "list_endpoints", endpoint.ListInput{Request: page.Request{Limit: suggested}})
	switch {
	case err != nil:
		return err
	case len(list.Endpoints) == 0:
		return errors.New("you have no live endpoint; make one with 'switchboard endpoint vend NAME'")
	case len(list.Endpoints) == 1:
		ref.Endpoint = list.Endpoints[0].Slug
		return nil
	}
	var slugs []string
	for _, e := range list.Endpoints {
		slugs = append(slugs, e.Slug)
	}
	how := "as the argument"
	if r.cmd.Flag("endpoint") != nil {
		how = "with --endpoint"
	}
	return usageError(fmt.Sprintf("you have several endpoints; name one %s, such as %s", how, strings.Join(slugs, ", ")))
}

func drawEndpoint(s *screen, e endpoint.Endpoint) {
	var hourly, budget string
	if e.MaxCostPerDay > 0 {
		budget = e.MaxCostPerDay.String() + " a day"
	}
	if e.MaxClaimsPerHour > 0 {
		hourly = fmt.Sprint(e.MaxClaimsPerHour)
	}
	perSubject := "none"
	if e.MaxSubjectClaimsPerHour > 0 {
		perSubject = fmt.Sprint(e.MaxSubjectClaimsPerHour, " runs an hour")
	}
	s.heading("Endpoint " + e.Slug)
	s.fields("Name", e.Name, "State", endpointState(e), "MCP URL", e.MCPURL, "Queues", e.Queues, "Verbs", grouped(e.Verbs), "Max attempts", e.MaxAttempts,
		"Shift", e.Shift, "Max claims per hour", hourly, "Budget", budget, "Capped until", e.CappedUntil, "Cap per subject", perSubject,
		"Created", e.CreatedAt, "Expires", e.ExpiresAt, "Revoked", e.RevokedAt)
}

func drawMCPConfig(s *screen, v endpoint.Vended) {
	s.heading("MCP configuration, for the agent's .mcp.json. The token is shown only now.")
	s.document(encode(v.MCPJSON))
}

// endpointState names all that blocks or mutes an endpoint.
func endpointState(e endpoint.Endpoint) string {
	if !e.RevokedAt.IsZero() {
		return "revoked"
	}
	var states []string
	if e.Presence == endpoint.Out {
		states = append(states, endpoint.Out)
	}
	if e.Paused {
		states = append(states, "paused")
	}
	if e.OverBudget {
		states = append(states, "at its budget")
	} else if !e.CappedUntil.IsZero() {
		states = append(states, "capped")
	}
	return cmp.Or(cell(states), "live")
}

func grouped(verbs []string) []string {
	if len(verbs) == 0 {
		return []string{"none"}
	}
	return access.Grouped(verbs)
}
