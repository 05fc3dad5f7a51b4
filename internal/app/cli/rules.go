package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/inbound/routing"
	"github.com/switchboard/switchboard/internal/inbound/rulefile"
	"github.com/switchboard/switchboard/internal/inbound/webhook"
	"github.com/switchboard/switchboard/internal/platform/text"
)

func rulesCommand() *cobra.Command {
	var ifVersion string
	set := remote("set ID FILE", "Replace a webhook's rules from YAML or JSON, or - for standard input; what it leaves out is kept",
		func(r *run) error { return setRules(r, ifVersion) })
	set.Flags().StringVar(&ifVersion, "if-version", "", "save only if the rules still have this `version`, which 'get --json' shows")
	set.Example = "  switchboard webhook rules get wh_… > rules.yaml\n" +
		"  switchboard webhook rules test wh_… --rules rules.yaml\n" +
		"  switchboard webhook rules set wh_… rules.yaml"
	return group("rules", "Decide where a webhook's deliveries go",
		remote("get ID", "Print a webhook's rules as YAML, which set takes back", getRules), set, rulesTest())
}

func getRules(r *run) error {
	saved, raw, err := fetch[webhook.Routing](r, "list_webhook_rules", webhook.Ref{WebhookID: r.arg})
	if err != nil {
		return err
	}
	file, err := rulefile.Write(saved.Rules)
	if err != nil {
		return err
	}
	return printJSON(r, raw, func(s *screen, _ webhook.Routing) {
		s.line("# The first rule that holds decides. With an empty default_action, the rest go to %s.", saved.TargetQueue)
		for _, t := range saved.Targets {
			s.line("# Target %s drains: %s", t.Slug, t.Queues)
		}
		s.buf.WriteString(text.EscapeControls(file))
	})
}

func setRules(r *run, ifVersion string) error {
	file, err := r.readRules(r.args[1])
	if err != nil {
		return err
	}
	change := webhook.RulesInput{Ref: webhook.Ref{WebhookID: r.arg}, Rules: file.Rules}
	return file.locate(show(r, "set_webhook_rules", webhook.SetRulesInput{RulesInput: change, IfVersion: ifVersion},
		func(s *screen, now webhook.Routing) {
			drawRouting(s, now)
			drawKept(s, file.Rules, now.Rules)
		}))
}

// rulesFile is the zero value if no file was given.
type rulesFile struct {
	rulefile.File
	name string
}

func (r *run) readRules(path string) (f rulesFile, err error) {
	f.name = path
	if path == "-" {
		f.name = "standard input"
	}
	data, err := r.readFile(f.name, path)
	if err != nil {
		return f, err
	}
	if f.File, err = rulefile.Read(string(data)); err != nil {
		return f, fmt.Errorf("%s: %w", f.name, err)
	}
	return f, nil
}

// locate adds the line to the server's refusal of a field.
func (f rulesFile) locate(err error) error {
	if line := f.LineOf(err); line > 0 {
		return fmt.Errorf("%s: line %d: %w", f.name, line, err)
	}
	return err
}

func drawRouting(s *screen, now webhook.Routing) {
	s.heading("In force for " + now.WebhookID)
	table(s, "rules", now.Rules.Rules, "ID\tACTION\tRULE", func(rule routing.Rule) []any {
		if rule.Name == "" {
			rule.Name = rule.Expr
		}
		return []any{rule.ID, rulefile.DescribeAction(rule.Action), brief(rule.Name)}
	})
	if now.Default == nil {
		now.Default = &routing.Action{Queue: now.TargetQueue}
	}
	s.line("Anything else: %s", rulefile.DescribeAction(*now.Default))
	if now.Params != nil {
		s.line("Params: %s", string(now.Params))
	}
}

// drawKept is for someone who deleted a key from the file to be rid of it.
func drawKept(s *screen, given, now routing.Rules) {
	const kept = "\nThe file has no %s, so what was saved is kept. To clear it, write \"%[1]s: %s\"."
	if given.Rules == nil && len(now.Rules) > 0 {
		s.line(kept, "rules", "[]")
	}
	if given.Default == nil && now.Default != nil {
		s.line(kept, "default_action", "{}")
	}
	if given.Params == nil && now.Params != nil {
		s.line(kept, "params", "{}")
	}
}
