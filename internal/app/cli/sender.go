package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/inbound/source"
	"github.com/switchboard/switchboard/internal/inbound/webhook"
)

// cairn is a kind of connection, though not of sink.
const cairn = "cairn"

// senderFlags are those of addSenderFlags that mean nothing without --source.
var senderFlags = slices.Concat([]string{"trust", "trust-all", "trust-match", "events", "ignore-actors", secretFile, "repo", "connection", "reply-status", "expect-every"},
	signatureFlags, extractFlags)

// addSenderFlags goes with describeSender.
func addSenderFlags(cmd *cobra.Command, in *webhook.CreateInput) {
	cmd.Flags().StringVar(&in.SourceType, "source", "", "the `kind` of sender that the webhook takes: "+cell(source.Names()))
	_ = cmd.RegisterFlagCompletionFunc("source", cobra.FixedCompletions(source.Names(), cobra.ShellCompDirectiveNoFileComp)) // the flag is there
	in.TrustedActors = &source.TrustedActors{}
	addTrustFlags(cmd, in.TrustedActors)
	addFilterFlags(cmd, &in.Filter)
	addOptionFlags(cmd, &in.Options)
	addSecretFlag(cmd)
	cmd.Flags().StringVar(&in.Forge.Repo, "repo", "", "also make the hook at the forge, in this `repository` (acme/api) or organization (acme)")
	cmd.Flags().StringVar(&in.Forge.Connection, "connection", "", "the `name` of the connection to that forge")
	cmd.MarkFlagsRequiredTogether("repo", "connection")
}

func (r *run) describeSender(in *webhook.CreateInput) (err error) {
	if err := r.placeTrust(in.TrustedActors, in.SourceType); err != nil {
		return err
	}
	if err := r.options(&in.Options, ""); err != nil {
		return err
	}
	in.SigningSecret, err = r.secret()
	return err
}

func addFilterFlags(cmd *cobra.Command, f *source.Filter) {
	cmd.Flags().StringSliceVar(&f.Events, "events", nil, "take only these event `types`, such as pull_request.opened, or issues for all its actions")
	cmd.Flags().StringSliceVar(&f.IgnoreActors, "ignore-actors", nil, "drop what these `actors` cause, such as the agent's own login")
}

// addTrustFlags goes with placeTrust.
func addTrustFlags(cmd *cobra.Command, actors *source.TrustedActors) {
	cmd.Flags().StringSliceVar(&actors.Logins, "trust", nil, "the `logins` or ids whose deliveries reach the agent; all others go to quarantine")
	cmd.Flags().BoolVar(&actors.AllowAll, "trust-all", false, "trust everyone, so that strangers' text reaches the agent")
	cmd.Flags().StringVar(&actors.Match, "trust-match", "", "`who` must be trusted: both (the sender and every embedded author; the default) or sender")
}

// placeTrust puts the names of --trust in the field that the source reads.
func (r *run) placeTrust(actors *source.TrustedActors, sourceType string) error {
	// An empty list is not sent, and where a list is optional, none trusts everyone.
	if err := r.filled("trust"); err != nil {
		return err
	}
	if sourceNamed(sourceType).TakesActorIDs() {
		actors.ActorIDs, actors.Logins = actors.Logins, nil
	}
	return nil
}

// sourceNamed also serves for a source that only a newer server knows.
func sourceNamed(sourceType string) *source.Source {
	known, _ := source.Lookup(strings.ToLower(sourceType))
	return cmp.Or(known, &source.Source{Label: sourceType, Advice: "Give the sender this URL."})
}

func senderOf(w webhook.Webhook) *source.Source { return sourceNamed(w.SourceType) }

func drawNewWebhook(s *screen, w webhook.Revealed) {
	if !w.Forge.IsZero() {
		s.heading(fmt.Sprintf("Webhook %s (%s). Its hook is set up for you, so there is nothing to copy.", w.ID, senderOf(w.Webhook).Label))
		s.fields(slices.Concat([]any{"URL", w.IngestURL}, settingsOf(w.Webhook))...)
		drawForgeProblem(s, w.ForgeProblem)
		return
	}
	sender, urlLabel, contentType := senderOf(w.Webhook), "URL", ""
	if w.SourceType == "github" { // in the words of GitHub's form
		urlLabel, contentType = "Payload URL", "application/json"
	}
	title := fmt.Sprintf("Webhook %s (%s).", w.ID, sender.Label)
	if w.SigningSecret != "" {
		title += " The secret is shown only now."
	} else if w.SourceType == "generic" {
		title += " The URL is shown only now."
	}
	s.heading(title)
	s.fields(slices.Concat([]any{urlLabel, w.IngestURL, "Content type", contentType, "Secret", w.SigningSecret}, settingsOf(w.Webhook))...)
	if sender.Dictates && !w.NeedsSecret {
		s.line("It has the secret that you gave, so %s needs only the URL.", sender.Label)
	} else {
		if w.SigningSecret == "" && !w.NeedsSecret && !sender.SecretInURL() {
			s.line("It has the secret that you gave, and %s must have the same.", sender.Label)
		}
		s.line("%s", sender.Advice)
	}
	drawNeedsSecret(s, w.Webhook)
}

const needsSecret = "Deliveries from %s are refused until the webhook has its secret. Next: %s"

func drawNeedsSecret(s *screen, w webhook.Webhook) {
	if w.NeedsSecret {
		s.line(needsSecret, senderOf(w).Label, s.server.suggest("webhook "+webhook.SecretVerb(senderOf(w))+" "+w.ID))
	}
}

func drawForgeProblem(s *screen, problem string) {
	if problem != "" {
		s.line("The forge has not followed yet, and the server keeps trying: %s", problem)
	}
}

// settingsOf returns labels and values for screen.fields.
func settingsOf(w webhook.Webhook) []any {
	var events any = orAll(w.Events)
	if len(w.Events) == 0 && !w.Forge.IsZero() {
		events = "issues, pull requests, comments and reviews"
	}
	return append([]any{
		"Repo", w.Forge.Repo, "Connection", w.Forge.Connection,
		"Queue", w.TargetQueue, "Events", events, "Ignores", w.IgnoreActors, "Trusts", trusts(w.TrustedActors),
		"Hint", ignoredHint(w), "Also feeds", w.Targets,
	}, optionsOf(w.Options)...)
}

// ignoredHint leaves the choice to the owner: an ignored bot may well pass on
// strangers' text.
func ignoredHint(w webhook.Webhook) string {
	names := senderOf(w).IgnoredStrangers(w.TrustedActors, w.Filter)
	if len(names) == 0 {
		return ""
	}
	return "Replies to " + cell(names) + " go to quarantine: ignored, but not trusted. Put the agent's own login in --trust too."
}

func trusts(actors *source.TrustedActors) string {
	switch {
	case actors == nil:
		return ""
	case actors.AllowAll:
		return "everyone"
	}
	return fmt.Sprintf("%s (match %s)", cell(slices.Concat(actors.Logins, actors.ActorIDs)), actors.Match)
}
