package cli

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/inbound/webhook"
)

func webhookCommand() *cobra.Command {
	return group("webhook", "Manage the URLs whose deliveries become todos",
		webhookAdd(), webhookList(),
		remote("show ID", "Show a webhook", func(r *run) error {
			return show(r, "get_webhook", webhook.Ref{WebhookID: r.arg}, drawWebhook)
		}),
		webhookSet(), webhookSecret(), webhookRotate(), webhookTrust(), rulesCommand(),
		remote("delete ID", "Delete a webhook; its events and todos stay", func(r *run) error {
			return show(r, "delete_webhook", webhook.Ref{WebhookID: r.arg}, func(s *screen, d webhook.Deleted) {
				s.line("Deleted %s.", r.arg)
				drawForgeProblem(s, d.ForgeProblem)
			})
		}))
}

func webhookAdd() *cobra.Command {
	var in webhook.CreateInput
	cmd := remote("add", "Add a webhook to an endpoint", func(r *run) error {
		if err := r.describeSender(&in); err != nil {
			return err
		}
		if err := r.pickEndpoint(&in.Ref); err != nil {
			return err
		}
		return show(r, "create_webhook", in, drawNewWebhook)
	})
	addEndpointFlag(cmd, &in.Ref)
	addSenderFlags(cmd, &in)
	cmd.Flags().StringVar(&in.Name, "name", "", "its `name` on the endpoint (default: the sender's)")
	cmd.Flags().StringVar(&in.TargetQueue, "queue", "", "the `queue` for its todos (default: the endpoint's only one)")
	_ = cmd.MarkFlagRequired("source") // fails only for a flag that is not there
	return cmd
}

func webhookList() *cobra.Command {
	var ref endpoint.Ref
	return withEndpoint("list", "List an endpoint's webhooks", &ref, func(r *run) error {
		return show(r, "list_webhooks", ref, func(s *screen, list webhook.List) {
			table(s, "webhooks", list.Webhooks, "ID\tNAME\tSOURCE\tQUEUE\tRULES\tURL\tTRUSTS", func(w webhook.Webhook) []any {
				return []any{w.ID, w.Name, w.SourceType, w.TargetQueue, w.RuleCount, cmp.Or(w.IngestURL, "(secret)"), trusts(w.TrustedActors)}
			})
			for _, w := range list.FedBy {
				s.line("It is also fed by the webhook %s (%s) of %s.", w.Name, w.WebhookID, w.Endpoint)
			}
			for _, w := range list.Webhooks {
				drawNeedsSecret(s, w)
			}
		})
	})
}

func webhookSet() *cobra.Command {
	var in webhook.ChangeInput
	cmd := remote("set ID", "Change a webhook's name, queue, filters, targets or options; an empty value clears a list or an expression", func(r *run) error {
		if err := r.filled("name", "queue"); err != nil {
			return err
		}
		if err := r.options(&in.Options, r.arg); err != nil {
			return err
		}
		in.WebhookID = r.arg
		return show(r, "change_webhook", in, drawWebhook)
	})
	cmd.Flags().StringVar(&in.Name, "name", "", "a new `name`")
	cmd.Flags().StringVar(&in.TargetQueue, "queue", "", "the `queue` for deliveries that no rule takes")
	addFilterFlags(cmd, &in.Filter)
	cmd.Flags().StringSliceVar(&in.Targets, "targets", nil, "your other `endpoints` that also get a todo for each delivery to a queue that they drain")
	addOptionFlags(cmd, &in.Options)
	cmd.MarkFlagsOneRequired(slices.Concat([]string{"name", "queue", "events", "ignore-actors", "targets", "reply-status", "expect-every"}, signatureFlags, extractFlags)...)
	return cmd
}

func webhookSecret() *cobra.Command {
	var in webhook.RotateInput
	cmd := remote("secret ID", "Give a webhook the signing secret that its sender made", func(r *run) error {
		in.WebhookID = r.arg
		w, _, err := fetch[webhook.Webhook](r, "get_webhook", in.Ref)
		if err != nil {
			return err
		}
		if w.IngestURL == "" {
			return errors.New("this webhook's URL is its secret; 'switchboard webhook rotate' makes a new one")
		}
		if err := r.mayEndPrevious(func() (time.Time, error) { return w.PreviousSecretValidUntil, nil }); err != nil {
			return err
		}
		if in.SigningSecret, err = r.ask(question{what: "the signing secret from " + senderOf(w).Label}); err != nil {
			return err
		}
		if strings.ContainsAny(in.SigningSecret, "\r\n") {
			return errors.New("that has several lines; give the secret and nothing else")
		}
		return show(r, "rotate_webhook", in, func(s *screen, w webhook.Rotated) {
			s.line("%s has its secret, and takes deliveries at %s", w.ID, w.IngestURL)
			drawOldSecrets(s, w.Rotated, w.PreviousSecretValidUntil, "works")
		})
	})
	addAnswerFlag(cmd)
	addRotationFlag(cmd, &in.Rotation)
	return cmd
}

func webhookRotate() *cobra.Command {
	var in webhook.RotateInput
	cmd := remote("rotate ID", "Replace a webhook's secret; that one works for 24 more hours, and any older one ends", func(r *run) (err error) {
		in.WebhookID = r.arg
		err = r.mayEndPrevious(func() (time.Time, error) {
			w, _, err := fetch[webhook.Webhook](r, "get_webhook", in.Ref)
			if !w.Forge.IsZero() { // which has taken the newer one
				return time.Time{}, err
			}
			return w.PreviousSecretValidUntil, err
		})
		if err != nil {
			return err
		}
		if in.SigningSecret, err = r.secret(); err != nil {
			return err
		}
		return show(r, "rotate_webhook", in, func(s *screen, w webhook.Rotated) {
			drawNewWebhook(s, w.Revealed)
			drawOldSecrets(s, w.Rotated, w.PreviousSecretValidUntil, "works")
		})
	})
	addSecretFlag(cmd)
	addRotationFlag(cmd, &in.Rotation)
	return cmd
}

func webhookTrust() *cobra.Command {
	var in webhook.TrustInput
	cmd := remote("trust ID", "Replace whose deliveries a webhook lets through", func(r *run) error {
		in.WebhookID = r.arg
		w, _, err := fetch[webhook.Webhook](r, "get_webhook", in.Ref)
		if err != nil {
			return err
		}
		if err := r.placeTrust(&in.TrustedActors, w.SourceType); err != nil {
			return err
		}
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

func drawWebhook(s *screen, w webhook.Webhook) {
	s.heading("Webhook " + w.ID)
	s.fields(slices.Concat([]any{"Name", w.Name, "Source", w.SourceType, "Endpoint", w.Endpoint, "URL", cmp.Or(w.IngestURL, "(secret)")}, settingsOf(w),
		[]any{"Rules", w.RuleCount, "Created", w.CreatedAt, "Rotated", w.RotatedAt, "Old secret until", w.PreviousSecretValidUntil})...)
	drawForgeProblem(s, w.ForgeProblem)
	drawNeedsSecret(s, w)
}
