package cli

import (
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func TestEveryCommandTakesJSONAndIsInTheReference(t *testing.T) {
	page, err := os.ReadFile("../../../docs/cli.md")
	if err != nil {
		t.Fatal(err)
	}
	var walk func(*cobra.Command)
	walk = func(cmd *cobra.Command) {
		for _, sub := range cmd.Commands() {
			walk(sub)
		}
		if cmd.HasSubCommands() || cmd.Hidden || cmd.Name() == "serve" {
			return
		}
		if cmd.Flag("json") == nil {
			t.Errorf("%s lacks --json", cmd.CommandPath())
		}
		terms := []string{strings.TrimPrefix(cmd.Parent().CommandPath()+" "+cmd.Use, "switchboard ")}
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if cmd.Name() != "doctor" || serveCommand().Flag(flag.Name) == nil {
				terms = append(terms, "--"+flag.Name)
			}
		})
		for _, term := range terms {
			if !strings.Contains(string(page), "`"+term) {
				t.Errorf("docs/cli.md lacks %s", term)
			}
		}
	}
	walk(rootCommand())
}
