package cli

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/op/setup"
	"github.com/switchboard/switchboard/internal/platform/text"
)

func exportCommand() *cobra.Command {
	return remote("export", "Print your whole set-up as a file that apply takes back", func(r *run) error {
		return show(r, "export_setup", struct{}{}, func(s *screen, e setup.Exported) { s.buf.WriteString(e.File) })
	})
}

type applyOrder struct {
	in  setup.Input
	out secretsOut
}

func applyCommand() *cobra.Command {
	var o applyOrder
	cmd := remote("apply FILE", "Make your set-up match a YAML or JSON file, or - for standard input", o.run)
	cmd.Example = "  switchboard apply switchboard.yaml --dry-run\n  switchboard apply switchboard.yaml --secrets-out agent.env"
	cmd.Flags().BoolVar(&o.in.DryRun, "dry-run", false, "check the file and print the plan, but change nothing")
	cmd.Flags().BoolVar(&o.in.Prune, "prune", false, "remove what the file does not name")
	cmd.Flags().StringVar(&o.out.path, "secrets-out", "", "add new secrets to this private `file`, and don't print them; "+eachEndpoint+" in its name makes one for each")
	return cmd
}

func (o *applyOrder) run(r *run) error {
	label := r.arg
	if label == "-" {
		label = "standard input"
	}
	if err := r.filled("secrets-out"); err != nil {
		return err
	}
	data, err := r.readFile(label, r.arg)
	if err != nil {
		return err
	}
	references, things := setup.Outline(string(data))
	o.in.File, o.in.Secrets, o.in.Receipt = encode(string(data)), lookUp(references, r.arg), rand.Text()
	if o.out.path != "" && !o.in.DryRun {
		if err := cmp.Or(o.out.name(things), o.out.check(r.arg)); err != nil {
			return fmt.Errorf("--secrets-out: %w", err)
		}
	}
	result, _, err := fetch[setup.Result](r, "apply_setup", o.in)
	if err != nil {
		return err
	}
	// The secrets are confirmed only once they are on disk, or printed.
	minted := len(slices.DeleteFunc(slices.Clone(result.Shown), lacksSecret))
	err = o.out.write(result.Shown)
	if o.out.path != "" {
		result.Shown = withoutSecrets(result.Shown)
	}
	err = cmp.Or(err, printValue(r, result, o.draw))
	var confirmed setup.Confirmed
	if err == nil && minted > 0 {
		confirmed, _, err = fetch[setup.Confirmed](r, "confirm_secrets", setup.Receipt{Receipt: o.in.Receipt})
	}
	switch {
	case err != nil && minted > 0:
		return fmt.Errorf("%w\nThe changes are made, but their secrets count as lost. Run the command again for new ones", err)
	case confirmed.Secrets < minted:
		err = fmt.Errorf("another run at the same time has replaced %d of these %d secrets; use those that it got", minted-confirmed.Secrets, minted)
		return errors.Join(err, mistakes(label, result))
	}
	return cmp.Or(err, mistakes(label, result))
}

func mistakes(label string, result setup.Result) error {
	if len(result.Mistakes) == 0 {
		return nil
	}
	lines := []string{label + " was refused, and nothing has changed:"}
	if result.Outcome == setup.Stopped {
		lines[0] = label + " was applied only in part; run the command again once this is mended:"
	}
	for _, m := range result.Mistakes {
		lines = append(lines, "  "+oneLine(m.Error()))
	}
	return errors.New(strings.Join(lines, "\n"))
}

var actionSigns = map[string]string{"create": "+", "update": "~", "delete": "-"}

func (o *applyOrder) draw(s *screen, result setup.Result) {
	if result.Outcome == setup.Refused {
		return
	}
	count := map[string]int{}
	for _, c := range result.Changes {
		count[c.Action]++
		s.line("%s %s %s %s", actionSigns[c.Action], c.Action, c.Kind, c.Name)
		for _, f := range c.Fields {
			drawFieldChange(s, f)
		}
		for _, warning := range c.Warnings {
			s.line("    ! This %s.", warning)
		}
	}
	if len(result.Kept) > 0 {
		s.heading("Kept, though the file does not name them (--prune removes them):")
		for _, kept := range result.Kept {
			s.line("  %s %s", kept.Kind, kept.Name)
		}
	}
	for _, made := range result.Shown {
		s.heading(text.Capital(made.Kind) + " " + made.Name)
		s.fields("MCP URL", made.MCPURL, "Token", made.Token, "URL", made.IngestURL, "Secret", made.SigningSecret)
		if made.NeedsSecret {
			s.line("  Deliveries are refused until it has its sender's secret. Add signing_secret to the file, and apply that.")
		}
		if o.out.path != "" {
			s.line("  See %s.", o.out.pathFor(made.Named))
		} else if !lacksSecret(made) {
			s.line("  Keep this, since it is shown only now.")
		}
	}
	switch {
	case len(result.Changes) == 0:
		s.heading("No changes.")
	case result.Outcome == setup.Planned:
		s.heading(fmt.Sprintf("A dry run: %d to create, %d to update and %d to delete.", count["create"], count["update"], count["delete"]))
	default:
		s.heading(fmt.Sprintf("Created %d, updated %d and deleted %d.", count["create"], count["update"], count["delete"]))
	}
}

func drawFieldChange(s *screen, f setup.FieldChange) {
	from, to := gjson.ParseBytes(f.From), gjson.ParseBytes(f.To)
	switch {
	case f.Secret != (setup.Reference{}):
		s.line("    %s: %s goes to %s", f.Field, f.Secret, cmp.Or(f.Host, "this server alone"))
	case from.IsArray() && from.Get("0").IsObject() || to.IsArray() && to.Get("0").IsObject():
		// Order matters in such a list, so all of the new one is shown.
		s.line("    %s:", f.Field)
		for _, item := range from.Array() {
			if !holds(to, item) {
				s.line("      - %s", item.Raw)
			}
		}
		for _, item := range to.Array() {
			if holds(from, item) {
				s.line("      = %s", item.Raw)
			} else {
				s.line("      + %s", item.Raw)
			}
		}
	case from.Exists():
		s.line("    %s: %s → %s", f.Field, from.Raw, cmp.Or(to.Raw, "null"))
	default:
		s.line("    %s: %s", f.Field, to.Raw)
	}
}

func holds(list, item gjson.Result) bool {
	return slices.ContainsFunc(list.Array(), func(other gjson.Result) bool { return other.Raw == item.Raw })
}
