package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/inbound/webhook"
	"github.com/switchboard/switchboard/internal/work/intake"
)

// dryRun is what webhook rules test was asked to try.
type dryRun struct {
	in             intake.DryRunInput
	rules, payload string
	headers        []string
	asText         bool
}

func rulesTest() *cobra.Command {
	var d dryRun
	cmd := remote("test ID", "Show what rules do with the latest deliveries, or with a payload; nothing is stored or sent", d.run)
	cmd.Flags().StringVar(&d.rules, "rules", "", "try the rules in this `file`, or - for standard input (default: the saved ones)")
	cmd.Flags().StringVar(&d.payload, "payload", "", "`file` that holds a delivery's body, or - for standard input")
	cmd.Flags().BoolVar(&d.asText, "text", false, "the payload is text or a form, not JSON")
	cmd.Flags().StringVar(&d.in.Kind, "kind", "", "the payload's event `type`, such as pull_request")
	cmd.Flags().StringArrayVar(&d.headers, "header", nil, "a `header` of the payload, as 'Name: value'")
	cmd.Flags().StringVar(&d.in.Query, "query", "", "try a delivery with this query `string`, as 'host=db1&state=down'")
	addExtractFlags(cmd)
	cmd.Flags().StringVar(&d.in.EventID, "event", "", "try only the stored delivery with this `id`")
	cmd.Flags().Var((*count)(&d.in.Limit), "limit", "try this many of the latest deliveries (default 20, at most 100)")
	cmd.MarkFlagsMutuallyExclusive("payload", "event", "limit")
	return cmd
}

func (d *dryRun) run(r *run) (err error) {
	if err := r.filled("rules", "payload", "kind", "event"); err != nil {
		return err
	}
	switch flag := r.given("kind", "header", "text"); {
	case flag != "" && !d.pasted():
		return usageError("--" + flag + " describes a payload; add --payload FILE")
	case d.rules == "-" && d.payload == "-":
		return usageError("only one of --rules and --payload can be standard input")
	}
	if d.in.Headers, err = parseHeaders(d.headers); err != nil {
		return err
	}
	var file rulesFile
	if d.rules != "" {
		if file, err = r.readRules(d.rules); err != nil {
			return err
		}
	}
	if d.payload != "" {
		if d.in.Payload, err = d.body(r); err != nil {
			return err
		}
	}
	var options webhook.Options
	if err := r.options(&options, r.arg); err != nil {
		return err
	}
	d.in.WebhookID, d.in.Rules, d.in.Extract = r.arg, file.Rules, options.Extract
	return file.locate(show(r, "test_webhook_rules", d.in, d.draw))
}

// pasted reports whether the flags make up a delivery. A query needs no body.
func (d *dryRun) pasted() bool { return d.payload != "" || d.in.Query != "" }

func (d *dryRun) body(r *run) (json.RawMessage, error) {
	data, err := r.readText("payload", d.payload)
	if err != nil {
		return nil, err
	}
	if !d.asText {
		// The API would take a bare null for no payload, and a string for the text within it.
		if value, err := parseJSON("payload", data); err != nil || value[0] == '{' || value[0] == '[' {
			return value, err
		}
	}
	return encode(string(data)), nil
}

var headerLine = regexp.MustCompile(`^\s*([\w-]+)\s*:\s*(.*?)\s*$`)

func parseHeaders(lines []string) (map[string]string, error) {
	headers := map[string]string{}
	for _, line := range lines {
		match := headerLine.FindStringSubmatch(line)
		if match == nil {
			return nil, usageError("--header takes one 'Name: value'")
		}
		name, value := http.CanonicalHeaderKey(match[1]), match[2]
		if earlier, repeated := headers[name]; repeated {
			value = earlier + ", " + value // as rules see a header that was sent twice
		}
		headers[name] = value
	}
	return headers, nil
}

func (d *dryRun) draw(s *screen, trials intake.Trials) {
	if len(trials.Results) == 0 {
		s.line("The rules are valid, but there is no delivery to try them on yet. Give one with --payload FILE.")
		return
	}
	table(s, "", trials.Results, "EVENT\tWOULD\tBY\tCHANGED FROM\tTITLE", func(t intake.Trial) []any {
		before := ""
		if t.Changed {
			before = "* " + t.Before.Describe()
		}
		return []any{t.EventID, t.Describe(), decider(t.Step), before, brief(t.Title)}
	})
	s.line("")
	if d.in.Extract != nil && len(trials.Results) > 1 {
		table(s, "", trials.Results, "EVENT\tSUBJECT\tDELIVERY ID", func(t intake.Trial) []any { return []any{t.EventID, t.Subject, t.DeliveryID} })
		s.line("")
	}
	for _, t := range trials.Results {
		name := cmp.Or(t.EventID, "The payload")
		for _, warning := range t.Warnings {
			s.line("%s: %s", name, warning)
		}
		switch {
		case t.IfReleased != nil && t.IfReleased.Stage == event.RuleFault:
			s.line("%s: %s. If released: %s", name, t.Note, t.IfReleased.Note)
		case t.IfReleased != nil:
			s.line("%s: %s. If released: %s, by %s.", name, t.Note, t.IfReleased.Describe(), decider(t.IfReleased.Step))
		case t.Stage == event.RuleFault, t.Action == nil && len(trials.Results) == 1:
			s.line("%s: %s", name, t.Note)
		}
	}
	if t := trials.Results[0]; len(trials.Results) == 1 {
		s.fields("Kind", t.Kind, "Actor", t.Actor, "Subject", t.Subject, "Delivery id", t.DeliveryID, "Endpoints", t.Endpoints, "Effects", strings.Join(t.Effects, "; "))
	}
	switch tally := fmt.Sprintf("%d of %d", trials.Changed, len(trials.Results)); {
	case d.rules != "" || d.in.Extract != nil:
		s.line("%s would go otherwise than under the saved rules. Nothing was stored or sent.", tally)
	case !d.pasted():
		s.line("%s would go otherwise than they did. Nothing was stored or sent.", tally)
	default:
		s.line("Nothing was stored or sent.")
	}
}

// decider names the rule, or else the stage, that took a step.
func decider(step event.Step) string {
	return strings.TrimSpace(string(step.Stage) + " " + step.RuleID)
}
