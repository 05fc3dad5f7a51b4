package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/inbound/routing"
	"github.com/switchboard/switchboard/internal/inbound/source"
	"github.com/switchboard/switchboard/internal/inbound/webhook"
	"github.com/switchboard/switchboard/internal/platform/duration"
)

var (
	signatureFlags = []string{"signature-header", "signature-algorithm", "signature-encoding", "signature-prefix"}
	extractFlags   = []string{"extract-id", "extract-subject", "extract-title"}
)

// addOptionFlags goes with options.
func addOptionFlags(cmd *cobra.Command, o *webhook.Options) {
	cmd.Flags().String("signature-header", "", "for hmac: the `name` of the header that holds the signature")
	cmd.Flags().String("signature-algorithm", "", "for hmac: the `hash`, sha256 (the default), sha1 or sha512")
	cmd.Flags().String("signature-encoding", "", "for hmac: the digest's `encoding`, hex (the default) or base64")
	cmd.Flags().String("signature-prefix", "", "for hmac: the `text` before the digest, such as sha256=")
	addExtractFlags(cmd)
	cmd.Flags().String("expect-every", "", "alert you if no delivery comes for this `time`, such as 26h; empty is never")
	cmd.Flags().IntVar(&o.ReplyStatus, "reply-status", 0, "the `status` for an accepted delivery, 202 (the default) or 200")
}

func addExtractFlags(cmd *cobra.Command) {
	cmd.Flags().String("extract-id", "", "an `expression` for the delivery id, such as .payload.event_id")
	cmd.Flags().String("extract-subject", "", "an `expression` for what a delivery is about, such as .payload.issue.key")
	cmd.Flags().String("extract-title", "", "an `expression` for the title")
}

// options fills in the signature, the extract and expect_every of o. The API replaces each whole, so
// a flag that was not given keeps what the webhook has. webhookID is empty for a new one.
func (r *run) options(o *webhook.Options, webhookID string) (err error) {
	signs, extracts := r.given(signatureFlags...) != "", r.given(extractFlags...) != ""
	var saved webhook.Webhook
	if webhookID != "" && (signs || extracts) {
		if saved, _, err = fetch[webhook.Webhook](r, "get_webhook", webhook.Ref{WebhookID: webhookID}); err != nil {
			return err
		}
	}
	set := func(flags []string, fields ...*string) {
		for i, name := range flags {
			if r.given(name) != "" {
				*fields[i] = r.cmd.Flag(name).Value.String()
			}
		}
	}
	if r.given("expect-every") != "" {
		o.ExpectEvery = new(r.cmd.Flag("expect-every").Value.String())
		// The API takes a bare number for seconds, which is not what a person means by 24.
		if _, err := duration.Parse(*o.ExpectEvery); err != nil && *o.ExpectEvery != "" && *o.ExpectEvery != "0" {
			return usageError("--expect-every " + err.Error())
		}
	}
	if signs {
		o.Signature = cmp.Or(saved.Signature, &source.Signature{})
		set(signatureFlags, &o.Signature.Header, &o.Signature.Algorithm, &o.Signature.Encoding, &o.Signature.Prefix)
	}
	if extracts {
		o.Extract = cmp.Or(saved.Extract, &routing.Extract{})
		set(extractFlags, &o.Extract.ID, &o.Extract.Subject, &o.Extract.Title)
	}
	return nil
}

// optionsOf returns labels and values for screen.fields.
func optionsOf(o webhook.Options) []any {
	extract := cmp.Or(o.Extract, &routing.Extract{})
	pairs := []any{"Signature", o.Signature.String(), "Id from", extract.ID, "Subject from", extract.Subject, "Title from", extract.Title}
	if o.ReplyStatus != 0 {
		pairs = append(pairs, "Answers", o.ReplyStatus)
	}
	if o.ExpectEvery != nil {
		pairs = append(pairs, "Expects", "a delivery every "+*o.ExpectEvery)
	}
	return pairs
}
