package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/inbound/webhook"
	"github.com/switchboard/switchboard/internal/op"
	"github.com/switchboard/switchboard/internal/work/hook"
)

// vendOrder is what endpoint vend was asked to make.
type vendOrder struct {
	endpoint op.VendInput
	webhook  webhook.CreateInput
	hook     hook.CreateInput
	env      bool
}

// vendResult is the API's answer for the endpoint, with that for its hook as
// one more member.
type vendResult struct {
	op.Vended
	Hook *hook.Created `json:"hook"`
}

func endpointVend() *cobra.Command {
	var order vendOrder
	cmd := remote("vend NAME", "Create an endpoint, with a webhook and a notify hook if you ask", order.run)
	cmd.Example = "  switchboard endpoint vend reviewer --source github --trust octocat --events pull_request.opened\n" +
		`  eval "$(switchboard endpoint vend demo --source generic --env)"`
	addGrantFlags(cmd, &order.endpoint.Grants)
	addSenderFlags(cmd, &order.webhook)
	cmd.Flags().StringVar(&order.endpoint.TTL, "ttl", "", "revoke it after this `time`, such as 12h or 7d")
	cmd.Flags().StringVar(&order.hook.URL, "hook", "", "add a notify hook that calls this `URL`")
	addEnvFlag(cmd, &order.env)
	return cmd
}

func addEnvFlag(cmd *cobra.Command, env *bool) {
	cmd.Flags().BoolVar(env, "env", false, "print export lines for a POSIX shell")
	cmd.MarkFlagsMutuallyExclusive("env", "json")
}

func (o *vendOrder) run(r *run) error {
	if flag := r.given(senderFlags...); flag != "" && r.given("source") == "" {
		return usageError("--" + flag + " is for a webhook; add --source")
	}
	if err := r.describeSender(&o.webhook); err != nil {
		return err
	}
	o.endpoint.Name = r.arg
	if r.given("source") != "" {
		o.endpoint.Webhook = &o.webhook.Settings
	}
	r.settleGrants(&o.endpoint.Grants)
	made, raw, err := fetch[endpoint.Vended](r, "vend_endpoint", o.endpoint)
	if err != nil {
		return err
	}
	// From here an interrupt must undo the endpoint, as a refusal does.
	ctx, stop := signal.NotifyContext(r.cmd.Context(), os.Interrupt, syscall.SIGTERM)
	err = o.finish(ctx, r, made.Endpoint, raw)
	stop()
	if err == nil {
		return nil
	}
	// Revoking takes the webhook with it.
	if _, undo := r.server.call(r.cmd.Context(), "revoke_endpoint", endpoint.Ref{Endpoint: made.Slug}); undo != nil {
		return fmt.Errorf("%w\nThe half-made endpoint is still live (%w).\nRun: %s", err, undo, r.server.suggest("endpoint revoke "+made.Slug))
	}
	return fmt.Errorf("%w\nThe half-made endpoint was revoked, so you can run the command again", err)
}

// finish adds the hook, if one was ordered, and prints it all.
func (o *vendOrder) finish(ctx context.Context, r *run, e endpoint.Endpoint, raw []byte) error {
	var result op.Args
	err := json.Unmarshal(raw, &result)
	if err == nil && r.given("hook") != "" {
		o.hook.Endpoint = e.Slug
		result["hook"], err = r.server.call(ctx, "create_notify_hook", o.hook)
	}
	if err != nil {
		return err
	}
	if o.env {
		return printJSON(r, encode(result), func(s *screen, v vendResult) {
			drawExports(s, v)
			if v.Webhook != nil && v.Webhook.NeedsSecret {
				r.note(needsSecret, senderOf(v.Webhook.Webhook).Label, r.server.suggest("webhook secret "+v.Webhook.ID))
			}
		})
	}
	return printJSON(r, encode(result), func(s *screen, v vendResult) {
		drawVended(s, v)
		drawFirstRun(s, v, os.Args[0], r.cmd.Flag("data-dir").Value.String())
	})
}

func drawVended(s *screen, v vendResult) {
	drawEndpoint(s, v.Endpoint)
	if v.Webhook != nil {
		drawNewWebhook(s, *v.Webhook)
	}
	if v.Hook != nil {
		drawNewHook(s, *v.Hook)
	}
	drawMCPConfig(s, v.Vended.Vended)
}

// drawFirstRun prints two commands to paste into the same terminal. The worker
// comes second because it does not return. program is how this one was called,
// since it may not be on the PATH.
func drawFirstRun(s *screen, v vendResult, program, dataDir string) {
	program, where := shellWord(program), "--endpoint "+v.Slug+s.server.teamFlag()
	if dataDir != "" {
		where += " --data-dir " + shellWord(dataDir)
	}
	send := program + " todo add 'Hello, agent' " + where
	if v.Webhook != nil && v.Webhook.SourceType == "generic" {
		send = "curl " + shellWord(v.Webhook.IngestURL) + ` -d '{"title": "Hello, agent"}'`
	}
	if v.Presence == endpoint.Out {
		where += " --ignore-presence"
	}
	// A named sender's deliveries are real from the first, and cat would mark them done.
	if v.Webhook != nil && v.Webhook.SourceType != "generic" {
		s.heading("To try it, send a todo and start a worker, with your agent's command in place of YOUR_AGENT. Exit 0 marks a todo done:")
		s.quote(send + "\n" + program + " work " + where + " -- YOUR_AGENT")
		return
	}
	s.heading("To try it, send a todo and start a worker. This one prints every todo and marks it done, until Ctrl-C:")
	s.quote(send + "\n" + program + " work " + where + " -- cat")
}

// plainWord leaves out the backslash, and all that a shell expands.
var plainWord = regexp.MustCompile(`^[\w./:@%+,-]+$`)

func shellWord(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// drawExports also empties what this endpoint lacks, so that a shell keeps
// nothing of an earlier one.
func drawExports(s *screen, v vendResult) {
	var ingestURL, webhookSecret, hookSecret string
	if v.Webhook != nil {
		ingestURL, webhookSecret = v.Webhook.IngestURL, v.Webhook.SigningSecret
	}
	if v.Hook != nil {
		hookSecret = v.Hook.SigningSecret
	}
	drawExport(s, "MCP_URL", v.MCPURL)
	drawExport(s, "TOKEN", v.Token)
	drawExport(s, "INGEST_URL", ingestURL)
	drawExport(s, "WEBHOOK_SECRET", webhookSecret)
	drawExport(s, "HOOK_SECRET", hookSecret)
}

func drawExport(s *screen, name, value string) {
	// The quotes are in the format, where cleaning the value cannot cut them off.
	s.line("export SWITCHBOARD_%s='%s'", name, strings.ReplaceAll(value, "'", `'\''`))
}
