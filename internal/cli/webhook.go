package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/endpoint"
	"github.com/switchboard/switchboard/internal/op"
	"github.com/switchboard/switchboard/internal/source"
	"github.com/switchboard/switchboard/internal/webhook"
)

func webhookCommand() *cobra.Command {
	return group("webhook", "Manage the URLs whose deliveries become todos",
		webhookAdd(), webhookList(), webhookRotate(), webhookTrust(),
		remote("delete ID", "Delete a webhook; its events and todos stay", func(r *run) error {
			return show(r, "delete_webhook", webhook.Ref{WebhookID: r.arg}, func(s *screen, _ op.Deleted) {
				s.line("Deleted %s.", r.arg)
			})
		}))
}

func webhookAdd() *cobra.Command {
	var in webhook.CreateInput
	cmd := remote("add", "Add a webhook to an endpoint", func(r *run) (err error) {
		if in.SigningSecret, err = r.secret(); err != nil {
			return err
		}
		if err := r.pickEndpoint(&in.Ref); err != nil {
			return err
		}
		return show(r, "create_webhook", in, drawNewWebhook)
	})
	addEndpointFlag(cmd, &in.Ref)
	addSenderFlags(cmd, &in)
	cmd.Flags().StringVar(&in.TargetQueue, "queue", "", "the `queue` for its todos (default: the endpoint's only one)")
	_ = cmd.MarkFlagRequired("source") // fails only for a flag that is not there
	return cmd
}

func webhookList() *cobra.Command {
	var ref endpoint.Ref
	cmd := remote("list", "List an endpoint's webhooks", func(r *run) error {
		if err := r.pickEndpoint(&ref); err != nil {
			return err
		}
		return show(r, "list_webhooks", ref, func(s *screen, list webhook.List) {
			table(s, "webhooks", list.Webhooks, "ID\tSOURCE\tQUEUE\tURL\tTRUSTS", func(w webhook.Webhook) []any {
				if w.IngestURL == "" {
					w.IngestURL = "(secret)"
				}
				return []any{w.ID, w.SourceType, w.TargetQueue, w.IngestURL, trusts(w.TrustedActors)}
			})
		})
	})
	addEndpointFlag(cmd, &ref)
	return cmd
}

func webhookRotate() *cobra.Command {
	cmd := remote("rotate ID", "Replace a webhook's secret; the old one works for 24 more hours", func(r *run) error {
		secret, err := r.secret()
		if err != nil {
			return err
		}
		in := webhook.RotateInput{Ref: webhook.Ref{WebhookID: r.arg}, SigningSecret: secret}
		return show(r, "rotate_webhook", in, func(s *screen, w webhook.Rotated) {
			drawNewWebhook(s, w.Revealed)
			s.line("\nThe old secret works until %s.", w.PreviousSecretValidUntil)
		})
	})
	addSecretFlag(cmd)
	return cmd
}

func webhookTrust() *cobra.Command {
	var in webhook.TrustInput
	cmd := remote("trust ID", "Replace whose deliveries a webhook lets through", func(r *run) error {
		in.WebhookID = r.arg
		return show(r, "set_trusted_actors", in, func(s *screen, w webhook.Webhook) {
			if w.TrustedActors == nil {
				s.line("A %s delivery names no actor, so %s takes them all.", w.SourceType, w.ID)
			} else {
				s.line("%s now trusts %s.", w.ID, trusts(w.TrustedActors))
			}
		})
	})
	addTrustFlags(cmd, &in.TrustedActors)
	cmd.MarkFlagsOneRequired("trust", "trust-all")
	return cmd
}

func addSenderFlags(cmd *cobra.Command, in *webhook.CreateInput) {
	cmd.Flags().StringVar(&in.SourceType, "source", "", "the `kind` of sender that the webhook takes: "+cell(source.Names()))
	in.TrustedActors = &source.TrustedActors{}
	addTrustFlags(cmd, in.TrustedActors)
	addSecretFlag(cmd)
}

func addTrustFlags(cmd *cobra.Command, actors *source.TrustedActors) {
	cmd.Flags().StringSliceVar(&actors.Logins, "trust", nil, "the `logins` whose deliveries reach the agent; all others go to quarantine")
	cmd.Flags().BoolVar(&actors.AllowAll, "trust-all", false, "trust everyone, so that strangers' text reaches the agent")
	cmd.Flags().StringVar(&actors.Match, "trust-match", "", "`who` must be trusted: both (the sender and every embedded author; the default) or sender")
}

func drawNewWebhook(s *screen, w webhook.Revealed) {
	advice, urlLabel, contentType := "Give the sender this URL.", "URL", ""
	if w.SourceType == "github" { // in the words of GitHub's form
		advice, urlLabel, contentType = "Paste these into GitHub, under Settings > Webhooks.", "Payload URL", "application/json"
	}
	if w.SigningSecret != "" {
		advice += " The secret is shown only now."
	} else if w.SourceType == "generic" {
		advice += " It is the secret, and is shown only now."
	}
	s.heading(fmt.Sprintf("Webhook %s. %s", w.ID, advice))
	s.fields(urlLabel, w.IngestURL, "Content type", contentType, "Secret", w.SigningSecret,
		"Queue", w.TargetQueue, "Trusts", trusts(w.TrustedActors))
}

func trusts(actors *source.TrustedActors) string {
	switch {
	case actors == nil:
		return ""
	case actors.AllowAll:
		return "everyone"
	}
	return fmt.Sprintf("%s (match %s)", cell(actors.Logins), actors.Match)
}
